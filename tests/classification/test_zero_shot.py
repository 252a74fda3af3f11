"""Classification from label names, through each public interface."""

import csv
import json

import numpy as np
import pytest

import clwe_spacy
from clwe_spacy import ClweError, Model, Record
from clwe_spacy.classification.zero_shot.candidates import encode_candidate_labels, parse_candidate_labels
from clwe_spacy.classification.zero_shot.confidence import calibrate_pseudo_labels
from clwe_spacy.classification.zero_shot.name_vectors import extract_name_vectors
from clwe_spacy.cli.main import main
from clwe_spacy.vectors.table import compute_softmax

TEXTS = ["Die Rechnung wurde zweimal abgebucht.", "Le colis n'a pas été livré à mon adresse."]
NAMES = ["payment", "delivery"]
SUBJECTS = {
    "food": ["soup", "bread", "cheese", "pasta", "salad", "cake"],
    "sport": ["football", "tennis", "basketball", "rugby", "hockey", "golf"],
}
TEMPLATES = ["I really like {}.", "We talked about {} yesterday.", "My sister hates {}.", "Is there any {} today?"]
EXAMPLES = [(form.format(word), label) for label, words in SUBJECTS.items() for word in words for form in TEMPLATES]
QUERIES = ["Der Kuchen schmeckt nach Schokolade.", "L'équipe a gagné le match."]


def predict_labels(model, texts=TEXTS):
    return [prediction.label for prediction in model.predict(texts)]


def write_table(path, rows, header=("text", "theme")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return str(path)


@pytest.mark.parametrize(
    "names",
    [NAMES, ["Zahlung", "Lieferung"], ["paiement", "livraison"], ["付款", "快递"], ["payment", "Lieferung"]],
)
def test_from_labels_reads_names_in_any_language(names):
    assert predict_labels(Model.from_labels(names)) == names


@pytest.mark.parametrize("identifiers", [["Card/card_payment", "LateDelivery"], ["card_cardpayment", "latedelivery"]])
def test_from_labels_splits_identifiers(identifiers):
    phrases = ["card payment", "late delivery"]
    actual, expected = (Model.from_labels(names).predict(TEXTS)[0].scores for names in (identifiers, phrases))
    assert sorted(actual.values()) == sorted(expected.values())


def test_from_labels_uses_descriptions_of_codes():
    model = Model.from_labels({"T1": "invoices and payments", "T2": "parcels and shipping"}, task="team")
    assert (model.task, predict_labels(model)) == ("team", ["T1", "T2"])


def test_from_labels_lists_each_name_without_known_word():
    with pytest.raises(ClweError, match="no known word in 'xqzvt', '17'"):
        Model.from_labels(["payment", "xqzvt", "17"])


def compute_name_topic_weights(names):
    model = Model.from_labels(names)
    batch = encode_candidate_labels(model.encoder, dict.fromkeys(names, ""))
    weights = extract_name_vectors(model.features, model.encoder, batch).classifier_weights
    weights = weights[:, model.features.topic_columns]
    return [dict(zip(model.features.topic_labels, row, strict=True)) for row in weights]


def test_topic_weights_decide_between_names_of_general_topics():
    sport, politics, invoice = compute_name_topic_weights(["Sport", "Politik", "Rechnung"])
    assert sport["sports"] > 0 > sport["politics"] and politics["politics"] > 0 > politics["sports"]
    assert not any(invoice.values())


def test_topic_weights_do_not_favour_the_only_general_topic():
    rows = compute_name_topic_weights(["food", "service", "price"])
    assert max(abs(value) for row in rows for value in row.values()) < 1e-6


def test_unrelated_name_attracts_no_opinion_from_polarity_names():
    texts = ["Les étoiles de ce restaurant sont méritées, bravo !", "Wir warteten eine Ewigkeit, nie wieder."]
    assert predict_labels(Model.from_labels(["negative", "positive", "astronomy"]), texts) == ["positive", "negative"]


@pytest.mark.parametrize("label_count", [2, 150])
def test_calibrated_pseudo_labels_keep_their_labels_and_lose_confidence(label_count):
    pseudo_labels = compute_softmax(5 * np.random.default_rng(0).normal(size=(200, label_count)))
    probabilities = calibrate_pseudo_labels(pseudo_labels)
    assert (probabilities.argmax(axis=1) == pseudo_labels.argmax(axis=1)).all()
    assert 1 / label_count < probabilities.max(axis=1).mean() < pseudo_labels.max(axis=1).mean() - 0.05


def test_saved_model_predicts_equal_scores(tmp_path):
    model = Model.from_labels(NAMES)
    model.save(tmp_path / "model")
    assert Model.load(tmp_path / "model").predict(TEXTS) == model.predict(TEXTS)


def test_parse_reads_toml_with_byte_order_mark(tmp_path):
    path = tmp_path / "labels.toml"
    path.write_text('payment = "invoices"\n"Rückgabe" = ""\n', encoding="utf-8-sig")
    assert parse_candidate_labels(str(path)) == {"payment": "invoices", "Rückgabe": ""}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("payment", "at least 2 labels"),
        ("payment, Payment", "same label twice"),
        (["payment", 3], "non-empty string"),
        ({"payment": ["a"], "delivery": ""}, 'expected payment = "description"'),
        ("absent.toml", "no such file"),
    ],
)
def test_parse_rejects_invalid_value(value, message):
    with pytest.raises(ClweError, match=message):
        parse_candidate_labels(value)


def test_parse_rejects_invalid_toml(tmp_path):
    (tmp_path / "labels.toml").write_text("late delivery = parcels")
    with pytest.raises(ClweError, match="invalid TOML"):
        parse_candidate_labels(tmp_path / "labels.toml")


