"""Distant supervision: labels from ratings on any scale."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from clwe_spacy.core.errors import ClweError
from labelling_rules.interface import Item, Verdict
from labelling_rules.per_record import apply_weak_rules
from labelling_rules.rules import RuleSet
from labelling_rules.sentiment.cues import make_cue_verdict
from parsers.tables.cells import normalize_name

_RATING_COLUMNS = ("rating", "stars", "star_rating", "overall", "score", "note", "sterne", "bewertung")
_MISSING_VALUES = ("", "none", "null", "nan", "n/a", "na", "#n/a", "-")
_NUMBER = r"\d{1,3}(?:[.,]\d{1,2})?"
_OUT_OF = r"\s?(?:/|out of|of|von|sur|de)\s?"
_STARS = r"[ -]?(?:stars?|stern(?:en?|chen)?|[ée]toiles?|estrellas?|★|⭐\ufe0f?)(?![\w★⭐])"
_NUMBER_WORDS = (
    "zero|one|two|three|four|five|null|ein|einen|zwei|drei|vier|fünf|"
    "zéro|une|deux|trois|quatre|cinq|una|dos|tres|cuatro|cinco"
)
_GLYPHS = r"(?P<glyphs>(?:[★⭐]\ufe0f?)+☆*|☆{3,})"
_CELL_PATTERN = re.compile(
    rf"(?P<value>[-+]?{_NUMBER}\d*(?:e[-+]?\d\d?)?)(?:{_OUT_OF}(?P<best>\d+))?(?:{_STARS}| ?%)?|{_GLYPHS}", re.I
)
_INLINE_RATING_PATTERN = re.compile(  # excludes dates, and "3 of 5" without a word for stars
    rf"(?<![\w/.,])(?P<value>{_NUMBER})(?:(?=\s?/\s?(?:5|10|20|100)(?![\w/]))|(?=(?:{_OUT_OF}\d+)?{_STARS}))"
    rf"(?:{_OUT_OF}(?P<best>\d+))?(?:{_STARS})?|{_GLYPHS}|\b(?:{_NUMBER_WORDS}){_STARS}",
    re.I,
)
_MAX_NEGATIVE_RATING = 0.35  # normalised to [0, 1]: up to 2 of 5 stars, or 4 of 10
_MIN_POSITIVE_RATING = 0.65  # from 4 of 5 stars, or 7 of 10
_MAX_ONE_BASED_SCALE = 10  # x/5 and x/10 start at 1; x/20 and x/100 at 0


def stars(item: Item) -> Verdict | None:
    """Label `item` by its rating. The function's name is stored in `Record.rules`."""
    parameters, inline_ratings = item.parameters, list(_INLINE_RATING_PATTERN.finditer(item.text))
    if parameters["column"] == "text":
        labels = {
            _classify_rating(rating, parameters)
            for inline_match in inline_ratings
            if (rating := _normalize_rating(inline_match, parameters)) is not None
        }
    elif (cell := _get_rating_cell(item)) is None:
        return None
    elif (match := _CELL_PATTERN.fullmatch(cell)) and (rating := _normalize_rating(match, parameters)) is not None:
        labels = {_classify_rating(rating, parameters)}
    else:
        raise ClweError(
            f"the record {item.text[:40]!r} has the rating {cell!r}, which is not on the scale "
            f"{parameters['scale']}. Give the worst and the best rating: --set 'scale=[0, 10]'"
        )
    label = labels.pop() if len(labels) == 1 else None
    return make_cue_verdict(label, item, [match[0] for match in inline_ratings]) if label else None


def _get_rating_cell(item: Item) -> str | None:
    column = item.parameters["column"]
    column_names = [normalize_name(column)] if column else _RATING_COLUMNS
    columns = [
        key
        for key, cell in item.record.meta.items()
        if normalize_name(key) in column_names and normalize_name(cell) not in _MISSING_VALUES
    ]
    if len(columns) > 1:
        setting = shlex.quote(f"column={columns[0]}")
        raise ClweError(f"{' and '.join(columns)} are both rating columns. Select one: --set {setting}")
    return " ".join(normalize_name(item.record.meta[columns[0]]).replace("−", "-").split()) if columns else None


def _normalize_rating(match: re.Match[str], parameters: Mapping[str, Any]) -> float | None:
    """Map a rating to [0, 1], or to None if it is out of range. `7/10` and `★★☆` define their scale."""
    worst, best = _get_scale(parameters)
    if glyphs := match["glyphs"]:
        value = float(glyphs.count("★") + glyphs.count("⭐"))
        denominator = value + glyphs.count("☆") if "☆" in glyphs else None
    elif match["value"]:
        value, denominator = float(match["value"].replace(",", ".")), float(match["best"] or 0)
    else:
        return None
    if denominator and denominator != best:
        worst, best = (1 if 1 < denominator <= _MAX_ONE_BASED_SCALE else 0), denominator
    if worst == 1 < best and 0 <= value < 1 and denominator:
        return 0.0
    rating = (value - worst) / (best - worst)
    return rating if 0 <= rating <= 1 else None


def _get_scale(parameters: Mapping[str, Any]) -> tuple[float, float]:
    scale = parameters["scale"]
    if len(scale) != 2 or not all(isinstance(bound, int | float) for bound in scale) or scale[0] == scale[1]:
        raise ClweError(f"scale must be the worst and the best rating, such as [0, 10], got {scale!r}.")
    return scale[0], scale[1]


def _classify_rating(rating: float, parameters: Mapping[str, Any]) -> str | None:
    if rating <= parameters["low"]:
        return "negative"
    return "positive" if rating >= parameters["high"] else "neutral" if parameters["neutral"] else None


_PARAMETERS = {
    "column": "",
    "scale": [1, 5],
    "low": _MAX_NEGATIVE_RATING,
    "high": _MIN_POSITIVE_RATING,
    "neutral": False,
}
STARS = RuleSet("stars", "sentiment", [stars], apply_weak_rules, _PARAMETERS, stores_label_in_name=True)
