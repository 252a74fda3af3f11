"""Cross-lingual nearest-neighbour search over text vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from clwe_spacy.classification.record_vectorizer import MEANINGS, Vectorizer
from clwe_spacy.core.errors import ClweError
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.language_resolver import get_resolver
from clwe_spacy.vectors.table import Matrix, l2_normalize

_PRIOR_TEXT_COUNT = 20  # the centroid of a language with this many texts lies halfway between its mean and the global


@dataclass
class NeighbourIndex:
    """Text vectors that are centred per language. Otherwise texts would mostly find others in the same language."""

    vectors: Matrix  # centred and L2-normalised; zero for a text that could not be encoded
    centroids: dict[str | None, Matrix]  # by language
    default_centroid: Matrix  # for any other language

    @classmethod
    def from_vectors(cls, vectors: Matrix, languages: Sequence[str | None]) -> Self:
        codes, code_indices = np.unique([lang or "" for lang in languages], return_inverse=True)
        is_encoded = vectors.any(axis=1)
        global_mean = vectors.sum(axis=0) / (np.float32(is_encoded.sum()) + _PRIOR_TEXT_COUNT)
        centroids, centred_vectors = {}, np.zeros(vectors.shape, dtype=np.float32)
        for code_index, code in enumerate(codes.tolist()):
            rows = np.flatnonzero((code_indices == code_index) & is_encoded)
            centroid = (vectors[rows].sum(axis=0) + _PRIOR_TEXT_COUNT * global_mean) / (len(rows) + _PRIOR_TEXT_COUNT)
            centroids[code or None], centred_vectors[rows] = centroid, l2_normalize(vectors[rows] - centroid)
        return cls(centred_vectors, centroids, global_mean)

    def subtract_language_mean(self, vector: Matrix, lang: str | None) -> Matrix:
        """Centre and normalise the query `vector` as the indexed texts in `lang` are."""
        return l2_normalize(vector - self.centroids.get(lang, self.default_centroid))

    def find_nearest(self, query: Matrix, count: int) -> tuple[list[int], list[float]]:
        """Return the `count` nearest rows to `query` and their cosines, nearest first. Zero vectors are excluded."""
        cosines = self.vectors @ query
        rows = np.flatnonzero(cosines)
        if len(rows) > count:
            rows = rows[cosines[rows] >= np.partition(cosines[rows], -count)[-count]]
        rows = rows[np.argsort(-cosines[rows], kind="stable")[:count]]
        return rows.tolist(), cosines[rows].tolist()


def encode_query(vectorizer: Vectorizer, text: str, lang: str | None) -> tuple[Matrix, str | None]:
    """Return the vector of `text` and its resolved language. `lang` is the stated language, if any."""
    lang = get_resolver(vectorizer.text_encoder.space).resolve(text, lang and normalize_language_code(lang)).lang
    vector = vectorizer.encode_texts([text], [lang], MEANINGS)[MEANINGS][0]
    if not vector.any():
        raise ClweError(
            f"the query {text[:60]!r} has too few known words{f' in {lang}' if lang else ''}. "
            "Name its language with --query-lang, or use other words or --encoder sentence."
        )
    return vector, lang
