"""Closed-form linear maps. Each solver takes paired vectors: `x` of the source language, and `y` of the pivot."""

import torch
from torch import Tensor

from clwe_spacy.alignment.preprocessing import compute_covariance, compute_whitening

Maps = tuple[Tensor, Tensor]  # the source's linear map and the pivot's


def make_identity(vectors: Tensor) -> Tensor:
    return torch.eye(vectors.shape[1], device=vectors.device)


def compute_polar_factor(matrix: Tensor) -> Tensor:
    """Return the matrix with orthonormal rows or columns that is nearest to `matrix`."""
    u, _, vt = torch.linalg.svd(matrix, full_matrices=False)
    return u @ vt


def _compute_canonical_axes(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the canonical axes of `x` and of `y`, their correlations, and the rotation back to the axes of `y`."""
    x_whitening, y_whitening = compute_whitening(x), compute_whitening(y)
    u, correlations, vt = torch.linalg.svd(x_whitening @ (x.T @ y / len(x)) @ y_whitening, full_matrices=False)
    return x_whitening @ u, y_whitening @ vt.T, correlations, vt


def solve_procrustes(x: Tensor, y: Tensor) -> Maps:
    """Fit the rotation with the least squared error (Artetxe et al. 2016)."""
    return compute_polar_factor(x.T @ y), make_identity(y)


def solve_balanced_procrustes(x: Tensor, y: Tensor) -> Maps:
    """Fit a rotation to the whitened vectors, so that a few high-variance directions do not dominate it."""
    x, y = x - x.mean(dim=0), y - y.mean(dim=0)
    return compute_polar_factor(compute_whitening(x) @ x.T @ y @ compute_whitening(y)), make_identity(y)


def solve_least_squares(x: Tensor, y: Tensor) -> Maps:
    """Fit a linear regression (Mikolov et al. 2013), with the shrinkage of `compute_covariance` as its ridge."""
    return torch.linalg.solve(compute_covariance(x), x.T @ y / len(x)), make_identity(y)


def solve_cca(x: Tensor, y: Tensor) -> Maps:
    """Fit CCA (Faruqui and Dyer 2014), and map back into the pivot's space (Ammar et al. 2016)."""
    x_axes, y_axes, _, _ = _compute_canonical_axes(x, y)
    return x_axes @ torch.linalg.pinv(y_axes), make_identity(y)


def solve_reweighted(x: Tensor, y: Tensor) -> Maps:
    """Whiten, rotate, and weight each axis by its correlation (Artetxe et al. 2018a), without de-whitening."""
    x_axes, y_axes, correlations, back_rotation = _compute_canonical_axes(x, y)
    return x_axes * correlations @ back_rotation, y_axes * correlations @ back_rotation
