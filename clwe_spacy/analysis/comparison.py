"""Comparison of several labellings of the same records, and their majority vote."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from clwe_spacy.analysis.checked_copies import accept_edited_labels, restore_rule_labels
from clwe_spacy.analysis.matching import Unit, match_records
from clwe_spacy.analysis.ratings import Comparison, RatedRecord
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.sources import Inputs, Records, RecordStream, as_records, get_source_paths
from clwe_spacy.records.record import Record, make_missing_task_error
from labelling_rules.corrections_teach import drop_source_labels

Ratings = dict[Unit, RatedRecord]  # of one task

_RULES_RATER = "(rules)"  # has the labels that an edited file had before its edits
_MISSING_LABELS_ADVICE = "Name a table's label column with --task, or a rater's tier with --label-tier."


class Comparisons(dict[str, Comparison]):
    """The `Comparison` of each task."""

    def __init__(self, units: list[Unit], ratings_by_task: dict[str, Ratings], inputs: Inputs) -> None:
        super().__init__()
        self._units, self._ratings_by_task, self._inputs = units, ratings_by_task, inputs

    def majority(self) -> Iterator[Record]:
        """Return the records with the majority's label, and all labels in `raters`.

        A record without a majority has no label for the task.
        """
        return RecordStream(self._iter_majority_records(), self._inputs)

    def _iter_majority_records(self) -> Iterator[Record]:
        ratings_by_task = {task: self._ratings_by_task[task] for task in self}
        units = [
            unit
            for unit in self._units
            if 0 in unit.records or any(unit in ratings for ratings in ratings_by_task.values())
        ]
        # An utterance that one source merged and another labelled is written once, as a separate record.
        written_ids: dict[object, set[str]] = defaultdict(set)  # by dialogue
        for unit in units:
            written_ids[unit.dialogue].add(unit.primary_record.id)
        for unit in units:
            record = _copy_into_dialogue(unit)
            _remove_parts(record, written_ids[unit.dialogue])
            written_ids[unit.dialogue].update(part.get("id", "") for part in record.parts)
            for task, ratings in ratings_by_task.items():
                if unit in ratings:
                    _set_majority_label(record, task, ratings[unit])
            yield record


def compare(*sources: Records, task: str | None = None, unmarked: str | None = None, **options: Any) -> Comparisons:
    """Measure the agreement between labellings, and the precision of rules against people's labels.

    Utterances are matched by their overlap in time, and other records by id and text.

    Args:
        *sources: The labellings. Each is one rater, unless its records have `raters`. A corrections file is a rater.
            So is a file in which a rule's label was edited: its other labels count as accepted.
        task: The task to compare. By default, every task that two raters have.
        unmarked: The label of records that a rater left unlabelled, for raters who mark only the positive cases.
        **options: The reading options of `read`, such as `label_tiers`.

    Returns:
        A dict of the comparison by task. Its `majority()` method gives the records for `write` or `review`.

    >>> from clwe_spacy import label
    >>> talk = "examples/talk/lunch.eaf"
    >>> comparisons = compare(label(talk), label(talk, "timed"), label(talk, "elicited"))
    >>> round(comparisons["humour"].krippendorff_alpha, 2), len(comparisons["humour"].differences)
    (0.49, 3)
    >>> next(comparisons.majority()).raters
    {'humour': {'A': 'humorous', 'B': 'humorous', 'C': 'humorous'}}
    """
    if len(sources) == 1 and isinstance(sources[0], list | tuple) and get_source_paths(sources[0]):
        sources = tuple(sources[0])
    streams = [as_records(source, task=task, reads_ratings=True, **options) for source in sources]
    source_names, labellings = _choose_source_names(streams), []
    for stream, name in zip(streams, source_names[:], strict=True):
        records = _merge_task_rows(drop_source_labels(stream))
        accepted_records = accept_edited_labels(records, name)
        labellings.append(accepted_records or records)
        if accepted_records and len(streams) == 1:
            labellings.append(restore_rule_labels(records))
            source_names.append(_RULES_RATER)
    units = match_records(labellings)
    ratings_by_task, rater_sources = _collect_ratings(units, source_names, task)
    if task and task not in ratings_by_task:
        raise make_missing_task_error(task, {name for unit in units for name in unit.primary_record.labels})
    for index, name in enumerate(source_names):
        if index not in rater_sources.values():
            scope = f" for {task}" if task else ""
            raise ClweError(f"the source {name} has no labels{scope}. {_MISSING_LABELS_ADVICE}")

    other_paths = [path for stream in streams[1:] for path in get_source_paths(stream)]
    inputs = get_source_paths(streams[0] if streams else ()).with_paths(other_paths)
    comparisons = Comparisons(units, ratings_by_task, inputs)
    for name, ratings in sorted(ratings_by_task.items()):
        if unmarked:
            _fill_unmarked(ratings, units, rater_sources, unmarked)
        if any(len(rating.labels) > 1 for rating in ratings.values()):
            mismatch_count = sum(unit.has_text_mismatch and len(rating.labels) == 1 for unit, rating in ratings.items())
            rated_records = [ratings[unit] for unit in units if unit in ratings]
            comparisons[name] = Comparison(name, rated_records, list(rater_sources), mismatch_count)
    if not comparisons:
        raise ClweError(
            "no record has the same id and text, or the same time, and two raters' labels for one task. Give each "
            f"rater's file as a source. {_MISSING_LABELS_ADVICE}"
        )
    return comparisons


def _merge_task_rows(records: Iterable[Record]) -> list[Record]:
    """Merge the records of one id and text that have labels for different tasks, as in a corrections file."""
    merged_records: list[Record] = []
    indices: dict[tuple[str, str], int] = {}
    for record in records:
        index = indices.setdefault((record.id, record.text), len(merged_records))
        first = merged_records[index] if index < len(merged_records) and record.id else None
        if first and first.labels and record.labels and first.labels.keys().isdisjoint(record.labels):
            labels, rules = first.labels | record.labels, first.rules | record.rules
            meta = {key: value for key, value in first.meta.items() if key != "task"}
            merged_records[index] = replace(first, labels=labels, rules=rules, meta=meta, origin=None)
        else:
            merged_records.append(record)
    return merged_records


def _choose_source_names(streams: Sequence[Iterator[Record]]) -> list[str]:
    """Return a unique name for each of `streams`: the shortest distinguishing part of its path, or else a letter."""
    paths = [source_paths[0] for source_paths in map(get_source_paths, streams) if source_paths]
    for get_name in (attrgetter("stem"), attrgetter("name"), attrgetter("parent.name"), str):
        names = list(map(get_name, paths))
        if len(set(filter(None, names))) == len(streams):
            return names
    return [chr(ord("A") + index % 26) + str(index // 26 or "") for index in range(len(streams))]


def _collect_ratings(
    units: list[Unit], source_names: list[str], selected_task: str | None
) -> tuple[dict[str, Ratings], dict[str, int]]:
    """Return the ratings by task, and each rater's source index. Tasks and labels are case-insensitive."""
    ratings_by_task: dict[str, Ratings] = defaultdict(dict)
    rater_sources: dict[str, int] = {}
    task_spellings = {selected_task.casefold(): selected_task} if selected_task else {}
    label_spellings: dict[tuple[str, str], str] = {}
    for unit in units:
        for source_index, record in unit.records.items():
            source_name = source_names[source_index]
            prefix = f"{source_name}: " if len(source_names) > 1 else ""
            for key in dict.fromkeys([*record.labels, *record.raters]):
                task = task_spellings.setdefault(key.casefold(), key)
                votes = {prefix + rater: label for rater, label in record.raters.get(key, {}).items()}
                for rater, label in (votes or {source_name: record.labels.get(key, "")}).items():
                    if label == "" or selected_task not in (None, task):
                        continue
                    if isinstance(label, str):
                        label = label_spellings.setdefault((task, label.casefold()), label)
                    if unit not in ratings_by_task[task]:
                        ratings_by_task[task][unit] = RatedRecord(unit.primary_record, {}, {})
                    ratings_by_task[task][unit].labels[rater] = label
                    rater_sources.setdefault(rater, source_index)
                    if not votes and not record.is_given(key):
                        ratings_by_task[task][unit].rules[rater] = record.rules[key]
    return ratings_by_task, dict(sorted(rater_sources.items(), key=lambda item: item[1]))


