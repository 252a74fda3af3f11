"""Word lists of valence shifters: negators, intensifiers and contrast words, built in or from a user's file."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.text import negation
from clwe_spacy.text.languages import normalize_language_code
from parsers.toml import read_toml

Shifters = dict[str, list[str]]

# A word in two lists gets the later role.
ROLES = (
    *("clause_ends", "sentence_ends", "hypotheticals", "excess", "diminishers", "intensifiers"),
    *("opinion_intensifiers", "negators", "trailing_negators", "final_negators", "not_negators", "contrasts"),
)
# The lists of negation.toml that each role includes, with their scope types. The first is the role's default.
NEGATOR_ROLES = {
    "negators": {"forward": negation.FORWARD, "preposition": negation.PREPOSITION},
    "trailing_negators": {"postverbal": negation.POSTVERBAL, "forward_or_final": negation.FORWARD_OR_FINAL},
    "final_negators": {"backward": negation.BACKWARD},
}
_LIST_NAMES = (*ROLES, "negating_prefixes", "plural_endings")
_ALL_LANGUAGES = "any"


def read_shifters(path: PathLike | None) -> dict[str, Shifters]:
    """Return the lists in the TOML file at `path`, by language and list name."""
    if not path:
        return {}
    if not Path(path).is_file():
        raise ClweError("the shifters file does not exist.", path)
    return {
        lang if lang == _ALL_LANGUAGES else normalize_language_code(lang): _parse_lists(table, path)
        for lang, table in read_toml(Path(path)).items()
    }


def get_shifters(lang: str, overrides: Mapping[str, Shifters]) -> Shifters:
    """Return the lists for `lang`. A list in `overrides` replaces the built-in list of the same name."""
    lists = _load_built_in_shifters().get(lang, {}).copy()
    for role, list_names in NEGATOR_ROLES.items():
        if words := [word for name in list_names for word in negation.get_word_list(lang, name)]:
            lists[role] = words + lists.get(role, [])
    lists |= overrides.get(lang, {})
    if not lists:
        warn(
            f'no negators are listed for {lang!r}, so negation is ignored. Write {lang}.negators = ["WORD"] in a TOML '
            "file, and pass --shifters FILE, or --set shifters=FILE to `clwe label`."
        )
    shared_lists = _load_built_in_shifters()[_ALL_LANGUAGES] | overrides.get(_ALL_LANGUAGES, {})
    return {name: shared_lists.get(name, []) + lists.get(name, []) for name in _LIST_NAMES}


def get_scope_type(word: str, role: str, lang: str) -> int:
    """Return the role in `text.negation` that determines the scope of the shifter `word`."""
    if role not in NEGATOR_ROLES:
        return negation.PLAIN
    scope_types, listed_type = list(NEGATOR_ROLES[role].values()), negation.get_role(word, lang)
    return listed_type if listed_type in scope_types else scope_types[0]


def get_plural_endings(lang: str) -> list[str]:
    return _load_built_in_shifters().get(lang, {}).get("plural_endings", [])


@cache
def _load_built_in_shifters() -> dict[str, Shifters]:
    return read_shifters(Path(__file__).with_suffix(".toml"))


def _parse_lists(table: object, path: PathLike) -> Shifters:
    if not isinstance(table, dict):
        raise ClweError(f"each list must be in a language's table, such as [it], got {table!r:.60} outside one.", path)
    lists = {}
    for name, value in table.items():
        if name not in _LIST_NAMES or not isinstance(value, str | list):
            raise ClweError(f"expected a list named one of {', '.join(_LIST_NAMES)}, got {name} = {value!r}.", path)
        words = [word.strip() for word in value.split(",")] if isinstance(value, str) else value
        lists[name] = [str(word) for word in words if word]
    return lists
