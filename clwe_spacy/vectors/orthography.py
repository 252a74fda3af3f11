"""Language-specific spelling normalisation and affix stripping, driven by the data in orthography.toml."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.index import WordIndex
from clwe_spacy.vectors.table import UNKNOWN_ROW

ORTHOGRAPHY_FILE = "orthography.json"  # a table's copy of its rules, so that editing them leaves stored tables valid

_MIN_STEM_LENGTH = 3  # after stripping a listed affix; Semitic roots have three letters
_MIN_SHARED_PREFIX_LENGTH = 4  # between two forms of one word
_MIN_SHARED_PREFIX_FRACTION = 0.33  # of the unknown word; a Turkish suffix chain is often longer than its stem
_MAX_EXTRA_LENGTH = 4  # of a known form, after the prefix that it shares with the unknown word
_MAX_FORMS_PER_PREFIX = 16  # keys read from the trie
_MAX_WORD_LENGTH = 60  # bounds the work for one word
_ALPHABET_SAMPLE_ROWS = 1000  # whose names have all common letters


@cache
def _read_rule_file() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def get_rules(lang: str) -> dict[str, Any]:
    """Return the entry of `lang` with its `include` resolved; an empty dict if it has none."""
    rules = dict(_read_rule_file().get(lang, {}))
    return get_rules(rules.pop("include")) | rules if "include" in rules else rules


class Orthography:
    """Applies `rules`, an entry of orthography.toml."""

    def __init__(self, rules: Mapping[str, Any]) -> None:
        self.rules = rules
        self.phrase_length: int = rules.get("phrase_length", 1)
        source, target = rules.get("transliterate", ("", ""))
        self._translation = str.maketrans(
            dict(zip(source.upper() + source, target.upper() + target, strict=True)) | rules.get("replace", {})
        )
        self._optional_signs = re.compile(rules.get("remove", "(?!)"))
        self._negation = re.compile(rules.get("negation", "(?!)"))
        self._prefixes = ["", *rules.get("prefixes", ())]
        self._suffixes = ["", *rules.get("suffixes", ())]

    def remove_optional_signs(self, word: str) -> str:
        return self._optional_signs.sub("", word)

    def normalize(self, word: str) -> str:
        """Return the canonical spelling of `word`. Case is kept, except for letters that the rules replace."""
        return self.remove_optional_signs(unicodedata.normalize("NFKC", word)).translate(self._translation)

    def is_negated(self, word: str) -> bool:
        return self._negation.search(word) is not None

    def strip_affixes(self, word: str) -> list[str]:
        """Return the forms of normalised `word` without a listed prefix, suffix or both, longest first."""
        stems = {
            word[len(prefix) : len(word) - len(suffix)]
            for prefix in self._prefixes
            if word.startswith(prefix)
            for suffix in self._suffixes
            if word.endswith(suffix) and (prefix or suffix)
        }
        is_negated = self.is_negated(word)
        valid_stems = [stem for stem in stems if len(stem) >= _MIN_STEM_LENGTH and self.is_negated(stem) == is_negated]
        return sorted(valid_stems, key=lambda stem: (-len(stem), stem))

    def find_stem_key(self, word: str, index: WordIndex) -> int:
        """Return the key in `index` of the longest form of `word` without clitics, or UNKNOWN."""
        return next(iter(index.find_exact_keys(self.strip_affixes(word))), UNKNOWN_ROW)

    def find_inflection_row(self, word: str, index: WordIndex, accented_letters: Mapping[str, str]) -> int:
        """Return the most frequent row among the words of `index` that share the longest prefix with `word`.

        A letter of `word` also matches its `accented_letters`. A form that differs only in those is preferred.
        """
        if len(word) > _MAX_WORD_LENGTH:
            return UNKNOWN_ROW
        min_length = max(_MIN_SHARED_PREFIX_LENGTH, round(_MIN_SHARED_PREFIX_FRACTION * len(word)))
        is_negated = self.is_negated(word)
        for prefixes in reversed(_match_prefixes(word, index, accented_letters)[min_length:]):
            forms = [form for prefix in prefixes for form in _iter_forms(prefix, index)]
            if forms := [form for form in forms if self.is_negated(form) == is_negated]:
                respellings = [form for form in forms if form in prefixes and len(form) == len(word)]
                return min(index.row_view[key] for key in index.find_exact_keys(respellings or forms))
        return UNKNOWN_ROW


def group_accented_letters(index: WordIndex) -> dict[str, str]:
    """Return the accented letters of the frequent words of `index`, by base letter."""
    groups: dict[str, str] = defaultdict(str)
    for letter in sorted(set("".join(index.list_names(_ALPHABET_SAMPLE_ROWS)).lower())):
        if (base_letter := strip_accents(letter)) != letter:
            groups[base_letter] += letter
    return dict(groups)


def _match_prefixes(word: str, index: WordIndex, accented_letters: Mapping[str, str]) -> list[list[str]]:
    """Return, indexed by length, the prefixes in `index` that equal a prefix of `word` but for omitted accents."""
    matches = [[""]]
    for letter in word:
        extensions = (prefix + form for prefix in matches[-1] for form in letter + accented_letters.get(letter, ""))
        if not (prefixes := [prefix for prefix in extensions if any(index.trie.iterkeys(prefix))]):
            break
        matches.append(prefixes)
    return matches


def _iter_forms(prefix: str, index: WordIndex) -> Iterator[str]:
    forms = islice(index.trie.iterkeys(prefix), _MAX_FORMS_PER_PREFIX)
    return (form for form in forms if len(form) <= len(prefix) + _MAX_EXTRA_LENGTH and " " not in form)
