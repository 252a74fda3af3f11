"""Record linkage: finds the records of several sources that represent the same text or utterance."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from clwe_spacy.records.record import Record
from clwe_spacy.text.normalisation import normalize_for_matching
from parsers.transcripts.timeline import Timeline

_MIN_SIMILARITY_PERCENT = 50  # two transcriptions of one utterance score well above it, and other utterances below
_MIN_SHARED_TEXT_FRACTION = 1 / 3  # at which two dialogues with different names are the same


@dataclass(eq=False)
class Unit:
    """One text or utterance, with its record in each source that has it."""

    records: dict[int, Record]  # by source index
    dialogue: MatchedDialogue | None = None
    has_text_mismatch: bool = False  # whether an earlier source has a different text with this id or time

    @property
    def primary_record(self) -> Record:
        """The first record that has a text. A file with only a label tier has none."""
        return next((record for record in self.records.values() if record.text), next(iter(self.records.values())))


@dataclass(eq=False)
class MatchedDialogue:
    name: str
    units: list[Unit] = field(default_factory=list)
    reference_record: Record | None = None  # an utterance from the first source that has a transcript


def match_records(sources: Sequence[Sequence[Record]]) -> list[Unit]:
    """Group the records of `sources`: timed utterances by overlap, and others by id and text, or else by text."""
    untimed_units: list[Unit] = []
    dialogues: list[MatchedDialogue] = []
    for source_index, records in enumerate(sources):
        records_by_dialogue = defaultdict(list)
        for record in records:
            if record.start is not None:
                records_by_dialogue[record.dialogue_key].append(record)
        if untimed_records := [record for record in records if record.start is None]:
            timed_units = [unit for dialogue in dialogues for unit in dialogue.units]
            untimed_units += _match_by_text(untimed_records, untimed_units + timed_units, source_index)
        transcripts = list(records_by_dialogue.values())
        for utterances, dialogue in zip(transcripts, _match_dialogues(transcripts, dialogues), strict=True):
            if dialogue is None:
                dialogues.append(dialogue := MatchedDialogue(_get_dialogue_name(utterances[0])))
            if dialogue.reference_record is None:
                dialogue.reference_record = next((record for record in utterances if record.text), None)
            new_units = _match_by_time(utterances, dialogue, source_index)
            new_units = _merge_into_untimed_units(new_units, untimed_units, source_index)
            dialogue.units = sorted(dialogue.units + new_units, key=lambda unit: _get_times(unit.primary_record))
    return [*(unit for dialogue in dialogues for unit in dialogue.units), *untimed_units]


def _are_texts_compatible(first: Record, second: Record) -> bool:
    if first.text == second.text or not (first.text and second.text):  # a correction need not repeat the text
        return True
    first_texts = {normalize_for_matching(text) for text in (first.text, first.own_text)}
    return any(normalize_for_matching(text) in first_texts for text in (second.text, second.own_text))


def _match_by_text(records: list[Record], units: list[Unit], source_index: int) -> list[Unit]:
    """Add each of `records` to its match among `units`, and return new units for the unmatched ones."""
    units_by_id, units_by_text = defaultdict(list), defaultdict(list)
    for unit in reversed(units):
        units_by_id[unit.primary_record.id].append(unit)
    unmatched_records = []
    for record in records:
        if (candidates := units_by_id.get(record.id)) and _are_texts_compatible(record, candidates[-1].primary_record):
            candidates.pop().records[source_index] = record
        else:
            unmatched_records.append(record)
    for unit in reversed(units if unmatched_records else ()):
        if source_index not in unit.records:
            units_by_text[normalize_for_matching(unit.primary_record.own_text)].append(unit)
    new_units = []
    for record in unmatched_records:
        if units and record.text and (candidates := units_by_text.get(normalize_for_matching(record.own_text))):
            candidates.pop().records[source_index] = record
        else:
            new_units.append(Unit({source_index: record}, has_text_mismatch=record.id in units_by_id))
    return new_units


def _merge_into_untimed_units(new_units: list[Unit], untimed_units: list[Unit], source_index: int) -> list[Unit]:
    """Match `new_units` by text with an earlier source that has no times, and return those that remain."""
    if not untimed_units:
        return new_units
    candidates = [unit for unit in untimed_units if source_index not in unit.records]
    unmatched_units = _match_by_text([unit.primary_record for unit in new_units], candidates, source_index)
    unmatched_ids = {id(unit.primary_record) for unit in unmatched_units}
    return [unit for unit in new_units if id(unit.primary_record) in unmatched_ids]


def _get_dialogue_name(record: Record) -> str:
    return (record.dialogue or "").removeprefix(f"{record.lang}/")


def _match_dialogues(transcripts: list[list[Record]], dialogues: list[MatchedDialogue]) -> list[MatchedDialogue | None]:
    """Return each transcript's match among `dialogues`: the only one, or by unique name, or by shared texts."""
    if len(transcripts) == len(dialogues) == 1:
        return [dialogues[0]]
    dialogues_by_name, dialogues_by_text = defaultdict(list), defaultdict(list)
    for dialogue in dialogues:
        dialogues_by_name[dialogue.name].append(dialogue)
    names = [_get_dialogue_name(records[0]) for records in transcripts]
    name_counts = Counter(names)
    matches = [
        dialogues_by_name[name][0] if len(dialogues_by_name[name]) == name_counts[name] == 1 else None for name in names
    ]
    matched_dialogues = set(matches)
    if None not in matched_dialogues:
        return matches
    for dialogue in dialogues:
        if dialogue not in matched_dialogues:
            for text in {normalize_for_matching(unit.primary_record.own_text) for unit in dialogue.units}:
                dialogues_by_text[text].append(dialogue)
    for index, records in enumerate(transcripts):
        if matches[index] is None and dialogues_by_text:
            texts = {normalize_for_matching(record.own_text) for record in records} - {""}
            candidates = (dialogue for text in texts for dialogue in dialogues_by_text.get(text, ()))
            shared_counts = Counter(dialogue for dialogue in candidates if dialogue not in matched_dialogues)
            for dialogue, shared_count in shared_counts.most_common(1):
                if shared_count > _MIN_SHARED_TEXT_FRACTION * len(texts):
                    matches[index] = dialogue
                    matched_dialogues.add(dialogue)
    return matches


