"""Joins the utterances of one speaker into turns."""

from collections import defaultdict

from clwe_spacy.records.record import Record
from parsers.transcripts.tiers import Tier
from parsers.transcripts.timeline import Timeline
from parsers.transcripts.transcript import append_text


def join_turns(records: list[Record], turn_tier: Tier) -> list[Record]:
    """Return one record for each interval of `turn_tier` that overlaps `records`. Other records are unchanged."""
    timeline = Timeline([turn[:2] for turn in turn_tier.list_labelled()])
    turns: dict[int, list[Record]] = defaultdict(list)
    for number, record in enumerate(records, 1):
        turn_index = timeline.find_largest_overlap(record.start or 0, record.end or 0)
        turns[-number if turn_index is None else turn_index].append(record)
    return [_join_records(members) for members in turns.values()]


def _join_records(records: list[Record]) -> Record:
    turn = records[0]
    append_text(turn, records[1:])
    turn.meta["own_text"] = turn.text
    turn.end = records[-1].end
    turn.raw = " ".join(record.raw or "" for record in records)
    turn.laughter = any(record.laughter for record in records)
    turn.faults = [fault for record in records for fault in record.faults] or None
    turn.laughter_marks = [mark for record in records for mark in record.laughter_marks] or None
    if turn.words is not None:
        turn.words = sum(record.words or 0 for record in records)
        turn.fillers = sum(record.fillers or 0 for record in records)
    return turn
