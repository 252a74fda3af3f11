"""Reads the chat of a Zoom meeting, as saved by the client or with a cloud recording.

2025-03-03 09:15:42 From Ann to Everyone:      (the date and the recipient are optional; the text may follow)
00:15:42<TAB>Ann:<TAB>text

A header is in the language of the client that saved the chat, and a reaction or a reply in that of its sender.
"""

import re
from collections.abc import Container, Iterator

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.transcripts.chat_log import Message, convert_messages
from parsers.transcripts.conventions import MESSAGES
from parsers.transcripts.marks import find_marks

_TIMESTAMP = re.compile(r"(?:(\d{4}-\d\d-\d\d) )?(\d\d):([0-5]\d):([0-5]\d)(?=\s)")
_FROM_WORDS = "From|Von|De|Da|Van|От|Від|開始|발신자|发件人|从|從"
_TO_WORDS = "[Tt]o|an|à|a|para|aan|кому|до|終了|수신자|到|对|對"
_SENDER = re.compile(
    rf"\s{{1,3}}(?:(?:{_FROM_WORDS}) {{1,2}}|(?=[^:\t]{{1,100}} [对對] ))(?P<name>[^:\t]{{1,100}}?)"
    rf"(?: {{1,2}}(?:{_TO_WORDS}) {{1,2}}(?P<recipient>[^:\t]{{1,100}}?))?\s{{0,2}}:"
    r"|\t(?P<cloud_name>[^\t]{1,100}?):(?=\t|$)"
)
_PRIVATE_RECIPIENT = re.compile(r"(.+?) ?[(（][^()（）]+[)）]")  # Bob(Direct Message)
_QUOTATION = re.compile(r'(?P<before>[^"\n]{0,40})"(?P<quote>.{0,80})"(?P<after>[^"\n]{0,40})', re.DOTALL)
_REACTION_STEM = re.compile(r"(?i)\br[eé]a(?:c[ct]|g|kt)|реа[гк]")  # Reacted to, Se ha reaccionado a, Отреагировал на
_REMOVAL_STEM = re.compile(r"(?i)remov|elimin|entfern|supprim|retir|удал|видал")
_EMOJI = re.compile(r"[\u2600-\u2bff\U0001f000-\U0001faff]")
_REPLY_PREFIX = re.compile(
    r'(?i:(?:\w+ )?(?:repl|r[eéi]s?po|antwo|ответ|відповід)[\w ]{1,20})"(?P<quote>.{0,80}?)":?\n\s*', re.DOTALL
)
_QUOTE_LENGTH = 20  # characters of a message that Zoom repeats in a reaction or a reply
_SECONDS_PER_DAY = 86_400


def read_zoom(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each message. A reaction is not a message; a laughing one is counted on its target."""
    messages: list[Message] = []
    messages_by_quote: dict[str, Message] = {}
    for message in _parse_messages(file):
        if reaction := _parse_reaction(message.text, messages_by_quote):
            options.exclusion_counts["Zoom reaction[s]"] += 1
            quote, laugh_change = reaction
            target = messages_by_quote.get(_normalize_quote(quote))
            if target and target.speaker != message.speaker:
                target.laughing_reaction_count = max(target.laughing_reaction_count + laugh_change, 0)
            continue
        if reply := _REPLY_PREFIX.match(message.text):
            message.text = message.text[reply.end() :]
            target = messages_by_quote.get(_normalize_quote(reply["quote"]))
            message.starts_sequence = not messages or target is not messages[-1]
        messages.append(message)
        messages_by_quote[_normalize_quote(message.text)] = message
    return convert_messages(messages, file, options)


def _parse_reaction(text: str, known_quotes: Container[str]) -> tuple[str, int] | None:
    """Return the quoted message and the change in its number of laughs, or None if `text` is not a reaction."""
    if not (quotation := _QUOTATION.fullmatch(text)):
        return None
    notice = f"{quotation['before']} {quotation['after']}"
    quotes_message = quotation["quote"].endswith("...") or _normalize_quote(quotation["quote"]) in known_quotes
    if not (quotes_message and _REACTION_STEM.search(notice) and _EMOJI.search(notice)):
        return None
    is_laugh = bool(find_marks(notice, convention=MESSAGES).marks)
    return quotation["quote"], -is_laugh if _REMOVAL_STEM.search(notice) else is_laugh


def _normalize_quote(text: str) -> str:
    return text.removesuffix("...")[:_QUOTE_LENGTH].strip()


def _parse_messages(file: InputFile) -> list[Message]:
    entries: list[tuple[Message, list[str]]] = []
    day_offset = 0
    for line_number, line in enumerate(file.iter_lines(), 1):
        line = line.rstrip("\r\n")
        timestamp = _TIMESTAMP.match(line)
        sender = timestamp and _SENDER.match(line, timestamp.end())
        if timestamp and sender:
            date, hour, minute, second = timestamp.groups()
            seconds = int(hour) * 3600 + int(minute) * 60 + int(second)
            if entries and entries[-1][0].start - seconds - day_offset > _SECONDS_PER_DAY / 2:  # midnight has passed
                day_offset += _SECONDS_PER_DAY
            columns = {"date": f"{date}T{hour}:{minute}:{second}"} if date else {}
            speaker = (sender["name"] or sender["cloud_name"]).strip()
            recipient = _PRIVATE_RECIPIENT.fullmatch(sender["recipient"] or "")
            message = Message(
                line_number, speaker, float(day_offset + seconds), "", columns, recipient and recipient[1]
            )
            entries.append((message, [line[sender.end() :]]))
        elif entries and not (timestamp and line[timestamp.end() :].startswith(("\t", " From"))):
            entries[-1][1].append(line.removeprefix("\t"))
        elif line.strip():
            problem = f"expected a message such as '09:15:42 From Ann to Everyone:' but found {line[:40]!r}."
            raise ClweError(problem, file.path, line_number)
    for message, lines in entries:
        message.text = "\n".join(lines).strip()
    return [message for message, _ in entries]
