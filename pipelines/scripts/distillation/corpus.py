"""Collect the texts for distillation, and encode them with the teacher.

Usage: python corpus.py DATA WORDNET GENERATED WORK

WORDNET is the data directory of WordNet 3.0, and GENERATED is the output of generate.py. WORK gets `corpus.json`,
a list of [language, text], and `teacher.npy`, with a unit vector for each. No text comes from a test set.
"""

import json
import random
import re
import sys
import tomllib
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

import clwe_spacy

sys.path.append(str(Path(__file__).parents[1] / "topic"))

from wordnet_glosses import WordNet

TEACHER_NAME = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
TOPIC_DIRECTORY = Path(__file__).parents[2] / "topic"
DEFINITION_COUNT = 90_000  # with the examples, about as many as the generated sentences
EXAMPLE_COUNT = 40_000
SENTENCES_PER_LANGUAGE = 40_000  # of reviews; the only real text in another language than English
SENTENCE_LENGTHS = range(16, 130)  # characters
SPECIES_CATEGORIES = ("n05", "n20")  # WordNet's animals and plants, which are mostly Latin names
SPECIES_SAMPLE_RATE = 0.2
# Phrases and single words resemble label names.
PHRASE_FRACTION = 0.2  # of the generated sentences
PHRASE_WORD_COUNTS = range(2, 5)
SINGLE_WORD_COUNT = 24_000


def read_wordnet(directory: Path, rng: random.Random) -> list[str]:
    """Return a sample of WordNet's definitions and example sentences."""
    synsets = [
        synset
        for synset in WordNet(directory).synsets.values()
        if synset.category not in SPECIES_CATEGORIES or rng.random() >= 1 - SPECIES_SAMPLE_RATE
    ]
    definitions = [synset.definition for synset in synsets]
    examples = [example for synset in synsets for example in synset.examples if len(example.split()) > 3]
    rng.shuffle(definitions)
    rng.shuffle(examples)
    return definitions[:DEFINITION_COUNT] + examples[:EXAMPLE_COUNT]


def sample_review_sentences(data_directory: Path, lang: str, rng: random.Random) -> list[str]:
    reviews = clwe_spacy.read(data_directory / "cls-acl10-unprocessed.tar.gz", lang=lang, split="train")
    parts = {part for review in reviews for part in re.split(r"(?<=[.!?])\s+", review.text)}
    sentences = sorted(part for part in parts if len(part) in SENTENCE_LENGTHS)
    rng.shuffle(sentences)
    return sentences[:SENTENCES_PER_LANGUAGE]


def read_topic_texts() -> list[str]:
    entries = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(TOPIC_DIRECTORY.glob("*.toml"))]
    texts = [text for entry in entries for text in (*entry["texts"].splitlines(), *entry["keywords"].split(","))]
    return list(filter(None, map(str.strip, texts)))


def sample_phrase(sentence: str, rng: random.Random) -> str:
    words, length = sentence.rstrip(".?!").lower().split(), rng.choice(PHRASE_WORD_COUNTS)
    start = rng.randint(0, max(len(words) - length, 0))
    return " ".join(words[start : start + length])


def main(data_directory: Path, wordnet_directory: Path, generated_path: Path, work_directory: Path) -> None:
    rng, generated = random.Random(0), generated_path.read_text(encoding="utf-8").splitlines()
    corpus = [("en", text) for text in read_wordnet(wordnet_directory, rng)]
    for lang in ("de", "fr", "en"):
        corpus += [(lang, text) for text in sample_review_sentences(data_directory, lang, rng)]
    phrases = [sample_phrase(text, rng) for text in rng.sample(generated, int(PHRASE_FRACTION * len(generated)))]
    words = [word for word in clwe_spacy.Space()["en"].words[:SINGLE_WORD_COUNT] if word[0].isalpha()]
    corpus += [("en", text) for text in (*read_topic_texts(), *generated, *phrases, *words)]
    vectors = SentenceTransformer(TEACHER_NAME).encode([text for _, text in corpus], normalize_embeddings=True)
    work_directory.mkdir(parents=True, exist_ok=True)
    (work_directory / "corpus.json").write_text(json.dumps(corpus))
    np.save(work_directory / "teacher.npy", vectors.astype(np.float16))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
