"""Word alignment of parallel sentences by IBM model 1 (Brown et al. 1993), trained jointly in both directions."""

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse

from clwe_spacy.alignment.parallel import IndexedCorpus
from clwe_spacy.text.normalisation import strip_accents

_EM_ITERATIONS = 5  # the usual number
_BLOCK_SENTENCES = 5000  # whose possible links are held at once
_NULL_PROBABILITY = 0.08  # the prior that a word has no translation (Dyer et al. 2013)
_DIAGONAL_TENSION = 4.0  # the preference for links between similar positions, from the same paper
_SPELLING_WEIGHT = 6.0  # identically spelled words are e^3 times as likely to be linked
_MIN_SPELLING_SIMILARITY = 0.5  # typical of unrelated words, so only the excess counts
_SMOOTHING_COUNT = 2.0  # added to each word's links, or a rare word would absorb its whole sentence (Moore 2004)


class _LinkBlock:
    """Every possible link between a source token and an anchor token, for a block of sentence pairs."""

    def __init__(self, source: list[np.ndarray], anchor: list[np.ndarray], anchor_word_count: int) -> None:
        lengths = [np.array(list(map(len, sentences))) for sentences in (source, anchor)]
        link_counts = lengths[0] * lengths[1]
        sentence_ids = np.repeat(np.arange(len(link_counts)), link_counts)
        link_offsets = np.arange(link_counts.sum()) - (link_counts.cumsum() - link_counts)[sentence_ids]
        positions = np.divmod(link_offsets, lengths[1][sentence_ids])
        self.token_indices = [
            ((length.cumsum() - length)[sentence_ids] + position).astype(np.int32)
            for length, position in zip(lengths, positions, strict=True)
        ]
        source_position, anchor_position = (
            (position + 0.5) / length[sentence_ids] for length, position in zip(lengths, positions, strict=True)
        )
        self.prior = np.exp(-_DIAGONAL_TENSION * np.abs(source_position - anchor_position)).astype(np.float32)
        source_words = np.concatenate(source)[self.token_indices[0]]
        anchor_words = np.concatenate(anchor)[self.token_indices[1]]
        self.pair_keys, inverse = np.unique(source_words * anchor_word_count + anchor_words, return_inverse=True)
        self.pair_indices = inverse.astype(np.int32)  # of each link, into `pair_keys`

    def compute_expected_counts(self, probabilities: list[np.ndarray]) -> np.ndarray:
        """Return each word pair's expected links as the product of both directions' posteriors (Liang et al. 2006)."""
        posteriors = np.ones(len(self.prior))
        for tokens, pair_probabilities in zip(self.token_indices, probabilities, strict=True):
            weights = self.prior * pair_probabilities[self.pair_indices]
            token_totals = np.bincount(tokens, weights)[tokens] + np.finfo(float).tiny
            posteriors *= (1 - _NULL_PROBABILITY) * weights / token_totals
        return np.bincount(self.pair_indices, posteriors, len(self.pair_keys))


def _compute_spelling_prior(
    source_words: list[str], anchor_words: list[str], pairs: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Return a factor for each of `pairs`, which is above 1 for similar spellings."""
    left, right = (np.array(list(map(strip_accents, words)), dtype=object) for words in (source_words, anchor_words))
    similarities = cpdist(left[pairs[0]], right[pairs[1]], scorer=Indel.normalized_similarity)
    return np.exp(_SPELLING_WEIGHT * (similarities - _MIN_SPELLING_SIMILARITY).clip(min=0))


def estimate_link_counts(source: IndexedCorpus, anchor: IndexedCorpus) -> sparse.csr_array:
    """Return the expected number of links of each word of `source` with each word of `anchor`."""
    shape = len(source.words), len(anchor.words)
    slices = [slice(start, start + _BLOCK_SENTENCES) for start in range(0, len(source.sentences), _BLOCK_SENTENCES)]
    blocks = [_LinkBlock(source.sentences[part], anchor.sentences[part], shape[1]) for part in slices]
    pair_keys = np.unique(np.concatenate([block.pair_keys for block in blocks]))
    block_indices = [np.searchsorted(pair_keys, block.pair_keys) for block in blocks]
    source_ids, anchor_ids = np.divmod(pair_keys, shape[1])
    prior = _compute_spelling_prior(source.words, anchor.words, (source_ids, anchor_ids))
    probabilities = [prior, prior]
    for _ in range(_EM_ITERATIONS):
        counts = np.full(len(pair_keys), np.finfo(float).tiny)
        for block, indices in zip(blocks, block_indices, strict=True):
            counts[indices] += block.compute_expected_counts([direction[indices] for direction in probabilities])
        probabilities = [
            prior * counts / (np.bincount(ids, counts)[ids] + _SMOOTHING_COUNT) for ids in (anchor_ids, source_ids)
        ]
    return sparse.csr_array((counts, (source_ids, anchor_ids)), shape)
