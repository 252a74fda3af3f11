"""What the annotation tools share: a record embedded in each exported item, and majority voting among raters."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from clwe_spacy.core.errors import PathLike, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import CORRECTION, Label, Record, as_label_list
from parsers.tables.cells import normalize_built_in_label, normalize_name

EMBEDDED_RECORD_KEY = "clwe"
SHAPE_ERRORS = (AttributeError, LookupError, TypeError)  # raised by code that reads JSON of an unexpected shape


def serialize_without_text(record: Record) -> dict[str, Any]:
    """Return the JSON object to store under EMBEDDED_RECORD_KEY."""
    return {name: value for name, value in record.to_dict().items() if name != "text"}


def match_task_name(name: str, tasks: Iterable[str]) -> str:
    """Return the first of `tasks` that equals `name` regardless of case, or else `name`."""
    return next((task for task in tasks if normalize_name(task) == normalize_name(name)), name)


def convert_choices_to_label(record: Record, task: str, choices: list[str]) -> Label:
    """Return a single choice as a string, unless `record` shows that `task` is multi-label."""
    is_multi_label = isinstance(record.labels.get(task, record.predicted.get(task)), list)
    return choices if is_multi_label or len(choices) != 1 else normalize_built_in_label(task, choices[0])


def compute_majority(votes: Iterable[Label]) -> Label | None:
    """Return the most frequent of `votes`, or None for a tie. Of lists, return the names in more than half."""
    votes = list(votes)
    if any(isinstance(vote, list) for vote in votes):
        counts = Counter(name for vote in votes for name in dict.fromkeys(as_label_list(vote)))
        majority_names = [name for name, count in counts.items() if 2 * count > len(votes)]
        return majority_names if majority_names or not counts else None
    first, *others = Counter(votes).most_common(2)
    return None if others and others[0][1] == first[1] else first[0]


def set_voted_label(record: Record, task: str, label: Label | None) -> None:
    """Set the label of `task`, or remove it if `label` is None. Replacing a rule's label counts as a correction."""
    if label is None:
        record.labels.pop(task, None)
        record.rules.pop(task, None)
    else:
        record.labels[task] = label
        if task in record.rules:
            record.rules[task] = CORRECTION


def report_ties(tie_counts: Mapping[str, int], path: PathLike | None) -> None:
    """Warn of each task in `tie_counts` that has records without a majority."""
    for task, count in tie_counts.items():
        if count:
            problem = format_count(count, "record[s] [has|have] no label")
            warn(f"{problem} for {task}, because the annotators' votes are tied. Their labels are in raters.", path)
