"""Atomic file writes, directory locks, and the check that an output does not overwrite an input."""

import errno
import glob
import os
import platform
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clwe_spacy.core.errors import ClweError, PathLike

_MAX_STEM_LENGTH = 40  # characters of the output's name within a temporary name, which must fit in 255 bytes


def _get_temporary_prefix(target: Path) -> str:
    """Return a prefix that identifies `target` and this host. Only the host can tell whether a writer is alive."""
    return f".{target.stem[:_MAX_STEM_LENGTH]}.{zlib.crc32(platform.node().encode()):08x}-"


def make_temporary_path(target: Path) -> Path:
    """Return a unique hidden sibling of `target` with the same suffix, named by this host and process id."""
    return target.with_name(
        f"{_get_temporary_prefix(target)}{os.getpid()}-{os.urandom(4).hex()}.partial{target.suffix}"
    )


def remove_partials(path: PathLike) -> None:
    """Delete the temporary files of `path` whose writing process no longer exists."""
    target = Path(path).resolve()
    prefix = _get_temporary_prefix(target)
    for partial in target.parent.glob(f"{glob.escape(prefix)}*-????????.partial{glob.escape(target.suffix)}"):
        import psutil

        writer_pid = partial.name.removeprefix(prefix).partition("-")[0]
        if not writer_pid.isdecimal() or psutil.pid_exists(int(writer_pid)):
            continue
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


@contextmanager
def attribute_errors_to_output(path: PathLike, temporary_path: Path) -> Iterator[None]:
    """Re-raise an OSError that names `temporary_path` or no file, as on a full disk, with the output's `path`."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and temporary_path.name not in str(error.filename):
            raise
        raise OSError(error.errno or errno.EIO, f"could not write ({error.strerror or error})", str(path)) from error


def flush_to_disk(path: Path) -> None:
    """Fsync `path`. Otherwise a power failure after a rename can leave a zero-filled file under the final name."""
    with path.open("r+b") as stream:
        os.fsync(stream.fileno())


@contextmanager
def write_atomically(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, and rename it to `path` if the context exits normally."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ClweError("the output must be a regular file. Choose another name.", path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = make_temporary_path(target)
    try:
        with attribute_errors_to_output(path, temporary_path):
            yield temporary_path
            flush_to_disk(temporary_path)
            if target.exists():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def lock_directory(directory: PathLike) -> Iterator[None]:
    """Hold an exclusive lock on `directory` against this user's other processes on this host.

    The lock file is in the system's temporary directory, since `directory` may not exist and its parent may be
    read-only. It exists only while the lock is held.
    """
    from tempfile import gettempdir

    from filelock import FileLock

    user_id = os.getuid() if hasattr(os, "getuid") else 0  # on Windows, each user has a temporary directory
    lock_path = Path(gettempdir(), f"clwe-{user_id}-{zlib.crc32(os.fsencode(Path(directory).resolve())):08x}.lock")
    with FileLock(lock_path):
        try:
            yield
        finally:
            # Deleted before the release: a waiter that then locks the deleted file notices, and creates a new one.
            with suppress(PermissionError):  # Windows cannot delete an open file; there `FileLock` deletes it
                lock_path.unlink(missing_ok=True)


def check_output_is_not_input(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raise ClweError if `output` is one of `inputs`, or a directory that contains one."""
    target = Path(output).resolve()
    for source in inputs:
        if Path(source).exists() and Path(source).resolve().is_relative_to(target):
            raise ClweError(f"the output would replace the input {source}. Choose another name.", output)
