"""Assign a role to each language in the arguments of `align`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.space import Space

UNNAMED_SEEDS_MESSAGE = (
    "state which languages the seeds are for: --dictionary de-fr=FILE, or --parallel de=FILE fr=FILE."
)


@dataclass(frozen=True)
class Plan:
    pivot: str
    vector_languages: list[str]
    mapped_languages: list[str]  # their vectors are mapped onto the pivot's
    parallel_paths: dict[str, PathLike]
    anchor: str  # the language of the parallel text whose vectors the induced tables are built from
    induced_languages: list[str]  # they have parallel text and no vectors

    @property
    def seed_paths(self) -> dict[str, PathLike]:
        """The parallel texts from which seed pairs are extracted."""
        if self.pivot not in self.parallel_paths:
            return {}
        return {lang: path for lang, path in self.parallel_paths.items() if lang in self.mapped_languages}


def check_new_languages(codes: Sequence[str], base: Space | None) -> None:
    """Raise ClweError for an invalid or repeated code. Any bundled table of `base` but the pivot may be replaced."""
    existing_codes = [] if base is None else [base.pivot, *base.stored_languages]
    for index, code in enumerate(codes):
        if not re.fullmatch(r"[a-z][a-z0-9]{0,15}", code):
            raise ClweError(f"{code!r} is not a language code. Use spaCy's, such as de or fr.")
        if code in codes[:index] or code in existing_codes:
            raise ClweError(f"the language {code} would be in the space twice. Name each language once.")
    for code in codes:
        if base is not None and code in base:
            log.info("%s is bundled; in the new space, your table replaces the bundled one", code)


def plan_languages(
    vector_languages: Sequence[str], parallel: Sequence[PathLike] | Mapping[str, PathLike] | None, base: Space | None
) -> Plan:
    """Return the plan. If `parallel` is a sequence, there must be one pair of languages, with the pivot first."""
    codes = [normalize_language_code(lang) for lang in vector_languages]
    paths = {}
    if isinstance(parallel, Mapping):
        paths = {normalize_language_code(lang): path for lang, path in parallel.items()}
    if not codes and not paths:
        raise ClweError("name a language's vectors, as in de=cc.de.300.vec, or its text: --parallel de=FILE fr=FILE.")
    pivot = base.pivot if base is not None else next(iter(codes or paths))
    mapped_codes = codes if base is not None else codes[1:]
    if parallel and not isinstance(parallel, Mapping):
        if len(mapped_codes) != 1:
            raise ClweError(UNNAMED_SEEDS_MESSAGE)
        paths = dict(zip([pivot, *mapped_codes], parallel, strict=False))

    known_codes = [lang for lang in paths if lang in (pivot, *codes) or (base is not None and lang in base)]
    anchor = pivot if pivot in known_codes else next(iter(known_codes), pivot)
    induced_codes = [lang for lang in paths if lang not in known_codes]
    if not codes and not induced_codes:  # all are in the space already, so their tables are to be replaced
        induced_codes = [lang for lang in paths if lang != anchor]
    plan = Plan(pivot, codes, mapped_codes, paths, anchor, induced_codes)
    if parallel and (len(paths) != len(parallel) or not known_codes or not (induced_codes or plan.seed_paths)):
        raise ClweError(f"parallel must be one file in the pivot's language, {pivot}, and one for each new language.")
    check_new_languages([*codes, *induced_codes] if codes or base is not None else list(paths), base)
    return plan
