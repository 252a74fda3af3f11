"""Carry a user's edits of the visible fields of our own output into the copies that `meta` holds.

`label` keeps an utterance's transcript in `raw`, and the utterances that it absorbed in `parts`. Without this step,
relabelling would restore the text and the speakers from those copies, and so undo pseudonyms and redactions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from clwe_spacy.core.errors import warn
from clwe_spacy.records.meta_fields import META_FIELDS
from clwe_spacy.records.record import Record
from parsers.tables.cells import as_text
from parsers.text_edits import WORD, adopt_text_edit, replace_in_transcript, replace_words

_MAX_BUFFERED_RECORDS = 20_000  # a renaming applies to the records that are buffered with it; this bounds the memory
_COPY_KEYS = frozenset({"own_text", "raw", "parts", "elicited_laughter"})  # each marks an utterance that we wrote
_EDITABLE_FIELDS = ("dialogue", "speaker", "start", "end", "source", "tier")


@dataclass(slots=True)
class _Row:
    """A record, with copies of the utterances that it absorbed."""

    record: Record
    parts: list[Record]
    primary_part: Record | None  # the record's own utterance among `parts`
    old_speaker: str | None
    old_dialogue: str | None


def stream_with_edits(records: Iterator[Record]) -> Iterator[Record]:
    """Yield `records` after `adopt_edits`. Only utterances that we wrote, and the records after them, are buffered."""
    for record in records:
        if _COPY_KEYS.isdisjoint(record.meta):
            yield record
        elif not record.in_dialogue and record.raw is None:
            _refresh_own_text(record)
            yield record
        else:
            batch = [record, *islice(records, _MAX_BUFFERED_RECORDS)]
            adopt_edits(batch)
            yield from batch


def adopt_edits(records: Sequence[Record]) -> None:
    """Update the copies in each record's `meta`, in place, to agree with the texts and columns of `records`.

    A word or a speaker that was replaced wherever it is visible is also replaced where it is only in a copy.
    """
    rows = [row for record in records if (row := _load_row(record))]
    word_replacements: dict[str, str] = {}
    for row in rows:
        word_replacements |= adopt_text_edit(row.record, row.parts, row.primary_part)
    for record in records if word_replacements else ():
        for word in WORD.findall(record.text):
            word_replacements.pop(word, None)
    speaker_renames = _find_speaker_renames(rows)
    column_keys = {key for record in records for key in record.meta}
    for row in rows:
        for utterance in (row.record, *row.parts) if word_replacements else ():
            replace_in_transcript(utterance, word_replacements)
        _adopt_columns(row, column_keys)
        _rename_speakers(row, speaker_renames[row.record.dialogue_key])
        if any(part.to_dict() != form for part, form in zip(row.parts, _get_part_forms(row.record), strict=True)):
            row.record.parts = [part.to_dict() for part in row.parts]
    for record in records:
        _refresh_own_text(record)


def _get_part_forms(record: Record) -> list[dict[str, Any]]:
    return [part.to_dict() for part in record.utterances()] if record.parts else []


def _refresh_own_text(record: Record) -> None:
    if isinstance(record.meta.get("own_text"), str):
        record.meta["own_text"] = record.own_text


def _load_row(record: Record) -> _Row | None:
    """Return None if `record` has parts and none of them is its own; relabelling reports that."""
    if not record.parts:
        dialogue, _, remainder = record.id.rpartition("/")[0].rpartition("/")
        is_our_id = dialogue == record.dialogue and not record.meta.keys().isdisjoint(_COPY_KEYS)
        return _Row(record, [], None, remainder if is_our_id and remainder else record.speaker, record.dialogue)
    parts = [part.copy() for part in record.utterances()]
    same_id = [part for part in parts if part.id == record.id]
    same_time = [part for part in parts if (part.start, part.position) == (record.start, record.position)]
    candidates = [part for part in same_id if part in same_time] or same_id or same_time
    if len(candidates) != 1:
        return None
    return _Row(record, parts, candidates[0], candidates[0].speaker, candidates[0].dialogue)


def _find_speaker_renames(rows: Sequence[_Row]) -> dict[Any, dict[str, str]]:
    """Return old name -> new name for each dialogue. A name that some row of the dialogue keeps was not renamed."""
    by_dialogue: dict[Any, list[_Row]] = defaultdict(list)
    for row in rows:
        by_dialogue[row.record.dialogue_key].append(row)
    file_names = _map_speakers(rows)  # for a speaker who only laughs in one dialogue, and speaks in another
    renames = {}
    placeholders: dict[str, str] = {}
    for key, members in by_dialogue.items():
        dialogue_names = _map_speakers(members)
        names = file_names | dialogue_names
        if any(old != new for old, new in dialogue_names.items()):
            names |= _resolve_hidden_speakers(members, names, placeholders)
        renames[key] = {old: new for old, new in names.items() if old != new}
    return renames


def _resolve_hidden_speakers(
    rows: Sequence[_Row], names: dict[str, str], placeholders: dict[str, str]
) -> dict[str, str]:
    """Return new names for the speakers who are only in the parts of `rows`, and whom `names` does not cover.

    If the ids were edited too, a row without parts has no trace of its old speaker. One name that is only in the
    parts and one that is only in such rows are then the same speaker. Any other gets its name in `placeholders`,
    which is extended as needed, since the user could not see it and it would undo the pseudonymisation.
    """
    part_speakers = {part.speaker for row in rows for part in row.parts if part.speaker}
    hidden_names = part_speakers - names.keys() - set(names.values())
    new_names = {row.record.speaker or "" for row in rows if not row.parts} - part_speakers
    new_names -= {new for old, new in names.items() if old != new}
    has_edited_ids = any(row.primary_part and row.primary_part.id != row.record.id for row in rows)
    if has_edited_ids and len(hidden_names) == len(new_names) == 1:
        return {hidden_names.pop(): new_names.pop()}
    renames = {name: placeholders.setdefault(name, f"unnamed-{len(placeholders) + 1}") for name in sorted(hidden_names)}
    if renames:
        record, new_names_text = rows[0].record, ", ".join(renames.values())
        message = f"speakers of the dialogue {record.dialogue} were renamed, so those who are only in meta.parts"
        advice = "To choose their names, rename all speakers in the column meta too."
        warn(f"{message} are read as {new_names_text}. {advice}", record.location[0])
    return renames


def _map_speakers(rows: Iterable[_Row]) -> dict[str, str]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.old_speaker:
            counts[row.old_speaker][row.record.speaker or ""] += 1
    return {old: old if old in new_names else new_names.most_common(1)[0][0] for old, new_names in counts.items()}


def _adopt_columns(row: _Row, column_keys: set[str]) -> None:
    """Copy the record's edited columns to its own part, and drop deleted columns from all parts."""
    record, primary_part = row.record, row.primary_part
    if primary_part is None:
        return
    primary_part.id = record.id or primary_part.id
    for key, old_value in list(primary_part.meta.items()):
        is_column = key not in META_FIELDS and key != "own_text"
        if (is_column or key in _EDITABLE_FIELDS) and as_text(record.meta.get(key, "")) != as_text(old_value):
            # A dialogue's name, and a column such as `participant`, also describe other parts.
            for part in row.parts:
                describes_part = key in ("dialogue", "source") or (is_column and part.speaker == row.old_speaker)
                if part is primary_part or (describes_part and part.meta.get(key) == old_value):
                    _set_column(part, key, record.meta.get(key))
    for part in row.parts:
        for key in part.meta.keys() - column_keys - META_FIELDS.keys() - {"own_text"}:
            del part.meta[key]


