"""Evaluate a space: word translation, word similarity and hubness."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.vectors.dictionary import Dictionary, Pair, read_dictionary, read_similarities
from clwe_spacy.vectors.reading import read_vectors
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, Vectors, l2_normalize

_MAX_RANK = 100  # a translation at a lower rank adds under 0.01 to the reciprocal rank
_HUBNESS_QUERY_COUNT = 5000  # frequent source words whose neighbours are counted
_HUBNESS_NEIGHBOUR_COUNT = 10  # as in Radovanović et al. 2010
_MIN_SIMILARITY_PAIRS = 3  # for a rank correlation
_USES_CSLS = {"csls": True, "nearest": False}  # by retrieval method


def assess(
    space: Space | PathLike | None,
    source: str,
    target: str,
    *,
    dictionary: Dictionary | None = None,
    similarity: PathLike | None = None,
    original: Mapping[str, PathLike | Vectors] | None = None,
) -> dict[str, Any]:
    """Measure the quality of a space for one pair of languages.

    Args:
        space: A space or its directory. None is the bundled space.
        source: The language of the queries.
        target: The language of the translations.
        dictionary: Gold translations as a file or a list of pairs, with the source word first.
        similarity: A file whose lines hold two words and their judged similarity.
        original: The vectors before mapping, by language. `similarity` is then also scored on them.

    Returns:
        A dict with "translation" (coverage, P@k and MRR) if `dictionary` is set, "similarity" (Spearman's correlation)
        if `similarity` is set, and "hubness" if the languages differ.

    >>> result = assess(None, "de", "fr", dictionary=[("Hund", "chien"), ("Katze", "chat")])
    >>> result["translation"]["all"]["csls"]["p@1"]
    1.0
    """
    space = as_space(space)
    result: dict[str, Any] = {"source": source, "target": target}
    if dictionary is not None:
        pairs = read_dictionary(dictionary) if isinstance(dictionary, str | os.PathLike) else dictionary
        result["translation"] = _score_translation(space, source, target, pairs)
    if similarity is not None:
        result["similarity"] = _score_similarity(space, (source, target), read_similarities(similarity), original or {})
    if source != target:
        result["hubness"] = _measure_hubness(space, source, target)
    return result


def _score_translation(space: Space, source: str, target: str, pairs: Sequence[Pair]) -> dict[str, Any]:
    """Compare words in lowercase. A query takes its most frequent row, and any gold translation is correct."""
    source_rows, target_rows = space[source].vocabulary.lowercase_rows, space[target].vocabulary.lowercase_rows
    gold: dict[str, set[str]] = {}
    for word, translation in pairs:
        if word.lower() in source_rows and translation.lower() in target_rows:
            gold.setdefault(word.lower(), set()).add(translation.lower())
    if not gold:
        raise ClweError(f"no pair of the dictionary is in the {source} and {target} tables. Are its columns swapped?")
    vectors, target_words = (
        l2_normalize(space[source].matrix[[source_rows[word] for word in gold]]),
        space[target].words,
    )
    is_distinct = np.array([word not in translations for word, translations in gold.items()])
    result: dict[str, Any] = {"coverage": len(gold) / len({word.lower() for word, _ in pairs})}
    result |= {"all": {"queries": len(gold)}, "without_identical": {"queries": int(is_distinct.sum())}}
    for retrieval, uses_csls in _USES_CSLS.items():
        rankings = space.search(vectors, source, target, k=_MAX_RANK, csls=uses_csls)[1].tolist()
        ranks = np.array(
            [
                next((rank for rank, row in enumerate(ranking, 1) if target_words[row].lower() in translations), np.inf)
                for ranking, translations in zip(rankings, gold.values(), strict=True)
            ]
        )
        for subset, subset_ranks in (("all", ranks), ("without_identical", ranks[is_distinct])):
            if len(subset_ranks):
                precisions = {f"p@{k}": float((subset_ranks <= k).mean()) for k in (1, 5, 10)}
                result[subset][retrieval] = precisions | {"mrr": float((1 / subset_ranks).mean())}
    return result


def _measure_hubness(space: Space, source: str, target: str) -> dict[str, Any]:
    """Return the skewness of the target words' k-occurrence counts (Radovanović et al. 2010), and the largest hub."""
    result, queries = {}, space[source].matrix[:_HUBNESS_QUERY_COUNT]
    for retrieval, uses_csls in _USES_CSLS.items():
        rows = space.search(queries, source, target, k=_HUBNESS_NEIGHBOUR_COUNT, csls=uses_csls)[1]
        counts = np.bincount(rows.ravel(), minlength=len(space[target]))
        result[retrieval] = {
            "skewness": float(((counts - counts.mean()) ** 3).mean() / (counts.std() ** 3 or 1)),
            "hub": space[target].words[counts.argmax()],
            "hub_count": int(counts.max()),
        }
    return result


def _look_up_original_vectors(source: PathLike | Vectors, words: Sequence[str]) -> Matrix:
    table = source if isinstance(source, Vectors) else read_vectors(source)
    rows = np.array([table.vocabulary.find(word) for word in words])
    return l2_normalize(table.matrix[rows] * (rows != UNKNOWN_ROW)[:, None])


def _score_similarity(
    space: Space,
    languages: tuple[str, str],
    judgements: Sequence[tuple[str, str, float]],
    original: Mapping[str, PathLike | Vectors],
) -> dict[str, Any]:
    from scipy.stats import spearmanr

    first_words, second_words, scores = zip(*judgements, strict=True)
    columns = list(zip((first_words, second_words), languages, strict=True))
    stages = {"after": [space.vectors(words, lang) for words, lang in columns]}
    if set(languages) <= set(original):
        original_vectors = [_look_up_original_vectors(original[lang], words) for words, lang in columns]
        if original_vectors[0].shape == original_vectors[1].shape:
            stages["before"] = original_vectors
    is_covered = stages["after"][0].any(axis=1) & stages["after"][1].any(axis=1)
    if (pair_count := int(is_covered.sum())) < _MIN_SIMILARITY_PAIRS:
        raise ClweError(
            f"similarity needs at least {_MIN_SIMILARITY_PAIRS} {'-'.join(languages)} pairs that the space covers, "
            f"got {pair_count}."
        )
    result = {"pairs": pair_count, "coverage": float(is_covered.mean())}
    for stage, (first, second) in stages.items():
        cosines = (first * second).sum(axis=1)
        result[stage] = float(spearmanr(cosines[is_covered], np.array(scores)[is_covered]).statistic)
    return result
