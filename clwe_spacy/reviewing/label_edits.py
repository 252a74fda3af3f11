"""Adding, renaming, merging and removing the labels of a running `teach`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Label, Record, as_label_list
from clwe_spacy.reviewing.label_scheme import LabelScheme, fold_case

_MAX_NAME_CHARACTERS = 200  # a label is a button's caption

Renames = Mapping[str, str | None]  # from a case-folded label name to its new name, or to None if it is removed


@dataclass(frozen=True)
class LabelEdit:
    """Replaces `old_name` by `new_name`. With no `old_name` it adds a label, and with no `new_name` it removes one.

    If `new_name` exists already, the two labels are merged.
    """

    old_name: str | None
    new_name: str | None

    def apply_to_scheme(self, scheme: LabelScheme) -> LabelScheme:
        """Return `scheme` with the edited labels. A renamed label keeps its index, and so its key."""
        if scheme.is_numeric:
            raise ClweError(f"the labels of {scheme.name!r} are numbers, and cannot be edited.")
        names = scheme.get_names()
        if self.old_name is not None and self.old_name not in names:
            raise ClweError(f"old_name must be one of {names}, got {self.old_name[:80]!r}. Reload the page.")
        if self.new_name is not None and not (0 < len(self.new_name.strip()) <= _MAX_NAME_CHARACTERS):
            raise ClweError(f"A label's name must have 1 to {_MAX_NAME_CHARACTERS} characters.")
        other_names = [name for name in names if name != self.old_name]
        is_new = self.new_name is not None and fold_case(self.new_name) not in map(fold_case, other_names)
        if is_new:
            index = len(names) if self.old_name is None else names.index(self.old_name)
            other_names.insert(index, str(self.new_name).strip())
        elif self.old_name is None:
            raise ClweError(f"The label {self.new_name!r} exists already.")
        if len(other_names) < scheme.min_label_count:
            raise ClweError(f"The task needs at least {scheme.min_label_count} labels. Add another one first.")
        return replace(scheme, labels=other_names)

    def get_renames(self, edited_scheme: LabelScheme) -> Renames:
        """Return this edit as renames, with `new_name` in the spelling of `edited_scheme`."""
        if self.old_name is None:
            return {}
        return {fold_case(self.old_name): self.new_name and edited_scheme.normalize_name(self.new_name)}


def compose_renames(first: Renames, second: Renames) -> Renames:
    """Return the renames that have the effect of `first` followed by `second`."""
    return {**second, **{old: new and second.get(fold_case(new), new) for old, new in first.items()}}


def rename_label(label: Label | None, renames: Renames) -> Label | None:
    """Return `label` after `renames`. A list loses its removed names, and a removed single label becomes None."""
    if isinstance(label, list):
        return list(dict.fromkeys(new for name in label if (new := renames.get(fold_case(name), name))))
    return renames.get(fold_case(label), label) if isinstance(label, str) else label


def rename_record_labels(record: Record, task: str, renames: Renames) -> Record:
    """Return `record` with `renames` applied to its label and votes for `task`. An affected prediction is dropped."""
    if not renames:
        return record
    record = record.copy()
    if (label := rename_label(record.labels.get(task), renames)) is not None:
        record.labels[task] = label
    else:
        record.labels.pop(task, None)
        record.rules.pop(task, None)
    if task in record.raters:
        votes = ((rater, rename_label(vote, renames)) for rater, vote in record.raters[task].items())
        record.raters[task] = {rater: vote for rater, vote in votes if vote is not None}
    predicted_names = [*as_label_list(record.predicted.get(task)), *record.scores.get(task, ())]
    if any(fold_case(name) in renames for name in predicted_names):
        record.predicted.pop(task, None)
        record.scores.pop(task, None)
    return record
