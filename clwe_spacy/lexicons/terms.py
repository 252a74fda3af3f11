"""Aspect terms: loading them, choosing those for a language, and matching them in texts."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.text.phrase_matcher import PhraseMatcher, tokenize_keys
from clwe_spacy.text.token_offsets import Tokenizer
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE
from parsers.files import parse_source
from parsers.word_lists import read_terms

if TYPE_CHECKING:
    from clwe_spacy.vectors.space import Space

Terms = dict[str, str]  # aspect by term
TermsSource = PathLike | Iterable[str] | Mapping[str, str | Iterable[str]]
Target = tuple[int, int, str]  # start token index, end token index, aspect


class Translation(NamedTuple):
    """The words of `lang` that are counted for `term`, and `suggestions` if there are none."""

    aspect: str
    term: str
    lang: str
    words: list[str]
    suggestions: list[str]


def load_terms(source: TermsSource, lang: str | None = None) -> dict[str, Terms]:
    """Return terms by language, from a file, a list, or a dict of each aspect's terms. `lang` is their default."""
    entries: list[tuple[str, str, str | None]]
    if isinstance(source, str | os.PathLike):
        file_lang, path = parse_source(source)
        entries = list(read_terms(path, file_lang or lang))
    elif isinstance(source, Mapping):
        lists = {aspect: [terms] if isinstance(terms, str) else terms for aspect, terms in source.items()}
        entries = [(term, aspect, None) for aspect, terms in lists.items() for term in terms]
    else:
        entries = [(term, term, None) for term in source]
    terms_by_language: dict[str, Terms] = defaultdict(dict)
    for term, aspect, term_lang in entries:
        terms = terms_by_language[term_lang or normalize_language_code(lang or UNSTATED_LANGUAGE)]
        if terms.setdefault(term.strip(), aspect) != aspect:
            raise ClweError(f"the term {term!r} is listed for both {terms[term.strip()]} and {aspect}. Remove one.")
    if not terms_by_language:
        raise ClweError("the list of aspect terms is empty.")
    return dict(terms_by_language)


def resolve_terms(
    lang: str,
    terms_by_language: Mapping[str, Terms],
    space: Space | PathLike | None = None,
    texts: Sequence[str] | None = None,
) -> tuple[Terms, list[Translation]]:
    """Return the terms for `lang`, and the translations that were made for aspects without terms in `lang`.

    With `texts`, translations are chosen by their use in those texts.
    """
    terms = terms_by_language.get(UNSTATED_LANGUAGE, {}) | terms_by_language.get(lang, {})
    translations: list[Translation] = []
    for source, source_terms in terms_by_language.items():
        if missing_terms := {term: aspect for term, aspect in source_terms.items() if aspect not in terms.values()}:
            from clwe_spacy.lexicons.term_translation import translate_terms

            translations += translate_terms(missing_terms, source, lang, space, texts)
            terms = {word: translation.aspect for translation in translations for word in translation.words} | terms
    return terms, translations


def build_term_matcher(terms: Terms, plural_endings: list[str], tokenizer: Tokenizer) -> PhraseMatcher[str]:
    """Return a matcher that maps `terms` and their regular plurals to their aspects."""
    plurals = [(term + ending, aspect) for term, aspect in terms.items() for ending in plural_endings]
    return PhraseMatcher(tokenize_keys([*plurals, *terms.items()], tokenizer))
