"""English glosses of emoji and emoticons, for which word vector tables have no useful rows."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

_MAX_TOKEN_LENGTH = 40  # characters; a longer token is neither an emoji nor an emoticon
_FIRST_PICTOGRAPH = 0x2300  # symbols below it, such as © and °, are punctuation
_BOX_DRAWING_RANGE = range(0x2500, 0x2600)  # boxes, blocks and bullets
_REGIONAL_INDICATOR_RANGE = range(0x1F1E6, 0x1F200)
_EMOTICON_NOSE = re.compile(r"(?<=[:;='])-(?=.)|(?<=[()])-(?=[:;=])")
_REPEATED_CHARACTER = re.compile(r"(.)\1+")
# Words of Unicode character names that describe the glyph and not its subject.
_NAME_STOP_WORDS = re.compile(
    r"\b(a|and|of|with|in|on|for|the|at|to|face|sign|symbol|mark|black|white|heavy|large|medium|small|squared|emoji)\b"
)


@cache
def _load_glosses() -> dict[str, list[str]]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {token: gloss.split() for table in tables.values() for gloss, tokens in table.items() for token in tokens}


@cache
def _collect_first_characters() -> frozenset[str]:
    """Return the first characters of the listed emoticons, in both cases."""
    return frozenset(character for token in _load_glosses() for character in (token[0], token[0].upper())) | {"’"}


def get_emoji_gloss(token: str) -> list[str]:
    """Return English words whose mean vector represents the emoji or emoticon `token`; [] for any other token.

    Only the first character of an emoji counts, so skin tones are ignored.
    """
    if not token or len(token) > _MAX_TOKEN_LENGTH:
        return []
    glosses, first_character = _load_glosses(), token[0]
    # The category Cn covers emoji that are newer than this Python's Unicode database.
    if ord(first_character) >= _FIRST_PICTOGRAPH and unicodedata.category(first_character) in ("So", "Cn"):
        return list(glosses.get(first_character) or _derive_gloss_from_name(first_character))
    if first_character not in _collect_first_characters():
        return []
    emoticon = _EMOTICON_NOSE.sub("", token.lower().replace("’", "'"))
    return list(glosses.get(emoticon) or glosses.get(_REPEATED_CHARACTER.sub(r"\1", emoticon), []))


def _derive_gloss_from_name(character: str) -> list[str]:
    if ord(character) in _BOX_DRAWING_RANGE:
        return []
    if ord(character) in _REGIONAL_INDICATOR_RANGE:
        return ["flag", "country"]
    name = unicodedata.name(character, "").lower().replace("-", " ")
    return _NAME_STOP_WORDS.sub("", name).split()
