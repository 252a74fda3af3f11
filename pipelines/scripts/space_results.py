"""Print the manual's figures for the space.

Usage: python space_results.py DATA [coverage] [word-lists] [translation] [parallel]
"""

import sys
from pathlib import Path

import numpy as np

import clwe_spacy
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.aligned import EXACT_MATCH, FREQUENT_WORD_COUNT, NO_MATCH, REPAIRED_MATCH

INDUCED_LANGUAGE = "oc"  # French under another code, so that the models cannot use what they learnt from French text


def format_precision(space: clwe_spacy.Space, source: str, target: str, pairs: list[tuple[str, str]]) -> str:
    result = clwe_spacy.assess(space, source, target, dictionary=pairs)["translation"]
    subset = result["without_identical"]
    scores = f"P@1 {subset['csls']['p@1']:.1%}, P@5 {subset['csls']['p@5']:.1%}"
    return f"{source}-{target}: coverage {result['coverage']:.1%}, {subset['queries']} queries, {scores}"


def format_coverage(space: clwe_spacy.Space, lang: str, records: list[clwe_spacy.Record]) -> str:
    """Return table cells with the size of the table `lang`, and its kinds of match on the words of `records`."""
    table, notes = space[lang], space.notes[lang]
    runs = [run for record in records if record.lang == lang for run in table.join_phrases(split_words(record.text))]
    matches = np.array([table.find(word)[1] for run in runs for word in table.segment(run) if word[0].isalpha()])
    exact, repaired, unknown = (np.mean(matches == kind) for kind in (EXACT_MATCH, REPAIRED_MATCH, NO_MATCH))
    return f"{notes['rows']:,} | {round(notes['words'], -3):,} | {exact:.0%} | {repaired:.1%} | {unknown:.1%}"


def print_coverage(data_directory: Path) -> None:
    """Print the model card's table of the languages that are mapped from word vectors."""
    space, records = clwe_spacy.Space(), list(clwe_spacy.read(data_directory / "own-labels/topic/dev.csv"))
    for lang in sorted({record.lang for record in records}):
        print(
            f"| {lang} | `{space.notes[lang]['source'].partition('-')[0]}` | {format_coverage(space, lang, records)} |"
        )


def print_word_list_results(data_directory: Path) -> None:
    """Print the model card's table of the languages that are built from word lists."""
    space, directory = clwe_spacy.Space(), data_directory / "own-labels/topic"
    model = clwe_spacy.train(directory / "train.csv", task="topic")
    dev_records, test_records = (
        list(clwe_spacy.read(directory / f"{name}-new-languages.csv")) for name in ("dev", "test")
    )
    accuracies = []
    for lang in sorted({record.lang for record in test_records}):
        records = [record for record in test_records if record.lang == lang]
        predictions = model.predict([record.text for record in records], lang=lang)
        labels = [next(iter(record.labels.values())) for record in records]
        accuracies.append(100 * np.mean(np.array([prediction.label for prediction in predictions]) == labels))
        coverage = format_coverage(space, lang, dev_records)
        print(f"| {lang} | {coverage} | {accuracies[-1]:.1f} |", flush=True)
    print(f"mean accuracy {np.mean(accuracies):.1f}")


def print_translation_results(data_directory: Path) -> None:
    space = clwe_spacy.Space()
    for source, target, pattern in (
        ("de", "fr", "de-fr.txt"),
        ("de", "en", "de-en.*.txt"),
        ("en", "fr", "en-fr.*.txt"),
    ):
        paths = (data_directory / "dictionaries").glob(pattern)
        pairs = [pair for path in paths for pair in clwe_spacy.read_dictionary(path)]
        source_words, target_words = (
            {word.lower() for word in space[lang].words[:FREQUENT_WORD_COUNT]} for lang in (source, target)
        )
        print(format_precision(space, source, target, pairs))
        frequent_pairs = [pair for pair in pairs if pair[0].lower() in source_words and pair[1].lower() in target_words]
        print("among the first rows,", format_precision(space, source, target, frequent_pairs), flush=True)


def print_parallel_results(data_directory: Path) -> None:
    lang = INDUCED_LANGUAGE
    paths = {"de": data_directory / "multi30k/train.de.gz", lang: data_directory / "multi30k/train.fr.gz"}
    space = clwe_spacy.align({}, parallel=paths, extend="bundled")
    for source, target, name in ((lang, "de", "fr-de.5000-6500.txt"), ("de", lang, "de-fr.txt")):
        pairs = clwe_spacy.read_dictionary(data_directory / "dictionaries" / name)
        print(format_precision(space, source, target, pairs))
    reviews = list(clwe_spacy.read(data_directory / "cls-acl10-unprocessed.tar.gz", lang="fr", split="test"))
    texts = [review.text for review in reviews]
    words = [word for text in texts[::10] for word in split_words(text) if word.isalpha()]
    print(len(space[lang]), "words, covering", (space[lang].find_all(words, repair=False) >= 0).mean())
    for task in ("topic", "sentiment"):
        model, gold_labels = clwe_spacy.Model.load(task, space=space), [review.labels[task] for review in reviews]
        for code in (lang, "fr"):
            labels = [
                max(set(gold_labels), key=prediction.scores.__getitem__) if prediction.label else None
                for prediction in model.predict(texts, lang=code)
            ]
            accuracy = np.mean(np.array(labels) == gold_labels)
            print(task, code, f"accuracy {accuracy:.1%}, {labels.count(None)} abstentions", flush=True)


SECTIONS = {
    "coverage": print_coverage,
    "word-lists": print_word_list_results,
    "translation": print_translation_results,
    "parallel": print_parallel_results,
}

if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        SECTIONS[section](Path(sys.argv[1]))
