"""Corpus inspection: counts, languages, label balance, laughter, mark-up faults and leaks between splits."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate, groupby
from pathlib import Path, PurePath
from typing import Any

from clwe_spacy.analysis.leaks import LeakDetector, Partition, SharedText
from clwe_spacy.analysis.statistics import (
    INTERVAL_SUFFIXES,
    LAUGHTER_COLUMNS,
    NO_VALUE,
    SPEECH_COLUMNS,
    GroupedStatistics,
    Row,
    get_interval,
)
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.core.formatting import format_count
from clwe_spacy.core.text_tables import format_table
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records, get_candidate_languages, get_source_paths
from clwe_spacy.records.record import Record, as_label_list
from labelling_rules.dialogue.mark_report import count_marks
from parsers.formats import CORPUS, find_formats_by_name
from parsers.options import as_names
from parsers.transcripts.transcript import count_words, parse_verbatim_marks
from parsers.validation import describe_markup_faults
from parsers.word_lists import check_word_list_path, save_rows

Rows = list[tuple[Any, ...]]  # a header, then the data rows

UNKNOWN_LANGUAGE = "unknown"
_MAX_PRINTED_TEXTS = 10  # the report and the JSON list more
_MAX_PRINTED_CHARACTERS = 80  # per text


@dataclass
class Inspection:
    """The result of `inspect`. If the records name no split, each table or source counts as one.

    Attributes:
        lengths: For each (language, split), the number of records by word count.
        detected_languages: The number of records by detected language, among those that state none.
        labels: For each task and (language, split), the number of records by label.
        shared: The number of records by (what they share, language, split, the other split).
        shared_texts: The texts that occur in several splits.
        faults: A description of each mark-up fault.
        groups: One row of statistics for each value of the columns `by`, as `pandas.DataFrame` accepts them.
    """

    sources: Sequence[Path] = ()
    lengths: dict[Partition, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    detected_languages: Counter[str] = field(default_factory=Counter)
    labels: dict[str, dict[Partition, Counter[str]]] = field(default_factory=dict)
    duplicate_counts: Counter[Partition] = field(default_factory=Counter)
    shared: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    shared_texts: list[SharedText] = field(default_factory=list)
    utterance_counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by group, speaker and task
    laughter_counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # of those, with laughter
    laughter_marks: Counter[str] = field(default_factory=Counter)
    other_marks: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)
    by: Sequence[str] = ()
    groups: list[Row] = field(default_factory=list)

    @property
    def records(self) -> int:
        """The number of records."""
        return sum(lengths.total() for lengths in self.lengths.values())

    @property
    def statistic_columns(self) -> list[str]:
        """The columns of `groups`, without `by` and the interval bounds."""
        columns = list(self.groups[0])[len(self.by) :] if self.groups else []
        return [column for column in columns if not column.endswith(INTERVAL_SUFFIXES)]

    def build_tables(self) -> dict[str, Rows]:
        """Return the non-empty tables by title."""
        records: Rows = [("lang", "split", "records", "empty", "repeats", "median words", "95%", "longest")]
        for partition, lengths in self.lengths.items():
            quantiles = [_compute_quantile(lengths, fraction) for fraction in (0.5, 0.95, 1)]
            duplicate_count = self.duplicate_counts.get(partition, NO_VALUE)
            records.append((*partition, lengths.total(), lengths[0], duplicate_count, *quantiles))
        languages: Rows = [("lang", "records", "share")]
        for lang, count in self.detected_languages.most_common():
            languages.append((lang, count, f"{count / self.detected_languages.total():.1%}"))
        labels: Rows = [("task", "lang", "split", "label", "records", "share")]
        for task, partitions in self.labels.items():
            for partition, counts in partitions.items():
                total = self.lengths[partition].total()
                labels += [(task, *partition, *item, f"{item[1] / total:.1%}") for item in sorted(counts.items())]
        shared: Rows = [("lang", "split", "shares", "with", "records")]
        shared += [(lang, split, kind, other, count) for (kind, lang, split, other), count in self.shared.items()]
        laughter: Rows = [("task", "utterances", "with laughter", "share")]
        for task, (count, total) in self.count_laughter_by("task").items() if self.laughter_counts else ():
            laughter.append((task, total, count, f"{count / total:.1%}"))
        marks: Rows = [("mark", "taken for", "times")]
        marks += [(mark, "laughter", count) for mark, count in self.laughter_marks.most_common()]
        marks += [(mark, "another event", count) for mark, count in self.other_marks.most_common()]
        tables = {"Records": records, "Detected languages": languages, "Labels": labels}
        tables |= {"Shared between splits": shared, "Laughter": laughter, "Marks": marks}
        return {title: rows for title, rows in tables.items() if len(rows) > 1}

    def build_group_tables(self) -> dict[str, Rows]:
        """Return `groups` as several narrower tables by title, with each 95% interval in brackets after its value."""
        column_sets: dict[str, Sequence[str]] = {"Labels": self.statistic_columns}
        if LAUGHTER_COLUMNS[0] in self.statistic_columns:
            label_columns = [name for name in self.statistic_columns if name not in SPEECH_COLUMNS + LAUGHTER_COLUMNS]
            column_sets = {"Labels": label_columns, "Speech": SPEECH_COLUMNS, "Laughs": LAUGHTER_COLUMNS}
        return {
            f"{title} by {' and '.join(self.by)}": [
                (*self.by, *columns),
                *(tuple(_format_statistic(row, column) for column in (*self.by, *columns)) for row in self.groups),
            ]
            for title, columns in column_sets.items()
            if self.groups and columns != ["records"]
        }

    def save(self, path: PathLike) -> None:
        """Write `groups` to `path`, as a CSV, TSV or Excel table."""
        if not self.by:
            raise ClweError("the table has a row for each value of a column. Name one with --by, such as speaker.")
        check_word_list_path(path, self.sources)
        save_rows([list(self.groups[0]) if self.groups else self.by, *(row.values() for row in self.groups)], path)

    def count_laughter_by(self, column: str) -> dict[str, tuple[int, int]]:
        """Return (utterances with laughter, all utterances) for each value of `column`: "speaker" or "task"."""
        laughter_counts, totals = Counter[str](), Counter[str]()
        for (group, speaker, task), count in self.utterance_counts.items():
            name = task if column == "task" else f"{group} {speaker}"
            laughter_counts[name] += self.laughter_counts[group, speaker, task]
            totals[name] += count
        names = sorted(totals, key=lambda name: (name == NO_VALUE, name))
        return {name: (laughter_counts[name], totals[name]) for name in names}

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        result: dict[str, Any] = {"total": self.records}
        for title, (header, *rows) in self.build_tables().items():
            result[title.lower().replace(" ", "_")] = [dict(zip(header, row, strict=True)) for row in rows]
        result["shared_texts"] = [shared_text._asdict() for shared_text in self.shared_texts]
        return result | ({"groups": self.groups} if self.by else {}) | {"faults": self.faults}

    def __str__(self) -> str:
        tables = self.build_tables() | self.build_group_tables()
        blocks = [f"{title}\n{format_table(rows)}" for title, rows in tables.items()]
        if self.shared_texts:
            examples = self.shared_texts[:_MAX_PRINTED_TEXTS]
            rows = [(example.id, " ".join(example.text.split())[:_MAX_PRINTED_CHARACTERS]) for example in examples]
            heading = format_count(len(self.shared_texts), "text[s] [is|are] shared between splits")
            if len(rows) < len(self.shared_texts):
                heading += f"; the first {len(rows)} follow, and --json or --report lists more"
            blocks.append(f"{heading}\n{format_table([('id', 'text'), *rows])}")
        if self.faults:
            blocks.append("\n  ".join([f"Mark-up faults ({len(self.faults):,})", *self.faults]))
        return "\n\n".join([format_count(self.records, "record[s]"), *blocks])


def inspect(records: Records, *, by: str | Sequence[str] = (), **options: Any) -> Inspection:
    """Count records, languages, labels, lengths and laughter, and find mark-up faults and leaks between splits.

    Args:
        records: Sources, records, Docs or a data frame.
        by: A column or several, such as `"speaker"` or `["dialogue", "task"]`, to compute statistics for.
        **options: The reading options of `read`, such as `task` and `lang`.

    Returns:
        A printable `Inspection`. With `by`, its `groups` has label shares, and speech and laughter statistics, with
        95% intervals for each value of those columns; `save` writes them as a table.

    >>> inspection = inspect("examples/talk/lunch.eaf", by="speaker")
    >>> [(row["speaker"], row["words"], row["laughs"]) for row in inspection.groups]
    [('Ada', 29, 1), ('Ben', 22, 2)]
    """
    stream = as_records(records, **options)
    inspection = Inspection(get_source_paths(stream))
    leaks, statistics = LeakDetector(), GroupedStatistics(as_names(by))
    infer_split = cache(partial(_infer_split, inspection.sources))
    for record, stated_lang in _detect_missing_languages(stream, inspection.detected_languages):
        partition = stated_lang or NO_VALUE, str(record.meta.get("split") or infer_split(record.location[0]))
        for task, label in record.labels.items():
            inspection.labels.setdefault(task, {}).setdefault(partition, Counter()).update(as_label_list(label))
        inspection.lengths[partition][count_words(record.own_text if record.parts else record.text)] += 1
        if record.in_dialogue:
            _count_laughter(record, inspection)
        leaks.add_record(record, partition)
        inspection.faults += describe_markup_faults(record)
        if statistics.by:
            statistics.add_record(record)
    inspection.duplicate_counts = leaks.duplicate_counts
    inspection.shared, inspection.shared_texts = leaks.count_shared_records(), leaks.list_shared_texts()
    if statistics.by:
        inspection.groups, inspection.by = statistics.compute_rows(), statistics.get_key_columns()
    return inspection


def _detect_missing_languages(stream: Iterator[Record], counts: Counter[str]) -> Iterator[tuple[Record, str | None]]:
    """Yield (record, stated language), and add the detected languages of the others to `counts`.

    Utterances are excluded, since the language is part of a dialogue's identity.
    """
    candidates = get_candidate_languages(stream)
    for needs_detection, records in groupby(stream, lambda record: not (record.lang or record.in_dialogue)):
        if needs_detection:
            for record in assign_languages(records, candidates):
                counts[record.lang or UNKNOWN_LANGUAGE] += 1
                yield record, None
        else:
            yield from ((record, record.lang) for record in records)


def _infer_split(sources: Sequence[Path], path: PurePath | None) -> str:
    """Return the split of the file at `path`: each of several tables is one, and so is each corpus in `sources`."""
    if path is None or list(sources) in ([], [path]):
        return NO_VALUE
    if any(format.rank != CORPUS for format in find_formats_by_name(PurePath(path.name.removesuffix(".gz")))):
        return str(path)
    return next((str(source) for source in sources if len(sources) > 1 and path.is_relative_to(source)), NO_VALUE)


def _count_laughter(record: Record, inspection: Inspection) -> None:
    for utterance in record.utterances():
        if utterance.raw is None:
            parse_verbatim_marks(utterance := utterance.copy())
        meta = utterance.meta
        key = record.group or NO_VALUE, meta.get("speaker", NO_VALUE), str(meta.get("task", NO_VALUE))
        inspection.utterance_counts[key] += 1
        if meta.get("laughter") or meta.get("laughs"):
            inspection.laughter_counts[key] += 1
        count_marks(utterance, inspection.laughter_marks, inspection.other_marks)


def _format_statistic(row: Row, column: str) -> Any:
    """Return the cell of `column`, with its interval if it has one. A label share's column is `TASK: LABEL`."""
    if not (interval := get_interval(row, column)):
        return row[column]
    return ("{:.1%} [{:.1%}, {:.1%}]" if ": " in column else "{:.2f} [{:.2f}, {:.2f}]").format(row[column], *interval)


def _compute_quantile(counts: Counter[int], fraction: float) -> int:
    """Return the smallest value in the histogram `counts` whose cumulative share reaches `fraction`."""
    values, target = sorted(counts), fraction * counts.total()
    cumulative_counts = accumulate(map(counts.__getitem__, values))
    return next(value for value, count in zip(values, cumulative_counts, strict=True) if count >= target)
