"""`suggest`, `audit` and their selection algorithm."""

import csv
from collections import Counter

import numpy as np
import pytest

from clwe_spacy import ClweError, ClweWarning, Record, audit, read, suggest, train
from clwe_spacy.active_learning.label_errors import compute_held_out_losses
from clwe_spacy.active_learning.selection import Selector
from clwe_spacy.classification.tasks import RegressionTask
from clwe_spacy.vectors.table import l2_normalize

ESTONIAN_RECORD = Record("Minu tellimus ei ole ikka veel kohale jõudnud, millal see tuleb?", "et", "et")


@pytest.fixture
def inbox(examples):
    return list(read(examples / "inbox.csv"))


@pytest.fixture
def labelled_records(examples):
    return list(read(examples / "inbox-labelled.csv", task="subject"))


def get_subject(record):
    """Return the true subject of a record of inbox.csv."""
    number = int(record.id[1:])
    return "delivery" if number % 3 == 1 else "account" if number in (2, 6, 9, 12, 15, 18, 21, 24) else "payment"


def test_selector_matches_a_brute_force_computation():
    features = l2_normalize(np.random.default_rng(0).normal(size=(40, 30))).astype(np.float32)
    priorities, labelled_rows = np.linspace(0.5, 1, 40), [0, 1]
    selected_rows = Selector(features).select_rows(8, np.arange(40) > 1, np.array(labelled_rows), priorities)

    def compute_variance(rows):
        return np.trace(features @ np.linalg.inv(np.eye(30) + features[rows].T @ features[rows] / 4) @ features.T)

    for selected_row in selected_rows:
        gains = {
            row: priorities[row] * (compute_variance(labelled_rows) - compute_variance([*labelled_rows, row]))
            for row in range(40)
            if row not in labelled_rows
        }
        assert selected_row == max(gains, key=gains.get)
        labelled_rows.append(selected_row)
        priorities = priorities * (1 - (features @ features[selected_row]).clip(min=0) ** 2) ** 2


def test_selector_can_exceed_its_candidate_limit():
    features = l2_normalize(np.random.default_rng(0).normal(size=(2300, 4))).astype(np.float32)
    assert sorted(Selector(features).select_rows(9999, np.ones(2300, bool), np.array([], int), None)) == list(
        range(2300)
    )


def test_suggest_without_labels_covers_the_pool_without_duplicates(inbox):
    duplicates = [Record(inbox[0].text.upper(), "m01", "en") for _ in range(5)]
    batch = suggest([*inbox, *duplicates], n=6)
    assert set(map(get_subject, batch)) == {"delivery", "payment", "account"} and batch == suggest(
        [*inbox, *duplicates], n=6
    )
    assert Counter(record.id for record in suggest([*inbox, *duplicates], n=99)) == Counter(
        record.id for record in inbox
    )


def test_suggest_skips_labelled_texts_and_prefers_unseen_topics(inbox, labelled_records):
    known_records = [record for record in labelled_records if record.labels["subject"] != "account"]
    duplicates = [Record(record.text, f"copy {record.id}") for record in known_records]
    batch = suggest([*known_records, *duplicates, *inbox], n=99)
    assert sorted(record.id for record in batch) == [record.id for record in inbox]
    assert Counter(map(get_subject, batch[:6])).most_common(1)[0][0] == "account"
    assert all(set(record.scores["subject"]) == {"delivery", "payment"} for record in batch)


def test_suggest_with_a_model_orders_by_uncertainty_and_skips_its_training_set(
    clwe, examples, labelled_records, tmp_path
):
    train(labelled_records, tmp_path / "model", task="subject")
    (tmp_path / "seen.txt").write_text("\n".join(record.text for record in labelled_records), encoding="utf-8")
    sources = [examples / "inbox.csv", tmp_path / "seen.txt"]
    assert clwe("suggest", *sources, "--model", tmp_path / "model", "-n", 99, "-o", tmp_path / "next.jsonl").code == 0
    batch = list(read(tmp_path / "next.jsonl"))
    confidences = [max(record.scores["subject"].values()) for record in batch]
    assert len(batch) == 24 and np.mean(confidences[:8]) < np.mean(confidences[-8:])


def test_suggest_ranks_unreadable_texts_last(inbox):
    with pytest.warns(ClweWarning, match="et: 1.*--encoder sentence"):
        assert suggest([ESTONIAN_RECORD, Record(""), *inbox], n=99)[-1].id == "et"


