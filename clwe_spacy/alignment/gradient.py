"""Fine-tune linear maps by gradient descent on one of three losses."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from clwe_spacy.alignment.induction import Pairs
from clwe_spacy.alignment.solvers import Maps, make_identity
from clwe_spacy.core.progress import track_progress
from clwe_spacy.vectors.neighbours import CSLS_NEIGHBOUR_COUNT

# A loss takes two cosine matrices, source against pivot and pivot against source, with the pairs on the diagonal.
Loss = Callable[[Tensor, Tensor], Tensor]

_STEP_COUNT = 40  # few, since the initial closed-form map is nearly optimal
_BATCH_PAIRS = 1024
_NEGATIVE_COUNT = 3072  # random words per language and step
_INITIAL_LEARNING_RATE = 1.5e-3  # decays linearly to zero


def compute_max_margin_loss(forward: Tensor, _backward: Tensor, margin: float = 0.4) -> Tensor:
    """The hinge loss of Lazaridou et al. 2015: a translation's cosine should exceed a random word's by `margin`."""
    return (margin - forward.diagonal()[:, None] + forward).clamp(min=0).mean()


def compute_rcsls_loss(forward: Tensor, backward: Tensor) -> Tensor:
    """The negative CSLS score of the pairs (Joulin et al. 2018), with neighbours taken from the batch."""
    k = min(CSLS_NEIGHBOUR_COUNT, forward.shape[1])
    return forward.topk(k).values.mean() + backward.topk(k).values.mean() - 2 * forward.diagonal().mean()


def compute_contrastive_loss(forward: Tensor, backward: Tensor, temperature: float = 0.1) -> Tensor:
    """InfoNCE in both directions (Li et al. 2022)."""
    targets = torch.arange(len(forward), device=forward.device)
    return cross_entropy(forward / temperature, targets) + cross_entropy(backward / temperature, targets)


def optimize_maps(x: Tensor, y: Tensor, maps: Maps, pairs: Pairs, loss: Loss, *, update_pivot: bool) -> Maps:
    """Return `maps` composed with linear corrections that minimise `loss` on `pairs`.

    The pivot's map is corrected only if `update_pivot` is true.
    """
    x, y = normalize(x @ maps[0]), normalize(y @ maps[1])
    x_correction, y_correction = make_identity(y).requires_grad_(), make_identity(y).requires_grad_(update_pivot)
    optimizer = torch.optim.Adam([x_correction, y_correction] if update_pivot else [x_correction])
    for step in track_progress(range(_STEP_COUNT), "fine-tuning"):
        optimizer.param_groups[0]["lr"] = _INITIAL_LEARNING_RATE * (1 - step / _STEP_COUNT)
        batch = pairs[:, torch.randperm(pairs.shape[1])[:_BATCH_PAIRS]]
        x_sample = normalize(torch.cat([x[batch[0]], x[torch.randperm(len(x))[:_NEGATIVE_COUNT]]]) @ x_correction)
        y_sample = normalize(torch.cat([y[batch[1]], y[torch.randperm(len(y))[:_NEGATIVE_COUNT]]]) @ y_correction)
        pair_count = batch.shape[1]
        optimizer.zero_grad()
        loss(x_sample[:pair_count] @ y_sample.T, y_sample[:pair_count] @ x_sample.T).backward()
        optimizer.step()
    return maps[0] @ x_correction.detach(), maps[1] @ y_correction.detach()
