"""The figures of `suggest`, `audit` and the learning curve of `teach`; docs/results.md states the protocol.

python labelling_loop.py DATA [--split dev] [--encoder sentence] [--runs 10]
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

import clwe_spacy
from clwe_spacy import Record
from clwe_spacy.active_learning.known_labels import decide_labels, infer_task
from clwe_spacy.active_learning.learning_curve import LearningCurve
from clwe_spacy.active_learning.pool import Pool
from clwe_spacy.active_learning.pool_head import PoolHead
from clwe_spacy.classification.record_vectorizer import FEATURES, Vectorizer

DATASET_NAMES = ("topic", "intent")
LANGUAGES = "de,fr,es,it,nl,pl,pt,da"
POOL_FRACTION = 0.9  # of the training texts, resampled in each run because the selection is deterministic
BATCH_SIZE = 20
LABEL_BUDGET = 100
RANDOM_SIZES = (100, 140, 200, 260)
NOISE_FRACTION = 0.1


def measure_accuracy(training_records: list[Record], test_records: list[Record], encoder: str) -> float:
    model = clwe_spacy.train(training_records, task="label", encoder=encoder)
    predictions = model.predict(test_records)
    return float(
        np.mean(
            [
                prediction.label == record.labels["label"]
                for prediction, record in zip(predictions, test_records, strict=True)
            ]
        )
    )


def select_records(pool: list[Record], encoder: str, *, retrain: bool) -> list[Record]:
    """Select `LABEL_BUDGET` records of `pool` in batches. With `retrain`, `suggest` gets a model from `train`."""
    records_by_id = {record.id: record for record in pool}
    selected_records: dict[str, Record] = {}
    while len(selected_records) < LABEL_BUDGET:
        model = (
            clwe_spacy.train(list(selected_records.values()), task="label", encoder=encoder)
            if selected_records and retrain
            else None
        )
        records = [selected_records.get(record.id) or replace(record, labels={}) for record in pool]
        batch = clwe_spacy.suggest(records, model, BATCH_SIZE, encoder=encoder)
        selected_records |= {record.id: records_by_id[record.id] for record in batch}
    return list(selected_records.values())


def measure_curve_accuracies(pool: list[Record], selected_records: list[Record], encoder: str) -> list[float]:
    """Return the curve's last point, the leave-one-out accuracy, and the true accuracy on `pool`."""
    feature_pool = Pool.from_vectors(pool, Vectorizer(encoder).encode_records(pool, FEATURES)[FEATURES])
    rows, labels = (
        np.array([pool.index(record) for record in selected_records]),
        [record.labels["label"] for record in selected_records],
    )
    task = infer_task("label", labels)
    head = PoolHead.fit(task, feature_pool.features[rows], task.encode_targets(labels), feature_pool.groups[rows])
    leave_one_out_accuracy = np.equal(decide_labels(task, task.apply_inverse_link(head.held_out_logits)), labels).mean()
    pool_accuracy = np.equal(
        decide_labels(task, head.predict_targets(feature_pool.features)), [record.labels["label"] for record in pool]
    ).mean()
    return [LearningCurve.from_labels(feature_pool, rows, labels).points[-1][1], leave_one_out_accuracy, pool_accuracy]


def measure_audit_recall(records: list[Record], encoder: str, rng: np.random.Generator) -> float:
    names = sorted({record.labels["label"] for record in records})
    noisy_records = [record.copy() for record in records]
    corrupted_records = [
        noisy_records[row] for row in rng.permutation(len(noisy_records))[: round(NOISE_FRACTION * len(noisy_records))]
    ]
    for record in corrupted_records:
        record.labels["label"] = str(rng.choice([name for name in names if name != record.labels["label"]]))
    top_ids = {record.id for record in clwe_spacy.audit(noisy_records, encoder=encoder)[: len(corrupted_records)]}
    return float(np.mean([record.id in top_ids for record in corrupted_records]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test", choices=("dev", "test"))
    parser.add_argument("--encoder", default="aligned")
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for dataset_name in DATASET_NAMES:
        directory = args.data / "own-labels" / dataset_name
        records = list(clwe_spacy.read(directory / "train.csv"))
        test_records = list(clwe_spacy.read(directory / f"{args.split}.csv", lang=LANGUAGES))
        runs = []
        for run in range(args.runs):
            rng = np.random.default_rng([run, args.split == "test"])
            pool = [records[row] for row in rng.permutation(len(records))[: round(POOL_FRACTION * len(records))]]
            metrics = {
                f"{size} random": measure_accuracy(pool[:size], test_records, args.encoder) for size in RANDOM_SIZES
            }
            for name, retrain in (("chosen with --model", True), ("chosen with no model", False)):
                selected_records = select_records(pool, args.encoder, retrain=retrain)
                metrics[name] = measure_accuracy(selected_records, test_records, args.encoder)
            names = ("curve", "plain leave-one-out", "true on the pool")
            metrics |= zip(names, measure_curve_accuracies(pool, selected_records, args.encoder), strict=True)
            runs.append(metrics | {"audit": measure_audit_recall(records, args.encoder, rng)})
        for name in runs[0]:
            values = 100 * np.array([metrics[name] for metrics in runs])
            print(
                f"{dataset_name:7} {name:22} {values.mean():5.1f} ± {values.std(ddof=1) / np.sqrt(len(values)):.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