def test_train_without_records_equals_from_labels():
    model = clwe_spacy.train(task="label", candidate_labels=NAMES)
    assert model.predict(TEXTS) == Model.from_labels(NAMES).predict(TEXTS)


def test_train_requires_records_or_candidate_labels():
    with pytest.raises(ClweError, match="nothing to train on"):
        clwe_spacy.train(task="label")


@pytest.mark.parametrize("labelled_count", [0, 1, 5, 48])
def test_train_counts_labelled_and_unlabelled_rows(tmp_path, labelled_count):
    rows = [(text, label if index < labelled_count else "") for index, (text, label) in enumerate(EXAMPLES)]
    source = write_table(tmp_path / "in.csv", rows)
    model = clwe_spacy.train(source, task="theme", lang="en", candidate_labels="food,sport")
    assert predict_labels(model, QUERIES) == ["food", "sport"]
    assert sum(model.info["data"]["labels"].values()) == labelled_count
    assert sum(model.info["data"]["adapted"].values()) == len(EXAMPLES) - labelled_count


@pytest.mark.parametrize("row", [0, -1])
def test_train_on_one_text_keeps_the_accuracy_of_the_names(row):
    text, label = EXAMPLES[row]
    model = clwe_spacy.train([{"text": text, "theme": label}], task="theme", lang="en", candidate_labels="food,sport")
    predictions = model.predict([text for text, _ in EXAMPLES], lang="en")
    assert [prediction.label for prediction in predictions] == [label for _, label in EXAMPLES]
    assert np.mean([prediction.confidence for prediction in predictions]) > 0.8


def test_train_gives_no_text_to_labels_that_none_fits():
    texts = [text for text, label in EXAMPLES if label == "food"]
    model = clwe_spacy.train([Record(text, lang="en") for text in texts], task="t", candidate_labels="meal,car,invoice")
    assert set(predict_labels(model, texts)) == {"meal"}


def test_train_prefers_many_labels_to_names():
    swapped = {"food": "sport", "sport": "food"}
    rows = [{"text": text + end, "theme": swapped[label]} for text, label in EXAMPLES for end in ("", " Thanks!")]
    model = clwe_spacy.train(rows, task="theme", lang="en", candidate_labels="food,sport")
    assert predict_labels(model, QUERIES) == ["sport", "food"]


def test_train_adds_label_that_only_records_have():
    rows = [{"text": text, "theme": ""} for text, _ in EXAMPLES] + [{"text": "It is raining.", "theme": "X9"}]
    assert clwe_spacy.train(rows, task="theme", candidate_labels="food,sport").labels == ["X9", "food", "sport"]


def test_train_predicts_label_that_only_one_record_has():
    model = clwe_spacy.train([{"text": "It is raining.", "theme": "X9"}], task="theme", candidate_labels="food,sport")
    assert predict_labels(model, ["Heute regnet es.", *QUERIES]) == ["X9", "food", "sport"]


def test_train_rejects_several_labels_per_text():
    records = [Record(id="1", text="Soup and tennis.", lang="en", labels={"theme": ["food", "sport"]})]
    with pytest.raises(ClweError, match="at most one label per text"):
        clwe_spacy.train(records, task="theme", candidate_labels="food,sport")


@pytest.mark.parametrize("option", [{"numeric": True}, {"architecture": "linear"}, {"target_precision": 0.9}])
def test_train_rejects_incompatible_option(option):
    with pytest.raises(ClweError, match=next(iter(option))):
        clwe_spacy.train(task="theme", candidate_labels=NAMES, **option)


def test_train_command_needs_no_source(tmp_path):
    main(["train", "--task", "team", "--candidate-labels", "payment,delivery", "-o", str(tmp_path / "model")])
    assert predict_labels(Model.load(tmp_path / "model")) == NAMES


def test_annotate_command_predicts_only_candidate_task(tmp_path):
    source, output = write_table(tmp_path / "in.csv", zip(TEXTS), ["text"]), tmp_path / "out.jsonl"
    main(["annotate", source, "--task", "team", "--candidate-labels", "payment,delivery", "-o", str(output)])
    predicted = [json.loads(line)["predicted"] for line in output.read_text(encoding="utf-8").splitlines()]
    assert predicted == [{"team": name} for name in NAMES]


@pytest.mark.parametrize("y", [None, ["food", np.nan, None, ""] + [None] * 44])
def test_estimator_fits_with_missing_labels(y):
    from sklearn.base import clone

    classifier = clone(clwe_spacy.TextClassifier(candidate_labels=["sport", "food"]))
    classifier.fit([text for text, _ in EXAMPLES], y)
    assert classifier.predict(QUERIES).tolist() == ["food", "sport"]
    assert classifier.classes_[classifier.predict_proba(QUERIES).argmax(axis=1)].tolist() == ["food", "sport"]


@pytest.mark.slow
def test_pipe_loads_without_its_labels_file(tmp_path):
    import spacy

    path = tmp_path / "labels.toml"
    path.write_text('payment = ""\ndelivery = "parcels"\n')
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"task": "team", "candidate_labels": str(path)})
    nlp.to_disk(tmp_path / "pipeline")
    path.unlink()
    assert [doc._.predicted["team"] for doc in spacy.load(tmp_path / "pipeline").pipe(TEXTS)] == NAMES


@pytest.mark.slow
def test_pipe_classifies_by_names():
    import spacy

    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"task": "team", "candidate_labels": NAMES})
    assert [doc._.predicted["team"] for doc in nlp.pipe(TEXTS)] == NAMES
