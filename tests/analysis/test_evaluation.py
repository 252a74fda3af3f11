"""Precision and coverage, paired differences, the length baseline and explanations."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from clwe_spacy import ClweError, ClweWarning, Model, Record, evaluate, label, read, train
from clwe_spacy.classification.evaluation.diagnostics import build_coverage_table, compute_paired_differences
from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.evaluation.summary import format_summary
from clwe_spacy.classification.tasks import MultiLabelTask, RegressionTask, SingleLabelTask
from clwe_spacy.classification.tasks.prediction import Prediction


def make_evaluation(true_labels, predicted_labels, confidences):
    predictions = [
        Prediction(name, {other: confidence if other == name else 1 - confidence for other in "ab"})
        for name, confidence in zip(predicted_labels, confidences, strict=True)
    ]
    return Evaluation(SingleLabelTask("task", ["a", "b"]), list(true_labels), predictions)


def test_precision_counts_only_answered_texts():
    evaluation = make_evaluation("aabba", ["a", "a", "b", "a", None], [0.9, 0.9, 0.9, 0.9, 0.5])
    assert [evaluation.scores[key] for key in ("accuracy", "precision", "coverage")] == [0.6, 0.75, 0.8]
    assert "precision 0.750 on the answered texts, at coverage 0.800" in format_summary(evaluation)


def test_multi_label_precision_counts_labels_and_coverage_counts_texts():
    predictions = [Prediction(labels, {"a": 0.6, "b": 0.6}) for labels in (["a", "b"], ["a"], [], [])]
    scores = Evaluation(MultiLabelTask("task", ["a", "b"]), [["a"], ["a"], ["b"], []], predictions).scores
    assert (scores["precision"], scores["coverage"]) == (pytest.approx(2 / 3), 0.5)


def test_coverage_table_has_one_row_per_distinct_result():
    assert build_coverage_table(make_evaluation("aabb", "aaab", [0.92, 0.92, 0.55, 0.92]), 0.0) == [
        {"min_confidence": 0.0, "coverage": 1.0, "precision": 0.75},
        {"min_confidence": 0.6, "coverage": 0.75, "precision": 1.0},
    ]


def test_coverage_table_predicts_the_effect_of_min_confidence(examples):
    last_row = evaluate(examples / "csd", "sentiment")["sentiment"]["precision_by_coverage"][-1]
    scores = evaluate(examples / "csd", "sentiment", min_confidence=last_row["min_confidence"])["sentiment"]
    assert (scores["coverage"], scores["precision"]) == (last_row["coverage"], last_row["precision"])
    assert 0 < scores["coverage"] < 1


def test_paired_interval_detects_a_gain_that_separate_intervals_miss():
    reference = make_evaluation("a" * 400, "a" * 200 + "b" * 200, [0.9] * 400)
    improved = make_evaluation("a" * 400, "a" * 212 + "b" * 188, [0.9] * 400)
    difference = compute_paired_differences(improved, reference)["accuracy"]
    low, high = difference["interval"]
    assert difference["value"] == pytest.approx(0.03) and low > 0
    assert high - low == pytest.approx(3.92 * np.sqrt(0.03 * 0.97 / 400), rel=0.15)
    assert improved.scores["intervals"]["accuracy"][0] < reference.scores["accuracy"]


def test_paired_difference_of_regressions_is_in_absolute_error():
    first, second = (
        Evaluation(RegressionTask("task", mean=2), [1.0, 3.0], [Prediction(value, {}) for value in values])
        for values in ([1.0, 3.0], [2.0, None])
    )
    assert compute_paired_differences(second, first) == {"mean_absolute_error": {"value": 1, "interval": [1, 1]}}


def test_evaluate_compares_two_models_of_one_task(examples):
    model = Model.load("sentiment").limited(min_confidence=1)
    first, second = evaluate(examples / "csd", ["sentiment", model]).values()
    for metric in ("accuracy", "macro_f1"):
        assert second["difference"][metric]["value"] == pytest.approx(second[metric] - first[metric])
    assert second["accuracy"] < first["accuracy"]


def test_evaluate_command_prints_the_paired_interval(clwe, examples):
    arguments = "evaluate", examples / "csd", "--model", "topic", "--model", "topic"
    assert "accuracy +0.000 against model 1 (95% paired interval +0.000 to +0.000)" in clwe(*arguments).out
    assert list(json.loads(clwe(*arguments, "--json").out)) == ["topic", "topic (model 2)"]


def test_length_baseline_is_reported_only_for_dialogue(examples):
    records = list(label(examples / "duel" / "de"))
    for index, record in enumerate(records):
        record.text, record.parts = "ja " * (index % 5 + 1), None
        record.meta.pop("own_text", None)
    is_humorous = [record.labels["humour"] == "humorous" for record in records]
    expected = roc_auc_score(is_humorous, [len(record.text) for record in records])
    assert evaluate(records, "humour")["humour"]["length_baseline"]["roc_auc"] == pytest.approx(expected)
    assert "length_baseline" not in evaluate(examples / "csd", "sentiment")["sentiment"]


@pytest.mark.slow
def test_evaluate_names_labels_with_few_or_no_training_texts(examples):
    records = list(read(examples / "csd", lang="fr"))
    rare_record = Record("Une poêle qui accroche.", lang="fr", labels={"topic": "kitchen"})
    model = train([*records, rare_record], task="topic")
    with pytest.warns(ClweWarning, match="garden"):
        scores = evaluate([records[0], rare_record, Record("Un râteau.", labels={"topic": "garden"})], model)
    assert scores["topic"]["rare_in_training"] == {"kitchen": 1, "garden": 0}


@pytest.mark.parametrize(
    ("text", "keyword"),
    [("The film was wonderful.", "wonderful"), ("这部电影非常精彩。", "精彩"), ("這部電影非常精彩。", "精彩")],
)
def test_explain_ranks_the_opinion_word_first(text, keyword):
    [words] = Model.load("sentiment").explain([text])
    assert max(words, key=lambda word: word.contribution).word == keyword
    assert "".join(text[word.start : word.end] for word in words) == text.replace(" ", "")


def test_explain_takes_a_label_and_empty_texts():
    model = Model.load("sentiment")
    [word], no_words = model.explain(["wonderful", ""], label="negative", lang="en")
    assert word.contribution < 0 and no_words == []
    with pytest.raises(ClweError, match="glad"):
        model.explain(["wonderful"], label="glad")


def test_confusions_are_sorted_and_exclude_abstentions():
    evaluation = make_evaluation("abbaaa", ["b", "a", "a", None, None, None], [0.9] * 6)
    assert evaluation.list_confusions() == [("b", "a", 2), ("a", "b", 1)]
