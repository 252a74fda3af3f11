"""Each record's opinions of aspects: from a lexicon, from its labels, or from comparisons."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import batched, chain
from typing import TYPE_CHECKING, Any

from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.finders import OpinionFinderCache
from clwe_spacy.lexicons.nouns import NounRanker, find_nouns
from clwe_spacy.lexicons.summary import GENERAL, Mention
from clwe_spacy.lexicons.terms import Target, Terms, build_term_matcher
from clwe_spacy.records.record import Record, as_label_list
from clwe_spacy.text.phrase_matcher import PhraseMatcher
from labelling_rules.sentiment.opinions import POLARITIES, classify_polarity
from labelling_rules.sentiment.shifters import get_plural_endings
from parsers.reviews.semeval import get_polar_opinions
from parsers.tables.cells import normalize_name

if TYPE_CHECKING:
    from spacy.language import Language

    from clwe_spacy.lexicons.comparisons import Comparison
    from clwe_spacy.vectors.space import Space

MentionStream = Iterator[tuple[Record, Iterable[Mention]]]

_MAX_CONTEXT_TOKENS = 25  # of an example, on each side of the aspect
_BATCH_SIZE = 256  # records per call of the tagger or the comparison network


def find_term_mentions(
    records: Iterable[Record], finders: OpinionFinderCache, get_terms: Callable[[str], Terms], matched: set[str]
) -> MentionStream:
    """Score each record and the terms in it. Add each language in which a term occurs to `matched`."""

    @cache
    def get_matcher(lang: str) -> PhraseMatcher[str]:
        return build_term_matcher(get_terms(lang), finders[lang].shifters["plural_endings"], finders[lang].tokenizer)

    for record in records:
        if not (finder := finders.get_for_record(record)):
            yield record, ()
            continue
        analysis = TextOpinions(record.text, finder)
        if targets := get_matcher(record.lang).find_matches(analysis.tokens.words):
            matched.add(str(record.lang))
        yield record, _score_targets(analysis, targets)


def load_pipeline(nlp: Language | PathLike) -> Language:
    import spacy

    if isinstance(nlp, spacy.Language):
        return nlp
    try:
        return spacy.load(str(nlp), exclude=["parser", "ner"])
    except OSError as error:
        raise ClweError(f"there is no spaCy pipeline {str(nlp)!r}. Get one with: python -m spacy download") from error


def find_noun_mentions(
    records: Iterable[Record], finders: OpinionFinderCache, nlp: Language, ranker: NounRanker
) -> MentionStream:
    """Score each record and its nouns, and add them to `ranker`. Only texts in the language of `nlp` are tagged."""
    texts = ((record.text if record.lang == nlp.lang else "", record) for record in records)
    untagged_count = 0
    for doc, record in nlp.pipe(texts, as_tuples=True, batch_size=_BATCH_SIZE):
        if not (finder := finders.get_for_record(record)):
            yield record, ()
            continue
        analysis = TextOpinions(record.text, finder)
        nouns = find_nouns(doc, analysis)
        if record.lang == nlp.lang:
            ranker.add_text(analysis, nouns, str(nlp.lang))
        else:
            untagged_count += 1
        yield record, _score_targets(analysis, [target for _, target in nouns])
    if untagged_count:
        warn(f"the pipeline is for {nlp.lang}, so texts in other languages were not tagged ({untagged_count:,}).")


def _score_targets(analysis: TextOpinions, targets: list[Target]) -> Iterator[Mention]:
    """Sum the scores of each aspect's occurrences. The example is the occurrence that agrees best with the sum."""
    tokens = analysis.tokens
    if not tokens.text.strip():
        return
    opinions = zip(analysis.weights, analysis.word_indices, analysis.word_indices, strict=True)
    occurrences_by_aspect = {GENERAL: list(opinions) or [(0.0, 0, 0)]}
    for start, end, aspect in targets:
        if aspect != GENERAL:
            occurrences_by_aspect.setdefault(aspect, []).append((analysis.score_target(start, end), start, end))
    for aspect, occurrences in occurrences_by_aspect.items():
        total = analysis.polarity if aspect == GENERAL else round(sum(score for score, _, _ in occurrences), 6)
        score, start, end = max(occurrences, key=lambda item: item[0] * total if total else -abs(item[0]))
        sentence_start, sentence_end = analysis.find_sentence(start)
        context = tokens.get_char_range(
            max(sentence_start, start - _MAX_CONTEXT_TOKENS), max(min(sentence_end, start + _MAX_CONTEXT_TOKENS), end)
        )
        clarity = abs(total if aspect == GENERAL else score) if total else -abs(score)
        highlight = tokens.get_char_range(start, end) if start < end else None
        yield Mention(aspect, classify_polarity(total), clarity, context, highlight)


