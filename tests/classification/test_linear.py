import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.classification.tasks import MultiLabelTask, RegressionTask, SingleLabelTask
from clwe_spacy.classification.training.linear import estimate_leave_one_out_logits, find_validatable_rows, fit_linear
from clwe_spacy.vectors.table import l2_normalize

PENALTY = 0.5
ROW_COUNT = 45
TASKS = {
    "one label": SingleLabelTask("task", list("abc"), [1 / 3] * 3),
    "several labels": MultiLabelTask("task", list("abc"), [1 / 3] * 3),
    "number": RegressionTask("task"),
}


def generate_sample(task, feature_count):
    rng = np.random.default_rng(0)
    indicators = np.eye(3, dtype=np.float32)[np.arange(ROW_COUNT) % 3]
    noise = rng.normal(size=(ROW_COUNT, feature_count))
    features = l2_normalize(indicators @ rng.normal(size=(3, feature_count)) + 2 * noise).astype(np.float32)
    return features, indicators[:, : task.width], rng.uniform(0.5, 1.5, ROW_COUNT)


def test_fit_linear_matches_scikit_learn():
    task = TASKS["one label"]
    features, targets, weights = generate_sample(task, 10)
    model = fit_linear(features, targets, weights, task, np.full(10, PENALTY))
    probabilities = task.apply_inverse_link(
        model.compute_logits(features) + task.compute_sample_logits(targets, weights)
    )
    reference = LogisticRegression(alpha=2 * PENALTY).fit(features, targets.argmax(axis=1), weights)
    assert probabilities == pytest.approx(reference.predict_proba(features), abs=0.005)


@pytest.mark.parametrize("kind", TASKS)
def test_decorrelating_the_features_keeps_the_solution(kind, monkeypatch):
    features, targets, weights = generate_sample(TASKS[kind], 10)
    arguments = features, targets, weights, TASKS[kind], np.geomspace(0.05, 5, 10)
    expected = fit_linear(*arguments).compute_logits(features)
    monkeypatch.setattr("clwe_spacy.classification.training.linear._MIN_TARGETS_PER_FEATURE_TO_DECORRELATE", 0)
    assert fit_linear(*arguments).compute_logits(features) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("feature_count", [10, 80])
@pytest.mark.parametrize("kind", TASKS)
def test_leave_one_out_logits_approximate_refitting(kind, feature_count):
    task, penalties = TASKS[kind], np.full(feature_count, PENALTY)
    features, targets, weights = generate_sample(task, feature_count)
    model = fit_linear(features, targets, weights, task, penalties)
    estimated_logits = estimate_leave_one_out_logits(model, features, targets, weights, task, PENALTY)[:8]
    refitted_logits = []
    for row in range(8):
        is_other_row = np.arange(ROW_COUNT) != row
        refit = fit_linear(features[is_other_row], targets[is_other_row], weights[is_other_row], task, penalties)
        refitted_logits.append(refit.compute_logits(features[row]))
    in_sample_error = np.abs(model.compute_logits(features[:8]) - refitted_logits).mean()
    assert np.abs(estimated_logits - refitted_logits).mean() < in_sample_error / 3


def test_validatable_rows_exclude_labels_of_a_single_group():
    targets, group_ids = np.eye(3)[[0, 0, 1, 1, 2]], np.array([0, 1, 2, 2, 3])
    assert find_validatable_rows(TASKS["one label"], targets, group_ids).tolist() == [True, True, False, False, False]


def test_pool_head_counts_a_repeated_text_once():
    task = TASKS["one label"]
    features, targets, _ = generate_sample(task, 10)
    rows = np.array([*range(ROW_COUNT), 0, 0, 0])
    repeated = PoolHead.fit(task, features[rows], targets[rows], rows)
    distinct = PoolHead.fit(task, features, targets, np.arange(ROW_COUNT))
    assert repeated.held_out_logits == pytest.approx(distinct.held_out_logits[rows], abs=1e-4)


def test_pool_head_learns_from_one_text_per_label():
    task = TASKS["one label"]
    features, targets, _ = generate_sample(task, 80)
    head = PoolHead.fit(task, features[:3], targets[:3], np.arange(3))
    assert head.predict_targets(features[:3]).diagonal().min() > 0.5
