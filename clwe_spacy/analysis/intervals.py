"""95% confidence intervals for descriptive statistics. All of them assume independent observations.

scipy is imported inside the functions, so that a command that needs no interval does not load it.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

Interval = tuple[float, float]

_TAIL_PROBABILITY = 0.025  # on each side
_Z = NormalDist().inv_cdf(1 - _TAIL_PROBABILITY)


def compute_proportion_interval(success_count: int, trial_count: int) -> Interval:
    """Return Wilson's (1927) score interval for `success_count / trial_count`."""
    centre = success_count + _Z**2 / 2
    margin = _Z * math.sqrt(success_count * (trial_count - success_count) / trial_count + _Z**2 / 4)
    denominator = trial_count + _Z**2
    return max((centre - margin) / denominator, 0.0), min((centre + margin) / denominator, 1.0)


def compute_rate_interval(event_count: int, duration: float) -> Interval:
    """Return the exact Poisson interval (Garwood 1936) for `event_count / duration`."""
    from scipy.special import gammaincinv

    low = gammaincinv(event_count, _TAIL_PROBABILITY) if event_count else 0
    return float(low / duration), float(gammaincinv(event_count + 1, 1 - _TAIL_PROBABILITY) / duration)


def compute_median_interval(values: Sequence[float]) -> Interval | None:
    """Return the distribution-free interval between two order statistics, or None for fewer than six `values`."""
    from scipy.special import bdtr

    rank = int((bdtr(range(len(values) // 2), len(values), 0.5) <= _TAIL_PROBABILITY).sum()) if values[1:] else 0
    sorted_values = sorted(values)
    return (float(sorted_values[rank - 1]), float(sorted_values[-rank])) if rank else None


def compute_mean_interval(values: Sequence[float]) -> Interval | None:
    """Return Student's t interval for the mean, or None for fewer than two `values`."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    margin = float(stdtrit(len(values) - 1, 1 - _TAIL_PROBABILITY)) * stdev(values) / math.sqrt(len(values))
    return fmean(values) - margin, fmean(values) + margin
