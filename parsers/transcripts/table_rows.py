"""Decides whether the rows of a table are utterances, and sets their dialogue, speaker, times and convention.

A `speaker` column alone does not make a dialogue, because speeches and interviews have one too. A second condition is
required: a dialogue column, a laughter column, times that fit speech, or an option that applies only to dialogue.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.meta_fields import DIALOGUE, META_FIELDS, make_user_column_key
from clwe_spacy.records.record import Record
from parsers.options import ReadOptions
from parsers.tables.cells import as_text, has_value, is_filled, make_cell_error, parse_seconds, parse_truth
from parsers.transcripts.conventions import MESSAGES, detect_convention
from parsers.transcripts.descriptions import describes_laughter
from parsers.transcripts.dialogue_columns import DialogueColumnCheck
from parsers.transcripts.marks import find_marks
from parsers.transcripts.speech_rate import TIME_KEYS, has_speech_times, is_slower_than_speech
from parsers.transcripts.time_columns import TimeColumn, find_time_columns, with_times

DEFAULT_DIALOGUE_NAME = "dialogue"  # the name of a dialogue that was not read from a file

_SAMPLE_SIZE = 200  # rows that determine how the whole table is read
_MONOLOGUE_SAMPLE_SIZE = 2000  # rows that are searched for an audience's laughter; about two hours of speech
_MIN_MONOLOGUE_LAUGH_SHARE = 0.005  # of the rows; a stray "(laughs)" among reviews stays below it
_DIALOGUE_ONLY_KEYS = ("laughter", "laughs", "own_text")
_NAME_KEYS = (DIALOGUE, "speaker", "source", "tier")
_USER_TABLE_KEYS = {*_NAME_KEYS, *TIME_KEYS, "laughter"}  # other utterance fields come only from tables that we wrote


def assign_dialogues(records: Iterator[Record], path: PurePath | None, options: ReadOptions) -> Iterator[Record]:
    """Yield the `records` of the file `path`, with the utterance fields set on those that are utterances."""
    is_monologue = False
    if options.dialogue:
        head = list(islice(records, _MONOLOGUE_SAMPLE_SIZE))
        records, is_monologue = chain(head, records), _is_monologue(head)
    for record in records:
        if is_monologue or "speaker" in record.meta or DIALOGUE in record.meta or _is_in_single_dialogue_table(record):
            sample = [record, *islice(records, _SAMPLE_SIZE)]
            yield from _DialogueTable(sample, path, options, is_monologue).convert(chain(sample, records))
            return
        if options.changes_transcripts:
            _rename_reserved_columns(record, options)
        yield record


class _DialogueTable:
    """Converts the rows of one table, with settings that are inferred from `sample`."""

    def __init__(self, sample: list[Record], path: PurePath | None, options: ReadOptions, is_monologue: bool) -> None:
        self.path, self.options, self.is_monologue = path, options, is_monologue
        self.default_name = _get_default_name(path)
        self.time_columns = _select_time_columns(sample, options)
        if self.time_columns:
            sample = [with_times(record, self.time_columns, options.time_unit) for record in sample]
        unassigned_rows = [record for record in sample if DIALOGUE not in record.meta]
        self.is_conversation = _is_conversation(unassigned_rows, options)
        utterance_rows = [record for record in sample if self.is_conversation or DIALOGUE in record.meta]
        _check_time_unit(utterance_rows, path, options)
        is_verbatim = not any("own_text" in record.meta for record in sample)
        self.markup = (
            detect_convention([record.text for record in utterance_rows]) if is_verbatim and utterance_rows else None
        )
        self.omits_repeated_speaker = is_verbatim and _omits_repeated_speaker(utterance_rows)
        self.previous_row: Record | None = None
        self.column_check = DialogueColumnCheck(sample)
        self.reversed_time_lines: list[int | None] = []
        self.unknown_laughter_codes: set[str] = set()

    def convert(self, records: Iterator[Record]) -> Iterator[Record]:
        if self.is_monologue:
            advice = "If a column names the speakers, give --speaker-column."
            log.info("%s has no speaker column, so its laughs are an audience's. %s", self.path or "the input", advice)
        for record in records:
            has_name = is_filled(record.meta.get(DIALOGUE))
            has_speaker = is_filled(record.meta.get("speaker")) or _is_in_single_dialogue_table(record)
            if has_name or self.is_monologue or (self.is_conversation and has_speaker):
                record = self._convert_row(record, has_name)
            else:
                record.meta.pop(DIALOGUE, None)
                _rename_reserved_columns(record, self.options)
            yield record
        self._warn_of_problems()

    def _convert_row(self, record: Record, has_name: bool) -> Record:
        header, name = record.origin and record.origin.header, record.meta.get(DIALOGUE)
        self.column_check.add_row(record, as_text(name) if has_name else None)
        if not has_name or not record.id or (header and not header.is_ours):
            name = as_text(name).strip() if has_name else self.default_name
            name = self.options.reserve_dialogue_name([name, f"{self.default_name}/{name}"], self.path)
        if self.time_columns and header:
            record = with_times(record, self.time_columns, self.options.time_unit)
            header.implied_keys.update(column[0] for column in self.time_columns)
        if "laughter" in record.meta and _parse_laughter_cell(record.meta["laughter"]) is None:
            self.unknown_laughter_codes.add(as_text(record.meta["laughter"]))
        _set_utterance_fields(record, name, self.options)
        if self.markup and record.markup is None:
            record.markup = self.markup
            if header:
                header.implied_keys.add("markup")
        previous, self.previous_row = self.previous_row, record
        if record.speaker is None and previous and previous.speaker and previous.dialogue == record.dialogue:
            if self.omits_repeated_speaker or find_marks(record.text).text:
                record.speaker = previous.speaker
            else:  # an audience's laugh, which does not end the speaker's turn
                self.previous_row = previous
        if record.start is not None and record.end is not None and record.end < record.start:
            self.reversed_time_lines.append(record.location[1])
        return record

    def _warn_of_problems(self) -> None:
        self.column_check.warn_if_merged(self.path)
        if lines := self.reversed_time_lines:
            phrase = "utterance[s], first on this line, [ends before it starts|end before they start]"
            warn(f"{format_count(len(lines), phrase)}. Correct the times, which the rules use.", self.path, lines[0])
        if codes := ", ".join(sorted(self.unknown_laughter_codes)):
            warn(
                f"in the column laughter, these values count as no: {codes:.100}. Write yes, no or a count.", self.path
            )


def _is_monologue(records: Sequence[Record]) -> bool:
    """Return whether `records` have no speakers, and enough bracketed laughter marks to be a transcript."""
    if any("speaker" in record.meta or DIALOGUE in record.meta for record in records):
        return False
    if any("elicited_laughter" in record.meta for record in records):  # labelled before
        return True
    laugh_count = sum(any(mark[0] in "([{<*（【" for mark in find_marks(record.text).marks) for record in records)
    return laugh_count > _MIN_MONOLOGUE_LAUGH_SHARE * len(records)


def _omits_repeated_speaker(records: Sequence[Record]) -> bool:
    """Return whether a speaker is named only on the first row of a turn, so that a blank cell means no change."""
    speakers = [
        (record.meta.get(DIALOGUE), record.meta["speaker"])
        for record in records
        if is_filled(record.meta.get("speaker"))
    ]
    return all(first != second for first, second in pairwise(speakers)) or any(
        is_filled(first.meta.get("speaker"))
        and not is_filled(second.meta.get("speaker"))
        and find_marks(second.text).text
        for first, second in pairwise(records)
    )


def _is_in_single_dialogue_table(record: Record) -> bool:
    """Return whether the table of `record` has a speaker column and no dialogue column."""
    header = record.origin and record.origin.header
    return bool(header and "speaker" in header.meta_keys and not header.names_dialogues)


def _select_time_columns(sample: Sequence[Record], options: ReadOptions) -> list[TimeColumn]:
    """Return the time columns with other names. If their unit is unclear, only a dialogue job uses them, and asks."""
    if not all(record.origin and record.origin.header and not record.origin.as_read for record in sample):
        return []  # these are not table rows, or were validated before
    columns = find_time_columns(sample, is_required=options.expects_dialogue)
    if not columns or options.expects_dialogue:
        return columns
    return [] if is_slower_than_speech([with_times(record, columns, None) for record in sample]) else columns


def _get_default_name(path: PurePath | None) -> str:
    return PurePath(path.name.removesuffix(".gz")).stem if path else DEFAULT_DIALOGUE_NAME


def convert_to_utterances(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """Yield `records`. Those that have a speaker but no dialogue are converted as if they were read with `options`."""
    for (is_speech, path), group in groupby(records, lambda record: (_is_speech(record), record.location[0])):
        if not is_speech:
            yield from group
            continue
        for record in assign_dialogues(map(Record.copy, group), path, options):
            if (origin := record.origin) and origin.as_read:  # parsing a cell is not an edit
                cells, meta = origin.as_read
                parsed_keys = (_USER_TABLE_KEYS & meta.keys() | {"markup"}) & record.meta.keys()
                record.origin = origin._replace(as_read=(cells, meta | {key: record.meta[key] for key in parsed_keys}))
            yield record


def _is_speech(record: Record) -> bool:
    return not record.in_dialogue and is_filled(record.meta.get("speaker"))


def convert_to_utterance(record: Record) -> Record:
    """Return a copy of `record` as an utterance of its file, if it has a speaker but no dialogue.

    If it was read from a file, its `start` and `end` were rejected as times, and are renamed.
    """
    if not _is_speech(record):
        return record
    copy = record.copy()
    for key in copy.meta.keys() & TIME_KEYS if record.origin else ():
        copy.meta[make_user_column_key(key)] = copy.meta.pop(key)
    _set_utterance_fields(copy, _get_default_name(record.location[0]), None)
    return copy


def _set_utterance_fields(record: Record, dialogue: Any, options: ReadOptions | None) -> None:
    """Add `record` to `dialogue`, and convert its speaker, time and laughter cells to the types of those fields."""
    meta, time_unit = record.meta, options.time_unit if options and _has_user_times(record) else None
    meta[DIALOGUE] = dialogue
    _rename_reserved_columns(record, options)
    for key in _NAME_KEYS:
        if is_filled(meta.get(key)):
            meta[key] = as_text(meta[key]).strip()
        elif key != DIALOGUE:
            meta.pop(key, None)
    for key in TIME_KEYS:
        if not has_value(cell := meta.get(key)):
            meta.pop(key, None)
            continue
        try:
            meta[key] = parse_seconds(cell, time_unit)
        except ValueError as error:
            raise make_cell_error(key, cell, error, *record.location) from error
    if "laughter" in meta:
        meta["laughter"] = bool(_parse_laughter_cell(meta["laughter"]))


def _parse_laughter_cell(cell: Any) -> bool | None:
    """Parse a yes or no, a count, or a kind of laugh. Return None for any other `cell`."""
    value = parse_truth(cell)
    return True if value is None and describes_laughter(as_text(cell)) else value


def _rename_reserved_columns(record: Record, options: ReadOptions | None) -> None:
    """Rename the user's columns whose names are those of utterance fields that `record` may receive."""
    header = record.origin and record.origin.header
    if header and not header.is_ours and (record.in_dialogue or (options and options.changes_transcripts)):
        for key in header.meta_keys & record.meta.keys() & META_FIELDS.keys() - _USER_TABLE_KEYS - {"cause_of"}:
            if not (key == "markup" and record.meta[key] == MESSAGES):  # `convert` writes this column for a chat
                record.meta[make_user_column_key(key)] = record.meta.pop(key)


def _has_user_times(record: Record) -> bool:
    """Return whether the times of `record` are in the user's unit. Those that our readers produced are seconds."""
    is_row = bool(record.origin and record.origin.header)
    return "tier" not in record.meta and record.markup != MESSAGES and (is_row or not record.in_dialogue)


def _is_conversation(sample: Sequence[Record], options: ReadOptions) -> bool:
    has_dialogue_keys = any(key in record.meta for record in sample for key in _DIALOGUE_ONLY_KEYS)
    return options.expects_dialogue or has_dialogue_keys or has_speech_times(sample)


def _check_time_unit(sample: Sequence[Record], path: PurePath | None, options: ReadOptions) -> None:
    if not options.time_unit and is_slower_than_speech(list(filter(_has_user_times, sample))):
        raise ClweError(
            "as seconds, these times are far slower than speech. "
            "If they are milliseconds, give --time-unit ms; if they are seconds, --time-unit s.",
            path,
        )
