"""Affixes that negate a word. A negated word must not share the row of its base."""

from collections.abc import Container

PREFIXES = {
    "ca": "in im il ir des mal",
    "da": "u mis",
    "de": "un miss",
    "el": "α αν δυσ",
    "en": "un in im il ir dis mis non non-",
    "es": "in im i ir des dis mal",
    "fi": "epä",
    "fr": "in im il ir dé dés dis mal mé",
    "hr": "ne bez bes",
    "it": "in im il ir dis mal s",
    "ja": "不 無 非 未",
    "ko": "불 부 무 비",
    "lt": "ne nebe be",
    "mk": "не без бес",
    "nb": "u mis",
    "nl": "on mis wan",
    "pl": "nie bez",
    "pt": "in im i ir des mal",
    "ro": "ne in im dez des",
    "sl": "ne brez",
    "sv": "o miss",
    "zh": "不 无 非 没",
}
SUFFIXES = {
    "da": "løs løst løse",
    "de": "los slos lose losen loser loses slose slosen",
    "en": "less",
    "fi": "ton tön",
    "nb": "løs løst løse",
    "nl": "loos loze",
    "sv": "lös löst lösa",
}
AMBIGUOUS_PREFIXES = ("s", "i", "dé", "be", "α", "αν", "부", "비", "무")  # they often do not negate: scambio, démontrer
MIN_BASE_LENGTH = 4  # a shorter base mostly matches by chance
MIN_CJK_BASE_LENGTHS = {"ja": 2, "ko": 2, "zh": 2}


def find_negated_base(word: str, lang: str, vocabulary: Container[str], *, strict: bool = False) -> str | None:
    """Return the word of `vocabulary` that `word` appears to negate. With `strict`, ambiguous prefixes are ignored.

    A false positive, such as "inform", only gains a row.
    """
    prefixes = [prefix for prefix in PREFIXES[lang].split() if not (strict and prefix in AMBIGUOUS_PREFIXES)]
    bases = [word[len(prefix) :] for prefix in prefixes if word.startswith(prefix)]
    bases += [word[: -len(suffix)] for suffix in SUFFIXES.get(lang, "").split() if word.endswith(suffix)]
    min_length = MIN_CJK_BASE_LENGTHS.get(lang, MIN_BASE_LENGTH)
    return next((base for base in bases if len(base) >= min_length and base in vocabulary), None)
