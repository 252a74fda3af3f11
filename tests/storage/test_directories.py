"""Atomic writes of files and directories."""

import errno
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clwe_spacy import ClweError
from clwe_spacy.storage.atomic import lock_directory, remove_partials, write_atomically
from clwe_spacy.storage.directories import write_directory_atomically


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def write_output(directory, files):
    with write_directory_atomically(directory, "model.json") as temporary:
        write_files(temporary, files)


def read_files(directory):
    return {path.relative_to(directory).as_posix(): path.read_text() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def directory(tmp_path):
    write_output(tmp_path / "out", {"space/de/a": "old", "space/b": "old", "c": "same"})
    return tmp_path / "out"


def test_directory_write_replaces_only_listed_files(directory):
    write_files(directory, {"space/report.html": "mine", "notes.txt": "mine"})
    write_output(directory, {"space/b": "new", "c": "same"})
    files = read_files(directory)
    assert json.loads(files.pop("model.json"))["files"] == {"c": 4, "space/b": 3}
    assert files == {"space/report.html": "mine", "notes.txt": "mine", "space/b": "new", "c": "same"}
    assert not (directory / "space" / "de").exists()
    assert [path.name for path in directory.parent.iterdir()] == ["out"]


@pytest.mark.parametrize(
    "manifest",
    [
        '{"format": "layers-model", "files": {"vocab/a": 4}}',
        '{"format": 1, "files": ["vocab/a"]}',
        '{"format": 1, "files": {"../outside": 4}}',
        '{"format": 1, "files": {"": 4}}',
        "[]",
        "",
    ],
)
def test_directory_write_rejects_foreign_manifest(manifest, tmp_path):
    files = {"model.json": manifest, "vocab/a": "mine"}
    write_files(tmp_path, files)
    with pytest.raises(ClweError, match="not replaced"):
        write_output(tmp_path, {"vocab/a": "new"})
    assert read_files(tmp_path) == files


@pytest.mark.parametrize("user_file", ["new/x", "new", "new/x/deeper"])
def test_directory_write_rejects_conflicting_user_file(user_file, directory):
    write_files(directory, {user_file: "mine"})
    expected = read_files(directory)
    with pytest.raises(ClweError, match="does not list this"):
        write_output(directory, {"new/x": "new"})
    assert read_files(directory) == expected


def test_directory_write_keeps_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("first", "second"):
        write_output(".", {"a": text})
        assert Path("a").read_text() == text
    assert sorted(path.name for path in Path().iterdir()) == ["a", "model.json"]


def test_directory_write_does_not_follow_symlinks(directory, tmp_path):
    (directory / "space").rename(tmp_path / "shared")
    (directory / "space").symlink_to(tmp_path / "shared")
    (directory / "corpus").symlink_to(tmp_path / "shared")
    (directory / "dangling").symlink_to(tmp_path / "gone")
    write_output(directory, {"space/b": "new"})
    assert read_files(tmp_path / "shared") == {"de/a": "old", "b": "old"}
    assert (directory / "corpus").is_symlink() and (directory / "dangling").is_symlink()
    assert (directory / "space" / "b").read_text() == "new"


@pytest.mark.parametrize("failing_call", range(5))
def test_directory_write_rolls_back_on_interrupt(failing_call, directory, monkeypatch):
    expected, replace, calls = read_files(directory), Path.replace, iter(range(100))

    def replace_or_interrupt(source, target):
        if next(calls) == failing_call:
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_output(directory, {"space/b": "new", "space/fr/a": "new", "c": "same"})
    assert read_files(directory) == expected


def test_remove_partials_keeps_files_of_live_processes(tmp_path):
    output = tmp_path / "out.csv"
    program = f"""
import os
from clwe_spacy.storage.atomic import write_atomically
with write_atomically({str(output)!r}) as temporary:
    temporary.write_text("dead")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    with write_atomically(output) as temporary:
        temporary.write_text("running")
        assert sorted(read_files(tmp_path).values()) == ["dead", "running"]
        remove_partials(output)
    assert read_files(tmp_path) == {"out.csv": "running"}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), OSError("No space (os error 28)")])
@pytest.mark.parametrize("open_output", [write_atomically, lambda path: write_directory_atomically(path, "model.json")])
def test_write_error_names_output_path(open_output, error, tmp_path):
    with pytest.raises(OSError, match="No space.*result"), open_output(tmp_path / "result"):
        raise error
    assert not list(tmp_path.iterdir())


@pytest.fixture
def lock_file_directory(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("locks")
    monkeypatch.setattr("tempfile.tempdir", str(path))
    return path


def test_lock_directory_deletes_its_file_after_an_error(lock_file_directory, tmp_path):
    with pytest.raises(KeyError), lock_directory(tmp_path):
        assert len(list(lock_file_directory.iterdir())) == 1
        raise KeyError
    assert not list(lock_file_directory.iterdir())


def test_lock_directory_is_exclusive_although_its_file_is_deleted(lock_file_directory, tmp_path):
    counter = tmp_path / "counter"
    counter.write_text("0")

    def increment_counter(_):
        with lock_directory(tmp_path):
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment_counter, range(100)))
    assert counter.read_text() == "100"
    assert not list(lock_file_directory.iterdir())


def test_directory_write_waits_for_lock(directory):
    with ThreadPoolExecutor(1) as pool:
        with lock_directory(directory):
            future = pool.submit(write_output, directory, {"c": "new"})
            with pytest.raises(TimeoutError):
                future.result(timeout=0.3)
            assert (directory / "c").read_text() == "same"
        future.result()
    assert read_files(directory).keys() == {"c", "model.json"} and (directory / "c").read_text() == "new"
