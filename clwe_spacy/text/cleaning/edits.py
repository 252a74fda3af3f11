"""Replacements of character ranges, applied to a text or to its offset map."""

from collections.abc import Sequence

type Edit = tuple[int, int, str]  # start, end, replacement
type Edits = Sequence[Edit]  # sorted by start, and not overlapping


def apply_edits(text: str, edits: Edits) -> str:
    """Return `text` with each range in `edits` replaced."""
    pieces: list[str] = []
    position = 0
    for start, end, replacement in edits:
        pieces += text[position:start], replacement
        position = end
    return "".join(pieces) + text[position:]


def apply_edits_to_offsets(offsets: list[int], edits: Edits) -> list[int]:
    """Return the offset map of the edited text. A replacement takes the offset of the first character it replaces."""
    edited: list[int] = []
    position = 0
    for start, end, replacement in edits:
        edited += offsets[position:start] + offsets[start : start + 1] * len(replacement)
        position = end
    return edited + offsets[position:]
