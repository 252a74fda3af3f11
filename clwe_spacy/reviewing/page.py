"""`review`: a self-contained HTML page for checking labels and saving corrections."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import quote

from clwe_spacy.core.errors import PathLike, suppress_messages
from clwe_spacy.corpus.labelling import Rules, choose_rules, label
from clwe_spacy.corpus.outputs import check_output
from clwe_spacy.corpus.sources import Records, as_records, get_source_paths
from clwe_spacy.records.record import CORRECTION, Record
from clwe_spacy.reports.page import check_page_name, write_page
from clwe_spacy.reviewing.items import (
    build_page_data,
    collect_page_records,
    compute_item_key,
    get_merged_answers,
    get_primary_utterance,
)
from clwe_spacy.reviewing.label_scheme import LabelScheme, build_label_schemes
from parsers.options import ReadOptions
from parsers.tables.frames import is_frame
from parsers.transcripts.table_rows import convert_to_utterances
from parsers.transcripts.transcript import copy_with_parsed_marks

_CORRECTIONS_FILE_NAME = "corrections.jsonl"  # the name of the download in templates/review/corrections.js
_DIGEST_BYTES = 6  # a digest is stored with each decision, and is compared only among one page's versions


def review(
    records: Records,
    path: PathLike,
    *,
    task: str | None = None,
    labels: Sequence[str] = (),
    several: bool = False,
    rules: Rules | None = None,
    parameters: Mapping[str, Any] | None = None,
    corrections: Records | None = None,
    arguments: Sequence[str] = (),
    **options: Any,
) -> None:
    """Write a self-contained HTML page on which a person checks labels and saves corrections.

    Args:
        records: Paths, records or a data frame.
        path: The HTML file to write.
        task: The only task to show. It also names a table's label column. By default all tasks are shown.
        labels: The first choices for `task`, in the order of their number keys. Those in the records follow.
        several: Whether a text may get more than one label.
        rules: The rules that label the records first, as in `label`. Unlabelled dialogue with laughter defaults
            to `"thesis"`.
        parameters: The parameters of `rules`.
        corrections: Earlier corrections. They count as reviewed, and the page saves them again.
        arguments: The sources and options as command-line arguments, for the command that the page shows after saving.
        **options: The reading options of `read`, such as `lang`, `text_column` and `label_map`.

    >>> review("examples/reviews.csv", "urgency.html", task="urgency", labels=["low", "high"])
    """
    check_page_name(path)
    stream = as_records(records, task=task, **{"fills_labels": True, **options})
    sources = get_source_paths(stream)
    check_output(path, sources)
    page_records = collect_page_records(stream)
    if not rules:
        rules = (
            "thesis" if parameters or (task in (None, "humour") and _has_unlabelled_laughter(page_records)) else "none"
        )
    if not page_records[0].in_dialogue and choose_rules(rules, task or "label").needs_dialogue and _can_reread(records):
        with suppress_messages():  # `label` reads such a table as dialogue, which gives its rows other ids
            page_records = collect_page_records(
                as_records(records, task=task, **{"fills_labels": True, "dialogue": True, **options})
            )
    rules_task = task if rules == "none" or task == choose_rules(rules).task else None
    originals, unapplied_rows = page_records, []
    if rules != "none":
        with nullcontext() if corrections is None else suppress_messages():
            originals = list(label(page_records, rules, parameters=parameters))
    if corrections is not None:
        label_map = options.get("label_map")
        corrected_records = label(
            page_records, rules, parameters=parameters, corrections=corrections, task=rules_task, label_map=label_map
        )
        page_records = list(corrected_records)
        unapplied_rows = [_build_row(record, name) for record in corrected_records.unapplied for name in record.labels]
    else:
        page_records = originals
    schemes = build_label_schemes(
        page_records if page_records is originals else [*originals, *page_records], task, labels, several
    )
    data = build_page_data(
        _revert_corrections(page_records, originals), schemes, partial(_make_relative_url, page=Path(path))
    )
    data["decisions"] = _build_decisions(page_records, schemes)
    data["carried"] = [
        *unapplied_rows,
        *_build_rows_of_other_tasks(page_records, originals, {scheme.name for scheme in schemes}),
    ]
    data["round"] = _compute_digest([[str(source.resolve()) for source in sources], data["decisions"]])
    data["raters"] = _compute_digest(
        sorted({name for record in page_records for votes in record.raters.values() for name in votes})
    )
    if arguments:
        data["command"] = _format_shell_command(arguments, rules == "none", rules_task, sources)
    else:
        label_options = {"rules": rules, "parameters": parameters, "task": rules_task, **options}
        data["command"] = _format_python_call(records, label_options)
    write_page(path, "review/from_file.html", title=Path(path).stem, data=data)


def _build_decisions(records: Sequence[Record], schemes: Sequence[LabelScheme]) -> list[dict[str, Any]]:
    """Return the corrections in `records` as the page's entries."""
    entries: list[dict[str, Any]] = []
    for scheme in schemes:
        for record in records:
            if record.rules.get(scheme.name) == CORRECTION:
                label = scheme.normalize_label(record.labels[scheme.name])
                entries.append({"task": scheme.name, "key": compute_item_key(record), "label": label})
                if scheme.name == "humour" and record.cause_of:
                    entries[-1]["meta"] = {"cause_of": record.cause_of}
    return entries


