"""Help with a text that the user cannot read: a word-by-word gloss, and the words behind a proposal."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from clwe_spacy.classification.evaluation.explanation import find_segmented_spans
from clwe_spacy.vectors.space import Space

MAX_WORDS = 80  # only a text's first words are explained, which bounds the response time
_GLOSS_CANDIDATES = 50  # nearest neighbours of a word, which are then reranked
_LOG_RANK_PENALTY = 0.045  # CSLS alone maps function words to rare tokens; chosen on SIB-200's development set
_RANK_OFFSET = 10  # flattens the penalty among the most frequent words
_MAX_KEY_WORDS = 3
_MIN_RELATIVE_EFFECT = 0.25  # of the strongest word's effect; weaker words would only distract


def _has_letter(word: str) -> bool:
    return any(map(str.isalpha, word))


def find_gloss_spans(space: Space, text: str, lang: str | None) -> list[tuple[int, int]]:
    """Return the offsets of the words and numbers of `text`. The syllables of one entry in `space` are one word."""
    spans = [span for span in find_segmented_spans(text, lang, space) if any(map(str.isalnum, text[slice(*span)]))]
    if not lang or lang not in space:
        return spans
    phrases = space[lang].join_phrases([text[start:end].lower() for start, end in spans])
    boundaries = accumulate((phrase.count(" ") + 1 for phrase in phrases), initial=0)
    return [(spans[first][0], spans[stop - 1][1]) for first, stop in pairwise(boundaries)]


def gloss_words(space: Space, words: Sequence[str], source: str | None, target: str | None) -> list[str | None]:
    """Return a `target` word in `space` for each of the `source` words, or None for a number or an unknown word.

    Candidates are ranked by CSLS minus a penalty on their frequency rank, which is their row in the table.
    """
    if not (source and target and source != target and source in space and target in space):
        return [None] * len(words)
    vectors, target_words = space[source].vectors(space[source].find_all(words)), space[target].words
    glosses: list[str | None] = [None] * len(words)
    if len(indices := np.flatnonzero(vectors.any(axis=1) & np.fromiter(map(_has_letter, words), bool))):
        cosines, rows = space.search(vectors[indices], source, target, k=_GLOSS_CANDIDATES)
        scores = cosines - space.get_hubness(target, source)[rows] / 2 - _LOG_RANK_PENALTY * np.log(rows + _RANK_OFFSET)
        for index, ranked_rows in zip(indices, np.take_along_axis(rows, np.argsort(-scores), axis=1), strict=True):
            glosses[index] = next(filter(_has_letter, (target_words[row] for row in ranked_rows)), None)
    return glosses


def find_key_words(
    text: str, spans: Sequence[tuple[int, int]], compute_logits: Callable[[list[str]], np.ndarray]
) -> list[int]:
    """Return the indices of the `spans` whose deletion from `text` lowers the logit most, strongest first.

    `compute_logits` returns one logit for each of its texts. All occurrences of a word are deleted together.
    """
    indices_by_word: dict[str, list[int]] = {}
    for index, (start, end) in enumerate(spans):
        indices_by_word.setdefault(text[start:end].casefold(), []).append(index)
    groups = list(indices_by_word.values())
    logits = compute_logits([text, *(_delete_spans(text, [spans[index] for index in group]) for group in groups)])
    effects = logits[0] - logits[1:]
    min_effect = _MIN_RELATIVE_EFFECT * effects.max(initial=0)
    return [groups[row][0] for row in np.argsort(-effects)[:_MAX_KEY_WORDS] if effects[row] > min_effect]


def _delete_spans(text: str, spans: Sequence[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        text = f"{text[:start]} {text[end:]}"
    return text
