"""Computes the text that models read: a record's text without a merged answer and without labelling cues.

The result is derived from the current text, so the copy in `meta["own_text"]` never overrides an edit.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

CUES_SUFFIX = "_cues"  # a rule for the task `sentiment` stores its cues in `meta["sentiment_cues"]`
CUE_SEPARATOR = " ¦ "


def remove_cues(text: str, cues: Iterable[str]) -> str:
    """Return `text` without `cues`. Whitespace is collapsed, so that no gap reveals their positions."""
    patterns = (
        r"(?<!\w)" * cue[0].isalnum() + re.escape(cue) + r"(?!\w)" * cue[-1].isalnum() + "(?!/)" * (cue[-1] == "/")
        for cue in sorted(set(cues), key=len, reverse=True)
    )
    return " ".join(re.sub("|".join(patterns), " ", text).split())


def split_cues(joined_cues: object) -> list[str]:
    """Return the cues in a value that was joined with `CUE_SEPARATOR`."""
    return [cue for cue in str(joined_cues).split(CUE_SEPARATOR) if cue]


def remove_merged_answer(text: str, record_id: str, parts: Sequence[dict[str, Any]]) -> str:
    """Return `text` without the appended texts of those `parts` whose id is not `record_id`."""
    answers = [f" {part['text']}" for part in reversed(parts) if part.get("id") != record_id and part["text"]]
    primary_text = next((part["text"] for part in parts if part.get("id") == record_id), None)
    result = text
    for answer in answers:
        if result != primary_text:
            result = f" {result}".removesuffix(answer)[1:]
    if primary_text and answers and result == text:
        has_edited_answer = text.startswith(f"{primary_text} ") and not text.endswith(primary_text)
        return primary_text if has_edited_answer else text
    return result


def compute_model_text(text: str, record_id: str, rule_tasks: Iterable[str], meta: dict[str, Any]) -> str:
    """Return the model input of a record. `rule_tasks` are the tasks for which a rule labelled it."""
    stored_text = meta.get("own_text")
    if not isinstance(stored_text, str) or stored_text == text:
        return text
    cues = [cue for task in rule_tasks for cue in split_cues(meta.get(task + CUES_SUFFIX, ""))]
    parts = meta.get("parts")
    if isinstance(parts, list) and parts:
        text = remove_merged_answer(text, record_id, parts)
    elif not cues:  # A custom rule set `own_text`. It remains valid while it is a subsequence of `text`.
        characters = iter(text)
        return stored_text if all(character in characters for character in "".join(stored_text.split())) else text
    return remove_cues(text, cues) if cues else text
