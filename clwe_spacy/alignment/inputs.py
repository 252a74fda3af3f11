"""Read and validate the vectors and seeds of an alignment before fitting starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from clwe_spacy.alignment.parallel import extract_cooccurring_pairs
from clwe_spacy.alignment.plan import UNNAMED_SEEDS_MESSAGE, Plan
from clwe_spacy.alignment.settings import MIN_SEED_COUNT
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.dictionary import Dictionary, Pair, read_dictionary
from clwe_spacy.vectors.frequency import sort_by_frequency
from clwe_spacy.vectors.pruning import prune_vectors
from clwe_spacy.vectors.reading import read_vectors
from clwe_spacy.vectors.table import UNKNOWN_ROW, Vectors, Vocabulary

Seeds = dict[tuple[str, str], list[Pair]]  # by the languages of the two columns


def load_vectors(
    lang: str, source: PathLike | Vectors, *, max_words: int | None, max_rows: int | None, lenient: bool
) -> Vectors:
    """Return the vectors of `source` in frequency order, pruned to `max_words` and `max_rows`."""
    if not isinstance(source, Vectors):  # a pipeline's table may be unordered, so it is truncated only after sorting
        source = read_vectors(source, limit=max_words if Path(source).is_file() else None, lenient=lenient)
    return prune_vectors(sort_by_frequency(source, lang), max_words=max_words, max_rows=max_rows)


def read_seeds(dictionary: Dictionary | Mapping[str, Dictionary] | None, plan: Plan) -> Seeds:
    """Return the pairs of `dictionary` and of the parallel text. An unnamed dictionary has the pivot's words first."""
    seeds: Seeds = {}
    if dictionary:
        if not isinstance(dictionary, Mapping):
            if len(plan.mapped_languages) != 1:
                raise ClweError(UNNAMED_SEEDS_MESSAGE)
            dictionary = {f"{plan.pivot}-{plan.mapped_languages[0]}": dictionary}
        for name, source in dictionary.items():
            first, _, second = name.partition("-")
            pairs = read_dictionary(source) if isinstance(source, str | os.PathLike) else list(source)
            seeds.setdefault((normalize_language_code(first), normalize_language_code(second)), []).extend(pairs)
    for lang, path in plan.seed_paths.items():
        pairs = extract_cooccurring_pairs(plan.parallel_paths[plan.pivot], path)
        seeds.setdefault((plan.pivot, lang), []).extend(pairs)
    for languages in seeds:
        if plan.pivot not in languages or not set(languages) & set(plan.mapped_languages):
            raise ClweError(f"seeds must pair the pivot {plan.pivot} with a new language, got {'-'.join(languages)}.")
    return seeds


def _find_word_rows(words: Sequence[str], vocabulary: Vocabulary) -> np.ndarray:
    """Ignore aliases, whose rows belong to other words. A lowercase word takes its most frequent row in any case."""
    names = Vocabulary(vocabulary.words)
    rows = [vocabulary.lowercase_rows.get(word, UNKNOWN_ROW) if word.islower() else names.find(word) for word in words]
    return np.array(rows, dtype=np.int64)


def _find_pair_rows(pairs: Sequence[Pair], first: Vocabulary, second: Vocabulary) -> np.ndarray:
    """Return an array of shape (2, n) with the rows of the `pairs` that both vocabularies cover."""
    columns = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    rows = np.stack([_find_word_rows(columns[0], first), _find_word_rows(columns[1], second)])
    return rows[:, (rows != UNKNOWN_ROW).all(axis=0)]


def _find_dictionary_rows(pairs: Sequence[Pair], tables: Mapping[str, Vectors], first: str, second: str) -> np.ndarray:
    """Return the rows of `pairs` in the languages `first` and `second`. Raise ClweError if they are unusable."""
    vocabularies = tables[first].vocabulary, tables[second].vocabulary
    distinct_pairs = [pair for pair in pairs if pair[0] != pair[1]]
    swapped_count = _find_pair_rows(distinct_pairs, *reversed(vocabularies)).shape[1]
    if swapped_count > 2 * _find_pair_rows(distinct_pairs, *vocabularies).shape[1]:
        raise ClweError(
            f"few of the dictionary's pairs are {first}-{second} words, but {swapped_count} are covered with its "
            f"columns swapped. Swap them, or name their order: --dictionary {second}-{first}=FILE."
        )
    rows = _find_pair_rows(pairs, *vocabularies)
    if rows.shape[1] < MIN_SEED_COUNT:
        raise ClweError(
            f"only {rows.shape[1]} of the {len(pairs)} seed pairs for {first}-{second} have vectors on both sides, "
            f"and {MIN_SEED_COUNT} are needed. Check their languages, or align without them."
        )
    return rows


def find_seed_rows(seeds: Seeds, tables: Mapping[str, Vectors], lang: str) -> np.ndarray:
    """Return an array of shape (2, n) with the rows of `seeds` in the table of `lang` and in the pivot's."""
    blocks = [np.empty((2, 0), dtype=np.int64)]
    for (first, second), pairs in seeds.items():
        if lang in (first, second):
            rows = _find_dictionary_rows(pairs, tables, first, second)
            blocks.append(rows if lang == first else rows[::-1])
    return np.concatenate(blocks, axis=1)
