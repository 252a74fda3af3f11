"""The `clwe_vectors` pipe."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from spacy.tokens import Doc
from spacy.vocab import Vocab

from clwe_spacy.components.batched_pipe import BatchedPipe
from clwe_spacy.components.doc_text import get_language, get_words
from clwe_spacy.components.extensions import record_space
from clwe_spacy.components.saved_spaces import save_shared_space
from clwe_spacy.components.stored_pipe import StoredPipe
from clwe_spacy.doc_annotations import read_annotations, write_annotations
from clwe_spacy.encoders.lookup import get_shared_lookup
from clwe_spacy.storage.artifact import Artifact
from clwe_spacy.text.languages import MULTILINGUAL_CODE
from clwe_spacy.vectors.space import Space, get_shared_space

_LOCATION_KEY = "kept_in"  # in a manifest without tables: "bundled", or the relative path of the space


class AlignedVectors(StoredPipe[Space], BatchedPipe):
    """Gives Docs, Spans and Tokens `._.aligned_vector`. The pipeline's own vectors stay as they are."""

    artifact_kind = "space"

    def __init__(self, vocab: Vocab, name: str, *, space: str | None) -> None:
        self.name, self.source = name, space
        self.try_loading()
        if space is None and vocab.lang != MULTILINGUAL_CODE:
            self.content[vocab.lang]

    @property
    def space(self) -> Space:
        return self.content

    def load_content(self) -> Space:
        return get_shared_space(self.source).with_bundled()

    def to_artifact(self, content: Space, directory: Path | None) -> Artifact:
        location = "bundled" if content.is_bundled else save_shared_space(content, directory)
        return Artifact(self.artifact_kind, {_LOCATION_KEY: location}) if location else content.stored

    def from_artifact(self, artifact: Artifact, directory: Path | None) -> Space:
        if (location := artifact.info.get(_LOCATION_KEY)) is None:
            return get_shared_space(artifact).with_bundled()
        return get_shared_space(
            None if location == "bundled" else (Path(directory or ".") / location).resolve()
        ).with_bundled()

    def process_batch(self, docs: Sequence[Doc]) -> None:
        """Look up the words of all `docs` at once. Each vector is computed on access."""
        lookup, words_by_language = get_shared_lookup(self.content), defaultdict[str | None, set[str]](set)
        for doc in docs:
            if doc.lang_ != MULTILINGUAL_CODE:
                self.content[doc.lang_]  # raises for an unsupported language here, not at the first access
            words_by_language[get_language(doc)].update(get_words(doc))
            annotations = read_annotations(doc)
            record_space(doc, annotations, lookup)
            write_annotations(doc, annotations)
        for lang, words in words_by_language.items():
            lookup.prepare_words(list(words), lang)
