"""Target precision, multi-label thresholds and `Prediction.confidence`."""

from dataclasses import replace

import numpy as np
import pytest
from toys import PLAIN, spell

from clwe_spacy import ClweError, ClweWarning, Model, TextClassifier, train, write
from clwe_spacy.classification.tasks import MultiLabelTask
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.training.precision import find_min_confidence, find_transfer_confidences


def generate_noisy_records(toy, lang, count, seed):
    """Every second text has no keyword, so its label cannot be predicted."""
    rng, records = np.random.default_rng(seed), toy.records(lang, count, seed)
    for record in records[::2]:
        record.text = " ".join(spell(lang, meaning) for meaning in rng.choice(PLAIN, 8))
    return records


@pytest.fixture(scope="module")
def precise_model(toy, toy_space, tmp_path_factory):
    directory = tmp_path_factory.mktemp("precise") / "model"
    train(generate_noisy_records(toy, "de", 800, 0), directory, task="mood", space=toy_space, target_precision=0.9)
    return Model.load(directory)


@pytest.mark.parametrize("lang", ["de", "fr"])
def test_target_precision_holds_on_new_texts(toy, precise_model, lang):
    records = generate_noisy_records(toy, lang, 1000, 1)
    pairs = zip(precise_model.predict(records), records, strict=True)
    is_correct = [prediction.label == record.labels["mood"] for prediction, record in pairs if prediction.label]
    assert np.mean(is_correct) > 0.87 and 200 < len(is_correct) < 800


def test_target_precision_abstains_with_the_reason_low_confidence(toy, precise_model):
    predictions = precise_model.predict(generate_noisy_records(toy, "de", 50, 1))
    assert {item.abstain_reason for item in predictions if item.label is None} == {"low_confidence"}


def test_min_confidence_overrides_the_target_precision(toy, precise_model):
    predictions = precise_model.limited(min_confidence=0.5).predict(generate_noisy_records(toy, "de", 50, 1))
    assert all(prediction.label for prediction in predictions)


def test_train_command_prints_the_expected_coverage(clwe, toy, toy_space, tmp_path):
    write(toy.records("de", 100), tmp_path / "de.jsonl")
    options = "--task", "mood", "--space", toy_space, "--target-precision", 0.9, "-o", tmp_path / "model"
    assert clwe("train", tmp_path / "de.jsonl", *options).err.count("expected coverage") == 2


def test_unreachable_target_precision_warns_and_abstains(toy, toy_space):
    records = [replace(item, labels={"t": "ab"[index % 2]}) for index, item in enumerate(toy.records("de", 60))]
    with pytest.warns(ClweWarning, match="target_precision=0.99 cannot be reached"):
        model = train(records, task="t", space=toy_space, target_precision=0.99)
    assert all(prediction.label is None for prediction in model.predict(toy.records("fr", 20)))


@pytest.mark.filterwarnings("ignore:no texts are held out")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_precision": 95}, r"must be in \(0, 1\), got 95"),
        ({"target_precision": 0.9, "numeric": True}, "requires labels"),
        ({"target_precision": 0.9, "settings": {"held_out": 0}}, "needs held-out texts"),
    ],
)
def test_train_rejects_an_unusable_target_precision(toy, toy_space, options, message):
    with pytest.raises(ClweError, match=message):
        train(toy.records("de", 20), task="mood", space=toy_space, **options)


def test_classifier_marks_texts_below_the_target_precision(toy, toy_space):
    records = generate_noisy_records(toy, "de", 800, 0)
    classifier = TextClassifier(space=toy_space, target_precision=0.9)
    classifier.fit(records, [record.labels["mood"] for record in records])
    assert set(classifier.predict(generate_noisy_records(toy, "fr", 50, 1))) == {"", "glad", "sad"}


def test_find_min_confidence_does_not_split_ties():
    confidences, is_correct = np.repeat([0.9, 0.6], 20), np.arange(40) < 30
    assert find_min_confidence(confidences, is_correct, 0.9) == 0.9


@pytest.mark.parametrize(("lang", "expected"), [("en", ["fear"]), ("zh", [])])
def test_frequent_label_needs_evidence_only_in_other_languages(lang, expected):
    task = MultiLabelTask("emotion", ["fear"], [0.58])
    logits = task.compute_prior_logits() + np.random.default_rng(0).normal(size=(1000, 1))
    task.fit_thresholds(task.apply_inverse_link(logits), ["en"])
    options = {"threshold_scales": np.ones(2), "min_confidence": 0.0, "languages": np.array([lang, lang])}
    assert task.decide(np.array([[0.58], [0.9]]), **options) == [expected, ["fear"]]


@pytest.mark.parametrize(("label", "expected"), [("b", 0.3), (None, 0.6), (["a", "b"], 0.3), ([], 0.4)])
def test_confidence_follows_the_label(label, expected):
    assert Prediction(label, {"a": 0.6, "b": 0.3}).confidence == expected


def test_confidence_of_a_number_is_none():
    assert Prediction(4.5, {}).confidence is None


def test_weak_classifier_keeps_half_its_recall_in_other_languages():
    task, rng = MultiLabelTask("emotion", ["fear"], [0.2]), np.random.default_rng(0)
    probabilities = task.apply_inverse_link(task.compute_prior_logits() + rng.normal(scale=0.4, size=(2000, 1)))
    task.fit_thresholds(probabilities, ["en"])
    assert probabilities[probabilities >= task.transfer_thresholds["fear"]].sum() >= probabilities.sum() / 2


def test_transfer_confidences_hold_where_a_frequent_label_is_rare():
    task, rng = MultiLabelTask("emotion", ["fear"], [0.6]), np.random.default_rng(0)

    def sample_confidences(frequency):
        """The evidence is the exact log likelihood ratio of two normal distributions."""
        is_true_label = rng.random((20_000, 1)) < frequency
        evidence = rng.normal(np.where(is_true_label, 2, -2), 2)
        return task.apply_inverse_link(task.compute_prior_logits() + evidence), is_true_label

    thresholds = find_transfer_confidences(task, *sample_confidences(0.6), 0.9)
    confidences, is_true_label = sample_confidences(0.12)
    assert is_true_label[confidences >= thresholds].mean() > 0.87


def test_transfer_threshold_limits_the_false_positives_of_a_frequent_label():
    task, rng = MultiLabelTask("emotion", ["fear"], [0.6]), np.random.default_rng(0)
    is_true_label = rng.random((20_000, 1)) < 0.6
    evidence = rng.normal(np.where(is_true_label, 1.5, -1.5), 3**0.5)  # an exact log likelihood ratio
    probabilities = task.apply_inverse_link(task.compute_prior_logits() + evidence)
    task.fit_thresholds(probabilities, ["en"])
    assert np.mean(probabilities[~is_true_label] >= task.transfer_thresholds["fear"]) == pytest.approx(0.07, abs=0.01)


def test_out_of_distribution_text_does_not_get_a_frequent_label():
    task = MultiLabelTask("emotion", ["fear"], [0.6], transfer_thresholds={"fear": 0.8})
    capped_logits = task.cap_confidence(np.tile(task.compute_prior_logits(), (2, 1)), np.array([1, 0.3]))
    in_distribution, out_of_distribution = task.apply_inverse_link(capped_logits)[:, 0]
    assert in_distribution == pytest.approx(0.6) and out_of_distribution < 0.2
