"""The scores of docs/results.md, on the real corpora. The bounds are the project's targets, or a little under."""

import io
import json
import os
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

import clwe_spacy

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")]

FORMAT_1_COMMIT = "e952d45"  # the last commit that wrote format 1


def read_reviews(data, lang, split=None):
    return list(clwe_spacy.read(data / "cls-acl10-unprocessed.tar.gz", lang=lang, split=split))


def read_own_labels(data, job, name):
    return list(clwe_spacy.read(data / "own-labels" / job / f"{name}.csv", task="label"))


def test_sentiment_transfers_from_german_to_french(data):
    model = clwe_spacy.train(read_reviews(data, "de")[::10], task="sentiment")
    assert clwe_spacy.evaluate(read_reviews(data, "fr", "train")[::5], model)["sentiment"]["accuracy"] > 0.825


def test_bundled_topic_accuracy_on_french_reviews(data):
    assert clwe_spacy.evaluate(read_reviews(data, "fr", "test"), "topic")["topic"]["accuracy"] > 0.947


def test_bundled_humour_roc_auc_on_held_out_speakers(data):
    pairs = [data / "DUEL" / "fr" / "transcriptions_annotations" / name for name in ("r8", "r9", "r10")]
    assert clwe_spacy.evaluate(clwe_spacy.label(pairs), "humour")["humour"]["roc_auc"] >= 0.70


def test_topic_model_transfers_to_all_languages(data):
    model = clwe_spacy.train(read_own_labels(data, "topic", "train"), task="label")
    stated_metrics = clwe_spacy.evaluate(test := read_own_labels(data, "topic", "test"), model)["label"]
    accuracies = [scores["accuracy"] for scores in stated_metrics["languages"].values()]
    assert len(accuracies) == 22 and fmean(accuracies) >= 0.82 and min(accuracies) >= 0.72
    detected_metrics = clwe_spacy.evaluate([replace(record, lang=None) for record in test], model)["label"]
    assert detected_metrics["accuracy"] > stated_metrics["accuracy"] - 0.015
    predictions = model.predict([record.text for record in read_own_labels(data, "topic", "other-languages")])
    assert fmean(prediction.label is not None for prediction in predictions) >= 0.95


def test_intent_model_has_low_confidence_out_of_domain(data):
    model = clwe_spacy.train(read_own_labels(data, "intent", "train"), task="label")
    assert clwe_spacy.evaluate(read_own_labels(data, "intent", "dev"), model)["label"]["accuracy"] > 0.8
    assert (
        fmean(
            max(prediction.scores.values()) >= 0.9
            for prediction in model.predict(read_own_labels(data, "restaurants", "dev"))
        )
        < 0.1
    )


def test_format_1_models_keep_their_labels(data, python, tmp_path):
    """The released code and its bundled models are taken from the repository's history."""
    command = ["git", "archive", FORMAT_1_COMMIT, "clwe_spacy", "parsers", "labelling_rules"]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if process.returncode:
        pytest.skip("this copy has no history")
    with tarfile.open(fileobj=io.BytesIO(process.stdout)) as archive:
        archive.extractall(tmp_path, filter="data")
    texts = [record.text for record in read_reviews(data, "fr", "test")[::6]]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    program = """
        import json, spacy, clwe_spacy
        spacy.util.registry._entry_point_factories.entry_points = False  # they name the installed release's pipes
        assert clwe_spacy.__version__ == "0.1.0"
        records = [clwe_spacy.Record(text, lang="fr") for text in json.load(open("texts.json"))]
        print(json.dumps([record.predicted for record in clwe_spacy.annotate(records, workers=1)]))
    """
    old_labels = json.loads(python(program))
    for task in ("topic", "sentiment"):
        predictions = clwe_spacy.Model.load(tmp_path / "clwe_spacy" / "bundled" / task).predict(texts, lang="fr")
        # The release abstained on reviews in another language, which now get a label.
        pairs = [(old[task], new.label) for old, new in zip(old_labels, predictions, strict=True) if old[task]]
        assert len(pairs) > 0.98 * len(texts)
        assert fmean(old == new for old, new in pairs) >= 0.99


@pytest.mark.skipif(not os.environ.get("CLWE_TRANSFORMER"), reason="CLWE_TRANSFORMER is not set")
def test_distillation_keeps_accuracy_with_rare_labels(data):
    labelled, dev = read_own_labels(data, "intent", "train"), read_own_labels(data, "intent", "dev")
    distillation_options = {"encoder": "sentence", "transformer": os.environ["CLWE_TRANSFORMER"], "adapt": dev[::2]}
    models = [clwe_spacy.train(labelled, task="label", **options) for options in ({}, distillation_options)]
    baseline_accuracy, distilled_accuracy = (
        clwe_spacy.evaluate(dev[1::2], model)["label"]["accuracy"] for model in models
    )
    assert distilled_accuracy > baseline_accuracy - 0.02
