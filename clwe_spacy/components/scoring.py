"""Scores for `spacy train` and `spacy evaluate`."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from spacy.tokens import Doc
from spacy.training import Example

from clwe_spacy.classification.tasks import MultiLabelTask, RegressionTask, Task
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.doc_annotations import NUMERIC_CAT_SUFFIX, read_predictions
from clwe_spacy.records.record import Label

LabelledExamples = list[tuple[Example, Label]]


def get_task_cats(doc: Doc, task: str) -> dict[str, float]:
    prefix = f"{task}:"
    return {key.removeprefix(prefix): value for key, value in doc.cats.items() if key.startswith(prefix)}


def select_labelled_examples(examples: Sequence[Example], task: str, *, numeric: bool) -> LabelledExamples:
    """Return the examples that have cats for the task, each with its true labels or number."""
    if numeric:
        values = (
            (example, example.reference.cats.get(f"{task}:{NUMERIC_CAT_SUFFIX}", example.reference.cats.get(task)))
            for example in examples
        )
        return [(example, float(value)) for example, value in values if value is not None]
    example_cats = ((example, get_task_cats(example.reference, task)) for example in examples)
    return [
        (example, [label for label, value in cats.items() if value >= 0.5]) for example, cats in example_cats if cats
    ]


def _compute_metrics(examples: Sequence[Example], name: str, task: Task) -> dict[str, Any] | None:
    if not (labelled_examples := select_labelled_examples(examples, name, numeric=isinstance(task, RegressionTask))):
        return None
    docs = [example.predicted for example, _ in labelled_examples]
    predictions = [Prediction(read_predictions(doc).get(name), get_task_cats(doc, name)) for doc in docs]
    return task.score([label for _, label in labelled_examples], predictions, intervals=False)


def _format_per_type(scores: dict[str, Any], prefix: str = "") -> dict[str, dict[str, float]]:
    classes = scores.get("classes", {}).items()
    return {prefix + label: {"p": row["precision"], "r": row["recall"], "f": row["f1"]} for label, row in classes}


def score_task(examples: Sequence[Example], name: str, task: Task, key: str) -> dict[str, Any]:
    """Return scores prefixed with the task `name`. `spacy train` selects the best model by the score `key`."""
    if (scores := _compute_metrics(examples, name, task)) is None:
        return {key: None}
    task_scores = {f"{name}_{metric}": scores[metric] for metric in task.summary_metrics}
    per_type = {f"{name}_f_per_type": _format_per_type(scores)} if task.labels else {}
    return {key: scores[task.selection_metric], **task_scores, **per_type, **_score_as_textcat(examples)}


def _score_as_textcat(examples: Sequence[Example]) -> dict[str, Any]:
    """Return the scores of all tasks under a textcat's keys, the only ones that `spacy evaluate` prints.

    Return nothing if the pipeline has a real textcat.
    """
    labels_by_task = {
        task: label
        for example in examples
        for task, label in read_predictions(example.predicted).items()
        if label is not None
    }
    if any(key.rpartition(":")[0] == "" for key in examples[0].predicted.cats):
        return {}
    selection_scores: dict[str, float] = {}
    per_type: dict[str, dict[str, float]] = {}
    for name, label in labels_by_task.items():
        task = RegressionTask(name) if isinstance(label, int | float) else MultiLabelTask(name)
        if scores := _compute_metrics(examples, name, task):
            selection_scores[f"{name} {task.selection_metric}"] = scores[task.selection_metric]
            per_type |= _format_per_type(scores, f"{name}:")
    if not selection_scores:
        return {}
    return {
        "cats_score": fmean(selection_scores.values()),
        "cats_score_desc": ", ".join(selection_scores),
        "cats_f_per_type": per_type,
    }
