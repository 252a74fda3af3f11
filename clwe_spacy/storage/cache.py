"""The opt-in cache of text vectors, in a directory that only the current user can open. It holds no texts."""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from clwe_spacy.core.errors import log
from clwe_spacy.storage.atomic import flush_to_disk
from clwe_spacy.storage.migrations.cache import remove_legacy_entries

MIN_RECORDS = 1000  # fewer are quick to encode again

_MAX_ENTRIES = 8  # bounds the disk space
_MAX_IDLE_SECONDS = 7 * 24 * 3600  # bounds how long the vectors of a deleted file are kept
_MAX_WRITE_SECONDS = 3600  # an older temporary directory was left by a killed run
_GROUP_AND_OTHER_PERMISSIONS = 0o077
_PACKAGES = ("clwe_spacy", "parsers")
_ENTRY_PREFIX = "vectors-"
_TEMPORARY_PREFIX = ".vectors-"
_ENTRY_NAME = re.compile(r"vectors-[0-9a-f]{32}|\.vectors-\w{8}")  # any other name is not ours to remove

Arrays = dict[str, np.ndarray]


def compute_fingerprint(parts: Iterable[object]) -> str:
    """Return a hash of the string forms of `parts`, in 32 hexadecimal digits."""
    hasher = hashlib.sha256()
    for part in parts:
        data = str(part).encode("utf-8", "surrogatepass")
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()[:32]


@cache
def compute_installation_fingerprint() -> str:
    """Return a hash that changes with any source or bundled file, even if the version number does not."""
    root = Path(__file__).parents[2]
    paths = []
    for package in _PACKAGES:
        for directory, subdirectories, names in os.walk(root / package):
            subdirectories[:] = sorted(set(subdirectories) - {"__pycache__"})
            paths += [Path(directory, name) for name in sorted(names)]
    return compute_fingerprint((path, (status := path.stat()).st_size, status.st_mtime_ns) for path in paths)


def _get_cache_path() -> Path:
    return user_cache_path("clwe-spacy", appauthor=False)


def _is_private(directory: Path) -> bool:
    status = directory.lstat()
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & _GROUP_AND_OTHER_PERMISSIONS)


def load_entry(key: str, names: Iterable[str]) -> Arrays | None:
    """Return the memory-mapped arrays `names` of the entry `key`, or None if any is missing or damaged."""
    entry = _get_cache_path() / f"{_ENTRY_PREFIX}{key}"
    with suppress(OSError, ValueError, EOFError):
        if _is_private(entry.parent):
            os.utime(entry)
            return {name: np.load(entry / f"{name}.npy", mmap_mode="r") for name in names}
    return None


def save_entry(key: str, arrays: Arrays) -> None:
    """Store `arrays` under `key`. A failure, such as a full disk, is only logged."""
    directory = _get_cache_path()
    entry = directory / f"{_ENTRY_PREFIX}{key}"
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _is_private(directory):
            log.info("nothing is cached, because other users can open %s", directory)
            return
        shutil.rmtree(entry, ignore_errors=True)  # it is damaged, or lacks an array
        with tempfile.TemporaryDirectory(
            prefix=_TEMPORARY_PREFIX, dir=directory, ignore_cleanup_errors=True
        ) as staging:
            for name, array in arrays.items():
                np.save(path := Path(staging, f"{name}.npy"), array, allow_pickle=False)
                flush_to_disk(path)
            Path(staging).rename(entry)
    except OSError as error:
        log.info("nothing is cached in %s: %s", directory, error.strerror or error)
    evict_entries()


def evict_entries() -> None:
    """Remove expired and surplus entries, and all that earlier releases left. Other files stay."""
    directory = _get_cache_path()
    with suppress(OSError):  # the directory may be absent, or another process may be evicting too
        remove_legacy_entries(directory)
        entries = [entry for entry in directory.iterdir() if _ENTRY_NAME.fullmatch(entry.name)]
        for rank, (age, entry) in enumerate(sorted((time.time() - path.stat().st_mtime, path) for path in entries)):
            max_age = _MAX_WRITE_SECONDS if entry.name.startswith(_TEMPORARY_PREFIX) else _MAX_IDLE_SECONDS
            if rank >= _MAX_ENTRIES or age > max_age:
                shutil.rmtree(entry, ignore_errors=True)
