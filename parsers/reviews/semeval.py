"""The aspect-based sentiment data of SemEval-2016 task 5 (Pontiki et al. 2016), and of 2014 and 2015.

Download it from https://alt.qcri.org/semeval2016/task5/. Each `<sentence>` is a record, and `meta.opinions` has its
targets. The language is the name of the file's directory, if that is a code such as `fr`.
"""

import re
from collections.abc import Iterator
from typing import Any
from unicodedata import normalize

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, Record
from parsers.files import InputFile
from parsers.options import SPLITS, ReadOptions
from parsers.safe_xml import iter_elements

_LANGUAGE_DIRECTORIES = {"ar", "de", "en", "es", "fr", "nl", "ru", "tr", "zh"}
_OPINION_TAGS = ("Opinion", "aspectTerm", "aspectCategory")


def read_semeval(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    lang = next((name.lower() for name in file.directories[-1:] if name.lower() in _LANGUAGE_DIRECTORIES), None)
    split = file.name.stem.lower()
    for sentence in iter_elements(file, "sentence", what="a SemEval file"):
        if (text_element := sentence.find("text")) is None:
            raise ClweError("this <sentence> has no <text>.", file.path, sentence.sourceline)
        text = "".join(text_element.itertext())
        opinions = [_parse_opinion(element, text, file) for element in sentence.iter(*_OPINION_TAGS)]
        meta: dict[str, Any] = {"opinions": opinions, **({"split": split} if split in SPLITS else {})}
        for review in sentence.iterancestors("Review"):
            meta["group"] = review.get("rid", "")
        yield Record(text, sentence.get("id", ""), lang, _derive_labels(opinions), meta=meta)


def get_polar_opinions(record: Record) -> list[dict[str, Any]]:
    """Return the opinions of `record` that have a polarity. A user's column named `opinions` yields none."""
    opinions = record.meta.get("opinions")
    if not isinstance(opinions, list):
        return []
    return [opinion for opinion in opinions if isinstance(opinion, dict) and "polarity" in opinion]


def _derive_labels(opinions: list[dict[str, Any]]) -> dict[str, Label]:
    labels: dict[str, Label] = {}
    if categories := sorted({opinion["category"] for opinion in opinions if "category" in opinion}):
        labels["aspect"] = categories
    if (polarities := {opinion.get("polarity") for opinion in opinions}) in ({"positive"}, {"negative"}):
        labels["sentiment"] = str(polarities.pop())
    return labels


def _parse_opinion(element: Any, text: str, file: InputFile) -> dict[str, Any]:
    """Return the opinion in `element`. One with an implicit target lacks the keys `target`, `start` and `end`."""
    opinion: dict[str, Any] = {}
    if category := element.get("category", "").strip():
        opinion["category"] = category
    if polarity := element.get("polarity", "").strip().lower():
        opinion["polarity"] = polarity
    if (target := element.get("target") or element.get("term") or "NULL") != "NULL":
        offset = element.get("from", "").strip()
        match = _find_target(target, text, int(offset) if offset.isdecimal() else 0)
        if match is None:
            message = f"the target {target!r} is not in its sentence. Correct the target or the text."
            raise ClweError(message, file.path, element.sourceline)
        opinion |= {"target": target, "start": match.start(), "end": match.end()}
    return opinion


def _find_target(target: str, text: str, offset: int) -> re.Match[str] | None:
    """Return the match of `target` nearest to `offset`, which is inexact if an editor has changed the text."""
    forms = dict.fromkeys([target, normalize("NFC", target), normalize("NFD", target)])
    alternatives = "|".join(r"\s".join(map(re.escape, form.split(" "))) for form in forms)
    pattern = re.compile(re.sub("['’]", "['’]", alternatives), re.IGNORECASE)
    matches = pattern.finditer(text)
    return pattern.match(text, offset) or min(matches, key=lambda match: abs(match.start() - offset), default=None)
