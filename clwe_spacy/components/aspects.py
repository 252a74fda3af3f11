"""The `clwe_aspects` pipe."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from clwe_spacy.components.doc_text import get_language, get_text
from clwe_spacy.components.opinions import OpinionPipe
from clwe_spacy.components.targets import State, TargetFinder
from clwe_spacy.corpus.spacy_docs.polarities import SpanValue, write_spans
from clwe_spacy.doc_annotations import read_annotations, write_annotation
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.nouns import NounRanker, find_nouns
from clwe_spacy.lexicons.terms import Terms
from clwe_spacy.storage.artifact import Artifact
from clwe_spacy.text.languages import MULTILINGUAL_CODE
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE
from labelling_rules.sentiment.opinions import classify_polarity


class AspectSentiment(OpinionPipe):
    """Sets `doc.spans[spans_key]`. A span's `label_` is its polarity, `id_` its aspect and `._.polarity` its score."""

    def __init__(self, nlp: Language, name: str, spans_key: str, *, targets: TargetFinder, **settings: Any) -> None:
        self.targets = targets
        super().__init__(nlp, name, spans_key, **settings)

    def load_content(self) -> State:
        return super().load_content() | self.targets.load_state()

    def to_artifact(self, content: State, directory: Path | None) -> Artifact:
        """Translate the terms first, since the space may be unavailable where the pipeline is loaded."""
        if content["terms"] is not None:
            for lang in filter(None, self.languages) if self.lang == MULTILINGUAL_CODE else [self.lang]:
                self.targets.get_terms(lang, content)
        return super().to_artifact(content, directory)

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> State:
        return {"carried": {}} | super().from_artifact(artifact, directory)

    def clear_caches(self) -> None:
        super().clear_caches()
        self.targets.clear_caches()

    @property
    def terms(self) -> Terms | None:
        """Each term's aspect in the pipeline's language, or None if every noun is a term."""
        return None if self.content["terms"] is None else self.targets.get_terms(self.lang, self.content)

    def learn_terms(self, docs: Iterable[Doc], *, count: int = 20) -> Terms:
        """Restrict the pipe to the `count` best nouns of the tagged `docs`, by `NounRanker`, and return their forms."""
        ranker = NounRanker()
        for doc in docs:
            if finder := self.get_finder(doc):
                analysis = TextOpinions(get_text(doc), finder)
                ranker.add_text(analysis, find_nouns(doc, analysis), str(get_language(doc)))
        terms = ranker.select_terms(count)
        lang = UNSTATED_LANGUAGE if self.lang == MULTILINGUAL_CODE else self.lang
        self.content.update(terms={lang: terms}, carried={})
        self.clear_caches()
        return terms

    def _find_targets(self, doc: Doc, analysis: TextOpinions) -> list[tuple[int, int, str]]:
        """Return each target's character offsets and aspect."""
        if self.targets.spans_key:
            spans = self.targets.get_spans(doc)
            return [(span.start_char, span.end_char, span.id_ or span.label_ or span.text) for span in spans]
        if self.content["terms"] is None:
            return [(noun.idx, noun.idx + len(noun), lemma) for noun, (_, _, lemma) in find_nouns(doc, analysis)]
        tokens, plural_endings = analysis.tokens, analysis.finder.shifters["plural_endings"]
        matches = self.targets.match_terms(tokens, str(get_language(doc)), self.content, plural_endings)
        return [(*tokens.get_char_range(start, end), aspect) for start, end, aspect in matches]

    def __call__(self, doc: Doc) -> Doc:
        values = []
        if finder := self.get_finder(doc):
            analysis = TextOpinions(get_text(doc), finder)
            for start, end, aspect in self._find_targets(doc, analysis):
                score = analysis.score_target(*analysis.tokens.find_token_range(start, end))
                values.append(SpanValue(start, end, classify_polarity(score, self.margin), score, aspect))
        write_spans(doc, self.spans_key, values)
        if self.spans_key not in (keys := read_annotations(doc).get("aspect_spans", [])):
            write_annotation(doc, "aspect_spans", [*keys, self.spans_key])
        return doc
