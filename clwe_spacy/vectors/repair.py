"""Find a row for an out-of-vocabulary word: typing errors, missing accents, unlisted inflections and compounds."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache, cached_property
from itertools import islice

import numpy as np
import orjson

from clwe_spacy.storage.artifact import Files, as_byte_array
from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.index import ALIAS, WordIndex
from clwe_spacy.vectors.table import UNKNOWN_ROW

COMMON_WORDS_FILE = "common.json"  # optional in a table; it saves about 10 ms for each language of a job

_MIN_WORD_LENGTH = 3  # shorter words are never repaired
_MAX_WORD_LENGTH = 40  # bounds the work for one word
_MIN_TRANSPOSITION_LENGTH = 4  # most permutations of fewer letters are a word or an abbreviation
_MIN_EDIT_LENGTH = 5  # a shorter word is within one edit of too many others
_EDIT_CANDIDATE_ROWS = 12_000  # a misspelling is matched against these most frequent rows only
_MIN_STEM_LENGTH = 5
_MAX_ENDING_LENGTH = 3
_MAX_FORMS_PER_STEM = 8  # keys read from the trie
_NEGATING_MODIFIERS = ("anti", "nicht", "niet", "ikke", "icke")  # other negating prefixes are too short for a part
_MIN_COMPOUND_PART_LENGTH = 4
_MAX_INTERFIX_LENGTH = 2  # letters between the parts of a compound, such as the "s" of "Lieferungszeit"

_ELONGATION = re.compile(r"(.)\1\1+")
_PRIVATIVE_SUFFIX = re.compile(r"(?:less|loos|l[oøö]s|t[oö]n|fre[ei]|fri|vrij)\w{0,2}$")  # negates the stem
# Only vowels count, since a German compound can have three equal consonants.
ELONGATED_VOWEL = re.compile("aaa|eee|iii|ooo|uuu|AAA|EEE|III|OOO|UUU")
_UMLAUT_DIGRAPHS = {"ae": "ä", "oe": "ö", "ue": "ü"}


def _group_common_words(index: WordIndex) -> dict[str, dict[str, int]]:
    """Return the row of each frequent unaccented word, grouped by first letter and length, as in "t8"."""
    names = [name if name.isalpha() else "" for name in index.list_names(_EDIT_CANDIDATE_ROWS)]
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for row, word in enumerate(strip_accents("\n".join(names)).split("\n")):
        if word:
            groups[f"{word[0]}{len(word)}"].setdefault(word, row)
    return groups


def build_common_words_file(index: WordIndex) -> np.ndarray:
    """Return the content of COMMON_WORDS_FILE for `index`."""
    return as_byte_array(orjson.dumps(_group_common_words(index)))


@cache
def _load_edit_distance() -> Callable[..., int]:
    """Return the optimal string alignment distance. Many jobs never need the import."""
    from rapidfuzz.distance.OSA import distance

    return distance


def _find_lines_within_one_edit(word: str, lines: str) -> list[str]:
    """Return the words of `lines` that are within one edit of `word`. `lines` starts and ends with a line break.

    One edit leaves either the letters before the middle one or those after it intact, so two substring searches find
    all candidates.
    """
    middle = len(word) // 2
    head, tail = word[:middle], word[middle + 1 :]
    candidates = [head + rest.partition("\n")[0] for rest in lines.split(f"\n{head}")[1:]]
    candidates += [start.rpartition("\n")[2] + tail for start in lines.split(f"{tail}\n")[:-1]]
    if not candidates:
        return []
    compute_distance = _load_edit_distance()
    return [candidate for candidate in candidates if compute_distance(word, candidate) <= 1]


def _generate_respellings(word: str) -> list[str]:
    """Return `word`, and its forms without elongation ("looove"), with "ae" as "ä", and with one transposition."""
    forms = [word]
    if _ELONGATION.search(word):
        forms += [_ELONGATION.sub(r"\1\1", word), _ELONGATION.sub(r"\1", word)]
    if word[-1] == word[-2]:
        forms.append(word[:-1])
    forms += [word.replace(digraph, umlaut) for digraph, umlaut in _UMLAUT_DIGRAPHS.items() if digraph in word]
    if len(word) >= _MIN_TRANSPOSITION_LENGTH:
        forms += [word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1)]
    return forms


class Repairer:
    """Matches unknown words against `index`, the vocabulary of the table with `files`."""

    def __init__(self, index: WordIndex, files: Files) -> None:
        self._index, self._files = index, files
        self._candidate_lines: dict[tuple[str, int], str] = {}  # by the first letter and the length of a word

    def find_row(self, word: str) -> int:
        """Return the row from the most reliable repair of `word` that succeeds, or UNKNOWN_ROW."""
        if not (_MIN_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH and word.isalpha()):
            return UNKNOWN_ROW
        word, index = unicodedata.normalize("NFKC", word).lower(), self._index
        respelling_keys = index.find_exact_keys(_generate_respellings(word))
        if not (keys := [key for key in respelling_keys if index.kind_view[key] != ALIAS]):
            if (row := self._find_row_within_one_edit(word)) != UNKNOWN_ROW:
                return row
            keys = respelling_keys or index.find_exact_keys(
                self._find_inflections(word) or self._find_compound_head(word)
            )
        return min(map(index.row_view.__getitem__, keys), default=UNKNOWN_ROW)

    @cached_property
    def _common_words(self) -> dict[str, dict[str, int]]:
        if COMMON_WORDS_FILE in self._files:
            return orjson.loads(self._files[COMMON_WORDS_FILE].data)
        return _group_common_words(self._index)

    def _find_row_within_one_edit(self, word: str) -> int:
        """Return the row of a frequent word that differs from `word` in accents, or else also by one edit.

        The first letter must match, so that "atypical" is not read as "typical". An omitted letter is the likeliest
        error, so a longer candidate wins: "usless" is "useless", not "unless".
        """
        word = strip_accents(_ELONGATION.sub(r"\1", word) if _ELONGATION.search(word) else word)
        groups, initial, length = self._common_words, word[:1], len(word)
        equal_rows = groups.get(f"{initial}{length}", {})
        if word in equal_rows or length < _MIN_EDIT_LENGTH:
            return equal_rows.get(word, UNKNOWN_ROW)
        shorter_rows, longer_rows = groups.get(f"{initial}{length - 1}", {}), groups.get(f"{initial}{length + 1}", {})
        if (lines := self._candidate_lines.get((initial, length))) is None:
            lines = "\n".join(["", *shorter_rows, *equal_rows, *longer_rows, ""])
            self._candidate_lines[initial, length] = lines
        if not (matches := _find_lines_within_one_edit(word, lines)):
            return UNKNOWN_ROW
        rows = [longer_rows[match] for match in matches if match in longer_rows]
        rows = rows or [equal_rows.get(match, shorter_rows.get(match, UNKNOWN_ROW)) for match in matches]
        return min(rows)

    def _find_inflections(self, word: str) -> list[str]:
        """Return the known words that share the longest stem with `word` and differ from it by a short ending."""
        for length in range(len(word), max(len(word) - _MAX_ENDING_LENGTH, _MIN_STEM_LENGTH) - 1, -1):
            forms = islice(self._index.trie.iterkeys(word[:length]), _MAX_FORMS_PER_STEM)
            if inflections := [form for form in forms if len(form) <= length + _MAX_ENDING_LENGTH]:
                is_privative = bool(_PRIVATIVE_SUFFIX.search(word))
                return [form for form in inflections if bool(_PRIVATIVE_SUFFIX.search(form)) == is_privative]
        return []

    def _find_compound_head(self, word: str) -> list[str]:
        """Return the longest suffix of `word` that is a row's name and follows a known word, as a list of 0 or 1."""
        if word.startswith(_NEGATING_MODIFIERS):
            return []
        lengths = [len(part) for part in self._index.trie.prefixes(word) if len(part) >= _MIN_COMPOUND_PART_LENGTH]
        for start in sorted({length + interfix for length in lengths for interfix in range(_MAX_INTERFIX_LENGTH + 1)}):
            if len(head := word[start:]) >= _MIN_COMPOUND_PART_LENGTH and self._index.is_row_name(head):
                return [] if _PRIVATIVE_SUFFIX.match(head) else [head]
        return []
