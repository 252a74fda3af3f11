"""Build a language's table from its word list and a teacher, without word vectors or parallel text.

The teacher encodes the words of the new language and of an anchor language that the space has. A new row is the
weighted mean of the rows of the word's nearest anchor words, plus a linear map of its teacher vector. A row's length,
at most 1, is the confidence in it, so an uncertain word has less weight in a classifier.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy.special import softmax

from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.alignment.word_lists import WordSelection
from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.storage.artifact import as_byte_array
from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.frequency import find_foreign_words
from clwe_spacy.vectors.index import build_index_files
from clwe_spacy.vectors.neighbours import compute_hubness, find_nearest
from clwe_spacy.vectors.orthography import ORTHOGRAPHY_FILE, Orthography, get_rules
from clwe_spacy.vectors.quantisation import quantise_to_int8
from clwe_spacy.vectors.table import Matrix, Vocabulary, l2_normalize

# Accuracy on the development sentences of SIB-200 is flat around these seven values.
_AXIS_COUNT = 256  # principal axes of the teacher's vectors that are kept
_WHITENING_EXPONENT = -0.25  # of each axis's variance; -0.5 would whiten fully
_NEIGHBOUR_COUNT = 12  # anchor words in a row
_TEMPERATURE = 0.07  # of the softmax over their CSLS scores
_LINEAR_WEIGHT = 0.5  # of the linear map in a row; the weighted mean has 1
_ZERO_CONFIDENCE_COSINE = 0.2  # with the nearest anchor word; the confidence is linear in that cosine
_FULL_CONFIDENCE_COSINE = 0.87

_MIN_CONFIDENCE = 0.1  # so that no row is zero
_MIN_VARIANCE = 1e-8  # for an axis of a teacher whose vectors do not span its dimensions
_RIDGE = 1.0  # of the linear map
_HUBNESS_SAMPLE_SIZE = 2000  # new words against which an anchor word's hubness is measured
_MAX_SIGN_RANK = 1500  # the anchor table's punctuation and numbers up to this rank are copied
_EVIDENCE_WORD_COUNT = 2000  # the most frequent words, on which the verdict is based
_MAX_SPELLING_SIMILARITY = 0.6  # above this, a teacher can match two words without knowing their language
_MIN_TRANSLATION_COSINE = 0.6  # of a confident translation, after whitening
GOOD_TEACHER_EVIDENCE = 0.55  # the default teacher has 0.6 to 0.97 for the bundled languages
_MIN_TEACHER_EVIDENCE = 0.3  # it has 0.12 to 0.22 for words spelled backwards


def blend_neighbours(queries: Matrix, keys: Matrix, values: Matrix) -> tuple[Matrix, Matrix]:
    """Return the softmax-weighted mean of `values` over each query's nearest `keys` by CSLS, and its best cosine."""
    penalty = compute_hubness(keys, queries[:: max(len(queries) // _HUBNESS_SAMPLE_SIZE, 1)]) / 2
    scores, neighbours = find_nearest(queries, keys, _NEIGHBOUR_COUNT, penalty)
    weights = softmax(scores / _TEMPERATURE, axis=1)
    means = np.zeros((len(queries), values.shape[1]), dtype=np.float32)
    for column in range(neighbours.shape[1]):
        means += weights[:, column, None] * values[neighbours[:, column]]
    return means, (scores + penalty[neighbours]).max(axis=1)


class TeacherProjection:
    """Gives words vectors in the coordinates of `anchor_table`, using its first `anchor_count` words as anchors."""

    def __init__(self, teacher: Teacher, anchor_table: AlignedTable, anchor_count: int) -> None:
        self.teacher, names = teacher, anchor_table.words
        rows = [row for row, name in enumerate(names) if name[0].isalpha() and name.lower() not in anchor_table.foreign]
        self._anchor_words = [names[row] for row in rows[:anchor_count]]
        encodings = teacher.encode(self._anchor_words)
        deviations = l2_normalize(encodings - encodings.mean(axis=0))
        variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
        self._axes = (axes * variances.clip(min=_MIN_VARIANCE) ** _WHITENING_EXPONENT)[:, -_AXIS_COUNT:]
        self._anchor_features = features = self._extract_features(self._anchor_words)
        self._anchor_vectors = vectors = anchor_table.vectors(np.array(rows[:anchor_count]))
        self._offset = vectors.mean(axis=0)
        gram = features.T @ features + _RIDGE * np.eye(features.shape[1], dtype=np.float32)
        self._linear_map = np.linalg.solve(gram, features.T @ (vectors - self._offset))

    def _extract_features(self, words: Sequence[str]) -> Matrix:
        """Encode one language's `words`, centre them to remove the direction of the language, and whiten them."""
        encodings = self.teacher.encode(words)
        return l2_normalize((encodings - encodings.mean(axis=0)) @ self._axes)

    def estimate_vectors(self, words: Sequence[str]) -> Matrix:
        """Return a vector for each of `words`, which are of one language. Its length is the confidence in it."""
        features = self._extract_features(words)
        means, cosines = blend_neighbours(features, self._anchor_features, self._anchor_vectors)
        vectors = l2_normalize(means + _LINEAR_WEIGHT * l2_normalize(features @ self._linear_map + self._offset))
        confidences = (cosines - _ZERO_CONFIDENCE_COSINE) / (_FULL_CONFIDENCE_COSINE - _ZERO_CONFIDENCE_COSINE)
        return confidences.clip(_MIN_CONFIDENCE, 1)[:, None] * vectors

    def compute_evidence(self, words: Sequence[str]) -> float:
        """Return the fraction of the first `words` that are close to an anchor word with a different spelling."""
        words = words[:_EVIDENCE_WORD_COUNT]
        cosines, neighbours = find_nearest(self._extract_features(words), self._anchor_features, 1)
        translations = [self._anchor_words[index].lower() for index in neighbours[:, 0]]
        similarities = cpdist(words, translations, scorer=Indel.normalized_similarity)
        return float(np.mean((cosines[:, 0] >= _MIN_TRANSLATION_COSINE) & (similarities <= _MAX_SPELLING_SIMILARITY)))


def build_word_list_table(
    lang: str, selection: WordSelection, matrix: Matrix, anchor_table: AlignedTable, *, quantise: bool = False
) -> tuple[AlignedTable, dict[str, Any]]:
    """Return the table whose rows `matrix` belong to `selection.row_words`, and its notes."""
    names, matrix = _insert_signs(selection.row_words, matrix, anchor_table)
    rules = get_rules(lang)
    vocabulary, variants = _build_vocabulary(names, selection.aliases, Orthography(rules))
    files = build_index_files(vocabulary, variants)
    files["vectors.npy"] = quantise_to_int8(matrix) if quantise else matrix.astype(np.float32)
    files["foreign.json"] = as_byte_array(orjson.dumps(find_foreign_words(vocabulary, lang)))
    files[ORTHOGRAPHY_FILE] = as_byte_array(orjson.dumps(rules))
    notes = {"rows": len(names), "words": len(names) + len(vocabulary.aliases), "method": "word list"}
    return AlignedTable(files), notes


def _insert_signs(words: list[str], matrix: Matrix, anchor_table: AlignedTable) -> tuple[list[str], Matrix]:
    """Add the punctuation and numbers of `anchor_table` to `words` and `matrix`, each at about its original rank."""
    anchor_names = anchor_table.words[:_MAX_SIGN_RANK]
    sign_rows = [row for row, name in enumerate(anchor_names) if not any(map(str.isalpha, name))]
    names = [*(anchor_names[row] for row in sign_rows), *words]
    order = np.argsort([*sign_rows, *range(len(words))], kind="stable")
    sign_vectors = anchor_table.vectors(np.array(sign_rows, dtype=np.intp))
    return [names[index] for index in order], np.vstack([sign_vectors, matrix])[order]


def _build_vocabulary(
    names: list[str], aliases: dict[str, str], orthography: Orthography
) -> tuple[Vocabulary, set[str]]:
    """Return the vocabulary with every word's normalised spelling added, and the added spellings of `names`.

    An alias yields to a more frequent row of which it is an informal spelling: Turkish `kotu` is `kötü`, not `kot`.
    """
    name_rows = {name: row for row, name in enumerate(names)}
    rows = name_rows | {word: name_rows[name] for word, name in aliases.items()}
    for name, row in name_rows.items():
        for spelling in (orthography.normalize(name), strip_accents(name)):
            if spelling in aliases:
                rows[spelling] = min(rows[spelling], row)
    variants = set()
    for word, row in list(rows.items()):
        if (normalized := orthography.normalize(word)) and normalized not in rows:
            rows[normalized] = row
            if word in name_rows:
                variants.add(normalized)
    return Vocabulary(names, {word: row for word, row in rows.items() if word not in name_rows}), variants


def validate_evidence(evidence: float, lang: str, teacher_name: str) -> dict[str, Any]:
    """Return the notes with the verdict for `evidence`. Warn if it is weak, and raise ClweError if it is a failure."""
    finding = f"the teacher {teacher_name} translates {evidence:.0%} of the most frequent {lang} words confidently"
    advice = "Try a teacher that was trained on this language, or parallel text."
    if evidence < _MIN_TEACHER_EVIDENCE:
        raise ClweError(
            f"building the {lang} table failed: {finding}, and {_MIN_TEACHER_EVIDENCE:.0%} are needed. {advice}"
        )
    if is_weak := evidence < GOOD_TEACHER_EVIDENCE:
        warn(f"the {lang} table is weak: {finding}. {advice}")
    else:
        log.info("the %s table is good: %s", lang, finding)
    return {"teacher": teacher_name, "verdict": "weak" if is_weak else "good", "evidence": round(evidence, 3)}
