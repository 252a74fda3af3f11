"""Checks whether the `start` and `end` columns of a table are plausible as seconds of speech."""

from collections.abc import Sequence
from itertools import pairwise

from clwe_spacy.records.record import Record
from parsers.tables.cells import has_value, parse_number, parse_seconds
from parsers.transcripts.transcript import count_words

TIME_KEYS = ("start", "end")

_YEARS = range(1500, 2101)  # a `start` column with only such values holds years, as for a term of office
_MAX_SECONDS_PER_WORD = 50.0  # fast speech in milliseconds gives 150; coarse times in seconds stay far below
_MAX_SECONDS_PER_WORD_WITH_PAUSES = 80.0  # the same, measured from one start to the next


def has_speech_times(records: Sequence[Record]) -> bool:
    """Return whether `records` have starts, and these are times of speech and not dates, years or milliseconds."""
    try:
        starts = [start for start, _, _ in _parse_times(records)]
    except ValueError:
        return False
    return not all(start in _YEARS for start in starts) and not is_slower_than_speech(records)


def is_slower_than_speech(records: Sequence[Record]) -> bool:
    """Return whether the median speech rate is impossibly low if the numeric times of `records` are seconds."""
    from statistics import median_high  # slow to import, and needed only for tables with times

    times = _parse_times([record for record in records if not _has_clock_time(record)])
    if rates := [(end - start) / word_count for start, end, word_count in times if end is not None and end > start]:
        return median_high(rates) > _MAX_SECONDS_PER_WORD
    rates = [(end - start) / word_count for (start, _, word_count), (end, _, _) in pairwise(times) if end > start]
    return bool(rates) and median_high(rates) > _MAX_SECONDS_PER_WORD_WITH_PAUSES


def _has_clock_time(record: Record) -> bool:
    return any(has_value(cell) and parse_number(cell) is None for cell in map(record.meta.get, TIME_KEYS))


def _parse_times(records: Sequence[Record]) -> list[tuple[float, float | None, int]]:
    """Return the start, the end and the word count (at least 1) of each record that has a start."""
    times = []
    for record in records:
        start, end = map(record.meta.get, TIME_KEYS)
        if has_value(start):
            end_seconds = parse_seconds(end) if has_value(end) else None
            times.append((parse_seconds(start), end_seconds, max(count_words(record.text), 1)))
    return times
