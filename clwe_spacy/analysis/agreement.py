"""Inter-rater agreement coefficients. Each is None if all labels are equal, since it is then undefined."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from statistics import pvariance
from typing import Any


def compute_cohen_kappa(confusion: Counter[tuple[str, str]]) -> float | None:
    """Return Cohen's (1960) kappa from the count of each pair of labels in `confusion`."""
    from sklearn.metrics import cohen_kappa_score

    first_labels, second_labels = zip(*confusion, strict=True)
    if len({*first_labels, *second_labels}) < 2:
        return None
    # scikit-learn builds a dense matrix. Merging the labels that only one rater used shrinks it, and preserves kappa.
    codes = {label: code for code, label in enumerate(sorted(set(first_labels) & set(second_labels)))}
    first_codes = [codes.get(label, -1) for label in first_labels]
    second_codes = [codes.get(label, -2) for label in second_labels]
    return float(cohen_kappa_score(first_codes, second_codes, sample_weight=list(confusion.values())))


def compute_krippendorff_alpha(units: Iterable[Sequence[Any]], *, interval: bool = False) -> float | None:
    """Return Krippendorff's (2011) alpha. Each of `units` lists the labels of one item, from any number of raters.

    Labels are nominal, or numbers on an interval scale if `interval` is true.
    """
    compute_disagreement = _sum_squared_distances if interval else _count_unequal_pairs
    pairable_units = [unit for unit in units if len(unit) > 1]
    labels = [label for unit in pairable_units for label in unit]
    if len(set(labels)) < 2:
        return None
    observed = sum(compute_disagreement(unit) / (len(unit) - 1) for unit in pairable_units)
    expected = compute_disagreement(labels) / (len(labels) - 1)
    return 1 - observed / expected


def _count_unequal_pairs(labels: Sequence[Hashable]) -> float:
    return len(labels) ** 2 - sum(count**2 for count in Counter(labels).values())


def _sum_squared_distances(numbers: Sequence[float]) -> float:
    """Return the sum over all ordered pairs of `numbers`."""
    return 2 * len(numbers) ** 2 * pvariance(numbers)
