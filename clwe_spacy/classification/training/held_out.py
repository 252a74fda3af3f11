"""A calibrated model's outputs on held-out texts, from which its per-language thresholds are set."""

from dataclasses import dataclass, replace

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.calibration import HeldOutLogits
from clwe_spacy.classification.training.dataset import iter_chunks
from clwe_spacy.encoders.batch import EncodedBatch


@dataclass
class HeldOutSample:
    batch: EncodedBatch
    logits: np.ndarray  # as from `Model.compute_logits`
    targets: np.ndarray


def build_held_out_samples(
    model: Model, held_out: HeldOutLogits, translated_batch: EncodedBatch
) -> dict[str, HeldOutSample]:
    """Return a sample for each key of the calibrations of `model`.

    That for OTHER_LANGUAGES is `translated_batch`, which has the word-by-word translations of `held_out`.
    """
    calibrations, batch, targets = model.manifest.calibrations, held_out.data.encoded, held_out.data.targets
    logits = _cap_confidence(model, batch, held_out.apply_calibrations(model))
    samples = {
        lang: HeldOutSample(batch.take(rows), logits[rows], targets[rows])
        for lang, rows in batch.by_language.items()
        if lang and lang in calibrations
    }
    batch = replace(translated_batch, languages=np.full(len(batch), None))
    logits = _cap_confidence(model, batch, calibrations[OTHER_LANGUAGES].apply(list(held_out.translated)))
    return samples | {OTHER_LANGUAGES: HeldOutSample(batch, logits, targets)}


def _cap_confidence(model: Model, batch: EncodedBatch, logits: np.ndarray) -> np.ndarray:
    """Return `logits` under the out-of-distribution cap of `model` for `batch`, if it has one."""
    if model.architecture.has_detector:
        chunk_trusts = [model.predictor.compute_outputs(chunk)[1] for chunk in iter_chunks(batch)]
        if trusts := [trust for trust in chunk_trusts if trust is not None]:
            return model.manifest.task.cap_confidence(logits, np.concatenate(trusts))
    return logits
