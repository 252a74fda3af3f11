"""Assigns pseudonyms, and finds the strings that they replace in time linear in the text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import count, product
from string import ascii_uppercase
from typing import NamedTuple

from clwe_spacy.corpus.pseudonymisation.contacts import MAIL_ADDRESS, PHONE_NUMBER

PERSON, MAIL, PHONE = KINDS = ("Person", "Mail", "Phone")
# A pseudonym has only letters, because several transcription conventions read a digit or a bracket as mark-up.
PSEUDONYM = re.compile(f"({'|'.join(KINDS)})[A-Z]+")

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # in these scripts, a name has no word boundary
_COMBINING = r"\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u0900-\u0963\u0980-\u0dff"
# A hexadecimal hash is one token, so that a name such as Ada is not found in it.
_TOKEN = re.compile(rf"(?=[a-f]{{0,15}}\d)[0-9a-f]{{12,}}|\d+|[,{_UNSPACED}]|(?:[^\W\d_{_UNSPACED}]|[{_COMBINING}])+")
_TOKEN_GAP = re.compile(r"[^\w/\\\[\]<>{}!?;:\n]{0,3}|_")  # between the tokens of one name
_NAME_PART_SEPARATOR = re.compile(rf"(?:[^\w'’{_COMBINING}]|_|(?<=[^\W\d]{{3}})\d+\b)+")
_DIGIT = re.compile(r"\d")
_HAN_NAME = re.compile(r"[\u3400-\u9fff]{3,4}")  # a surname and a given name without a space
_HANGUL_NAME = re.compile(r"[\uac00-\ud7af]{3,4}")
_CYRILLIC_NAME = re.compile(r"(?i)([\u0400-\u04ff]{2,}?)[аяйь]?")  # the group is the stem
_CYRILLIC_CASE_ENDINGS = "а я ы и і е у ю о ом ем ым ой ей ою".split()  # noqa: SIM905
_UMLAUT_TRANSLITERATION = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_ACCENT = re.compile(r"[\u0300-\u036f]")
_ANONYMOUS_NAME = re.compile(r"(?i)[a-z]|\d{1,6}|(?:speaker|spk|s)[ _#-]?\d{1,3}|speaker(?:[ _-][a-z])?")
_NON_NAME_PARTS = frozenset(
    """mr mrs ms miss dr prof herr frau mme mlle sr sra jr the and of van von der den de del da di du la le el al
    guest host participant speaker user he him she her they them""".split()  # noqa: SIM905
)
# Names and speaker codes that are also frequent words. They are replaced only where they have a capital letter.
_HOMOGRAPHS = frozenset(
    """will may mark bill rose grace hope joy faith sue pat rob art ray dawn summer april june young long white black
    brown green king page cook love man an so do he to me you ben rosa pierre blanc petit claire luz sol mar klein lang
    ernst chi mot fat par""".split()  # noqa: SIM905
)

_MAX_AMBIGUOUS_POSSESSIVE = 4  # letters; a lower-case word this short, such as "jobs", is seldom a name with an s
_MIN_HANDLE_LENGTH = 6  # letters; a shorter name without its separators, as "D'Ark", may be an ordinary word

_Key = tuple[str, ...]


class Replacement(NamedTuple):
    start: int
    end: int
    pseudonym: str


@lru_cache(maxsize=65_536)
def _fold_token(token: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFKD", token.casefold()))


def _make_name_key(name: str) -> _Key:
    return tuple(map(_fold_token, _TOKEN.findall(unicodedata.normalize("NFC", name))))


def _make_contact_key(contact: str) -> str:
    return contact.casefold() if "@" in contact else re.sub(r"\D", "", contact.replace("(0)", "")).lstrip("0")


def _split_name(name: str) -> list[str]:
    """Return the given names and surnames in `name`, without titles, roles, particles and initials."""
    parts = (part for part in _NAME_PART_SEPARATOR.split(name) if not part.isdigit())
    return [part for part in parts if len(part) > 1 and part.casefold() not in _NON_NAME_PARTS]


def _iter_variants(name: str) -> Iterator[str]:
    """Yield the strings by which a text can refer to `name`: its parts, their case forms, and handles."""
    parts = _split_name(name)
    for part in parts:
        yield from (part, part.translate(_UMLAUT_TRANSLITERATION))
        if _HAN_NAME.fullmatch(part):
            yield from (part[:2], part[-2:])
        elif _HANGUL_NAME.fullmatch(part):
            yield part[-2:]
        elif match := _CYRILLIC_NAME.fullmatch(part):
            yield from (match[1] + ending for ending in _CYRILLIC_CASE_ENDINGS)
    for words in [name, *parts] if len(parts) > 1 else parts:  # as in "@tomobrien" and "obrien77"
        if len(handle := "".join(filter(str.isalpha, words))) >= _MIN_HANDLE_LENGTH:
            yield handle


def _iter_pseudonyms(kind: str) -> Iterator[str]:
    return (kind + "".join(letters) for length in count(1) for letters in product(ascii_uppercase, repeat=length))


class PseudonymTable:
    """The pseudonym of each name, mail address and phone number. Case and accents are ignored.

    Args:
        mapping: The pseudonyms of an earlier run, by original string. `self.mapping` extends it.
        reserved: Pseudonyms that the input already contains, and that must not be assigned again.
    """

    def __init__(self, mapping: Mapping[str, str], reserved: Iterable[str] = ()) -> None:
        self.mapping = dict(mapping)
        self._reserved = {*reserved, *mapping.values()}
        self._generators = {kind: _iter_pseudonyms(kind) for kind in KINDS}
        self._names: dict[_Key, str] = {}
        self._prefixes: set[_Key] = set()  # of the keys of `_names`
        self._first_tokens: set[str] = set()  # of those keys, also with a possessive s
        self._suffixes: dict[_Key, str] = {}  # the signs after a name's last token, as in "Ann (Berlin)" or "Ann 🌻"
        self._contacts: dict[str, str] = {}
        for original, pseudonym in mapping.items():
            if pseudonym.startswith((MAIL, PHONE)):
                self._contacts[_make_contact_key(original)] = pseudonym
            else:
                self._set_name(original, pseudonym)

    def _assign_pseudonym(self, original: str, kind: str) -> str:
        self.mapping[original] = next(name for name in self._generators[kind] if name not in self._reserved)
        return self.mapping[original]

    def _set_name(self, name: str, pseudonym: str) -> None:
        key = _make_name_key(name)
        self._names[key] = pseudonym
        self._first_tokens.update(token + ending for token in key[:1] for ending in ("", "s"))
        self._suffixes[key] = _TOKEN.split(name)[-1]
        self._prefixes.update(key[:length] for length in range(1, len(key) + 1))

    def _is_new_name(self, name: str) -> bool:
        key = _make_name_key(name)
        is_anonymous = _ANONYMOUS_NAME.fullmatch(name) or PSEUDONYM.match(name)
        return bool(key) and not is_anonymous and key not in self._names

    def get_contact_pseudonym(self, contact: str) -> str:
        """Return the pseudonym of a mail address or phone number, and assign one on first use."""
        key = _make_contact_key(contact)
        if key not in self._contacts:
            self._contacts[key] = self._assign_pseudonym(contact, MAIL if "@" in contact else PHONE)
        return self._contacts[key]

    def add_names(self, names: Iterable[str], aliases: Iterable[tuple[str, str]] = ()) -> None:
        """Assign a pseudonym to each new one of `names`. A part of a name shares it, unless several names have it.

        `aliases` has pairs of a name and a further name of the same person, which gets the same pseudonym.
        """
        for name in filter(self._is_new_name, names):
            if contact := MAIL_ADDRESS.fullmatch(name) or PHONE_NUMBER.search(name):
                self._set_name(name, self.get_contact_pseudonym(contact[0]))
                if not any(map(str.isalpha, name.replace(contact[0], ""))):
                    continue
            self._set_name(name, self._assign_pseudonym(name, PERSON))
        for name, alias in aliases:
            if self._is_new_name(alias) and (pseudonym := self._names.get(_make_name_key(name))):
                self.mapping[alias] = pseudonym
                self._set_name(alias, pseudonym)
        owners: dict[_Key, dict[str, str]] = defaultdict(dict)
        for name, pseudonym in self.mapping.items():
            for part in () if pseudonym.startswith((MAIL, PHONE)) else filter(self._is_new_name, _iter_variants(name)):
                owners[_make_name_key(part)][pseudonym] = part
        for (pseudonym, part), *others in (parts.items() for parts in owners.values()):
            self._set_name(part, self._assign_pseudonym(part, PERSON) if others else pseudonym)

    def find_replacements(self, text: str, phone_pattern: re.Pattern[str], *, is_prose: bool) -> list[Replacement]:
        """Return the sorted, disjoint replacements in `text`. If `is_prose`, lower-case homographs are kept."""
        if "@" not in text and not _DIGIT.search(text):
            return list(self._find_names(text, 0, len(text), is_prose))
        replacements, start = [], 0
        for address in MAIL_ADDRESS.finditer(text) if "@" in text else ():
            replacements.append(Replacement(*address.span(), self.get_contact_pseudonym(address[0])))
        for gap_end, next_start in [*(item[:2] for item in replacements), (len(text), 0)]:
            for number in phone_pattern.finditer(text, start, gap_end):
                replacements += self._find_names(text, start, number.start(), is_prose)
                replacements.append(Replacement(*number.span(), self.get_contact_pseudonym(number[0])))
                start = number.end()
            replacements += self._find_names(text, start, gap_end, is_prose)
            start = next_start
        return sorted(replacements)

    def _find_names(self, text: str, start: int, end: int, is_prose: bool) -> Iterator[Replacement]:
        """Yield the longest name at each token of `text[start:end]`."""
        if self._first_tokens.isdisjoint(map(_fold_token, _TOKEN.findall(text, start, end))):
            return
        tokens = list(_TOKEN.finditer(text, start, end))
        for index, first_token in enumerate(tokens):
            if first_token.start() < start:
                continue
            key: _Key = ()
            longest = None
            for position in range(index, len(tokens)):
                token = tokens[position]
                if key and not _TOKEN_GAP.fullmatch(text, tokens[position - 1].end(), token.start()):
                    break
                key += (word := _fold_token(token[0]),)
                is_possessive = key not in self._names and word.endswith("s")  # as in German "Annas"
                name_key = (*key[:-1], word[:-1]) if is_possessive else key
                if name_key in self._names:
                    may_be_word = (is_possessive and len(word) <= _MAX_AMBIGUOUS_POSSESSIVE) or (
                        is_prose and name_key[0] in _HOMOGRAPHS
                    )
                    if not (may_be_word and len(key) == 1 and token[0].islower()):
                        name_end, suffix = token.end() - is_possessive, self._suffixes[name_key]
                        name_end += len(suffix) * text.startswith(suffix, name_end, end)
                        longest = Replacement(first_token.start(), name_end, self._names[name_key])
                if key not in self._prefixes:
                    break
            if longest:
                start = longest.end
                yield longest


def apply_replacements(text: str, replacements: Iterable[Replacement]) -> str:
    """Return `text` with the sorted, disjoint `replacements` applied."""
    pieces: list[str] = []
    offset = 0
    for start, end, pseudonym in replacements:
        pieces += (text[offset:start], pseudonym)
        offset = end
    return "".join([*pieces, text[offset:]])


def count_by_kind(pseudonyms: Iterable[str]) -> Counter[str]:
    """Return how many of `pseudonyms` each of `KINDS` has. A user's own pseudonym counts as a person's."""
    return Counter(next((kind for kind in KINDS if name.startswith(kind)), PERSON) for name in pseudonyms)
