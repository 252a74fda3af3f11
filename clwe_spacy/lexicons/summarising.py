"""Counting opinions by aspect, and by product or any other column."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from random import Random
from typing import TYPE_CHECKING, Any

from clwe_spacy.core.errors import ClweError, PathLike, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.core.settings import override_settings
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records, get_source_paths
from clwe_spacy.lexicons import mentions
from clwe_spacy.lexicons.finders import OpinionFinderCache, format_language_counts
from clwe_spacy.lexicons.nouns import NounRanker
from clwe_spacy.lexicons.summary import GENERAL, Counts, Summary
from clwe_spacy.lexicons.terms import Terms, TermsSource, Translation, load_terms, resolve_terms
from clwe_spacy.records.record import Record
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE, LexiconSource, read_lexicon
from labelling_rules.sentiment.opinions import Scoring
from labelling_rules.sentiment.shifters import read_shifters
from parsers.spool import Spool
from parsers.tables.cells import as_text, normalize_name

if TYPE_CHECKING:
    from spacy.language import Language

    from clwe_spacy.vectors.space import Space

_MISSING_GROUP = "(none)"
_MAX_SAMPLED_TEXTS = 5000  # per language; they choose the translations of terms
_MAX_SAMPLED_TEXT_LENGTH = 2000  # characters; bounds the sample's memory


def summarise(
    records: Records,
    lexicon: LexiconSource | None = None,
    *,
    aspects: TermsSource | None = None,
    aspects_lang: str | None = None,
    nlp: "Language | PathLike | None" = None,  # noqa: UP037 (`inspect.signature` would need spaCy imported)
    comparisons: bool = False,
    by: str | None = None,
    top: int = 20,
    task: str = "sentiment",
    space: "Space | PathLike | None" = None,  # noqa: UP037 (and numpy)
    shifters: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Summary:
    """Count the positive, negative and neutral records for each aspect and group.

    A record counts once for GENERAL, its whole text, and once for each aspect that it mentions.

    Args:
        records: Records, or any source that `read` accepts.
        lexicon: The opinion words. Without it, labels or predictions for `task` and `meta.opinions` are counted.
        aspects: Aspect terms: a list, a dict of each aspect's terms, or a file.
        aspects_lang: The terms' language. They are translated into the texts' languages, by their use in the texts.
        nlp: Instead of `aspects`, a spaCy pipeline or its name. Its tagger finds nouns to use as aspects.
        comparisons: Whether to count the records that prefer one aspect to another. Needs no lexicon.
        by: A column or task whose values define the groups.
        top: The number of nouns to keep, ranked by frequency, specificity and nearby opinions.
        task: The task whose labels are counted if there is no lexicon.
        space: The aligned space for translations and comparisons. Defaults to the bundled space.
        shifters: A TOML file of negators and other shifters.
        settings: Overrides of the scoring weights, such as `{"negation": False}`.
        **options: The options of `read`, such as `lang`, `split` and `text_column`.

    Returns:
        The counts. `table()` lists them, `save(path)` writes them, and `save_aspects(path)` writes the terms.

    >>> records = [{"text": "A good room, but slow staff.", "lang": "en"}]
    >>> summarise(records, {"good": 2, "slow": -2}, aspects=["room", "staff"]).table(examples=False)[2:]
    [['room', 1, 0, 0], ['staff', 0, 1, 0]]
    """
    if comparisons and not aspects:
        raise ClweError("comparisons requires aspects: --aspect A --aspect B, or --aspects FILE")
    if not lexicon and not comparisons and (aspects or nlp):
        raise ClweError("aspects and nlp require a lexicon: --lexicon FILE")
    if aspects and nlp:
        raise ClweError("pass either aspects or nlp, not both.")
    stream = as_records(records, task=None if lexicon or comparisons else task, **options)
    sources = list(get_source_paths(stream))
    paths = [*sources, *get_source_paths(aspects), *get_source_paths(shifters)]
    resolver, ranker = _TermResolver(load_terms(aspects, aspects_lang) if aspects else {}, space), NounRanker()
    pipeline = mentions.load_pipeline(nlp) if nlp else None
    finders, methods, matched_languages, skipped_counts = None, [], set[str](), Counter[str | None]()
    if lexicon:
        scoring = override_settings(Scoring(), settings)
        finders = OpinionFinderCache(read_lexicon(lexicon), scoring, read_shifters(shifters))
        stream = resolver.sample_texts(finders.assign_languages(stream))
        if pipeline:
            mention_stream = mentions.find_noun_mentions(stream, finders, pipeline, ranker)
        else:
            mention_stream = mentions.find_term_mentions(stream, finders, resolver.get_terms, matched_languages)
        paths += finders.lexicon.paths
        methods.append(f"the lexicon {', '.join(map(str, finders.lexicon.paths)) or 'given in Python'}")
    elif comparisons:
        mention_stream = ((record, ()) for record in resolver.sample_texts(assign_languages(stream)))
    else:
        stream = assign_languages(stream) if by and normalize_name(by) == "lang" else stream
        mention_stream = mentions.read_label_mentions(stream, task, skipped_counts)
        methods.append(f"the records' labels or predictions for {task}")
    if comparisons:
        mention_stream = mentions.add_comparison_mentions(mention_stream, resolver.get_terms, space, skipped_counts)
        methods.append("the bundled network for comparisons")
    record_count, overall, groups = _count_mentions(mention_stream, by)
    _check_counts(overall, finders, task, has_terms=bool(aspects), comparisons=comparisons)
    _report_skipped(skipped_counts, task, comparisons=comparisons)
    resolver.report_unmatched(matched_languages)

    terms = {str(pipeline.lang): ranker.select_terms(top)} if pipeline else resolver.list_terms()
    names = dict.fromkeys([GENERAL, *terms[str(pipeline.lang)].values()]) if pipeline else overall.aspects
    order = sorted(
        filter(overall.aspects.__contains__, names),
        key=lambda aspect: (aspect != GENERAL, -overall.aspects[aspect].counts.total()),
    )
    ranks = {aspect: rank for rank, aspect in enumerate(order)}
    group_names = sorted(groups, key=lambda name: -_get_max_count(groups[name]))
    return Summary(
        by=by,
        groups={name: _sort_counts(groups[name], ranks) for name in group_names},
        overall=_sort_counts(overall, ranks),
        records=record_count,
        unread=finders.skipped_counts if finders else skipped_counts,
        method=" and ".join(methods),
        sources=sources,
        paths=paths,
        terms=terms,
        translations=resolver.translations,
    )


class _TermResolver:
    """Provides each language's terms, translating them with a sample of that language's texts."""

    def __init__(self, listed_terms: dict[str, Terms], space: Space | PathLike | None) -> None:
        self.listed_terms, self.space = listed_terms, space
        self.translations: list[Translation] = []
        self._samples: dict[str | None, list[str]] = defaultdict(list)
        self._terms: dict[str, Terms] = {}

    def sample_texts(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield `records`. If terms may need translating, first read them all and keep a reservoir sample."""
        if not self.listed_terms.keys() - {UNSTATED_LANGUAGE}:
            yield from records
            return
        with Spool() as spool:
            spool.extend_records(self._fill_reservoirs(records))
            yield from spool

    def _fill_reservoirs(self, records: Iterable[Record]) -> Iterator[Record]:
        counts, random = Counter[str | None](), Random(0)
        for record in records:
            sample, text = self._samples[record.lang], record.text[:_MAX_SAMPLED_TEXT_LENGTH]
            counts[record.lang] += 1
            if len(sample) < _MAX_SAMPLED_TEXTS:
                sample.append(text)
            elif (index := random.randrange(counts[record.lang])) < _MAX_SAMPLED_TEXTS:
                sample[index] = text
            yield record

    def get_terms(self, lang: str) -> Terms:
        if lang not in self._terms:
            self._terms[lang], translations = resolve_terms(lang, self.listed_terms, self.space, self._samples[lang])
            self.translations += translations
        return self._terms[lang]

    def list_terms(self) -> dict[str, Terms]:
        """Return the listed terms and their translations, by language."""
        terms = {lang: dict(listed_terms) for lang, listed_terms in self.listed_terms.items()}
        for translation in self.translations:
            for word in translation.words:
                terms.setdefault(translation.lang, {}).setdefault(word, translation.aspect)
        return terms

    def report_unmatched(self, matched_languages: set[str]) -> None:
        languages = sorted(self._terms.keys() - matched_languages)
        if UNSTATED_LANGUAGE in self.listed_terms and matched_languages and languages:
            advice = "To translate the terms, state their language with --aspects-lang."
            log.info("no aspect term was found in the texts in %s. %s", ", ".join(languages), advice)


