"""The training texts of the bundled topic, encoded and with soft labels."""

import json
import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from wordnet_glosses import WordNet

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.vectors.table import compute_softmax, l2_normalize

MATERIAL = {
    path.stem: tomllib.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parents[2].glob("topic/*.toml"))
}
REVIEW_LABELS = BUILT_IN_LABELS["topic"]
LABELS = [*REVIEW_LABELS, *(label for label in MATERIAL if label not in REVIEW_LABELS)]  # as the lexical models need

ENGLISH_TEST_STRIDE = 5  # every fifth English review; the corpus copy has no English test files
MIN_SUBTREE_SIZE = 30  # a synset's weight falls with the size of its subtree from here on
CORPUS_SAMPLE_SIZE = 120_000
REVIEW_SENTENCE_COUNT = 30_000
MIN_PRODUCT_PROBABILITY = 0.7
SYNTHETIC_REVIEW_COUNT = 40_000
MAX_GENERIC_SENTENCES = 3
TOKEN_FIELDS = ("ids", "stems", "roles", "negated")
MEAN_STRIDE = 20  # every twentieth vector suffices to estimate their mean
TEACHER_WEIGHTS = {"texts": 1000, "keywords": 900, "definitions": 1400}  # the total of each source, in texts
TEACHER_PENALTY = 0.2
TEACHER_LOGIT_SCALE = 1.5  # the penalised teacher is underconfident


def read_reviews(data: Path, split: str) -> list[Record]:
    """Return the German, French and English reviews of `split`, which is "train" or "test"."""
    archive = data / "cls-acl10-unprocessed.tar.gz"
    english_reviews = enumerate(clwe_spacy.read(archive, lang="en", split="train"))
    return [
        *clwe_spacy.read(archive, lang=["de", "fr"], split=split),
        *(review for index, review in english_reviews if (index % ENGLISH_TEST_STRIDE == 0) == (split == "test")),
    ]


def build_dataset(
    model: Model, texts: Sequence[str], labels: Sequence[str] = (), languages: Sequence[str | None] = ()
) -> Dataset:
    """Encode `texts`, which are English without `languages`. Without `labels`, the targets are zero."""
    targets = model.manifest.task.encode_targets(labels) if labels else np.zeros((len(texts), len(LABELS)))
    encoded = model.encoder.encode_verbatim(texts, languages or ["en"] * len(texts))
    return Dataset(encoded, targets, np.ones(len(texts)), np.arange(len(texts)))


def balance_labels(data: Dataset) -> Dataset:
    """Return `data` with weights that sum to 1, and to the same value for each label that it has."""
    weights = data.weights / (data.weights @ data.targets)[data.targets.argmax(axis=1)]
    return replace(data, weights=weights / weights.sum())


def list_entries(key: str, separator: str) -> tuple[list[str], list[str]]:
    """Return the items under `key` of all files of the material, and the label of each."""
    items = {label: material.get(key, "").split(separator) for label, material in MATERIAL.items()}
    pairs = [(item.strip(), label) for label in items for item in items[label] if item.strip()]
    return [item for item, _ in pairs], [label for _, label in pairs]


def label_definitions(model: Model, wordnet: WordNet) -> Dataset:
    """Return the definitions that are below the synsets of exactly one label."""
    sizes_by_key: dict[str, dict[str, int]] = defaultdict(dict)
    for sense, label in zip(*list_entries("synsets", ","), strict=True):
        for key in sorted(keys := wordnet.find_descendants(sense)):
            sizes_by_key[key].setdefault(label, len(keys))
    rows = [(key, *sizes.popitem()) for key, sizes in sizes_by_key.items() if len(sizes) == 1]
    keys, labels, subtree_sizes = zip(*rows, strict=True)
    data = build_dataset(model, [wordnet.synsets[key].definition for key in keys], labels)
    return replace(data, weights=np.maximum(subtree_sizes, MIN_SUBTREE_SIZE) ** -0.5)


def encode_reviews(model: Model, reviews: Sequence[Record]) -> Dataset:
    texts, languages = [review.text for review in reviews], [review.lang for review in reviews]
    return build_dataset(model, texts, [review.labels["topic"] for review in reviews], languages)


def split_reviews(reviews: Sequence[Record]) -> dict[str, Record]:
    """Return each sentence of `reviews` with its review."""
    return {sentence: review for review in reviews for sentence in re.split(r"(?<=[.!?])\s+", review.text)}


