"""The L-BFGS minimiser, and thread limits for training."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

_MAX_ITERATIONS = 100  # the losses are convex and preconditioned, and usually converge in a third of these
_TOLERANCE = 1e-6  # on the relative change of the loss; the precision of float32 features


def minimise(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    initial_parameters: np.ndarray,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    *,
    tolerance: float = _TOLERANCE,
) -> tuple[np.ndarray, float]:
    """Return the minimiser and the minimum of `objective`, which returns a value and its gradient."""
    from scipy.optimize import minimize

    options = {"maxiter": _MAX_ITERATIONS, "ftol": tolerance}
    result = minimize(objective, initial_parameters, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return result.x, float(result.fun)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread. On training's small matrices, more threads spin-wait and are slower under load."""
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded before it can be limited)

    with threadpool_limits(limits=1, user_api="blas"):
        yield


@contextmanager
def limit_torch_threads(enabled: bool = True) -> Iterator[None]:
    """Use one torch thread inside the context, if `enabled` is true and torch is imported."""
    torch = sys.modules.get("torch")
    if torch is None or not enabled:
        yield
        return
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
