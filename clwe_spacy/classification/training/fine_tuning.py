"""Fine-tuning a transformer, with a fallback to the frozen encoder and a linear head."""

from copy import deepcopy
from typing import cast

import numpy as np

from clwe_spacy.classification.training.calibration import HeldOutLogits, compute_member_logits, fit_calibration
from clwe_spacy.classification.training.gradient_descent import GradientDescent
from clwe_spacy.classification.training.trainer import HEAD_FOLD_COUNT, Trainer
from clwe_spacy.classification.training.transformer import Transformer
from clwe_spacy.core.devices import seed_torch
from clwe_spacy.core.errors import log

_MIN_GAIN_STANDARD_ERRORS = 2.0  # in held-out loss; a smaller gain in the source language does not transfer


class FineTuningTrainer(Trainer):
    """Fits the head, then fine-tunes, and keeps the result only if the held-out loss falls significantly.

    Fine-tuning is skipped if the set is too small to hold out texts. With the setting `held_out=0` it is always kept.
    """

    def _fit_and_calibrate(self) -> None:
        with seed_torch(self.seed, self.model.encoder.device):
            descent = GradientDescent(self.model, self, len(self.train_data))
            if not self.model.manifest.settings.held_out:
                descent.fit(self.add_supplements(self.train_data))
                self.finish()
            elif len(self.held_out_data) and self._try_fine_tuning(descent):
                self.finish()
            else:
                self._fit_frozen(descent)

    def _try_fine_tuning(self, descent: GradientDescent) -> bool:
        """Fine-tune, and return whether that improved the loss. If not, restore the pretrained weights."""
        network, data = cast(Transformer, descent.network), self.add_supplements(self.train_data)
        network.initialize_weights(data)
        frozen_losses = self._compute_calibrated_losses(
            network.compute_frozen_logits(self.held_out_data.encoded.texts.tolist())
        )
        pretrained_state = deepcopy(network.state_dict())
        descent.fit(data)
        tuned_losses = self._compute_calibrated_losses(compute_member_logits(self.model, self.held_out_data.encoded)[0])
        gains = frozen_losses - tuned_losses
        is_better = gains.mean() > _MIN_GAIN_STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
        status = "kept" if is_better else "discarded"
        log.info("fine-tuning %s: held-out loss %.3f, frozen %.3f", status, tuned_losses.mean(), frozen_losses.mean())
        if not is_better:
            network.load_state_dict(pretrained_state)
        return is_better

    def _compute_calibrated_losses(self, logits: np.ndarray) -> np.ndarray:
        """Return each held-out text's loss after calibrating `logits`, so that their scale alone gives no gain."""
        task, targets = self.model.manifest.task, self.held_out_data.targets
        calibration, _ = fit_calibration([logits], targets, task, [1.0])
        return task.compute_loss(calibration.apply([logits]), targets)

    def _fit_frozen(self, descent: GradientDescent) -> None:
        """Cross-validate the head on the frozen encoder, then fit it on all texts."""
        network = cast(Transformer, descent.network)
        self.train_data, self.held_out_data = self.full_data, self.held_out_data.take(np.arange(0))
        self.cross_validates = self.can_cross_validate
        out_of_fold = self._cross_validate_head(network) if self.cross_validates else None
        network.initialize_weights(self.add_supplements(self.full_data))
        descent.store()
        self.model.manifest.held_out_losses = []
        if out_of_fold is None:
            self.finish()
        else:
            self._score_out_of_fold(out_of_fold)

    def _cross_validate_head(self, network: Transformer) -> HeldOutLogits:
        data = self.full_data
        logits, folds = np.zeros(data.targets.shape), data.assign_folds(HEAD_FOLD_COUNT, self.rng)
        for fold in np.unique(folds):
            network.initialize_weights(self.add_supplements(data.take(folds != fold)))
            logits[folds == fold] = network.compute_frozen_logits(data.encoded.texts[folds == fold].tolist())
        return HeldOutLogits(data, logits[None], logits[None], np.zeros_like(logits))
