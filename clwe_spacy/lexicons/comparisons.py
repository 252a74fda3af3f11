"""Comparative opinions: which of two entities in a sentence is preferred, if either (Panchenko et al. 2019).

A small recurrent network reads the sentence's aligned word vectors, with the two mentions masked. It is trained by
pipelines/scripts/comparisons.py, and runs here without torch.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import batched
from typing import NamedTuple

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.lexicons.finders import make_tokenizer
from clwe_spacy.lexicons.terms import Target
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact
from clwe_spacy.text import negation
from clwe_spacy.text.token_offsets import TokenizedText
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.space import Space, get_shared_space
from clwe_spacy.vectors.table import UNKNOWN_ROW, compute_softmax

LABELS = ("none", "better", "worse")  # the first entity relative to the second
# Token features that are added to the vectors. Symbols get no vector, since the tables differ in them.
TOKEN_KINDS = ("word", "first", "second", "unknown", "negator", "comma", "question", "sign")
GRU_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")  # torch's names
_KIND_BY_SYMBOL = dict.fromkeys(",、，/&", TOKEN_KINDS.index("comma")) | dict.fromkeys(
    "?？¿", TOKEN_KINDS.index("question")
)
_SENTENCE_ENDS = frozenset("!?。！？\n")
_CONTEXT_TOKENS = 14  # before the first mention and after the second
_MAX_GAP_TOKENS = 60  # mentions that are further apart are not compared
_MAX_PAIRS_PER_TARGET = 8  # bounds the work on a long enumeration
_BATCH_SIZE = 256  # mention pairs per forward pass


class TextWithTargets(NamedTuple):
    """A text and its entity mentions, in text order."""

    tokens: TokenizedText
    targets: list[Target]
    lang: str


class Comparison(NamedTuple):
    """A sentence at the character offsets `start:end` that prefers one entity to another."""

    preferred: str
    other: str
    probability: float
    label: str  # `better` if the preferred entity is mentioned first, else `worse`
    start: int
    end: int


class EncodedMentionPair(NamedTuple):
    """The network input for a mention pair, with one array element per token."""

    rows: np.ndarray
    kinds: np.ndarray
    segments: np.ndarray  # 0 up to the first mention, 1 between the two, 2 from the second on


class MentionPair(NamedTuple):
    """Mentions of two entities in the sentence at the token indices `start:end`."""

    tokens: TokenizedText
    first: Target
    second: Target
    start: int
    end: int


def encode_mention_pair(pair: MentionPair, table: AlignedTable, lang: str) -> EncodedMentionPair:
    words, first, second = pair.tokens.words, pair.first, pair.second
    before, between = words[max(first[0] - _CONTEXT_TOKENS, pair.start) : first[0]], words[first[1] : second[0]]
    after = words[second[1] : min(second[1] + _CONTEXT_TOKENS, pair.end)]
    window = [*before, "", *between, "", *after]
    rows = table.find_all(window, repair=False)
    kinds = np.array([_get_token_kind(word, row, lang) for word, row in zip(window, rows.tolist(), strict=True)])
    kinds[[len(before), len(before) + 1 + len(between)]] = TOKEN_KINDS.index("first"), TOKEN_KINDS.index("second")
    rows[~np.isin(kinds, (TOKEN_KINDS.index("word"), TOKEN_KINDS.index("negator")))] = UNKNOWN_ROW
    return EncodedMentionPair(rows, kinds, np.repeat([0, 1, 2], [len(before) + 1, len(between), len(after) + 1]))


def _get_token_kind(word: str, row: int, lang: str) -> int:
    if negation.get_role(word, lang) >= negation.FORWARD:
        return TOKEN_KINDS.index("negator")
    if not any(map(str.isalnum, word)):
        return _KIND_BY_SYMBOL.get(word, TOKEN_KINDS.index("sign"))
    return TOKEN_KINDS.index("unknown" if row == UNKNOWN_ROW else "word")


@cache
def _load_bundled_model() -> Artifact:
    return Artifact.open(BUNDLED_DIRECTORY / "comparisons", "model")


@cache
def _load_weights() -> dict[str, np.ndarray]:
    return {name.removesuffix(".npy"): array.astype(np.float32) for name, array in _load_bundled_model().files.items()}


def predict_probabilities(
    pairs: Sequence[EncodedMentionPair], table: AlignedTable, weights: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Return a pairs x LABELS matrix, from a bidirectional GRU (Cho et al. 2014) with max pooling per segment."""
    lengths = np.array([len(pair.rows) for pair in pairs])
    rows, kinds, segments = map(np.concatenate, zip(*pairs, strict=True))
    inputs = np.tanh(table.vectors(rows) @ weights["project"].T + weights["kinds"][kinds] + weights["zones"][segments])
    starts = np.cumsum(lengths) - lengths
    forward = _run_gru(inputs, starts, lengths, 1, [weights[f"forward_{parameter}"] for parameter in GRU_PARAMETERS])
    backward = _run_gru(
        inputs, starts + lengths - 1, lengths, -1, [weights[f"backward_{parameter}"] for parameter in GRU_PARAMETERS]
    )
    states = np.hstack([forward, backward])  # no state is below -1
    pooled = [np.maximum.reduceat(np.where(segments[:, None] == segment, states, -1), starts) for segment in range(3)]
    return compute_softmax(np.hstack(pooled) @ weights["output"].T + weights["output_bias"])


