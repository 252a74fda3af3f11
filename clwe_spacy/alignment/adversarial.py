"""Adversarial alignment (Conneau et al. 2018), the first step of section 3.2.2 of the thesis."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from clwe_spacy.alignment.induction import Pairs, find_candidates, select_mutual_pairs
from clwe_spacy.alignment.preprocessing import PreprocessedTable, project_on_principal_axes
from clwe_spacy.alignment.settings import AlignSettings
from clwe_spacy.alignment.solvers import compute_polar_factor
from clwe_spacy.core.progress import track_progress

_INPUT_NORM = 8  # gives the values about the variance that the discriminator's initialisation assumes
_LABEL_SMOOTHING = 0.1  # as in the paper's code
_ORTHOGONALISATION_RATE = 0.1  # larger than the paper's beta, since the updates are larger too
_DISCRIMINATOR_LEARNING_RATE = 1e-3  # Adam's default
_CRITERION_WORD_COUNT = 4000
_EVALUATIONS_PER_EPOCH = 5  # training is unstable, so a good rotation can be lost within one epoch


def _compute_criterion(x: Tensor, y: Tensor) -> float:
    """Return the unsupervised validation criterion: the mean cosine of frequent words with their CSLS translations."""
    forward, _ = find_candidates(x[:_CRITERION_WORD_COUNT], y[:_CRITERION_WORD_COUNT])
    return float(forward.cosines.gather(1, forward.scores.argmax(dim=1, keepdim=True)).mean())


class _AdversarialTrainer:
    """Trains a discriminator to separate `x @ rotation` from `y`, and `rotation` to maximise its loss."""

    def __init__(self, x: Tensor, y: Tensor, settings: AlignSettings) -> None:
        self.x, self.y, self.settings = x, y, settings
        dimensions, width = x.shape[1], settings.hidden
        self.discriminator = nn.Sequential(
            nn.Linear(dimensions, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        ).to(x.device)
        self.optimizer = torch.optim.Adam(self.discriminator.parameters(), _DISCRIMINATOR_LEARNING_RATE, fused=True)
        targets = x.new_tensor([1 - _LABEL_SMOOTHING, _LABEL_SMOOTHING])  # for x, then for y
        self.targets = targets.repeat_interleave(settings.batch)[:, None]
        self.rotation = compute_polar_factor(torch.randn(dimensions, dimensions)).to(x.device)

    def _sample_batch(self, vectors: Tensor) -> Tensor:
        return vectors[torch.randint(len(vectors), (self.settings.batch,))]

    def step(self, learning_rate: float) -> None:
        for _ in range(self.settings.discriminator_steps):
            inputs = torch.cat([self._sample_batch(self.x) @ self.rotation, self._sample_batch(self.y)])
            logits = self.discriminator(inputs)
            self.optimizer.zero_grad()
            binary_cross_entropy_with_logits(logits, self.targets).backward()
            self.optimizer.step()
        rotation = self.rotation.clone().requires_grad_()
        logits = self.discriminator(self._sample_batch(self.x) @ rotation)
        loss = binary_cross_entropy_with_logits(logits, self.targets[len(logits) :]) / 2
        matrix = self.rotation - learning_rate * torch.autograd.grad(loss, rotation)[0]
        self.rotation = matrix + _ORTHOGONALISATION_RATE * (matrix - matrix @ matrix.T @ matrix)


def train_adversarially(
    source: PreprocessedTable, pivot: PreprocessedTable, settings: AlignSettings, curve: list[float]
) -> Pairs:
    """Return the mutual neighbours under the rotation with the best criterion. Each value is appended to `curve`.

    The rotation's learning rate is halved after each epoch in which the criterion decreased.
    """
    dimensions = min(settings.axes, source.normalized.shape[1], pivot.normalized.shape[1])
    samples = (table.normalized[: min(table.frequent_count, settings.discriminator_words)] for table in (source, pivot))
    x, y = (_INPUT_NORM * normalize(project_on_principal_axes(sample)[:, :dimensions]) for sample in samples)
    trainer, learning_rate, previous_score = _AdversarialTrainer(x, y, settings), settings.learning_rate, -1.0
    best_rotation = trainer.rotation
    for _ in track_progress(range(settings.epochs), "adversarial"):
        for _ in range(_EVALUATIONS_PER_EPOCH):
            for _ in range(max(settings.epoch_steps // _EVALUATIONS_PER_EPOCH, 1)):
                trainer.step(learning_rate)
            curve.append(_compute_criterion(x @ trainer.rotation, y))
            if curve[-1] == max(curve):
                best_rotation = trainer.rotation
        if (score := max(curve[-_EVALUATIONS_PER_EPOCH:])) < previous_score:
            learning_rate /= 2
        previous_score = score
    return select_mutual_pairs(*find_candidates(x[:_CRITERION_WORD_COUNT] @ best_rotation, y[:_CRITERION_WORD_COUNT]))
