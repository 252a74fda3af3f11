"""Accuracy on labelled texts, plain and inside greetings and signatures in their own language.

Usage: python pipelines/scripts/boilerplate_results.py DATA [TEMPLATES.toml]
"""

import sys
import tomllib
from functools import cache
from pathlib import Path
from statistics import fmean

from clwe_spacy import Model, Record, read, train

TEMPLATES = Path(__file__).with_name("boilerplate_templates.toml")
# By language, the job under own-labels/ and its test file.
TEST_FILES = {
    "en": "banking/test-en.csv",
    "pt": "banking/test.csv",
    "es": "assistant/test.csv",
    "de": "intent/test.csv",
    "it": "intent/test.csv",
} | dict.fromkeys(("ar", "hi", "ru", "tr", "uk"), "topic/test-new-languages.csv")
DEFAULT_TEST_FILE = "topic/test.csv"


@cache
def train_model(job_directory: Path) -> Model:
    return train(job_directory / "train.csv", task="label")


def compute_accuracy(model: Model, records: list[Record], template: str) -> float:
    """Return the percentage of `records` that `model` labels correctly when each text replaces `{}` in `template`."""
    predictions = model.predict([template.replace("{}", record.text) for record in records], lang=records[0].lang)
    pairs = zip(predictions, records, strict=True)
    return 100 * fmean(prediction.label == record.labels["label"] for prediction, record in pairs)


def measure_losses(test_path: Path, lang: str, templates: list[str]) -> list[float]:
    """Return the accuracy that each of `templates` costs on the texts in `lang` at `test_path`."""
    model = train_model(test_path.parent)
    records = [record for record in read(test_path) if record.lang == lang]
    plain_accuracy = compute_accuracy(model, records, "{}")
    losses = [plain_accuracy - compute_accuracy(model, records, template) for template in templates]
    for loss, template in zip(losses, templates, strict=True):
        print(f"{loss:5.1f}  {template!r}")
    print(f"{lang}: plain {plain_accuracy:.1f}, mean loss {fmean(losses):.1f}, maximum {max(losses):.1f}", flush=True)
    return losses


def main(data_directory: Path, templates_path: Path = TEMPLATES) -> None:
    """Print the loss of each template in `templates_path`, which has a list for each language."""
    losses = []
    for lang, templates in tomllib.loads(templates_path.read_text(encoding="utf-8")).items():
        test_path = data_directory / "own-labels" / TEST_FILES.get(lang, DEFAULT_TEST_FILE)
        losses += measure_losses(test_path, lang, templates)
    print(f"all {len(losses)} templates: mean loss {fmean(losses):.1f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
