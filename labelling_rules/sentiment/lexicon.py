"""A sentiment lexicon: words and phrases with their scores, by language."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from statistics import fmean
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import parse_source
from parsers.lexicons import Entry, read_entries
from parsers.word_lists import check_word_list_path, save_rows

Scores = dict[str, float]
UNSTATED_LANGUAGE = ""


@dataclass
class Lexicon:
    """Words and phrases with their sentiment scores. `lexicon[lang][word]` is a score.

    Args:
        scores: Each entry's score, by language: below 0 is negative, above 0 positive.
        origins: What each generated entry was derived from, by language.
        paths: The files that were read, which `save` refuses to overwrite.

    >>> Lexicon({"en": {"dull": -2.0}})["en"]["dull"]
    -2.0
    """

    scores: dict[str, Scores]
    origins: dict[str, dict[str, str]] = field(default_factory=dict)
    paths: list[Path] = field(default_factory=list, compare=False)

    def __len__(self) -> int:
        return sum(map(len, self.scores.values()))

    def __repr__(self) -> str:
        return (
            f"Lexicon({', '.join(f'{lang}: {len(entries):,}'.lstrip(': ') for lang, entries in self.scores.items())})"
        )

    def __getitem__(self, lang: str) -> Scores:
        """Return the entries for `lang`, or else those without a stated language."""
        code = normalize_language_code(lang)
        if (scores := self.scores.get(code, self.scores.get(UNSTATED_LANGUAGE))) is not None:
            return scores
        languages = list(self.scores)
        raise ClweError(
            f"the lexicon has no entries for {code!r}, only for {', '.join(languages)}. "
            f"{format_carry_advice(languages[0], code)}"
        )

    def save(self, path: PathLike) -> None:
        """Write a table with the columns word, score, lang and from.

        Args:
            path: A .csv, .tsv, .txt or .xlsx file.
        """
        check_word_list_path(path, self.paths)
        rows: list[tuple[Any, ...]] = [("word", "score", "lang", "from")]
        for lang, scores in self.scores.items():
            origins = self.origins.get(lang, {})
            rows += [(word, score, lang, origins.get(word)) for word, score in scores.items()]
        save_rows(rows, path)
        log.info("wrote %s to %s", format_count(len(self), "entr[y|ies]"), path)


def format_carry_advice(source: str, target: str) -> str:
    return f"Make them with: clwe lexicon carry LEXICON --from {source} --to {target} -o {target}.tsv"


LexiconSource = Lexicon | PathLike | Iterable[PathLike] | Mapping[str, float] | Mapping[str, Mapping[str, float]]


def read_lexicon(source: LexiconSource, *, neutral_point: float | None = None, encoding: str | None = None) -> Lexicon:
    """Read a lexicon. An entry that is listed several times gets its mean score.

    Args:
        source: A file, `"LANG=FILE"`, a list of those, a dict of scores, or a dict of such dicts by language.
        neutral_point: The neutral score. It is subtracted from the scores of each file that has none below 0.
        encoding: The files' encoding, such as "cp1252". Detected by default.

    Returns:
        The entries by language.

    >>> read_lexicon("examples/lexicon-en.tsv")["en"]["boring"] < 0
    True
    """
    if isinstance(source, Lexicon):
        return source
    if isinstance(source, Mapping) and source:
        return _parse_dict(source)
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(sources, Iterable) or not (parsed_sources := list(map(parse_source, sources))):
        raise ClweError('no lexicon was given. Pass --lexicon FILE, or {"lexicon": FILE} in a config.')
    if neutral_point is not None and not _is_number(neutral_point):
        raise ClweError(f"neutral_point must be a finite number, such as 0.5, got {neutral_point!r}.")
    files = [(path, read_entries(path, stated, encoding=encoding)) for stated, path in parsed_sources]
    # SentiWS and others are split into a negative and a positive file. The positive one needs no neutral point.
    split_languages = {entries[0].lang for _, entries in files if max(entry.score for entry in entries) < 0}
    scores_by_word: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for path, entries in files:
        is_split = neutral_point is None and entries[0].lang in split_languages
        for word, score, lang in entries if is_split else _center_scores(entries, neutral_point, path):
            scores_by_word[lang or UNSTATED_LANGUAGE][word].append(score)
    if UNSTATED_LANGUAGE in scores_by_word and len(scores_by_word) > 1:
        raise ClweError(
            "some entries state their language and others do not. Fill in the lang column, or pass LANG=FILE."
        )
    scores = {lang: {word: fmean(values) for word, values in words.items()} for lang, words in scores_by_word.items()}
    return Lexicon(scores, paths=[path for _, path in parsed_sources])


def _is_number(score: object) -> bool:
    return isinstance(score, Real) and math.isfinite(score)


def _parse_dict(source: Mapping[str, Any]) -> Lexicon:
    by_language = (
        source if all(isinstance(value, Mapping) for value in source.values()) else {UNSTATED_LANGUAGE: source}
    )
    if not all(scores and all(map(_is_number, scores.values())) for scores in by_language.values()):
        raise ClweError('lexicon must map each word to a finite number, such as {"dull": -2} or {"en": {"dull": -2}}.')
    return Lexicon(
        {
            normalize_language_code(lang): {word.strip(): float(score) for word, score in scores.items()}
            for lang, scores in by_language.items()
        }
    )


def _center_scores(entries: list[Entry], neutral_point: float | None, path: Path) -> list[Entry]:
    values = {entry.score for entry in entries}
    low, high = min(values), max(values)
    if low < 0 or (low == high and neutral_point is None):
        return entries
    if neutral_point is None and values == {0, 1}:
        if 2 * len({(word, lang) for word, _, lang in entries}) <= len(entries):
            message = "the words recur with flags of 0 and 1, and no column says `positive` or `negative` of each flag."
            raise ClweError(f"{message} Keep one row a word, with its score.", path)
        log.info("%s: the scores are 0 and 1; 0 is read as negative", path)
        return [entry._replace(score=2 * entry.score - 1) for entry in entries]
    if neutral_point is None:
        raise ClweError(
            f"no score is below 0: they range from {low:g} to {high:g}. Set the neutral score: "
            "--neutral-point 0.5 for a scale from 0 to 1 (in Python, neutral_point=0.5), or 0 if all are positive.",
            path,
        )
    if neutral_point and not low <= neutral_point <= high:
        warn(f"neutral_point={neutral_point:g} is outside the range of the scores, {low:g} to {high:g}.", path)
    return [entry._replace(score=entry.score - neutral_point) for entry in entries]
