"""Artifacts of format 1 open with their original results. Never rebuild tests/stored."""

import json
from pathlib import Path

import pytest
import spacy

import clwe_spacy

FIXTURES = Path(__file__).parents[1] / "stored" / "format-1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


def test_space_keeps_translations():
    space = clwe_spacy.Space(FIXTURES / "model" / "space")
    for word, (translation, score) in EXPECTED["translations"].items():
        assert space.translate(word, "de", "fr")[word] == [(translation, pytest.approx(score, abs=1e-4))]


def test_model_reproduces_stored_predictions():
    records = list(clwe_spacy.read(FIXTURES / "annotated.jsonl"))
    assert {record.lang for record in records} == {"de", "fr"}
    for stored, record in zip(records, clwe_spacy.annotate(records, FIXTURES / "model"), strict=True):
        assert record.predicted == stored.predicted
        assert record.scores["mood"] == pytest.approx(stored.scores["mood"], abs=1e-4)


def test_pipeline_keeps_cats_and_vectors():
    doc = spacy.load(FIXTURES / "pipeline")(EXPECTED["text"])
    assert doc.cats == pytest.approx(EXPECTED["cats"], abs=1e-4)
    assert doc._.aligned_vector.tolist() == pytest.approx(EXPECTED["vector"], abs=1e-4)


def test_transformer_keeps_scores():
    pytest.importorskip("transformers")
    directory = FIXTURES.with_name("format-1-transformer")
    expected = json.loads((directory / "expected.json").read_bytes())
    predictions = clwe_spacy.Model.load(directory / "model").predict(list(expected), lang="de")
    assert [prediction.scores for prediction in predictions] == [pytest.approx(s, abs=1e-4) for s in expected.values()]
