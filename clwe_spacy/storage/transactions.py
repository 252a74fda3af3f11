"""Replacement of a directory's files, such that a kill at any step leaves the old version or the new one.

A transaction is a hidden subdirectory with two children. `new/` holds the incoming files and their manifest, and
`old/` receives the outgoing files under their own names. Moving the manifest into the directory is the last step, and
the commit. Until then a reader takes each old file from wherever it is, and the next writer rolls back.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clwe_spacy.core.errors import ClweError
from clwe_spacy.storage.atomic import make_temporary_path

NEW_DIRECTORY = "new"
_OLD_DIRECTORY = "old"


@dataclass(frozen=True)
class Transaction:
    """The transaction on the files that `manifest_name` lists in `directory`. Writers must hold its lock."""

    directory: Path
    manifest_name: str

    @property
    def path(self) -> Path:
        return self.directory / f".{self.manifest_name}.transaction"

    @property
    def new_directory(self) -> Path:
        return self.path / NEW_DIRECTORY

    @property
    def _old_directory(self) -> Path:
        return self.path / _OLD_DIRECTORY

    def is_uncommitted(self) -> bool:
        return (self.new_directory / self.manifest_name).exists()

    def locate_file(self, name: str) -> Path:
        """Return the path of the file `name` of the committed version. This writes nothing."""
        moved_path = self._old_directory / name
        return moved_path if moved_path.exists() and self.is_uncommitted() else self.directory / name

    def commit(self, staging_directory: Path, outgoing: list[str], incoming: list[str]) -> None:
        """Move the `outgoing` files out, and the `incoming` ones in from `staging_directory`. Errors roll back."""
        try:
            staging_directory.rename(self.path)
            for name in outgoing:
                self._move_file(self.directory / name, self._old_directory / name)
            for name in [*incoming, self.manifest_name]:
                self._move_file(self.new_directory / name, self.directory / name)
        finally:
            self.close(incoming)
        _remove_empty_parents(self.directory, outgoing)

    def close(self, incoming: list[str]) -> None:
        """Roll back unless committed, and delete the transaction. It can be repeated after a kill at any step.

        `incoming` names the files of the new version.
        """
        if self.is_uncommitted():
            for name in incoming:
                if not (self.new_directory / name).exists() and (self.directory / name).exists():
                    self._move_file(self.directory / name, self.new_directory / name)
            _remove_empty_parents(self.directory, incoming)
            for parent, _, file_names in self._old_directory.walk():  # a link counts as a file
                for path in [parent / name for name in file_names]:
                    self._move_file(path, self.directory / path.relative_to(self._old_directory))
        if os.path.lexists(self.path):
            # Renamed first, since the files missing from a half-deleted `new/` would seem to have been moved in.
            shutil.rmtree(
                self.path.rename(make_temporary_path(self.directory / self.manifest_name)), ignore_errors=True
            )

    def _move_file(self, source: Path, target: Path) -> None:
        for path in (source, target):
            if not path.parent.resolve().is_relative_to(self.directory):
                raise ClweError(f"a link leads out of {self.directory}. Remove the link.", path)
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def _remove_empty_parents(directory: Path, names: Iterable[str]) -> None:
    for parent in sorted({directory / parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            parent.rmdir()
