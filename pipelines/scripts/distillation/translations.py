"""Word-by-word translations of English into every other language, for code-switching.

They are chosen by a teacher rather than by their aligned vectors, so they show the network each table's errors.
"""

import numpy as np
from scipy.special import softmax

from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.encoders.word_ids import WordIds
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.neighbours import compute_hubness, find_nearest
from clwe_spacy.vectors.table import Matrix, l2_normalize

SAMPLES_PER_WORD = 8
ENGLISH_ROW_COUNT = 24_000  # later words are not translated
TARGET_ROW_COUNT = 10_000  # later words are not candidates
CANDIDATE_COUNT = 6  # nearest words by CSLS, from which translations are sampled
TEMPERATURE = 0.04  # of the sampling
RANK_PENALTY = 0.015  # on a candidate's log frequency rank
RANK_OFFSET = 200  # makes that penalty nearly equal for the most frequent words
MIN_COSINE = 0.5  # a word without such a candidate stays English


def encode_rows(teacher: Teacher, table: AlignedTable, row_count: int) -> tuple[np.ndarray, Matrix]:
    """Return the rows of the words among the first `row_count` of `table`, and their centred teacher vectors."""
    rows = np.array([row for row, word in enumerate(table.words[:row_count]) if word[0].isalpha()])
    vectors = teacher.encode([table.words[row] for row in rows])
    return rows, l2_normalize(vectors - vectors.mean(axis=0))


def sample_translations(teacher: Teacher, word_ids: WordIds, languages: list[str]) -> np.ndarray:
    """Return word ids of shape (`languages`, rows of the English table, SAMPLES_PER_WORD)."""
    rng, space = np.random.default_rng(0), word_ids.space
    english_rows, queries = encode_rows(teacher, space["en"], ENGLISH_ROW_COUNT)
    english_ids = word_ids.convert_rows_to_ids("en", np.arange(len(space["en"])))
    samples = np.tile(english_ids[:, None], (len(languages), 1, SAMPLES_PER_WORD))
    for lang, language_samples in zip(languages, samples, strict=True):
        rows, keys = encode_rows(teacher, space[lang], TARGET_ROW_COUNT)
        penalties = compute_hubness(keys, queries) / 2 + RANK_PENALTY * np.log(rows + RANK_OFFSET, dtype=np.float32)
        scores, candidates = find_nearest(queries, keys, CANDIDATE_COUNT, penalties)
        cumulative = softmax(scores / TEMPERATURE, axis=1).cumsum(axis=1)[:, None, :-1]
        columns = (rng.random((len(queries), SAMPLES_PER_WORD, 1)) > cumulative).sum(axis=2)
        is_close = np.take_along_axis(scores + penalties[candidates], columns, axis=1) > MIN_COSINE
        ids = word_ids.convert_rows_to_ids(lang, rows[np.take_along_axis(candidates, columns, axis=1)])
        language_samples[english_rows] = np.where(is_close, ids, language_samples[english_rows])
    return samples
