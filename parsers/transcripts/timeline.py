"""Searches a sorted list of time intervals."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from operator import itemgetter

_MIN_COUNTERPART_IOU = 0.5  # above this, an interval has at most one counterpart on a tier
_BOUNDARY_TOLERANCE_SECONDS = 0.1  # two annotators rarely disagree about a boundary by more


class Timeline:
    """An index over `intervals`, which are sorted by start and may overlap. Methods return indices into them."""

    def __init__(self, intervals: Sequence[tuple[float, float]]) -> None:
        self.intervals = intervals
        self._starts = list(map(itemgetter(0), intervals))
        self._max_ends = list(accumulate(map(itemgetter(1), intervals), max))

    def find_largest_overlap(self, start: float, end: float, *, max_start: float | None = None) -> int | None:
        """Return the interval that overlaps `start` to `end` most, or contains that point. The earliest wins a tie.

        Intervals that start after `max_start` are excluded.
        """
        stop_index = bisect_left(self._starts, end) if start < end else bisect_right(self._starts, end)
        if max_start is not None:
            stop_index = min(stop_index, bisect_right(self._starts, max_start))
        best_index, max_overlap = None, -1.0
        for index in range(bisect_right(self._max_ends, start), stop_index):
            other_start, other_end = self.intervals[index]
            if other_end > start and (overlap := min(end, other_end) - max(start, other_start)) > max_overlap:
                best_index, max_overlap = index, overlap
                if overlap >= end - start:
                    break
        return best_index

    def find_preceding(self, time: float) -> int | None:
        """Return the interval that ends last among those that start at or before `time`."""
        started_count = bisect_right(self._starts, time)
        return bisect_left(self._max_ends, self._max_ends[started_count - 1]) if started_count else None

    def find_nearest(self, start: float, end: float) -> int | None:
        """Return the interval with the smallest gap before `start` or after `end`."""
        previous_index, next_index = self.find_preceding(start), bisect_right(self._starts, start)
        if next_index == len(self.intervals):
            return previous_index
        if previous_index is None or self._starts[next_index] - end < start - self.intervals[previous_index][1]:
            return next_index
        return previous_index

    def find_intersecting(self, start: float, end: float) -> list[int]:
        """Return all intervals that have at least one point in common with `start` to `end`."""
        candidates = range(bisect_left(self._max_ends, start), bisect_right(self._starts, end))
        return [index for index in candidates if self.intervals[index][1] >= start]

    def find_counterparts(self, start: float, end: float) -> list[int]:
        """Return the intervals that equal `start` to `end` except for shifted boundaries, the most similar first."""
        candidates = self.find_intersecting(start - _BOUNDARY_TOLERANCE_SECONDS, end + _BOUNDARY_TOLERANCE_SECONDS)
        ious = {index: compute_iou(self.intervals[index], (start, end)) for index in candidates}
        return sorted((index for index in candidates if ious[index] > _MIN_COUNTERPART_IOU), key=lambda i: -ious[i])


def compute_iou(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Return the intersection over union. Both intervals are widened by the tolerance, so that points can match."""
    intersection = min(first[1], second[1]) - max(first[0], second[0]) + _BOUNDARY_TOLERANCE_SECONDS
    union = max(first[1], second[1]) - min(first[0], second[0]) + _BOUNDARY_TOLERANCE_SECONDS
    return max(intersection, 0) / union
