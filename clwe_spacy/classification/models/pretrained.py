"""Features for few-shot learning, from the word vectors and small pretrained networks.

A model stores its own copy of the networks, so it is unaffected when the bundled ones are retrained. They require the
coordinates of the bundled space; in any other space, the features come from the word vectors alone.
"""

from functools import partial
from itertools import accumulate, pairwise, starmap

import numpy as np

from clwe_spacy.classification.models.features import FeatureExtractor
from clwe_spacy.classification.models.meaning_network import compute_text_embeddings, compute_word_states
from clwe_spacy.classification.models.numpy_opinion import OpinionLayers
from clwe_spacy.classification.models.persistence import get_subdirectory_files
from clwe_spacy.classification.models.shared_layers import Weights, get_shared_layers
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import TextEncoder
from clwe_spacy.encoders.word_ids import WordIds
from clwe_spacy.encoders.word_table import WordTable
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact, Files
from clwe_spacy.vectors.table import Matrix, compute_softmax, l2_normalize

# The norm of each block of features. A block with a greater norm needs smaller weights, so it is regularised less.
# They were tuned on development data, and stored models depend on them.
_MEAN_NORM = 0.75
_OPENING_NORM = 0.35  # the first words distinguish a question from a command, and name its subject
_EMBEDDING_NORM = 0.6
_EMBEDDING_NORM_WITH_SENTENCE = 0.35  # the embedding approximates a sentence encoder, so it adds less to one
_OPINION_NORM = 0.35  # the probabilities of negative, neutral and positive
_TOPIC_NORM = 0.25  # the probabilities of the general topics
_SENTENCE_NORM = 0.8
_SENTENCE_ONLY_NORM = 1.5  # in a language that the space lacks

# Relative penalties with a sentence encoder, chosen on development data. Only training reads them.
_WORD_PENALTY_WITH_SENTENCE = 2.3
_SENTENCE_PENALTY_PER_VARIANCE = 1.5
_MIN_SENTENCE_VARIANCE = 0.01  # keeps the penalty positive on equal texts

_OPENING_POSITIONS = np.arange(5)
_OPENING_WEIGHTS = 0.6 ** _OPENING_POSITIONS.astype(np.float32)


def _load_weights(files: Files, directory: str) -> dict[str, np.ndarray]:
    return {name.removesuffix(".npy"): array for name, array in get_subdirectory_files(files, directory).items()}


class _MeaningLayers:
    """The meaning network with `weights`. The layer before the sum is precomputed per word."""

    def __init__(self, weights: Weights, word_ids: WordIds) -> None:
        self._weights = {name: array.astype(np.float32) for name, array in weights.items()}
        self._word_states = WordTable(word_ids.count, partial(_compute_states, self._weights, word_ids))

    def embed_texts(self, batch: EncodedBatch) -> Matrix:
        return compute_text_embeddings(self._weights, self._word_states.sum_by_text(batch))


def _compute_states(weights: Weights, word_ids: WordIds, ids: np.ndarray) -> Matrix:
    return compute_word_states(weights, word_ids.get_vectors(ids), word_ids.compute_idf(ids), np.vecmat)


def _join_embeddings(batch: EncodedBatch, meaning_embeddings: Matrix) -> Matrix:
    return l2_normalize(np.concatenate([batch.mean_vectors, meaning_embeddings], axis=1))


