"""Reads WhatsApp's chat export. The date and time formats depend on the phone's locale.

03/03/2025, 09:15 - Ann: Android
[03.03.25, 09:15:42] Ann: iOS
03.03.25 09:15:42: Ann: iOS before 2018
"""

import re
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.transcripts.chat_log import Message, convert_messages

_HEADER = re.compile(
    r"""[\u200e\u200f]* (?P<bracket>\[)?
    (?P<date>(?:\d{1,4}\u200f?[./-]\s?){2}\d{1,4}) \.? [,،]? \s (?:(?:klo|kl\.|à|às)\s)?
    (?P<prefix>[^\W\d]{2}\s?)? (?P<hour>\d{1,2})[:.](?P<minute>\d\d) (?:[:.](?P<second>\d\d))?
    (?P<suffix>\s?[^\W\d][^]\d:-]{0,15}?)? (?(bracket)]\s|(?:\s[-–]|(?P<colon>:))\s)""",
    re.VERBOSE,
)
_SENDER = re.compile(r"""([^:"“„«]{1,80}):(?:\s|$)""")  # a notice such as `Ann changed the subject to "a: b"` has none
_AFTERNOON = re.compile(r"p\.?\s?m|nachm|abends|tarde|noche|noite|午後|오후|下午|晚上|ös|م$", re.IGNORECASE)
_NOON = re.compile(r"(?<!vor)mittags|中午", re.IGNORECASE)
_DIRECTION_MARKS = "\u200e\u200f\u202a\u202c\u2068\u2069"
_NOTICE_PREFIX = "\u200e"  # iOS puts it before the text of notices and attachments, and before an attachment's line
_PLACEHOLDER = re.compile(
    r"""<\ ?[^\W\d][^<>\n]{2,60}> | null
    | [^\n]{1,100}\.\w{2,4}\ \([^\W\d][^()\n]{2,30}\)  # IMG-1.jpg (file attached)
    | [^:\n]{2,20}:\ https://maps\.google\.com/\?q=[-\d.,]+  # a location""",
    re.VERBOSE,
)
_NOTICES_PATH = Path(__file__).with_name("whatsapp_notices.toml")
_EDIT_NOTICE = re.compile(r" \u200e?<[^<>\n]{0,40}(?:edit|bearbeitet|modifi)[^<>\n]{0,20}>$")
_ATTACHMENT_AFTER_CAPTION = re.compile(r"(?: • \u200e[\w ]{1,20})? \u200e(?:<[^<>\n]{1,200}>|[\w ]{1,40})$")  # on iOS
_DATE_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # year, month, day indices


class _Entry(NamedTuple):
    line_number: int
    header: re.Match[str]
    lines: list[str]


def read_whatsapp(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each text message. `start` is its local time in seconds since 1970."""
    entries = _split_entries(file)
    notices = set().union(*tomllib.loads(_NOTICES_PATH.read_text(encoding="utf-8")).values())
    messages = []
    for (line_number, header, lines), time in zip(entries, _parse_times(entries, file), strict=True):
        if not (sender := _SENDER.match(lines[0])):
            options.exclusion_counts["WhatsApp notice[s]"] += 1
            continue
        first_line = lines[0][sender.end() :].rstrip()
        if (
            first_line.startswith(_NOTICE_PREFIX)
            or first_line.rstrip(".") in notices
            or _PLACEHOLDER.fullmatch(first_line)
        ):
            first_line = ""  # the next lines are a caption
        text = _EDIT_NOTICE.sub("", "\n".join([first_line, *lines[1:]]).strip())
        if header[0].startswith(_NOTICE_PREFIX):
            text = _ATTACHMENT_AFTER_CAPTION.sub("", text)
        speaker = sender[1].strip(_DIRECTION_MARKS + " ~\u202f")
        messages.append(Message(line_number, speaker, time.timestamp(), text, {"date": time.isoformat()[:19]}))
    return convert_messages(messages, file, options)


def _split_entries(file: InputFile) -> list[_Entry]:
    """Split `file` at each line that starts with a timestamp in the style of the first one."""
    entries: list[_Entry] = []
    for line_number, line in enumerate(file.iter_lines(), 1):
        line = line.rstrip("\r\n")
        header = _HEADER.match(line)
        if header and (not entries or header.group("bracket", "colon") == entries[0].header.group("bracket", "colon")):
            entries.append(_Entry(line_number, header, [line[header.end() :]]))
        elif entries:
            entries[-1].lines.append(line)
        elif line.strip():
            message = f"expected a message such as '03/03/2025, 09:15 - Ann: hello' but found {line[:40]!r}."
            raise ClweError(message, file.path, line_number)
    return entries


def _parse_times(entries: list[_Entry], file: InputFile) -> list[datetime]:
    """Return the time of each of `entries`, in the date order that is valid for all and is the most chronological.

    If that leaves a choice, the month is first only in the US format, which has slashes and AM or PM.
    """
    if not entries:
        return []
    date_strings, first_header = [entry.header["date"] for entry in entries], entries[0].header
    orders = list(_DATE_ORDERS)
    if "/" in first_header["date"] and (first_header["suffix"] or "").strip() in ("AM", "PM"):
        orders.insert(0, "month-first")
    dates_by_order = [{text: _parse_date(text, order) for text in dict.fromkeys(date_strings)} for order in orders]
    dates = min(dates_by_order, key=lambda dates: _count_date_problems(list(dates.values())))
    times = []
    for (line_number, header, _), date_string in zip(entries, date_strings, strict=True):
        date, hour, minute, second = (
            dates[date_string],
            _parse_hour(header),
            int(header["minute"]),
            int(header["second"] or 0),
        )
        if date is None or hour > 24 or minute > 59 or second > 59:
            raise ClweError(f"{header[0].strip(' -')!r} is not a valid date and time.", file.path, line_number)
        times.append(date.replace(hour=hour % 24, minute=minute, second=second))
    return times


def _parse_date(text: str, order: str) -> datetime | None:
    numbers = list(map(int, re.findall(r"\d+", text)))
    year, month, day = (numbers[index] for index in _DATE_ORDERS[order])
    try:
        return datetime(year + 2000 if year < 100 else year, month, day, tzinfo=UTC)
    except ValueError:
        return None


def _count_date_problems(dates: list[datetime | None]) -> tuple[int, int]:
    """Return the number of invalid `dates`, and the number of times that they go backwards."""
    return dates.count(None), sum(first > second for first, second in pairwise(filter(None, dates)))


def _parse_hour(header: re.Match[str]) -> int:
    hour, period = int(header["hour"]), (header["prefix"] or header["suffix"] or "").strip()
    if not period or hour > 12:
        return hour
    is_afternoon = _AFTERNOON.search(period) or (_NOON.search(period) and hour != 11)
    return hour % 12 + 12 * bool(is_afternoon)