def test_audit_ranks_unreadable_texts_last(labelled_records):
    estonian_record = ESTONIAN_RECORD.copy()
    estonian_record.labels["subject"] = "delivery"
    with pytest.warns(ClweWarning, match="not judged"):
        last_record = audit([estonian_record, *labelled_records], "subject")[-1]
    assert last_record.id == "et" and last_record.predicted == {"subject": None}


def test_audit_ranks_a_duplicated_wrong_label_first(labelled_records):
    assert [record.id for record in audit([*labelled_records, *[labelled_records[8]] * 4], "subject")[:5]] == [
        "a09"
    ] * 5


def test_audit_command_writes_predictions_sorted_by_doubt(clwe, examples, tmp_path):
    assert clwe("audit", examples / "inbox-labelled.csv", "--task", "subject", "-o", tmp_path / "out.csv").code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert (rows[0]["subject"], rows[0]["predicted:subject"]) == ("payment", "delivery") and len(rows) == 30
    assert [float(row["doubt"]) for row in rows] == sorted((float(row["doubt"]) for row in rows), reverse=True)


@pytest.mark.parametrize(
    "convert, numeric", [(lambda name: [name], False), (lambda name: name == "delivery" and 5 or 1, True)]
)
def test_audit_supports_multi_label_and_numeric_tasks(labelled_records, convert, numeric):
    for record in labelled_records:
        record.labels["subject"] = convert(record.labels["subject"])
    assert audit(labelled_records, "subject", numeric=numeric)[0].id == "a09"


def test_frame_results_keep_the_index(examples):
    import pandas as pd

    frame = pd.read_csv(examples / "inbox-labelled.csv").set_index("id")
    assert audit(frame, "subject").index[0] == "a09"
    batch = suggest(frame[["text"]], n=3)
    assert len(batch) == 3 and batch["text"].equals(frame["text"][batch.index])


def test_invalid_input_raises_an_error_that_names_the_cause(inbox, labelled_records):
    with pytest.raises(ClweError, match="no record without a label"):
        suggest(labelled_records)
    with pytest.raises(ClweError, match="at least 1"):
        suggest(inbox, n=0)
    with pytest.raises(ClweError, match="two different labels"):
        audit(labelled_records[:5], "subject")
    with pytest.raises(ClweError, match="no record has a label"):
        audit(inbox, "subject")


def test_audit_finds_most_corrupted_labels_of_real_texts(data):
    recalls = []
    for dataset_name in ("topic", "intent"):
        records, rng = list(read(data / "own-labels" / dataset_name / "train.csv")), np.random.default_rng(0)
        names = sorted({record.labels["label"] for record in records})
        corrupted_records = [records[row] for row in rng.permutation(len(records))[: len(records) // 10]]
        for record in corrupted_records:
            record.labels["label"] = str(rng.choice([name for name in names if name != record.labels["label"]]))
        top_ids = {record.id for record in audit(records)[: len(corrupted_records)]}
        recalls.append(np.mean([record.id in top_ids for record in corrupted_records]))
    assert np.mean(recalls) >= 0.78


def test_audit_rounds_scores_and_reports_a_number_as_having_no_language(examples):
    records = [*read(examples / "inbox-labelled.csv", task="subject"), Record("12345", labels={"subject": "payment"})]
    with pytest.warns(ClweWarning, match=r"\(no language: 1\)\. Such texts"):
        scores = audit(records, "subject")[0].scores["subject"].values()
    assert all(score == round(score, 6) for score in scores)


def test_held_out_loss_is_zero_for_a_prediction_beyond_the_scale():
    polarity = np.linspace(-1, 1, 41, dtype=np.float32)
    stars = (3 + 4 * polarity).clip(1, 5).round().tolist()
    task = RegressionTask.from_labels("stars", stars)
    losses, _ = compute_held_out_losses(task, polarity[:, None], task.encode_targets(stars), np.arange(len(stars)))
    assert losses[[0, -1]].tolist() == [0, 0] and losses.max() > 0


def test_audit_accepts_numpy_string_labels(examples):
    records = list(read(examples / "inbox-labelled.csv", task="subject"))
    expected = [record.id for record in audit(records, task="subject")]
    for record in records:
        record.labels["subject"] = np.str_(record.labels["subject"])
    assert [record.id for record in audit(records, task="subject")] == expected
