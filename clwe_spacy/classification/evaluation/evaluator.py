"""Evaluation of models on labelled records."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clwe_spacy.classification.evaluation.diagnostics import (
    build_coverage_table,
    compute_paired_differences,
    score_length_baseline,
)
from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.models.loading import Models, load_models
from clwe_spacy.classification.models.model import Model
from clwe_spacy.core.errors import ClweError, PathLike, log, warn
from clwe_spacy.core.progress import track_progress
from clwe_spacy.corpus.examples import Example, collect_labelled_examples, count_by_language_and_split
from clwe_spacy.corpus.languages import assign_languages, filter_by_language
from clwe_spacy.corpus.sources import Records, as_records, get_candidate_languages
from clwe_spacy.records.record import BUILT_IN_LABELS, Label, Record, as_label_list
from clwe_spacy.vectors.space import Space

_BATCH_SIZE = 1000  # texts per step of the progress bar
_LABEL_SEPARATORS = ",;|"  # the usual ones in a multi-label cell
_POLAR_LABELS = {"negative", "positive"}
_MAX_LISTED_LABELS = 10  # in a message
_MIN_TRAINING_TEXTS = 5  # a label with fewer is reported as rare


@dataclass(kw_only=True)
class ModelEvaluation(Evaluation):
    """One model's predictions for the `examples` that have a label for its task.

    `model_source` is the path or bundled name that `model` was loaded from, or None for a `Model` argument.
    """

    model: Model
    model_source: str | None
    examples: list[Example]


def evaluate(
    records: Records,
    model: Models = None,
    *,
    space: Space | PathLike | None = None,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
    device: str = "cpu",
    **options: Any,
) -> dict[str, dict[str, Any]]:
    """Score one model or several against labelled records.

    Args:
        records: Sources, records, Docs or a data frame.
        model: A model, its directory or its bundled name, or a list of them. By default, the bundled models for
            whose tasks the records have labels.
        space: Another space with the models' pivot, such as an extended one.
        labels: Restrict predictions to these labels.
        min_confidence: Abstain if the label's probability is below this value.
        device: `"cpu"` or a CUDA device.
        **options: The reading options of `read`, such as `lang` and `label_map`.

    Returns:
        The scores by task. A second model of one task has the key `"TASK (model 2)"`, and its `difference` entry
        compares it with the first on the same texts.

    >>> scores = evaluate("examples/csd", "topic")["topic"]
    >>> scores["records"], sorted(scores["languages"]), scores["accuracy"] > 0.8
    (48, ['de', 'fr'], True)
    """
    evaluations = evaluate_models(
        records, model, space=space, labels=labels, min_confidence=min_confidence, device=device, **options
    )
    return {evaluation.name: evaluation.scores for evaluation in evaluations}


def evaluate_models(
    records: Records,
    model: Models = None,
    *,
    space: Space | PathLike | None = None,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
    device: str = "cpu",
    **options: Any,
) -> list[ModelEvaluation]:
    """Return an evaluation for each model whose task the records have labels for. See `evaluate`."""
    sources = [model] if isinstance(model, Model | str | os.PathLike) else list(model or ())
    models = [loaded for source in sources for loaded in load_models(source, space, device)]
    models = models or load_models(None, space, device)
    tasks = list(dict.fromkeys(loaded.task for loaded in models))
    groups = [models] if len(tasks) == len(models) else [[loaded] for loaded in models]  # one model per task each
    models = [
        loaded
        for group in groups
        for loaded in load_models(group, device=device, labels=labels, min_confidence=min_confidence)
    ]
    if len(tasks) == 1:
        options |= {"task": tasks[0], "model_labels": models[0].labels, "is_multi_label": models[0].multi_label}
    stream = as_records(records, **options)
    languages = get_candidate_languages(stream)
    selected_records = filter_by_language(assign_languages(stream, space=models[0].space), languages)
    if len(tasks) > 1:
        selected_records = _reject_unread_label_columns(selected_records, tasks)
    examples_by_task = collect_labelled_examples(selected_records, tasks)

    evaluations: list[ModelEvaluation] = []
    for loaded, source in zip(models, sources or tasks, strict=True):
        if loaded.task not in examples_by_task:
            log.info("%s: no record has a label", loaded.task)
            continue
        source_name = None if isinstance(source, Model) else str(source)
        evaluation = _evaluate_model(loaded, source_name, examples_by_task[loaded.task], languages)
        if same_task := [other for other in evaluations if other.model.task == loaded.task]:
            evaluation.model_index = len(same_task)
            evaluation.extra_scores["difference"] = compute_paired_differences(evaluation, same_task[0])
        evaluations.append(evaluation)
    return evaluations


def _reject_unread_label_columns(records: Iterable[Record], tasks: Sequence[str]) -> Iterator[Record]:
    """Raise if a custom task's labels were read as metadata, since a table is read for only one such task."""
    custom_tasks = [task for task in tasks if task not in BUILT_IN_LABELS]
    for record in records:
        if columns := [task for task in custom_tasks if task in record.meta and task not in record.labels]:
            raise ClweError(f"the column {columns[0]!r} is read as labels only for one model. Evaluate one at a time.")
        yield record


