"""Loads the transcription conventions in `conventions.toml`, and detects which one a transcript follows."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

PLAIN = "plain"  # the convention of an utterance whose `markup` is None
CAPTIONS = "captions"
CHAT = "chat"
DUEL = "duel"
MESSAGES = "messages"
SANTA_BARBARA = "santa-barbara"

_MIN_EVIDENCE_SHARE = 0.05  # of the utterances; a real transcript has its convention's marks in a fifth or more
_MAX_SAMPLE_SIZE = 1000  # utterances that are examined for detection


@cache
def load_conventions() -> dict[str, dict[str, Any]]:
    """Return the settings of each convention by name, with the shared patterns inserted into its `marks`."""
    conventions = tomllib.loads(Path(__file__).with_name("conventions.toml").read_text(encoding="utf-8"))
    patterns = conventions.pop("patterns")
    for settings in conventions.values():
        marks = settings.get("marks", {})
        settings["marks"] = {action: Template(pattern).safe_substitute(patterns) for action, pattern in marks.items()}
    return conventions


def detect_convention(texts: Sequence[str]) -> str | None:
    """Return the convention whose evidence occurs in the most `texts`, or None for plain transcription."""
    sample = texts[:: len(texts) // _MAX_SAMPLE_SIZE + 1]
    match_counts = {
        name: sum(map(bool, map(re.compile(settings["evidence"], re.VERBOSE).search, sample)))
        for name, settings in load_conventions().items()
        if "evidence" in settings
    }
    name = max(match_counts, key=match_counts.__getitem__)  # PLAIN is first, and wins a tie
    return name if name != PLAIN and match_counts[name] >= _MIN_EVIDENCE_SHARE * len(sample) else None
