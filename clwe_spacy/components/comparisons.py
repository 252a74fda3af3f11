"""The `clwe_comparisons` pipe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

import clwe_spacy.lexicons  # noqa: F401 (raises a clear error if a user's module shadows the packages below)
from clwe_spacy.components.batched_pipe import BatchedPipe
from clwe_spacy.components.doc_text import get_language, get_text
from clwe_spacy.components.stored_pipe import StoredPipe
from clwe_spacy.components.targets import State, TargetFinder
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.spacy_docs.polarities import SpanValue, get_doc_comparisons, write_spans
from clwe_spacy.doc_annotations import write_annotation
from clwe_spacy.lexicons.comparisons import Comparison, ComparisonFinder, TextWithTargets
from clwe_spacy.storage.artifact import Artifact
from clwe_spacy.text.languages import MULTILINGUAL_CODE
from labelling_rules.sentiment.shifters import get_plural_endings


class Comparisons(StoredPipe[State], BatchedPipe):
    """Sets `doc.spans[spans_key]`, the sentences that prefer one entity to another, and `doc._.comparisons`."""

    artifact_kind = "model"

    def __init__(self, nlp: Language, name: str, spans_key: str, *, targets: TargetFinder) -> None:
        if targets.terms is None and not targets.spans_key:
            targets.spans_key = "ents"
        self.lang, self.name, self.spans_key, self.targets = str(nlp.lang), name, spans_key, targets
        self._finder: ComparisonFinder | None = None
        _register_extensions()
        self.try_loading()

    def load_content(self) -> State:
        return self.targets.load_state()

    def to_artifact(self, content: State, directory: Path | None) -> Artifact:
        if content["terms"] is not None and self.lang != MULTILINGUAL_CODE:
            self.targets.get_terms(self.lang, content)
        return Artifact(self.artifact_kind, content)

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> State:
        self.targets.clear_caches()
        return artifact.info

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_comparer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _register_extensions()

    @property
    def finder(self) -> ComparisonFinder:
        if self._finder is None:
            self._finder = ComparisonFinder(self.targets.space)
        return self._finder

    def process_batch(self, docs: Sequence[Doc]) -> None:
        results = self.finder.find_comparisons(list(map(self._find_targets, docs)))
        for doc, comparisons in zip(docs, results, strict=True):
            write_spans(doc, self.spans_key, map(_to_span_value, comparisons))
            write_annotation(doc, "comparison_spans", self.spans_key)

    def _find_targets(self, doc: Doc) -> TextWithTargets | None:
        """Return None if the space lacks the language of `doc`, unless that is the pipeline's language."""
        lang = get_language(doc)
        if lang is None or (lang != doc.lang_ and lang not in self.finder.space):
            return None
        tokens = self.finder.get_tokenizer(lang).tokenize(get_text(doc))
        if not self.targets.spans_key:
            targets = self.targets.match_terms(tokens, lang, self.content, get_plural_endings(lang))
            return TextWithTargets(tokens, targets, lang)
        if self.targets.spans_key == "ents" and len(doc) and not doc.has_annotation("ENT_IOB"):
            raise ClweError('no terms were given, and no pipe has set doc.ents. Give {"terms": [...]} in the config.')
        targets = [
            (*tokens.find_token_range(span.start_char, span.end_char), span.id_ or span.text)
            for span in self.targets.get_spans(doc)
        ]
        return TextWithTargets(tokens, [(start, end, name) for start, end, name in targets if start < end], lang)


def _to_span_value(comparison: Comparison) -> SpanValue:
    value = {"preferred": comparison.preferred, "other": comparison.other, "probability": comparison.probability}
    return SpanValue(comparison.start, comparison.end, comparison.label, value, comparison.preferred)


def _register_extensions() -> None:
    Doc.set_extension("clwe_comparisons", getter=get_doc_comparisons, force=True)
    if not Doc.has_extension("comparisons"):
        Doc.set_extension("comparisons", getter=get_doc_comparisons)