def _evaluate_model(
    model: Model, model_source: str | None, examples: list[Example], candidate_languages: Sequence[str]
) -> ModelEvaluation:
    records, contexts = [record for record, _ in examples], [context for _, context in examples]
    texts = [record.own_text for record in records]
    true_labels = model.output_task.get_true_labels(records)
    if model.labels:
        model = _match_label_sets(model, true_labels)
    predictions = []
    for start in track_progress(range(0, len(texts), _BATCH_SIZE), model.task):
        batch = slice(start, start + _BATCH_SIZE)
        predictions += model.predict(records[batch], contexts[batch], lang=",".join(candidate_languages))

    unsupported_counts = Counter(
        record.lang for record in records if record.lang and not model.encoder.supports_language(record.lang)
    )
    seen_mask = model.has_seen(texts)
    unseen_mask = ~seen_mask & np.array([record.lang not in unsupported_counts for record in records])
    if seen_mask.any() and not unseen_mask.any():
        subset = "all these texts" if seen_mask.all() else "all these texts that it can read"
        warn(f"the {model.task} model was trained on {subset}, so its scores will be too good.")
    evaluation = ModelEvaluation(
        model.output_task,
        true_labels,
        predictions,
        seen_mask,
        unseen_mask,
        {"parts": count_by_language_and_split(examples), "languages_lacking": dict(unsupported_counts.most_common())},
        model=model,
        model_source=model_source,
        examples=examples,
    )
    if model.labels:
        evaluation.extra_scores["precision_by_coverage"] = build_coverage_table(evaluation, model.min_confidence)
        evaluation.extra_scores["rare_in_training"] = _find_rare_labels(evaluation)
    if all(record.in_dialogue for record in records) and (baseline := score_length_baseline(evaluation, texts)):
        evaluation.extra_scores["length_baseline"] = baseline
    return evaluation


def _find_rare_labels(evaluation: ModelEvaluation) -> dict[str, int]:
    """Return the training text count of each label in the data that had few or none, as far as the model records."""
    manifest = evaluation.model.manifest
    training_counts = {label: 0 for label in evaluation.labels if label not in manifest.task.labels}
    training_counts |= manifest.data.labels
    return {
        label: training_counts[label]
        for label, is_present in zip(evaluation.labels, evaluation.matrices.is_true.any(axis=0), strict=True)
        if is_present and training_counts.get(label, _MIN_TRAINING_TEXTS) < _MIN_TRAINING_TEXTS
    }


def _select_applicable_labels(model: Model, data_labels: set[str]) -> set[str]:
    """Return the labels of `model` that compete on data with `data_labels`.

    Those are all its labels, except for a label set like that of a bundled model, which covers more than most data.
    """
    labels, review_topics = set(model.labels), set(BUILT_IN_LABELS["topic"])
    if model.multi_label or model.output_task is not model.manifest.task:  # the user has chosen the labels
        return labels
    if data_labels == _POLAR_LABELS and labels == _POLAR_LABELS | {"neutral"}:
        return data_labels
    if labels > review_topics | {"other"}:
        if data_labels <= review_topics:
            return review_topics
        if len(data_labels & labels) > 1:
            return data_labels & labels
    return labels


def _match_label_sets(model: Model, true_labels: list[Label]) -> Model:
    """Check that `model` knows `true_labels`, and return it with only the labels that apply to them."""
    data_labels = {name for label in true_labels for name in as_label_list(label)}
    if unknown_labels := sorted(data_labels - set(model.labels)):
        prefix = f"the {model.task} model's labels are {_format_labels(model.labels)}, but the records"
        samples = _format_labels(unknown_labels)
        if model.multi_label and (separator := _find_separator(unknown_labels, model.labels)):
            raise ClweError(f"{prefix} have {samples}. Split them with --label-separator {shlex.quote(separator)}")
        if len(unknown_labels) == len(data_labels):
            mapping = f"{unknown_labels[0]}={model.labels[0]},..."
            raise ClweError(f"{prefix} have {samples}. Map them with --label-map {mapping}, or train a model on them.")
        warn(f"{prefix} also have {samples}. Those count as wrong; --label-map renames them.")
    if len(labels := sorted(_select_applicable_labels(model, data_labels))) == len(model.labels):
        return model
    log.info("%s: the records have no other label, so the model chooses among %s", model.task, ", ".join(labels))
    return model.limited(labels=labels)


def _format_labels(labels: list[str]) -> str:
    omitted_count = len(labels) - _MAX_LISTED_LABELS
    return f"{labels[:_MAX_LISTED_LABELS]} and {omitted_count} more" if omitted_count > 0 else str(labels)


def _find_separator(cells: Sequence[str], labels: Sequence[str]) -> str | None:
    """Return the character that joins several of `labels` in one of `cells`, if there is one."""
    for separator in _LABEL_SEPARATORS:
        if any(separator in cell and set(map(str.strip, cell.split(separator))) <= set(labels) for cell in cells):
            return separator
    return None
