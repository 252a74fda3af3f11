"""The rule interface: a rule is a named function that takes one item and returns a label, or None to abstain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from clwe_spacy.records.record import Label, Record


@dataclass(slots=True, eq=False)
class Item:
    """The argument of a rule: a record, with the parameters and the task of the rule set."""

    record: Record
    parameters: Mapping[str, Any]
    task: str = field(default="", kw_only=True)

    @property
    def text(self) -> str:
        return self.record.text


@dataclass(slots=True)
class Verdict:
    """A label with side effects. A rule that has none can return the label itself.

    Args:
        label: The label.
        meta: Values to add to the record's `meta`.
        removes: In a dialogue, utterances that the labelled one absorbs without their words.
        merges: In a dialogue, utterances whose words are appended to the labelled one.

    >>> from clwe_spacy import Record, label
    >>> def shouts(item):
    ...     return Verdict("high", {"signs": item.text.count("!")}) if "!" in item.text else None
    >>> record = next(label([Record("Hilfe!!")], [shouts], task="urgency"))
    >>> record.labels, record.meta
    ({'urgency': 'high'}, {'signs': 2})
    """

    label: Label
    meta: Mapping[str, Any] | None = None
    removes: Sequence[Any] = ()
    merges: Sequence[Any] = ()


Rule = Callable[[Any], Verdict | Label | None]


def get_rule_name(rule: Rule) -> str:
    """Return the name under which `rule` appears in `Record.rules`: its function name with hyphens."""
    return getattr(rule, "__name__", type(rule).__name__).strip("_<>").replace("_", "-")


@dataclass(frozen=True)
class Rules:
    """An ordered list of rules. The first that does not abstain determines the label.

    Args:
        name: The name of the rule set.
        task: The key of the labels in `Record.labels`.
        rules: The rules.
        default: The rule name and label for a record on which all rules abstain.
        output_keys: The `meta` keys that the rules set. Relabelling clears them.
        labels_by_rule: The label of each rule that always returns the same one. A different label was edited.
        stores_label_in_name: Whether the rule name includes the label, as in `stars:positive`, to detect edits.
    """

    name: str
    task: str
    rules: Sequence[Rule]
    _: KW_ONLY
    default: tuple[str, Label] | None = None
    output_keys: Sequence[str] = ()
    labels_by_rule: Mapping[str, Label] = field(default_factory=dict)
    stores_label_in_name: bool = False

    def is_manual(self, record: Record, task: str) -> bool:
        """Return whether a person gave the label of `record` for `task`, or changed the one that its rule gave."""
        if task not in record.labels or record.is_given(task):
            return task in record.labels
        return record.labels[task] != self.get_rule_label(record, task)

    def get_rule_label(self, record: Record, task: str) -> Label:
        """Return the label that the rule of `record` gave for `task`, or else its current label if that is unknown."""
        rule_name = record.rules[task]
        return self.labels_by_rule.get(rule_name, rule_name.partition(":")[2] or record.labels[task])
