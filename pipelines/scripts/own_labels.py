"""Train on a few labelled English texts and evaluate in other languages. docs/results.md states the protocol.

python own_labels.py DATA dev|test [aligned|sentence|cascade] [both|first|second]
"""

import random
import re
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import clwe_spacy
from clwe_spacy import Model, Record

LANGUAGES = ("de", "fr", "es", "it", "nl", "pl", "pt", "da")
FEW_SHOT_FILES = ("few-1", "few-2", "few-3")
FIRST_SUITE_JOBS = {
    "topic": ("topic", ("train",)),
    "topic, few": ("topic", FEW_SHOT_FILES),
    "intent": ("intent", ("train",)),
    "tweets": ("tweets", ("train",)),
    "restaurants": ("restaurants", ("train",)),
    "restaurants, few": ("restaurants", FEW_SHOT_FILES),
}
SECOND_SUITE_JOBS = {
    "banking": ("banking", ("train",)),
    "banking, few": ("banking", FEW_SHOT_FILES),
    "assistant": ("assistant", ("train",)),
    "assistant, few": ("assistant", FEW_SHOT_FILES),
    "emotion": ("emotion", ("train",)),
}
TRAINING_OPTIONS: dict[str, dict[str, Any]] = {
    "aligned": {},
    "sentence": {"encoder": "sentence"},
    "cascade": {"encoder": "sentence", "cascade_fraction": 0.33},
}
TYPO_RATE = 0.3  # per long word
LONG_WORD = re.compile(r"[^\W\d_]{5,}")
HIGH_CONFIDENCE = 0.9


def read_records(path: Path) -> list[Record]:
    return list(clwe_spacy.read(path, task="label"))


def train_model(path: Path, variant: str) -> Model:
    return clwe_spacy.train(read_records(path), task="label", **TRAINING_OPTIONS[variant])


def evaluate_model(records: list[Record], model: Model) -> dict:
    return clwe_spacy.evaluate(records, model)["label"]


def add_typos(records: list[Record]) -> list[Record]:
    """Transpose two adjacent letters in some long words of `records`."""
    rng = random.Random(0)

    def transpose_letters(match: re.Match) -> str:
        word, index = match[0], rng.randrange(1, len(match[0]) - 2)
        typo = word[:index] + word[index + 1] + word[index] + word[index + 2 :]
        return typo if rng.random() < TYPO_RATE else word

    return [replace(record, text=LONG_WORD.sub(transpose_letters, record.text)) for record in records]


def report_second_suite(data: str, split: str, variant: str) -> None:
    """Print each job's score on all rows of `split`: macro-F1 for `emotion`, else accuracy."""
    job_scores = []
    print("| job | score | by language |")
    for name, (job, file_names) in SECOND_SUITE_JOBS.items():
        directory = Path(data) / "own-labels" / job
        metric = "macro_f1" if job == "emotion" else "accuracy"
        test_records, results = read_records(directory / f"{split}.csv"), []
        for file_name in file_names:
            model = train_model(directory / f"{file_name}.csv", variant)
            results.append(evaluate_model(test_records, model))
        job_scores.append(100 * fmean(result[metric] for result in results))
        language_scores = (
            f"{lang} {100 * fmean(result['languages'][lang][metric] for result in results):.1f}"
            for lang in results[0].get("languages", ())
        )
        print(f"| {name} | {job_scores[-1]:.1f} | {', '.join(language_scores)} |", flush=True)
    print(f"| second suite | {fmean(job_scores):.1f} | |")


def report_first_suite(data: str, split: str, variant: str) -> None:
    directory, models, rows = Path(data) / "own-labels", {}, []
    print("| job | accuracy | with no lang column | with typos | calibration error | in Italian |")
    for name, (job, files) in FIRST_SUITE_JOBS.items():
        test = [record for record in read_records(directory / job / f"{split}.csv") if record.lang in LANGUAGES]
        record_sets = test, [replace(record, lang=None) for record in test], add_typos(test)
        runs = []
        for file in files:
            models[name] = train_model(directory / job / f"{file}.csv", variant)
            results = [evaluate_model(records, models[name]) for records in record_sets]
            italian_error = results[0]["languages"].get("it", {}).get("calibration_error", float("nan"))
            runs.append([*(result["accuracy"] for result in results), results[0]["calibration_error"], italian_error])
        rows.append([100 * fmean(column) for column in zip(*runs, strict=True)])
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in rows[-1]), "|", flush=True)
    print("| suite |", " | ".join(f"{fmean(column):.1f}" for column in zip(*rows, strict=True)), "|")

    by_language = evaluate_model(read_records(directory / "topic" / f"{split}.csv"), models["topic"])["languages"]
    accuracies = {lang: round(100 * result["accuracy"], 1) for lang, result in by_language.items()}
    print(f"topic in all languages: {fmean(accuracies.values()):.1f}", accuracies)
    off_topic_predictions = models["intent"].predict(read_records(directory / "restaurants" / f"{split}.csv"))
    confident_fraction = fmean(
        prediction.label is not None and max(prediction.scores.values()) >= HIGH_CONFIDENCE
        for prediction in off_topic_predictions
    )
    print(f"restaurant sentences with high intent confidence: {confident_fraction:.1%}")


def main(data: str, split: str, variant: str = "aligned", suite: str = "both") -> None:
    reports = {"first": [report_first_suite], "second": [report_second_suite]}
    for report in (reports | {"both": reports["first"] + reports["second"]})[suite]:
        report(data, split, variant)


if __name__ == "__main__":
    main(*sys.argv[1:])
