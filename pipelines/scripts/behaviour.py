"""Score a sentiment model on the behavioural test set (after Ribeiro et al. 2020), by language and kind of message.

python pipelines/scripts/behaviour.py [MODEL]

The messages in tests/data/behaviour.csv are model-written, separately from the training texts. Only accuracies
are printed, so that the messages do not influence the training texts.
`neutral` counts as wrong for a message with an opinion.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

import clwe_spacy

MESSAGES = Path(__file__).parents[2] / "tests" / "data" / "behaviour.csv"


def compute_accuracies(model: str) -> dict[str, dict[str, float]]:
    """Return the accuracy of `model` by language and kind of message."""
    with MESSAGES.open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table))
    loaded = clwe_spacy.Model.load(model)
    records = clwe_spacy.annotate([clwe_spacy.Record(row["text"], lang=row["lang"]) for row in rows], [loaded])
    matches = defaultdict(lambda: defaultdict(list))
    for row, record in zip(rows, records, strict=True):
        matches[row["lang"]][row["kind"]].append(record.predicted.get(loaded.task) == row["label"])
    return {lang: {kind: mean(is_correct) for kind, is_correct in kinds.items()} for lang, kinds in matches.items()}


def main(model: str = "sentiment") -> None:
    accuracies = compute_accuracies(model)
    kinds = list(next(iter(accuracies.values())))
    accuracies["mean"] = {kind: mean(row[kind] for row in accuracies.values()) for kind in kinds}
    print("| language |", " | ".join(kinds), "|\n" + "|---" * (len(kinds) + 1) + "|")
    for lang, row in accuracies.items():
        print(f"| {lang} |", " | ".join(f"{100 * row[kind]:.0f}" for kind in kinds), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
