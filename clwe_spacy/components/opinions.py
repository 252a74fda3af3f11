"""Base class of the pipes that use a lexicon."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

import clwe_spacy.lexicons as lexicons  # first: raises a clear error if a user's module shadows the packages below
from clwe_spacy.components.doc_text import get_language
from clwe_spacy.components.stored_pipe import StoredPipe
from clwe_spacy.components.targets import State
from clwe_spacy.core.settings import override_settings
from clwe_spacy.corpus.spacy_docs.polarities import get_doc_polarity, get_span_polarity
from clwe_spacy.lexicons.finders import OpinionFinderCache, detect_lexicon_language
from clwe_spacy.storage.artifact import Artifact
from clwe_spacy.storage.migrations.models import migrate_lexicon_state
from clwe_spacy.text.languages import MULTILINGUAL_CODE, normalize_language_code
from labelling_rules.sentiment.lexicon import UNSTATED_LANGUAGE
from labelling_rules.sentiment.opinions import OpinionFinder, Scoring
from labelling_rules.sentiment.shifters import read_shifters


class OpinionPipe(StoredPipe[State]):
    """Serialises the lexicon and the user's shifters, both by language. Subclasses set `doc.spans[spans_key]`."""

    artifact_kind = "model"

    def __init__(
        self,
        nlp: Language,
        name: str,
        spans_key: str,
        *,
        lexicon: Any,
        neutral_point: float | None,
        shifters: str | None,
        margin: float,
        settings: Mapping[str, Any],
    ) -> None:
        self.lang, self.name, self.spans_key, self.margin = str(nlp.lang), name, spans_key, margin
        self.lexicon, self.neutral_point, self.shifters = lexicon, neutral_point, shifters
        self.scoring = override_settings(Scoring(), settings)
        self.clear_caches()
        _register_extensions()
        self.try_loading()

    def load_content(self) -> State:
        lexicon = lexicons.read_lexicon(self.lexicon, neutral_point=self.neutral_point)
        return {"scores": lexicon.scores, "shifters": read_shifters(self.shifters)}

    def to_artifact(self, content: State, directory: Path | None) -> Artifact:
        return Artifact(self.artifact_kind, content)

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> State:
        self.clear_caches()
        lang = UNSTATED_LANGUAGE if self.lang == MULTILINGUAL_CODE else normalize_language_code(self.lang)
        return migrate_lexicon_state(artifact, lang)

    def clear_caches(self) -> None:
        """Discard everything that is derived from `content`."""
        self._finders: OpinionFinderCache | None = None
        self._languages: list[str | None] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_finders": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _register_extensions()

    def get_finder(self, doc: Doc) -> OpinionFinder | None:
        """Return None for a Doc in a language that the lexicon lacks, unless that is the pipeline's own."""
        if self._finders is None:
            self._finders = OpinionFinderCache(
                lexicons.Lexicon(self.content["scores"]), self.scoring, self.content["shifters"]
            )
        lang = get_language(doc)
        return self._finders[lang] if lang and (lang == doc.lang_ or lang in self.languages) else None

    @property
    def languages(self) -> list[str | None]:
        """The languages that the lexicon states, or else the detected language of its entries."""
        if not self._languages:
            scores = self.content["scores"]
            self._languages = (
                [detect_lexicon_language(scores[UNSTATED_LANGUAGE])] if UNSTATED_LANGUAGE in scores else list(scores)
            )
        return self._languages


def _register_extensions() -> None:
    """Register `._.clwe_polarity`, and `._.polarity` unless another package has."""
    getters: dict[Any, Any] = {Doc: get_doc_polarity, Span: get_span_polarity}
    for container_class, getter in getters.items():
        container_class.set_extension("clwe_polarity", getter=getter, force=True)
        if not container_class.has_extension("polarity"):
            container_class.set_extension("polarity", getter=getter)
