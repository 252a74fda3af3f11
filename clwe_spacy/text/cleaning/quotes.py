"""Edits that remove quoted replies and mail headers.

Attribution lines and header blocks are recognised mainly by dates, times and addresses, which all languages share.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from clwe_spacy.text.cleaning.edits import Edit, Edits, apply_edits

FORWARD_MARKER = "\f"  # white space that replaces the title of a forwarded message
_MAX_ATTRIBUTION_CHARACTERS = 200  # a date, a display name and an address
_MAX_DATE_PREFIX_CHARACTERS = 45  # from the start of an attribution to its year or time
_MAX_HEADER_CHARACTERS = 600  # from one header's name to the next; a list of recipients can be long
_MAX_TITLE_CHARACTERS = 80  # "Begin forwarded message:" and a rule
_MIN_HEADER_COUNT = 3  # "From: London To: Paris" is not a header block

_COLON_CUE = re.compile(r":(?:(?<=\d:)\d\d|\s*+>)")  # a time of day, or the end of an attribution
_TIME = re.compile(r"(?<!\d)\d\d?(?::|h)\d\d(?!\d)")
_DATE = re.compile(r"(?<!\d)(?:(?:19|20)\d\d|\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?)(?!\d)")
_ADDRESS = re.compile(r"@(?<=\w@)[\w-]++\.\w")
_ATTRIBUTION_END = re.compile(r"[:：](?<![0-9]:(?=[0-9]))(?!//)(?<!mailto:)")
_SENTENCE_END = re.compile(r"(?:[!?]|(?<=[^\W\d]{5})\.)\s+|[。！？]")
_QUOTED_LINE = re.compile(r"^[ \t]*+>(?![_.:=<-])[^\n]*+\n?", re.MULTILINE)
_QUOTE_PREFIX = re.compile(r"\s*+>")
_COMPARISON = re.compile(r"\s*+>\s*+[$€£]?\d")
_QUOTE_TAG = re.compile(r"\[quote(?:[= ][^\[\]\n]*+)?\]|(\[/quote\])|(\{quote\})", re.IGNORECASE)
_CONTENT = re.compile(r"[^\s>_=*-]")


@dataclass(frozen=True)
class _Patterns:
    verb: re.Pattern[str]  # "wrote"
    date_prefix: re.Pattern[str]  # "On"
    header: re.Pattern[str]  # the group `sender`, `subject` or `other` holds the header's name
    separator: re.Pattern[str]  # the group `forwarded` is set if the message below is not a reply's original
    forwarded_phrase: re.Pattern[str]
    forwarded_title: re.Pattern[str]  # matches only at the end of the searched range


@cache
def _load_patterns() -> _Patterns:
    table = tomllib.loads(files(__package__).joinpath("quotes.toml").read_text(encoding="utf-8"))
    terms = {key: "|".join(re.escape(term.strip()) for term in value.split(",")) for key, value in table.items()}
    names = "|".join(f"(?P<{key}>{terms[f'{key}_headers']})" for key in ("sender", "subject", "other"))
    titles = f"(?P<forwarded>{terms['forwarded_titles']})|{terms['original_titles']}"
    return _Patterns(
        verb=re.compile(terms["verbs"], re.IGNORECASE),
        date_prefix=re.compile(rf"\b(?:{terms['date_prefixes']})\s"),
        header=re.compile(rf"(?<!\w)(?:{names})\*?\s?[:：]", re.IGNORECASE),
        separator=re.compile(rf"--(?<!---)-*+ ?(?i:{titles}) ?--++"),
        forwarded_phrase=re.compile(terms["forwarded_titles"], re.IGNORECASE),
        forwarded_title=re.compile(rf"(?:{terms['forwarded_titles']})[\s:*-]*+\Z", re.IGNORECASE),
    )


def find_quote_edits(text: str) -> Edits:
    """Return edits that delete the quoted messages in `text`, unless it has no other content."""
    ranges: list[tuple[int, int]] = []
    if "-" in text and "---" in text:
        for separator in _load_patterns().separator.finditer(text):
            ranges.append(separator.span() if separator["forwarded"] else (separator.start(), len(text)))
    if (":" in text or "：" in text) and (_COLON_CUE.search(text) or ("@" in text and _ADDRESS.search(text))):
        ranges += _find_attributions(text)
        if text.count(":") + text.count("：") >= _MIN_HEADER_COUNT:
            ranges += _find_header_blocks(text)
    if ">" in text:
        ranges += _find_quoted_lines(text, {end for _, end in ranges})
    if ("[" in text and "[/" in text) or "{" in text:
        ranges += _find_quote_tags(text)
    if not ranges:
        return ()
    edits: list[Edit] = []
    for start, end in sorted(ranges):
        if edits and not text[edits[-1][1] : start].strip():
            edits[-1] = edits[-1][0], max(end, edits[-1][1]), ""
        else:
            edits.append((start, end, ""))
    has_title = _load_patterns().forwarded_phrase.search
    edits = [(start, end, FORWARD_MARKER if has_title(text, start, end) else "") for start, end, _ in edits]
    if not text[edits[-1][1] :].strip():
        edits[-1] = len(text[: edits[-1][0]].rstrip()), len(text), ""
    return edits if _CONTENT.search(apply_edits(text, edits)) else ()


def _find_quoted_lines(text: str, attribution_ends: set[int]) -> Iterator[tuple[int, int]]:
    """Yield lines that begin with `>`, except comparisons and the items of a list that a colon introduces."""
    previous_end, is_quote = -1, False
    for line in _QUOTED_LINE.finditer(text):
        start = line.start()
        if start != previous_end:
            preceding = text[max(previous_end, 0) : start].rstrip()
            is_attributed = max(previous_end, 0) + len(preceding) in attribution_ends
            is_quote = is_attributed or not (preceding.endswith(":") or _COMPARISON.match(line[0]))
        previous_end = line.end()
        if is_quote:
            yield line.span()


def _find_quote_tags(text: str) -> Iterator[tuple[int, int]]:
    """Yield the closed `[quote]` elements of BBCode and `{quote}` elements of Jira."""
    starts: list[int] = []
    for tag in _QUOTE_TAG.finditer(text):
        if starts and (tag[1] or tag[2]):
            yield starts.pop(), tag.end()
        elif not tag[1]:
            starts.append(tag.start())


def _find_attributions(text: str) -> Iterator[tuple[int, int]]:
    """Yield each "On DATE, NAME wrote:", and with it the rest of `text` if the quotation has no `>` prefixes."""
    patterns, previous_end = _load_patterns(), 0
    for colon in _ATTRIBUTION_END.finditer(text):
        end = colon.end()
        window_start = max(previous_end, end - _MAX_ATTRIBUTION_CHARACTERS)
        previous_end = end
        start = max(text.rfind("\n", window_start, end) + 1, window_start)
        if start > window_start and not _DATE.search(text, start, end):  # mail clients wrap long attributions
            wrapped_start = max(text.rfind("\n", window_start, start - 1) + 1, window_start)
            if _DATE.search(text, wrapped_start, start) and _TIME.search(text, wrapped_start, start):
                start = wrapped_start
        date, time, address = (pattern.search(text, start, end) for pattern in (_DATE, _TIME, _ADDRESS))
        prefix = _QUOTE_PREFIX.match(text, end)
        if not (date or time or address or prefix):
            continue
        has_verb = bool(patterns.verb.search(text, start, end)) or text.endswith(">", start, colon.start())
        has_prefixed_lines = bool(prefix and "\n" in prefix[0])
        is_certain = has_verb and bool(date or time) and bool(address or (date and time) or prefix)
        if not (is_certain or (has_prefixed_lines and (has_verb or (date and time)))):
            continue
        if dates := [match.start() for match in (date, time) if match]:
            start = _find_attribution_start(text, start, min(dates))
        if has_prefixed_lines or text.startswith(">", start):
            yield start, end
        else:
            yield start, len(text)
            return


def _find_attribution_start(text: str, line_start: int, date_start: int) -> int:
    """Return where an attribution begins. Content precedes it on its line if the line breaks were lost."""
    window_start = max(line_start, date_start - _MAX_DATE_PREFIX_CHARACTERS)
    starts = [match.start() for match in _load_patterns().date_prefix.finditer(text, window_start, date_start)]
    starts += [match.end() for match in _SENTENCE_END.finditer(text, window_start, date_start)]
    if line_start == window_start and text.endswith("\n", 0, line_start):
        return line_start
    return max(starts, default=date_start)


def _find_header_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Yield everything from the headers of a quoted message on, and the headers of a forwarded or topmost one."""
    first_content = _CONTENT.search(text)
    for block in _group_headers(text):
        start = block[0].start()
        title = _load_patterns().forwarded_title.search(text, max(0, start - _MAX_TITLE_CHARACTERS), start)
        if title:
            yield title.span()
        if title or (first_content and start == first_content.start()):
            yield from _find_header_fields(text, block)
        else:
            rule_start = len(text[:start].rstrip().rstrip("_-*"))  # Outlook draws a rule above the headers
            yield rule_start, len(text)
            return


def _group_headers(text: str) -> Iterator[list[re.Match[str]]]:
    """Yield the header names of each block that has a sender, and a subject or an address."""
    blocks: list[list[re.Match[str]]] = []
    for header in _load_patterns().header.finditer(text):
        if header.lastgroup == "sender":
            blocks.append([header])
        elif blocks and header.start() - blocks[-1][-1].end() < _MAX_HEADER_CHARACTERS:
            blocks[-1].append(header)
    for block in blocks:
        has_subject = any(header.lastgroup == "subject" for header in block)
        if len(block) >= _MIN_HEADER_COUNT and (has_subject or _ADDRESS.search(text, block[0].end(), block[1].start())):
            yield block


def _find_header_fields(text: str, block: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """Yield the fields of `block`, except the subject's value, which is content."""
    for header in block:
        line_end = text.find("\n", header.end(), header.end() + _MAX_HEADER_CHARACTERS)
        is_own_line = line_end >= 0 and (header.start() == 0 or text[header.start() - 1] == "\n")
        yield header.start(), line_end + 1 if is_own_line and header.lastgroup != "subject" else header.end()
