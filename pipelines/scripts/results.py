"""Evaluate transfer from German to French, in the bundled space. docs/results.md states the protocol.

python results.py DATA [reviews] [humour] [emotions]
"""

import sys
from pathlib import Path
from typing import Any

import clwe_spacy
from clwe_spacy import Record

REPORTED_METRICS = (
    "accuracy",
    "macro_f1",
    "roc_auc",
    "average_precision",
    "pearson",
    "spearman",
    "mean_absolute_error",
)


def train_and_report(name: str, task: str, train_records: list[Record], test: list[Record], **options: Any) -> None:
    model = clwe_spacy.train(train_records, task=task, **options)
    scores = clwe_spacy.evaluate(test, model)[task]
    metrics = {metric: scores[metric] for metric in REPORTED_METRICS if metric in scores}
    if humour_scores := scores.get("classes", {}).get("humorous"):
        metrics["f1"] = humour_scores["f1"]
    print(
        task, name, model.manifest.architecture, *(f"{key} {value:.4f}" for key, value in metrics.items()), flush=True
    )


def report_reviews(data: Path) -> None:
    archive = data / "cls-acl10-unprocessed.tar.gz"
    german, test = list(clwe_spacy.read(archive, lang="de")), list(clwe_spacy.read(archive, lang="fr", split="test"))
    unlabelled = [Record(review.text, lang="fr") for review in clwe_spacy.read(archive, lang="fr", split="train")]
    for task in ("topic", "sentiment"):
        train_and_report("default", task, german, test)  # its pretrained features saw French training reviews
        train_and_report("default, adapted", task, german, test, adapt=unlabelled)
        train_and_report("zero-shot", task, german, test, architecture="cnn")
        train_and_report("adapted", task, german, test, architecture="cnn", adapt=unlabelled)
    for review in german + test:
        review.labels["stars"] = float(review.meta["rating"])
    train_and_report("default", "stars", german, test, numeric=True)
    train_and_report("zero-shot", "stars", german, test, numeric=True, architecture="opinion")
    train_and_report("adapted", "stars", german, test, numeric=True, architecture="cnn", adapt=unlabelled)


def report_humour(data: Path) -> None:
    german, french = (list(clwe_spacy.label(clwe_spacy.read(data / "DUEL", lang=lang))) for lang in ("de", "fr"))
    for context in ("words", "laughter"):
        train_and_report(context, "humour", german, french, context=context)


def report_emotions(data: Path) -> None:
    options: dict[str, Any] = {"header": "text,emotion", "label_separator": ",", "task": "emotion"}
    files = (f"{lang}={data / 'xed' / f'{lang}-projections.tsv'}" for lang in ("de", "fr"))
    train_and_report("zero-shot", "emotion", *(list(clwe_spacy.read(file, **options)) for file in files))


if __name__ == "__main__":
    groups = {"reviews": report_reviews, "humour": report_humour, "emotions": report_emotions}
    for group_name in sys.argv[2:] or groups:
        groups[group_name](Path(sys.argv[1]))
