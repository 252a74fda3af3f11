"""Training data and weights of the bundled humour model for text outside a dialogue.

All languages share weights that rely on the sentence embedding, which transfers best. A language with a corpus of
jokes also gets weights of its own, which are free to use single words.
"""

import csv
import gzip
import random
import re
import tomllib
import zlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sentiment.messages import MessageGenerator, list_languages

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.classification.training.augmentation import CodeSwitching
from clwe_spacy.classification.training.dataset import iter_chunks
from clwe_spacy.classification.training.linear import LinearModel, fit_linear
from clwe_spacy.encoders.batch import EncodedBatch
from labelling_rules.dialogue.humour import HUMOROUS, NON_HUMOROUS

SPLIT_BY_DECILE = ("test",) * 2 + ("train",) * 8  # of a text's hash; the third decile served for development
CORPUS_WEIGHTS = {"hahackathon": 1.5, "pghumor": 1.5, "colbert": 0.3}  # ColBERT's headlines are too easy
CORPUS_BY_LANGUAGE = {"en": "hahackathon", "es": "pghumor"}  # these languages get weights of their own
MAX_CORPUS_TEXTS = 8000  # keeps ColBERT from dominating
SERIOUS_WEIGHT = 0.5  # of a text from `sample_serious_records`
MODEL_WRITTEN_PATH = Path(__file__).parents[1] / "humour.toml"
MODEL_WRITTEN_WEIGHT = 4.0  # these texts are few, and the only jokes in their languages
MAX_REVIEW_CHARACTERS = 1500  # keeps the vocabulary to translate small
MAJOR_LANGUAGES = ("de", "en", "es", "fr")  # they get four times as many generated messages
TRANSLATED_WEIGHT = 0.3  # of a word-by-word translation; without one, the language alone predicts the label
TRANSLATED_WORD_FRACTION = 0.9
PENALTY = 0.8  # of a language's own weights, and of the shared weights of the embedding and the form
SHARED_WORD_PENALTY = 10.0  # of the shared weights of word vectors; chosen with a language left out
PRIOR = 0.2  # below the training frequency, which keeps false alarms under 5% on development texts


class WrittenData(NamedTuple):
    """One row for each record. The features lack the last column of the written block, which the fit defines."""

    features: np.ndarray
    translated_features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    languages: np.ndarray

    def select_rows(self, mask: np.ndarray) -> WrittenData:
        return WrittenData(*(array[mask] for array in self))


def read_written_corpus(data: Path, name: str, split: str) -> list[Record]:
    records = list(clwe_spacy.read(data / "written-humour" / f"{name}.csv", task="humour"))[:MAX_CORPUS_TEXTS]
    deciles = [zlib.crc32(record.text.encode()) % len(SPLIT_BY_DECILE) for record in records]
    return [record for record, decile in zip(records, deciles, strict=True) if SPLIT_BY_DECILE[decile] == split]


def sample_serious_records(data: Path, languages: list[str]) -> list[Record]:
    """Return reviews, requests, complaints, factual sentences and emotional lines, all labelled non-humorous."""
    rng, pairs = random.Random(0), []

    def add_sample(texts: list[str], lang: str, count: int) -> None:
        pairs.extend((text.strip(), lang) for text in rng.sample(texts, min(count, len(texts))) if text.strip())

    for lang in sorted(set(list_languages()) & set(languages)):
        generator = MessageGenerator(lang)
        for examples, count in (
            (generator.generate_messages(), 35),
            (generator.generate_requests(), 20),
            (generator.generate_framed_words(), 10),
            (generator.generate_answered_questions(), 6),
        ):
            add_sample(sorted({item.text for item in examples}), lang, count * (4 if lang in MAJOR_LANGUAGES else 1))
    with (data / "compsent" / "train.csv").open(encoding="utf-8") as file:
        add_sample([row["text"] for row in csv.DictReader(file)], "en", 1000)
    for lang in ("de", "fr"):
        subtitles = (data / "xed" / f"{lang}-projections.tsv").read_text(encoding="utf-8").splitlines()
        add_sample([line.partition("\t")[0] for line in subtitles], lang, 1000)
        add_sample(
            gzip.decompress((data / "multi30k" / f"train.{lang}.gz").read_bytes()).decode().split("\n"), lang, 300
        )
    reviews = list(clwe_spacy.read(data / "cls-acl10-unprocessed.tar.gz", lang=["de", "en", "fr"], split="train"))
    for lang in ("de", "en", "fr"):
        texts = [review.text for review in reviews if review.lang == lang]
        add_sample([text[:MAX_REVIEW_CHARACTERS] for text in texts], lang, 300)
        add_sample([rng.choice(re.split(r"(?<=[.!?])\s+", text)) for text in texts], lang, 1000)
    return [Record(text, lang=lang, labels={"humour": NON_HUMOROUS}) for text, lang in pairs]


