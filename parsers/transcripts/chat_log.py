"""Converts the messages of a plain-text chat export to utterances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from clwe_spacy.records.record import Origin, Record
from clwe_spacy.records.utterance import Utterance
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.transcripts.conventions import MESSAGES
from parsers.transcripts.naming import list_dialogue_names


@dataclass(slots=True)
class Message:
    line_number: int
    speaker: str
    start: float  # seconds
    text: str  # empty for an attachment or a deleted message
    columns: dict[str, str] = field(default_factory=dict)
    recipient: str | None = None  # of a private message
    laughing_reaction_count: int = 0
    starts_sequence: bool = False  # whether it replies to another message than the preceding one


def convert_messages(messages: Sequence[Message], file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield a record with verbatim text for each of `messages` that has text.

    The public messages of the file are one dialogue, and the private messages of each two people are another.
    """
    names = list_dialogue_names(options.named_language, file.directories, file.name.stem)
    dialogue = options.reserve_dialogue_name(names, file.path)
    follows_omission, start = False, float("-inf")
    for message in messages:
        if not message.text:
            options.exclusion_counts["attachment[s] or deleted message[s]"] += 1
            follows_omission = True
            continue
        start = max(start, message.start)  # the file's order holds even if the clock was set back
        meta = {"dialogue": dialogue, "speaker": message.speaker, "start": start, **message.columns, "markup": MESSAGES}
        if message.recipient:
            participants = "+".join(sorted([message.speaker, message.recipient]))
            meta |= {"dialogue": f"{dialogue}/{participants}", "recipient": message.recipient}
        if follows_omission or message.starts_sequence:
            Utterance(meta).starts_sequence = True
        if message.laughing_reaction_count:
            Utterance(meta).laughing_reactions = message.laughing_reaction_count
        follows_omission = False
        yield Record(message.text, meta=meta, origin=Origin(file.path, message.line_number))
