"""Writes labelled utterances as tiers in any writable format, and protects manual edits in an existing output."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path

import orjson

from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import BUILT_IN_LABELS, CORRECTION, Record
from clwe_spacy.storage.atomic import check_output_is_not_input
from parsers.files import InputFile, find_input_file
from parsers.formats import detect_format
from parsers.tables.cells import format_label_cell
from parsers.transcripts.conventions import DUEL
from parsers.transcripts.label_tiers import (
    INPUT_LABEL_RULE,
    METADATA_TIER,
    Metadata,
    TierLabel,
    format_note,
    iter_tier_labels,
    read_metadata,
)
from parsers.transcripts.tiers import INTERVALS, Interval, Tier, Transcript
from parsers.transcripts.timeline import Timeline

_UNSAFE_NAME_PART = re.compile(r'[\\:*?"<>|\0]|^\.|^$')
_UNSTABLE_CHARACTER = re.compile(r"[\s\x00-\x1f\ufffe\uffff]")  # some format or editor changes it
_LAUGH_MARK = "<laughter/>"  # represents a laugh from a laughter tier if that tier is not written

LabelChoices = Mapping[str, Sequence[str]]  # by tier name, the labels that an editor should offer


@dataclass
class _OutputFile:
    """The content of one file: a dialogue, or one speaker's part of a dialogue that was read from several files."""

    name: str
    utterances: list[Record] = field(default_factory=list)  # before labelling
    records: list[Record] = field(default_factory=list)  # after labelling


@dataclass(frozen=True)
class TierWriter:
    """Provides the writer functions of a `Format`. `dump` serialises the original tiers and the tiers to add."""

    format_name: str
    suffix: str
    load: Callable[[InputFile], Transcript]
    dump: Callable[[Transcript, Sequence[Tier], LabelChoices], bytes]

    def write_file(self, records: Iterable[Record], path: Path, task: str | None = None) -> None:
        files = _group_by_file(records)
        if len(files) != 1:
            message = f"a {self.suffix} file holds one transcript, and there are {len(files)}"
            raise ClweError(f"{message}. Use -o DIRECTORY --format {self.format_name}.")
        path.write_bytes(self.dump(*_build_tiers(files[0], task)))

    def iter_files(self, records: Iterable[Record], task: str | None, directory: Path) -> Iterator[tuple[str, bytes]]:
        """Yield the name and content of each file. Raise `ClweError` if one would replace an input in `directory`."""
        files = _group_by_file(records)
        paths = [[_UNSAFE_NAME_PART.sub("_", part) for part in file.name.split("/")] for file in files]
        has_unique_stems = len({parts[-1].lower() for parts in paths}) == len(paths)
        names = [(parts[-1] if has_unique_stems else "/".join(parts)) + self.suffix for parts in paths]
        if len({name.lower() for name in names}) < len(names):
            names = [f"{number}-{parts[-1]}{self.suffix}" for number, parts in enumerate(paths, 1)]
        sources = {source for file in files if (source := file.utterances[0].source)}
        for name, file in zip(names, files, strict=True):
            if (directory / name).exists():
                check_output_is_not_input(directory / name, sources)
            yield name, self.dump(*_build_tiers(file, task))

    def check_replaceable(self, existing_path: Path, new_path: Path) -> None:
        """Raise `ClweError` if `existing_path` contains manual edits that `new_path` lacks."""
        if not existing_path.stat().st_size:
            return
        try:
            old = self.load(InputFile.from_path(existing_path))
        except ClweError:
            old = None
        if not old or not (old_metadata := read_metadata(old)):
            raise ClweError("this is not a file that clwe wrote, and is kept. Choose another output.", existing_path)
        new = self.load(InputFile.from_path(new_path))
        new_metadata = read_metadata(new) or old_metadata
        digest = _hash_tiers([tier for tier in old.tiers if not old_metadata.is_generated(tier)])
        if digest not in (old_metadata.digest, new_metadata.digest):
            message = "its transcript has been edited, and the edits would be lost"
            raise ClweError(f"{message}. Give it as the source, and choose another output.", existing_path)
        if lost := _find_lost_corrections(iter_tier_labels(old, old_metadata), iter_tier_labels(new, new_metadata)):
            message = format_count(len(lost), "label[s] that [was|were] corrected here would be lost")
            location = f"the first on tier {lost[0].speaker}-{lost[0].task} at {lost[0].start:.3f} s"
            raise ClweError(
                f"{message}, {location}. Give it as --corrections, and choose another output.", existing_path
            )