def _count_mentions(stream: mentions.MentionStream, by: str | None) -> tuple[int, Counts, dict[str, Counts]]:
    """Return the number of records, their overall counts, and the counts of each group."""
    overall, groups = Counts(), defaultdict[str, Counts](Counts)
    columns: set[str] = set()
    record_count = 0
    for record, record_mentions in stream:
        record_count += 1
        cells = {"lang": record.lang, "id": record.id, **record.predicted, **record.meta, **record.labels}
        columns.update(cells)
        group_names = _get_group_names(cells, by) if by else [""]
        for mention in record_mentions:
            for counts in (overall, *(groups[name] for name in group_names)):
                counts.add_mention(mention, record.text)
    if record_count and by and normalize_name(by) not in map(normalize_name, columns):
        raise ClweError(f"no record has a value for by={by!r}. The columns are: {', '.join(sorted(columns))}.")
    return record_count, overall, groups


def _check_counts(
    overall: Counts, finders: OpinionFinderCache | None, task: str, *, has_terms: bool, comparisons: bool
) -> None:
    if not overall.aspects and not comparisons:
        if finders and finders.skipped_counts:
            raise ClweError(finders.format_skipped_message())
        raise ClweError(f"no record has a text to score, or a {task} label to count. Pass --lexicon FILE, or --task.")
    if finders:
        finders.warn_about_skipped()
    if has_terms and len(overall.aspects) == 1:
        warn("no aspect term was found. If the terms are in another language, set aspects_lang (--aspects-lang).")
    elif comparisons and not overall.comparisons:
        warn("no sentence was found that prefers one of the terms to another.")


