"""An artifact's files as arrays. Each is validated on first access, so unused files cost nothing."""

import os
from collections import UserDict
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import xxhash

from clwe_spacy.core.errors import ClweError, PathLike

BUNDLED_DIRECTORY = Path(__file__).parents[1] / "bundled"

Files = MutableMapping[str, np.ndarray]
Validator = Callable[[np.ndarray], str | None]  # returns what is wrong with an array, or None if it is valid

_MIN_MAPPED_BYTES = 2**18  # each mapping holds a file descriptor, and macOS allows 256 per process
_MAPPING_LOCKS_FILES = os.name == "nt"  # Windows cannot replace or delete a memory-mapped file


def make_corruption_error(path: PathLike, reason: str = "invalid content") -> ClweError:
    """Return the error for the corrupt file `path`. `reason` names the check that failed."""
    return ClweError(f"{reason}. The file is cut off or damaged; copy or build its directory again.", path)


def as_byte_array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, dtype=np.uint8)


def as_memoryview(array: np.ndarray) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def compute_checksum(array: np.ndarray) -> str:
    """Return the XXH3 hash of the dtype, shape and values of `array`."""
    hasher = xxhash.xxh3_64(f"{array.dtype.str}{array.shape}".encode())
    hasher.update(as_memoryview(array))
    return hasher.hexdigest()


@dataclass(frozen=True)
class ChecksumValidator:
    expected: str

    def __call__(self, array: np.ndarray) -> str | None:
        actual = compute_checksum(array)
        return None if actual == self.expected else f"checksum mismatch, expected {self.expected}, got {actual}"


def _load_array(path: Path, size: int, *, allow_mapping: bool) -> np.ndarray:
    is_mapped = allow_mapping and size >= _MIN_MAPPED_BYTES
    try:
        if path.suffix == ".npy":  # always mapped first, so that a corrupt header cannot cause a huge allocation
            array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
            array = array if is_mapped else np.array(array)
        else:
            array = np.memmap(path, mode="r") if is_mapped else as_byte_array(path.read_bytes())
    except (FileNotFoundError, ValueError, EOFError, SyntaxError, TokenError) as error:
        raise make_corruption_error(path, f"loading failed with {type(error).__name__}") from error
    if array.nbytes != size:
        raise make_corruption_error(path, f"size mismatch, expected {size:,} bytes, got {array.nbytes:,}")
    array.flags.writeable = False
    return np.asarray(array)


class _UserFile:
    """A file that is mapped or read immediately, so that replacing or deleting its directory does not affect it."""

    def __init__(self, path: Path, size: int, validator: Validator) -> None:
        self._path = str(path)
        self._array = _load_array(path, size, allow_mapping=not _MAPPING_LOCKS_FILES)
        self._validator: Validator | None = validator

    def get_array(self) -> np.ndarray:
        if (validator := self._validator) and (reason := validator(self._array)):
            raise make_corruption_error(self._path, reason)
        self._validator = None
        return self._array


class _BundledFile:
    """A file of the package, opened on first access. It is pickled by name, since every worker has the package."""

    def __init__(self, name: str, size: int, validator: Validator) -> None:
        self._name = name
        self._size = size
        self.validator = validator
        self._array: np.ndarray | None = None

    def __reduce__(self) -> tuple[type, tuple[str, int, Validator]]:
        return _BundledFile, (self._name, self._size, self.validator)

    def get_array(self) -> np.ndarray:
        if self._array is None:
            array = _load_array(BUNDLED_DIRECTORY / self._name, self._size, allow_mapping=True)
            if reason := self.validator(array):
                raise make_corruption_error(BUNDLED_DIRECTORY / self._name, reason)
            self._array = array
        return self._array


class CheckedFiles(UserDict[str, Any]):
    """Arrays by file name. Getting a value validates that file; no other operation reads any."""

    def add_directory(
        self,
        directory: Path,
        sizes: Mapping[str, int],
        get_validator: Callable[[str], Validator],
        locate_file: Callable[[str], Path],
    ) -> None:
        """Add the files of `directory` that `sizes` lists. `locate_file` maps a name to its current path."""
        if directory.is_relative_to(BUNDLED_DIRECTORY):
            prefix = directory.relative_to(BUNDLED_DIRECTORY).as_posix()
            self.update(
                {name: _BundledFile(f"{prefix}/{name}", size, get_validator(name)) for name, size in sizes.items()}
            )
        else:
            self.update({name: _UserFile(locate_file(name), size, get_validator(name)) for name, size in sizes.items()})

    def __getitem__(self, name: str) -> np.ndarray:
        file = self.data[name]
        return file.get_array() if isinstance(file, _UserFile | _BundledFile) else file

    def get_checksum(self, name: str) -> str:
        """Return the checksum of the file `name`. That of a bundled file comes from its manifest."""
        file = self.data[name]
        has_stored_checksum = isinstance(file, _BundledFile) and isinstance(file.validator, ChecksumValidator)
        return file.validator.expected if has_stored_checksum else compute_checksum(self[name])

    def copy(self) -> CheckedFiles:
        """Return a shallow copy. `UserDict.copy` would get every value, and so read every file."""
        return CheckedFiles(self.data)

    def get_subdirectory_files(self, directory: str) -> CheckedFiles:
        """Return the files under `directory`, with names relative to it."""
        prefix = f"{directory}/"
        return CheckedFiles({name.removeprefix(prefix): self.data[name] for name in self if name.startswith(prefix)})
