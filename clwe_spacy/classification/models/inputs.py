"""Model inputs: texts with their stated languages, and batches of them that are resolved and encoded once."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import Contexts, TextEncoder
from clwe_spacy.records.dialogue_context import Context
from clwe_spacy.text.cleaning import clean_text
from clwe_spacy.text.languages import parse_stated_language
from clwe_spacy.text.resolver import Resolution
from clwe_spacy.vectors.language_resolver import get_resolver
from clwe_spacy.vectors.space import Space, get_shared_space

Languages = str | Iterable[str | None] | None

_MAX_BATCH_TEXTS = 20_000  # with the next, bounds the memory of encoding; a larger batch repeats more words
_MAX_BATCH_CHARACTERS = 2_000_000


class TextBatch:
    """Texts with resolved languages. It is cleaned and tokenized once, however many models predict on it.

    Args:
        texts: The texts as the user gave them.
        resolutions: The resolved language of each text.
        contexts: The dialogue context of each text. It can be set until a dialogue model has read the batch.
    """

    def __init__(self, texts: Sequence[str], resolutions: Sequence[Resolution], contexts: Contexts = None) -> None:
        self.texts, self.resolutions, self.contexts = texts, resolutions, contexts
        self._tokenized: dict[Hashable, EncodedBatch] = {}
        self._encoded: dict[Hashable, EncodedBatch] = {}

    @cached_property
    def cleaned_texts(self) -> Sequence[str]:
        return list(map(clean_text, self.texts))

    def take(self, rows: Sequence[int]) -> TextBatch:
        """Return a new batch with the texts at `rows`."""
        contexts = self.contexts and [self.contexts[row] for row in rows]
        return TextBatch([self.texts[row] for row in rows], [self.resolutions[row] for row in rows], contexts)

    def list_alternatives(self, encoder: TextEncoder) -> list[tuple[int, str]]:
        """Return the index of each ambiguous text with each of its other plausible languages, if they matter."""
        if encoder.reads_any_language:
            return []
        return [
            (index, lang)
            for index, (best_lang, candidates) in enumerate(self.resolutions)
            for lang, _ in candidates
            if lang != best_lang
        ]

    def encode(self, encoder: TextEncoder) -> EncodedBatch:
        """Return a row for each text, followed by a row for each entry of `list_alternatives(encoder)`."""
        spec = encoder.spec
        token_key = encoder.space, spec.clean_text, spec.bare, encoder.reads_any_language
        key = token_key, spec.name, spec.context, spec.source, encoder.device
        if key not in self._encoded:
            alternatives = self.list_alternatives(encoder)
            if token_key not in self._tokenized:
                texts = self.cleaned_texts if spec.clean_text else self.texts
                self._tokenized[token_key] = encoder.tokenize(
                    [*texts, *(texts[index] for index, _ in alternatives)],
                    [lang for lang, _ in self.resolutions] + [lang for _, lang in alternatives],
                )
            contexts = self.contexts and [*self.contexts, *(self.contexts[index] for index, _ in alternatives)]
            self._encoded[key] = encoder.add_features(self._tokenized[token_key], contexts)
        return self._encoded[key]


@dataclass
class TextInputs:
    """Texts with what the user stated about their languages, in a form that can be sent to a worker."""

    among: Sequence[str] = ()  # see `LanguageResolver.resolve`
    texts: list[str] = field(default_factory=list)
    languages: list[str | None] = field(default_factory=list)
    detected_flags: list[bool] = field(default_factory=list)  # whether an earlier run detected the language
    contexts: list[Context | None] = field(default_factory=list)  # empty if there are none

    def iter_slices(self) -> Iterator[TextInputs]:
        """Yield consecutive, non-empty slices of bounded size."""
        start = character_count = 0
        for end, length in enumerate(map(len, self.texts), 1):
            character_count += length
            if character_count >= _MAX_BATCH_CHARACTERS or end - start == _MAX_BATCH_TEXTS or end == len(self.texts):
                rows = slice(start, end)
                yield TextInputs(
                    self.among, self.texts[rows], self.languages[rows], self.detected_flags[rows], self.contexts[rows]
                )
                start, character_count = end, 0

    def resolve(self, space: Space | None = None, *, clean: bool = True) -> TextBatch:
        """Resolve the languages with the tables of `space`. If `clean`, the detector reads the cleaned texts."""
        batch, resolve = TextBatch(self.texts, (), self.contexts or None), get_resolver(space).resolve
        detected_texts = batch.cleaned_texts if clean else self.texts
        batch.resolutions = [
            resolve(text, lang, self.among, is_detected=is_detected, cleaned_text=cleaned_text)
            for text, lang, is_detected, cleaned_text in zip(
                self.texts, self.languages, self.detected_flags, detected_texts, strict=True
            )
        ]
        return batch


def parse_inputs(inputs: Iterable[Any], lang: Languages = None, contexts: Contexts = None) -> TextInputs:
    """Extract the string and the stated language of each of `inputs`.

    Args:
        inputs: A frame with the column `text` and optionally `lang`; or strings, Docs, Records or dicts. A missing
            value is an empty text.
        lang: For inputs that state no language: one language, several such as `"de,fr"`, or one for each text.
        contexts: The dialogue context of each input.
    """
    texts, item_languages = _read_frame(inputs) if hasattr(inputs, "columns") else _read_items(inputs)
    among = tuple(filter(None, map(parse_stated_language, lang.split(",")))) if isinstance(lang, str) else ()
    if lang is None or isinstance(lang, str):
        defaults = [among[0] if len(among) == 1 else None] * len(texts)
    elif len(defaults := list(map(parse_stated_language, lang))) != len(texts):
        raise ClweError(f"there are {len(texts):,} texts and {len(defaults):,} languages. Give one for each, or one.")
    if contexts and len(contexts) != len(texts):
        raise ClweError(f"contexts must have one entry for each of the {len(texts):,} texts, got {len(contexts):,}.")
    parsed = TextInputs(among, texts, defaults, [False] * len(texts), list(contexts or ()))
    for index, (name, is_detected) in enumerate(item_languages):
        if name is not None and (code := parse_stated_language(name)) and not (is_detected and defaults[index]):
            parsed.languages[index], parsed.detected_flags[index] = code, is_detected
    return parsed


def resolve_languages(
    inputs: Iterable[Any], lang: Languages = None, space: Space | PathLike | None = None
) -> tuple[list[str], list[str | None]]:
    """Return the string and the resolved language code of each of `inputs`; see `parse_inputs`."""
    parsed = parse_inputs(inputs, lang)
    batch = parsed.resolve(space if isinstance(space, Space) else get_shared_space(space))
    return parsed.texts, [resolution.lang for resolution in batch.resolutions]


def _read_items(inputs: Iterable[Any]) -> tuple[list[str], list[tuple[Any, bool]]]:
    items = [inputs] if isinstance(inputs, str) else list(inputs)
    return list(map(_get_text, items)), list(map(_get_item_language, items))


def _read_frame(frame: Any) -> tuple[list[str], list[tuple[Any, bool]]]:
    columns = {str(name).strip().lower(): name for name in frame.columns}
    other_names = [name for name in columns if name not in ("lang", "language")]
    if "text" not in columns and len(other_names) != 1:
        raise ClweError(f"the frame needs a column named text, and has: {', '.join(map(str, frame.columns))}.")
    texts = [_get_text(cell) for cell in frame[columns["text" if "text" in columns else other_names[0]]]]
    language_column = columns.get("lang", columns.get("language"))
    languages = [None] * len(texts) if language_column is None else list(frame[language_column])
    flags = list(frame[columns["lang_detected"]]) if "lang_detected" in columns else [False] * len(texts)
    return texts, [(lang, str(flag).lower() == "true") for lang, flag in zip(languages, flags, strict=True)]


def _get_text(item: Any) -> str:
    if isinstance(item, str):
        return str(item)
    if isinstance(item, dict) and "text" in item:
        return _get_text(item["text"])
    for name in ("own_text", "text"):
        if isinstance(text := getattr(item, name, None), str):
            return text
    if getattr(item, "shape", None) == (1,):  # a row of a one-column array, as from a ColumnTransformer
        return _get_text(item[0])
    if isinstance(item, int | float):
        return "" if item != item else str(item)
    if item is None or type(item).__name__ in ("NAType", "NaTType"):
        return ""
    raise ClweError(f"expected texts, but found a {type(item).__name__}: {item!r:.60}")


def _get_item_language(item: Any) -> tuple[Any, bool]:
    """Return the language that `item` carries, and whether an earlier run detected it."""
    if isinstance(item, str):
        return None, False
    if isinstance(item, dict):
        return item.get("lang"), item.get("lang_detected") is True
    if hasattr(item, "doc"):  # a Doc or Span, so spaCy is imported already
        from clwe_spacy.doc_annotations import get_doc_language, read_annotations

        return get_doc_language(item.doc), bool(read_annotations(item.doc).get("lang_detected"))
    return getattr(item, "lang", None), getattr(item, "lang_detected", False) is True
