"""Fitting a model's calibrations and decision thresholds on held-out texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.tasks import Task
from clwe_spacy.classification.training.dataset import Dataset, iter_chunks
from clwe_spacy.classification.training.optimisation import minimise
from clwe_spacy.encoders.batch import EncodedBatch

# L2 penalties, added to the summed loss. They keep a calibration on few texts near its initial value.
_SCALE_SUM_PENALTY = 0.15  # on the sum of the scales
_SCALE_SPREAD_PENALTY = 4.0  # on the differences between the scales
_PRIOR_SCALE_PENALTY = 1.0  # on the scale of the prior logits
_OFFSET_PENALTY = 30.0  # on each output's offset
_MAX_TRANSFER_FACTOR = 0.95  # on the logits in a language without training texts, relative to a training language
_MIN_SCALE = 1e-3  # a member's weight may approach 0, but not become negative
_INITIAL_LEXICAL_SCALE = 0.5  # a typical fitted value
# A language below both limits uses the OTHER_LANGUAGES calibration: its texts may be detection errors.
_MIN_LANGUAGE_TEXTS = 10
_MIN_LANGUAGE_FRACTION = 0.1


@dataclass
class HeldOutLogits:
    """A model's uncalibrated logits for `data`, which it was not fitted on."""

    data: Dataset
    members: np.ndarray  # members x texts x outputs
    translated: np.ndarray  # the same, for word-by-word translations of the texts
    lexical: np.ndarray  # texts x outputs; zero where the text's language has no lexical model

    @classmethod
    def from_model(cls, model: Model, data: Dataset, translated_batch: EncodedBatch) -> HeldOutLogits:
        members = compute_member_logits(model, data.encoded)
        lexical = np.zeros(members.shape[1:])
        for lang, rows in data.encoded.by_language.items():
            if lang and (lexical_model := model.get_lexical_model(lang)):
                batch = data.encoded.take(rows)
                lexical[rows] = lexical_model.compute_logits(batch, model.manifest.lexical_reads_negation)
        translated = members if translated_batch is data.encoded else compute_member_logits(model, translated_batch)
        return cls(data, members, translated, lexical)

    @classmethod
    def concatenate(cls, parts: Sequence[HeldOutLogits]) -> HeldOutLogits:
        return cls(
            Dataset.concatenate([part.data for part in parts]),
            np.concatenate([part.members for part in parts], axis=1),
            np.concatenate([part.translated for part in parts], axis=1),
            np.concatenate([part.lexical for part in parts]),
        )

    def take(self, rows: np.ndarray) -> HeldOutLogits:
        return HeldOutLogits(self.data.take(rows), self.members[:, rows], self.translated[:, rows], self.lexical[rows])

    def select_logits(self, rows: np.ndarray, *, with_lexical: bool) -> list[np.ndarray]:
        """Return the argument of `Calibration.apply` for `rows`."""
        return [*self.members[:, rows], *([self.lexical[rows]] if with_lexical else [])]

    def apply_calibrations(self, model: Model) -> np.ndarray:
        """Return the logits under the current calibrations of `model`."""
        logits, calibrations = np.empty(self.lexical.shape), model.manifest.calibrations
        for lang, rows in self.data.encoded.by_language.items():
            calibration = calibrations.get(lang or OTHER_LANGUAGES, calibrations[OTHER_LANGUAGES])
            with_lexical = len(calibration.scales) > len(self.members)
            logits[rows] = calibration.apply(self.select_logits(rows, with_lexical=with_lexical))
        return logits


def compute_member_logits(model: Model, batch: EncodedBatch) -> np.ndarray:
    """Return the uncalibrated logits of `model` for `batch`: members x texts x outputs."""
    return np.concatenate([model.predictor.compute_logits(chunk) for chunk in iter_chunks(batch)], axis=1)


