"""What release 0.2.0 stored from model-written texts opens with its results. Never rebuild tests/stored."""

import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin

import clwe_spacy
from clwe_spacy import Model

FIXTURES = Path(__file__).parents[1] / "stored" / "format-2"
EXPECTED = json.loads((FIXTURES / "expected.json").read_bytes())


def predict_examples(model, name):
    examples = EXPECTED["models"][name]
    return model.predict([item["text"] for item in examples], lang=[item["lang"] for item in examples])


def assert_annotations_match(doc, expected):
    assert doc._.predicted == expected["predicted"]
    assert doc._.polarity == pytest.approx(expected["polarity"])
    assert doc._.comparisons == expected["comparisons"]
    assert doc._.aligned_vector[:8].tolist() == pytest.approx(expected["vector"], abs=1e-4)
    for key, spans in expected["spans"].items():
        assert [[span.text, span.label_, span.id_, span._.polarity] for span in doc.spans[key]] == spans


def test_space_keeps_its_translations():
    space = clwe_spacy.Space(FIXTURES / "space")
    for word, (translation, score) in EXPECTED["translations"].items():
        assert space.translate(word, "de", "fr")[word][0] == (translation, pytest.approx(score, abs=1e-4))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_model_keeps_its_labels(name):
    labels = [prediction.label for prediction in predict_examples(Model.load(FIXTURES / name), name)]
    expected = [item["label"] for item in EXPECTED["models"][name]]
    assert labels == (pytest.approx(expected, abs=1e-4) if name == "numeric" else expected)


@pytest.mark.parametrize("name", ["cnn", "dialogue"])
def test_model_without_example_vectors_keeps_its_scores(name):
    scores = [prediction.scores for prediction in predict_examples(Model.load(FIXTURES / name), name)]
    assert scores == [pytest.approx(item["scores"], abs=1e-4) for item in EXPECTED["models"][name]]


@pytest.mark.parametrize("name", EXPECTED["records"])
def test_records_keep_all_fields(name):
    assert [record.to_dict() for record in clwe_spacy.read(FIXTURES / name)] == EXPECTED["records"][name]


def test_dialogue_model_reproduces_stored_scores():
    records = list(clwe_spacy.read(FIXTURES / "annotated.jsonl"))
    scores = [record.scores["humour"] for record in clwe_spacy.annotate(records, FIXTURES / "dialogue", workers=1)]
    assert scores == [
        pytest.approx(item["scores"]["humour"], abs=1e-4) for item in EXPECTED["records"]["annotated.jsonl"]
    ]


def test_pipeline_keeps_its_annotations():
    nlp = spacy.load(FIXTURES / "pipeline")
    for expected in EXPECTED["docs"]:
        assert_annotations_match(nlp(expected["text"]), expected)


def test_docbin_keeps_its_annotations():
    nlp = spacy.load(FIXTURES / "pipeline")
    docs = DocBin().from_disk(FIXTURES / "docs.spacy").get_docs(nlp.vocab)
    for doc, expected in zip(docs, EXPECTED["docs"], strict=True):
        assert doc.cats == pytest.approx(expected["cats"])
        assert_annotations_match(doc, expected)
