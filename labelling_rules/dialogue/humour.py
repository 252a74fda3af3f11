"""Humour labels from laughter: the rules of Vsesviatska (2019, section 3.3.2), and variants that use laugh times.

The name of a rule function, with hyphens, is the value that it stores in `Record.rules`.
"""

import math
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from clwe_spacy.core.errors import ClweError
from labelling_rules.dialogue.dialogues import LAUGHTER_FLAG_KEYS, apply_to_dialogues
from labelling_rules.dialogue.laughs import assign_laughs
from labelling_rules.dialogue.utterances import MAX_SHORT_ANSWER_WORDS, Laugh, UtteranceItem, link_utterances
from labelling_rules.interface import Verdict, get_rule_name
from labelling_rules.rules import RuleSet
from parsers.transcripts.spans import LAUGHED_SPEECH, LAUGHTER_KINDS

HUMOROUS = "humorous"
NON_HUMOROUS = "non-humorous"

_DEFAULT_MAX_GAP_SECONDS = 2.0  # a later laugh is rarely a response


def answered_by_laughter(utterance: UtteranceItem) -> Verdict | None:
    """Fire if the answer is only laughter, which is then removed, or if a mark says that a listener laughs."""
    answer = _find_laughing_answer(utterance)
    if answer and not answer.words:
        return Verdict(HUMOROUS, _describe_cause(answer, answer.speaker, answer.start), removes=[answer])
    if laugh := _find_listener_laugh(utterance):
        removes = [] if laugh.utterance.words else [laugh.utterance]
        return Verdict(HUMOROUS, _describe_cause(laugh.utterance, laugh.speaker, laugh.start), removes=removes)
    return None


def short_laughing_answer(utterance: UtteranceItem) -> Verdict | None:
    """Fire if an utterance without laughter has a short answer with laughter, which is then merged into it."""
    answer = _find_laughing_answer(utterance)
    if answer and not utterance.laughter and 0 < answer.words <= utterance.parameters["short_answer"]:
        return Verdict(HUMOROUS, _describe_cause(answer, answer.speaker, answer.start), merges=[answer])
    return None


def contains_laughter(utterance: UtteranceItem) -> str | None:
    """Fire if the speaker laughs in the utterance."""
    return HUMOROUS if utterance.laughter else None


def overlaps_laughter(utterance: UtteranceItem) -> Verdict | None:
    """Fire if another speaker laughs before the utterance ends."""
    return _build_verdict(
        utterance, [laugh for laugh in _list_other_speakers_laughs(utterance) if _is_overlap(laugh, utterance)]
    )


def followed_by_laughter(utterance: UtteranceItem) -> Verdict | None:
    """Fire if another speaker laughs after the utterance ends."""
    laughs = [laugh for laugh in _list_other_speakers_laughs(utterance) if not _is_overlap(laugh, utterance)]
    return _build_verdict(utterance, laughs)


def own_laughter(utterance: UtteranceItem) -> Verdict | None:
    """Fire if the speaker laughs during the utterance or just after it."""
    return _build_verdict(utterance, _list_speaker_laughs(utterance))


def _find_laughing_answer(utterance: UtteranceItem) -> UtteranceItem | None:
    """Return the answer to `utterance` if it has laughter. The speaker's own wordless laughs are skipped."""
    answer = utterance.next
    if answer is None or (answer.words and not answer.laughter):
        return None
    while answer and utterance.parameters["other_speaker"] and answer.has_speaker_of(utterance):
        answer = None if answer.words else answer.next
    return answer if answer and answer.laughter and _is_within_max_gap(utterance, answer) else None


def _find_listener_laugh(utterance: UtteranceItem) -> Laugh | None:
    """Return a laugh at `utterance` that a mark in it, or at the start of the next one, attributes to a listener."""
    for laugh in utterance.listener_laughs:
        if not laugh.is_opening:
            return laugh
    if (answer := utterance.next) and answer.listener_laughs and _is_within_max_gap(utterance, answer):
        for laugh in answer.listener_laughs:
            if (laugh.is_opening or not answer.words) and not utterance.has_speaker_of(laugh):
                return laugh
    return None


def _is_within_max_gap(utterance: UtteranceItem, answer: UtteranceItem) -> bool:
    end = utterance.start if utterance.end is None else utterance.end
    return answer.start is None or end is None or answer.start - end <= utterance.parameters["max_gap"]


def _list_other_speakers_laughs(utterance: UtteranceItem) -> list[Laugh]:
    return [laugh for laugh in utterance.assigned_laughs if not utterance.has_speaker_of(laugh)]