def fit_calibration(
    member_logits: Sequence[np.ndarray],
    targets: np.ndarray,
    task: Task,
    initial_scales: Sequence[float],
    sample_weights: np.ndarray | None = None,
) -> tuple[Calibration, float]:
    """Return the calibration of `member_logits` that fits `targets`, and its mean loss.

    The scales are regularised toward `initial_scales`, and the bias toward the prior logits of `task`. Those get a
    scale too: a penalised model leaves part of the label frequencies in its own logits, and sharpening only those
    would favour rare labels.
    """
    logits, prior_logits, count = np.stack(member_logits, axis=-1), task.compute_prior_logits(), len(member_logits)
    weights = np.ones(len(targets)) if sample_weights is None else sample_weights

    def compute_bias(parameters: np.ndarray) -> np.ndarray:
        return prior_logits * (1 + parameters[count]) + parameters[count + 1 :]

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scales, prior_delta, offsets = parameters[:count], parameters[count], parameters[count + 1 :]
        calibrated_logits = logits @ scales + compute_bias(parameters)
        errors = (task.apply_inverse_link(calibrated_logits) - targets) * weights[:, None]
        deltas = scales - initial_scales
        delta_sum, delta_spread = deltas.sum(), deltas - deltas.mean()
        loss = weights @ task.compute_loss(calibrated_logits, targets)
        loss += _OFFSET_PENALTY * offsets @ offsets + _PRIOR_SCALE_PENALTY * prior_delta**2
        loss += _SCALE_SUM_PENALTY * delta_sum**2 + _SCALE_SPREAD_PENALTY * delta_spread @ delta_spread
        scale_gradient = np.einsum("to,tom->m", errors, logits)
        scale_gradient += 2 * (_SCALE_SUM_PENALTY * delta_sum + _SCALE_SPREAD_PENALTY * delta_spread)
        prior_gradient = errors.sum(axis=0) @ prior_logits + 2 * _PRIOR_SCALE_PENALTY * prior_delta
        offset_gradient = errors.sum(axis=0) + 2 * _OFFSET_PENALTY * offsets
        return loss, np.concatenate([scale_gradient, [prior_gradient], offset_gradient])

    bounds = [(_MIN_SCALE, None)] * count + [(None, None)] * (1 + task.width)
    initial_parameters = np.concatenate([initial_scales, np.zeros(1 + task.width)])
    solution, total_loss = minimise(compute_loss_and_gradient, initial_parameters, bounds)
    return Calibration(solution[:count].tolist(), compute_bias(solution).tolist()), total_loss / weights.sum()


def build_default_calibration(task: Task, member_count: int) -> Calibration:
    """Return the calibration that averages `member_count` members and adds the prior logits of `task`."""
    return Calibration([1 / member_count] * member_count, task.compute_prior_logits().tolist())


def calibrate(model: Model, held_out: HeldOutLogits) -> float:
    """Set the calibrations and thresholds of `model` from `held_out`, and return the mean loss.

    OTHER_LANGUAGES takes its temperature from the word-by-word translations, but not its bias, which differs from that
    of real text. Real text can be easier or harder than the translations, so the temperature is halved on a log scale
    and capped.
    """
    task, calibrations = model.manifest.task, model.manifest.calibrations
    prior_logits, targets, weights = task.compute_prior_logits(), held_out.data.targets, held_out.data.weights
    default_scales = build_default_calibration(task, len(held_out.members)).scales
    pooled, _ = fit_calibration(list(held_out.members), targets, task, default_scales, weights)
    translated_logits = pooled.apply(list(held_out.translated)) - prior_logits
    temperature, translated_loss = fit_calibration([translated_logits], targets, task, [1.0], weights)
    factor = min(temperature.scales[0] ** 0.5, _MAX_TRANSFER_FACTOR if task.labels else 1)
    calibrations[OTHER_LANGUAGES] = pooled.apply_temperature(factor, prior_logits)
    source_loss = 0.0
    for lang, rows in held_out.data.encoded.by_language.items():
        loss = translated_loss
        if lang and len(rows) >= min(_MIN_LANGUAGE_TEXTS, _MIN_LANGUAGE_FRACTION * len(targets)):
            has_lexical = model.get_lexical_model(lang) is not None
            logits = held_out.select_logits(rows, with_lexical=has_lexical)
            initial_scales = pooled.scales + [_INITIAL_LEXICAL_SCALE] * has_lexical
            calibrations[lang], loss = fit_calibration(logits, targets[rows], task, initial_scales, weights[rows])
        source_loss += loss * len(rows) / len(targets)
    languages = [lang for lang in held_out.data.encoded.by_language if lang and lang in calibrations]
    task.fit_thresholds(task.apply_inverse_link(held_out.apply_calibrations(model)), languages)
    return (translated_loss + source_loss) / 2
