"""Loading and configuring the list of models that a command applies."""

import os
from collections.abc import Sequence

from clwe_spacy.classification.models.model import Model
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY
from clwe_spacy.vectors.space import Space

Models = Model | PathLike | Sequence[Model | PathLike] | None


def load_models(
    models: Models,
    space: Space | PathLike | None = None,
    device: str = "cpu",
    *,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
) -> list[Model]:
    """Open and configure `models`, by default the three bundled ones. `labels` restricts each that has any of them."""
    if device != "cpu":
        from clwe_spacy.core.devices import find_device

        find_device(device)
    sources = [models] if isinstance(models, Model | str | os.PathLike) else models
    loaded = [
        (item if isinstance(item, Model) else Model.load(item, space=space)).configured(space=space, device=device)
        for item in sources or [BUNDLED_DIRECTORY / task for task in BUILT_IN_LABELS]
    ]
    tasks = [model.task for model in loaded]
    if len(set(tasks)) < len(tasks):
        raise ClweError(f"two of the models are for the same task: {', '.join(tasks)}. Use them one at a time.")
    if unknown_labels := set(labels or ()).difference(*(model.labels for model in loaded)):
        raise ClweError(f"no model has the labels {sorted(unknown_labels)}. They are: {', '.join(map(repr, loaded))}.")
    return [
        model.limited(labels=[label for label in labels or () if label in model.labels], min_confidence=min_confidence)
        for model in loaded
    ]
