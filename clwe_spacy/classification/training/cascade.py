"""Joining a sentence-encoder model and a fast model into a cascade."""

import numpy as np

from clwe_spacy.classification.models.cascade import FAST_MODEL_DIRECTORY
from clwe_spacy.classification.models.manifest import Cascade
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks.task import METRIC_TITLES
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.core.errors import log


def add_fast_model(model: Model, fast_trainer: Trainer, fraction: float) -> None:
    """Store the fitted model of `fast_trainer` in `model`, with the margins that `fraction` of new texts are below."""
    fast_model, task = fast_trainer.model, fast_trainer.model.manifest.task
    min_margins = {}
    for lang, sample in fast_trainer.build_held_out_samples().items():
        margins = task.compute_margins(task.apply_inverse_link(sample.logits), sample.batch.languages)
        min_margins[lang] = float(np.quantile(margins, fraction))
    model.manifest.cascade = Cascade(fraction, min_margins, fast_model.info)
    model.manifest.data.adapted = fast_model.manifest.data.adapted
    model.update_files({f"{FAST_MODEL_DIRECTORY}/{name}": file for name, file in fast_model.files.items()})
    if held_out := fast_model.manifest.held_out:
        metric = task.summary_metrics[0]
        log.info("cascade: %s %.3f without the sentence encoder", METRIC_TITLES[metric], held_out[metric])
