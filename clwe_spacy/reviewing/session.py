"""The records of one run of `teach`, the decisions on them, and the edits of its labels."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import CORRECTION, Label, Record, as_label_list
from clwe_spacy.reviewing.items import compute_item_key, get_merged_answers
from clwe_spacy.reviewing.label_edits import LabelEdit, Renames, compose_renames, rename_label, rename_record_labels
from clwe_spacy.reviewing.label_scheme import LabelScheme
from clwe_spacy.reviewing.label_store import LabelDirectory
from labelling_rules.corrections_teach import REMOVAL_MARKER, get_removed_task

REMOVED_LABEL = ""  # the decision to remove the source's label; as in templates/review/decisions.js
_ACCEPTED_PROPOSAL = "accepted_proposal"  # a `meta` key: the decided label is the model's own proposal
_DECISION_META_TYPES = {_ACCEPTED_PROPOSAL: bool, "cause_of": str}  # the `meta` keys that a decision may set


@dataclass(frozen=True)
class Decision:
    """`label` is None for a cleared decision. `stamp` is the page's id for it, and `version` counts changes."""

    label: Label | None
    stamp: str | None = None
    version: int = 0
    meta: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LabelState:
    """Everything that depends on the labels' names. It is replaced as a whole, so readers need no lock."""

    scheme: LabelScheme
    source_renames: Renames  # the page's label edits, to be applied to the source's labels
    decisions: Mapping[str, Decision]  # by item key, oldest first
    absent_records: Mapping[str, Record]  # by item key: saved records that the sources no longer have


@dataclass(frozen=True)
class TrainingLabels:
    """The labels of a session by row. `decided` is oldest first, and overrides the source."""

    scheme: LabelScheme
    from_source: dict[int, Label]
    decided: dict[int, Label]
    accepted_proposal_rows: set[int]


