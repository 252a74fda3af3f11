"""The public functions that read a transcript as tiers instead of utterances."""

from parsers.transcripts.dialogue import read_tiers
from parsers.transcripts.textgrid import read_textgrid

__all__ = ["read_textgrid", "read_tiers"]
