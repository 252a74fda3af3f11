r"""Praat's backslash trigraphs, with which older files spell letters in ASCII: ``tr\e`s`` is "très"."""

import re
from unicodedata import normalize

# For each accent: its sign, its combining character, and the letters for which Praat defines it.
_ACCENTS = (
    ("'", "\u0301", "aceinosuyz"),
    ("`", "\u0300", "aeiou"),
    ("^", "\u0302", "aeiou"),
    ('"', "\u0308", "aeiouy"),
    ("~", "\u0303", "ano"),
    (",", "\u0327", "c"),
    ("<", "\u030c", "cdegnrstz"),
    (";", "\u0328", "ae"),
    (":", "\u030b", "ou"),
    ("!", "\u0307", "z"),
)
# Each item is a two-character name followed by its character.
_CASED_LETTERS = (
    "aeæ aoå uoů o/ø l/ł d-đ thþ "
    "alα beβ gaγ deδ epε zeζ etη teθ ioι kaκ laλ muμ nuν xiξ onο piπ roρ siσ taτ upυ fiφ ciχ psψ omω"
)
_SIGNS = "ssß oeœ dhð s2ς a_ª o_º ?d¿ !d¡ <<« >>» \"l“ \"r” 'a' --– eu€ Lp£ dg° bs\\"
_PHONETIC_SYMBOLS = (
    "abɒ asɑ atɐ ctɔ efɛ erɜ swə srɚ icɪ i-ɨ hsʊ u-ʉ o-ɵ vtʌ ycʏ mtɯ rhɤ Oeɶ ngŋ njɲ mjɱ shʃ zhʒ tfθ cfχ gfɣ gsɡ "
    "riʁ rtɹ rcʀ fhɾ htɥ h^ɦ h-ħ ccɕ zcʑ jcʝ l~ɫ l-ɬ ytʎ wtʍ vsʋ ffɸ bfβ s.ʂ z.ʐ t.ʈ d.ɖ n.ɳ ?gʔ 9eʕ tSʧ tsʦ "
    ":fː .fˑ '1ˈ '2ˌ ^hʰ ^jʲ ^wʷ ~^\u0303 |v\u0329 nv\u032f"
)
_TRIGRAPH = re.compile(r"\\(..)")


def _build_character_table() -> dict[str, str]:
    lower_case = {item[:2]: item[2] for item in _CASED_LETTERS.split()}
    for sign, accent, letters in _ACCENTS:
        lower_case |= {letter + sign: normalize("NFC", letter + accent) for letter in letters}
    upper_case = {name.capitalize(): letter.upper() for name, letter in lower_case.items()}
    return lower_case | upper_case | {item[:2]: item[2] for item in f"{_SIGNS} {_PHONETIC_SYMBOLS}".split()}


TRIGRAPH_CHARACTERS = _build_character_table()


def decode_trigraphs(text: str) -> str:
    """Return `text` with each trigraph replaced by its character. Other backslashes are unchanged."""
    return _TRIGRAPH.sub(lambda match: TRIGRAPH_CHARACTERS.get(match[1], match[0]), text) if "\\" in text else text


def escape_trigraphs(text: str) -> str:
    """Return the spelling that Praat displays as `text`."""
    return text if decode_trigraphs(text) == text else text.replace("\\", r"\bs")
