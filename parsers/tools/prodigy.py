"""Prodigy: examples for its `choice` interface, and the export of `prodigy db-out`.

All examples of one input form one record. A binary example asks about its `label`, and `reject` means no. A rejected
choice example removes the label that it showed. `ignore` changes nothing.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.records.record import Label, Record, as_label_list
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.spool import Spool
from parsers.tables.cells import as_text
from parsers.tables.json_text import dump_line
from parsers.tables.jsonl import load_json_items
from parsers.tables.objects import ObjectReader
from parsers.tools.votes import (
    EMBEDDED_RECORD_KEY,
    SHAPE_ERRORS,
    compute_majority,
    convert_choices_to_label,
    report_ties,
    serialize_without_text,
    set_voted_label,
)

_ANNOTATION_KEYS = {"options", "accept", "answer", "label", "config", "tokens", "tasks"}
_HASH_OFFSET = 2**31  # Prodigy's hashes are signed 32-bit integers

_Example = dict[str, Any]


def write_prodigy(records: Iterable[Record], path: Path, task: str | None = None) -> None:
    """Write examples with their labels preselected. If there are several tasks, an option is named TASK:LABEL."""
    with Spool() as spool, path.open("wb") as stream:
        class_names = {name: labels for name, labels in spool.extend_records(records, task).items() if labels}

        def make_option_id(task_name: str, label: str) -> str:
            return label if len(class_names) == 1 else f"{task_name}:{label}"

        option_ids = [make_option_id(name, label) for name, labels in class_names.items() for label in labels]
        options = [{"id": option_id, "text": option_id} for option_id in option_ids]
        used_hashes: set[int] = set()
        for record in spool:
            labels = record.predicted | record.labels
            input_hash = _compute_unique_hash(record, used_hashes)
            example = {
                "_input_hash": input_hash,
                "_task_hash": input_hash,
                "text": record.text,
                "options": options,
                "accept": [
                    make_option_id(name, label) for name in class_names for label in as_label_list(labels.get(name))
                ],
                "meta": {"id": record.id},
                "tasks": list(class_names),
                EMBEDDED_RECORD_KEY: serialize_without_text(record),
            }
            stream.write(dump_line(example))


def _compute_unique_hash(record: Record, used_hashes: set[int]) -> int:
    """Prodigy skips an example with a known hash. Its default hash covers only the text, which may repeat."""
    value = zlib.crc32(f"{record.id}\0{record.text}".encode(errors="replace"))
    attempt = 0
    while value in used_hashes:
        attempt += 1
        value = zlib.crc32(f"{len(used_hashes)} {attempt}".encode(), value)
    used_hashes.add(value)
    return value - _HASH_OFFSET


def read_prodigy(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    items, options = load_json_items(file, options)
    reader, line = ObjectReader(options, file.path), None
    examples_by_input: dict[Any, list[tuple[int | None, _Example]]] = defaultdict(list)
    try:
        for line, example in items:
            record_id = example.get(EMBEDDED_RECORD_KEY, example).get("id")
            examples_by_input[example.get("_input_hash"), example.get("text"), record_id].append((line, example))
        all_examples = [example for examples in examples_by_input.values() for _, example in examples]
        interpreter = _AnswerInterpreter(all_examples, options.task or "label")
        for examples in examples_by_input.values():
            line, first_example = examples[0]
            record = reader.build_record(_extract_record_fields(first_example), line)
            interpreter.apply_answers(record, [example for _, example in examples])
            yield record
    except SHAPE_ERRORS as error:
        raise ClweError(f"this is not a Prodigy task ({error!r}).", file.path, line) from error
    interpreter.report_summary(file)


def _extract_record_fields(example: _Example) -> dict[str, Any]:
    if EMBEDDED_RECORD_KEY in example:
        return example[EMBEDDED_RECORD_KEY] | {"text": example["text"]}
    return {key: value for key, value in example.items() if key not in _ANNOTATION_KEYS and key[:1] != "_"}


def _is_binary(example: _Example) -> bool:
    return "label" in example and "accept" not in example and "options" not in example


def _is_answered(example: _Example) -> bool:
    return example.get("answer") in ("accept", "reject")


def _get_rater(example: _Example) -> str:
    return as_text(example.get("_annotator_id") or example.get("_session_id") or "")


class _AnswerInterpreter:
    """Converts the answers of one file to labels. A reject's meaning depends on how many labels the file asks about."""

    def __init__(self, examples: list[_Example], task: str) -> None:
        binary_examples = [example for example in examples if _is_binary(example) and _is_answered(example)]
        self._task = task
        self._binary_labels = list(dict.fromkeys(as_text(example["label"]) for example in binary_examples))
        self._has_several_raters = len(set(map(_get_rater, examples))) > 1
        self._has_rejects = any(example["answer"] == "reject" for example in binary_examples)
        self._tie_counts: Counter[str] = Counter()
        self._undetermined_count = 0

    def apply_answers(self, record: Record, examples: list[_Example]) -> None:
        """Set the labels and raters of `record` from all `examples` of its input."""
        examples_by_rater: dict[str, list[_Example]] = defaultdict(list)
        for example in examples:
            if _is_answered(example):
                examples_by_rater[_get_rater(example)].append(example)
            elif "answer" not in example and _is_binary(example):  # not annotated yet, so its label is kept
                record.labels[self._task] = as_text(example["label"])
        if "spans" in examples[-1] and "answer" in examples[-1]:  # the answer is about the spans, which stay in meta
            record.meta["answer"] = examples[-1]["answer"]
        answers: dict[str, dict[str, Label | None]] = defaultdict(dict)
        for rater, rater_examples in examples_by_rater.items():
            for task, label in self._collect_labels(record, rater_examples).items():
                answers[task][rater] = label
        for task, task_answers in answers.items():
            votes = {rater: label for rater, label in task_answers.items() if label is not None}
            set_voted_label(record, task, compute_majority(votes.values()) if votes else None)
            self._tie_counts[task] += bool(votes) and task not in record.labels
            if votes and self._has_several_raters:
                record.raters[task] = votes

    def _collect_labels(self, record: Record, examples: list[_Example]) -> dict[str, Label | None]:
        """Return one rater's label for each task. A later answer to the same question replaces an earlier one."""
        labels: dict[str, Label | None] = {}
        if answers := {as_text(example["label"]): example["answer"] for example in examples if _is_binary(example)}:
            labels[self._task] = self._resolve_binary_answers(record, answers)
        for example in examples:
            if "accept" in example or "options" in example:
                labels |= self._iter_choices(record, example)
        return labels

    def _resolve_binary_answers(self, record: Record, answers: dict[str, str]) -> Label | None:
        accepted_labels = [label for label, answer in answers.items() if answer == "accept"]
        if len(self._binary_labels) == 1 and not accepted_labels:
            return f"not-{self._binary_labels[0]}"
        if accepted_labels or len(answers) == len(self._binary_labels):
            return convert_choices_to_label(record, self._task, accepted_labels)
        record.meta["rejected"] = list(answers)
        self._undetermined_count += 1
        return None

    def _iter_choices(self, record: Record, example: _Example) -> Iterator[tuple[str, Label | None]]:
        options = example.get("options") or ()
        names = {each["id"]: each["text"] for each in options if isinstance(each["id"], int) and "text" in each}
        all_choices = [as_text(names.get(choice, choice)) for choice in example.get("accept") or ()]
        allows_multiple = (example.get("config") or {}).get("choice_style") == "multiple"
        tasks = example.get("tasks", [self._task])
        for task in tasks:
            prefix = f"{task}:" if len(tasks) > 1 else ""
            choices = [choice.removeprefix(prefix) for choice in all_choices if choice.startswith(prefix)]
            is_multi_label = allows_multiple or isinstance(record.labels.get(task), list)
            has_label = example["answer"] == "accept" and (choices or is_multi_label)
            yield task, convert_choices_to_label(record, task, choices) if has_label else None

    def report_summary(self, file: InputFile) -> None:
        report_ties(self._tie_counts, file.path)
        if len(self._binary_labels) == 1 and self._has_rejects:
            log.info("%s: a reject is read as the label not-%s", file.path, self._binary_labels[0])
        if self._undetermined_count:
            problem = format_count(self._undetermined_count, "record[s] [has|have] no label")
            warn(f"{problem}: some labels were rejected, and the others were not asked. See meta.rejected.", file.path)
