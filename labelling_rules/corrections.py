"""Applies manual corrections. One that includes a text applies only to that text, and none is lost silently."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import BUILT_IN_LABELS, CORRECTION, Label, Record, as_label_list
from clwe_spacy.text.normalisation import normalize_for_matching
from labelling_rules.corrections_teach import drop_source_labels, get_removed_task
from labelling_rules.interface import Rules
from parsers.tables.cells import as_text, normalize_keyword, normalize_name
from parsers.transcripts.transcript import MARKUPS
from parsers.transcripts.trigraphs import decode_trigraphs

_UTTERANCE_ID = re.compile(r"(.+)/([^/]*)/(-?\d{1,9}\.\d{3})(?:#\d+)?")  # dialogue, speaker and start
# A correction follows an utterance whose start has moved by up to half its duration, clamped to this range.
_MIN_START_TOLERANCE_SECONDS = 0.1
_MAX_START_TOLERANCE_SECONDS = 2.0

_get_start = attrgetter("start")


@dataclass(eq=False)
class _Correction:
    index: int  # in input order; of two corrections of one label, the later one wins
    row: Record
    task: str
    label: Label | None  # None removes the label
    failure: str | None = "no record has this id"  # None once it is applied
    dialogue: str = ""
    start: float = 0.0

    @property
    def cause_of(self) -> str | None:
        """The id of the utterance whose laugh this correction moves."""
        return as_text(self.row.meta.get("cause_of") or "").strip() or None


class Corrections:
    """An index of corrections.

    Args:
        rows: Records with `id`, `task`, `label` and `text`, or labelled records that a person has edited.
        rules: The rule set whose labels are corrected.
    """

    def __init__(self, rows: Iterable[Record], rules: Rules) -> None:
        self._corrections: list[_Correction] = []
        self._by_id: dict[str, list[_Correction]] = defaultdict(list)
        self._by_speaker: dict[tuple[str, str], list[_Correction]] = defaultdict(list)  # each sorted by start
        self._conflicts: list[str] = []
        self._task_spellings = {normalize_keyword(task): task for task in (*BUILT_IN_LABELS, rules.task)}
        rule_labels = {name for label in rules.labels_by_rule.values() for name in as_label_list(label) if rules.rules}
        unexpected_labels = set()
        rows = list(drop_source_labels(rows))
        if rows and not any(row.labels or get_removed_task(row) for row in rows):
            raise ClweError("the corrections contain no label. They need the columns id, task, label and text.")
        for row in rows:
            for task, label in _extract_manual_labels(row, rules):
                if rule_labels and label not in ("", None) and normalize_keyword(task) == normalize_keyword(rules.task):
                    if isinstance(label, str) and normalize_keyword(label) in rule_labels:
                        label = normalize_keyword(label)
                    unexpected_labels |= set(as_label_list(label)) - rule_labels
                self._add(_Correction(len(self._corrections), row, task, label))
        for corrections in self._by_speaker.values():
            corrections.sort(key=_get_start)
        if unexpected_labels:
            warn(f"corrections have labels that the rules never give: {', '.join(sorted(unexpected_labels))}")

    def __len__(self) -> int:
        return len(self._corrections)

    def _add(self, correction: _Correction) -> None:
        row = correction.row
        self._corrections.append(correction)
        if correction.label == "":
            correction.failure = "it has no label"
            return
        self._by_id[row.id].append(correction)
        if row.dialogue is not None and row.start is not None:
            correction.dialogue, speaker, correction.start = row.dialogue, row.speaker or "", row.start
        elif match := _UTTERANCE_ID.fullmatch(row.id):
            correction.dialogue, speaker, correction.start = match[1], match[2], float(match[3])
        else:
            return
        self._by_speaker[correction.dialogue.rpartition("/")[2], speaker].append(correction)

    def apply(self, records: Sequence[Record]) -> None:
        """Correct `records` in place. They are one record, or the utterances of one dialogue."""
        for record in records if self._corrections else ():
            tasks = (*record.raters, *record.predicted, *record.labels)
            self._task_spellings |= {normalize_keyword(task): task for task in tasks}
            matches = {c for c in self._find_by_time(record) if _has_same_text(c.row, record, records)}
            for correction in self._by_id.get(record.id, ()):
                if not correction.row.text or _has_same_text(correction.row, record, records):
                    matches.add(correction)
                elif correction.failure:
                    correction.failure = f"the text is now {record.text!r}"
            if matches:
                self._correct_record(record, sorted(matches, key=attrgetter("index")))

    def _find_by_time(self, record: Record) -> list[_Correction]:
        """Return the corrections with a text for the dialogue and speaker of `record`, and a similar start."""
        if not self._by_speaker or record.dialogue is None or record.start is None:
            return []
        dialogue, start, lang = record.dialogue, record.start, record.dialogue_lang or record.lang
        corrections = self._by_speaker.get((dialogue.rpartition("/")[2], record.speaker or ""), [])
        half_duration = ((record.end or start) - start) / 2
        tolerance = min(max(half_duration, _MIN_START_TOLERANCE_SECONDS), _MAX_START_TOLERANCE_SECONDS)
        first_index = bisect_left(corrections, start - tolerance, key=_get_start)
        stop_index = bisect_right(corrections, start + tolerance, key=_get_start)
        # The name of a dialogue has a language prefix only if the language was known when it was read.
        return [
            correction
            for correction in corrections[first_index:stop_index]
            if correction.row.text
            and (correction.dialogue in (dialogue, f"{lang}/{dialogue}") or dialogue == f"{lang}/{correction.dialogue}")
        ]

    def _correct_record(self, record: Record, corrections: list[_Correction]) -> None:
        labels_by_task: dict[str, dict[str, Label]] = defaultdict(dict)  # then by file
        for correction in corrections:
            task, label = (
                self._task_spellings.get(normalize_keyword(correction.task), correction.task),
                correction.label,
            )
            correction.failure = None
            if label is None:
                record.labels.pop(task, None)
                record.rules.pop(task, None)
                continue
            built_in_labels, old_label = BUILT_IN_LABELS.get(task, ()), record.labels.get(task)
            uses_built_in_labels = old_label is None or old_label in built_in_labels
            if uses_built_in_labels and isinstance(label, str) and normalize_keyword(label) in built_in_labels:
                label = normalize_keyword(label)
            if record.in_dialogue and (correction.cause_of or old_label not in (None, label)):
                record.cause_of = correction.cause_of
            record.labels[task] = labels_by_task[task][str(correction.row.location[0] or "")] = label
            record.rules[task] = CORRECTION
        for task, labels in labels_by_task.items():
            if len({frozenset(map(normalize_keyword, as_label_list(label))) for label in labels.values()}) > 1:
                votes = "; ".join(f"{label} in {path}" for path, label in labels.items())
                self._conflicts.append(f"{record.id} ({task}, for {record.text!r}): {votes}")

    def list_unapplied(self) -> list[Record]:
        """Return a record for each correction with a label that matched no record."""
        return [
            Record(
                correction.row.own_text,
                correction.row.id,
                labels={correction.task: correction.label},
                meta={"cause_of": correction.cause_of} if correction.cause_of else {},
            )
            for correction in self._corrections
            if correction.failure and correction.label is not None and correction.label != ""
        ]

    def log_summary(self) -> None:
        """Log the number of applied corrections, and warn of those that are unapplied or in conflict."""
        failures = [
            f"{c.row.id} ({c.task}: {c.label}, for {c.row.own_text!r}): {c.failure}"
            for c in self._corrections
            if c.failure
        ]
        log.info("corrections: %s applied, %s not", len(self) - len(failures), len(failures))
        if failures:
            heading = format_count(len(failures), "correction[s] no longer match[es|] and [is|are] not applied:")
            warn("\n  ".join([heading, *failures]))
        if self._conflicts:
            heading = format_count(len(self._conflicts), "label[s] [has|have] corrections that conflict")
            advice = "The last one is applied; `clwe compare` takes the majority instead:"
            warn("\n  ".join([f"{heading}. {advice}", *self._conflicts]))


def _extract_manual_labels(row: Record, rules: Rules) -> list[tuple[str, Label | None]]:
    """Return the task and label of each correction in `row`. The label is "" if it is missing, None if removed."""
    if removed_task := get_removed_task(row):
        return [(removed_task, None)]
    row_task = next(
        (str(value).strip() for key, value in row.meta.items() if normalize_name(key) == "task"), rules.task
    )
    if not row.labels and not row.raters and row.meta.keys().isdisjoint(("speaker", "own_text")):
        return [(row_task, "")]
    return [
        (row_task if task == "label" else task, label)
        for task, label in row.labels.items()
        if rules.is_manual(row, task)
    ]


def select_idempotent_pairs(label_map: Mapping[str, Any]) -> dict[str, Any]:
    """Return the pairs of `label_map` that are safe to apply to labels that may already have been mapped.

    A label that the map also produces, as in a swap, is assumed to be mapped already.
    """
    targets = {normalize_name(str(new_label)) for new_label in label_map.values()}
    return {
        old_label: new_label for old_label, new_label in label_map.items() if normalize_name(old_label) not in targets
    }


def _has_same_text(row: Record, record: Record, dialogue: Sequence[Record]) -> bool:
    """Return whether `row` has the text of `record`, with or without its mark-up or an answer from `dialogue`."""
    record_text, row_text = normalize_for_matching(record.text), normalize_for_matching(row.own_text)
    record_texts = {
        record_text,
        normalize_for_matching(record.own_text),
        normalize_for_matching(record.raw or record_text),
    }
    if row_text in record_texts or normalize_for_matching(row.raw or row_text) in record_texts:
        return True
    if record.in_dialogue:
        row_raw = decode_trigraphs(row.own_text)
        for markup in {None, record.markup} & MARKUPS.keys():
            if (normalize_for_matching(MARKUPS[markup](row_raw, (), False).text) or row_text) in record_texts:
                return True
    return row_text.startswith(f"{record_text} ") and any(
        other.laughter
        and other.speaker != record.speaker
        and row_text == f"{record_text} {normalize_for_matching(other.text)}"
        for other in dialogue
    )
