"""Language resolution for records, with counts of the detected and overruled languages."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count, format_counter
from clwe_spacy.corpus.streams import RecordStream, get_candidate_languages, get_source_paths
from clwe_spacy.records.record import Record

if TYPE_CHECKING:
    from clwe_spacy.vectors.space import Space

LANG_READ = "lang_read"  # the `meta` key of the language that a text was read in, where `lang` has to keep another


class LanguageTally:
    """Sets the resolved language of records, and counts them by language."""

    def __init__(self) -> None:
        self.detected: Counter[str] = Counter()
        self.overruled: Counter[str] = Counter()

    def set_language(self, record: Record, lang: str | None) -> None:
        """Record, in place, that `record` is read in `lang`. An utterance keeps the language of its dialogue."""
        if not record.lang or record.lang_detected:
            record.lang, record.lang_detected = lang, lang is not None
            if lang:
                self.detected[lang] += 1
        elif lang and lang != record.lang:
            self.overruled[lang] += 1
            if record.in_dialogue:
                record.meta[LANG_READ] = lang
            else:
                record.lang, record.lang_detected = lang, True
        else:
            record.meta.pop(LANG_READ, None)  # from an earlier run

    def log_detected(self) -> None:
        if self.detected:
            record_count = format_count(self.detected.total(), "record[s]")
            log.info("detected the language of %s: %s", record_count, format_counter(self.detected))

    def log_overruled(self) -> None:
        if self.overruled:
            record_count = format_count(self.overruled.total(), "record[s]")
            log.info(
                "read %s in another language than the stated one: %s", record_count, format_counter(self.overruled)
            )


def assign_languages(
    records: Iterable[Record], among: Collection[str] = (), *, space: Space | PathLike | None = None
) -> Iterator[Record]:
    """Stream `records`. One whose resolved language is not its `lang` becomes a copy with `lang_detected` set.

    `among` defaults to the languages that the records were read with; see `LanguageResolver.resolve`. The stated
    language of a dialogue holds for all its utterances. The tables of `space` join the bundled ones as evidence.
    """
    return RecordStream(
        _resolve_records(records, among or get_candidate_languages(records), space), get_source_paths(records)
    )


def _resolve_records(
    records: Iterable[Record], among: Collection[str], space: Space | PathLike | None
) -> Iterator[Record]:
    from clwe_spacy.vectors.language_resolver import get_resolver
    from clwe_spacy.vectors.space import Space, get_shared_space

    shared_space = space if isinstance(space, Space) else get_shared_space(space)  # held here, as the resolver does not
    resolver, tally = get_resolver(shared_space), LanguageTally()
    for record in records:
        if not (record.lang and record.in_dialogue):
            lang = resolver.resolve(record.own_text, record.lang, among, is_detected=record.lang_detected).lang
            if lang != record.lang:
                record = record.copy()
                tally.set_language(record, lang)
        yield record
    tally.log_overruled()


def restore_language_cell(record: Record) -> Record:
    """Return `record` for output. If the user's own `lang` cell was overruled, return a copy that keeps the cell."""
    origin = record.origin
    if not (record.lang_detected and origin and origin.as_read and "lang" in origin.header.field_keys):
        return record
    fields = origin.as_read[0]
    if fields["lang"] in (None, record.lang) or fields.get("lang_detected"):
        return record
    record = record.copy()
    record.meta[LANG_READ] = record.lang
    record.lang, record.lang_detected = fields["lang"], False
    return record


def filter_by_language(records: Iterable[Record], languages: Collection[str]) -> Iterator[Record]:
    """Stream `records`. If there are several `languages`, skip those detected in another that has no table."""
    from clwe_spacy.vectors.language_resolver import get_resolver

    accepted_languages = {*languages, *get_resolver().readable_languages}
    skipped_counts: Counter[str] = Counter()
    has_accepted = False
    for record in records:
        if len(languages) > 1 and record.lang and record.lang_detected and record.lang not in accepted_languages:
            skipped_counts[record.lang] += 1
        else:
            has_accepted |= bool(record.lang)
            yield record
    if skipped_counts and not has_accepted:
        raise ClweError(
            f"no record is in {' or '.join(languages)}; detected were {format_counter(skipped_counts)}. Check --lang."
        )
    if skipped_counts:
        record_count = format_count(skipped_counts.total(), "record[s]")
        log.info(
            "left out %s in another language than %s: %s",
            record_count,
            " or ".join(languages),
            format_counter(skipped_counts),
        )
