"""The typed fields that a record has when it is part of a dialogue."""

from collections.abc import Sequence
from typing import Any

AUDIENCE = "audience"  # the speaker of a laugh that belongs to no named speaker
LAUGHTER_KINDS = ("laughter", "laughed-speech", "laughter-offset")  # of `Utterance.spans`


class Utterance:
    """The dialogue fields of a record, with their types and defaults.

    An instance uses the record's `meta` dict as its attribute storage. An assignment therefore changes the record
    and its JSON form, and a field that was never assigned is absent from both. Use `del` to reset a field.

    Args:
        meta: The `meta` dict of the record.
    """

    # Set by readers.
    dialogue: str | None = None
    speaker: str | None = None
    start: float | None = None  # seconds
    end: float | None = None  # seconds
    tier: str | None = None
    source: str | None = None  # path of the transcript that contains `tier`
    joined: bool = False  # whether the dialogue was read from several files
    dialogue_lang: str | None = None  # the dialogue's language, if this utterance is in another
    laughs: Sequence[Sequence[float]] = ()  # start and end of each laugh on the speaker's laughter tier
    laughing_reactions: int = 0  # number of laughing emoji that others attached to this chat message
    starts_sequence: bool = False  # whether this chat message follows an attachment or a message of another thread

    # Set by the mark-up parsers.
    raw: str | None = None  # the transcript including its mark-up
    markup: str | None = None  # name of the transcription convention
    spans: Sequence[Sequence[Any]] = ()  # start offset, end offset and kind
    faults: Sequence[str] = ()  # descriptions of malformed mark-up
    laughter: bool = False  # whether there is a laughter mark
    laughter_marks: Sequence[str] = ()  # the source text of each laughter span
    words: int | None = None  # verbatim word count, if `text` omits disfluencies
    fillers: int | None = None  # number of filled pauses among `words`
    transcript_edited: bool = False  # whether the text or speaker differs from that in `source`

    # Set by dialogue rules.
    position: int | None = None  # index in the dialogue, if `start` does not determine the order
    parts: Sequence[dict[str, Any]] = ()  # JSON forms of this utterance and of those that it absorbed
    cause: dict[str, Any] | None = None  # id, speaker and start of the laugh that determined the label
    cause_of: str | None = None  # id of the utterance whose `cause` a correction moved to this one
    elicited_laughter: bool | None = None  # whether it made another speaker laugh
    own_laughter: bool | None = None  # whether its speaker laughed, other than in response

    def __init__(self, meta: dict[str, Any]) -> None:
        self.__dict__ = meta

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if name in Utterance.__annotations__)
        return f"Utterance({', '.join(fields)})"
