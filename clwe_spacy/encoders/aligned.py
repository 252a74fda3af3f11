"""The default encoder, which maps words to the vectors of an aligned space."""

from dataclasses import replace

import numpy as np

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.dialogue import compute_context_features
from clwe_spacy.encoders.encoder import Contexts, TextEncoder


class AlignedEncoder(TextEncoder):
    def add_features(self, batch: EncodedBatch, contexts: Contexts) -> EncodedBatch:
        if not self.spec.is_for_dialogue or contexts is None or not any(contexts):
            return batch
        features = compute_context_features(contexts, batch, self.lookup, self.spec.context)
        return replace(batch, contexts=features, in_dialogue=np.array(list(map(bool, contexts))))
