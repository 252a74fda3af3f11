"""The labels of several raters for one task, and their agreement."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from clwe_spacy.analysis.agreement import compute_cohen_kappa, compute_krippendorff_alpha
from clwe_spacy.analysis.intervals import Interval, compute_proportion_interval
from clwe_spacy.core.formatting import format_count
from clwe_spacy.core.text_tables import format_table
from clwe_spacy.records.record import Label, Record, as_label_list
from clwe_spacy.text.numbers import parse_finite_number

_MAX_PRINTED_CONFUSIONS = 30
_MAX_PRINTED_CHARACTERS = 100  # per text


class RatedRecord(NamedTuple):
    """A record with its `labels` by rater. `rules` has the rule of each rater whose label a rule assigned."""

    record: Record
    labels: dict[str, Label]
    rules: dict[str, str]

    @property
    def majority(self) -> Label | None:
        """The label of more than half of the raters, and of at least two."""
        return _find_majority(list(self.labels.values())) if len(self.labels) > 1 else None

    @property
    def manual_label(self) -> Label | None:
        """The label of more than half of the raters who did not use a rule."""
        return _find_majority([label for rater, label in self.labels.items() if rater not in self.rules])


class RulePrecision(NamedTuple):
    """How many of a rule's labels were `checked` by a person, and how many of those are `correct`."""

    rater: str
    rule: str
    label: str
    checked: int
    correct: int
    precision: float
    interval: Interval


@dataclass
class RaterPair:
    """The raters `a` and `b`, on the records that both labelled. `confusion` counts their pairs of labels."""

    a: str
    b: str
    confusion: Counter[tuple[str, str]]
    only_in_a: int
    only_in_b: int

    @property
    def compared(self) -> int:
        return self.confusion.total()

    @property
    def agreement(self) -> float:
        return sum(count for (first, second), count in self.confusion.items() if first == second) / self.compared

    @cached_property
    def kappa(self) -> float | None:
        return compute_cohen_kappa(self.confusion)

    def to_dict(self) -> dict[str, Any]:
        names = ("a", "b", "compared", "agreement", "kappa", "only_in_a", "only_in_b")
        return {name: getattr(self, name) for name in names}


class Comparison:
    """The agreement of all raters on one task.

    Attributes:
        raters: The raters' names.
        compared: The number of records that have labels from at least two raters.
        rated_once: The number of records that have one label.
        other_text: How many of those have the id or time of another source's record, but a different text.
        open: The number of records that have no majority label.
        differences: The records on which the raters disagree.
        pairs: The agreement of each two raters.
        krippendorff_alpha: Nominal, or interval if the labels are numbers rather than strings.
        interval_alpha: The interval alpha if all labels are numerals, which may be classes or a scale; else None.
        rule_precision: For each rule, its precision on the records that also have a person's label.
    """

    def __init__(self, task: str, records: list[RatedRecord], raters: Sequence[str], text_mismatch_count: int) -> None:
        label_counts = Counter(rater for record in records for rater in record.labels)
        shared_records = [record for record in records if len(record.labels) > 1]
        label_names = [{rater: _format_label(label) for rater, label in item.labels.items()} for item in shared_records]
        self.task, self.other_text = task, text_mismatch_count
        self.raters = [rater for rater in raters if label_counts[rater]]
        self.pairs = _build_pairs(label_names, self.raters, label_counts)
        self.compared, self.rated_once = len(shared_records), len(records) - len(shared_records)
        self.differences = [
            record for record, names in zip(shared_records, label_names, strict=True) if len(set(names.values())) > 1
        ]
        self.open = self.rated_once + sum(record.majority is None for record in self.differences)
        self.rule_precision = _compute_rule_precision(shared_records)
        units = [list(record.labels.values()) for record in shared_records]
        is_numeric = all(isinstance(label, int | float) for unit in units for label in unit)
        if not is_numeric:
            units = [list(names.values()) for names in label_names]
        self.krippendorff_alpha = compute_krippendorff_alpha(units, interval=is_numeric)
        self.interval_alpha = _compute_interval_alpha(units)

    @property
    def agreement(self) -> float:
        """The fraction of the compared records on which all raters agree."""
        return 1 - len(self.differences) / self.compared

    @property
    def kappa(self) -> float | None:
        """The mean of Cohen's kappa over `pairs`."""
        kappas = [pair.kappa for pair in self.pairs if pair.kappa is not None]
        return fmean(kappas) if kappas else None

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form. With two raters it includes their pair's keys, and calls the raters `a` and `b`."""
        names = ("task", "raters", "compared", "agreement", "krippendorff_alpha", "interval_alpha", "kappa")
        result = {name: getattr(self, name) for name in (*names, "rated_once", "other_text", "open")}
        result["pairs"] = [pair.to_dict() for pair in self.pairs]
        result["rule_precision"] = [row._asdict() for row in self.rule_precision]
        raters_by_key = dict(zip("ab", self.raters, strict=True)) if len(self.raters) == 2 else {}
        result["differences"] = [
            {"id": item.record.id, "text": item.record.text, "labels": item.labels, "majority": item.majority}
            | {key: item.labels[rater] for key, rater in raters_by_key.items()}
            | {f"rule_{key}": item.rules.get(rater) for key, rater in raters_by_key.items()}
            for item in self.differences
        ]
        return result | (result["pairs"][0] if raters_by_key else {})

    def __str__(self) -> str:
        return "\n\n".join(["\n".join(self._format_summary()), *self._format_tables()])

    def _format_summary(self) -> Iterator[str]:
        scope = f"{format_count(self.compared, 'record[s] compared')} among {len(self.raters)} raters"
        alpha, interval_alpha = map(_format_coefficient, (self.krippendorff_alpha, self.interval_alpha))
        if self.interval_alpha is not None and interval_alpha != alpha:
            alpha += f" for classes, or {interval_alpha} if the numbers are a scale"
        yield f"{self.task}: {scope}, agreement {self.agreement:.1%}, Krippendorff's alpha {alpha}"
        rows = [
            (pair.a, pair.b, pair.compared, f"{pair.agreement:.1%}", _format_coefficient(pair.kappa))
            for pair in self.pairs
        ]
        yield format_table([("rater", "rater", "records", "agreement", "Cohen's kappa"), *rows])
        if self.rated_once:
            mismatches = f"; {self.other_text:,} of them have a different text in another source"
            yield f"not compared: {self.rated_once:,} labelled by one rater alone{mismatches * bool(self.other_text)}"
            if self.krippendorff_alpha is None:
                yield "If the raters marked only some records, name the label of the rest with --unmarked."

    def _format_tables(self) -> Iterator[str]:
        rows: list[tuple[Any, ...]]
        if self.rule_precision:
            rows = [
                (*row[:-2], f"{row.precision:.1%}", "{:.1%} to {:.1%}".format(*row.interval))
                for row in self.rule_precision
            ]
            table = format_table([(*RulePrecision._fields[:-1], "95% interval"), *rows])
            yield f"Precision on the records that a person accepted or corrected:\n{table}"
        if len(self.raters) == 2:
            rows = [(*labels, count) for labels, count in self.pairs[0].confusion.most_common(_MAX_PRINTED_CONFUSIONS)]
            yield format_table([(*self.raters, "records"), *rows])
        if self.differences:
            rows = [
                (
                    item.record.id,
                    *(_format_label(item.labels.get(rater, "-")) for rater in self.raters),
                    " ".join(item.record.text.split())[:_MAX_PRINTED_CHARACTERS],
                )
                for item in self.differences
            ]
            yield f"{format_count(len(rows), 'differ[s|]:')}\n{format_table([('id', *self.raters, 'text'), *rows])}"


