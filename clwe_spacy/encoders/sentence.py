"""The encoder that adds a frozen sentence transformer's embeddings to the aligned words."""

from dataclasses import replace
from functools import cached_property

from clwe_spacy.core.errors import ClweError
from clwe_spacy.encoders.aligned import AlignedEncoder
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import Contexts
from clwe_spacy.encoders.lookup import compute_content_mask
from clwe_spacy.encoders.sentence_model import DEFAULT_SENTENCE_MODEL, SentenceModel


class SentenceEncoder(AlignedEncoder):
    reads_any_language = True

    @cached_property
    def model(self) -> SentenceModel:
        """The sentence transformer. A new `spec` takes its name and identity, and a stored one must match them."""
        model = SentenceModel(
            self.spec.source or DEFAULT_SENTENCE_MODEL, self.device, dimensions=len(self.spec.identity) or None
        )
        if not self.spec.identity:
            self.spec.source, self.spec.identity = model.name, model.identity
        elif not model.matches(self.spec.identity):
            raise ClweError(
                f"the sentence encoder {model.name!r} is not the one that this model was trained with. "
                "Restore that encoder under this name, or train again."
            )
        return model

    @property
    def sentence_dimensions(self) -> int:
        return len(self.spec.identity or self.model.identity)

    def add_features(self, batch: EncodedBatch, contexts: Contexts) -> EncodedBatch:
        texts = batch.texts.tolist()
        batch = super().add_features(batch, contexts)
        return replace(batch, sentences=self.model.encode(texts), readable=compute_content_mask(texts))
