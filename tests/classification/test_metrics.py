import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from clwe_spacy import ClweWarning
from clwe_spacy.classification.tasks import RegressionTask, SingleLabelTask
from clwe_spacy.classification.tasks.categorical import unify_label_case
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.classification.training.calibration import fit_calibration

LABELS = ["a", "b", "c"]


def test_label_metrics_match_scikit_learn():
    rng, task = np.random.default_rng(0), SingleLabelTask("t", LABELS)
    y_true = rng.choice(3, 400, p=[0.6, 0.3, 0.1])
    targets = np.eye(3)[y_true]
    probabilities = task.apply_inverse_link(targets + rng.normal(size=(400, 3))).round(2)  # rounding creates ties
    y_pred = probabilities.argmax(axis=1)
    predictions = [Prediction(LABELS[row.argmax()], dict(zip(LABELS, row, strict=True))) for row in probabilities]
    result = task.score(task.decode_targets(targets), predictions, intervals=True)
    assert result["accuracy"] == pytest.approx(metrics.accuracy_score(y_true, y_pred))
    assert result["macro_f1"] == pytest.approx(metrics.f1_score(y_true, y_pred, average="macro"))
    assert result["roc_auc"] == pytest.approx(metrics.roc_auc_score(targets, probabilities))
    assert result["average_precision"] == pytest.approx(metrics.average_precision_score(targets, probabilities))
    assert result["classes"]["c"]["precision"] == pytest.approx(metrics.precision_score(y_true == 2, y_pred == 2))
    assert [row[:3] for row in result["confusion"]["counts"]] == metrics.confusion_matrix(y_true, y_pred).tolist()
    assert result["majority"]["labels"] == ["a"] and result["majority"]["accuracy"] == np.mean(y_true == 0)
    assert np.ptp(result["intervals"]["accuracy"]) == pytest.approx(3.92 * np.std(y_true == y_pred) / 20, rel=0.15)
    assert task.score_held_out(targets, predictions).items() <= result.items()


def test_score_counts_an_abstention_as_an_error():
    predictions = [Prediction(label, {"a": 0.6, "b": 0.4}, 0) for label in ("a", None)]
    result = SingleLabelTask("t", ["a", "b"]).score(["a", "a"], predictions, intervals=False)
    assert (result["accuracy"], result["abstained"], result["roc_auc"]) == (0.5, 1, None)


@pytest.fixture(scope="module")
def imbalanced_sample():
    """True logits, their probabilities, and labels drawn from them."""
    rng = np.random.default_rng(0)
    logits = np.column_stack([np.zeros(20_000), rng.normal(-2.5, 1, 20_000)])
    probabilities = SingleLabelTask("t").apply_inverse_link(logits)
    return logits, probabilities, rng.random(20_000) < probabilities[:, 1]


def test_fit_calibration_corrects_overconfidence(imbalanced_sample):
    logits, probabilities, is_rare = imbalanced_sample
    task = SingleLabelTask("t", ["a", "b"], [0.5, 0.5])
    calibration, _ = fit_calibration([4 * logits], np.eye(2)[is_rare.astype(int)], task, [1.0])
    assert np.abs(task.apply_inverse_link(calibration.apply([4 * logits])) - probabilities).mean() < 0.01


def test_minority_threshold_maximises_f1(imbalanced_sample):
    _, probabilities, is_rare = imbalanced_sample
    task = SingleLabelTask("t", ["usual", "rare"], [0.9, 0.1])
    task.fit_thresholds(probabilities)
    best_f1 = max(metrics.f1_score(is_rare, probabilities[:, 1] >= value) for value in np.linspace(0.05, 0.5, 19))
    assert metrics.f1_score(is_rare, probabilities[:, 1] >= task.thresholds["rare"]) > best_f1 - 0.01


def test_balanced_task_gets_no_threshold(imbalanced_sample):
    task = SingleLabelTask("t", ["a", "b"], [0.5, 0.5])
    task.fit_thresholds(imbalanced_sample[1])
    assert not task.thresholds


def test_calibration_error_uses_the_top_label():
    labels = list("abcdefghij")
    prediction = Prediction("a", dict.fromkeys(labels, 0.01) | {"a": 0.91})
    result = SingleLabelTask("t", labels).score(["a"] * 7 + ["b"] * 3, [prediction] * 10, intervals=False)
    assert result["calibration_error"] == pytest.approx(0.21)


def test_regression_metrics_match_scipy():
    rng = np.random.default_rng(0)
    y_true = rng.integers(1, 6, 300).astype(float)
    y_pred = y_true + rng.normal(size=300)
    predictions = [Prediction(value, {}) for value in y_pred]
    result = RegressionTask("t", mean=3).score(y_true.tolist(), predictions, intervals=True)
    assert result["pearson"] == pytest.approx(stats.pearsonr(y_true, y_pred)[0])
    assert result["spearman"] == pytest.approx(stats.spearmanr(y_true, y_pred)[0])
    assert result["mean_absolute_error"] == pytest.approx(metrics.mean_absolute_error(y_true, y_pred))
    assert result["intervals"]["pearson"][0] < result["pearson"] < result["intervals"]["pearson"][1]


def test_unify_label_case_merges_unicode_forms():
    with pytest.warns(ClweWarning, match="accents"):
        assert unify_label_case(["ne\u0301gatif", "positif"], known=["négatif", "positif"]) == ["négatif", "positif"]
