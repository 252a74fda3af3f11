"""The penalty of each block of features, chosen by marginal likelihood (automatic relevance determination).

Sentiment probabilities decide one task and are noise in another, and so are the opening words or the general topics.
With few texts, a uniform penalty cannot tell. The likelihood is that of ridge regression on the targets, as a Gaussian
process whose kernel is a weighted sum of the blocks' Gram matrices.
"""

from collections.abc import Sequence

import numpy as np

from clwe_spacy.classification.training.optimisation import minimise
from clwe_spacy.vectors.table import Matrix

_MAX_ROWS = 250  # the time is cubic in the rows, and these suffice for a few parameters
_PRIOR_VARIANCE = 0.5  # of the normal prior on a block's log weight; chosen on development data
_MAX_WEIGHT = 2.0  # and its inverse; ridge regression overrates a block of probabilities, which looks like its targets
_LOG_BOUNDS = (-5.0, 5.0)  # on all parameters, which keeps the kernel matrix well conditioned
_TOLERANCE = 1e-4  # on the relative change of the loss; a penalty need not be exact


def fit_block_penalties(
    features: Matrix, targets: np.ndarray, penalties: np.ndarray, blocks: Sequence[slice]
) -> np.ndarray:
    """Return `penalties`, lowered in the column `blocks` of `features` that explain `targets` and raised in the others.

    The rows must be distinct texts, since equal rows would imply that `targets` have no noise.
    """
    rows = np.random.default_rng(0).permutation(len(features))[:_MAX_ROWS]
    centred_targets = (targets[rows] - targets[rows].mean(axis=0)).astype(np.float64)
    if not centred_targets.any():
        return penalties
    scaled_features = (features[rows] - features[rows].mean(axis=0)) / np.sqrt(penalties)
    kernels = np.array([scaled_features[:, block] @ scaled_features[:, block].T for block in blocks])
    log_weights = _fit_log_weights(kernels, centred_targets / centred_targets.std())
    fitted_penalties = penalties.copy()
    for block, log_weight in zip(blocks, log_weights, strict=True):
        fitted_penalties[block] /= np.clip(np.exp(log_weight), 1 / _MAX_WEIGHT, _MAX_WEIGHT)
    return fitted_penalties


def _fit_log_weights(kernels: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return the likeliest log weights of `kernels`. Two more parameters are their shared log scale and the log noise.

    The outputs of `targets` share the texts, so the loss is their mean and not their sum.
    """
    from scipy.linalg import cho_factor, cho_solve

    identity, output_count = np.eye(len(targets)), np.linalg.matrix_rank(targets)

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_weights, (log_scale, log_noise) = parameters[:-2], parameters[-2:]
        weights, noise = np.exp(log_weights + log_scale), np.exp(log_noise)
        factor = cho_factor(np.tensordot(weights, kernels, 1) + noise * identity, check_finite=False)
        precision = cho_solve(factor, identity, check_finite=False)
        whitened_targets = precision @ targets
        kernel_gradient = precision - whitened_targets @ whitened_targets.T / output_count
        weight_gradient, prior_gradient = (
            weights * np.tensordot(kernels, kernel_gradient),
            log_weights / _PRIOR_VARIANCE,
        )
        loss = np.vdot(targets, whitened_targets) / output_count + 2 * np.log(factor[0].diagonal()).sum()
        other_gradients = [weight_gradient.sum(), noise * kernel_gradient.trace()]
        return loss + log_weights @ prior_gradient, np.append(weight_gradient + 2 * prior_gradient, other_gradients)

    initial_parameters = np.zeros(len(kernels) + 2)
    bounds = [_LOG_BOUNDS] * len(initial_parameters)
    return minimise(compute_loss_and_gradient, initial_parameters, bounds, tolerance=_TOLERANCE)[0][:-2]
