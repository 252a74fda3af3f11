"""Score a topic model on SIB-200, on reviews, and on restaurant sentences.

python results.py DATA dev|test [MODEL]

The development data are SIB-200's `dev.csv`, the German test reviews and the restaurants' `dev.csv`.
"""

import sys
from pathlib import Path
from statistics import fmean

from sources import REVIEW_LABELS, read_reviews

import clwe_spacy
from clwe_spacy import Model

SCIENCE_LABELS = ("science", "technology")  # one label in SIB-200
SIB_LABELS = ("entertainment", "geography", "health", "politics", "sports", "travel", *SCIENCE_LABELS)


def report_sentences(model: Model, path: Path) -> None:
    records, results_by_language = list(clwe_spacy.read(path, task="label")), {}
    for record, prediction in zip(records, model.limited(labels=SIB_LABELS).predict(records), strict=True):
        label = "/".join(SCIENCE_LABELS) if prediction.label in SCIENCE_LABELS else prediction.label
        results_by_language.setdefault(record.lang, []).append(label == record.labels["label"])
    accuracies = {lang: round(100 * fmean(results), 1) for lang, results in results_by_language.items()}
    print(f"SIB-200, {path.name}: {fmean(accuracies.values()):.1f}", accuracies)


def report_reviews(model: Model, data: Path, languages: tuple[str, ...]) -> None:
    reviews = read_reviews(data, "test")
    for lang in languages:
        records = [review for review in reviews if review.lang == lang]
        three, everything = (
            clwe_spacy.evaluate(records, model, labels=labels)["topic"]["accuracy"] for labels in (None, model.labels)
        )
        print(f"reviews, {lang}: {three:.2%} among the three, {everything:.2%} among all labels")


def report_restaurants(model: Model, path: Path) -> None:
    labels = [prediction.label for prediction in model.predict(clwe_spacy.read(path, task="label"))]
    review_fraction, food_fraction = (
        fmean(label in REVIEW_LABELS for label in labels),
        labels.count("food") / len(labels),
    )
    print(f"restaurant sentences: {review_fraction:.2%} books, dvd or music; {food_fraction:.1%} food")


def main(data: Path, split: str, model_source: str = "topic") -> None:
    model = Model.load(model_source)
    for name in (f"{split}.csv", f"{split}-new-languages.csv"):
        report_sentences(model, data / "own-labels" / "topic" / name)
    report_reviews(model, data, ("de",) if split == "dev" else ("de", "fr", "en"))
    report_restaurants(model, data / "own-labels" / "restaurants" / f"{split}.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
