"""A kill at any step of a save leaves the old version or the new one."""

import itertools
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from clwe_spacy import ClweError
from clwe_spacy.storage.artifact import Artifact

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="the killed writer is a forked process")

FILESYSTEM_EVENTS = {"os.rename", "os.mkdir", "os.rmdir", "os.remove"}
KILLED = 9  # exit status


def make_version(number):
    files = {"shared.npy": np.ones(2), "network/weights.npy": np.full(2, number), f"only-{number}/a.npy": np.ones(1)}
    return Artifact("model", {"version": number}, files)


def read_version(directory):
    """Return the number of the stored version, after checking all its files."""
    stored = Artifact.open(directory, "model")
    assert stored.compute_fingerprint() == make_version(stored.info["version"]).compute_fingerprint()
    return stored.info["version"]


def save_until_step(number, directory, step):
    """Save in a child process that exits, with no clean-up, at its `step`th file operation. Return whether it did."""
    if (pid := os.fork()) == 0:
        steps = itertools.count()
        sys.addaudithook(lambda event, _: event in FILESYSTEM_EVENTS and next(steps) == step and os._exit(KILLED))
        try:
            make_version(number).save(directory)
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, KILLED)
    return status == KILLED


def list_files(directory):
    return {path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()}


def kill_at_each_step(number, initial_directory):
    """Yield a copy of `initial_directory` for each step at which saving version `number` into it can be killed."""
    make_version(0).save(initial_directory.with_name("warm-up"))  # so that lazy imports are no steps
    for step in itertools.count():
        directory = shutil.copytree(initial_directory, initial_directory.with_name(f"killed-{number}-{step}"))
        was_killed = save_until_step(number, directory, step)
        yield directory
        if not was_killed:
            return


@pytest.fixture
def old_directory(tmp_path):
    make_version(1).save(tmp_path / "model")
    (tmp_path / "model" / "notes.txt").write_text("the user's file")
    return tmp_path / "model"


@needs_fork
@pytest.mark.slow
def test_killed_save_leaves_old_or_new_version_and_next_save_cleans_up(old_directory):
    versions = []
    for directory in kill_at_each_step(2, old_directory):
        versions.append(read_version(directory))
        make_version(3).save(directory)
        assert read_version(directory) == 3
        assert list_files(directory) == {"model.json", "notes.txt", *make_version(3).files}
    assert versions == sorted(versions) and set(versions) == {1, 2}


@needs_fork
@pytest.mark.slow
def test_killed_rollback_leaves_old_or_new_version(old_directory):
    half_replaced = next(path for path in kill_at_each_step(2, old_directory) if (path / "only-2" / "a.npy").exists())
    versions = [read_version(directory) for directory in kill_at_each_step(3, half_replaced)]
    assert versions == sorted(versions) and set(versions) == {1, 3}


@needs_fork
@pytest.mark.slow
def test_killed_save_into_empty_directory_can_be_repeated(tmp_path):
    (tmp_path / "empty").mkdir()
    for directory in kill_at_each_step(1, tmp_path / "empty"):
        make_version(2).save(directory)
        assert list_files(directory) == {"model.json", *make_version(2).files}


def test_rollback_moves_no_file_through_a_link(old_directory, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "private.txt").write_text("stays here")
    transaction = old_directory / ".model.json.transaction"
    make_version(2).save(transaction / "new")
    (transaction / "new" / "model.json").write_text('{"format": 3, "files": {"link/private.txt": 1}}')
    Path(old_directory / "link").symlink_to(outside)
    with pytest.raises(ClweError, match="a link leads out"):
        make_version(3).save(old_directory)
    assert list_files(outside) == {"private.txt"}