def _fill_unmarked(ratings: Ratings, units: list[Unit], rater_sources: dict[str, int], label: str) -> None:
    """Assign `label` wherever a rater left a text of their file, or an utterance of a rated dialogue, unlabelled."""
    task_raters = {rater for rating in ratings.values() for rater in rating.labels}
    source_indices: dict[object, set[int]] = defaultdict(set)  # by dialogue, or by unit outside of dialogues
    for unit in units:
        source_indices[unit.dialogue or unit].update(unit.records)
    for unit in units:
        indices = source_indices[unit.dialogue or unit]
        raters = [rater for rater, index in rater_sources.items() if rater in task_raters and index in indices]
        if unit.primary_record.text and raters:
            labels = ratings.setdefault(unit, RatedRecord(unit.primary_record, {}, {})).labels
            labels |= {rater: label for rater in raters if rater not in labels}


def _copy_into_dialogue(unit: Unit) -> Record:
    """Return a copy of the unit's record. An utterance that the first source lacks joins that source's dialogue."""
    record = unit.primary_record.copy()
    reference = unit.dialogue.reference_record if unit.dialogue else None
    if reference and reference.dialogue_key != record.dialogue_key:
        record.lang = reference.lang
        record.meta |= {key: reference.meta[key] for key in ("dialogue", "source") if key in reference.meta}
    return record


def _remove_parts(record: Record, ids: set[str]) -> None:
    """Remove the absorbed utterances with these `ids` from `record`, and a merged one's words from its text."""
    parts = record.utterances() if record.parts else []
    primary_index = record.find_primary_index(parts)
    removed_indices = {index for index, part in enumerate(parts) if index != primary_index and part.id in ids}
    if primary_index is None or not removed_indices:
        return
    primary = parts[primary_index]
    if any(parts[index].text and parts[index].text in record.text[len(primary.text) :] for index in removed_indices):
        record.text, record.spans = primary.text, primary.spans or None
    remaining_parts = [part for index, part in enumerate(record.parts) if index not in removed_indices]
    record.parts = remaining_parts if len(remaining_parts) > 1 else None


def _set_majority_label(record: Record, task: str, rating: RatedRecord) -> None:
    record.raters[task] = rating.labels
    record.labels.pop(task, None)
    record.rules.pop(task, None)
    if (majority := rating.majority) is not None:
        record.labels[task] = majority
        if rating.rules.keys() == rating.labels.keys():  # no person has labelled it
            record.rules[task] = next(
                rating.rules[rater] for rater, label in rating.labels.items() if label == majority
            )
