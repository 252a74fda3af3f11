"""Detection of texts and speakers that occur in more than one split, in any language."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

from clwe_spacy.records.record import Record
from clwe_spacy.text.normalisation import hash_text
from parsers.transcripts.transcript import count_words

Partition = tuple[str, str]  # language and split

TEXT, SPEAKER_PAIR = "text", "speaker pair"
_SPLIT_RANKS = {"train": 0, "dev": 2, "test": 3}
_DEFAULT_SPLIT_RANK = 1  # for a name that contains none of those words
# A shorter utterance, such as "oh yes", is a duplicate only at the same time or after the same utterance.
_MIN_DISTINCTIVE_WORDS = 3


class SharedText(NamedTuple):
    text: str
    id: str  # of one record with this text
    splits: list[str]


def get_speakers(record: Record) -> list[str]:
    """Return the speaker of each utterance that was merged into `record`."""
    return [utterance.speaker or "" for utterance in (record.utterances() if record.parts else [record])]


def find_identifying_speakers[Key](speakers_by_dialogue: Mapping[Key, Collection[str]]) -> dict[Key, frozenset[str]]:
    """Return the speaker sets that identify people, so that two dialogues with the same set are not independent.

    Single letters are placeholders. Names that are the same in every dialogue are roles, such as doctor and patient.
    """
    speaker_sets = {key: frozenset(speakers) for key, speakers in speakers_by_dialogue.items()}
    if len(set(speaker_sets.values())) < 2:
        return {}
    return {key: speakers for key, speakers in speaker_sets.items() if all(len(name) > 1 for name in speakers)}


class LeakDetector:
    """Accumulates records, and reports what their splits share.

    `duplicate_counts` has the repeated texts within each partition. Utterances are not counted there.
    """

    def __init__(self) -> None:
        self.duplicate_counts: Counter[Partition] = Counter()
        self._partitions: dict[Partition, Partition] = {}  # interned, in input order
        self._first_partitions: dict[bytes, Partition] = {}  # by text hash
        self._copy_counts: dict[bytes, Counter[Partition]] = {}  # for each text that occurs more than once
        self._shared_examples: dict[bytes, tuple[str, str]] = {}  # text and id
        self._dialogue_counts: dict[tuple[Partition, str | None, str | None], int] = Counter()
        self._speakers: dict[tuple[Partition, str | None, str | None], set[str]] = defaultdict(set)
        self._previous_utterance = ""

    def add_record(self, record: Record, partition: Partition) -> None:
        partition, text = self._partitions.setdefault(partition, partition), record.text
        if is_utterance := record.in_dialogue:
            dialogue = partition, record.dialogue, record.group
            self._dialogue_counts[dialogue] += 1
            self._speakers[dialogue].update(get_speakers(record))
            context = self._previous_utterance if record.start is None else f"{record.start:.2f}"
            text = self._previous_utterance = record.own_text
            if text and count_words(text) < _MIN_DISTINCTIVE_WORDS:
                text = f"{context}\0{text}"
        if not text.strip():
            return
        text_hash, is_duplicate = hash_text(text), False
        if (first_partition := self._first_partitions.get(text_hash)) is None:
            self._first_partitions[text_hash] = partition
        else:
            counts = self._copy_counts.setdefault(text_hash, Counter([first_partition]))
            is_duplicate = partition in counts
            counts[partition] += 1
            if partition[1] != first_partition[1]:
                self._shared_examples.setdefault(text_hash, (record.own_text if is_utterance else text, record.id))
        if not is_utterance:
            self.duplicate_counts[partition] += is_duplicate

    def count_shared_records(self) -> Counter[tuple[str, str, str, str]]:
        """Count records by what they share, their language, their split, and the earlier split that also has it."""
        shared_counts: Counter[tuple[str, str, str, str]] = Counter()
        ranks = self._rank_splits()
        for kind, (lang, split), record_count, splits in self._iter_overlaps():
            for other_split in sorted(splits, key=ranks.__getitem__):
                if ranks[other_split] < ranks[split]:
                    shared_counts[kind, lang, split, other_split] += record_count
        return shared_counts

    def list_shared_texts(self) -> list[SharedText]:
        ranks = self._rank_splits()
        return [
            SharedText(text, record_id, sorted(_get_splits(self._copy_counts[text_hash]), key=ranks.__getitem__))
            for text_hash, (text, record_id) in self._shared_examples.items()
        ]

    def _iter_overlaps(self) -> Iterator[tuple[str, Partition, int, set[str]]]:
        """Yield (kind, partition, record count, all splits with the same text or speakers)."""
        for text_hash in self._shared_examples:
            counts = self._copy_counts[text_hash]
            splits = _get_splits(counts)
            yield from ((TEXT, partition, count, splits) for partition, count in counts.items())
        speaker_sets = find_identifying_speakers(self._speakers)
        splits_by_key: dict[Hashable, set[str]] = defaultdict(set)  # by group name or speaker set
        for dialogue in self._dialogue_counts:
            (_, split), _, group = dialogue
            for key in (group, speaker_sets.get(dialogue, group)):
                splits_by_key[key].add(split)
        for dialogue, count in self._dialogue_counts.items():
            partition, _, group = dialogue
            yield (
                SPEAKER_PAIR,
                partition,
                count,
                splits_by_key[group] | splits_by_key[speaker_sets.get(dialogue, group)],
            )

    def _rank_splits(self) -> dict[str, int]:
        """Rank the training split first, so that a leak is counted among the test records."""

        def get_rank(split: str) -> int:
            ranks = (rank for word, rank in _SPLIT_RANKS.items() if word in PurePath(split).name)
            return min(ranks, default=_DEFAULT_SPLIT_RANK)

        splits = sorted(dict.fromkeys(split for _, split in self._partitions), key=get_rank)
        return {split: index for index, split in enumerate(splits)}


def _get_splits(partitions: Iterable[Partition]) -> set[str]:
    return {split for _, split in partitions}