class Teacher:
    """A linear classifier on a sentence encoder's vectors of the corpus in `directory`; see `distillation/corpus.py`.

    It is fitted on those texts of the `sources` in TEACHER_WEIGHTS that the corpus has.
    """

    def __init__(self, directory: Path, sources: dict[str, Dataset]) -> None:
        corpus = json.loads((directory / "corpus.json").read_text(encoding="utf-8"))
        self.english_texts = [text for lang, text in corpus if lang == "en"]
        self.rows_by_text = {text: row for row, (_, text) in enumerate(corpus)}
        self._vectors = np.load(directory / "teacher.npy", mmap_mode="r")
        self._mean = self._vectors[::MEAN_STRIDE].mean(axis=0, dtype=np.float32)
        data = Dataset.concatenate(
            [replace(sources[name], weights=total * sources[name].weights) for name, total in TEACHER_WEIGHTS.items()]
        )
        data = data.take(np.array([text in self.rows_by_text for text in data.encoded.texts]))
        self._classifier = LogisticRegression(alpha=TEACHER_PENALTY)
        self._classifier.fit(self._get_vectors(data), data.targets.argmax(axis=1), data.weights)

    def _get_vectors(self, data: Dataset) -> np.ndarray:
        return l2_normalize(self._vectors[[self.rows_by_text[text] for text in data.encoded.texts]] - self._mean)

    def predict_probabilities(self, data: Dataset) -> np.ndarray:
        return compute_softmax(TEACHER_LOGIT_SCALE * self._classifier.decision_function(self._get_vectors(data)))


def label_corpus(model: Model, teacher: Teacher, excluded_texts: Container[str]) -> Dataset:
    """Return a sample of the English corpus, without `excluded_texts` and with the labels of `teacher`."""
    texts = [text for text in teacher.english_texts if text not in excluded_texts]
    data = build_dataset(model, random.Random(0).sample(texts, CORPUS_SAMPLE_SIZE))
    return balance_labels(replace(data, targets=teacher.predict_probabilities(data)))


def label_sentences(model: Model, teacher: Teacher, reviews_by_sentence: dict[str, Record]) -> Dataset:
    """Return review sentences. One keeps its review's label only if `teacher` finds that it is about the product."""
    texts = [text for text in reviews_by_sentence if text in teacher.rows_by_text]
    texts = random.Random(0).sample(texts, REVIEW_SENTENCE_COUNT)
    sentences = encode_reviews(model, [replace(reviews_by_sentence[text], text=text) for text in texts])
    probabilities = teacher.predict_probabilities(sentences)
    is_product_label = np.isin(LABELS, [*REVIEW_LABELS, "entertainment"])
    is_about_product = probabilities[:, is_product_label].sum(axis=1, keepdims=True) > MIN_PRODUCT_PROBABILITY
    general_probabilities = probabilities * ~is_product_label
    general_probabilities /= general_probabilities.sum(axis=1, keepdims=True)
    return replace(sentences, targets=np.where(is_about_product, sentences.targets, general_probabilities))


def synthesize_reviews(texts: Dataset, sentences: Dataset) -> Dataset:
    """Return `texts`, each followed by review `sentences` without a topic. Otherwise opinions would imply a product."""
    rng = np.random.default_rng(0)
    generic_rows = len(texts) + np.flatnonzero(sentences.targets.argmax(axis=1) == LABELS.index("other"))
    part_counts = rng.integers(2, MAX_GENERIC_SENTENCES + 2, SYNTHETIC_REVIEW_COUNT)
    starts, rows = part_counts.cumsum() - part_counts, rng.choice(generic_rows, part_counts.sum())
    rows[starts] = rng.choice(len(texts), len(starts), p=texts.weights)
    parts = Dataset.concatenate([texts, sentences]).take(rows)
    reviews, tokens = parts.take(starts), {name: getattr(parts.encoded, name) for name in TOKEN_FIELDS}
    encoded = replace(reviews.encoded, lengths=np.add.reduceat(parts.encoded.lengths, starts), **tokens)
    return replace(reviews, encoded=encoded, weights=np.ones(len(starts)))


def collect_sources(
    model: Model, reviews: Sequence[Record], wordnet: WordNet, corpus_directory: Path
) -> dict[str, Dataset]:
    """Return the training sets by name. Within one, texts are sampled in proportion to their weights."""
    sources = {
        "texts": build_dataset(model, *list_entries("texts", "\n")),
        "keywords": build_dataset(model, *list_entries("keywords", ",")),
        "definitions": label_definitions(model, wordnet),
        "reviews": encode_reviews(model, reviews),
    }
    sources = {name: balance_labels(data) for name, data in sources.items()}
    teacher, reviews_by_sentence = Teacher(corpus_directory, sources), split_reviews(reviews)
    sources["corpus"] = label_corpus(model, teacher, reviews_by_sentence)
    sources["sentences"] = label_sentences(model, teacher, reviews_by_sentence)
    return sources | {"synthetic reviews": synthesize_reviews(sources["texts"], sources["sentences"])}
