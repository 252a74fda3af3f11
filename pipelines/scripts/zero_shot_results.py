"""Score classification from label names, and clustering. docs/results.md states the protocol.

python zero_shot_results.py DATA dev|test [aligned|sentence] [labels|clusters|both]
"""

import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from own_labels import LANGUAGES, evaluate_model, read_records
from sklearn.metrics import normalized_mutual_info_score

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.analysis.clustering import cluster_records

JOBS = ("topic", "intent", "restaurants", "banking", "assistant")
CLUSTERING_JOBS = ("topic", "intent", "banking", "assistant")


def read_job(data: str, job: str, split: str) -> list[Record]:
    return [
        record for record in read_records(Path(data, "own-labels", job, f"{split}.csv")) if record.lang in LANGUAGES
    ]


def print_row(name: str, values: list[float], decimals: int) -> None:
    print(f"| {name} |", " | ".join(f"{value:.{decimals}f}" for value in values), "|", flush=True)


def report_label_names(data: str, split: str, encoder: str) -> None:
    print("| job | names alone | calibration error | with unlabelled texts | calibration error |")
    rows = []
    for job in JOBS:
        records = read_job(data, job, split)
        names = sorted({record.labels["label"] for record in (*records, *read_training_set(data, job))})
        unlabelled = [replace(record, labels={}) for record in records]
        models = (
            Model.from_labels(names, encoder=encoder),
            clwe_spacy.train(unlabelled, task="label", candidate_labels=names, encoder=encoder),
        )
        results = [evaluate_model(records, model) for model in models]
        rows.append([100 * result[metric] for result in results for metric in ("accuracy", "calibration_error")])
        print_row(job, rows[-1], 1)
    print_row("mean", [fmean(column) for column in zip(*rows, strict=True)], 1)


def read_training_set(data: str, job: str) -> list[Record]:
    return read_records(Path(data, "own-labels", job, "train.csv"))


def compute_cluster_nmi(records: list[Record], values: list, encoder: str) -> float:
    """Return the NMI of `values` with the clusters of `records`, at one cluster per true label."""
    k = len({record.labels["label"] for record in records})
    cluster_ids = [record.meta["cluster"] for record in cluster_records(records, k, encoder=encoder)]
    return normalized_mutual_info_score(values, cluster_ids)


def report_clusters(data: str, split: str, encoder: str) -> None:
    print("| job | NMI |")
    scores = []
    for job in CLUSTERING_JOBS:
        records = read_job(data, job, split)
        scores.append(compute_cluster_nmi(records, [record.labels["label"] for record in records], encoder))
        print_row(job, scores[-1:], 3)
    print_row("mean", [fmean(scores)], 3)
    paths = [Path(data, "own-labels", "topic", f"{split}{suffix}.csv") for suffix in ("", "-new-languages")]
    records = [record for path in paths for record in read_records(path)]
    print_row(
        "topic, with the language", [compute_cluster_nmi(records, [record.lang for record in records], encoder)], 3
    )


def main(data: str, split: str, encoder: str = "aligned", part: str = "both") -> None:
    reports = {"labels": [report_label_names], "clusters": [report_clusters]}
    for report in (reports | {"both": [report_label_names, report_clusters]})[part]:
        report(data, split, encoder)


if __name__ == "__main__":
    main(*sys.argv[1:])
