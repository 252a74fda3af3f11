"""No saved model holds a vector or a hash of one training text."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy

import clwe_spacy
from clwe_spacy import Model
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, FORMAT
from clwe_spacy.storage.training_sets import hash_texts
from clwe_spacy.vectors.table import l2_normalize

FIXTURES = Path(__file__).parents[1] / "stored"
PER_TEXT_FILES = {"seen.npy", "seen_as_spelled.npy", "examples.npy"}


def list_per_text_files(directory):
    return [path.name for path in directory.rglob("*") if path.name in PER_TEXT_FILES]


def find_leaks(directory, texts):
    """Return the kinds of per-text data that any array in `directory` holds of `texts`."""
    model = Model.load(directory)
    vectors = l2_normalize(model.features(model.encoder.encode(texts, [item.lang for item in model.predict(texts)])))
    leaks = set()
    for array in map(np.load, directory.rglob("*.npy")):
        if any(text_hash.tobytes() in array.tobytes() for text_hash in hash_texts(texts)):
            leaks.add("hash")
        if array.shape[1:] == vectors.shape[1:] and (l2_normalize(array.astype(np.float32)) @ vectors.T).max() > 0.9:
            leaks.add("vector")
    return leaks


@pytest.fixture(scope="module")
def records(examples):
    """The training records of the fixture format-2/features."""
    return list(clwe_spacy.read(examples / "inbox-labelled.csv", task="subject"))


def test_trained_model_holds_no_per_text_data(records, tmp_path):
    clwe_spacy.train(records, tmp_path / "model", task="subject")
    assert find_leaks(tmp_path / "model", [record.text for record in records]) == set()


def recover_words(vector, table, count):
    """Return the `count` words of `table` that orthogonal matching pursuit finds in `vector`."""
    dictionary, rows, residual = table.vectors(np.arange(15_000)), [], vector
    for _ in range(count):
        rows.append(int((dictionary @ residual).argmax()))
        residual = vector - np.linalg.lstsq(dictionary[rows].T, vector)[0] @ dictionary[rows]
    return {table.words[row] for row in rows}


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_head_with_one_text_per_label_hides_its_words():
    texts = ["nurse treated diabetes", "landlord raised rent", "lawyer filed divorce", "police stopped truck"]
    records = [
        clwe_spacy.Record(text=text, lang="en", labels={"team": f"t{index}"}) for index, text in enumerate(texts)
    ]
    model = clwe_spacy.train(records, task="team")
    weights = model.files["network/output.weight.npy"][:, : model.space.dimensions]
    recovered = [
        recover_words(row, model.space["en"], 3) & set(text.split()) for row, text in zip(weights, texts, strict=True)
    ]
    assert sum(map(len, recovered)) <= 4  # of 12 words; without substitution, 11 are found
    assert [prediction.label for prediction in model.predict(texts, lang="en")] == ["t0", "t1", "t2", "t3"]


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_word_substitution_keeps_neighbouring_words_of_different_labels_apart():
    texts, labels = ["red", "blue", "green", "yellow"], ["t0", "t1", "t2", "t3"]
    records = [
        clwe_spacy.Record(text=text, lang="en", labels={"team": label})
        for text, label in zip(texts, labels, strict=True)
    ]
    predictions = clwe_spacy.train(records, task="team").predict(["rot", "blau", "grün", "gelb"], lang="de")
    assert [prediction.label for prediction in predictions] == labels


def test_saving_format_2_model_in_place_removes_per_text_data(records, tmp_path):
    directory = shutil.copytree(FIXTURES / "format-2" / "features", tmp_path / "model")
    texts = [record.text for record in records]
    assert find_leaks(directory, texts) == {"hash", "vector"}
    Model.load(directory).save(directory)
    assert find_leaks(directory, texts) == set()


@pytest.mark.parametrize("name", ["format-1/model", "format-2/features", "format-2/cnn"])
def test_migrated_model_is_saved_in_current_format(name, tmp_path):
    model = Model.load(FIXTURES / name)
    model.save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_bytes())["format"] == FORMAT
    assert not list_per_text_files(tmp_path)
    assert Model.load(tmp_path).compute_fingerprint() == model.compute_fingerprint()


@pytest.mark.parametrize("name", ["format-1/pipeline", "format-2/pipeline"])
def test_pipeline_to_disk_drops_per_text_files(name, tmp_path):
    assert list_per_text_files(FIXTURES / name)
    spacy.load(FIXTURES / name).to_disk(tmp_path / "pipeline")
    assert not list_per_text_files(tmp_path / "pipeline")


def test_migrated_model_recognises_its_whole_training_set(records):
    assert Model.load(FIXTURES / "format-2" / "features").has_seen([record.text for record in records]).all()


def test_migrated_model_still_doubts_other_subjects():
    model = Model.load(FIXTURES / "format-2" / "features")
    batch = model.encoder.encode(["My parcel has still not arrived.", "Volcanoes erupt basalt lava."], ["en", "en"])
    in_scope, out_of_scope = model.predictor.compute_outputs(batch)[1]
    assert in_scope == 1 and out_of_scope < 0.6


@pytest.mark.parametrize("name", BUILT_IN_LABELS)
def test_bundled_model_has_no_per_text_files(name):
    assert (BUNDLED_DIRECTORY / name / "model.json").exists() and not list_per_text_files(BUNDLED_DIRECTORY / name)
