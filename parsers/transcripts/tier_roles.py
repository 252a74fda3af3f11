"""Determines which tiers of a transcript contain each speaker's speech, turns, laughter and labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.records.record import BUILT_IN_LABELS
from parsers.options import ReadOptions
from parsers.tables.cells import normalize_name
from parsers.transcripts import duel
from parsers.transcripts.descriptions import has_listed_word, split_words
from parsers.transcripts.label_tiers import Metadata, RaterTier
from parsers.transcripts.spans import LAUGHTER
from parsers.transcripts.speech_tiers import SPEAKER_TIER_ADVICE, find_speech_tiers, format_tier_names, split_name
from parsers.transcripts.tiers import INTERVALS, Tier, Transcript
from parsers.transcripts.word_tiers import has_single_words, is_word_tier, remove_word_suffix

SpeakerTier = tuple[str, Tier]  # the speaker is empty until it is determined

_HUMOUR_TASK = "humour"
_HUMOUR_SPELLINGS = {_HUMOUR_TASK, "humor"}
_PHONE_TIER_WORDS = {"phone", "phones", "phoneme", "phonemes"}


@dataclass
class TierRoles:
    """The tiers of a transcript by role. A laughter tier that belongs to no speaker has its own name as speaker."""

    is_duel: bool
    speech: list[SpeakerTier]
    word_tier_names: set[str] = field(default_factory=set)  # of the speech tiers that have one interval per word
    laughter: list[SpeakerTier] = field(default_factory=list)
    turns: dict[str, Tier] = field(default_factory=dict)
    labels: list[RaterTier] = field(default_factory=list)


def assign_tier_roles(
    transcript: Transcript, metadata: Metadata | None, options: ReadOptions, path: PathLike
) -> TierRoles:
    """Return the roles that `options` state as TIER or SPEAKER=TIER. Other roles are inferred from the file."""
    tiers = [tier for tier in transcript.tiers if not (metadata and metadata.is_generated(tier))]
    has_new_names = not options.tier_names.issuperset(tier.name for tier in tiers)
    options.tier_names.update(tier.name for tier in tiers)
    duel_tiers = duel.group_tiers_by_kind(tiers)
    roles = TierRoles(bool(duel_tiers["utt"]), duel_tiers["utt"], turns=dict(duel_tiers["turn"]))
    patterns = options.speaker_tiers or (metadata.speaker_tiers if metadata else ())
    if metadata and options.reads_ratings:  # `options` may describe the file that this one corrects
        patterns = metadata.speaker_tiers

    exact_patterns = [pattern for pattern in patterns if "*" not in pattern]
    unassigned_tiers = _exclude_tiers(tiers, _match_tiers(tiers, exact_patterns, options))
    laughter_tiers = _match_tiers(tiers, options.laughter_tiers, options)
    if not options.laughter_tiers and not roles.is_duel:
        laughter_tiers = [("", t) for t in unassigned_tiers if not t.is_speech and has_listed_word(t.name, "words")]
    tasks = [*filter(None, [options.task]), *(metadata.tasks if metadata else ())]
    label_tiers = _match_tiers(tiers, options.label_tiers, options)
    if not label_tiers and (options.reads_ratings or not options.label_tiers):
        assigned_tiers = [*laughter_tiers, *duel_tiers["utt"], *duel_tiers["turn"], *duel_tiers["laugh"]]
        candidates = _exclude_tiers(unassigned_tiers, assigned_tiers)
        label_tiers = [("", tier) for tier in candidates if _is_label_tier(tier, tasks, options)]

    candidates = [tier for tier in _exclude_tiers(tiers, [*laughter_tiers, *label_tiers]) if tier.kind == INTERVALS]
    if patterns:
        infers_speech = list(patterns) == ["*"] and transcript.has_participants
    else:
        infers_speech = not roles.is_duel and (transcript.has_participants or bool(label_tiers))
    if infers_speech:
        options.matched_tier_patterns.update(patterns)
        roles.speech = [("", tier) for tier in find_speech_tiers(candidates, path)]
        if has_new_names:
            _log_speech_tiers(roles.speech, candidates, path)
    elif patterns:
        roles.speech = _match_speech_tiers(candidates, patterns, duel_tiers["utt"], options)
    has_only_labels = label_tiers and (options.reads_ratings or not patterns)
    is_empty = transcript.has_participants and not tiers  # for example, subtitles without a cue
    if not (roles.speech or has_only_labels or is_empty):
        problem = f"no tier is named {' or '.join(patterns)}" if patterns else "no tier is known to contain speech"
        raise ClweError(f"{problem}. The tiers are: {format_tier_names(transcript.tiers)}. {SPEAKER_TIER_ADVICE}", path)
    _assign_speakers(roles, path, joins_words=options.pause > 0 and (not metadata or metadata.joins_words))

    if roles.is_duel and not options.laughter_tiers:
        speakers = {speaker for speaker, _ in roles.speech}
        roles.laughter = [(speaker, tier) for speaker, tier in duel_tiers["laugh"] if speaker in speakers]
    for speaker, tier in laughter_tiers:
        speaker = speaker or _find_speaker(tier, roles.speech) or tier.speaker or tier.name.strip()
        roles.laughter.append((speaker, _label_blank_entries(tier) if transcript.has_participants else tier))
    for speaker, tier in label_tiers:
        roles.labels.append(_create_rater_tier(tier, speaker or _find_speaker(tier, roles.speech), tasks))
    return roles


def _log_speech_tiers(speech: list[SpeakerTier], candidates: list[Tier], path: PathLike) -> None:
    if speech and (skipped_tiers := [tier for tier in _exclude_tiers(candidates, speech) if tier.list_labelled()]):
        names, skipped_names = format_tier_names(tier for _, tier in speech), format_tier_names(skipped_tiers)
        log.info(
            "%s: the speech is taken from %s, and not from %s. %s", path, names, skipped_names, SPEAKER_TIER_ADVICE
        )


def _exclude_tiers(tiers: list[Tier], excluded: Sequence[SpeakerTier]) -> list[Tier]:
    excluded_ids = {id(tier) for _, tier in excluded}
    return [tier for tier in tiers if id(tier) not in excluded_ids]


def _match_speech_tiers(
    tiers: list[Tier], patterns: Sequence[str], duel_tiers: list[SpeakerTier], options: ReadOptions
) -> list[SpeakerTier]:
    """Like `_match_tiers`, but a lone `*` excludes the phone tiers that an aligner writes beside the word tiers."""
    if list(patterns) == ["*"] and any(map(is_word_tier, tiers)):
        tiers = [tier for tier in tiers if _PHONE_TIER_WORDS.isdisjoint(split_words(tier.name))]
    duel_speakers = {id(tier): speaker for speaker, tier in duel_tiers}
    matches = _match_tiers(tiers, patterns, options)
    return [(speaker or duel_speakers.get(id(tier), ""), tier) for speaker, tier in matches]


def _match_tiers(tiers: list[Tier], patterns: Sequence[str], options: ReadOptions) -> list[SpeakerTier]:
    """Return the `tiers` that match `patterns`, and record each matching pattern in `options.matched_tier_patterns`."""
    matches: dict[int, SpeakerTier] = {}
    for pattern in patterns:
        for speaker, tier in _match_pattern(tiers, pattern):
            matches.setdefault(id(tier), (speaker, tier))
            options.matched_tier_patterns.add(pattern)
    return list(matches.values())


def _match_pattern(tiers: list[Tier], pattern: str) -> list[SpeakerTier]:
    """Match `[SPEAKER=]TIER` exactly, or else ignoring case, or else as a glob. Both names may contain `=`."""
    exact_matches = [tier for tier in tiers if f"={pattern}".endswith(f"={tier.name}")]
    if exact_matches:
        name = max((tier.name for tier in exact_matches), key=len)
        return [(pattern.removesuffix(name)[:-1], tier) for tier in exact_matches if tier.name == name]
    speaker, _, name = pattern.rpartition("=")
    name = normalize_name(name)
    matches = [tier for tier in tiers if normalize_name(tier.name) == name]
    matches = matches or [tier for tier in tiers if fnmatchcase(normalize_name(tier.name), name.replace("[", "[[]"))]
    return [(speaker, tier) for tier in matches]


def _assign_speakers(roles: TierRoles, path: PathLike, *, joins_words: bool) -> None:
    """Set `roles.word_tier_names`, and the speaker of each speech tier that has none."""
    tiers = [tier for _, tier in roles.speech]
    if duplicates := [name for name, count in Counter(tier.name for tier in tiers).items() if count > 1]:
        raise ClweError(f"two tiers are named {duplicates[0]!r}, and would become one speaker. Rename one.", path)
    if joins_words and not roles.is_duel and any(map(is_word_tier, tiers)):
        roles.word_tier_names = {tier.name for tier in tiers if has_single_words(tier)}
    for index, (speaker, tier) in enumerate(roles.speech):
        default_speaker = remove_word_suffix(tier.name) if tier.name in roles.word_tier_names else tier.name.strip()
        roles.speech[index] = speaker or tier.speaker or default_speaker, tier


def _label_blank_entries(tier: Tier) -> Tier:
    """Return a copy in which blank entries are laughs. Only Praat uses blank intervals to fill gaps."""
    return replace(tier, entries=[entry._replace(label=entry.label.strip() or LAUGHTER) for entry in tier.entries])


def _is_label_tier(tier: Tier, tasks: Sequence[str], options: ReadOptions) -> bool:
    """Return whether `tier` is named after one of `tasks`, or contains only humour labels."""
    if tier.is_speech:
        return False
    task = _find_task(tier.name, tasks)
    if task and (task in tasks or options.reads_ratings):
        return True
    is_humour_label = (normalize_name(e[-1]) in BUILT_IN_LABELS[_HUMOUR_TASK] for e in tier.entries if e[-1].strip())
    return next(is_humour_label, False) and all(is_humour_label)


def _find_task(tier_name: str, tasks: Sequence[str]) -> str | None:
    parts = set(split_name(tier_name))
    default_task = _HUMOUR_TASK if parts & _HUMOUR_SPELLINGS else None
    return next((task for task in tasks if parts.issuperset(split_name(task))), default_task)


def _create_rater_tier(tier: Tier, speaker: str, tasks: Sequence[str]) -> RaterTier:
    """The rater is the part of the tier's name that is neither speaker nor task: `anna` in `A-humour-anna`."""
    has_humour = any(normalize_name(entry.label) in BUILT_IN_LABELS[_HUMOUR_TASK] for entry in tier.list_labelled())
    task = _find_task(tier.name, tasks) or next(iter(tasks), _HUMOUR_TASK if has_humour else "label")
    excluded_parts = {*split_name(speaker), *split_name(task), *_HUMOUR_SPELLINGS}
    return RaterTier(
        tier, speaker, task, " ".join(part for part in split_name(tier.name) if part not in excluded_parts)
    )


def _find_speaker(tier: Tier, speech: Sequence[SpeakerTier]) -> str:
    """Return the speaker of the parent of `tier`, its participant, or the speaker in its name; or else ""."""
    for speaker, speech_tier in speech:
        if tier.parent == speech_tier.name or (tier.speaker and tier.speaker in (speaker, speech_tier.speaker)):
            return speaker
    parts_by_speaker = {speaker: set(split_name(speaker)) for speaker, _ in speech}
    part_counts = Counter(part for parts in parts_by_speaker.values() for part in parts)
    unique_parts = {part for part in split_name(tier.name) if part_counts[part] == 1}
    matches = [speaker for speaker, parts in parts_by_speaker.items() if parts & unique_parts]
    return matches[0] if len(matches) == 1 else ""
