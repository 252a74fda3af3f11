"""The bundled topic model, and its evaluation among the labels of the data."""

import pytest

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.classification.evaluation.evaluator import evaluate_models

REVIEW_LABELS = ["books", "dvd", "music"]
# Model-written, and not in the training material.
TEXTS = {
    "books": "Ein spannender Roman, den ich in einer Nacht gelesen habe.",
    "dvd": "Très bon film, et le DVD contient beaucoup de bonus.",
    "music": "Todas las canciones de este álbum son buenísimas.",
    "business": "Die Aktie des Konzerns fiel nach der Gewinnwarnung.",
    "crime": "La police a arrêté deux cambrioleurs.",
    "disaster": "El terremoto dejó cientos de muertos bajo los escombros.",
    "education": "Gli studenti preparano l'esame con il professore.",
    "entertainment": "De zangeres treedt zaterdag op tijdens het festival.",
    "environment": "Il faut réduire la pollution et recycler les déchets.",
    "family": "Mi hermana y mis padres visitan a la abuela.",
    "food": "Die Suppe war kalt und der Kellner unfreundlich.",
    "geography": "La péninsule est bordée au nord par une chaîne de montagnes.",
    "health": "O médico receitou antibióticos contra a infecção.",
    "history": "Im 13. Jahrhundert eroberte der Kaiser das Königreich.",
    "politics": "Rząd przegrał głosowanie w parlamencie.",
    "religion": "I fedeli pregano in chiesa con il vescovo.",
    "science": "Les astronomes ont découvert une nouvelle galaxie.",
    "shopping": "Ich habe die Schuhe bestellt, aber das Paket wurde nicht geliefert.",
    "sports": "球队在决赛中赢得了冠军。",
    "technology": "Программа не устанавливается на мой компьютер.",
    "travel": "Nous avons réservé un vol et un hôtel pour les vacances.",
    "weather": "Morgen gibt es Regen, Wind und Gewitter.",
    "work": "Mi jefe me ha ofrecido un contrato con mejor sueldo.",
    "other": "D'accord, merci, à plus tard.",
}


@pytest.fixture(scope="module")
def topic():
    return Model.load("topic")


def get_evaluated_labels(model, true_labels, **options):
    records = [Record(TEXTS[label], labels={"topic": label}) for label in true_labels]
    [evaluation] = evaluate_models(records, model, **options)
    return sorted(evaluation.model.labels)


def test_topic_predicts_each_of_its_labels(topic):
    assert sorted(topic.labels) == sorted(TEXTS)
    assert [prediction.label for prediction in topic.predict(TEXTS.values())] == list(TEXTS)


def test_topic_of_a_page_equals_that_of_its_sentence(topic):
    pages = [f"{text} " * 60 for text in TEXTS.values()]
    assert [prediction.label for prediction in topic.predict(pages)] == list(TEXTS)


def test_repeating_a_text_leaves_its_topic_scores_unchanged(topic):
    sentence, page = topic.predict(["Ya veremos, no estoy seguro. " * count for count in (1, 60)], lang="es")
    assert page.scores == pytest.approx(sentence.scores, abs=1e-4)


@pytest.mark.parametrize(
    ("true_labels", "expected"),
    [
        (REVIEW_LABELS, REVIEW_LABELS),
        (["dvd"], REVIEW_LABELS),
        (["books", "food", "sports"], ["books", "food", "sports"]),
        (["food"], sorted(TEXTS)),
    ],
)
def test_evaluate_chooses_among_the_labels_of_the_data(topic, true_labels, expected):
    assert get_evaluated_labels(topic, true_labels) == expected


def test_evaluate_keeps_explicit_labels(topic):
    assert get_evaluated_labels(topic, REVIEW_LABELS, labels=topic.labels) == sorted(TEXTS)


def test_evaluate_keeps_all_labels_of_a_custom_model():
    model = Model.from_labels(["food", "sports", "weather"], task="topic")
    assert get_evaluated_labels(model, ["food", "sports"]) == ["food", "sports", "weather"]


@pytest.mark.slow
def test_topic_gives_review_labels_to_few_restaurant_sentences(topic, data):
    predictions = topic.predict(clwe_spacy.read(data / "own-labels" / "restaurants" / "train.csv", task="label"))
    assert sum(prediction.label in REVIEW_LABELS for prediction in predictions) <= 0.02 * len(predictions)
