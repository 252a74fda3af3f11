"""`suggest`: selection of the records to label next."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from clwe_spacy.active_learning.known_labels import copy_with_prediction, decide_labels, extract_labels, infer_task
from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.active_learning.selection import Selector, compute_priorities
from clwe_spacy.classification.models.loading import load_models
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.record_vectorizer import FEATURES, Vectorizer, warn_of_unreadable
from clwe_spacy.classification.tasks import Task
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.examples import as_examples
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.records.record import Label, Record
from clwe_spacy.vectors.space import Space


class _Predictions(NamedTuple):
    """The predicted targets and label of each record. A label is None where the model abstains."""

    task: Task
    predicted_targets: np.ndarray
    labels: Sequence[Label | None]


def suggest(
    records: Records,
    model: Model | PathLike | None = None,
    n: int = 20,
    *,
    task: str | None = None,
    numeric: bool = False,
    seed: int = 0,
    encoder: str | None = None,
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    **options: Any,
) -> Any:
    """Select the unlabelled records to label next: uncertain, typical of the pool, and dissimilar to each other.

    No text is selected twice, nor one that has a label in any of the `records`.

    Args:
        records: Paths, records or a data frame.
        model: The model, or its directory, whose uncertainty is used. By default a linear model is fitted on the
            labelled `records`. Without labels, the selection covers the pool.
        n: The maximum number of records to return.
        task: The task to label. Defaults to that of `model`, or to the only task of the `records`.
        numeric: Whether the labels are numbers.
        seed: The random seed that breaks ties.
        encoder: `"aligned"` or `"sentence"`. Defaults to the encoder of `model`.
        transformer: The directory or name of a sentence transformer. It implies `encoder="sentence"`.
        space: The aligned space or its directory. Defaults to the bundled space.
        cache: Whether to store the vectors of 1,000 or more records in the user's cache directory.
        **options: The reading options of `read`, such as `lang`, `text_column` and `label_map`.

    Returns:
        The selected records with their predictions, most informative first; a frame if `records` is one.

    >>> batch = suggest("examples/inbox.csv", n=3, task="subject")
    >>> len({record.text for record in batch}), [record.labels for record in batch]
    (3, [{}, {}, {}])
    """
    if n < 1:
        raise ClweError(f"n must be at least 1, got {n}.")
    loaded_model = None if model is None else load_models(model, space)[0]
    vectorizer = Vectorizer(encoder or "aligned", transformer, space, cache)
    if loaded_model and loaded_model.space:
        vectorizer.space = loaded_model.space
        if not (encoder or transformer):
            vectorizer.encoder, vectorizer.transformer = (
                loaded_model.encoder.spec.name,
                loaded_model.encoder.spec.source,
            )
    task = task or (loaded_model.task if loaded_model else None)
    pool_records = list(
        assign_languages(as_records(records, task=task, fills_labels=True, **options), space=vectorizer.space)
    )
    task = task or _get_only_task(pool_records)
    labelled_mask = np.array([task in record.labels for record in pool_records], dtype=bool)
    if labelled_mask.all():
        raise ClweError(f"there is no record without a label for {task!r}, so there is nothing to suggest.")
    pool = Pool.from_vectors(pool_records, vectorizer.load_or_encode(pool_records, FEATURES)[FEATURES])
    warn_of_unreadable(pool_records, pool.readable, "Such texts are suggested last.")

    predictions: _Predictions | None
    if loaded_model:
        predictions = _predict_with_model(loaded_model, pool_records)
        labelled_mask |= loaded_model.has_seen([record.own_text for record in pool_records])
    else:
        predictions = _predict_with_pool_head(pool_records, task, numeric, pool, labelled_mask & pool.readable)
    candidate_mask = pool.compute_candidate_mask(labelled_mask) & np.array(
        [bool(record.own_text.strip()) for record in pool_records]
    )
    priorities = None if predictions is None else compute_priorities(predictions.task, predictions.predicted_targets)
    rows = Selector(pool.features, seed).select_rows(
        n, candidate_mask & pool.readable, np.flatnonzero(labelled_mask), priorities
    )
    rows += np.flatnonzero(candidate_mask & ~pool.readable)[: n - len(rows)].tolist()
    if len(rows) < n:
        log.info("only %s without a label", format_count(len(rows), "distinct text[s] [is|are]"))
    selected_records = [pool_records[row] for row in rows]
    if predictions is not None:
        results = zip(
            selected_records, rows, predictions.task.to_score_dicts(predictions.predicted_targets[rows]), strict=True
        )
        selected_records = [
            copy_with_prediction(record, task, predictions.labels[row], scores) for record, row, scores in results
        ]
    return convert_to_input_type(records, selected_records)


def _get_only_task(records: Sequence[Record]) -> str:
    tasks = sorted({task for record in records for task in record.labels})
    if len(tasks) > 1:
        raise ClweError(f"the records have labels for {', '.join(tasks)}. Set task (--task) to one of them.")
    return tasks[0] if tasks else "label"


def _predict_with_model(model: Model, records: Sequence[Record]) -> _Predictions:
    examples = list(as_examples(records))
    predictions = model.predict([record for record, _ in examples], [context for _, context in examples])
    predicted_targets = np.array([list(prediction.scores.values()) for prediction in predictions])
    return _Predictions(model.output_task, predicted_targets, [prediction.label for prediction in predictions])


def _predict_with_pool_head(
    records: Sequence[Record], task: str, numeric: bool, pool: Pool, training_mask: np.ndarray
) -> _Predictions | None:
    labels = extract_labels(list(compress(records, training_mask)), task, numeric=numeric)
    if not (output_task := infer_task(task, labels)):
        return None
    head = PoolHead.fit(
        output_task, pool.features[training_mask], output_task.encode_targets(labels), pool.groups[training_mask]
    )
    predicted_targets = head.predict_targets(pool.features)
    pairs = zip(decide_labels(output_task, predicted_targets), pool.readable, strict=True)
    return _Predictions(
        output_task, predicted_targets, [label if is_readable else None for label, is_readable in pairs]
    )
