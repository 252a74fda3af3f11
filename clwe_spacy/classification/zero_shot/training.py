"""Fitting an ordinary `features` model from label names, unlabelled texts and any labelled texts."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.tasks.categorical import unify_label_case
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.recipe import Recipe, Texts
from clwe_spacy.classification.zero_shot.candidates import (
    CandidateLabels,
    check_names_are_known,
    encode_candidate_labels,
    parse_candidate_labels,
)
from clwe_spacy.classification.zero_shot.head_fitting import (
    MIN_UNLABELLED_TEXTS,
    PseudoLabeller,
    fit_candidate_head,
    should_validate,
)
from clwe_spacy.classification.zero_shot.prototypes import compute_pseudo_label_fraction
from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.records.record import Label, as_label_list
from clwe_spacy.storage.training_sets import add_training_set, hash_texts

_MAX_UNLABELLED_TEXTS = 5000  # a sample of this size fixes the prototypes, and bounds the time of a fit


def fit_candidate_labels(
    recipe: Recipe,
    name: str,
    candidate_labels: CandidateLabels,
    texts: Texts | None = None,
    true_labels: Sequence[Label | None] | None = None,
    *,
    groups: Sequence[Hashable | None] | None = None,
    unlabelled: Texts | None = None,
    sample_weights: np.ndarray | None = None,
) -> Model:
    """Return a model for the task `name` that chooses one of `candidate_labels`.

    `true_labels` has an entry for each of `texts`, which is None or empty for an unlabelled text. A label that is not
    among `candidate_labels` is added. The other parameters are those of `Recipe.fit`.
    """
    descriptions = parse_candidate_labels(candidate_labels)
    _validate_recipe(recipe)
    texts = Texts([], []) if texts is None else Texts(texts.texts, texts.languages)
    rows = recipe.select_trainable_rows(texts)
    rows = [row for row in rows if sample_weights is None or sample_weights[row] > 0]
    labels_by_row = _collect_labels(rows, true_labels, list(descriptions))
    labelled_rows = list(labels_by_row)
    model = _create_model(recipe, name, descriptions, list(labels_by_row.values()))
    task = model.manifest.task

    pool = texts.take([row for row in rows if row not in labels_by_row])
    if unlabelled is not None:
        pool = Texts([*pool.texts, *unlabelled.texts], [*pool.languages, *unlabelled.languages])
    encoded_names = encode_candidate_labels(model.encoder, descriptions, [*texts.languages, *pool.languages])
    check_names_are_known(encoded_names, list(descriptions))
    names = Dataset.from_batch(encoded_names, task.encode_targets(list(descriptions)))
    if pool.texts and not compute_pseudo_label_fraction(len(labelled_rows), len(names)):
        log.info("left out the unlabelled texts, which do not improve on %s labelled ones", f"{len(labelled_rows):,}")
        pool = Texts([], [])
    supplement = PseudoLabeller(model, names, _sample_unlabelled_texts(model, pool, recipe.seed))

    labelled = names.take(np.arange(0))
    if labelled_rows:
        labelled_texts = texts.take(labelled_rows)
        weights = np.ones(len(labelled_rows)) if sample_weights is None else sample_weights[labelled_rows]
        labelled = Dataset.from_batch(
            labelled_texts.encode_with(model),
            task.encode_targets(list(labels_by_row.values())),
            [groups[row] for row in labelled_rows] if groups else None,
            weights / weights.mean(),
        )
        model.manifest.data.records = labelled_texts.count_by_language()
        model.update_files(add_training_set(model.files, hash_texts(labelled_texts.texts)))
    fit_candidate_head(model, labelled, supplement)
    label_counts = Counter(labels_by_row.values())
    model.manifest.data.labels = {label: label_counts[label] for label in task.labels}
    return model


def _validate_recipe(recipe: Recipe) -> None:
    if recipe.numeric:
        raise ClweError("candidate_labels cannot be combined with numeric=True.")
    if recipe.cascade_fraction is not None:
        raise ClweError("candidate_labels cannot be combined with cascade_fraction.")
    if recipe.translator:
        raise ClweError("candidate_labels cannot be combined with translator.")
    if recipe.architecture not in ("auto", "features"):
        raise ClweError(f"candidate_labels requires architecture='features', got {recipe.architecture!r}.")
    if recipe.transformer and recipe.encoder != "sentence":
        raise ClweError(f"with candidate_labels, transformer={recipe.transformer!r} requires encoder='sentence'.")
    recipe.check()


def _collect_labels(
    rows: Sequence[int], true_labels: Sequence[Label | None] | None, names: Sequence[str]
) -> dict[int, str]:
    """Return the label of each of `rows` that has one, in its spelling among `names`."""
    label_lists = {} if true_labels is None else {row: as_label_list(true_labels[row]) for row in rows}
    if several := next((labels for labels in label_lists.values() if len(labels) > 1), None):
        raise ClweError(f"candidate_labels needs at most one label per text, but a text has {several}.")
    labels = {row: labels[0] for row, labels in label_lists.items() if labels}
    return dict(zip(labels, map(str, unify_label_case(list(labels.values()), names)), strict=True))


def _create_model(recipe: Recipe, name: str, descriptions: Mapping[str, str], true_labels: Sequence[str]) -> Model:
    """Return an untrained model. Its priors are uniform, unless `true_labels` are enough for validation."""
    if extra_labels := sorted(set(true_labels) - set(descriptions)):
        log.info("added the labels that only the texts have: %s", ", ".join(extra_labels))
    counted_labels = true_labels if should_validate(len(true_labels), len(descriptions)) else ()
    task = SingleLabelTask.from_labels(name, [*descriptions, *extra_labels, *counted_labels])
    model = recipe.create_model(task, Texts([], []))
    model.manifest.settings = replace(model.manifest.settings, label_names=False)  # `PseudoLabeller` adds them
    model.manifest.reads_emoji_alone = model.architecture.supports_emoji
    return model


def _sample_unlabelled_texts(model: Model, texts: Texts, seed: int) -> EncodedBatch | None:
    """Return a sample of the distinct readable `texts`, or None if they are too few to learn from."""
    if not texts.texts:
        return None
    distinct_rows = np.unique(hash_texts(texts.texts), return_index=True)[1]
    rows = np.random.default_rng(seed).permutation(distinct_rows)[:_MAX_UNLABELLED_TEXTS]
    batch = texts.take(rows.tolist()).encode_with(model)
    readable_rows = np.flatnonzero(batch.readable)
    if len(readable_rows) < MIN_UNLABELLED_TEXTS:
        log.info(
            "left out the unlabelled texts: %d are readable, of %d needed", len(readable_rows), MIN_UNLABELLED_TEXTS
        )
        return None
    batch = batch.take(readable_rows)
    model.manifest.data.adapted = Texts(batch.texts.tolist(), batch.languages.tolist()).count_by_language()
    return batch