def _build_pairs(label_names: list[dict[str, str]], raters: list[str], label_counts: Counter[str]) -> list[RaterPair]:
    """Return the pairs of `raters` that share a record. `label_names` has each record's labels by rater."""
    indices = {rater: index for index, rater in enumerate(raters)}
    confusions: dict[tuple[str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for names in label_names:
        for first, second in combinations(sorted(names, key=indices.__getitem__), 2):
            confusions[first, second][names[first], names[second]] += 1
    pairs = [
        RaterPair(a, b, confusion, label_counts[a] - confusion.total(), label_counts[b] - confusion.total())
        for (a, b), confusion in confusions.items()
    ]
    return sorted(pairs, key=lambda pair: (indices[pair.a], indices[pair.b]))


def _compute_rule_precision(records: list[RatedRecord]) -> list[RulePrecision]:
    checked_counts, correct_counts = Counter[tuple[str, str, str]](), Counter[tuple[str, str, str]]()
    for record in records:
        if record.rules and (manual_label := record.manual_label) is not None:
            for rater, rule in record.rules.items():
                label = _format_label(record.labels[rater])
                checked_counts[rater, rule, label] += 1
                correct_counts[rater, rule, label] += label == _format_label(manual_label)
    counts = ((key, total, correct_counts[key]) for key, total in sorted(checked_counts.items()))
    return [
        RulePrecision(*key, total, correct, correct / total, compute_proportion_interval(correct, total))
        for key, total, correct in counts
    ]


def _find_majority(labels: list[Label]) -> Label | None:
    """Return the label that makes up more than half of `labels`, if there is one."""
    names = list(map(_format_label, labels))
    return next((labels[names.index(name)] for name, count in Counter(names).items() if 2 * count > len(names)), None)


def _compute_interval_alpha(units: list[list[Any]]) -> float | None:
    if any(parse_finite_number(label) is None for unit in units for label in unit):
        return None
    return compute_krippendorff_alpha([list(map(parse_finite_number, unit)) for unit in units], interval=True)


def _format_label(label: Label) -> str:
    return label if isinstance(label, str) else ", ".join(sorted(as_label_list(label))) or "(none)"


def _format_coefficient(coefficient: float | None) -> str:
    return "undefined" if coefficient is None else f"{coefficient:.3f}"