def _get_times(record: Record) -> tuple[float, float]:
    start = record.start or 0.0
    return start, start if record.end is None else record.end


def _match_by_time(records: list[Record], dialogue: MatchedDialogue, source_index: int) -> list[Unit]:
    """Add each of `records` to the unit with its speaker and time, and return new units for the unmatched ones."""
    units_by_speaker: dict[str | None, list[Unit]] = defaultdict(list)
    for unit in dialogue.units:
        units_by_speaker[unit.primary_record.speaker or None].append(unit)
    units_by_speaker[None] = dialogue.units  # for a speaker who has another name in this source, or none
    timelines = {
        speaker: Timeline([_get_times(unit.primary_record) for unit in units])
        for speaker, units in units_by_speaker.items()
    }
    new_units = []
    for record in records:
        speaker = record.speaker if record.speaker in units_by_speaker else None
        overlapping_units = map(
            units_by_speaker[speaker].__getitem__, timelines[speaker].find_counterparts(*_get_times(record))
        )
        candidates = [unit for unit in overlapping_units if source_index not in unit.records]
        if match := next((unit for unit in candidates if _are_similar(record, unit.primary_record)), None):
            match.records[source_index] = record
        else:
            has_text_mismatch = bool(candidates) and speaker is not None
            new_units.append(Unit({source_index: record}, dialogue, has_text_mismatch))
    return new_units


def _are_similar(first: Record, second: Record) -> bool:
    """Return whether the texts are similar. A record without a transcript is similar to any other."""
    if first.text == second.text or not all(record.text or record.laughter for record in (first, second)):
        return True
    from rapidfuzz.fuzz import token_set_ratio

    similarity = token_set_ratio(normalize_for_matching(first.own_text), normalize_for_matching(second.own_text))
    return similarity >= _MIN_SIMILARITY_PERCENT
