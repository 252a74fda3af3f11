"""Read a language's words in frequency order, with their rows in its spaCy pipeline."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import Stemmer
from customer_words import read_customer_words
from languages import LANGUAGES

from clwe_spacy.vectors.frequency import list_frequent_words
from clwe_spacy.vectors.pipelines import compute_floret_vectors, is_floret, read_pipeline

LISTED_WORD_COUNT = 200_000  # taken from wordfreq's list; later entries are mostly names and typing errors
ALL_FORMS_RANK = 10_000  # the teacher encodes every word up to this rank, and a later one only if its stem is new
MAX_ENCODED_WORDS = 32_000  # about half a minute per language
MAX_WORD_LENGTH = 30
# A rare word of two hiragana mostly matches by chance across two endings, which breaks segmentation.
MAX_SHORT_KANA_RANK = 2500
SHORT_KANA = re.compile("[ぁ-ゖ]{2}")


@dataclass
class Source:
    """Parallel sequences, with one entry per word, and the pipeline's `matrix`."""

    words: list[str]  # in lowercase
    spellings: list[str]  # the most frequent capitalisation
    stems: list[str]
    rows: np.ndarray  # in `matrix`, or -1
    is_exact: np.ndarray  # whether the row was trained for this word; a pruned table aliases most words
    matrix: np.ndarray

    def select_encoded_indices(self) -> np.ndarray:
        """Return the indices of the words that the teacher encodes, which are the candidates for a row."""
        seen_stems, indices = set(), []
        for index, stem in enumerate(self.stems):
            if index < ALL_FORMS_RANK or stem not in seen_stems:
                indices.append(index)
            seen_stems.add(stem)
        return np.array(indices[:MAX_ENCODED_WORDS])


def is_word(word: str) -> bool:
    letters = word.replace("'", "").replace("-", "")
    return letters.isalpha() and len(word) <= MAX_WORD_LENGTH and "-" not in (word[0], word[-1])


def normalize_like_wordfreq(word: str) -> str:
    """Casefold `word`, which turns ß into ss and a final sigma into σ, and turn Romanian cedillas into commas."""
    return unicodedata.normalize("NFC", word).casefold().replace("’", "'").replace("ş", "ș").replace("ţ", "ț")


def compute_stems(words: list[str], lang: str) -> list[str]:
    """Stems only select candidates for comparison, so a related language's stemmer is sufficient."""
    algorithm = LANGUAGES[lang].get("stemmer", lang)
    return Stemmer.Stemmer(algorithm, 0).stemWords(words) if algorithm else words


def get_pipeline_directory(lang: str, pipelines_directory: Path) -> Path:
    return pipelines_directory / LANGUAGES[lang]["pipeline"]


def read_source(lang: str, pipelines_directory: Path) -> Source:
    directory = get_pipeline_directory(lang, pipelines_directory)
    listed_words = filter(is_word, list_frequent_words(lang, LISTED_WORD_COUNT))
    words = list(dict.fromkeys([*listed_words, *read_customer_words(lang)]))
    if is_floret(directory):
        rows, is_exact = np.arange(len(words)), np.ones(len(words), dtype=bool)
        return Source(
            words, words, compute_stems(words, lang), rows, is_exact, compute_floret_vectors(directory, words)
        )
    table = read_pipeline(directory)
    word_rows, name_rows = table.vocabulary.index, table.vocabulary.name_rows
    usual_spellings: dict[str, str] = {}
    for key in filter(is_word, word_rows):
        usual_spellings.setdefault(normalize_like_wordfreq(key), key)
    if lang == "en":  # this table is unordered, and most English words are written in lowercase
        usual_spellings |= {word: word for word in usual_spellings if word in name_rows}
    candidates = [usual_spellings.get(normalize_like_wordfreq(word), word) for word in words]
    candidates += [*usual_spellings.values(), *read_customer_words(lang)]
    if lang == "ja":
        candidates = [
            word for rank, word in enumerate(candidates) if rank < MAX_SHORT_KANA_RANK or not SHORT_KANA.fullmatch(word)
        ]
    spellings_by_word: dict[str, str] = {}
    for spelling in candidates:
        spellings_by_word.setdefault(spelling.lower(), spelling)
    words, spellings = list(spellings_by_word), list(spellings_by_word.values())
    rows = np.array([word_rows.get(spelling, -1) for spelling in spellings])
    is_exact = np.array([spelling in name_rows for spelling in spellings])
    return Source(words, spellings, compute_stems(words, lang), rows, is_exact, np.asarray(table.matrix))
