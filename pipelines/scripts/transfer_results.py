"""Compute the scores of docs/results.md for distillation, fine-tuning, translation, BLSE and ADAN.

python pipelines/scripts/transfer_results.py DATA teaching|transformer|translation|aligning
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from sklearn.linear_model import LogisticRegression

import clwe_spacy
from clwe_spacy import Record
from clwe_spacy.encoders.sentence_model import SMALL_SENTENCE_MODEL, SentenceModel

JOBS = ("topic", "intent", "tweets", "restaurants")
FEW_LABEL_JOBS = ("topic", "restaurants")
FEW_LABEL_FILES = ("few-1", "few-2", "few-3")
SUITE_LANGUAGES = ("de", "fr", "es", "it", "nl", "pl", "pt", "da")
TRANSLATED_LANGUAGES = ("de", "fr")
TRANSLATOR = "google-t5/t5-small"
SAMPLE_SIZE = 50
SAMPLE_COUNT = 5
REVIEW_STRIDE = 4  # every fourth review is used, to keep the runs short

Row = tuple[str, dict[str, float]]


def read_records(
    data: Path, job: str, file: str, languages: tuple[str, ...] = ("en", *SUITE_LANGUAGES)
) -> list[Record]:
    records = clwe_spacy.read(data / "own-labels" / job / f"{file}.csv", task="label")
    return [record for record in records if record.lang in languages]


def measure_accuracy(train: list[Record], test: list[Record], task: str = "label", **options: object) -> float:
    return 100 * clwe_spacy.evaluate(test, clwe_spacy.train(train, task=task, **options))[task]["accuracy"]


def measure_frozen_accuracy(train: list[Record], test: list[Record]) -> float:
    def encode_records(records: list[Record]) -> tuple[np.ndarray, list]:
        return SentenceModel(SMALL_SENTENCE_MODEL).encode([record.text for record in records]), [
            record.labels["label"] for record in records
        ]

    return 100 * LogisticRegression(alpha=0.1, max_iter=1000).fit(*encode_records(train)).score(*encode_records(test))


def run_teaching(data: Path) -> Iterator[Row]:
    """The unlabelled text is that of dev.csv."""
    for job in JOBS:
        train_sets = [
            read_records(data, job, file) for file in (FEW_LABEL_FILES if job in FEW_LABEL_JOBS else ["train"])
        ]
        test, unlabelled = (read_records(data, job, file, SUITE_LANGUAGES) for file in ("test", "dev"))
        variants = {
            "default": {},
            "--adapt": {"adapt": unlabelled},
            "taught": {"adapt": unlabelled, "encoder": "sentence"},
            "teacher": {"encoder": "sentence"},
        }
        scores = {
            variant: mean(measure_accuracy(train, test, **options) for train in train_sets)
            for variant, options in variants.items()
        }
        yield f"{job}: {len(train_sets[0])} labelled, {len(unlabelled)} unlabelled", scores


def run_transformer(data: Path) -> Iterator[Row]:
    for job in JOBS:
        records, test = read_records(data, job, "train"), read_records(data, job, "test", SUITE_LANGUAGES)
        orders = [np.random.default_rng(seed).permutation(len(records)) for seed in range(SAMPLE_COUNT)]
        train_sets = [[records[row] for row in order[:SAMPLE_SIZE]] for order in orders]
        transformer_accuracy = mean(measure_accuracy(train, test, architecture="transformer") for train in train_sets)
        yield (
            job,
            {
                "transformer": transformer_accuracy,
                "frozen": mean(measure_frozen_accuracy(train, test) for train in train_sets),
            },
        )


def run_translation(data: Path) -> Iterator[Row]:
    variants = {"default": {}, "translated": {"translator": TRANSLATOR, "translate_to": TRANSLATED_LANGUAGES}}
    for job in FEW_LABEL_JOBS:
        train_sets = [read_records(data, job, file) for file in FEW_LABEL_FILES]
        test = read_records(data, job, "test", TRANSLATED_LANGUAGES)
        yield (
            job,
            {
                variant: mean(measure_accuracy(train, test, **options) for train in train_sets)
                for variant, options in variants.items()
            },
        )


def run_aligning(data: Path) -> Iterator[Row]:
    archive = data / "cls-acl10-unprocessed.tar.gz"
    german = list(clwe_spacy.read(archive, lang="de"))[::REVIEW_STRIDE]
    unlabelled = list(clwe_spacy.read(archive, lang="fr", split="train"))[1::REVIEW_STRIDE]
    test = list(clwe_spacy.read(archive, lang="fr", split="test"))
    variants = {
        "logistic": {"architecture": "logistic"},
        "blse": {"architecture": "blse"},
        "adan": {"architecture": "adan", "adapt": unlabelled},
        "adan, no critic": {"architecture": "adan", "settings": {"alignment": 0}},
        "cnn": {"architecture": "cnn"},
    }
    for variant, options in variants.items():
        yield variant, {"sentiment": measure_accuracy(german, test, "sentiment", **options)}


def main(data: str, name: str) -> None:
    experiments = {
        "teaching": run_teaching,
        "transformer": run_transformer,
        "translation": run_translation,
        "aligning": run_aligning,
    }
    for title, scores in experiments[name](Path(data)):
        print(title, *(f"{variant} {score:.1f}" for variant, score in scores.items()), sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
