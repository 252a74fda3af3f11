"""Identifies the speech tiers of a file that also has tiers of codes, comments or references."""

import re
from collections import Counter
from collections.abc import Iterable

from clwe_spacy.core.errors import ClweError, PathLike
from parsers.transcripts.descriptions import describes_laughter, split_words
from parsers.transcripts.tiers import Tier
from parsers.transcripts.transcript import count_words
from parsers.transcripts.word_tiers import is_word_tier, remove_word_suffix

SPEAKER_TIER_ADVICE = "Name each speaker's interval tier with --speaker-tier NAME (speaker_tiers= in Python)."

_NON_SPEECH_NAME = re.compile(
    r"comment.*|kommentar.*|notes?|translation|traduction|übersetzung|gloss.*|gestures?|gaze|smiles?|nods?|topics?"
    r"|phones?|phonemes?"
)
_REFERENCE_LABEL = re.compile(r"\S*\d\S*")
_MIN_CODE_TIER_LENGTH = 10  # entries; fewer cannot show that a tier repeats a small set of codes
_MAX_DISTINCT_CODES = 30  # speech quickly has more distinct labels
_MIN_MEAN_CODE_FREQUENCY = 3  # occurrences of each distinct label
_MAX_CODE_WORD_COUNT = 2  # a longer label is speech


def format_tier_names(tiers: Iterable[Tier]) -> str:
    return ", ".join(repr(tier.name) for tier in tiers) or "none"


def split_name(name: str) -> list[str]:
    """Return the alphanumeric parts of a tier's or speaker's `name`, case-folded."""
    return re.findall(r"[^\W_]+", name.casefold())


def find_speech_tiers(tiers: list[Tier], path: PathLike) -> list[Tier]:
    """Return the independent `tiers` that contain neither codes nor comments.

    If several of these name a participant, the others are excluded.
    """
    if declared_tiers := [tier for tier in tiers if tier.is_speech]:
        return declared_tiers
    top_tiers = [_skip_reference_tier(tier, tiers) for tier in tiers if not tier.parent]
    top_tiers = list(filter(_is_plausible_speech, top_tiers))
    candidates = [tier for tier in top_tiers if not any(_is_code_tier_of(tier, other) for other in top_tiers)]
    if len(participant_tiers := [tier for tier in candidates if tier.speaker]) > 1:
        candidates = participant_tiers
    utterance_speakers = {tier.speaker or tier.name for tier in candidates if not is_word_tier(tier)}
    candidates = [
        tier
        for tier in candidates
        if not (is_word_tier(tier) and (tier.speaker or remove_word_suffix(tier.name)) in utterance_speakers)
    ]
    for speaker, count in Counter(tier.speaker for tier in candidates).items():
        if speaker and count > 1:
            names = format_tier_names(tier for tier in candidates if tier.speaker == speaker)
            raise ClweError(f"the speech of {speaker} may be on any of the tiers {names}. {SPEAKER_TIER_ADVICE}", path)
    return candidates


def _is_code_tier_of(tier: Tier, other: Tier) -> bool:
    """Return whether `tier` has only short labels, and `other` longer ones of the same person: `Bob_head`, `Bob`."""
    parts, other_parts = set(split_name(tier.name)), set(split_name(other.name))
    # `speaker 2` and `speaker` are different people.
    extends_name = other_parts < parts and all(part.isalpha() and len(part) > 1 for part in parts - other_parts)
    is_same_person = tier.speaker == other.speaker if tier.speaker and other.speaker else extends_name
    return tier is not other and is_same_person and _has_only_short_labels(tier) and not _has_only_short_labels(other)


def _has_only_short_labels(tier: Tier) -> bool:
    return all(count_words(entry[-1]) <= _MAX_CODE_WORD_COUNT for entry in tier.entries)


def _skip_reference_tier(tier: Tier, tiers: list[Tier]) -> Tier:
    """Return the first speech child of `tier` if `tier` only numbers the utterances, as in Toolbox and FLEx."""
    child = next((other for other in tiers if other.parent == tier.name and _is_plausible_speech(other)), None)
    has_only_references = all(_REFERENCE_LABEL.fullmatch(entry.label.strip()) for entry in tier.list_labelled())
    return child if child and has_only_references else tier


def _is_plausible_speech(tier: Tier) -> bool:
    if tier.is_speech is False or any(map(_NON_SPEECH_NAME.fullmatch, split_words(tier.name))):
        return False
    labels = [entry[-1] for entry in tier.entries if entry[-1].strip()]
    distinct_labels = set(labels)
    has_only_codes = (
        len(labels) >= _MIN_CODE_TIER_LENGTH
        and len(distinct_labels) <= min(len(labels) / _MIN_MEAN_CODE_FREQUENCY, _MAX_DISTINCT_CODES)
        and not any(len(label.split()) > _MAX_CODE_WORD_COUNT or describes_laughter(label) for label in distinct_labels)
    )
    return bool(labels) and not has_only_codes
