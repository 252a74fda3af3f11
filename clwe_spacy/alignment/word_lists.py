"""The vocabulary of a teacher-built table: reading words, and selecting those that get a row."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import partial

from rapidfuzz.distance import Indel

from clwe_spacy.core.errors import ClweError, PathLike, import_optional
from clwe_spacy.text.normalisation import normalize_lowercase
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.dictionary import read_lines
from clwe_spacy.vectors.frequency import list_frequent_words
from clwe_spacy.vectors.orthography import Orthography, get_rules

MIN_WORD_COUNT = 100  # the verdict is unreliable for fewer words
MAX_WORD_COUNT = 200_000  # later words of a corpus are mostly names and typing errors

_MAX_WORD_LENGTH = 30
_FORM_ROW_FRACTION = 1 / 3  # of the rows go to the most frequent forms, since stemming conflates unrelated words
_MIN_CLITIC_RANK = 500  # a more frequent word is never read as a clitic plus a base
_MAX_BASE_RANK_RATIO = 2  # a word is not read as a clitic plus a base whose rank is this many times its own
_MIN_LIST_LINE_FRACTION = 0.95  # of lines that are list entries, for a file to be a word list; the rest may be a header
_COUNTED_ENTRY = re.compile(r"(\D+?)[\s,;]+(\d+(?:\.\d+)?(?:e-?\d+)?)")
# Without a stemmer, a stem is the word without an ending, kept within these lengths.
_ENDING_LENGTH = 3
_MIN_STEM_LENGTH = 5
_MAX_STEM_LENGTH = 7


@dataclass(frozen=True)
class WordSelection:
    """`row_words` get a row each, in frequency order. `aliases` maps every other form to one of them."""

    row_words: list[str]
    aliases: dict[str, str]


def is_word(token: str) -> bool:
    """Return whether `token` starts with a letter and has only letters, combining marks and joiners."""
    return (
        token[:1].isalpha()
        and len(token) <= _MAX_WORD_LENGTH
        and all(unicodedata.category(character)[0] in "LM" or character in "'- \u200c\u200d" for character in token)
    )


def read_words(path: PathLike, lang: str) -> list[str]:
    """Return the distinct lower-case words in the file `path`, most frequent first.

    The file is plain text, or a list with one word a line and an optional count after it. Words with equal counts are
    ordered by wordfreq's list for `lang` if there is one, and otherwise as in the file.
    """
    orthography = Orthography(get_rules(lang))
    lines = [stripped for line in read_lines(path) if (stripped := line.strip())]
    entries = [
        (match[1], float(match[2])) if (match := _COUNTED_ENTRY.fullmatch(line)) else (line, 1) for line in lines
    ]
    entry_count = sum(is_word(entry) and entry.count(" ") < orthography.phrase_length for entry, _ in entries)
    if entry_count < _MIN_LIST_LINE_FRACTION * len(entries):
        entries = list(Counter(token for line in lines for token in split_words(line)).items())
    counts: dict[str, float] = {}
    for token, count in entries:
        if is_word(word := normalize_lowercase(token if token == token.lower() else orthography.normalize(token))):
            counts[word] = counts.get(word, 0) + count
    if len(counts) < MIN_WORD_COUNT:
        raise ClweError(f"expected at least {MIN_WORD_COUNT} distinct words, got {len(counts)}.", path)
    ranks = {word: rank for rank, word in enumerate(list_frequent_words(lang, MAX_WORD_COUNT))}
    return sorted(counts, key=lambda word: (-counts[word], ranks.get(word, len(ranks))))[:MAX_WORD_COUNT]


def _compute_stems(words: Sequence[str], lang: str, orthography: Orthography) -> Iterable[str]:
    library = import_optional("Stemmer", "sentence")
    try:
        return library.Stemmer(orthography.rules.get("stemmer", lang), 0).stemWords(words)
    except KeyError:
        return (
            word if " " in word else word[: max(_MIN_STEM_LENGTH, len(word) - _ENDING_LENGTH)][:_MAX_STEM_LENGTH]
            for word in words
        )


def _group_by_stem(words: Sequence[str], ranks: dict[str, int], lang: str) -> Iterable[list[str]]:
    """Return the lists of `words` that are forms of one word, each in frequency order. A negated form stays apart."""
    orthography = Orthography(get_rules(lang))
    stems = dict(zip(words, _compute_stems(words, lang, orthography), strict=True))
    groups: dict[tuple[str, bool], list[str]] = {}
    for rank, word in enumerate(words):
        max_base_rank = _MAX_BASE_RANK_RATIO * rank if rank >= _MIN_CLITIC_RANK else 0
        bases = (base for base in orthography.strip_affixes(word) if ranks.get(base, max_base_rank) < max_base_rank)
        stems[word] = stems[next(bases, word)]
        groups.setdefault((stems[word], orthography.is_negated(word)), []).append(word)
    return groups.values()


def select_words(
    words: Sequence[str], lang: str, max_rows: int, required_words: Set[str] = frozenset()
) -> WordSelection:
    """Give rows to the `max_rows` most frequent stems of `words`, which are in frequency order, and alias other forms.

    The most frequent forms and each of `required_words` get a row too. If there are at most `max_rows` words, all
    do. A word whose stem has no row is dropped.
    """
    if len(words) <= max_rows:
        return WordSelection(list(words), {})
    ranks = {word: rank for rank, word in enumerate(words)}
    frequencies: dict[str, float] = defaultdict(float)  # of each candidate for a row, with its aliases, by Zipf's law
    aliases = {}
    for forms in _group_by_stem(words, ranks, lang):
        heads = [form for form in forms if ranks[form] < _FORM_ROW_FRACTION * max_rows or form in required_words]
        heads = heads or forms[:1]
        for form in forms:
            if form not in heads:
                aliases[form] = max(heads, key=partial(Indel.normalized_similarity, form))
            frequencies[aliases.get(form, form)] += 1 / (ranks[form] + 1)
    candidates = sorted(frequencies, key=frequencies.__getitem__, reverse=True)
    row_words = dict.fromkeys(word for rank, word in enumerate(candidates) if rank < max_rows or word in required_words)
    return WordSelection(list(row_words), {word: head for word, head in aliases.items() if head in row_words})