def _find_lost_corrections(old_labels: Iterable[TierLabel], new_labels: Iterable[TierLabel]) -> list[TierLabel]:
    """Return the corrections in `old_labels` that `new_labels` lacks. An unedited one may be corrected again."""
    tiers = defaultdict(list)
    for label in sorted(new_labels, key=lambda label: label.start):
        tiers[label.speaker, label.task].append(label)
    timelines = {key: Timeline([(label.start, label.end) for label in labels]) for key, labels in tiers.items()}

    def is_preserved(label: TierLabel) -> bool:
        key = label.speaker, label.task
        index = timelines[key].find_largest_overlap(label.start, label.end) if key in timelines else None
        if index is None or tiers[key][index].rule not in (CORRECTION, INPUT_LABEL_RULE):
            return False
        return not label.is_edited or tiers[key][index].label.casefold() == label.label.casefold()

    return [label for label in old_labels if label.rule == CORRECTION and not is_preserved(label)]


def _hash_tiers(tiers: Sequence[Tier]) -> str:
    """Return a hash that ignores whitespace and sub-millisecond times, which formats and editors do not preserve."""
    digest = blake2b(digest_size=8)
    for tier in tiers:
        parts = [tier.name]
        for start, end, label in tier.list_labelled():
            start_ms = max(round(start * 1000), 0)
            parts.append(f"|{start_ms}-{max(round(end * 1000), start_ms + 1)}:{label}")
        digest.update(_UNSTABLE_CHARACTER.sub("", "".join(parts)).encode("utf-8", "replace"))
    return digest.hexdigest()


def _group_by_file(records: Iterable[Record]) -> list[_OutputFile]:
    files: dict[object, _OutputFile] = {}

    def get_file(record: Record) -> _OutputFile:
        if None in (record.speaker, record.start, record.end):
            raise ClweError(f"the record {record.id} has no speaker, start and end, which tiers need.")
        key = record.dialogue_key, record.source
        if key not in files:
            name = record.dialogue or ""
            if record.joined and record.source:
                name += "/" + Path(record.source).name.removesuffix(".gz").rpartition(".")[0]
            files[key] = _OutputFile(name)
        return files[key]

    for record in records:
        get_file(record).records.append(record)
        for utterance in record.utterances():
            get_file(utterance).utterances.append(utterance)
    return [file for file in files.values() if file.utterances]


def _build_tiers(file: _OutputFile, only_task: str | None) -> tuple[Transcript, list[Tier], LabelChoices]:
    """Return the arguments of `TierWriter.dump` for `file`."""
    transcript, speaker_tiers = _load_original_tiers(file.utterances)
    if previous_metadata := read_metadata(transcript):
        transcript.tiers = [tier for tier in transcript.tiers if not previous_metadata.is_generated(tier)]
    all_tasks = {task for record in file.records for task in (*record.labels, *record.predicted)}
    tasks = sorted(task for task in all_tasks if only_task in (None, task))
    new_tiers, choices = [], {}
    for (speaker, task, suffix), entries in sorted(_collect_label_entries(file.records, tasks).items()):
        new_tiers.append(_create_tier(f"{speaker}-{task}{suffix}", entries, transcript, speaker))
        if not suffix and {entry.label for entry in entries} <= set(BUILT_IN_LABELS.get(task, ())):
            choices[new_tiers[-1].name] = BUILT_IN_LABELS[task]
    first, new_names = file.utterances[0], [tier.name for tier in new_tiers]
    if conflicts := {tier.name for tier in transcript.tiers} & {METADATA_TIER, *new_names}:
        message = f"the transcript has a tier {min(conflicts)!r}, and the labels need that name. Rename the tier."
        raise ClweError(message, first.source)
    entry_ends = {(tier.name, entry[0]): entry[-2] for tier in transcript.tiers for entry in tier.entries}
    metadata = Metadata(
        dialogue=first.dialogue or "",
        group=first.group or "",
        lang=first.dialogue_lang or first.lang,
        speaker_tiers=speaker_tiers,
        tasks=tasks,
        added=new_names,
        markup=first.markup,
        joined=first.joined,
        joins_words=any(entry_ends.get((u.tier or "", u.start), u.end) != u.end for u in file.utterances),
        digest=_hash_tiers(transcript.tiers),
    )
    metadata_entry = Interval(transcript.start, transcript.end, orjson.dumps(asdict(metadata)).decode())
    return transcript, [*new_tiers, _create_tier(METADATA_TIER, [metadata_entry], transcript)], choices