def read_model_written_records() -> list[Record]:
    return [
        Record(text, lang=lang, labels={"humour": label})
        for label, lines_by_language in tomllib.loads(MODEL_WRITTEN_PATH.read_text(encoding="utf-8")).items()
        for lang, lines in lines_by_language.items()
        for text in lines.splitlines()
    ]


def read_training_records(data: Path, languages: list[str]) -> tuple[list[Record], np.ndarray]:
    """Return the records and their sample weights."""
    sources = [(read_written_corpus(data, name, "train"), weight) for name, weight in CORPUS_WEIGHTS.items()]
    sources.append((sample_serious_records(data, languages), SERIOUS_WEIGHT))
    sources.append((read_model_written_records(), MODEL_WRITTEN_WEIGHT))
    records = [record for source, _ in sources for record in source]
    return records, np.array([weight for source, weight in sources for _ in source])


def encode_records(model: Model, records: list[Record]) -> EncodedBatch:
    return model.encoder.encode([record.text for record in records], [record.lang for record in records])


def extract_features(model: Model, batch: EncodedBatch) -> np.ndarray:
    return np.vstack([model.features.extract_written_features(chunk)[:, :-1] for chunk in iter_chunks(batch)])


def build_data(model: Model, records: list[Record], weights: np.ndarray) -> WrittenData:
    batch, switching = encode_records(model, records), CodeSwitching(model.encoder.lookup.word_ids, seed=0)
    translated_batch = switching.switch(batch, TRANSLATED_WORD_FRACTION, np.random.default_rng(0))
    targets = model.manifest.task.encode_targets([record.labels["humour"] for record in records])
    features, translated_features = extract_features(model, batch), extract_features(model, translated_batch)
    return WrittenData(features, translated_features, targets, weights, batch.languages)


def compute_log_odds_weights(model: Model, head: LinearModel) -> np.ndarray:
    """Return the weights that give the log odds of `HUMOROUS`, with the bias and `PRIOR` in the last one."""
    task = replace(model.manifest.task, priors=[PRIOR, 1 - PRIOR])
    weights = np.column_stack([head.weights[:, :-1], head.bias + task.compute_prior_logits()])
    return weights[task.labels.index(HUMOROUS)] - weights[task.labels.index(NON_HUMOROUS)]


def fit_shared_weights(model: Model, data: WrittenData) -> np.ndarray:
    """Return the weights for all languages, fitted on the texts of `data` and on their translations."""
    extractor = model.features
    penalties = np.full(data.features.shape[1], SHARED_WORD_PENALTY)
    penalties[2 * extractor.dimensions : extractor.pretrained_width] = PENALTY  # the embedding and the sentiment
    penalties[-2] = PENALTY  # whether text follows a question
    head = fit_linear(
        np.vstack([data.features, data.translated_features]),
        np.vstack([data.targets] * 2),
        np.concatenate([(1 - TRANSLATED_WEIGHT) * data.weights, TRANSLATED_WEIGHT * data.weights]),
        model.manifest.task,
        penalties,
    )
    return compute_log_odds_weights(model, head)


def fit_language_weights(model: Model, data: WrittenData, shared_weights: np.ndarray) -> np.ndarray:
    """Return the weights to add to `shared_weights` in the one language of `data`."""
    features = np.column_stack([data.features @ shared_weights, data.features]).astype(np.float32)
    head = fit_linear(features, data.targets, data.weights, model.manifest.task, np.full(features.shape[1], PENALTY))
    shared_factor, *weights = compute_log_odds_weights(model, head)
    return weights + (shared_factor - 1) * shared_weights
