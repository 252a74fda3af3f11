"""Derive the prefilter's cues from the formulas of the training material."""

from collections.abc import Callable, Iterable

from material import Templates, expand_choices

from clwe_spacy.text.cleaning.prefilter import split_cue_words
from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN

_GREETING_KEYS = ("greetings", "salutations")
_CLOSING_KEYS = ("closings", "thanks", "client_footers")
_GREETING_CUE_WORDS = 2  # "good morning", but not "good"


def _list_spellings(material: dict[str, Templates], keys: Iterable[str]) -> set[str]:
    """Return the formulas under `keys` in lower case, with and without accents."""
    templates = [template for table in material.values() for key in keys for template in table.get(key, ())]
    formulas = {" ".join(split_cue_words(formula)) for template in templates for formula in expand_choices(template)}
    return formulas | {strip_accents(formula) for formula in formulas if not UNSPACED_RUN_PATTERN.search(formula)}


def _remove_redundant(cues: Iterable[str], implies: Callable[[str, str], bool]) -> list[str]:
    """Return `cues` without each one that `implies` a shorter one."""
    necessary: list[str] = []
    for cue in sorted(cues, key=lambda cue: (len(cue), cue)):
        if not any(implies(cue, shorter) for shorter in necessary):
            necessary.append(cue)
    return necessary


def build_cues(material: dict[str, Templates], shared: Templates) -> dict[str, list[str]]:
    """Return the content of the file that `Prefilter` reads."""
    greetings = {" ".join(words.split()[:_GREETING_CUE_WORDS]) for words in _list_spellings(material, _GREETING_KEYS)}
    greetings.update(filter(UNSPACED_RUN_PATTERN.search, _list_spellings(material, ["addressees"])))  # "ご担当者様"
    closings = _list_spellings(material, _CLOSING_KEYS)
    unspaced_closings = set(filter(UNSPACED_RUN_PATTERN.search, closings))
    return {
        "greetings": _remove_redundant(greetings, lambda cue, shorter: cue.startswith(f"{shorter} ")),
        "closings": _remove_redundant(closings - unspaced_closings, lambda cue, shorter: f" {shorter} " in f" {cue} "),
        "unspaced_closings": _remove_redundant(unspaced_closings, str.__contains__),
        "last_words": sorted(
            {ending.rpartition(" ")[2] for ending in closings | _list_spellings(material, ["endings"])}
        ),
        "afterthoughts": sorted(_list_spellings(material, ["afterthoughts"])),
        "notice_stems": shared["notice_stems"],
    }
