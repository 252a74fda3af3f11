"""The tokenizer: one regular expression for all languages.

No token contains whitespace, so a text can be split into chunks at whitespace first, and each chunk tokenized on its
own. A run of Chinese or Japanese characters is one token here; `text.segmentation` splits it into words.
"""

import re
from collections.abc import Sequence

# Python's \w excludes combining marks: accents, Hebrew and Arabic vowels, and those of Indic and Thai scripts.
_MARKS = (
    "\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed"
    "\u0900-\u0963\u0970-\u0dff\u0e31-\u0e4e\u3099\u309a"
)
# Persian and Indic scripts have zero-width joiners and non-joiners inside words.
_INNER_JOINER = "(?<=[\u0600-\u0dff])[\u200c\u200d](?=[\u0620-\u0dff])"
_LETTER = rf"(?:[^\W\d_]|[{_MARKS}])"
_LETTERS = rf"(?:[^\W\d_]++|[{_MARKS}]|{_INNER_JOINER})++"
_APOSTROPHE = "['’`´\x92]"  # U+0092 is the Windows-1252 apostrophe, decoded as Latin-1
_ENGLISH_CLITIC = rf"(?i:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|m|d|re|ve|ll))(?!\w)"
_ELISION = rf"(?i:[cdjlmnst]|(?:jus|lors|puis|quel|quoi)?qu|(?:de|a|ne|da|su|que)ll|un|quest|tutt|senz){_APOSTROPHE}"
_PICTOGRAPH = "[\u2190-\u2bff\u3030\u303d\U0001f000-\U0001faff]"
_EMOJI_MODIFIERS = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]*+"
# The soft hyphen, zero-width characters, direction marks and variation selectors.
_INVISIBLE = "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe0e\ufe0f\ufeff"
_MAX_JOINED_PARTS = 8  # of a hyphenated word or an emoji sequence

_TOKEN_PATTERN = re.compile(
    "|".join(
        [
            # The first two alternatives only accelerate the most frequent tokens.
            r'[,!?()"]|\.(?!\.)',
            r'[^\W\d_]++(?![^\s,!?)"])',
            r"(?:https?://|www\.)[!-~]++",
            r"(?<!\w)@[A-Za-z0-9_]++",
            r"(?<![\w.+-])[A-Za-z0-9][A-Za-z0-9_.+-]{0,63}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++",
            _ENGLISH_CLITIC,
            rf"{_ELISION}(?={_LETTER})(?!(?:s|m|d|re|ve|ll)(?!\w))",
            rf"[A-Za-z]{{1,6}}?(?=[nN]{_APOSTROPHE}[tT](?!\w))",  # the "do" of "don't"
            rf"{_LETTERS}(?:(?:-|(?!{_ENGLISH_CLITIC}){_APOSTROPHE}){_LETTERS}){{0,{_MAX_JOINED_PARTS}}}",
            r"\d++(?:[.,:]\d++){0,3}",
            r"(?:[:;=]'?-?(?:\)++|\(++|[\]\[DPpOo/|*]++)|</?3++|\^[_.-]?\^|-_+-|>_<)(?![A-Za-z0-9])",  # emoticons
            "[\U0001f1e6-\U0001f1ff]{2}",  # a flag
            rf"{_PICTOGRAPH}{_EMOJI_MODIFIERS}(?:\u200d{_PICTOGRAPH}{_EMOJI_MODIFIERS}){{0,{_MAX_JOINED_PARTS}}}",
            r"\.{2,}+",
            rf"[^\s{_INVISIBLE}]",
        ]
    )
)


def split_words(text: str) -> list[str]:
    """Return the words, numbers, punctuation, links, emoticons and emoji of `text`, as they are spelled there.

    >>> split_words("I don't know l'été :-)")
    ['I', 'do', "n't", 'know', "l'", 'été', ':-)']
    """
    return _TOKEN_PATTERN.findall(text)


def split_chunk(chunk: str) -> Sequence[str]:
    """Return `split_words(chunk)`. It is faster for the strings that `str.split` yields."""
    if chunk.isalpha():
        return (chunk,)
    if chunk.endswith((",", ".")) and chunk[:-1].isalpha():
        return chunk[:-1], chunk[-1]
    return _TOKEN_PATTERN.findall(chunk)


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end offset of each token of `split_words(text)`."""
    return [match.span() for match in _TOKEN_PATTERN.finditer(text)]
