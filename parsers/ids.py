"""Record ids that are derived from content, so that they survive reordering and edits elsewhere in the file."""

from hashlib import blake2b
from typing import Any

from clwe_spacy.records.meta_fields import DIALOGUE
from clwe_spacy.records.record import Record

_MAX_IDS_IN_MEMORY = 200_000  # further ids are counted on disk, so that a streamed run has constant memory


class IdMaker:
    """A callable that returns the id of a record. Repeats get the suffixes `#2`, `#3` and so on."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}
        self._database: Any = None

    def __call__(self, record: Record) -> str:
        meta = record.meta
        dialogue = meta.get(DIALOGUE)
        if dialogue is not None and (start := meta.get("start")) is not None:
            base_id = f"{start:.3f}"
        else:
            base_id = blake2b(record.text.encode("utf-8", "replace"), digest_size=8).hexdigest()
        if dialogue is not None:
            base_id = f"{dialogue}/{meta.get('speaker') or ''}/{base_id}"
        count = self._count_occurrence(base_id)
        return base_id if count == 1 else f"{base_id}#{count}"

    def _count_occurrence(self, base_id: str) -> int:
        if len(self._counts) < _MAX_IDS_IN_MEMORY or base_id in self._counts:
            count = self._counts[base_id] = self._counts.get(base_id, 0) + 1
            return count
        if self._database is None:
            import sqlite3

            self._database = sqlite3.connect("", check_same_thread=False)
            self._database.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, count) WITHOUT ROWID")
        execute = self._database.execute
        if execute("INSERT OR IGNORE INTO ids VALUES (?, 1)", (base_id,)).rowcount:
            return 1
        return execute("UPDATE ids SET count = count + 1 WHERE id = ? RETURNING count", (base_id,)).fetchall()[0][0]

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
