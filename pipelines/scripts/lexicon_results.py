"""The figures of docs/lexicons.md: python pipelines/scripts/lexicon_results.py DATA"""

import sys
import warnings
from pathlib import Path

import numpy as np

import clwe_spacy
from clwe_spacy import Record, evaluate_lexicon, read

SEEDS = {
    "en": ("good excellent wonderful beautiful love", "bad boring terrible awful disappointing"),
    "fr": ("bon excellent merveilleux beau superbe", "mauvais ennuyeux horrible nul décevant"),
}


def make_seeds(lang: str) -> dict[str, float]:
    return {word: score for side, score in zip(SEEDS[lang], (1.0, -1.0), strict=True) for word in side.split()}


def print_review_accuracies(test: list[Record], lexicons: dict) -> None:
    for name, lexicon in lexicons.items():
        settings = ({}, {"bare_negation": 0}, {"negation": False})
        accuracies = [
            evaluate_lexicon(test, lexicon, settings=overrides)["texts"]["accuracy"] for overrides in settings
        ]
        print(name, "- default {:.1%}, no bare negation {:.1%}, no negation {:.1%}".format(*accuracies))


def print_classifier_accuracies(texts: list[Record], test: list[Record], lexicon: object) -> None:
    labelled = list(clwe_spacy.label(texts, "lexicon", lexicon=lexicon))
    training_texts = {record.text for record in texts}
    unseen = [record for record in test if record.text not in training_texts]
    print(sum(bool(record.labels) for record in labelled), "labelled;", len(unseen), "unseen test texts")
    for seed in range(3):
        model = clwe_spacy.train(labelled, task="sentiment", seed=seed)
        accuracies = [clwe_spacy.evaluate(part, model)["sentiment"]["accuracy"] for part in (test, unseen)]
        print("seed", seed, "- all {:.1%}, unseen {:.1%}".format(*accuracies), flush=True)


def print_sign_errors(afinn: dict[str, float]) -> None:
    """Count sign errors against AFINN, for grown words and for the nearest-seed baseline."""
    seeds, space = make_seeds("en"), clwe_spacy.Space()
    grown = clwe_spacy.grow_lexicon(seeds, lang="en")["en"]
    words, vectors = space["en"].words, space.vectors(list(seeds), "en")
    cosines = space["en"].matrix @ vectors.T
    signs = np.array(list(seeds.values()))[cosines.argmax(axis=1)]
    nearest = {words[row]: signs[row] for row in np.argsort(-cosines.max(axis=1))[: 1000 + len(seeds)]}
    for name, scores in (("grown", grown), ("nearest seed", nearest)):
        is_correct = [
            scores[word] * afinn[word] > 0 for word in set(words) & scores.keys() & afinn.keys() - seeds.keys()
        ]
        print(name, f"- wrong sign for {is_correct.count(False)} of {len(is_correct)} words")


def print_cue_agreement(directory: Path) -> None:
    for language in ("english", "german", "french"):
        texts, labels = (
            (directory / language / f"train_{name}.txt").read_text(encoding="utf-8").split("\n")
            for name in ("text", "labels")
        )
        records = clwe_spacy.label([Record(text) for text in texts if text], "cues")
        names = {"0": "negative", "1": "neutral", "2": "positive"}
        pairs = [
            (record.labels["sentiment"], names[label_id])
            for record, label_id in zip(records, labels, strict=False)
            if record.labels
        ]
        agreeing = sum(actual == expected for actual, expected in pairs)
        neutral = sum(expected == "neutral" for _, expected in pairs)
        opposite = len(pairs) - agreeing - neutral
        print(language, f"- {len(pairs)} cued: {agreeing} agree, {neutral} neutral, {opposite} opposite")


def main(data: Path) -> None:
    warnings.simplefilter("ignore", clwe_spacy.ClweWarning)
    archive = data / "cls-acl10-unprocessed.tar.gz"
    test = list(read(archive, lang="fr", split="test"))
    texts = [Record(record.text, lang="fr") for record in read(archive, lang="fr", split="train")]
    english, french = (clwe_spacy.read_lexicon(data / "afinn" / f"AFINN-{lang}-165.txt") for lang in SEEDS)
    carried = clwe_spacy.carry_lexicon(english, source="en", target="fr")
    lexicons = {"French AFINN": french, "carried AFINN": carried}
    for name, lexicon in lexicons.items():
        scores = evaluate_lexicon(data / "semeval2016-absa" / "fr" / "test.xml", lexicon)
        scores["the majority class"] = scores["targets"]["majority"]
        for kind in ("targets", "targets, by their whole text", "the majority class"):
            print(name, kind, "- macro-F1 {macro_f1:.1%}, accuracy {accuracy:.1%}".format(**scores[kind]))
        prediction_counts = np.sum(scores["targets"]["confusion"]["counts"], axis=0)
        print(name, f"leaves {prediction_counts[1] / prediction_counts.sum():.0%} of the targets neutral")
    lexicons["ten seeds"] = make_seeds("fr")
    lexicons["grown"] = clwe_spacy.grow_lexicon(make_seeds("fr"), lang="fr")
    lexicons["induced"] = clwe_spacy.induce_lexicon(texts, make_seeds("fr"))
    print_review_accuracies(test, lexicons)
    print_sign_errors(english["en"])
    print_cue_agreement(data / "umsab")
    print_classifier_accuracies(texts, test, carried)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
