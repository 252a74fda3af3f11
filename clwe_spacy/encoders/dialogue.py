"""Numeric features of a dialogue context."""

import math
from collections.abc import Sequence

import numpy as np

from clwe_spacy.core.errors import ClweError
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.lookup import WordLookup
from clwe_spacy.records.dialogue_context import MAX_LAUGH_AGE_SECONDS, Context
from clwe_spacy.vectors.table import Matrix

CONTEXT_MODES = ("none", "words", "laughter")

_DECAY_SECONDS = (0.3, 1.5, 6.0, 25.0, 100.0)  # time constants of the exponentially decaying laughter counts
_SHORT_DECAY_INDEX = 1  # the counts with this time constant are multiplied by properties of the utterance
_PRIOR_LAUGHTER_RATE = 0.05  # the fraction of utterances with laughter that is assumed at the start of a dialogue
_PRIOR_UTTERANCE_COUNT = 20  # the weight of that assumption
_MIN_LAUGHTER_RATE = 0.015  # or the scores in a transcript without laughter marks would fall with the position
_PRIOR_SPEAKER_LAUGH_COUNT = 3  # shrinks a speaker's rate towards the dialogue's
_MAX_COUNTED_TOKENS = 30  # a greater length is no more informative
_LOG_LENGTH_MEAN = 1.5  # in transcribed speech
_LAUGHTER_FEATURE_COUNT = 2 * len(_DECAY_SECONDS) + 11  # see `_compute_laughter_features`
CONTEXT_FEATURE_COUNT = 2 + _LAUGHTER_FEATURE_COUNT  # scalar features, which follow the earlier words' vector
LAUGHTER_RATE_COLUMN = -1  # the log ratio of the dialogue's laughter rate to the prior rate

_EXAMPLE_CONTEXT = '{"speaker": "A", "earlier": [["B", "some words"]], "laughter": [["B", 2.5]]}'


def compute_log_lengths(batch: EncodedBatch) -> np.ndarray:
    """Return the log token count of each utterance in `batch`, centred on that of transcribed speech."""
    return np.log(np.minimum(batch.lengths, _MAX_COUNTED_TOKENS)) - _LOG_LENGTH_MEAN


def compute_context_features(
    contexts: Sequence[Context | None], batch: EncodedBatch, lookup: WordLookup, mode: str
) -> Matrix:
    """Return one row for each of `contexts`, which belong to the texts of `batch`. It is zero for None.

    The columns are the mean vector of the earlier words, whether there are any, whether the speaker also spoke last,
    and the features of earlier laughter, which are zero unless `mode` is "laughter".
    """
    earlier_texts, scalar_features = [], []
    for context, log_length in zip(contexts, compute_log_lengths(batch).tolist(), strict=True):
        try:
            earlier_texts.append(" ".join(text for _, text in (context or {}).get("earlier", ())))
            scalar_features.append(_compute_scalar_features(context or {}, log_length, mode))
        except (AttributeError, TypeError, ValueError) as error:
            raise ClweError(f"a context looks like {_EXAMPLE_CONTEXT}, not {context!r:.200}.") from error
    vectors = lookup.encode(earlier_texts, batch.languages.tolist()).mean_vectors
    return np.hstack([vectors, np.array(scalar_features, dtype=np.float32)])


def _compute_scalar_features(context: Context, log_length: float, mode: str) -> list[float]:
    earlier = context.get("earlier", ())
    continues_turn = float(bool(earlier) and earlier[-1][0] == context.get("speaker"))
    if mode != "laughter":
        return [float(bool(earlier)), continues_turn, *[0.0] * _LAUGHTER_FEATURE_COUNT]
    return [float(bool(earlier)), continues_turn, *_compute_laughter_features(context, log_length, continues_turn)]


def _compute_laughter_features(context: Context, log_length: float, continues_turn: float) -> list[float]:
    """Return features that are zero for an empty `context`.

    They are decaying counts of the other speakers' laughs and of the speaker's own, the recency of the last laugh,
    whether it still lasts, seven interaction terms, and two laughter rates. The interactions let the effect of a recent
    laugh depend on the utterance's length, on a change of speaker, and on whether the seconds are estimated.
    """
    speaker, features, recent_counts = context.get("speaker"), [], []
    laughs = [(laugher, max(seconds, 0)) for laugher, seconds in context.get("laughter", ())]
    for is_speaker in (False, True):
        ages = [age for laugher, age in laughs if (laugher == speaker) == is_speaker]
        counts = [math.log1p(sum(math.exp(-age / decay) for age in ages)) for decay in _DECAY_SECONDS]
        features += counts
        recent_counts.append(counts[_SHORT_DECAY_INDEX])
    min_age = min([MAX_LAUGH_AGE_SECONDS, *(age for _, age in laughs)])
    features.append((math.log1p(MAX_LAUGH_AGE_SECONDS) - math.log1p(min_age)) / 2)
    features.append(float(context.get("overlaps_laughter", False)))
    factors = (log_length, continues_turn, float(not context.get("timed", True)))
    features += [factor * count for factor in factors for count in recent_counts]
    return [*features, continues_turn * log_length, *_compute_log_rates(context.get("laughter_rates", {}))]


def _compute_log_rates(rates: dict[str, Sequence[int]]) -> tuple[float, float]:
    """Return the smoothed log ratios of the speaker's laughter rate to the dialogue's, and of that to the prior."""
    laughed_count, utterance_count = rates.get("all", (0, 0))
    speaker_laughed_count, speaker_utterance_count = rates.get("speaker", (0, 0))
    expected_count = laughed_count * speaker_utterance_count / max(utterance_count, 1)
    speaker_ratio = (speaker_laughed_count + _PRIOR_SPEAKER_LAUGH_COUNT) / (expected_count + _PRIOR_SPEAKER_LAUGH_COUNT)
    rate = (laughed_count + _PRIOR_LAUGHTER_RATE * _PRIOR_UTTERANCE_COUNT) / (utterance_count + _PRIOR_UTTERANCE_COUNT)
    return math.log(speaker_ratio), math.log(max(rate, _MIN_LAUGHTER_RATE) / _PRIOR_LAUGHTER_RATE)
