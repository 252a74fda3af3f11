"""A stored space, model or pipe: a JSON manifest and named files, each a .npy array or raw bytes. No pickle."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.storage.checked_files import (
    BUNDLED_DIRECTORY,
    CheckedFiles,
    ChecksumValidator,
    Files,
    Validator,
    as_byte_array,
    as_memoryview,
    compute_checksum,
    make_corruption_error,
)
from clwe_spacy.storage.directories import parse_manifest, write_directory_atomically
from clwe_spacy.storage.migrations import checks
from clwe_spacy.storage.transactions import Transaction

__all__ = ["BUNDLED_DIRECTORY", "FORMAT", "Artifact", "Files", "as_byte_array", "hash_arrays"]

FORMAT = 3  # the version that is written

_COMMAND_BY_KIND = {"space": "clwe align", "model": "clwe train"}


def hash_arrays(*arrays: np.ndarray) -> str:
    """Return a 64-bit hexadecimal hash of the values of `arrays`."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(as_memoryview(array))
    return hasher.hexdigest()[:16]


@dataclass
class Artifact:
    """The content of an artifact directory. Replacing or deleting the directory later does not affect it.

    Attributes:
        kind: Such as "model" or "space". The manifest is named `KIND.json`.
        info: The manifest's fields, other than the format and the file list.
        files: Arrays by file name. One that was read from disk is validated on first access.
        format: The version that it was read with. Saving keeps it, since saving does not convert the files.
    """

    kind: str
    info: dict[str, Any]
    files: Files = field(default_factory=dict)
    format: int = FORMAT

    @classmethod
    def open(cls, directory: PathLike, kind: str) -> Artifact:
        """Open the artifact of `kind` in `directory`."""
        directory = Path(directory)
        path = directory / f"{kind}.json"
        if not path.is_file():
            advice = f" `{_COMMAND_BY_KIND[kind]}` makes one." if kind in _COMMAND_BY_KIND else ""
            raise ClweError(f"this is not a {kind}: there is no {path.name}.{advice}", directory)
        manifest = _Manifest.read(path.read_bytes(), path, kind)
        files = CheckedFiles()
        files.add_directory(
            directory, manifest.sizes, manifest.get_validator, Transaction(directory, path.name).locate_file
        )
        if manifest.checksums is None:
            checks.check_lexical_weights(files, directory)
        return cls(kind, manifest.info, files, manifest.format)

    def get_subdirectory_files(self, directory: str) -> Files:
        """Return the files under `directory`, with names relative to it."""
        return self._checked_files.get_subdirectory_files(directory)

    @property
    def _checked_files(self) -> CheckedFiles:
        return self.files if isinstance(self.files, CheckedFiles) else CheckedFiles(self.files)

    def compute_fingerprint(self) -> str:
        """Return a hash of `info` and of the files' checksums."""
        checksums = {name: self._checked_files.get_checksum(name) for name in sorted(self.files)}
        return hash_arrays(as_byte_array(orjson.dumps([self.info, checksums], option=orjson.OPT_SERIALIZE_NUMPY)))

    def with_nested(self, nested: Artifact) -> Artifact:
        """Return a copy that has `nested` in a subdirectory named by its kind, where it can also be opened alone."""
        files = {f"{nested.kind}.json": as_byte_array(nested._serialize_manifest()), **nested.files}
        return replace(self, files={**self.files, **{f"{nested.kind}/{name}": file for name, file in files.items()}})

    def get_nested(self, kind: str) -> Artifact | None:
        """Return the artifact of `kind` that `with_nested` added, or None."""
        if not (files := self.get_subdirectory_files(kind)):
            return None
        manifest = _Manifest.read(files.pop(f"{kind}.json").tobytes(), f"{kind}/{kind}.json", kind)
        return Artifact(kind, manifest.info, files, manifest.format)

    def _serialize_manifest(self) -> bytes:
        files = {name: _as_loaded_array(name, file) for name, file in self.files.items()}
        manifest = {
            "format": self.format,
            **self.info,
            "files": {name: file.nbytes for name, file in files.items()},
            "checksums": {name: compute_checksum(file) for name, file in files.items()},
        }
        return orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_INDENT_2) + b"\n"

    def write_into(self, directory: Path) -> None:
        for name, file in self.files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with (directory / name).open("wb") as stream:
                _write_array(stream, name, file)
        (directory / f"{self.kind}.json").write_bytes(self._serialize_manifest())

    def save(self, directory: PathLike) -> None:
        with write_directory_atomically(directory, f"{self.kind}.json") as temporary:
            self.write_into(temporary)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{self.kind}.json"), self._serialize_manifest())
            for name, file in self.files.items():
                with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as stream:
                    _write_array(stream, name, file)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, kind: str) -> Artifact:
        """Read the output of `to_bytes`. The zip archive's own checksums detect corruption."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                manifest = _Manifest.read(archive.read(f"{kind}.json"), f"{kind} bytes", kind)
                files = {name: _read_array(name, archive.read(name)) for name in manifest.sizes}
        except (zipfile.BadZipFile, KeyError) as error:
            raise ClweError(f"the bytes of this {kind} are cut off or damaged.") from error
        return cls(kind, manifest.info, files, manifest.format)


@dataclass
class _Manifest:
    format: int
    sizes: dict[str, int]
    checksums: dict[str, str] | None
    info: dict[str, Any]

    @classmethod
    def read(cls, data: bytes, path: PathLike, kind: str) -> _Manifest:
        if (info := parse_manifest(data)) is None:
            raise ClweError(f"this file is cut off, damaged or not from a clwe {kind}. Copy or build it again.", path)
        manifest = cls(info.pop("format"), info.pop("files"), info.pop("checksums", None), info)
        if manifest.format > FORMAT:
            problem = f"this {kind} has format {manifest.format}, and this release reads up to format {FORMAT}."
            raise ClweError(f"{problem} Upgrade clwe-spacy.", path)
        if manifest.format >= checks.FIRST_FORMAT_WITH_CHECKSUMS and not isinstance(manifest.checksums, dict):
            raise make_corruption_error(path, "the manifest has no checksums")
        return manifest

    def get_validator(self, name: str) -> Validator:
        if self.checksums is None:
            return partial(checks.validate_array, name)
        return ChecksumValidator(self.checksums.get(name, ""))


def _as_loaded_array(name: str, file: np.ndarray) -> np.ndarray:
    """Return the array that loading `file` will give after it is saved as `name`."""
    return file if name.endswith(".npy") else np.asarray(as_memoryview(file))


def _write_array(stream: IO[bytes], name: str, file: np.ndarray) -> None:
    if name.endswith(".npy"):
        np.save(stream, file, allow_pickle=False)
    else:
        stream.write(as_memoryview(file))


def _read_array(name: str, data: bytes) -> np.ndarray:
    return np.load(io.BytesIO(data), allow_pickle=False) if name.endswith(".npy") else as_byte_array(data)
