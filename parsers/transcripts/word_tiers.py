"""Detects tiers with one interval per word, as forced aligners write them, and joins the words into utterances."""

import re
from itertools import islice, pairwise

from parsers.transcripts.tiers import Interval, Tier, UntimedInterval
from parsers.transcripts.transcript import count_words

_WORD_TIER_SUFFIX = re.compile(
    r"[\W_]*(?<![^\W_])(?:words?|mots?|w(?:ö|oe)rter|worte?|palabras?|woorden|tokens?(?:align)?|ORT-MAU)(?![^\W_])[\W_]*",
    re.IGNORECASE,
)
_SILENCE_LABEL = re.compile(r"sp|<p:?>|<eps>|[#+_*]|[\[<{](?:sil|silence|sl|sp)[]>}]|SILENCE|SIL|sil|SP")
_MAX_SAMPLE_SIZE = 200  # entries that are examined for each tier
_MIN_SAMPLE_SIZE = 4  # with fewer entries, only the name distinguishes words from short utterances
_MIN_SINGLE_WORD_SHARE = 0.9  # aligners keep some phrases in one interval
_MAX_MEDIAN_WORD_SECONDS = 0.7  # a typical word takes 0.25
_MAX_MEDIAN_GAP_SECONDS = 0.1  # between words in continuous speech


def remove_word_suffix(tier_name: str) -> str:
    """Return the speaker in `tier_name`: `A` for `A - words`."""
    return _WORD_TIER_SUFFIX.sub(" ", tier_name).strip() or tier_name.strip()


def _sample_entries(tier: Tier) -> list[Interval]:
    return list(islice((entry for entry in tier.entries if entry[-1].strip()), _MAX_SAMPLE_SIZE))


def has_single_words(tier: Tier) -> bool:
    """Return whether nearly all labels of `tier` are one timed word."""
    sample = _sample_entries(tier)
    labels = [entry.label.strip() for entry in sample if not isinstance(entry, UntimedInterval)]
    return sum(" " not in label and count_words(label) <= 1 for label in labels) >= _MIN_SINGLE_WORD_SHARE * len(sample)


def is_word_tier(tier: Tier) -> bool:
    """Return whether `tier` has single words, and either the name or the timing of an aligner's word tier."""
    if not has_single_words(tier):
        return False
    if _WORD_TIER_SUFFIX.search(tier.name):
        return True
    from statistics import median  # slow to import, and most runs never get here

    sample = _sample_entries(tier)
    return (
        len(sample) >= _MIN_SAMPLE_SIZE
        and median(entry.end - entry.start for entry in sample) < _MAX_MEDIAN_WORD_SECONDS
        and median(second.start - first.end for first, second in pairwise(sample)) < _MAX_MEDIAN_GAP_SECONDS
    )


def join_word_intervals(words: list[Interval], min_pause_seconds: float) -> list[Interval]:
    """Return the utterances that result from splitting `words` at silences of at least `min_pause_seconds`."""
    runs: list[list[Interval]] = []
    for word in words:
        if _SILENCE_LABEL.fullmatch(word.label.strip()):
            continue
        if not runs or round(word.start - runs[-1][-1].end, 6) >= min_pause_seconds:
            runs.append([])
        runs[-1].append(word)
    return [Interval(run[0].start, run[-1].end, " ".join(word.label.strip() for word in run)) for run in runs]
