"""Label names as additional training texts, weighted by how well they describe the labelled texts."""

import re
from dataclasses import replace

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.zero_shot.candidates import encode_candidate_labels
from clwe_spacy.vectors.table import Matrix, l2_normalize

_MAX_NAME_WEIGHT = 3.0  # relative to one labelled text; chosen on development data
_MAX_NAME_FRACTION = 0.3  # of a label's texts in a multi-label task, where a name inflates the label's frequency
_MIN_NAME_LETTERS = 3  # "a", "no" and "17" are codes, not descriptions
_NAME_SEPARATORS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")  # as in "set_alarm" and "PlayMusic"


def get_label_descriptions(task: Task) -> dict[str, str]:
    """Return the name of each label of `task` as lower-case words. A label whose name is a code is omitted."""
    descriptions = {label: _NAME_SEPARATORS.sub(" ", label).strip().lower() for label in task.labels}
    return {label: text for label, text in descriptions.items() if sum(map(str.isalpha, text)) >= _MIN_NAME_LETTERS}


def compute_name_weights(
    task: Task, data: Dataset, text_features: Matrix, name_features: Matrix, name_targets: np.ndarray
) -> np.ndarray:
    """Return a sample weight for each row of `name_features`. `text_features` has a row for each text of `data`.

    The weight is proportional to the names' relevance: the mean rank of a text's own label among all names by cosine,
    scaled to 0 at chance and 1 if it is always first. Arbitrary names, such as those of teams, thus get about 0.
    """
    similarities = text_features @ l2_normalize(name_features - name_features.mean(axis=0)).T
    ranks = (similarities - similarities.mean(axis=0)).argsort(axis=1).argsort(axis=1)
    memberships = (data.targets * data.weights[:, None]) @ name_targets.T
    relevance = 1.0
    if len(name_features) > 1:  # one pseudo-observation of the first rank favours the names where texts are few
        mean_rank = ((ranks * memberships).sum() / (len(name_features) - 1) + 1) / (memberships.sum() + 1)
        relevance = max(2 * mean_rank - 1, 0.0)
    weights = np.full(len(name_features), _MAX_NAME_WEIGHT * relevance)
    return weights if task.is_exclusive else np.minimum(weights, _MAX_NAME_FRACTION * memberships.sum(axis=0))


def build_name_dataset(model: Model, data: Dataset, text_features: Matrix) -> Dataset | None:
    """Return the label names that contain a known word as a weighted dataset, or None if there are none.

    `text_features` has a row for each text of `data`.
    """
    task = model.manifest.task
    if not (labels := list(get_label_descriptions(task))):
        return None
    encoded = encode_candidate_labels(model.encoder, dict.fromkeys(labels, ""), data.encoded.languages.tolist())
    if not (has_known_word := encoded.words_readable & (encoded.coverage > 0)).any():
        return None
    names = Dataset.from_batch(encoded, task.encode_targets(labels)).take(has_known_word)
    name_features = model.features(names.encoded)
    return replace(names, weights=compute_name_weights(task, data, text_features, name_features, names.targets))
