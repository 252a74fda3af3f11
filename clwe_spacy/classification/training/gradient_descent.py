"""Training a network by gradient descent."""

import math
from collections.abc import Callable
from copy import deepcopy
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.augmentation import augment
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.optimisation import limit_torch_threads
from clwe_spacy.classification.training.torch_predictor import TorchPredictor, build_network
from clwe_spacy.core.devices import seed_torch
from clwe_spacy.core.errors import import_optional
from clwe_spacy.core.progress import track_progress

if TYPE_CHECKING:
    from clwe_spacy.classification.training.trainer import Trainer

_WARM_UP_FRACTION = 1 / 30  # of the steps
_INITIAL_RATE_FACTOR = 0.02  # on the learning rate, at the first step
_LOSS_TOLERANCE = 1.01  # an epoch within this factor of the best loss replaces it, as later epochs transfer better


class GradientDescent:
    """The training state of the network of `model`. The penalty is divided by `text_count`, the training set size."""

    def __init__(self, model: Model, trainer: Trainer, text_count: int) -> None:
        self.model, self.trainer, self.text_count = model, trainer, text_count
        self.settings = model.manifest.settings
        self.network = build_network(model)
        full_data = trainer.full_data
        self._sample_logits = model.manifest.task.compute_sample_logits(full_data.targets, full_data.weights)

    def backward(self, data: Dataset) -> float:
        """Accumulate the gradients of the batch `data` in the network, and return its mean loss."""
        from clwe_spacy.classification.training.tensor_batch import TensorBatch

        task, trainer, network = self.model.manifest.task, self.trainer, self.network
        weights, offset = data.weights, self._sample_logits
        if self.settings.class_weights and task.is_exclusive:
            weights, offset = weights * task.compute_balancing_weights(data.targets), np.zeros_like(offset)
        augmented_batch = augment(data.encoded, self.settings, trainer.switching, trainer.rng)
        batch = TensorBatch(augmented_batch, self.model.encoder, next(network.parameters()).device)
        with limit_torch_threads(not self.model.architecture.is_multithreaded):
            logits = network.train()(batch)
            members = logits.detach().cpu().numpy() + offset
            errors = np.array([task.apply_inverse_link(member) - data.targets for member in members]) * weights[:, None]
            # `errors` is the gradient of the task loss by the logits, so this surrogate has the same gradient.
            loss = (logits * batch.to_tensor(errors.astype(np.float32))).sum() / len(data)
            loss = loss + network.compute_penalty() / self.text_count + network.compute_auxiliary_loss(batch, trainer)
            loss.backward()
        return float(sum(weights @ task.compute_loss(member, data.targets) for member in members)) / len(data)

    def store(self) -> None:
        """Copy the network's current weights into the model."""
        self.model.update_files(self.network.to_files())
        if resolve_name(self.model.architecture.predictor) is TorchPredictor:  # rebuilding a transformer takes seconds
            self.model.predictor = TorchPredictor(self.model, self.network)

    def fit(self, data: Dataset) -> None:
        """Initialise the network and train it on `data`, with early stopping."""
        steps_per_epoch = math.ceil(len(data) / self.settings.batch)
        epoch_count = max(self.settings.epochs, math.ceil(self.settings.fewest_steps / steps_per_epoch))
        self.network.initialize_weights(data)
        losses = self.run_epochs(data, epoch_count, self.trainer.compute_validation_loss)
        self.model.manifest.held_out_losses = [round(loss, 4) for loss in losses]

    def run_epochs(
        self, data: Dataset, epoch_count: int, validate: Callable[[], float | None] | None = None
    ) -> list[float]:
        """Train on `data` with AdamW, and return the loss of `validate` after each epoch.

        The model gets the weights of the epoch with the lowest loss, or of the last epoch if there is no loss.
        """
        torch, settings = import_optional("torch", "train"), self.settings
        steps_per_epoch = math.ceil(len(data) / settings.batch)
        total_steps = epoch_count * steps_per_epoch
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        optimiser = torch.optim.AdamW(parameters, weight_decay=settings.weight_decay, fused=True)
        losses: list[float] = []
        best_state, best_epoch = None, 0
        progress_bar = track_progress(None, f"training {self.model.manifest.architecture}", total=total_steps)
        with progress_bar, limit_torch_threads(not self.model.architecture.is_multithreaded):
            for epoch in range(epoch_count):
                order = self.trainer.rng.permutation(len(data))
                for step in range(steps_per_epoch):
                    progress = (epoch * steps_per_epoch + step) / total_steps
                    optimiser.param_groups[0]["lr"] = self._compute_learning_rate(progress)
                    optimiser.zero_grad()
                    self.backward(data.take(order[step * settings.batch :][: settings.batch]))
                    optimiser.step()
                    progress_bar.update()
                self.store()
                if validate is None or (loss := validate()) is None:
                    continue
                losses.append(loss)
                if loss <= min(losses) * _LOSS_TOLERANCE:
                    best_state, best_epoch = deepcopy(self.network.state_dict()), epoch
                elif epoch - best_epoch >= settings.patience:
                    break
        if best_state is not None:
            self.network.load_state_dict(best_state)
            self.store()
        return losses

    def _compute_learning_rate(self, progress: float) -> float:
        """Return the learning rate after the fraction `progress` of all steps."""
        if not self.settings.decay:
            return self.settings.learning_rate
        warm_up_factor = min(1.0, _INITIAL_RATE_FACTOR + progress / _WARM_UP_FRACTION)
        return self.settings.learning_rate * warm_up_factor * (1 - progress)


def fit_network(model: Model, data: Dataset, trainer: Trainer) -> None:
    with seed_torch(trainer.seed, model.encoder.device):
        GradientDescent(model, trainer, len(data)).fit(data)