def _run_gru(
    inputs: np.ndarray, first_indices: np.ndarray, lengths: np.ndarray, step: int, parameters: list[np.ndarray]
) -> np.ndarray:
    """Return the state after each token of concatenated sequences, read from `first_indices` in direction `step`."""
    input_weights, state_weights, input_bias, state_bias = parameters
    width, input_terms = state_weights.shape[1], inputs @ input_weights.T + input_bias
    states, state = np.empty((len(inputs), width), np.float32), np.zeros((len(first_indices), width), np.float32)
    order = np.argsort(-lengths)
    for offset in range(lengths.max()):
        token_indices = first_indices[order[: np.count_nonzero(lengths > offset)]] + offset * step
        state, step_terms = state[: len(token_indices)], input_terms[token_indices]
        state_terms = state @ state_weights.T + state_bias
        gates = 1 / (1 + np.exp(-step_terms[:, : 2 * width] - state_terms[:, : 2 * width]))
        candidate = np.tanh(step_terms[:, 2 * width :] + gates[:, :width] * state_terms[:, 2 * width :])
        states[token_indices] = state = candidate + gates[:, width:] * (state - candidate)
    return states


def _find_sentence_ends(tokens: TokenizedText) -> Iterator[int]:
    """Yield the index after each sentence. A full stop inside a name or before a lower-case letter ends none."""
    for index, word in enumerate(tokens.words):
        if word == ".":
            end = tokens.get_offsets(index)[1]
            next_characters = tokens.text[end : end + 2]
            if next_characters[:1] == " " and not next_characters[1:].islower() and tokens.words[index - 1] != "vs":
                yield index + 1
        elif word in _SENTENCE_ENDS:
            yield index + 1
    yield len(tokens.words)


def _iter_mention_pairs(tokens: TokenizedText, targets: Sequence[Target]) -> Iterator[MentionPair]:
    bounds = [0, *_find_sentence_ends(tokens)] if len(targets) > 1 else []
    for index, first in enumerate(targets[:-1], 1):
        sentence = bisect_right(bounds, first[1] - 1, hi=len(bounds) - 1)
        for second in targets[index : index + _MAX_PAIRS_PER_TARGET]:
            if first[2] != second[2] and first[1] <= second[0] < min(bounds[sentence], first[1] + _MAX_GAP_TOKENS):
                yield MentionPair(
                    tokens, first, second, min(bounds[sentence - 1], first[0]), max(bounds[sentence], second[1])
                )


class ComparisonFinder:
    """Finds comparisons in any language of the space."""

    def __init__(self, space: Space | PathLike | None = None) -> None:
        self.space = space if isinstance(space, Space) else get_shared_space(space)
        if self.space.fingerprint != _load_bundled_model().info["space"]:
            raise ClweError("comparisons require the bundled space, or a space made with `--extend bundled`.")
        self.space = self.space.with_bundled()
        self.get_tokenizer = cache(make_tokenizer)

    def find_comparisons(self, texts: Sequence[TextWithTargets | None]) -> list[list[Comparison]]:
        """Return each text's comparisons: the most probable one for each pair of entities in each sentence."""
        best_by_text: list[dict[tuple[int, frozenset[str]], Comparison]] = [{} for _ in texts]
        for lang in {text.lang for text in texts if text}:
            table = self.space[lang]
            lang_texts = [(index, text) for index, text in enumerate(texts) if text and text.lang == lang]
            pairs = (
                (index, pair) for index, text in lang_texts for pair in _iter_mention_pairs(text.tokens, text.targets)
            )
            for batch in batched(pairs, _BATCH_SIZE, strict=False):
                probabilities = predict_probabilities(
                    [encode_mention_pair(pair, table, lang) for _, pair in batch], table, _load_weights()
                )
                for (index, pair), pair_probabilities in zip(batch, probabilities, strict=True):
                    if comparison := _decode_comparison(pair, pair_probabilities):
                        key = (comparison.start, frozenset((comparison.preferred, comparison.other)))
                        best_by_text[index][key] = max(
                            best_by_text[index].get(key, comparison),
                            comparison,
                            key=lambda candidate: candidate.probability,
                        )
        return [list(best_by_pair.values()) for best_by_pair in best_by_text]


def _decode_comparison(pair: MentionPair, probabilities: np.ndarray) -> Comparison | None:
    if (label := LABELS[probabilities.argmax()]) == "none":
        return None
    preferred, other = (pair.first, pair.second) if label == "better" else (pair.second, pair.first)
    sentence = pair.tokens.get_char_range(pair.start, pair.end)
    return Comparison(preferred[2], other[2], round(float(probabilities.max()), 3), label, *sentence)
