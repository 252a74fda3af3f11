"""Stratified training and test sets that share no text and no speakers."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from clwe_spacy.analysis.leaks import find_identifying_speakers, get_speakers
from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.records.meta_fields import DIALOGUE
from clwe_spacy.records.record import Record, as_label_list, make_missing_task_error
from clwe_spacy.text.normalisation import hash_text

Group = list[int]  # the indices of records that must be in the same set

_FRACTION_TOLERANCE = 0.1  # a set whose size deviates further from its requested fraction causes a warning


def split(
    records: Records,
    *,
    test: float = 0.2,
    dev: float = 0.0,
    seed: int = 0,
    task: str | None = None,
    group: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Divide records into sets that are stratified by language and label.

    Duplicate texts, and the dialogues of the same speakers, stay in the same set.

    Args:
        records: Sources, records, Docs or a data frame.
        test: The fraction of the records for the test set.
        dev: The fraction for the development set.
        seed: The same seed gives the same sets, whatever the order of `records`.
        task: Stratify by this task's labels only. It also names a table's label column.
        group: A column. Records with the same value in it stay in the same set.
        **options: The reading options of `read`, such as `lang`.

    Returns:
        The sets `"train"`, `"test"` and, if `dev` is positive, `"dev"`. Each is a list of copies with `meta["split"]`
        set, in input order; or a data frame if `records` is one.

    >>> {name: len(records) for name, records in split("examples/csd", test=0.25).items()}
    {'train': 36, 'test': 12}
    """
    if not (0 < test < 1 and 0 <= dev < 1 - test):
        raise ClweError(f"test must be above 0, dev at least 0, and their sum below 1, got test={test}, dev={dev}.")
    fractions = {name: value for name, value in (("train", 1 - test - dev), ("dev", dev), ("test", test)) if value}
    items = list(as_records(records, task=task, **options))
    if task and not any(task in record.labels for record in items):
        raise make_missing_task_error(task, {name for record in items for name in record.labels})
    if group and not any(group in record.meta for record in items):
        raise ClweError(f"no record has a column or meta key {group!r} to group by.")
    groups = _find_groups(items, group)
    if len(groups) == 1 and all(map(_is_implicit_utterance, items)):
        log.info("no column names a dialogue, so the rows are split individually although they have times")
        groups = _find_groups([replace(item, meta=item.meta | {DIALOGUE: None}) for item in items], group)
    if len(groups) < len(fractions):
        raise ClweError(
            f"{len(fractions)} sets need as many independent groups, and these records make {len(groups)}: "
            "duplicates, a dialogue, and a speaker pair's dialogues are never divided. Add more data."
        )
    groups.sort(key=lambda members: min((items[index].id, items[index].text) for index in members))
    random.Random(seed).shuffle(groups)
    assignment = _assign_groups(groups, _get_strata(items, task, min(fractions.values())), fractions)
    splits = {}
    for name, split_groups in assignment.items():
        indices = sorted(index for members in split_groups for index in members)
        splits[name] = [_copy_with_split(items[index], name) for index in indices]
    log.info("%s", ", ".join(f"{name}: {format_count(len(subset), 'record[s]')}" for name, subset in splits.items()))
    if any(abs(len(splits[name]) / len(items) - value) > _FRACTION_TOLERANCE for name, value in fractions.items()):
        warn(f"the sets are far from the requested fractions, since there are only {len(groups)} groups.")
    return {name: convert_to_input_type(records, subset) for name, subset in splits.items()}


def _is_implicit_utterance(record: Record) -> bool:
    """Return whether the row is an utterance only because it has a speaker and times, as a list of speeches has."""
    header = record.origin and record.origin.header
    return bool(header and not header.names_dialogues and record.in_dialogue and "laughter" not in record.meta)


def _copy_with_split(record: Record, split_name: str) -> Record:
    meta = {**record.meta, "split": split_name}
    if record.parts:
        meta["parts"] = [_copy_with_split(part, split_name).to_dict() for part in record.utterances()]
    return replace(record, meta=meta)


def _iter_group_keys(records: list[Record], group_column: str | None) -> Iterator[tuple[int, Hashable]]:
    """Yield (record index, key). Records that share a key must be in the same set.

    The text of a single utterance is not a key, since every dialogue contains "yes".
    """
    indices_by_dialogue = defaultdict(list)
    for index, record in enumerate(records):
        if group_column and group_column in record.meta:
            yield index, ("column", str(record.meta[group_column]))
        if record.dialogue is not None:
            indices_by_dialogue[record.lang, record.dialogue].append(index)
            yield index, ("dialogue", record.lang, record.dialogue)
            yield index, ("pair", record.lang, record.group)
        else:
            yield from ((index, hash_text(text)) for text in {record.text, record.own_text})
    speakers_by_dialogue = {}  # keyed by the index of its first record
    for indices in indices_by_dialogue.values():
        yield indices[0], hash_text(" ".join(records[index].text for index in indices))
        speakers_by_dialogue[indices[0]] = {speaker for index in indices for speaker in get_speakers(records[index])}
    yield from find_identifying_speakers(speakers_by_dialogue).items()


def _find_groups(records: list[Record], group_column: str | None) -> list[Group]:
    """Return the connected components of the records that share a key, by union-find."""
    parents = list(range(len(records)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_indices: dict[Hashable, int] = {}
    for index, key in _iter_group_keys(records, group_column):
        parents[find_root(index)] = find_root(first_indices.setdefault(key, index))
    groups = defaultdict(list)
    for index in range(len(records)):
        groups[find_root(index)].append(index)
    return list(groups.values())


def _get_strata(records: list[Record], task: str | None, min_fraction: float) -> list[str]:
    """Return each record's stratum. Strata whose `min_fraction` is less than half a record are pooled."""
    strata = []
    for record in records:
        labels = [(name, sorted(as_label_list(label))) for name, label in record.labels.items() if task in (None, name)]
        strata.append(repr([record.lang, *sorted(labels)]))
    counts = Counter(strata)
    return [stratum if counts[stratum] * min_fraction >= 0.5 else "" for stratum in strata]


def _assign_groups(groups: list[Group], strata: list[str], fractions: dict[str, float]) -> dict[str, list[Group]]:
    """Greedily assign each group, the largest first, to the set where it best matches the strata's targets.

    Sizes are compared by their power of two, so that the shuffled order decides among groups of similar size.
    """
    totals = Counter(strata)
    assignment: dict[str, list[Group]] = {name: [] for name in fractions}
    assigned_counts: dict[str, Counter[str]] = {name: Counter() for name in fractions}
    for members in sorted(groups, key=lambda members: -len(members).bit_length()):
        counts = Counter(strata[index] for index in members)
        costs = {
            name: sum(
                count * (assigned_counts[name][stratum] + count / 2) / (fraction * totals[stratum])
                for stratum, count in counts.items()
            )
            for name, fraction in fractions.items()
        }
        best_name = min(costs, key=costs.__getitem__)
        assignment[best_name].append(members)
        assigned_counts[best_name].update(counts)
    for split_groups in assignment.values():
        if not split_groups:
            split_groups.append(max(assignment.values(), key=len).pop())
    return assignment
