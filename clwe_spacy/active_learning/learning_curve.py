"""The learning curve: estimated accuracy by label count, and the effect of the latest labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from clwe_spacy.active_learning.known_labels import decide_labels, infer_task
from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.records.record import Label

_MIN_STEP_LABELS = 10  # between two points
_MAX_POINTS = 16  # the step doubles whenever there would be more
_MAX_SAMPLE_ROWS = 2000  # the sample of the pool on which accuracy is estimated
_RECENT_FRACTION = 0.2  # of the labels, whose effect on the predictions is reported
_Z_95 = 1.96  # the standard normal quantile of a two-sided 95% interval


class Estimate(NamedTuple):
    """The estimated accuracy of a head, and its predicted labels for the pool's sample."""

    accuracy: float
    labels: list[Label]


@dataclass
class LearningCurve:
    """`points` are (label count, accuracy). The last `recent_count` labels changed `changed_fraction` of the
    predictions."""

    points: list[tuple[int, float]] = field(default_factory=list)
    recent_count: int = 0
    changed_fraction: float | None = None

    @classmethod
    def from_labels(
        cls, pool: Pool, rows: np.ndarray, labels: Sequence[Label], cache: dict[int, Estimate | None] | None = None
    ) -> Self:
        """Estimate the curve for the `labels` of these `rows` of `pool`, which are in labelling order.

        `cache` keeps the estimates of unchanged prefixes of `labels` between calls on one `pool`.
        """
        step = _MIN_STEP_LABELS
        while len(rows) > step * _MAX_POINTS:
            step *= 2
        sizes = [*range(step, len(rows), step), len(rows)] if len(rows) >= step else []
        cache = {} if cache is None else cache
        keys = {size: hash((rows[:size].tobytes(), repr(labels[:size]))) for size in sizes}
        results = {
            key: cache[key] if key in cache else _fit_and_estimate(pool, rows[:size], labels[:size])
            for size, key in keys.items()
        }
        cache.clear()
        cache.update(results)
        estimates = {size: estimate for size, key in keys.items() if (estimate := results[key])}
        curve = cls([(size, estimate.accuracy) for size, estimate in estimates.items()])
        if previous_sizes := [size for size in estimates if size <= (1 - _RECENT_FRACTION) * len(rows)]:
            pairs = zip(estimates[previous_sizes[-1]].labels, estimates[len(rows)].labels, strict=True)
            curve.recent_count = len(rows) - previous_sizes[-1]
            curve.changed_fraction = float(np.mean([old != new for old, new in pairs]))
        return curve

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% Wilson interval of the last point's accuracy, with its label count as the sample size."""
        count, accuracy = self.points[-1]
        correction = _Z_95**2 / count
        radius = (correction * (accuracy * (1 - accuracy) + correction / 4)) ** 0.5
        midpoint = accuracy + correction / 2
        return (midpoint - radius) / (1 + correction), (midpoint + radius) / (1 + correction)


def estimate_accuracy(pool: Pool, head: PoolHead) -> Estimate:
    """Estimate the accuracy of `head` on `pool` as its mean calibrated confidence on a fixed sample.

    Leave-one-out accuracy would be far too low, because active learning selects hard texts. The leave-one-out
    predictions are still valid for calibration, which is how `head` uses them.
    """
    sample_rows = np.random.default_rng(0).permutation(np.flatnonzero(pool.readable))[:_MAX_SAMPLE_ROWS]
    task, logits = head.task, head.compute_logits(pool.features[sample_rows])
    labels = decide_labels(task, task.apply_inverse_link(logits))
    return Estimate(float(np.exp(-task.compute_loss(logits, task.encode_targets(labels))).mean()), labels)


def _fit_and_estimate(pool: Pool, rows: np.ndarray, labels: Sequence[Label]) -> Estimate | None:
    if not (task := infer_task("", labels)):
        return None
    head = PoolHead.fit(task, pool.features[rows], task.encode_targets(labels), pool.groups[rows])
    return estimate_accuracy(pool, head)
