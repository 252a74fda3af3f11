"""The names of tiers, files and directories in DUEL (Hough et al. 2016, https://github.com/clp-research/DUEL)."""

import re
from collections import defaultdict
from typing import Any

from clwe_spacy.records.record import Record
from clwe_spacy.text.languages import normalize_language_code
from parsers.files import InputFile
from parsers.transcripts.tiers import INTERVALS, Interval, Tier
from parsers.transcripts.timeline import Timeline

_THIRD_VOICE_TIER = "O"
_TIER_NAME = re.compile(r"\W*([a-z]\d?)[\W_]+(utt|turn|laugh)(?:s|ter)?\W*", re.IGNORECASE)
_NON_LAUGH_LABEL = re.compile(r"[SB]|(?!.*(?i:lau))(.*[<{].*|nonspeech.*)", re.DOTALL)
_LANGUAGE_DIRECTORIES = {"de", "fr", "cn", "zh"}
_TASKS_BY_FILE_NUMBER = {"1": "dream_apartment", "2": "film_script", "3": "border_control"}


def group_tiers_by_kind(tiers: list[Tier]) -> dict[str, list[tuple[str, Tier]]]:
    """Return (speaker, tier) pairs under the keys "utt", "turn" and "laugh"."""
    groups = defaultdict(list)
    for tier in tiers:
        if (match := _TIER_NAME.fullmatch(tier.name[:200])) and tier.kind == INTERVALS:
            groups[match[2].lower()].append((match[1].upper(), tier))
    return groups


def filter_laughs(entries: list[Interval]) -> list[Interval]:
    """Return the `entries` of a laughter tier without smiles, breaths and misplaced transcript."""
    return [entry for entry in entries if not _NON_LAUGH_LABEL.fullmatch(entry.label.strip())]


def count_third_voice(tiers: list[Tier]) -> int:
    """Return the number of utterances by someone outside the speaker pair."""
    return sum(len(tier.list_labelled()) for tier in tiers if tier.name == _THIRD_VOICE_TIER)


def find_directory_language(file: InputFile) -> str | None:
    """Return the language that one of the three directories above `file` is named after."""
    names = [name for name in file.directories[-3:] if name.lower() in _LANGUAGE_DIRECTORIES]
    return normalize_language_code(names[-1]) if names else None


def parse_pair_and_task(dialogue: str, file: InputFile) -> dict[str, Any]:
    """Return the `meta` values `group` and `task`: the dialogue `r3_2` is the second task of the speaker pair `r3`."""
    pair, _, number = dialogue.rpartition("_")
    if not (number.isdecimal() and (pair[-1:].isdecimal() or pair.endswith(file.directories[-1:]))):
        return {}
    has_task = re.fullmatch(r"r\d+_[123]", file.name.stem)
    return {"group": pair, "task": _TASKS_BY_FILE_NUMBER[number]} if has_task else {"group": pair}


def set_tasks(records: list[Record], tiers: list[Tier]) -> None:
    """Set `meta["task"]` from the tier `Part`. A German file contains all three tasks."""
    parts = sorted(part for tier in tiers if tier.name.strip().lower() == "part" for part in tier.list_labelled())
    if not parts:
        return
    timeline, tasks = Timeline([part[:2] for part in parts]), [part.label.strip() for part in parts]
    for record in records:
        meta = record.meta
        if (index := timeline.find_largest_overlap(meta["start"], meta["end"])) is not None:
            meta["task"] = tasks[index]
