"""Conversions between records, labels and the targets of a `PoolHead`."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from clwe_spacy.classification.tasks import MultiLabelTask, RegressionTask, SingleLabelTask, Task
from clwe_spacy.classification.tasks.categorical import unify_label_case
from clwe_spacy.records.record import Label, Record, as_label_list

_SCORE_DECIMALS = 6  # the precision of `annotate`


def extract_labels(records: Sequence[Record], task: str, *, numeric: bool = False) -> list[Label]:
    """Return the `task` labels of `records` in one type: numbers if `numeric`, lists if any is one, else strings."""
    if numeric:
        return [record.number(task) for record in records]
    is_multi_label = any(isinstance(record.labels[task], list) for record in records)
    label_lists = (as_label_list(record.labels[task]) for record in records)
    return unify_label_case([names if is_multi_label else names[0] for names in label_lists])


def infer_task(name: str, labels: Sequence[Label]) -> Task | None:
    """Return the task that fits the type of `labels`, or None if there are fewer than two distinct labels."""
    if len({frozenset(as_label_list(label)) for label in labels}) < 2:
        return None
    if isinstance(labels[0], str):
        return SingleLabelTask.from_labels(name, labels)
    return (MultiLabelTask if isinstance(labels[0], list) else RegressionTask).from_labels(name, labels)


def decide_labels(task: Task, predicted_targets: np.ndarray) -> list[Label]:
    """Return the most probable label for each row of `predicted_targets`, without abstention."""
    labels = task.decide(predicted_targets, threshold_scales=np.zeros(len(predicted_targets)), min_confidence=0.0)
    return cast(list[Label], labels)


def copy_with_prediction(record: Record, task: str, label: Label | None, scores: dict[str, float]) -> Record:
    """Return a copy of `record` with this prediction for `task`. `scores` are omitted if `label` is None."""
    record = record.copy()
    record.predicted[task] = label
    record.scores.pop(task, None)
    if scores and label is not None:
        record.scores[task] = {name: round(score, _SCORE_DECIMALS) for name, score in scores.items()}
    return record
