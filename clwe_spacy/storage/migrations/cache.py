"""Removal of the cache entries of release 0.2.0, which held whole records and were written by default."""

import re
import shutil
from pathlib import Path

_ENTRY_NAME = re.compile(r"[0-9a-f]{32}-[0-9a-f]{32}|\.[a-z0-9_]{8}")  # an entry, or a killed run's temporary directory
_ARRAY_NAME = re.compile(r"(centres|ends|features|ids|languages|lines|meanings|note|vectors)\.npy")


def remove_legacy_entries(cache_directory: Path) -> None:
    """Delete each subdirectory of `cache_directory` whose name and file names are all those of such an entry."""
    for entry in cache_directory.iterdir():
        if _ENTRY_NAME.fullmatch(entry.name) and entry.is_dir(follow_symlinks=False):
            names = [path.name for path in entry.iterdir()]
            if names and all(map(_ARRAY_NAME.fullmatch, names)):
                shutil.rmtree(entry, ignore_errors=True)
