import csv

import numpy as np
import pytest

import clwe_spacy
from clwe_spacy import Model, Record

JOKES = [
    "My wife told me to stop acting like a flamingo, so I had to put my foot down.",
    "Was ist grün und klopft an die Tür? Ein Klopfsalat.",
    "Quelle est la différence entre ma femme et un pitbull ? Le rouge à lèvres.",
]
SERIOUS_TEXTS = ["You stupid piece of shit", "Wo ist meine Bestellung?", "Le colis est arrivé cassé."]
CONTEXT = {"speaker": "A", "earlier": [["B", "and then the cat came in"]], "laughter": [["B", 2.5]]}


@pytest.fixture(scope="module")
def model():
    return Model.load("humour")


def test_bundled_humour_separates_jokes_from_serious_texts(model):
    labels = [prediction.label for prediction in model.predict(JOKES + SERIOUS_TEXTS)]
    assert labels == ["humorous"] * len(JOKES) + ["non-humorous"] * len(SERIOUS_TEXTS)


def test_prediction_is_independent_of_other_contexts_in_batch(model):
    texts, contexts = [JOKES[0], JOKES[0], JOKES[1]], [None, CONTEXT, None]
    together = [prediction.scores["humorous"] for prediction in model.predict(texts, contexts)]
    alone = [
        model.predict([text], [context])[0].scores["humorous"] for text, context in zip(texts, contexts, strict=True)
    ]
    assert together == pytest.approx(alone, abs=1e-5)
    assert together[0] != pytest.approx(together[1], abs=0.1)


def test_frequent_earlier_laughter_raises_the_score(model):
    contexts = [CONTEXT | {"laughter_rates": {"all": [count, 100]}} for count in (2, 30)]
    rare, frequent = model.predict([JOKES[0]] * 2, contexts)
    assert frequent.scores["humorous"] > rare.scores["humorous"]


def test_dialogue_threshold_scales_with_the_laughter_rate(model):
    contexts = [CONTEXT | {"laughter_rates": {"all": [count, 1000]}} for count in (20, 300)]
    batch = model.encoder.encode([JOKES[0]] * 3, ["en"] * 3, [*contexts, None])
    predictions = model.decide(batch, np.log([[0.1, 0.9]] * 3))
    assert [prediction.label for prediction in predictions] == ["humorous", "non-humorous", "non-humorous"]


def test_score_in_transcript_without_laughter_is_independent_of_position(model):
    contexts = [
        {"speaker": "A", "laughter_rates": {"all": [0, 2 * count], "speaker": [0, count]}} for count in (30, 900)
    ]
    early, late = model.predict([JOKES[0]] * 2, contexts)
    assert early.scores == pytest.approx(late.scores)


def test_language_weights_apply_only_to_their_language(model):
    batch = model.encoder.encode(JOKES, ["en", "de", "fr"])
    assert (model.features.extract_written_features(batch)[:, -1] != 0).tolist() == [True, False, False]


def test_dual_architecture_learns_opposite_labels_inside_and_outside_dialogue():
    records = []
    for index in range(20):
        for noun, written_label, spoken_label in (("cat", "yes", "no"), ("invoice", "no", "yes")):
            text, meta = f"the {noun} number {index}", {"dialogue": f"{noun}{index}", "speaker": "A"}
            records.append(Record(text, lang="en", labels={"toy": written_label}))
            records.append(Record(text + " then", lang="en", labels={"toy": spoken_label}, meta=meta))
    trained = clwe_spacy.train(records, task="toy", architecture="dual", settings={"switch": 0.0, "lexical": False})
    predictions = trained.predict(["the cat", "the cat"], [None, {"speaker": "A"}], lang="en")
    assert [prediction.label for prediction in predictions] == ["yes", "no"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["restaurants", "banking", "assistant"])
def test_bundled_humour_false_alarm_rate(name, model, data):
    with (data / "own-labels" / name / "test.csv").open(encoding="utf-8") as file:
        labels = [prediction.label for prediction in model.predict(csv.DictReader(file))]
    assert labels.count("humorous") <= 0.05 * len(labels)


def test_dialogue_threshold_transfers_to_a_conversation_with_rare_laughter(model, data):
    records = list(clwe_spacy.label(clwe_spacy.read(data / "conversation" / "SBC001.trn", lang="en")))
    is_humorous = np.array([record.labels["humour"] == "humorous" for record in records])
    results = clwe_spacy.annotate(records, model, workers=1)
    is_flagged = np.array([record.predicted["humour"] == "humorous" for record in results])
    assert is_flagged[is_humorous].mean() >= 0.15
    assert is_humorous[is_flagged].mean() >= 2 * is_humorous.mean()
