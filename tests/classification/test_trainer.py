from dataclasses import replace

import numpy as np
import pytest
from toys import spell

from clwe_spacy import ClweError, Record, Space, TextClassifier, evaluate, read, train
from clwe_spacy.classification.training import augmentation
from clwe_spacy.classification.training.recipe import Recipe, Texts, build_labelled_dataset
from clwe_spacy.classification.training.trainer import Trainer

pytestmark = pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")

BOOK_REVIEW = "Ce roman est un livre passionnant à lire."


@pytest.mark.parametrize(
    ("architecture", "count", "method"), [("auto", 300, "cross-validation"), ("cnn", 1500, "held out")]
)
def test_held_out_accuracy_of_random_labels_is_chance(toy, toy_space, architecture, count, method):
    """Each text occurs twice, so a leak between the splits would give a high score."""
    rng = np.random.default_rng(0)
    records = [replace(record, labels={"t": "ab"[rng.integers(2)]}) for record in toy.records("de", count // 2)] * 2
    held_out = train(records, task="t", space=toy_space, architecture=architecture).manifest.held_out
    assert held_out["method"] == method and held_out["accuracy"] < 0.62


def test_trainer_searches_no_translations_without_code_switching(toy, toy_space, monkeypatch):
    monkeypatch.setattr(augmentation, "find_nearest", lambda *_: pytest.fail("searched for translations"))
    records, recipe = toy.records("de", 20), Recipe(space=toy_space)
    texts, labels = Texts([item.text for item in records], ["de"] * 20), [item.labels["mood"] for item in records]
    model = recipe.create_model(recipe.create_task("mood", labels), texts)
    data = build_labelled_dataset(model, texts, labels)
    Trainer(model, data, seed=0).fit_members(model, data)
    assert model.files["network/output.weight.npy"].any()


@pytest.mark.slow
def test_self_training_updates_the_network(toy, toy_space):
    """Two in-vocabulary words predict the label in French only."""
    cues = {"glad": spell("fr", 500), "sad": spell("fr", 501)}
    french = [
        replace(item, text=f"{item.text} {cues[item.labels['mood']]}") for item in toy.records("fr", 1800, seed=1)
    ]
    options = {
        "task": "mood",
        "space": toy_space,
        "architecture": "cnn",
        "settings": {"fewest_steps": 100, "epochs": 1},
    }

    def compute_cue_margin(adapt):
        model = train(toy.records("de", 600), adapt=adapt, **options)
        logits = model.predictor.compute_logits(model.encoder.encode(list(cues.values()), ["fr", "fr"])).sum(axis=0)
        return (logits[0, 0] - logits[0, 1]) - (logits[1, 0] - logits[1, 1])

    assert compute_cue_margin(french) > max(compute_cue_margin(None), 0) + 2


def test_self_training_improves_a_head_with_200_texts(toy, toy_space):
    baseline = train(toy.records("de", 8), task="mood", space=toy_space)
    adapted = train(toy.records("de", 8), task="mood", space=toy_space, adapt=toy.records("fr", 200, seed=1))
    assert adapted.manifest.data.adapted == {"fr": 200}
    test_records = toy.records("fr", 400, seed=2)
    assert evaluate(test_records, adapted)["mood"]["roc_auc"] > evaluate(test_records, baseline)["mood"]["roc_auc"]


def test_train_drops_and_logs_unsupported_languages(toy, toy_space, caplog):
    records = toy.records("de", 40) + toy.records("et", 5)
    with caplog.at_level("INFO", "clwe_spacy"):
        assert train(records, task="mood", space=toy_space).manifest.held_out["records"] == 40
    assert "left out 5 texts in a language that the space lacks: et 5" in caplog.text


def test_emoji_only_training_texts_transfer():
    examples = {"🍕": "a", "🍔 🍟": "a", "🍰": "a", "🚗": "b", "🚌🚲": "b", "✈️": "b"}
    classifier = TextClassifier().fit(list(examples), list(examples.values()))
    assert classifier.predict(["🍟", "🚲", "Heute 🍕🍕", "Demain 🚗🚗"]).tolist() == ["a", "b", "a", "b"]


def test_out_of_distribution_text_gets_low_confidence(examples):
    model = train(read(examples / "csd"), task="topic")
    review, command = model.predict([BOOK_REVIEW, "Réveille-moi à sept heures demain."])
    assert review.scores["books"] > 0.7 > command.confidence


def test_duplicate_training_texts_do_not_narrow_the_detector(examples):
    model = train(list(read(examples / "csd")) * 4, task="topic")
    assert model.predict([BOOK_REVIEW])[0].scores["books"] > 0.7


@pytest.mark.parametrize("settings", [{"switch": 7}, {"learning_rate": "inf"}, {"epochs": 2.9}])
def test_train_rejects_invalid_settings(settings):
    with pytest.raises(ClweError, match=next(iter(settings))):
        train([Record("a")], task="t", settings=settings)


@pytest.mark.slow
def test_model_with_many_labels_and_languages_is_under_three_megabytes(tmp_path):
    rng, records = np.random.default_rng(0), []
    for lang in ("de", "en", "fr", "es", "it"):
        words = Space()[lang].words[:4000]
        for index in range(420):  # too many texts for cross-validation, which would triple the time
            text = " ".join(words[row] for row in rng.integers(len(words), size=72))
            records.append(Record(text, lang=lang, labels={"t": f"label {index % 100}"}))
    train(records, tmp_path / "model", task="t")
    assert len(list(tmp_path.glob("model/lexical/*"))) == 5
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.*")) < 3e6
