"""Score the bundled sentiment on reviews, restaurant sentences and tweets that it never saw.

python pipelines/scripts/sentiment/results.py DATA [MODEL]
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from build import ENGLISH_HOLDOUT_STEP, TEST_MESSAGES

import clwe_spacy

POLAR = ("negative", "positive")


def compute_balanced_accuracy(records: list[clwe_spacy.Record], model: clwe_spacy.Model) -> float:
    """Return the mean recall of negative and positive on `records`. An abstention counts as an error."""
    polar = model.limited(labels=POLAR)
    by_label = {label: [record for record in records if record.labels["sentiment"] == label] for label in POLAR}
    return mean(
        mean(prediction.label == label for prediction in polar.predict(group)) for label, group in by_label.items()
    )


def read_short_texts(table: Path) -> list[clwe_spacy.Record]:
    return list(clwe_spacy.read(table, task="sentiment"))


def print_pattern_scores(model: clwe_spacy.Model) -> None:
    """Print, for each kind of message in TEST_MESSAGES, how many `model` labels correctly in their stated language."""
    with TEST_MESSAGES.open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))
    predictions = model.predict([row["text"] for row in rows], lang=[row["lang"] for row in rows])
    matches_by_kind = defaultdict(list)
    for row, prediction in zip(rows, predictions, strict=True):
        matches_by_kind[row["kind"]].append(prediction.label == row["label"])
    for kind, matches in matches_by_kind.items():
        print(f"{kind}: {sum(matches)} of {len(matches)}")


def main(data: str, name: str = "sentiment") -> None:
    model, archive = clwe_spacy.Model.load(name), Path(data, "cls-acl10-unprocessed.tar.gz")
    for job in ("restaurants", "tweets"):
        records = read_short_texts(Path(data, "own-labels", job, "test.csv"))
        accuracy = mean(
            prediction.label == record.labels["sentiment"]
            for record, prediction in zip(records, model.predict(records), strict=True)
        )
        balanced_accuracy = compute_balanced_accuracy(records, model)
        print(f"{job}: balanced accuracy {balanced_accuracy:.1%}; with all three labels {accuracy:.1%}")

    reviews = {lang: list(clwe_spacy.read(archive, lang=lang, split="test")) for lang in ("de", "fr")}
    reviews["en"] = list(clwe_spacy.read(archive, lang="en", split="train"))[::ENGLISH_HOLDOUT_STEP]
    for lang, records in reviews.items():
        scores = clwe_spacy.evaluate(records, model)["sentiment"]
        neutral = mean(prediction.label == "neutral" for prediction in model.predict(records))
        print(f"reviews, {lang}: accuracy {scores['accuracy']:.2%}; neutral where that is allowed {neutral:.1%}")

    facts = read_short_texts(Path(data, "own-labels", "topic", "test.csv"))
    neutral = mean(prediction.label == "neutral" for prediction in model.predict(facts))
    print(f"encyclopaedic sentences: neutral {neutral:.1%}")
    print_pattern_scores(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