def is_raw_dialogue(records: Sequence[Record]) -> bool:
    """Return whether `records` have laughter marks but no humour labels or votes."""
    is_labelled = any("humour" in record.labels or "humour" in record.raters for record in records)
    return not is_labelled and any(record.laughter for record in records)


def _has_unlabelled_laughter(records: Sequence[Record]) -> bool:
    """Like `is_raw_dialogue`, but it also finds the speakers and laughter marks of a table, as `label` does."""
    with suppress_messages():
        return is_raw_dialogue(
            [copy_with_parsed_marks(record) for record in convert_to_utterances(records, ReadOptions(dialogue=True))]
        )


def _can_reread(records: Records) -> bool:
    """Return whether `records` is a data frame or names only files and directories, not a stream or a pipe."""
    if isinstance(records, Iterator):
        return False
    paths, source_count = get_source_paths(records), len(records) if isinstance(records, list | tuple) else 1
    return is_frame(records) or sum(path.is_file() or path.is_dir() for path in paths) == source_count


def _compute_digest(value: Any) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=_DIGEST_BYTES).hexdigest()


def _revert_corrections(corrected_records: Sequence[Record], originals: Sequence[Record]) -> Sequence[Record]:
    """Return the `corrected` records as the page shows them once their decisions are cleared.

    They have the labels of the `originals`, and an answer that a correction split off is merged again.
    """
    if corrected_records is originals:
        return corrected_records
    originals_by_key = {compute_item_key(record): record for record in originals}
    corrected_by_key = {compute_item_key(record): record for record in corrected_records}
    reverted_records = {}
    merged_keys: set[str] = set()
    for key, record in corrected_by_key.items():
        original = originals_by_key.get(key)
        answer_keys = {*map(compute_item_key, get_merged_answers(original or record))} & corrected_by_key.keys()
        # An answer that has since absorbed another cannot be merged: the page does not nest answers.
        if (
            original
            and answer_keys
            and not any(get_merged_answers(corrected_by_key[answer_key]) for answer_key in answer_keys)
        ):
            reverted_records[key] = original
            merged_keys |= answer_keys
        elif original and CORRECTION in record.rules.values():
            reverted_records[key] = replace(record.copy(), labels=original.labels, rules=original.rules)
            if record.cause != original.cause:
                reverted_records[key].cause = original.cause
    keys = map(compute_item_key, corrected_records)
    return [
        reverted_records.get(key, record)
        for key, record in zip(keys, corrected_records, strict=True)
        if key not in merged_keys
    ]


def _build_rows_of_other_tasks(
    corrected_records: Sequence[Record], originals: Sequence[Record], page_tasks: set[str]
) -> list[dict[str, Any]]:
    """Return the rows of the applied corrections whose task is not in `page_tasks`."""
    source_corrections = {
        (record.id, task) for record in originals for task, rule in record.rules.items() if rule == CORRECTION
    }
    return [
        _build_row(record, task)
        for record in corrected_records
        for task, rule in record.rules.items()
        if rule == CORRECTION and task not in page_tasks and (record.id, task) not in source_corrections
    ]


def _build_row(record: Record, task: str) -> dict[str, Any]:
    row = {"id": record.id, "task": task, "label": record.labels[task], "text": get_primary_utterance(record).text}
    return row | {"cause_of": record.meta["cause_of"]} if "cause_of" in record.meta else row


def _make_relative_url(recording: Path, page: Path) -> str:
    try:
        return "./" + quote(Path(os.path.relpath(recording, page.resolve().parent)).as_posix())
    except ValueError:  # on another drive
        return recording.as_uri()


def _format_shell_command(
    arguments: Sequence[str], has_no_rules: bool, task: str | None, sources: Sequence[Path]
) -> str:
    """Return the `clwe label` command that applies the saved corrections and changes nothing else."""
    command = ["clwe", "label", *arguments]
    if has_no_rules and "--rules" not in arguments:
        command += ["--rules", "none"]
    if task:
        command += ["--task", task]
    output = "corrected.jsonl"
    while output in {source.name for source in sources}:
        output = f"re{output}"
    return shlex.join([*command, "--corrections", _CORRECTIONS_FILE_NAME, "-o", output])


def _format_python_call(records: Records, options: Mapping[str, Any]) -> str:
    """Return the equivalent call of `label`. An argument with no literal form appears as its parameter name."""

    def format_value(value: Any, name: str) -> str:
        if isinstance(value, os.PathLike):
            return repr(os.fspath(value))
        is_literal = isinstance(value, str | int | float | dict) or (
            isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        )
        return repr(value) if is_literal else name

    keywords = [f"{name}={format_value(value, name)}" for name, value in options.items() if value]
    arguments = ", ".join([format_value(records, "records"), *keywords])
    return f"clwe_spacy.label({arguments}, corrections={_CORRECTIONS_FILE_NAME!r})"
