"""Fast access to a Doc's text and language, computed once for all pipes."""

from itertools import repeat
from weakref import WeakKeyDictionary

import numpy as np
from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc

from clwe_spacy.doc_annotations import get_doc_language, read_annotations, write_annotations
from clwe_spacy.text.languages import parse_stated_language
from clwe_spacy.text.resolver import Resolution
from clwe_spacy.vectors.language_resolver import get_resolver
from clwe_spacy.vectors.space import Space

_TRAILING_SPACE_BIT = np.uint64(63)  # flipped in a string's hash to key that string with a trailing space
_MAX_CACHED_STRINGS = 300_000  # about 40 MB
_MIN_DECODED_TOKENS = 24  # for fewer, the overhead of numpy exceeds the cost of `doc.text`

_strings_by_hash: dict[int, str] = {}  # hashes are equal in every Vocab, and spaCy decodes a string on each access
_texts: WeakKeyDictionary[Doc, str] = WeakKeyDictionary()
_resolutions: WeakKeyDictionary[Doc, Resolution] = WeakKeyDictionary()


def _decode_tokens(doc: Doc, hashes: np.ndarray, spaces: np.ndarray) -> list[str]:
    """Return the tokens' strings without creating Token objects, which takes longer than classifying the text."""
    if len(_strings_by_hash) > _MAX_CACHED_STRINGS:
        _strings_by_hash.clear()
    keys = (hashes ^ (spaces << _TRAILING_SPACE_BIT)).tolist()
    strings = list(map(_strings_by_hash.get, keys, repeat("")))
    index = -1
    for _ in range(strings.count("")):
        index = strings.index("", index + 1)
        strings[index] = doc.vocab.strings[hashes.item(index)] + " " * spaces.item(index)
        _strings_by_hash[keys[index]] = strings[index]
    return strings


def get_words(doc: Doc) -> list[str]:
    """Return each token's text."""
    hashes = doc.to_array(ORTH)
    return _decode_tokens(doc, hashes, np.zeros_like(hashes))


def get_text(doc: Doc) -> str:
    """Return `doc.text`, several times as fast, and cache it for the next pipe."""
    if (text := _texts.get(doc)) is None:
        is_short = len(doc) < _MIN_DECODED_TOKENS
        text = _texts[doc] = doc.text if is_short else "".join(_decode_tokens(doc, *doc.to_array([ORTH, SPACY]).T))
    return text


def set_language(doc: Doc, lang: str | None) -> None:
    _resolutions.pop(doc, None)
    write_annotations(doc, read_annotations(doc) | {"language": parse_stated_language(lang), "lang_detected": False})


def resolve_language(doc: Doc, space: Space | None = None) -> Resolution:
    """Resolve the language of `doc`, and store it on `doc` if it differs from the stated one.

    The stated language is the Doc's, not that of the pipe's original pipeline, since `source=` moves pipes.
    """
    stated_lang = get_doc_language(doc)
    if (resolution := _resolutions.get(doc)) is None or resolution.lang != stated_lang:
        annotations = read_annotations(doc)
        is_detected = bool(annotations.get("lang_detected"))
        resolution = get_resolver(space).resolve(get_text(doc), stated_lang, is_detected=is_detected)
        _resolutions[doc] = resolution
        if (lang := resolution.lang) != stated_lang:
            write_annotations(doc, annotations | {"language": lang, "lang_detected": lang is not None})
    return resolution


def get_language(doc: Doc) -> str | None:
    """Return the resolved language of `doc`, or None if it has no letters and states no language."""
    return resolve_language(doc).lang
