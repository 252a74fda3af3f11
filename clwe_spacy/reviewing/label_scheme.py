"""The tasks of a review page, and the labels that it offers for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import BUILT_IN_LABELS, Label, Record, as_label_list, make_missing_task_error
from clwe_spacy.text.numbers import parse_finite_number
from parsers.options import split_names

_MAX_NUMERIC_CHOICES = 20  # a numeric task with more distinct values is not a rating scale, and gets no choices


@dataclass
class LabelScheme:
    """The task `name` and its `labels`, in the order of their number keys."""

    name: str
    labels: list[str] | list[float]
    is_multi_label: bool = False
    is_numeric: bool = False

    def __post_init__(self) -> None:
        self._spellings = {fold_case(name): name for name in self.labels if isinstance(name, str)}

    @property
    def min_label_count(self) -> int:
        return 1 if self.is_multi_label else 2

    def get_names(self) -> list[str]:
        """Return `labels` as strings."""
        return [as_label_list(label)[0] for label in self.labels]

    def normalize_name(self, name: str) -> str:
        """Return the entry of `labels` that equals `name` apart from case, or else `name`."""
        return self._spellings.get(fold_case(name), name)

    def normalize_label(self, label: Label) -> Label:
        """Return `label` in this scheme's spelling and type."""
        if self.is_numeric:
            number = parse_finite_number(label)
            return label if number is None else number
        names = list(map(self.normalize_name, as_label_list(label)))
        return names if self.is_multi_label else names[0]

    def to_dict(self) -> dict[str, object]:
        flags = {"isMultiLabel": self.is_multi_label, "isNumeric": self.is_numeric}
        return {"name": self.name, "labels": self.labels, **flags}


def parse_label_names(labels: Sequence[str]) -> list[str]:
    """Return the names in `labels`, which may also be one comma-separated string."""
    if isinstance(labels, str):
        return list(split_names(labels))
    return [name for label in labels for name in as_label_list(label)]


def build_label_schemes(
    records: Iterable[Record], task: str | None, labels: Sequence[str], is_multi_label: bool
) -> list[LabelScheme]:
    """Return the scheme of each task of `records`, or only that of `task`, whose choices start with `labels`."""
    labels = parse_label_names(labels)
    if (labels or is_multi_label) and not task:
        option = "labels" if labels else "several"
        raise ClweError(f"{option} (--{option}) needs task (--task), the name of the task to label.")
    gold_labels: dict[str, list[Label]] = defaultdict(list, {task: []} if task and labels else {})
    predicted_labels: dict[str, list[Label]] = defaultdict(list)
    for record in records:
        for name, label in _iter_labels_and_votes(record):
            gold_labels[name].append(label)
        for name, prediction in record.predicted.items():
            predicted_labels[name] += [*record.scores.get(name, ()), *([] if prediction is None else [prediction])]
    task_names = list(gold_labels | predicted_labels)
    if task and task not in task_names:
        raise ClweError(f"{make_missing_task_error(task, task_names)} For a new task, give --labels one,other.")
    if not task_names:
        raise ClweError(
            "these records have no labels. Name a table's label column with --task, a dialogue's laughter "
            "with --laughter-mark, or a new task with --task NAME --labels one,other."
        )
    return [
        _build_scheme(name, gold_labels[name], predicted_labels[name], labels, is_multi_label)
        for name in ([task] if task else task_names)
    ]


def _iter_labels_and_votes(record: Record) -> Iterator[tuple[str, Label]]:
    yield from record.labels.items()
    for task, votes in record.raters.items():
        yield from ((task, label) for label in votes.values())


def _build_scheme(
    task: str, gold_labels: list[Label], predicted_labels: list[Label], first_names: Sequence[str], is_multi_label: bool
) -> LabelScheme:
    all_labels = gold_labels + predicted_labels
    if any(isinstance(label, int | float) for label in all_labels):
        values = (parse_finite_number(label) for label in (*first_names, *gold_labels))
        numbers = sorted({value for value in values if value is not None})
        return LabelScheme(task, numbers if len(numbers) <= _MAX_NUMERIC_CHOICES else [], is_numeric=True)
    counts = Counter(name for label in gold_labels for name in as_label_list(label))
    names = [name for name, _ in counts.most_common()]
    names += [name for label in predicted_labels for name in as_label_list(label)]
    if not first_names and set(names) <= set(BUILT_IN_LABELS.get(task, ())):
        names += BUILT_IN_LABELS.get(task, ())
    spellings: dict[str, str] = {}  # that of `first_names`, or else the most frequent, as in training
    for name in (*first_names, *names):
        spellings.setdefault(fold_case(name), name)
    ordered_names = (*first_names, *sorted(spellings.values(), key=make_natural_sort_key))
    choices = list(dict.fromkeys(spellings[fold_case(name)] for name in ordered_names))
    return LabelScheme(task, choices, is_multi_label or any(isinstance(label, list) for label in all_labels))


def fold_case(name: str) -> str:
    return name.strip().casefold()


def make_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a key that sorts the numbers in `name` by value, so that r2 precedes r10."""
    segments = re.split(r"([0-9]{1,18})", name.casefold())
    return [int(segment) if index % 2 else segment for index, segment in enumerate(segments)], name
