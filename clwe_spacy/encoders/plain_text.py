"""The encoder for a network that has its own tokenizer and reads `EncodedBatch.texts`."""

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import Contexts, TextEncoder


class PlainTextEncoder(TextEncoder):
    uses_space = False
    reads_any_language = True

    def add_features(self, batch: EncodedBatch, contexts: Contexts) -> EncodedBatch:
        return batch
