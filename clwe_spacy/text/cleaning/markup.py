"""Edits that remove HTML, entities, forum and chat mark-up, and invisible characters."""

import html
import re
from html.parser import HTMLParser

from clwe_spacy.text.cleaning.edits import Edit, Edits

# The semicolon is required, unlike in HTML, so that "R&D" and "?a=1&copy=2" stay. "&amp;#39;" was escaped twice.
_ENTITY = re.compile(r"&(?:amp;){0,3}(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,31};)")

_JOINING_SCRIPTS = "\u0600-\u06ff\u0900-\u0dff"  # Arabic and Indic letters, whose spelling includes the joiners
_EMOJI = "\u2190-\u2bff\ufe0f\U0001f000-\U0001faff"
_INVISIBLE = re.compile("[\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]+")
_MEANINGFUL_INVISIBLE = re.compile(
    f"(?<=[{_JOINING_SCRIPTS}])[\u200c\u200d](?=[^\\s])"
    f"|(?<=[{_EMOJI}])\u200d(?=[{_EMOJI}])"
    "|(?<=\U0001f3f4)[\U000e0020-\U000e007f]{1,8}"  # the flag of a region
)

_BLOCK_TAG_NAMES = """address article aside blockquote body br center dd div dl dt footer h1 h2 h3 h4 h5 h6 head
header hr html li main nav ol p pre section table tbody td tfoot th thead tr ul"""
_INLINE_TAG_NAMES = """a abbr b big button cite code col colgroup del em font i img ins label link mark meta o:p s small
span strike strong sub sup tt u wbr"""
_BLOCK_TAGS = frozenset(_BLOCK_TAG_NAMES.split())
_INLINE_TAGS = frozenset(_INLINE_TAG_NAMES.split())
_HIDDEN_TAGS = frozenset(("script", "style", "title", "xml"))
_TAG = re.compile(r"<(/?)([A-Za-z][A-Za-z0-9:]*+)(?:\s*+/?|\s[^<>=]*+=[^<>]*+)>|<!(?:--|\[|(?i:doctype))|<\?xml")
# One of these shows that a text is HTML, and does not merely mention a tag or compare values.
_HTML_EVIDENCE = re.compile(r"<(?:/[a-z][a-z0-9:]*+>|(?:br|hr|p|li)\s*+/?>|[a-z]++\s++[a-z-]++=[\"']|!--)", re.I)
_MASKED_CHARACTERS = str.maketrans("<&\n", "   ")

_BBCODE_TAG = r"\[/?(?i:b|i|u|url|color|size|font|center|list|code|spoiler)(?:=[^\[\]\n]*+)?\]"
_LIGHT_MARKUP = re.compile(
    "|".join(
        [
            r"!?\[(?P<label>[^\[\]\n]*+)\]\((?:https?://|mailto:)[^\s()\[\]]*+\)",  # a Markdown link or image
            r"<(?:https?://|mailto:|[@#!])[^\s<>|]++(?:\|(?P<chat_label>[^<>\n]*+))?>",  # a link or mention in chat
            r"\*\*(?<![\w*]\*\*)(?P<bold>[^\W_][^*\n]*+)\*\*(?![\w*])",
            r"\[(?:cid|image):[^\[\]\n]*+\]",  # an inline image of a plain-text mail
            r"\{(?:color(?::#?\w++)?|code(?::\w++)?|noformat)\}",  # Jira
        ]
    )
)
_LIGHT_MARKUP_OR_BBCODE = re.compile(f"{_LIGHT_MARKUP.pattern}|{_BBCODE_TAG}")


def find_entity_edits(text: str) -> Edits:
    """Return edits that decode the HTML entities in `text`."""
    if "&" not in text:
        return ()
    return [(*match.span(), _decode_entity(match[1])) for match in _ENTITY.finditer(text)]


def _decode_entity(name: str) -> str:
    entity = f"&{name}"
    decoded = html.unescape(entity)
    is_prefix_match = len(decoded) > 1 and decoded.endswith(";")  # "&notes;" is not "&not" and "es;"
    return entity if is_prefix_match else decoded


