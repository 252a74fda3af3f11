"""Reads and writes Praat's long and short TextGrid text formats.

Like Praat, the parser treats both as one stream of numbers and quoted strings, and ignores all other words.
"""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from operator import gt, itemgetter, lt
from pathlib import Path
from typing import Any, NoReturn

from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.text.decoding import decode_bytes
from parsers.files import InputFile
from parsers.transcripts.tiers import (
    INTERVALS,
    POINT_DURATION_SECONDS,
    POINTS,
    Interval,
    Tier,
    Transcript,
    make_interval,
)
from parsers.transcripts.trigraphs import decode_trigraphs, escape_trigraphs
from parsers.transcripts.writing import TierWriter

# A word that starts with a quote, a comment sign or the first character of a number.
_TOKEN = re.compile(r'["!+\-0-9](?<!\S.)(?:(?<=")[^"]*(?:""[^"]*)*"?\S*|(?<=!)[^\n]*|\S*)')
# The tokens of a well-formed file in the long format. `re` finds a literal prefix faster than a set.
_FIELD_VALUE = re.compile(r'= ("[^"]*+(?:""[^"]*+)*+"|[-+0-9][-+.0-9e]*+) ?$', re.MULTILINE)
_HEADER = re.compile(r'"ooTextFile( short)?" "TextGrid( \d+)?"')
_UNSUPPORTED_FORMAT_MESSAGE = "this TextGrid is in Praat's {} format. Open it in Praat and choose 'Save as text file'."


def read_textgrid(path: PathLike, *, encoding: str | None = None) -> Transcript:
    """Read a TextGrid as Praat does, including empty intervals. Raise or warn where Praat would lose data.

    Args:
        path: The TextGrid file, in the long or the short text format.
        encoding: The file's encoding, such as "cp1252". By default it is detected.

    Returns:
        A transcript whose `tiers` each have a `name`, `kind` and `entries`.

    >>> grid = read_textgrid("examples/praat/repas.TextGrid")
    >>> [tier.name for tier in grid.tiers][:2]
    ['Marie', 'Tom']
    """
    return _parse_file(replace(InputFile.from_path(Path(path)), encoding=encoding))


def load_textgrid(file: InputFile) -> Transcript:
    """Return the tiers of `file` with trigraphs decoded. `document` pairs each tier with its undecoded form."""
    grid = _parse_file(file)
    pairs = [(_map_labels(tier, decode_trigraphs), tier) for tier in grid.tiers]
    return Transcript(grid.start, grid.end, [tier for tier, _ in pairs], document=pairs)


def _parse_file(file: InputFile) -> Transcript:
    data = file.read_bytes()
    if data.startswith(b"ooBinaryFile"):
        raise ClweError(_UNSUPPORTED_FORMAT_MESSAGE.format("binary"), file.path)
    return parse_textgrid(decode_bytes(data, file.path, encoding=file.encoding), file.path)


def parse_textgrid(text: str, path: PathLike) -> Transcript:
    """Parse the content of a TextGrid. `path` is used in messages."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    values = _FIELD_VALUE.findall(text)
    if "".join(values).count('"') == text.count('"'):
        with suppress(ClweError):  # the general tokens locate the fault
            return _Parser(text, values, path).parse_grid()
    tokens = _TOKEN.findall(text)
    return _Parser(text, [token for token in tokens if token[0] != "!"] if "!" in text else tokens, path).parse_grid()


def _map_labels(tier: Tier, convert: Callable[[str], str]) -> Tier:
    """Apply `convert` to the name and labels of `tier`, unless none contains a backslash."""
    if "\\" not in "".join([tier.name, *map(itemgetter(-1), tier.entries)]):
        return tier
    entries = [entry._replace(label=convert(entry.label)) for entry in tier.entries]
    return replace(tier, name=convert(tier.name), entries=entries)


def format_textgrid(grid: Transcript, new_tiers: Sequence[Tier] = (), choices: object = None) -> bytes:
    """Serialise `grid` and `new_tiers`. Tiers that came from a TextGrid are unchanged. Praat has no `choices`."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    originals = {id(tier): original for tier, original in grid.document} if isinstance(grid.document, list) else {}
    tiers = [
        originals.get(id(tier)) or _map_labels(_fill_gaps(tier, grid), escape_trigraphs)
        for tier in (*grid.tiers, *new_tiers)
    ]
    tier_dicts = [
        {"class": tier.kind, "name": tier.name, "xmin": tier.start, "xmax": tier.end, "entries": tier.entries}
        for tier in tiers
    ]
    grid_dict = {"xmin": grid.start, "xmax": grid.end, "tiers": tier_dicts}
    return getTextgridAsStr(grid_dict, "long_textgrid", includeBlankSpaces=False).encode("utf-8", "replace")