def _collect_label_entries(records: list[Record], tasks: list[str]) -> dict[tuple[str, str, str], list[Interval]]:
    """Return the entries of the generated tiers by speaker, task and tier name suffix."""
    entries = defaultdict(list)
    for record in records:
        start, end, speaker = record.start or 0.0, record.end or 0.0, record.speaker or ""
        for task in tasks:
            if task in record.labels:
                cell = format_label_cell(record.labels[task])
                note = format_note(record.rules.get(task, INPUT_LABEL_RULE), cell, record.raw or record.own_text)
                entries[speaker, task, ""].append(Interval(start, end, cell))
                entries[speaker, task, "-rule"].append(Interval(start, end, note))
            if (prediction := record.predicted.get(task)) is not None:
                entries[speaker, task, "-predicted"].append(Interval(start, end, format_label_cell(prediction)))
    return entries


def _create_tier(name: str, entries: list[Interval], transcript: Transcript, speaker: str = "") -> Tier:
    return Tier(name, INTERVALS, transcript.start, transcript.end, sorted(entries), speaker)


def _load_original_tiers(utterances: list[Record]) -> tuple[Transcript, list[str]]:
    """Return the transcript from which `utterances` were read, and its speech tiers as SPEAKER=TIER.

    If that file is missing, outdated or in a read-only format, the tiers are built from `utterances`.
    """
    source = utterances[0].source if all(utterance.tier for utterance in utterances) else None
    if source and any(utterance.transcript_edited for utterance in utterances):
        warn("its texts or speakers were edited, so the new file has the edited utterances and no other tiers.", source)
        source = None
    file = find_input_file(source) if source else None
    file_format = file and detect_format(file)
    if file and file_format and file_format.tier_loader and file_format.writer:
        transcript = file_format.load_function(file_format.tier_loader)(file)
        entry_starts = {(tier.name, entry[0]) for tier in transcript.tiers for entry in tier.entries}
        if any((utterance.tier, utterance.start) not in entry_starts for utterance in utterances):
            raise ClweError("the file has changed since its records were read. Label it again.", source)
        return transcript, sorted({f"{record.speaker}={record.tier}" for record in utterances if record.raw})
    if source and not file_format:
        warn("the file no longer exists, so the new file has its utterances but not its other tiers.", source)
    return _build_speech_tiers(utterances)


def _build_speech_tiers(utterances: list[Record]) -> tuple[Transcript, list[str]]:
    speech: dict[str, list[Interval]] = defaultdict(list)
    for record in utterances:
        raw = record.raw or record.text or _LAUGH_MARK * record.laughter
        speech[record.speaker or ""].append(Interval(record.start or 0.0, record.end or 0.0, raw))
    times = [time for entries in speech.values() for entry in entries for time in entry[:2]]
    transcript = Transcript(min(0.0, *times), max(times), [])
    suffix = "-utts" if utterances[0].markup == DUEL and all(len(speaker) == 1 for speaker in speech) else ""
    transcript.tiers = [_create_tier(name + suffix, entries, transcript, name) for name, entries in speech.items()]
    return transcript, [f"{speaker}={speaker}{suffix}" for speaker in speech]
