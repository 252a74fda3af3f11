"""Attaches the laughs of a laughter tier to utterances, and separates an audience's laughs from a speaker's words."""

from operator import itemgetter
from typing import Any

from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import AUDIENCE, Utterance
from parsers.transcripts.spans import LAUGHTER, LAUGHTER_KINDS
from parsers.transcripts.tiers import MAX_OPENING_DELAY_SECONDS, POINT_DURATION_SECONDS, Interval
from parsers.transcripts.timeline import Timeline
from parsers.transcripts.transcript import DERIVED_META_KEYS, count_words_and_fillers


def attach_laughs(
    records: list[Record], laughs: list[Interval], lang: str | None, fields: dict[str, Any], as_marks: bool
) -> list[Record]:
    """Add each of `laughs` to the utterance of `fields["speaker"]` that it overlaps, or else to the nearest one.

    With `as_marks`, the tier substitutes for laughter marks: an overlapped utterance gets a laughter span, and a
    laugh that overlaps none is returned as a new record without words.
    """
    speaker = fields["speaker"]
    metas = sorted([record.meta for record in records if record.meta["speaker"] == speaker], key=itemgetter("start"))
    timeline = Timeline(list(map(itemgetter("start", "end"), metas)))
    new_records = []
    for start, end, _ in laughs:
        index = timeline.find_largest_overlap(start, end)
        if index is None and not as_marks:
            index = timeline.find_nearest(start, end)
        if index is None:
            meta = {**fields, "start": start, "end": end, "raw": "", "own_text": ""}
            new_records.append(Record("", lang=lang, meta=meta))
        else:
            meta = metas[index]
        meta.setdefault("laughs", []).append([start, end])
        if (as_marks or index is None) and not (utterance := Utterance(meta)).laughter:
            offset = 0 if start <= meta["start"] + MAX_OPENING_DELAY_SECONDS else len(meta["own_text"])
            utterance.laughter = True
            utterance.spans = [*utterance.spans, [offset, offset, LAUGHTER]]
    return new_records


def extract_audience_laughs(records: list[Record]) -> list[Record]:
    """Reassign the laughs in `records`, whose speaker is unnamed, to the audience, and return the new records.

    A laugh among words becomes a record at the start of the utterance if it precedes them, or else at the end.
    """
    laughs_by_start: dict[float, Record] = {}
    for record in records:
        utterance, text = Utterance(record.meta), record.text
        if not utterance.laughter:
            continue
        if not count_words_and_fillers(text, utterance.spans)[0]:
            utterance.speaker = AUDIENCE
            continue
        first_offset = next(start for start, _, kind in utterance.spans if kind in LAUGHTER_KINDS)
        opening_count = int(not count_words_and_fillers(text[:first_offset], utterance.spans)[0])
        if opening_count:
            utterance.start = max(utterance.start or 0, POINT_DURATION_SECONDS)
        marks = list(utterance.laughter_marks) or ["[laughter]"]
        record.laughter_marks = None
        utterance.raw, utterance.laughter = text, False
        utterance.spans = [span for span in utterance.spans if span[2] not in LAUGHTER_KINDS]
        for end, laugh_marks in ((utterance.start, marks[:opening_count]), (utterance.end, marks[opening_count:])):
            if laugh_marks and (start := round((end or 0) - POINT_DURATION_SECONDS, 3)) >= 0:
                laughs_by_start.setdefault(start, _create_audience_record(record, start, end, laugh_marks))
    return list(laughs_by_start.values())


def _create_audience_record(source: Record, start: float, end: float | None, marks: list[str]) -> Record:
    meta = {key: value for key, value in source.meta.items() if key not in DERIVED_META_KEYS}
    meta.update(speaker=AUDIENCE, start=start, end=end, raw=" ".join(marks), own_text="", laughter=True)
    meta.update(spans=[[0, 0, LAUGHTER] for _ in marks], laughter_marks=marks)
    return Record("", lang=source.lang, meta=meta)