def _report_skipped(counts: Counter[str | None], task: str, *, comparisons: bool) -> None:
    if counts and comparisons:
        warn(f"comparisons were skipped in the languages that the space lacks ({format_language_counts(counts)}).")
    elif counts:
        message = format_count(counts.total(), f"record[s] [has|have] no {task}, and [is|are] in no count")
        log.info("%s", f"{message} ({format_language_counts(counts)})" if any(counts) else message)


def _get_max_count(counts: Counts) -> int:
    return max(tally.counts.total() for tally in (*counts.aspects.values(), *counts.comparisons.values()))


def _sort_counts(counts: Counts, ranks: Mapping[str, int]) -> Counts:
    """Keep the aspects in `ranks`, in that order, and sort the comparisons by frequency."""
    aspects = sorted(counts.aspects.keys() & ranks.keys(), key=ranks.__getitem__)
    pairs = sorted(counts.comparisons.items(), key=lambda item: -item[1].counts.total())
    return Counts({aspect: counts.aspects[aspect] for aspect in aspects}, dict(pairs))


def _get_group_names(cells: Mapping[str, Any], by: str) -> list[str]:
    column = by if by in cells else next((name for name in cells if normalize_name(name) == normalize_name(by)), by)
    values = cell if isinstance(cell := cells.get(column), list) else [cell]
    names = (as_text(value).strip() or _MISSING_GROUP for value in values if value is not None)
    return list(dict.fromkeys(names)) or [_MISSING_GROUP]
