"""Atomic replacement of output directories. Only the files that a directory's manifest lists are replaced.

A manifest is a JSON object with an integer under "format", and file sizes by name under "files".
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import orjson

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.storage.atomic import (
    attribute_errors_to_output,
    flush_to_disk,
    lock_directory,
    make_temporary_path,
    remove_partials,
)
from clwe_spacy.storage.transactions import NEW_DIRECTORY, Transaction


def parse_manifest(data: bytes) -> dict[str, Any] | None:
    """Return the manifest in `data`, or None if it is corrupt or another program's file of the same name."""
    try:
        manifest = orjson.loads(data)
        integers = [manifest["format"], *manifest["files"].values()]
    except ValueError, KeyError, TypeError, AttributeError:
        return None
    is_valid = all(type(number) is int for number in integers) and all(map(_is_contained_path, manifest["files"]))
    return manifest if is_valid else None


def _is_contained_path(name: str) -> bool:
    path = PureWindowsPath(name)  # recognises both separators, and drive letters
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _read_listed_names(directory: Path, manifest_name: str) -> list[str] | None:
    path = directory / manifest_name
    manifest = parse_manifest(path.read_bytes()) if path.is_file() else None
    return None if manifest is None else list(manifest["files"])


def check_replaceable(path: PathLike, manifest_name: str) -> None:
    """Raise ClweError unless `path` does not exist, is an empty directory, or has a valid `manifest_name`."""
    directory = Path(path)
    if not directory.exists() or _read_listed_names(directory, manifest_name) is not None:
        return
    if Transaction(directory, manifest_name).is_uncommitted():  # the first write into an empty directory was killed
        return
    if not directory.is_dir() or not all(entry.match(".*.partial*") for entry in directory.iterdir()):
        raise ClweError(
            f"this exists and has no {manifest_name} written by clwe, so it is not replaced. Choose another name.", path
        )


@contextmanager
def write_directory_atomically(path: PathLike, manifest_name: str) -> Iterator[Path]:
    """Yield an empty temporary directory, whose files replace those that `path`'s manifest lists on a normal exit.

    If the caller writes no `manifest_name`, one is generated. The user's other files and links in `path` are kept, and
    so is the directory itself, since it may be a process's working directory.
    """
    check_replaceable(path, manifest_name)
    directory = Path(path).resolve()
    directory.parent.mkdir(parents=True, exist_ok=True)
    sibling = (
        directory / manifest_name if directory.exists() else directory
    )  # an existing directory may be a mount point
    remove_partials(directory)
    remove_partials(directory / manifest_name)
    temporary_path = make_temporary_path(sibling)
    new_directory = temporary_path / NEW_DIRECTORY
    try:
        with attribute_errors_to_output(path, temporary_path):
            new_directory.mkdir(parents=True)
            yield new_directory
            names = _finalize_directory(new_directory, manifest_name)
            with lock_directory(directory):
                if directory.exists():
                    transaction = Transaction(directory, manifest_name)
                    transaction.close(
                        _read_listed_names(transaction.new_directory, manifest_name) or []
                    )  # left by a killed process
                    check_replaceable(path, manifest_name)
                    transaction.commit(
                        temporary_path, *_plan_replacement(directory, new_directory, names, manifest_name)
                    )
                else:
                    new_directory.rename(directory)
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)


def _finalize_directory(new_directory: Path, manifest_name: str) -> list[str]:
    """Write a manifest if there is none, fsync every file, and return the names of the other files."""
    manifest = new_directory / manifest_name
    files = sorted(file for file in new_directory.rglob("*") if file.is_file() and file != manifest)
    sizes = {file.relative_to(new_directory).as_posix(): file.stat().st_size for file in files}
    if not manifest.exists():
        manifest.write_bytes(orjson.dumps({"format": 1, "files": sizes}, option=orjson.OPT_INDENT_2) + b"\n")
    for file in [*files, manifest]:
        flush_to_disk(file)
    return list(sizes)


def _resolve_entry(directory: Path, name: str) -> Path:
    """Return the path of `name`, or of the first symlink or file among its parents: links are never followed."""
    path = directory
    for part in Path(name).parts:
        path /= part
        if path.is_symlink() or path.is_file():
            break
    return path


def _is_unchanged(directory: Path, new_directory: Path, name: str) -> bool:
    path = directory / name
    return (
        _resolve_entry(directory, name) == path
        and path.is_file()
        and filecmp.cmp(path, new_directory / name, shallow=False)
    )


def _plan_replacement(
    directory: Path, new_directory: Path, names: list[str], manifest_name: str
) -> tuple[list[str], list[str]]:
    """Return the names of the outgoing and of the incoming files, or raise if a user's file is in the way.

    Unchanged files are in neither list, since Windows cannot move a file that a process has mapped.
    """
    unchanged = {name for name in names if _is_unchanged(directory, new_directory, name)}
    incoming = [name for name in names if name not in unchanged]
    listed_entries = {
        _resolve_entry(directory, name)
        for name in _read_listed_names(directory, manifest_name) or []
        if name not in unchanged
    }
    outgoing = {entry for entry in listed_entries if entry.is_symlink() or entry.is_file()}
    for name in incoming:
        if os.path.lexists(entry := _resolve_entry(directory, name)) and entry not in outgoing:
            raise ClweError(f"{manifest_name} does not list this, so it is not replaced. Move it elsewhere.", entry)
    return sorted(entry.relative_to(directory).as_posix() for entry in outgoing), incoming
