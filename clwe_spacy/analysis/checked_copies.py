"""Rule-labelled files in which a person has edited labels, such as a sample that was checked in a spreadsheet."""

from collections import Counter
from dataclasses import replace

from clwe_spacy.core.errors import log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import BUILT_IN_LABELS, CORRECTION, Label, Record
from labelling_rules.corrections_only import NONE


def accept_edited_labels(records: list[Record], source_name: str) -> list[Record] | None:
    """Return `records` with each label of an edited task as a person's, or None if no rule's label was edited.

    A label that neither the rules nor the task have is no sign of an edit, because `label_map` also makes those.
    """
    rule_labels = [_get_rule_labels(record) for record in records]
    known_labels = {(task, str(label)) for labels in rule_labels for task, label in labels.items()}
    known_labels |= {(task, label) for task, labels in BUILT_IN_LABELS.items() for label in labels}
    edit_counts = Counter(
        task
        for record, labels in zip(records, rule_labels, strict=True)
        for task, label in labels.items()
        if record.labels[task] != label and (task, str(record.labels[task])) in known_labels
    )
    if not edit_counts:
        return None
    for task, count in edit_counts.items():
        subject = format_count(count, "label[s] of a rule [was|were] edited")
        log.info("%s: %s, so all its other %s labels count as checked and accepted", source_name, subject, task)
    return [
        replace(record, rules=record.rules | dict.fromkeys(record.rules.keys() & edit_counts, CORRECTION))
        for record in records
    ]


def restore_rule_labels(records: list[Record]) -> list[Record]:
    """Return `records` with only the labels that their rules gave."""
    return [replace(record, labels=_get_rule_labels(record), raters={}) for record in records]


def _get_rule_labels(record: Record) -> dict[str, Label]:
    return {task: NONE.get_rule_label(record, task) for task in record.labels if not record.is_given(task)}