class Session:
    """`records` are in the order of the page's items, so each merged answer follows its record."""

    def __init__(self, records: Sequence[Record], scheme: LabelScheme, directory: LabelDirectory) -> None:
        self.task, self.directory = scheme.name, directory
        self.records: list[Record] = []
        self.merged_rows: list[int] = []
        for record in records:
            answers = get_merged_answers(record)
            self.records += [record, *answers]
            self.merged_rows += range(len(self.records) - len(answers), len(self.records))
        self.keys = [compute_item_key(record) for record in self.records]
        self.rows = {key: row for row, key in enumerate(self.keys)}
        self._source_labels = {
            key: record.labels[self.task]
            for key, record in zip(self.keys, self.records, strict=True)
            if record.is_given(self.task)
        }
        self._version = 0
        self._edit_history: list[tuple[str, LabelState, LabelState]] = []  # stamp, state before, state after
        self._lock = Lock()
        self._resume(scheme)

    def _resume(self, scheme: LabelScheme) -> None:
        """Restore the directory's decisions, and replace its copies of source labels by the current ones."""
        decisions, absent_records, copied_keys = {}, {}, []
        source_ids = {record.id for record in self.records if record.id}
        for record in self.directory.saved_records:
            key = compute_item_key(record)
            is_decision = record.rules.get(self.task) == CORRECTION or get_removed_task(record) == self.task
            # The copy of a text that was edited in the source is deleted, so that a replaced name does not survive.
            if key not in self.rows and (is_decision or record.id not in source_ids):
                absent_records[key] = record
            elif get_removed_task(record) == self.task:
                decisions[key] = Decision(REMOVED_LABEL)
            elif record.rules.get(self.task) == CORRECTION:
                meta = {name: record.meta[name] for name in _DECISION_META_TYPES if name in record.meta}
                decisions[key] = Decision(scheme.normalize_label(record.labels[self.task]), meta=meta)
            else:
                copied_keys.append(key)
        self.state = LabelState(scheme, self.directory.settings.source_renames, decisions, absent_records)
        self._write_records(self.state, copied_keys)
        self._write_settings(self.state)
        if decisions:
            log.info("resuming with %s", format_count(len(decisions), "decision[s]"))
        if absent_records:
            phrase = "labelled text[s] in the directory [is|are] not in these sources; [it stays|they stay] there"
            log.info("%s", format_count(len(absent_records), phrase))

    def _write_settings(self, state: LabelState) -> None:
        self.directory.update_settings(choices=state.scheme.get_names(), source_renames=state.source_renames)

    def _write_records(self, state: LabelState, stale_keys: Iterable[str]) -> None:
        """Write every labelled record of `state`. Of `stale_keys`, those with no label in `state` are deleted."""
        keys = (*stale_keys, *self._source_labels, *state.absent_records)
        ordered_keys = [*(key for key in keys if key not in state.decisions), *state.decisions]
        self.directory.write_records({key: self._build_record(key, state) for key in ordered_keys})

    def _get_source_label(self, key: str, state: LabelState) -> Label | None:
        label = rename_label(self._source_labels.get(key), state.source_renames)
        return None if label is None else state.scheme.normalize_label(label)

    def _build_record(self, key: str, state: LabelState) -> Record | None:
        """Return the record to store for `key`: with its decided label, or else with the source's label, or None."""
        if key not in self.rows:
            return state.absent_records.get(key)
        task, decision = self.task, state.decisions.get(key, Decision(None))
        label = self._get_source_label(key, state) if decision.label is None else decision.label
        if label is None:
            return None
        record = self.records[self.rows[key]].copy()
        # In the directory, the rule `correction` marks this task's decisions and nothing else.
        record.rules = {name: rule for name, rule in record.rules.items() if name != task and rule != CORRECTION}
        for name in (REMOVAL_MARKER, *_DECISION_META_TYPES):
            record.meta.pop(name, None)
        record.labels[task] = label
        if label == REMOVED_LABEL:
            del record.labels[task]
            record.meta[REMOVAL_MARKER] = task
        elif decision.label is not None:
            record.rules[task] = CORRECTION
            record.meta.update(decision.meta)
        record.predicted.pop(task, None)
        record.scores.pop(task, None)
        return record

    def apply_decisions(self, entries: Sequence[Any]) -> None:
        """Apply the page's `entries`, all or none. They are on disk when this returns.

        An entry with `replaces` is an undo, and is skipped unless the current decision has that stamp.
        """
        with self._lock:
            changes: dict[str, Decision] = {}
            for entry in entries:
                self._validate_entry(entry)
                key, meta = entry["key"], entry.get("meta") or {}
                current_decision = changes.get(key) or self.state.decisions.get(key, Decision(None))
                if entry.get("replaces") in (None, current_decision.stamp):
                    changes[key] = Decision(entry["label"], entry.get("stamp"), self._version + 1, meta)
            if not changes:
                return
            decisions = {key: old for key, old in self.state.decisions.items() if key not in changes} | changes
            state = replace(self.state, decisions=decisions)
            self.directory.write_records({key: self._build_record(key, state) for key in changes})
            self.state = state
            self._version += 1

    def _validate_entry(self, entry: Any) -> None:
        if not (isinstance(entry, dict) and isinstance(entry.get("key"), str) and entry["key"] in self.rows):
            raise ClweError("a decision is for a record that this server does not have. Reload the page.")
        label, scheme, meta = entry.get("label", ...), self.state.scheme, entry.get("meta") or {}
        if not _is_valid_decision(label, scheme):
            raise ClweError(f"label must be one of {scheme.labels} for {self.task}, got {str(label)[:80]}.")
        if not isinstance(meta, dict) or any(type(meta[name]) is not _DECISION_META_TYPES.get(name) for name in meta):
            raise ClweError(f"meta may only have the keys {list(_DECISION_META_TYPES)}, got {str(meta)[:80]}.")

    def edit_labels(self, edit: LabelEdit, stamp: str) -> None:
        """Apply `edit` to the choices, the decisions and the source's labels. `stamp` identifies it for undo."""
        with self._lock:
            old_state = self.state
            scheme = edit.apply_to_scheme(old_state.scheme)
            renames = edit.get_renames(scheme)
            decisions = dict(old_state.decisions)
            for key, decision in old_state.decisions.items():
                if (label := rename_label(decision.label, renames)) != decision.label:
                    # If the decided label is removed, the source's label that it overrode must not return.
                    is_removal = label is None and key in self._source_labels
                    decisions[key] = replace(decision, label=REMOVED_LABEL if is_removal else label)
            absent_records = {}
            for key, record in old_state.absent_records.items():
                record = rename_record_labels(record, self.task, renames)
                if self.task in record.labels or get_removed_task(record):
                    absent_records[key] = record
            source_renames = compose_renames(old_state.source_renames, renames)
            self._commit_state(LabelState(scheme, source_renames, decisions, absent_records))
            self._edit_history.append((stamp, old_state, self.state))

    def undo_label_edit(self, stamp: str) -> None:
        """Revert the latest label edit, which must have this `stamp`. Decisions made since then are kept."""
        with self._lock:
            if not self._edit_history or self._edit_history[-1][0] != stamp:
                raise ClweError("Not undone: the labels have since been edited in another tab.")
            _, old_state, edited_state = self._edit_history[-1]
            decisions = dict(self.state.decisions)
            for key, edited_decision in edited_state.decisions.items():
                if (decisions[key].stamp, decisions[key].label) == (edited_decision.stamp, edited_decision.label):
                    decisions[key] = old_state.decisions[key]
            if not all(_is_valid_decision(decision.label, old_state.scheme) for decision in decisions.values()):
                raise ClweError("Not undone: the new label has since been used in another tab. Rename it instead.")
            self._commit_state(replace(old_state, decisions=decisions))
            self._edit_history.pop()

    def _commit_state(self, state: LabelState) -> None:
        """Write `state` to the directory and make it current. After an `OSError`, the old state remains."""
        self._write_settings(state)
        try:
            self._write_records(state, self.state.absent_records)
        except OSError:
            with suppress(OSError):
                self._write_settings(self.state)
            raise
        self.state = state

    def get_changes_since(self, version: int) -> dict[str, Any]:
        """Return the latest version, the labels, and the decisions after `version` as entries; -1 returns all."""
        with self._lock:
            state, latest_version = self.state, self._version
        entries = [
            {"task": self.task, "key": key, "label": decision.label, "stamp": decision.stamp, "meta": decision.meta}
            for key, decision in state.decisions.items()
            if decision.version > version
        ]
        return {"version": latest_version, "labels": state.scheme.labels, "decisions": entries}

    def get_training_labels(self) -> TrainingLabels:
        """Return a consistent snapshot of all labels, as strings or lists of strings."""
        state = self.state

        def index_by_row(labels: Mapping[str, Label | None]) -> dict[int, Label]:
            return {
                self.rows[key]: as_label_list(label) if state.scheme.is_multi_label else as_label_list(label)[0]
                for key, label in labels.items()
                if label not in (None, REMOVED_LABEL)
            }

        decided = {key: decision.label for key, decision in state.decisions.items() if decision.label is not None}
        from_source = {key: self._get_source_label(key, state) for key in self._source_labels if key not in decided}
        accepted_rows = {self.rows[key] for key in decided if state.decisions[key].meta.get(_ACCEPTED_PROPOSAL)}
        return TrainingLabels(state.scheme, index_by_row(from_source), index_by_row(decided), accepted_rows)


def _is_valid_decision(label: Any, scheme: LabelScheme) -> bool:
    names = label if isinstance(label, list) else [label]
    is_choice = isinstance(label, list) == scheme.is_multi_label and all(name in scheme.labels for name in names)
    return is_choice or label in (None, REMOVED_LABEL)
