"""Induction of a lexicon from a corpus, by pointwise mutual information with seed words (Turney 2002)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records, get_source_paths
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.entries import WordEntries, build_lexicon
from clwe_spacy.lexicons.finders import OpinionFinderCache
from clwe_spacy.text.token_offsets import normalize_token
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE, Lexicon, LexiconSource, Scores, read_lexicon
from labelling_rules.sentiment.opinions import Scoring, classify_polarity, compute_mean_magnitude
from labelling_rules.sentiment.shifters import read_shifters

_PSEUDO_COUNT = 2.0  # texts added to each word, in proportion to the class sizes
_SEED_SCORE = 2.0  # as a multiple of the mean absolute score of the induced words
_MIN_ORIENTATION_NATS = 0.3  # weaker words are dropped, however frequent


@dataclass
class _ClassCounts:
    """The number of texts, and each word's document frequency, by label."""

    words: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    texts: Counter[str] = field(default_factory=Counter)


def induce_lexicon(
    records: Records,
    seeds: LexiconSource | None = None,
    *,
    task: str | None = None,
    min_count: int = 5,
    phrases: bool = False,
    shifters: PathLike | None = None,
    **options: Any,
) -> Lexicon:
    """Score each word of a corpus by PMI(word, positive) - PMI(word, negative), in bits.

    Negated occurrences are not counted. Words within one standard error of 0 are dropped.

    Args:
        records: Records, or any source that `read` accepts.
        seeds: A small lexicon that decides whether each text is positive or negative.
        task: Instead of `seeds`, a task whose labels are `positive` and `negative`.
        min_count: The minimum number of texts that contain a word.
        phrases: Whether to score bigrams too.
        shifters: A TOML file of negators and other shifters.
        **options: The options of `read`, such as `lang`, `split` and `text_column`.

    Returns:
        A lexicon with entries for each language that has enough texts.

    >>> from clwe_spacy import Record
    >>> texts = ["excellent, crisp sound"] * 20 + ["poor, tinny sound"] * 20
    >>> records = [Record(text, lang="en") for text in texts]
    >>> induce_lexicon(records, {"excellent": 1, "poor": -1})["en"]["tinny"] < 0
    True
    """
    if bool(seeds) == bool(task):
        raise ClweError("pass exactly one of seeds and task; the task's labels must be positive and negative.")
    lexicon = read_lexicon(seeds) if seeds else Lexicon({UNSTATED_LANGUAGE: {}})  # an empty one still finds shifters
    finders = OpinionFinderCache(lexicon, Scoring(bare_negation=0, excess=0, negative=1), read_shifters(shifters))
    stream = as_records(records, task=task, **options)
    counts_by_language: dict[str, _ClassCounts] = defaultdict(_ClassCounts)
    for record in finders.assign_languages(stream) if seeds else assign_languages(stream):
        if record.lang and (finder := finders.get_for_record(record) if seeds else finders[record.lang]):
            analysis, counts = TextOpinions(record.own_text, finder), counts_by_language[record.lang]
            label = str(record.labels.get(task)).lower() if task else classify_polarity(analysis.polarity)
            if label in ("positive", "negative"):
                counts.texts[label] += 1
                counts.words[label].update(set(_iter_ngrams(analysis, include_bigrams=phrases)))
    if not counts_by_language:
        raise ClweError(finders.format_skipped_message() if finders.skipped_counts else "records contains no text.")
    finders.warn_about_skipped()
    entries_by_language = _score_languages(counts_by_language, min_count)
    for lang, entries in entries_by_language.items() if seeds else ():
        _replace_seed_scores(entries, lexicon[lang])
    return build_lexicon(entries_by_language, get_source_paths(stream) + lexicon.paths)


def _replace_seed_scores(entries: WordEntries, seed_scores: Scores) -> None:
    """Give the seeds their rescaled input scores. Their PMI is meaningless, since they define the classes."""
    for word in map(normalize_token, seed_scores):
        entries.pop(word, None)
    mean_score = compute_mean_magnitude(score for score, _ in entries.values())
    scale = _SEED_SCORE * mean_score / compute_mean_magnitude(seed_scores.values())
    entries |= {word: (score * scale, "seed") for word, score in seed_scores.items()}


def _score_languages(counts: dict[str, _ClassCounts], min_count: int) -> dict[str, WordEntries]:
    """Score each language. One with too few texts is an error only if no language has enough."""
    entries, errors = {}, []
    for lang in sorted(counts, key=lambda lang: -counts[lang].texts.total()):
        try:
            entries[lang] = _score_words(counts[lang], lang, min_count)
        except ClweError as error:
            errors.append(error)
    if not entries:
        raise errors[0]
    if errors:
        warn(f"these languages have too few texts, and are skipped: {', '.join(sorted(counts.keys() - entries))}")
    return entries


def _iter_ngrams(analysis: TextOpinions, *, include_bigrams: bool) -> Iterator[str]:
    """Yield the words that are neither shifters nor negated."""
    excluded_indices = analysis.finder.find_negated_indices(analysis.matches)
    excluded_indices.update(index for start, end, info in analysis.matches if info.role for index in range(start, end))
    previous = ""
    for index, word in enumerate(analysis.tokens.words):
        if index in excluded_indices or not (word[:1].isalpha() and word[-1].isalpha()):
            previous = ""
            continue
        yield word
        if include_bigrams and previous:
            yield f"{previous} {word}"
        previous = word


def _score_words(counts: _ClassCounts, lang: str, min_count: int) -> WordEntries:
    """Compute log p(word|positive) / p(word|negative), which equals the difference of the two PMIs."""
    negative_texts = format_count(counts.texts["negative"], "negative text[s]")
    log.info("%s: %s positive and %s", lang, counts.texts["positive"], negative_texts)
    positive, negative = counts.words["positive"], counts.words["negative"]
    if not positive or not negative:
        raise ClweError(f"the {lang} texts must include both a positive and a negative one. Check seeds or task.")
    prior, entries = positive.total() / (positive.total() + negative.total()), {}
    for word in sorted(positive.keys() | negative.keys()):
        positive_count = positive[word] + _PSEUDO_COUNT * prior
        negative_count = negative[word] + _PSEUDO_COUNT * (1 - prior)
        orientation = math.log((positive_count / prior) / (negative_count / (1 - prior)))
        min_orientation = max(math.sqrt(1 / positive_count + 1 / negative_count), _MIN_ORIENTATION_NATS)
        if positive[word] + negative[word] >= min_count and abs(orientation) > min_orientation:
            entries[word] = (orientation / math.log(2), f"{positive[word]} positive, {negative[word]} negative texts")
    if not entries:
        raise ClweError(f"no {lang} word is significantly associated with either class. Add texts or seeds.")
    return entries