def _list_speaker_laughs(utterance: UtteranceItem) -> list[Laugh]:
    return [laugh for laugh in utterance.assigned_laughs if utterance.has_speaker_of(laugh)]


def _is_overlap(laugh: Laugh, utterance: UtteranceItem) -> bool:
    return laugh.start is not None and utterance.end is not None and laugh.start < utterance.end


def _build_verdict(utterance: UtteranceItem, laughs: list[Laugh]) -> Verdict | None:
    if not laughs:
        return None
    removes = [laugh.utterance for laugh in utterance.assigned_laughs if not laugh.utterance.words]
    return Verdict(HUMOROUS, _describe_cause(laughs[0].utterance, laughs[0].speaker, laughs[0].start), removes=removes)


def _describe_cause(utterance: UtteranceItem, speaker: str | None, start: float | None) -> dict[str, Any]:
    return {"cause": {"id": utterance.record.id, "speaker": speaker, "start": start}}


def _has_laughed_speech(utterance: UtteranceItem) -> bool:
    return any(kind == LAUGHED_SPEECH for _, _, kind in utterance.laughter_spans)


def _compute_flags_by_order(utterance: UtteranceItem) -> tuple[bool, bool]:
    """Return `elicited_laughter` and `own_laughter`, using only the order of the utterances."""
    answer, previous = _find_laughing_answer(utterance), utterance.previous
    has_elicited = _find_listener_laugh(utterance) is not None
    if answer and not has_elicited and not answer.has_speaker_of(utterance):
        has_elicited = not answer.words or answer.opens_with_laughter or bool(short_laughing_answer(utterance))
    if utterance.opens_with_laughter and previous and not previous.has_speaker_of(utterance):
        return has_elicited, len(utterance.laughter_spans) > 1 or _has_laughed_speech(utterance)
    return has_elicited, utterance.laughter


def _compute_flags_by_time(utterance: UtteranceItem) -> tuple[bool, bool]:
    """Return `elicited_laughter` and `own_laughter`, using the assigned laughs."""
    return bool(_list_other_speakers_laughs(utterance)), bool(_list_speaker_laughs(utterance)) or _has_laughed_speech(
        utterance
    )


def _link_by_speaker(utterances: list[UtteranceItem]) -> None:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.speaker].append(utterance)
    for group in groups.values():
        link_utterances(group)


def _assign_timed_laughs(utterances: list[UtteranceItem]) -> None:
    if any(utterance.start is None for utterance in utterances):
        raise ClweError(
            f"the rule set timed needs start and end times, and the dialogue {utterances[0].record.dialogue} lacks "
            "some. Name a table's with --start-column and --end-column. The rule sets thesis and elicited need none."
        )
    assign_laughs(utterances)


_COMMON_PARAMETERS = {"marks": LAUGHTER_KINDS, "fillers_count": False, "keep_wordless": False}
_THESIS_RULES = (answered_by_laughter, short_laughing_answer, contains_laughter)
_TIMED_RULES = (overlaps_laughter, followed_by_laughter, own_laughter)

THESIS = RuleSet(
    name="thesis",
    needs_dialogue=True,
    task="humour",
    rules=_THESIS_RULES,
    apply=partial(apply_to_dialogues, prepare=link_utterances, compute_flags=_compute_flags_by_order),
    parameters={
        "short_answer": MAX_SHORT_ANSWER_WORDS,
        "max_gap": math.inf,
        "other_speaker": True,
        **_COMMON_PARAMETERS,
    },
    default=("no-laughter", NON_HUMOROUS),
    output_keys=("cause", *LAUGHTER_FLAG_KEYS),
    labels_by_rule={get_rule_name(rule): HUMOROUS for rule in _THESIS_RULES + _TIMED_RULES}
    | {"no-laughter": NON_HUMOROUS},
)
THESIS_BY_TIER = replace(
    THESIS,
    name="thesis-by-tier",
    apply=partial(apply_to_dialogues, prepare=_link_by_speaker, compute_flags=_compute_flags_by_order),
    parameters={**THESIS.parameters, "other_speaker": False, "fillers_count": True, "keep_wordless": True},
)
TIMED = replace(
    THESIS,
    name="timed",
    rules=_TIMED_RULES,
    apply=partial(apply_to_dialogues, prepare=_assign_timed_laughs, compute_flags=_compute_flags_by_time),
    parameters={"max_gap": _DEFAULT_MAX_GAP_SECONDS, **_COMMON_PARAMETERS},
)
ELICITED = replace(
    TIMED,
    name="elicited",
    rules=(overlaps_laughter, followed_by_laughter),
    apply=partial(apply_to_dialogues, prepare=assign_laughs, compute_flags=_compute_flags_by_time),
)
