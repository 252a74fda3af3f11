"""Saving, loading and validation of artifacts."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from clwe_spacy import ClweError
from clwe_spacy.storage import checked_files
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, FORMAT, Artifact, as_byte_array

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"


def make_artifact(seed=0):
    large = np.random.default_rng(seed).random((300, 300), dtype=np.float32)
    files = {
        "de/large.npy": large,
        "fr/columns.npy": np.asfortranarray(large[:5, :3]),
        "fr/words": as_byte_array(b"mot"),
    }
    return Artifact("space", {"pivot": "de"}, files | {"empty.npy": np.zeros((0, 3)), "one.npy": np.array(2.0)})


def assert_artifacts_equal(artifact, expected):
    assert (artifact.info, artifact.format, set(artifact.files)) == (
        expected.info,
        expected.format,
        set(expected.files),
    )
    for name, file in expected.files.items():
        np.testing.assert_array_equal(artifact.files[name], file, strict=True)


def overwrite_end(path, data):
    path.write_bytes(path.read_bytes()[: -len(data)] + data)


def test_artifact_round_trips_through_disk_pickle_and_bytes(tmp_path):
    Artifact("model", {}).with_nested(make_artifact()).save(tmp_path)
    outer = Artifact.open(tmp_path, "model")
    nested = Artifact.open(tmp_path / "space", "space")
    for artifact in (
        nested,
        outer.get_nested("space"),
        pickle.loads(pickle.dumps(nested)),
        Artifact.from_bytes(outer.to_bytes(), "model").get_nested("space"),
    ):
        assert_artifacts_equal(artifact, make_artifact())
    assert nested.format == FORMAT


@pytest.mark.parametrize("damage", [bytes(360_000), b"\x01"], ids=["zeroed", "one byte"])
def test_checksum_mismatch_raises_on_first_access(damage, tmp_path):
    make_artifact().save(tmp_path / "space")
    overwrite_end(tmp_path / "space" / "de" / "large.npy", damage)
    artifact = Artifact.open(tmp_path / "space", "space")
    assert artifact.get_subdirectory_files("fr")["words"].tobytes() == b"mot"
    for use in (
        lambda: artifact.get_subdirectory_files("de")["large.npy"],
        artifact.to_bytes,
        lambda: artifact.save(tmp_path / "copy"),
    ):
        with pytest.raises(ClweError, match=r"large.npy: checksum mismatch, expected \w+, got \w+"):
            use()


@pytest.mark.parametrize(("original", "corrupted"), [(b"<f4", b"<i4"), (b"(300, 300)", b"(900, 100)"), (b"{", b"\0")])
def test_corrupt_npy_header_raises(original, corrupted, tmp_path):
    make_artifact().save(tmp_path)
    path = tmp_path / "de" / "large.npy"
    path.write_bytes(path.read_bytes().replace(original, corrupted, 1))
    with pytest.raises(ClweError, match="large.npy.*damaged"):
        Artifact.open(tmp_path, "space").files["de/large.npy"]


@pytest.mark.parametrize("byte", [b"\0", b"\xff"], ids=["zeros", "not numbers"])
@pytest.mark.parametrize("name", ["network/convolve.weight.npy", "lexical/de/weights.npy", "space/de/map.npy"])
def test_format_1_rejects_zeroed_or_non_finite_arrays(name, byte, tmp_path):
    directory = shutil.copytree(FORMAT_1 / "model", tmp_path / "model")
    overwrite_end(directory / name, byte * np.load(directory / name).nbytes)
    with pytest.raises(ClweError, match="damaged"):
        Artifact.open(directory, "model").files[name]


def test_save_keeps_format_version(tmp_path):
    original_artifact = Artifact.open(FORMAT_1 / "model", "model")
    original_artifact.save(tmp_path)
    assert_artifacts_equal(Artifact.open(tmp_path, "model"), original_artifact)
    assert original_artifact.format == original_artifact.get_nested("space").format == 1


def test_open_artifact_survives_directory_removal(tmp_path):
    make_artifact(0).save(tmp_path / "space")
    artifact = Artifact.open(tmp_path / "space", "space")
    make_artifact(1).save(tmp_path / "space")
    shutil.rmtree(tmp_path / "space")
    assert_artifacts_equal(artifact, make_artifact(0))


def test_bundled_files_load_lazily_and_pickle_by_name(monkeypatch):
    loaded, load = [], checked_files._load_array
    monkeypatch.setattr(checked_files, "_load_array", lambda path, *a, **k: loaded.append(path) or load(path, *a, **k))
    pickled = pickle.dumps(Artifact.open(BUNDLED_DIRECTORY / "space", "space").get_subdirectory_files("de"))
    files = pickle.loads(pickled)
    assert len(pickled) < 10_000 and not loaded
    assert files[name := next(iter(files))].size and loaded == [BUNDLED_DIRECTORY / "space" / "de" / name]


@pytest.fixture
def windows(monkeypatch):
    """Simulate Windows, which cannot move or replace a memory-mapped file or a directory that contains one."""
    maps = Path("/proc/self/maps")
    if not maps.exists():
        pytest.skip("only Linux lists the mapped files")

    def reject_mapped_paths(move):
        def move_unless_mapped(source, target):
            mapped = [Path(line.split(maxsplit=5)[-1]) for line in maps.read_text().splitlines()]
            if any(path.is_relative_to(source) or path == target for path in mapped):
                raise PermissionError(13, "Access is denied", str(source))
            return move(source, target)

        return move_unless_mapped

    monkeypatch.setattr(Path, "rename", reject_mapped_paths(Path.rename))
    monkeypatch.setattr(Path, "replace", reject_mapped_paths(Path.replace))


def test_save_replaces_open_directory_on_windows(windows, monkeypatch, tmp_path):
    make_artifact(0).save(tmp_path)
    mapped = Artifact.open(tmp_path, "space")
    mapped.save(tmp_path)
    with pytest.raises(PermissionError):
        make_artifact(1).save(tmp_path)
    del mapped
    monkeypatch.setattr(checked_files, "_MAPPING_LOCKS_FILES", True)
    opened = Artifact.open(tmp_path, "space")
    make_artifact(1).save(tmp_path)
    assert_artifacts_equal(opened, make_artifact(0))
    assert_artifacts_equal(Artifact.open(tmp_path, "space"), make_artifact(1))


@pytest.mark.slow
def test_pipeline_saves_in_place_on_windows(windows, monkeypatch, tmp_path):
    import spacy

    monkeypatch.setattr(checked_files, "_MAPPING_LOCKS_FILES", True)
    monkeypatch.setattr(checked_files, "_MIN_MAPPED_BYTES", 1)
    directory = shutil.copytree(FORMAT_1 / "pipeline", tmp_path / "pipeline")
    nlp = spacy.load(directory)
    nlp.to_disk(directory)
    text = " ".join(nlp.get_pipe("clwe_vectors").content[nlp.lang].words[:9])
    assert spacy.load(directory)(text).cats == pytest.approx(nlp(text).cats)