def _fill_gaps(tier: Tier, grid: Transcript) -> Tier:
    """Return `tier` with empty intervals in its gaps. Praat requires full coverage and distinct starts."""
    if tier.kind == POINTS:
        return tier
    entries: list[Interval] = []
    max_end = grid.start
    for start, end, label in tier.entries:
        if entries and start == entries[-1].start:
            raise ClweError(f"two utterances start at {start:g} s on tier {tier.name}, and Praat would keep only one.")
        if start > max_end:
            entries.append(Interval(max_end, start, ""))
        max_end = max(max_end, end, start + POINT_DURATION_SECONDS * (start == end))
        entries.append(Interval(start, end if start < end else max_end, label))
    if max_end < grid.end:
        entries.append(Interval(max_end, grid.end, ""))
    return Tier(tier.name, INTERVALS, grid.start, grid.end, entries)


class _Parser:
    def __init__(self, text: str, tokens: list[str], path: PathLike) -> None:
        self.text, self.tokens, self.path = text, tokens, path
        self.position = 0  # index of the next token

    def parse_grid(self) -> Transcript:
        header = " ".join(self.tokens[:2])
        if header.startswith('"Praat chronological'):
            raise ClweError(_UNSUPPORTED_FORMAT_MESSAGE.format("chronological"), self.path)
        if not _HEADER.fullmatch(header):
            message = 'this is not a TextGrid, which starts with File type = "ooTextFile" and class "TextGrid".'
            raise ClweError(message, self.path, 1)
        self.position = 2
        (start,), (end,) = self.read_columns("nn", 1)
        tier_count = 0 if len(self.tokens) == 4 and "<absent>" in self.text else self.read_count()
        grid = Transcript(start, end, [self.parse_tier(end) for _ in range(tier_count)])
        if self.position < len(self.tokens):
            self.raise_error(self.position, "there are more tiers or entries than stated. Correct `size`.")
        return grid

    def parse_tier(self, grid_end: float) -> Tier:
        if self.position < len(self.tokens) and self.tokens[self.position] not in (f'"{INTERVALS}"', f'"{POINTS}"'):
            self.raise_unexpected(self.position, f'a tier\'s class = "{INTERVALS}" (check the preceding `size`)')
        (kind,), (name,), (start,), (end,) = self.read_columns("ssnn", 1)
        entry_count, first_position = self.read_count(), self.position
        if kind == POINTS:
            from praatio.utilities.constants import Point

            points = sorted(zip(*self.read_columns("ns", entry_count), strict=True), key=itemgetter(0))
            return Tier(name, kind, start, end, [Point(*point) for point in points])
        starts, ends, labels = self.read_columns("nns", entry_count)
        entries: list[Any] = list(map(make_interval, zip(starts, ends, labels, strict=True)))
        max_end = max(end, grid_end)
        if not all(map(lt, starts, ends, strict=True)) or any(map(gt, ends, [*starts[1:], max_end], strict=False)):
            entries = self.sort_and_validate(name, entries, first_position, max_end)
        return Tier(name, kind, start, end, entries)

    def sort_and_validate(self, name: str, entries: list[Any], first_position: int, tier_end: float) -> list[Any]:
        """Return `entries` in time order, with one warning for each kind of anomaly among them."""
        order = sorted(range(len(entries)), key=lambda index: entries[index].start)
        anomaly_positions: dict[str, int] = {}
        max_end = -math.inf
        for index in order:
            start, end, _ = entries[index]
            position = first_position + 3 * index
            if start > end:
                self.raise_error(position, f"an interval starts at {start:g} and ends before that, at {end:g}.")
            if start == end:
                anomaly_positions.setdefault("has no length", position)
            if start < max_end:
                anomaly_positions.setdefault("overlaps the previous one", position)
            if end > tier_end:
                anomaly_positions.setdefault("ends after the grid", position)
            max_end = max(max_end, end)
        for anomaly, position in anomaly_positions.items():
            warn(f"an interval of tier {name!r} {anomaly}; it is kept.", self.path, self.find_line_number(position))
        return [entries[index] for index in order]

    def read_count(self) -> int:
        ((number,),) = self.read_columns("n", 1)
        if number < 0 or not number.is_integer():
            self.raise_unexpected(self.position - 1, "a count")
        return int(number)

    def read_columns(self, types: str, row_count: int) -> list[list[Any]]:
        """Consume `row_count` rows whose `types` are "n" for a number and "s" for a string. Return the columns."""
        first_position, self.position = self.position, self.position + len(types) * row_count
        tokens = self.tokens[first_position : self.position]
        parsers: dict[str, Any] = {"n": _parse_numbers, "s": _parse_strings}
        try:
            if len(tokens) == self.position - first_position:
                if types == "nns" and tokens[1:-3:3] == tokens[3::3]:  # each interval starts where the last one ends
                    times = _parse_numbers(tokens[:1] + tokens[1::3])
                    return [times[:-1], times[1:], _parse_strings(tokens[2::3])]
                return [parsers[code](tokens[column :: len(types)]) for column, code in enumerate(types)]
        except ValueError:
            pass  # the loop below locates the invalid token
        for index, token in enumerate(tokens):
            code = types[index % len(types)]
            try:
                parsers[code]([token])
            except ValueError:
                expected = "a number such as 1.5" if code == "n" else 'a text in quotes, with any " in it doubled,'
                self.raise_unexpected(first_position + index, expected)
        self.raise_error(len(self.tokens), "the file ends too early. It is truncated, or a `size` is too large.")

    def raise_unexpected(self, position: int, expected: str) -> NoReturn:
        self.raise_error(position, f"expected {expected} but found {self.tokens[position][:40]!r}.")

    def raise_error(self, position: int, message: str) -> NoReturn:
        raise ClweError(message, self.path, self.find_line_number(position))

    def find_line_number(self, position: int) -> int:
        offsets = (match.start() for match in _TOKEN.finditer(self.text) if match[0][0] != "!")
        return self.text.count("\n", 0, next(islice(offsets, position, None), len(self.text.rstrip()))) + 1


def _parse_numbers(tokens: list[str]) -> list[float]:
    numbers = list(map(float, tokens))
    if not math.isfinite(sum(numbers)):
        raise ValueError("a number is not finite")
    return numbers


def _parse_strings(tokens: list[str]) -> list[str]:
    text = "\0".join(tokens)
    strings = text[1:-1].split('"\0"')  # removes the enclosing quotes of all tokens in one pass
    if len(strings) != len(tokens) or len(text) < 2 or not text[0] == text[-1] == '"':
        return list(map(_parse_string, tokens))
    if text.count('"') == 2 * len(tokens):
        return strings
    return [_parse_string(f'"{string}"') if '"' in string else string for string in strings]


def _parse_string(token: str) -> str:
    content = token[1:-1]
    if len(token) < 2 or token[0] != '"' or token[-1] != '"' or '"' in content.replace('""', ""):
        raise ValueError("a string must be enclosed in quotes, and each quote inside it must be doubled")
    return content.replace('""', '"')


_WRITER = TierWriter("textgrid", ".TextGrid", load_textgrid, format_textgrid)
write, files, check_replaceable = _WRITER.write_file, _WRITER.iter_files, _WRITER.check_replaceable