class PretrainedFeatures(FeatureExtractor):
    """The mean vector, the opening words, a distilled sentence embedding, and sentiment and topic probabilities."""

    def __init__(self, encoder: TextEncoder, files: Files) -> None:
        super().__init__(encoder, files)
        meaning_weights, opinion_weights = _load_weights(files, "meaning"), _load_weights(files, "opinion")
        self._meaning: _MeaningLayers | None = None
        self._opinion: OpinionLayers | None = None
        topic_head = _load_weights(files, "topics")  # absent from models of format 2
        self.topic_labels: list[str] = topic_head.pop("labels").tolist() if topic_head else []
        self._topic_head = {name: array.astype(np.float32) for name, array in topic_head.items()}
        block_widths = [self.dimensions, self.dimensions]
        self.embedding_columns = range(0)  # those of the sentence encoder, or else of the meaning network
        if meaning_weights:
            self.embedding_columns = range(sum(block_widths), sum(block_widths) + meaning_weights["output"].shape[1])
            self._meaning = get_shared_layers(_MeaningLayers, meaning_weights, self.lookup.word_ids)
            self._opinion = get_shared_layers(OpinionLayers, opinion_weights, self.lookup.word_ids)
            block_widths += [len(self.embedding_columns), len(opinion_weights["output.bias"])]
        if topic_head:
            block_widths.append(len(self.topic_labels))
        # Training fits a penalty to each of these column ranges. Without the networks, that gains no accuracy.
        self.penalty_blocks: list[slice] = []
        if meaning_weights and not encoder.sentence_dimensions:
            self.penalty_blocks = list(starmap(slice, pairwise(accumulate(block_widths, initial=0))))
        self._feature_count = sum(block_widths)
        self.topic_columns = range(self._feature_count - len(self.topic_labels), self._feature_count)
        if encoder.sentence_dimensions:
            self.embedding_columns = range(self._feature_count, self._feature_count + encoder.sentence_dimensions)
            self._feature_count += 2 * encoder.sentence_dimensions + 1

    @staticmethod
    def load_initial_files(encoder: TextEncoder) -> Files:
        artifact = Artifact.open(BUNDLED_DIRECTORY / "features", "features")
        return {**artifact.files} if encoder.lookup.space.fingerprint == artifact.info["fingerprint"] else {}

    def build_text_penalties(self) -> np.ndarray:
        return np.ones(self._feature_count)

    def fit_penalties(self, batch: EncodedBatch) -> np.ndarray:
        """Standardise the sentence columns through their penalty: their variance depends on the encoder."""
        penalties = self.build_penalties()
        if batch.sentences is not None:
            start = self._feature_count - 2 * batch.sentences.shape[1] - 1
            variance = max(float(batch.sentences.var(axis=0).sum()), _MIN_SENTENCE_VARIANCE)
            penalties[:start] = _WORD_PENALTY_WITH_SENTENCE
            penalties[start : self._feature_count - 1] = _SENTENCE_PENALTY_PER_VARIANCE * variance
        return penalties

    def compute_embeddings(self, batch: EncodedBatch) -> Matrix:
        """Return unit vectors whose cosine measures the similarity of two texts."""
        if batch.sentences is not None:
            return batch.sentences
        if self._meaning is None:
            return batch.mean_vectors
        return _join_embeddings(batch, self._meaning.embed_texts(batch))

    def compute_topic_probabilities(self, embeddings: Matrix) -> Matrix:
        """Return texts x `topic_labels`. `embeddings` are from `compute_embeddings`, without a sentence encoder."""
        return compute_softmax(np.matvec(self._topic_head["weight"], embeddings) + self._topic_head["bias"])

    def extract_text_features(self, batch: EncodedBatch) -> Matrix:
        """With a sentence encoder, texts without readable words use separate columns, and so a separate head."""
        blocks = self._extract_word_features(batch)
        if batch.sentences is not None:
            has_words = batch.words_readable[:, None]
            blocks = [block * has_words for block in (*blocks, _SENTENCE_NORM * batch.sentences)]
            blocks += [_SENTENCE_ONLY_NORM * batch.sentences * ~has_words, ~has_words]
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def _extract_word_features(self, batch: EncodedBatch) -> list[np.ndarray]:
        blocks = [_MEAN_NORM * batch.mean_vectors, _OPENING_NORM * self._compute_opening_vectors(batch)]
        if self._meaning is not None and self._opinion is not None:
            norm = _EMBEDDING_NORM if batch.sentences is None else _EMBEDDING_NORM_WITH_SENTENCE
            embeddings = self._meaning.embed_texts(batch)
            opinion_logits = self._opinion.compute_logits(self._opinion.compute_hidden(batch))
            blocks += [norm * embeddings, _OPINION_NORM * compute_softmax(opinion_logits)]
            if self.topic_labels:
                blocks.append(_TOPIC_NORM * self.compute_topic_probabilities(_join_embeddings(batch, embeddings)))
        return blocks

    def _compute_opening_vectors(self, batch: EncodedBatch) -> Matrix:
        """Return the normalised sum of each text's first word vectors, with decaying weights and no IDF."""
        ids = batch.ids.take(batch.starts[:, None] + _OPENING_POSITIONS, mode="clip")
        vectors, rows = self.lookup.weighted_vectors.look_up(ids.ravel())
        is_in_text = batch.lengths[:, None] > _OPENING_POSITIONS
        weights = _OPENING_WEIGHTS * is_in_text / self.lookup.word_ids.compute_idf(ids)
        return l2_normalize(np.vecmat(weights, vectors.take(rows.reshape(ids.shape), axis=0)))
