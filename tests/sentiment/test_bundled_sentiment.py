import csv
import runpy
from pathlib import Path
from statistics import mean

import pytest

import clwe_spacy
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY

POLAR = ("negative", "positive")
# Model-written. In each language: praise, a complaint, a negated complaint, negated praise, and a question.
LABELS = ("positive", "negative", "positive", "negative", "neutral")
MESSAGES = Path(__file__).with_name("everyday.txt").read_text(encoding="utf-8")
MESSAGES_BY_LANGUAGE = {lang: texts for lang, *texts in (line.split("|") for line in MESSAGES.splitlines())}


@pytest.fixture(scope="module")
def model():
    return clwe_spacy.Model.load("sentiment")


@pytest.mark.parametrize(
    ("lang", "text", "label"),
    [
        ("en", "not bad", "positive"),
        ("fr", "pas mal", "positive"),
        ("de", "nicht schlecht", "positive"),
        ("fr", "Aucun problème.", "positive"),
        ("de", "Nie wieder!", "negative"),
        ("fr", "Quels sont vos horaires ?", "neutral"),
        ("de", "Das Personal war unfreundlich.", "negative"),
        ("en", "terible", "negative"),
        ("de", "schlect", "negative"),
        ("en", "I looove it", "positive"),
        ("it", "👍🏽", "positive"),
        ("pl", "😡😡", "negative"),
        ("en", "The parcel came today :(", "negative"),
        ("en", "The parcel came today :-)", "positive"),
    ],
)
def test_model_labels_idioms_misspellings_and_emoji(model, lang, text, label):
    assert model.predict([text], lang=lang)[0].label == label


@pytest.mark.parametrize("lang", MESSAGES_BY_LANGUAGE)
def test_model_labels_everyday_messages(model, lang):
    if lang not in model.space.languages:
        pytest.skip(f"the bundled space has no table for {lang}")
    assert tuple(prediction.label for prediction in model.predict(MESSAGES_BY_LANGUAGE[lang], lang=lang)) == LABELS


def test_everyday_messages_cover_every_bundled_language(model):
    assert set(MESSAGES_BY_LANGUAGE) >= set(model.space.languages)


def test_model_size_is_bounded():
    assert sum(path.stat().st_size for path in (BUNDLED_DIRECTORY / "sentiment").rglob("*.*")) < 3_500_000


@pytest.mark.slow
def test_model_passes_behavioural_set():
    script = runpy.run_path(Path(__file__).parents[2] / "pipelines" / "scripts" / "behaviour.py")
    accuracies = script["compute_accuracies"]("sentiment")
    assert len(accuracies) >= 6
    assert [
        lang for lang, accuracy in accuracies.items() if accuracy["plain"] < 0.92 or accuracy["negated"] < 0.90
    ] == []


@pytest.mark.parametrize(("job", "min_accuracy"), [("restaurants", 0.86), ("tweets", 0.71)])
def test_balanced_accuracy_on_short_texts(model, data, job, min_accuracy):
    with (data / "own-labels" / job / "test.csv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))
    polar = model.limited(labels=POLAR)
    recalls = [
        mean(prediction.label == label for prediction in polar.predict([row for row in rows if row["label"] == label]))
        for label in POLAR
    ]
    assert mean(recalls) >= min_accuracy


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lang", "split", "step", "released"),
    [("de", "test", 1, 0.882), ("fr", "test", 1, 0.894), ("en", "train", 5, 0.894)],
)
def test_review_accuracy_is_within_half_a_point_of_two_label_model(model, data, lang, split, step, released):
    reviews = list(clwe_spacy.read(data / "cls-acl10-unprocessed.tar.gz", lang=lang, split=split))[::step]
    assert clwe_spacy.evaluate(reviews, model)["sentiment"]["accuracy"] > released - 0.005


@pytest.mark.parametrize("kind", ["homograph", "request", "non-answer", "answered question"])
def test_model_labels_each_kind_of_pattern(model, kind):
    with (Path(__file__).parents[1] / "data" / "sentiment_patterns.csv").open(encoding="utf-8", newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["kind"] == kind]
    predictions = model.predict(rows)
    assert mean(prediction.label == row["label"] for row, prediction in zip(rows, predictions, strict=True)) >= 0.85


def test_model_labels_homographs_requests_and_answered_questions(model, cases):
    records = clwe_spacy.annotate(cases / "sentiment" / "plain-sentiment.csv", model)
    labels = [record.predicted["sentiment"] for record in records]
    assert labels == ["positive", "positive", "negative", "negative", "positive"]


def test_model_gives_survey_non_answers_no_polarity(model, cases):
    records = clwe_spacy.annotate(cases / "sentiment" / "survey-non-answers.csv", model)
    assert [record.text for record in records if record.predicted["sentiment"] in POLAR] == ["Terrible"]