def find_invisible_edits(text: str) -> Edits:
    """Return edits that delete invisible characters, except joiners that are part of a word or an emoji."""
    if text.isascii():
        return ()
    is_latin_1 = len(text.encode("latin-1", "ignore")) == len(text)  # its only invisible character is the soft hyphen
    is_visible = "\xad" not in text if is_latin_1 else text.replace("\n", " ").isprintable()
    if is_visible:
        return ()
    edits = []
    for match in _INVISIBLE.finditer(text):
        start, end = match.span()
        if meaningful := _MEANINGFUL_INVISIBLE.match(text, start):
            start = meaningful.end()
        if start < end:
            edits.append((start, end, ""))
    return edits


def find_markup_edits(text: str) -> Edits:
    """Return edits that reduce Markdown, BBCode, Jira and chat mark-up to the text that it displays."""
    if not ("[" in text or "<" in text or "*" in text or "{" in text):
        return ()
    edits: list[Edit] = []
    for match in (_LIGHT_MARKUP_OR_BBCODE if "[/" in text else _LIGHT_MARKUP).finditer(text):
        if group := match.lastgroup:
            edits += (match.start(), match.start(group), ""), (match.end(group), match.end(), "")
        else:
            edits.append((*match.span(), ""))
    return edits


def find_html_edits(text: str) -> Edits:
    """Return edits that reduce HTML to its text. Blocks become lines, and a blockquote's lines begin with `> `."""
    if "<" not in text or not _HTML_EVIDENCE.search(text):
        return ()
    parser = _TextRangeParser(text)
    parser.feed(_mask_non_markup(text))
    parser.close()
    parser.add_text_range(len(text), len(text))
    return parser.edits


def _mask_non_markup(text: str) -> str:
    """Return `text` as one line of equal length, in which `<` only opens known tags and terminated comments.

    An HTML parser would otherwise discard `<ana@example.com>`, and everything after `x <y` or an unclosed `<style>`.
    """
    masked = list(text.translate(_MASKED_CHARACTERS))
    tags = list(_TAG.finditer(text))
    last_end_tags = {tag[2].lower(): tag.start() for tag in tags if tag[1]}
    last_comment_end, last_tag_end = text.rfind("-->"), text.rfind(">")
    for tag in tags:
        name = (tag[2] or "").lower()
        if not name:
            is_markup = tag.start() < (last_comment_end if tag[0] == "<!--" else last_tag_end)
        elif name in _HIDDEN_TAGS:
            is_markup = tag.start() <= last_end_tags.get(name, -1)
        else:
            is_markup = name in _BLOCK_TAGS or name in _INLINE_TAGS
        if is_markup:
            masked[tag.start()] = "<"
    return "".join(masked)


class _TextRangeParser(HTMLParser):
    """Collects in `edits` the replacement of every range of `text` that is not displayed."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.edits: list[Edit] = []
        self._text = text
        self._position = 0
        self._quote_depth = 0
        self._is_hidden = False
        self._has_line_break = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._has_line_break |= tag in _BLOCK_TAGS
        self._is_hidden |= tag in _HIDDEN_TAGS
        self._quote_depth += tag == "blockquote"

    def handle_endtag(self, tag: str) -> None:
        self._has_line_break |= tag in _BLOCK_TAGS
        self._is_hidden &= tag not in _HIDDEN_TAGS
        self._quote_depth -= tag == "blockquote" and self._quote_depth > 0

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            _, start = self.getpos()
            self.add_text_range(start, start + len(data))

    def add_text_range(self, start: int, end: int) -> None:
        """Record that `text[start:end]` is displayed, and that the range since the previous call is not."""
        line_break = "\n> " if self._quote_depth else "\n"
        if start > self._position:
            self.edits.append((self._position, start, line_break if self._has_line_break and start < end else ""))
        if self._quote_depth:
            self.edits += [(index, index + 1, line_break) for index in range(start, end) if self._text[index] == "\n"]
        self._position, self._has_line_break = end, False