def read_label_mentions(records: Iterable[Record], task: str, skipped_counts: Counter[str | None]) -> MentionStream:
    """Read each record's stored opinions. Count the records that have none in `skipped_counts`, by language."""
    for record in records:
        if not (mentions := list(_merge_stored_opinions(record, task))):
            skipped_counts[record.lang] += 1
        yield record, mentions


def _iter_stored_opinions(record: Record, task: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Yield each aspect, its label and its annotation. A label takes precedence over a prediction."""
    for label in as_label_list(record.labels.get(task, record.predicted.get(task))):
        yield GENERAL, label, {}
    if opinions := get_polar_opinions(record):
        for opinion in opinions:
            yield str(opinion.get("category", opinion.get("target", GENERAL))), opinion["polarity"], opinion
    elif isinstance(spans := record.meta.get("aspects"), list):  # set by `clwe_aspects`
        for span in spans:
            if isinstance(span, dict) and {"aspect", "target", "label"} <= span.keys():
                yield span["aspect"] or span["target"], span["label"], span


def _merge_stored_opinions(record: Record, task: str) -> Iterator[Mention]:
    """Yield the majority polarity of each aspect."""
    totals: Counter[str] = Counter()
    highlights: dict[tuple[str, str], tuple[int, int]] = {}
    for aspect, label, annotation in _iter_stored_opinions(record, task):
        if (polarity := normalize_name(label)) not in (*POLARITIES, "conflict"):
            raise ClweError(f"the label {label!r} is none of {', '.join(POLARITIES)}. Check task (--task).")
        totals[aspect] += {"positive": 1, "negative": -1}.get(polarity, 0)
        start, end = annotation.get("start"), annotation.get("end")
        if isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(record.text):
            highlights.setdefault((aspect, polarity), (start, end))
    clarity = -len(totals) - (not record.text)  # a text about fewer aspects is a clearer example
    for aspect, total in totals.items():
        polarity = classify_polarity(total)
        yield Mention(aspect, polarity, clarity, (0, len(record.text)), highlights.get((aspect, polarity)))


def add_comparison_mentions(
    stream: MentionStream,
    get_terms: Callable[[str], Terms],
    space: Space | PathLike | None,
    skipped_counts: Counter[str | None],
) -> MentionStream:
    """Add the comparisons between terms. Count the texts of languages that `space` lacks in `skipped_counts`."""
    from clwe_spacy.lexicons.comparisons import ComparisonFinder, TextWithTargets

    finder = ComparisonFinder(space)

    @cache
    def get_matcher(lang: str) -> PhraseMatcher[str]:
        return build_term_matcher(get_terms(lang), get_plural_endings(lang), finder.get_tokenizer(lang))

    def find_targets(record: Record) -> TextWithTargets | None:
        if not (lang := record.lang) or lang not in finder.space:
            skipped_counts.update([lang] if record.text.strip() else [])
            return None
        tokens = finder.get_tokenizer(lang).tokenize(record.text)
        return TextWithTargets(tokens, get_matcher(lang).find_matches(tokens.words), lang)

    for batch in batched(stream, _BATCH_SIZE, strict=False):
        results = finder.find_comparisons([find_targets(record) for record, _ in batch])
        for (record, mentions), comparisons in zip(batch, results, strict=True):
            yield record, chain(mentions, _merge_comparisons(comparisons))


def _merge_comparisons(comparisons: list[Comparison]) -> Iterator[Mention]:
    """Yield the majority preference of each pair, with the pair's aspects in alphabetical order."""
    by_pair: dict[tuple[str, ...], list[Comparison]] = {}
    for comparison in comparisons:
        by_pair.setdefault(tuple(sorted((comparison.preferred, comparison.other))), []).append(comparison)
    for (first, second), pair_comparisons in by_pair.items():
        signs = [1 if comparison.preferred == first else -1 for comparison in pair_comparisons]
        total = sum(signs)
        _, best = max(
            zip(signs, pair_comparisons, strict=True), key=lambda pair: (pair[0] * total, pair[1].probability)
        )
        yield Mention(first, classify_polarity(total), best.probability, (best.start, best.end), other=second)
