"""Parsing and encoding of candidate labels."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.text.decoding import decode_bytes
from clwe_spacy.text.label_names import normalize_label
from clwe_spacy.vectors.aligned import EXACT_MATCH, FREQUENT_WORD_COUNT, AlignedTable
from clwe_spacy.vectors.language_resolver import get_resolver

# Names, descriptions by name, comma-separated names, or the path of a TOML file of `label = "description"`.
CandidateLabels = Iterable[str] | Mapping[str, str] | PathLike

_NAME_SEPARATORS = re.compile(r"[\s_/|.:-]+|(?<=[a-z])(?=[A-Z])")  # as in "alarm/set_alarm" and "PlayMusic"
_LIST_SEPARATORS = re.compile("[,，、]")
_MAX_COMPOUND_LETTERS = 40  # splitting takes quadratic time
_MAX_PART_RANKS = {1: 0, 2: 200, 3: 3000}  # by letter count; most short strings are rare words or abbreviations


def parse_candidate_labels(candidate_labels: CandidateLabels) -> dict[str, str]:
    """Return the description of each of `candidate_labels`, in their order; an empty string if it has none."""
    path = None
    if isinstance(candidate_labels, os.PathLike) or (
        isinstance(candidate_labels, str) and candidate_labels.lower().endswith(".toml")
    ):
        path = Path(candidate_labels).expanduser()
        candidate_labels = _read_toml(path)
    elif isinstance(candidate_labels, str):
        candidate_labels = [name for name in _LIST_SEPARATORS.split(candidate_labels) if name.strip()]
    if isinstance(candidate_labels, Mapping):
        entries = list(candidate_labels.items())
    else:
        entries = [(name, "") for name in candidate_labels]
    descriptions: dict[str, str] = {}
    names_by_key: dict[str, str] = {}
    for name, description in entries:
        if not (isinstance(name, str) and name.strip()):
            raise ClweError(f"each of candidate_labels must be a non-empty string, got {name!r}.", path)
        if not isinstance(description, str):
            raise ClweError(f'expected {name} = "description" in candidate_labels, got {description!r:.60}.', path)
        if (key := normalize_label(name)) in names_by_key:
            raise ClweError(f"candidate_labels has the same label twice: {names_by_key[key]!r} and {name!r}.", path)
        names_by_key[key], descriptions[name.strip()] = name, description.strip()
    if len(descriptions) < 2:
        raise ClweError(
            f"candidate_labels needs at least 2 labels, got {list(descriptions)}. "
            "Give names such as billing,delivery, or a .toml file.",
            path,
        )
    return descriptions


def _read_toml(path: Path) -> dict[str, str]:
    if not path.is_file():
        raise ClweError("there is no such file of candidate labels.", path)
    try:
        return tomllib.loads(decode_bytes(path.read_bytes(), path))
    except tomllib.TOMLDecodeError as error:
        advice = 'Write each line as label = "description", and quote a label that has spaces or non-ASCII letters.'
        raise ClweError(f"invalid TOML: {error}. {advice}", path) from error


def _split_name(name: str) -> str:
    """Return the distinct lower-case words of `name`."""
    return " ".join(dict.fromkeys(_NAME_SEPARATORS.sub(" ", name).lower().split()))


def _split_compound(word: str, table: AlignedTable) -> list[str]:
    """Return the fewest frequent words of `table` whose concatenation is `word`, or `[word]` if it needs no split."""
    if len(word) > _MAX_COMPOUND_LETTERS or table.find(word, repair=False)[1] == EXACT_MATCH:
        return [word]
    splits_by_end: dict[int, list[str]] = {0: []}
    for end in range(1, len(word) + 1):
        splits = [
            [*parts, word[start:end]] for start, parts in splits_by_end.items() if _is_part(word[start:end], table)
        ]
        if splits:
            splits_by_end[end] = min(splits, key=len)
    return splits_by_end.get(len(word), [word])


def _is_part(word: str, table: AlignedTable) -> bool:
    row, match = table.find(word, repair=False)
    return match == EXACT_MATCH and row < _MAX_PART_RANKS.get(len(word), FREQUENT_WORD_COUNT)


def _detect_language(encoder: TextEncoder, text: str) -> str | None:
    return get_resolver(encoder.space).resolve(text, cleaned_text=text).lang


def _select_language(encoder: TextEncoder, texts: Sequence[str], text_language: str | None) -> str | None:
    """Return the language that knows most words of `texts`, or else has the higher word frequencies.

    A single word is too short for detection, so the set is detected as a whole. Frequent English words are not
    detected at all, since loading the identifier takes longer than creating the model.
    """
    word_ids = encoder.lookup.word_ids
    batches = {lang: encoder.tokenize(texts, [lang] * len(texts)) for lang in ("en", text_language)}
    if batches["en"].coverage.min() < 1 or word_ids.get_ranks(batches["en"].ids).max() >= FREQUENT_WORD_COUNT:
        detected_language = _detect_language(encoder, ", ".join(texts))
        batches[detected_language] = encoder.tokenize(texts, [detected_language] * len(texts))
    return min(
        batches, key=lambda lang: (-batches[lang].coverage.sum(), word_ids.compute_idf(batches[lang].ids).mean())
    )


def encode_candidate_labels(
    encoder: TextEncoder, descriptions: Mapping[str, str], text_languages: Iterable[str | None] = ()
) -> EncodedBatch:
    """Return one row for each label of `descriptions`: the words of its name, followed by its description.

    `text_languages` are those of the user's texts. The most frequent is a likely language of the names.
    """
    names = list(map(_split_name, descriptions))
    language_counts = Counter(filter(None, text_languages))
    main_language = max(language_counts, key=language_counts.__getitem__, default=None)
    lang = _select_language(encoder, _append_descriptions(names, descriptions), main_language)
    if lang == "en" and lang in (space := encoder.lookup.space):  # identifiers often join words, as in "addcontact"
        parts_by_name = (
            [part for word in name.split() for part in _split_compound(word, space[lang])] for name in names
        )
        names = [" ".join(dict.fromkeys(parts)) for parts in parts_by_name]
    texts, languages = _append_descriptions(names, descriptions), [lang] * len(names)
    coverages = encoder.tokenize(texts, languages).coverage
    for index in np.flatnonzero(coverages < 1).tolist():  # this name may be in another language than the rest
        name_language = _detect_language(encoder, texts[index])
        if encoder.tokenize([texts[index]], [name_language]).coverage[0] > coverages[index]:
            languages[index] = name_language
    return encoder.encode_verbatim(texts, languages)


def _append_descriptions(names: Sequence[str], descriptions: Mapping[str, str]) -> list[str]:
    return [f"{name} {description}".strip() for name, description in zip(names, descriptions.values(), strict=True)]


def compute_known_mask(batch: EncodedBatch) -> np.ndarray:
    """Return a mask of the rows of `batch`, a result of `encode_candidate_labels`, that have a known word."""
    has_letters = np.array([any(map(str.isalpha, text)) for text in batch.texts.tolist()])
    return has_letters & (batch.coverage > 0 if batch.sentences is None else batch.readable)


def check_names_are_known(batch: EncodedBatch, names: Sequence[str]) -> None:
    """Raise `ClweError` with each of `names` whose row of `batch` has no known word."""
    if unknown_names := [name for name, flag in zip(names, compute_known_mask(batch), strict=True) if not flag]:
        raise ClweError(
            f"candidate_labels: no known word in {', '.join(map(repr, unknown_names))}. Use common words, or give "
            'descriptions: a dict, or a .toml file of label = "description".'
        )
