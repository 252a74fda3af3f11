"""Label error detection by leave-one-out loss."""

from typing import Any

import numpy as np

from clwe_spacy.active_learning.known_labels import copy_with_prediction, decide_labels, extract_labels, infer_task
from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.classification.record_vectorizer import FEATURES, Vectorizer, warn_of_unreadable
from clwe_spacy.classification.tasks import Task
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records, require_task_labels
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Matrix

_DOUBT_DECIMALS = 4  # enough to rank by


def audit(
    records: Records,
    task: str = "label",
    *,
    numeric: bool = False,
    encoder: str = "aligned",
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    **options: Any,
) -> Any:
    """Rank the labelled records by the probability that their label is wrong.

    Args:
        records: Paths, records or a data frame.
        task: The task whose labels are checked. It also names a table's label column.
        numeric: Whether the labels are numbers.
        encoder: `"aligned"` or `"sentence"`.
        transformer: The directory or name of a sentence transformer. It implies `encoder="sentence"`.
        space: The aligned space or its directory. Defaults to the bundled space.
        cache: Whether to store the vectors of 1,000 or more records in the user's cache directory.
        **options: The reading options of `read`, such as `lang`, `text_column` and `label_map`.

    Returns:
        The records with a label for `task`, most doubtful first; a frame if `records` is one. `predicted` and `scores`
        come from a model fitted on all other texts. `meta["doubt"]` is that model's probability that the label is
        wrong; with `numeric`, it grows with the error. Texts without a vector come last, with no prediction.

    >>> first = audit("examples/inbox-labelled.csv", task="subject")[0]
    >>> first.text, first.labels["subject"], first.predicted["subject"]
    ('Le colis est arrivé avec une semaine de retard.', 'payment', 'delivery')
    """
    vectorizer = Vectorizer(encoder, transformer, space, cache)
    stream = assign_languages(
        require_task_labels(task, as_records(records, task=task, **options)), space=vectorizer.space
    )
    labelled_records = [record for record in stream if task in record.labels]
    if not labelled_records:
        raise ClweError(f"the records have predictions for {task!r}, but no labels to audit.")
    pool = Pool.from_vectors(labelled_records, vectorizer.load_or_encode(labelled_records, FEATURES)[FEATURES])
    warn_of_unreadable(labelled_records, pool.readable, "Such texts are not judged, and come last.")
    rows = np.flatnonzero(pool.readable)
    labels = extract_labels([labelled_records[row] for row in rows], task, numeric=numeric)
    if not (output_task := infer_task(task, labels)):
        raise ClweError(f"an audit needs readable texts with at least two different labels for {task!r}.")
    losses, predicted_targets = compute_held_out_losses(
        output_task, pool.features[rows], output_task.encode_targets(labels), pool.groups[rows]
    )
    predicted_labels, scores = (
        decide_labels(output_task, predicted_targets),
        output_task.to_score_dicts(predicted_targets),
    )
    ranked_records = []
    for index in np.argsort(-losses, kind="stable"):
        record = copy_with_prediction(labelled_records[rows[index]], task, predicted_labels[index], scores[index])
        record.meta["doubt"] = round(float(-np.expm1(-losses[index])), _DOUBT_DECIMALS)
        ranked_records.append(record)
    ranked_records += [
        copy_with_prediction(labelled_records[row], task, None, {}) for row in np.flatnonzero(~pool.readable)
    ]
    if output_task.labels:
        mismatch_count = int(
            (output_task.encode_targets(predicted_labels) != output_task.encode_targets(labels)).any(axis=1).sum()
        )
        log.info("the model disagrees with %s of %s", f"{mismatch_count:,}", format_count(len(rows), "label[s]"))
    return convert_to_input_type(records, ranked_records)


def compute_held_out_losses(
    task: Task, features: Matrix, targets: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leave-one-out loss of each row of `targets`, and the leave-one-out predicted targets."""
    logits = PoolHead.fit(task, features, targets, groups).held_out_logits
    if not task.labels:  # like predictions; otherwise the maximum rating has a loss for a text beyond it
        logits = logits.clip(targets.min(), targets.max())
    return task.compute_loss(logits, targets), task.apply_inverse_link(logits)
