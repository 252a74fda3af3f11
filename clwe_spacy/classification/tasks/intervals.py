"""Bootstrap confidence intervals."""

from collections.abc import Callable, Mapping

import numpy as np

_RESAMPLE_COUNT = 500  # the bounds then vary by about a tenth of the interval's width


def bootstrap_intervals(metrics: Mapping[str, Callable[[np.ndarray], float]], size: int) -> dict[str, list[float]]:
    """Return the 95% percentile interval of each of `metrics`, which takes the resampled counts of `size` texts."""
    rng = np.random.default_rng(0)
    samples = []
    for _ in range(_RESAMPLE_COUNT):
        counts = np.bincount(rng.integers(size, size=size), minlength=size).astype(np.float64)
        samples.append([metric(counts) for metric in metrics.values()])
    return dict(zip(metrics, np.percentile(samples, [2.5, 97.5], axis=0).T.tolist(), strict=True))
