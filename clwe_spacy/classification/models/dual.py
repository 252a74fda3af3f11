"""Features with which one linear head learns separate weights for utterances and for texts outside a dialogue."""

import re

import numpy as np

from clwe_spacy.classification.models.features import FeatureExtractor, MeanAndShape
from clwe_spacy.classification.models.persistence import get_subdirectory_files
from clwe_spacy.classification.models.pretrained import PretrainedFeatures
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.storage.artifact import Files
from clwe_spacy.vectors.table import Matrix, l2_normalize

# Scales of the feature blocks of a written text. They were set on development data, and stored models depend on them.
_LAST_WORD_SCALE = 0.4
_SHAPE_SCALE = 0.2
_FUNCTION_WORD_SCALE = 0.6
_ANSWERED_QUESTION_SCALE = 0.2

_WRITTEN_PENALTY = 0.08  # relative to the utterance features, whose labels are noisier

_ANSWERED_QUESTION = re.compile(r"(?:[?؟][^\w\s]{0,4}\s|？)\W{0,8}\w")  # the form of a riddle in any language

LANGUAGE_WEIGHTS_DIRECTORY = "written"


class DualFeatures(FeatureExtractor):
    """A block of columns for written texts, then the columns of `MeanAndShape` for utterances.

    A row is zero in the block that does not apply to it. The written block has the columns of `PretrainedFeatures`,
    the last word, the shape, a mean vector that is dominated by function words, whether text follows a question, and a
    constant that acts as its bias. Its last column corrects the shared weights in single languages: it is the product
    of the other columns with the vector in the file `written/LANG.npy`, or zero if the model has no such file.
    """

    def __init__(self, encoder: TextEncoder, files: Files) -> None:
        super().__init__(encoder, files)
        self._pretrained, self._mean_and_shape = PretrainedFeatures(encoder, files), MeanAndShape(encoder, files)
        self._utterance_width = len(self._mean_and_shape.build_text_penalties())
        self.pretrained_width = len(self._pretrained.build_text_penalties())
        self.written_width = self.pretrained_width + self._utterance_width + 3
        self._language_weights = {
            name.removesuffix(".npy"): weights
            for name, weights in get_subdirectory_files(files, LANGUAGE_WEIGHTS_DIRECTORY).items()
        }

    @staticmethod
    def load_initial_files(encoder: TextEncoder) -> Files:
        """Return the files of the pretrained networks, except the topic head: a joke can be about any topic."""
        files = PretrainedFeatures.load_initial_files(encoder)
        return {name: array for name, array in files.items() if not name.startswith("topics/")}

    def build_text_penalties(self) -> np.ndarray:
        written_penalties = np.full(self.written_width, _WRITTEN_PENALTY)
        return np.concatenate([written_penalties, self._mean_and_shape.build_text_penalties()])

    def extract_text_features(self, batch: EncodedBatch) -> Matrix:
        features = np.zeros((len(batch), self.written_width + self._utterance_width), dtype=np.float32)
        in_dialogue = np.zeros(len(batch), dtype=bool) if batch.in_dialogue is None else batch.in_dialogue
        for mask, columns, extract in (
            (~in_dialogue, slice(self.written_width), self.extract_written_features),
            (in_dialogue, slice(self.written_width, None), self._mean_and_shape.extract_text_features),
        ):
            if mask.all():
                features[:, columns] = extract(batch)
            elif mask.any():
                features[mask, columns] = extract(batch.take(np.flatnonzero(mask)))
        return features

    def extract_written_features(self, batch: EncodedBatch) -> Matrix:
        """Return the written block of `batch`, of shape (texts, `written_width`)."""
        utterance_features = self._mean_and_shape.extract_text_features(batch)
        _, last_words, shapes = np.hsplit(utterance_features, [self.dimensions, 2 * self.dimensions])
        inverse_square_idf = self.lookup.word_ids.compute_idf(batch.ids) ** -2  # the table is weighted by the IDF
        blocks: list[np.ndarray] = [
            self._pretrained.extract_text_features(batch),
            _LAST_WORD_SCALE * last_words,
            _SHAPE_SCALE * shapes,
            _FUNCTION_WORD_SCALE * l2_normalize(self.lookup.weighted_vectors.sum_by_text(batch, inverse_square_idf)),
            _ANSWERED_QUESTION_SCALE * np.array([[bool(_ANSWERED_QUESTION.search(text))] for text in batch.texts]),
            np.ones((len(batch), 1)),
            np.zeros((len(batch), 1)),
        ]
        features = np.concatenate(blocks, axis=1, dtype=np.float32)
        for lang, rows in batch.by_language.items():
            if lang in self._language_weights:
                features[rows, -1] = features[rows, :-1] @ self._language_weights[lang]
        return features
