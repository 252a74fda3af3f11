"""The targets of `clwe_aspects` and `clwe_comparisons`: listed terms, or spans that an earlier pipe set."""

from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc, Span

from clwe_spacy.core.errors import ClweError
from clwe_spacy.lexicons.terms import Target, Terms, build_term_matcher, load_terms, resolve_terms
from clwe_spacy.text.phrase_matcher import PhraseMatcher
from clwe_spacy.text.token_offsets import TokenizedText

State = dict[str, Any]


@dataclass
class TargetFinder:
    """Holds a pipe's settings `terms`, `terms_lang`, `space` and `targets` (as `spans_key`).

    The pipe's serialised state has the listed terms under `terms`, and each language's resolved terms under `carried`.
    """

    terms: Any
    terms_lang: str | None
    space: str | None
    spans_key: str | None
    _matchers: dict[str, PhraseMatcher[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.terms is not None and self.spans_key:
            raise ClweError(f"set either terms or targets, not both; got terms and targets={self.spans_key!r}.")

    def load_state(self) -> State:
        return {"terms": None if self.terms is None else load_terms(self.terms, self.terms_lang), "carried": {}}

    def clear_caches(self) -> None:
        self._matchers.clear()

    def get_terms(self, lang: str, state: State) -> Terms:
        if lang not in state["carried"]:
            state["carried"][lang], _ = resolve_terms(lang, state["terms"], self.space)
        return state["carried"][lang]

    def match_terms(self, tokens: TokenizedText, lang: str, state: State, plural_endings: list[str]) -> list[Target]:
        if lang not in self._matchers:
            self._matchers[lang] = build_term_matcher(self.get_terms(lang, state), plural_endings, tokens.tokenizer)
        return self._matchers[lang].find_matches(tokens.words)

    def get_spans(self, doc: Doc) -> list[Span]:
        spans = doc.ents if self.spans_key == "ents" else doc.spans.get(self.spans_key)
        if spans is None:
            raise ClweError(f"targets={self.spans_key!r} is not in doc.spans. Set it before this pipe runs.")
        return sorted((span for span in spans if span.text.strip()), key=lambda span: (span.start, span.end))
