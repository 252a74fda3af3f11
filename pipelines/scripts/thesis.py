"""Tables 4.1 to 4.10 and the ROC curves of Vsesviatska (2019), by the thesis's own methods."""

import logging
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import clwe_spacy
from clwe_spacy.reports.page import Section, write_report

MAX_WORDS = 200_000


def evaluate_translation(vectors: dict, dictionaries: Path) -> tuple[Section, clwe_spacy.Space]:
    """Return Table 4.1, and the refined space in which German is mapped onto French."""
    rows = {name: [name] for name in ("adversarial", "adversarial and refined")}
    for source, target in (("de", "fr"), ("fr", "de")):
        for name, rounds in zip(rows, (0, 8), strict=True):
            pivot_first = {target: vectors[target], source: vectors[source]}
            settings = {"rounds": rounds, "balanced": False}
            space = clwe_spacy.align(pivot_first, method="adversarial", settings=settings)
            test = dictionaries / f"{source}-{target}.5000-6500.txt"
            scores = clwe_spacy.assess(space, source, target, dictionary=test)["translation"]["all"]["csls"]
            rows[name] += [100 * scores[f"p@{k}"] for k in (1, 5, 10)]
        if source == "de":
            german_to_french = space
    header = ["", *(f"{pair} P@{k}" for pair in ("de-fr", "fr-de") for k in (1, 5, 10))]
    return Section("Table 4.1: word translation", table=[header, *rows.values()]), german_to_french


def evaluate_classifiers(title: str, task: str, runs: list) -> Section:
    """Return one table. Each of `runs` is a name, an architecture, a space, and the training and test records."""
    table, figures = [["", "label", "precision", "recall", "F1", "accuracy", "ROC AUC"]], {}
    for name, architecture, space, training, test in runs:
        held_out = {"held_out": 1 / 8 if len(training) <= 8000 else 1 / 6}
        model = clwe_spacy.train(training, task=task, space=space, architecture=architecture, settings=held_out)
        scores = clwe_spacy.evaluate(test, model)[task]
        for label, row in scores["classes"].items():
            table.append([name, label, row["precision"], row["recall"], row["f1"], scores["accuracy"], row["roc_auc"]])
        if training[0].lang != test[0].lang:
            figures[f"ROC, {name}"] = clwe_spacy.evaluation_figures(test, model)[f"{task}: ROC"]
    return Section(title, figures=figures, table=table)


def split_records(records: list) -> tuple[list, list]:
    """Split `records` at random: 8,000 for training and validation, and 4,000 for testing."""
    shuffled = random.Random(0).sample(range(len(records)), len(records))
    return tuple([records[index] for index in sorted(part)] for part in (shuffled[:8000], shuffled[8000:12000]))


def iter_tables(data: Path, sources: dict) -> Iterator[Section]:
    vectors = {lang: clwe_spacy.read_vectors(source, limit=MAX_WORDS) for lang, source in sources.items()}
    section, aligned = evaluate_translation(vectors, data / "dictionaries")
    yield section
    monolingual_spaces = {lang: clwe_spacy.align({lang: table}) for lang, table in vectors.items()}
    reviews = {lang: list(clwe_spacy.read(data / "cls-acl10-unprocessed.tar.gz", lang=lang)) for lang in sources}
    turns = {
        lang: list(clwe_spacy.label(clwe_spacy.read(data / "DUEL", lang=lang), "thesis-by-tier")) for lang in sources
    }
    for table_number, task, records, networks in (
        (2, "topic", reviews, ["thesis-cnn"]),
        (5, "sentiment", reviews, ["thesis-cnn"]),
        (8, "humour", turns, ["thesis-cnn", "thesis-lstm"]),
    ):
        transfer_runs = [(network, network, aligned, records["de"], records["fr"]) for network in networks]
        yield evaluate_classifiers(f"Table 4.{table_number}: {task}, German to French", task, transfer_runs)
        spaces = {"before alignment": monolingual_spaces["de"], "after alignment": aligned}
        german = [(name, networks[-1], space, *split_records(records["de"])) for name, space in spaces.items()]
        yield evaluate_classifiers(f"Table 4.{table_number + 1}: {task}, German alone", task, german)
        french = [("unaligned", networks[-1], monolingual_spaces["fr"], *split_records(records["fr"]))]
        yield evaluate_classifiers(f"Table 4.{table_number + 2}: {task}, French alone", task, french)


def format_markdown(section: Section) -> str:
    rows = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in section.table]
    rows.insert(1, ["---"] * len(rows[0]))
    return f"## {section.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main(data: str, german: str, french: str, output: str) -> None:
    sections = []
    for section in iter_tables(Path(data), {"de": german, "fr": french}):
        sections.append(section)
        print(format_markdown(section), flush=True)
    write_report(Path(output) / "report.html", "The thesis's tables, reproduced", sections)
    (Path(output) / "tables.md").write_text("\n".join(map(format_markdown, sections)), encoding="utf-8")


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main(*sys.argv[1:])