def _set_column(record: Record, key: str, value: Any) -> None:
    if value is None:
        record.meta.pop(key, None)
    else:
        record.meta[key] = value


def _rename_speakers(row: _Row, renames: dict[str, str]) -> None:
    """Apply `renames` to the absorbed utterances and the cause, and to the ids and tier names made of a speaker's."""
    record = row.record
    if record.tier and row.old_speaker != record.speaker:
        record.transcript_edited = True
    if not renames:
        return
    for utterance in (record, *row.parts):
        _rename_in_marks(utterance, renames)
        is_visible = utterance is record or utterance is row.primary_part
        old_speaker = row.old_speaker if is_visible else utterance.speaker
        if old_speaker not in renames:
            continue
        new_speaker = (record.speaker or "") if is_visible else renames[old_speaker]
        utterance.speaker = new_speaker or None
        utterance.id = _rename_in_id(utterance.id, old_speaker, new_speaker)
        if utterance.tier:
            utterance.tier = replace_words(utterance.tier, {old_speaker: new_speaker}) or "speech"
            utterance.transcript_edited = True
    if (cause := record.cause) and (old_speaker := cause.get("speaker")) in renames:
        cause_id = _rename_in_id(str(cause.get("id")), old_speaker, renames[old_speaker])
        record.cause = cause | {"id": cause_id, "speaker": renames[old_speaker] or None}
    if record.cause_of:
        for old_speaker, new_speaker in renames.items():
            if (cause_id := _rename_in_id(record.cause_of, old_speaker, new_speaker)) != record.cause_of:
                record.cause_of = cause_id
                break


def _rename_in_marks(utterance: Record, renames: dict[str, str]) -> None:
    """Apply `renames` to marks that name a laugher, such as `[rire de B]`, in `laughter_marks` and `raw`."""
    new_marks = {mark: replace_words(mark, renames) for mark in utterance.laughter_marks}
    if utterance.raw and any(mark != new_mark for mark, new_mark in new_marks.items()):
        utterance.laughter_marks = [new_marks[mark] for mark in utterance.laughter_marks]
        utterance.raw = re.sub("|".join(map(re.escape, new_marks)), lambda match: new_marks[match[0]], utterance.raw)


def _rename_in_id(utterance_id: str, old_speaker: str, new_speaker: str) -> str:
    """Ids that we make have the form DIALOGUE/SPEAKER/START. Any other id is returned as it is."""
    prefix, _, start = utterance_id.rpartition("/")
    if not prefix.endswith(f"/{old_speaker}"):
        return utterance_id
    return f"{prefix.removesuffix(old_speaker)}{new_speaker}/{start}"
