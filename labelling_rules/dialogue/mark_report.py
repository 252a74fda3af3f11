"""Reports which marks were read as laughter, and which were not."""

import re
from collections import Counter
from collections.abc import Sequence

from clwe_spacy.core.errors import log, warn
from clwe_spacy.records.record import Record
from parsers.transcripts.conventions import DUEL
from parsers.transcripts.spans import EVENT, UNKNOWN_MARK

_MAX_LISTED_MARKS = 20  # the most frequent; `clwe inspect` lists all
_POSSIBLE_LAUGH = re.compile(r"(?<!\S)(?:g{3,}|@+|(?:h[aei]){2,}h?)(?![\w@])", re.IGNORECASE)  # corpus spellings
_ADVICE = "Name laughter with --laughter-mark MARK or --laughter-tier TIER."


def count_marks(record: Record, laughter_counts: Counter[str], other_counts: Counter[str]) -> None:
    """Add the laughter marks of `record` to `laughter_counts`, and its other bracketed marks to `other_counts`."""
    meta = record.meta
    for mark in meta.get("laughter_marks", ()):
        laughter_counts[mark] += 1
    for start, end, kind in meta.get("spans", ()) if meta.get("markup") != DUEL else ():
        if kind in (EVENT, UNKNOWN_MARK):
            other_counts[record.text[start:end]] += 1


class MarkReport:
    """Counts the marks of the utterances in one labelling run."""

    def __init__(self) -> None:
        self.record_count = 0
        self._has_laughter = False
        self._laughter_counts, self._other_counts, self._word_counts = Counter[str](), Counter[str](), Counter[str]()

    def add_records(self, records: Sequence[Record]) -> None:
        self.record_count += len(records)
        for record in records:
            if "spans" in record.meta:
                count_marks(record, self._laughter_counts, self._other_counts)
        if not self._has_laughter:
            self._has_laughter = any(
                record.laughter or record.laughs or record.laughing_reactions for record in records
            )
        if not self._has_laughter:
            self._word_counts.update(word.lower() for r in records for word in _POSSIBLE_LAUGH.findall(r.text))

    def log_summary(self) -> None:
        """Log the marks, or warn if there are utterances and none has laughter."""
        details = ""
        if self._other_counts:
            details = f"These marks were not taken for laughter: {_format_counts(self._other_counts)}. "
        if self.record_count and not self._has_laughter:
            if self._word_counts:
                details += f"These words may be laughter: {_format_counts(self._word_counts)}. "
            warn(f"no laughter was found in the whole input, so nothing is humorous. {details}{_ADVICE}")
            return
        if self._laughter_counts:
            log.info("taken for laughter: %s", _format_counts(self._laughter_counts))
        if details:
            log.info("%s%s", details, _ADVICE)


def _format_counts(counts: Counter[str]) -> str:
    remainder = f", and {len(counts) - _MAX_LISTED_MARKS:,} more" if len(counts) > _MAX_LISTED_MARKS else ""
    return ", ".join(f"{mark} ({count:,})" for mark, count in counts.most_common(_MAX_LISTED_MARKS)) + remainder
