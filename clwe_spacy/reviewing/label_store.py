"""The output directory of `clwe teach`. Its labels file is complete after every decision."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.sources import read
from clwe_spacy.records.record import Record
from clwe_spacy.reviewing.items import compute_item_key
from clwe_spacy.reviewing.label_scheme import fold_case
from clwe_spacy.storage.atomic import remove_partials, write_atomically
from labelling_rules.corrections import select_idempotent_pairs
from labelling_rules.corrections_teach import LABELS_FILE_NAME, LOCK_FILE_NAME, TEACH_MARKER, get_removed_task
from parsers.tables.json_text import dump_line

_SETTINGS_FILE_NAME = ".teach.json"  # hidden, so that readers of the directory skip it


class Settings(BaseModel):
    """What a directory stores apart from its records."""

    task: str
    choices: list[str] = []  # the labels on offer, in the order of their number keys
    label_map: dict[str, Any] | None = None  # the one that the saved labels reflect; None if unknown
    labels_argument: list[str] | None = None  # the `labels` parameter of the last run
    source_renames: dict[str, str | None] = {}  # label edits on the page, by case-folded name in the source
    languages: list[str] = []  # those that the user reads


class LabelDirectory:
    """Locked by one server at a time.

    `saved_records` are the records that it held when it was opened, oldest first, with `label_map` applied.
    `settings` are those of the last run, also with `label_map` applied, until `update_settings` changes them.
    """

    def __init__(self, path: PathLike, task: str, sources: Iterable[Path], label_map: Mapping[str, Any]) -> None:
        self.path, self._labels_path = Path(path), Path(path, LABELS_FILE_NAME)
        self._task, self._label_map, self._settings_lock = task, dict(label_map), Lock()
        self._validate_path(sources)
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path / LOCK_FILE_NAME, timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            message = "another `clwe teach` is using this directory. Stop it, or choose another."
            raise ClweError(message, path) from None
        try:
            remove_partials(self._labels_path)
            settings = self._read_settings()
            new_pairs = self._select_new_pairs(settings.label_map)
            self.saved_records = self._read_records(new_pairs)
            self.settings = _apply_label_map(settings, new_pairs).model_copy(update={"label_map": self._label_map})
        except BaseException:
            self.close()
            raise
        self._lines = {compute_item_key(record): _serialize_record(record) for record in self.saved_records}

    def _validate_path(self, sources: Iterable[Path]) -> None:
        directory = self.path.resolve()
        for source in sources:
            if source.resolve().is_relative_to(directory) or directory.is_relative_to(source.resolve()):
                message = f"the labels need a directory apart from the source {source}. Choose another."
                raise ClweError(message, self.path)
        if self._labels_path.is_file() or not self.path.exists():
            return
        if self.path.is_file() or any(not entry.name.startswith(".") for entry in self.path.iterdir()):
            message = f"this exists, and holds no {LABELS_FILE_NAME} to resume from. Choose a new directory."
            raise ClweError(message, self.path)

    def _read_settings(self) -> Settings:
        """Return the stored settings, or the defaults if there are none for this task."""
        path = self.path / _SETTINGS_FILE_NAME
        try:
            settings = Settings.model_validate(json.loads(path.read_bytes())) if path.is_file() else None
        except ValueError as error:
            raise ClweError(f"invalid settings ({error}). Delete this file; it holds no decision.", path) from error
        return settings if settings and settings.task == self._task else Settings(task=self._task)

    def _select_new_pairs(self, applied_map: Mapping[str, Any] | None) -> dict[str, Any]:
        """Return the pairs that the saved labels still need. Applying a pair twice would undo a swap."""
        if applied_map is None:
            return select_idempotent_pairs(self._label_map)
        return dict(self._label_map.items() - applied_map.items())

    def _read_records(self, label_map: Mapping[str, Any]) -> list[Record]:
        task, path = self._task, self._labels_path
        records = list(read(path)) if path.is_file() and path.stat().st_size else []
        for record in records:
            if task not in record.labels and get_removed_task(record) != task:
                content = f"labels for {', '.join(record.labels)}" if record.labels else "records with no label"
                raise ClweError(f"this holds {content}, and the task is {task!r}. Choose another directory.", path)
        if not (records and label_map):
            return records
        mapped_records = list(read(path, task=task, label_map=label_map))
        if count := sum(old.labels != new.labels for old, new in zip(records, mapped_records, strict=True)):
            log.info("label_map changes %s", format_count(count, "saved label[s]"))
        return [record for record in mapped_records if task in record.labels or get_removed_task(record) == task]

    def update_settings(self, **changes: Any) -> None:
        """Set these fields of `settings`, and write them atomically."""
        with self._settings_lock:
            settings = self.settings.model_copy(update=changes)
            with write_atomically(self.path / _SETTINGS_FILE_NAME) as temporary:
                temporary.write_text(json.dumps(settings.model_dump()), encoding="utf-8")
            self.settings = settings

    def write_records(self, changes: Mapping[str, Record | None]) -> None:
        """Move the records in `changes`, by item key, to the end of the file; None deletes one. This is atomic."""
        lines = {key: line for key, line in self._lines.items() if key not in changes}
        lines |= {key: _serialize_record(record) for key, record in changes.items() if record}
        with write_atomically(self._labels_path) as temporary, temporary.open("wb") as output:
            output.writelines(lines.values())
        self._lines = lines

    def close(self) -> None:
        self._lock.release()


def _apply_label_map(settings: Settings, label_map: Mapping[str, Any]) -> Settings:
    """Return `settings` with `label_map` applied to its label names. An empty or None target removes a label."""
    targets = {fold_case(old): None if new in ("", None) else str(new) for old, new in label_map.items()}
    choices = [new for name in settings.choices if (new := targets.get(fold_case(name), name))]
    renames = {old: new and targets.get(fold_case(new), new) for old, new in settings.source_renames.items()}
    return settings.model_copy(update={"choices": choices, "source_renames": renames})


def _serialize_record(record: Record) -> bytes:
    return dump_line(record.to_dict() | {"meta": record.meta | {TEACH_MARKER: True}})
