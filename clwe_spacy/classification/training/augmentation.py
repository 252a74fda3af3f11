"""Data augmentation: cropping, word dropout and code-switching."""

from dataclasses import replace

import numpy as np

from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.word_ids import UNKNOWN_WORD_ID, WordIds
from clwe_spacy.text.negation import FORWARD
from clwe_spacy.vectors.neighbours import find_nearest

_MAX_TARGET_LANGUAGES = 4  # the first languages of the space; each needs a search of its table
_CANDIDATE_COUNT = 8  # nearest neighbours, from which translations are sampled
_SAMPLES_PER_WORD = 16  # translations that are cached for each word and target language
_TEMPERATURE = 0.1  # of the sampling, on twice the cosine
_RANK_PENALTY = 0.03  # on a candidate's log frequency rank: rare words are often hubs or noise
_RANK_OFFSET = 200  # makes the penalty nearly equal for the most frequent words
_MAX_TARGET_ROWS = 20_000  # only the most frequent words are candidates
_CONTEXT_DROPOUT = 0.15  # the fraction of utterances whose dialogue context is zeroed


class CodeSwitching:
    """Replaces words by nearest neighbours in another language. A word is searched on first use in each language."""

    def __init__(self, word_ids: WordIds, seed: int) -> None:
        self._word_ids, self._rng = word_ids, np.random.default_rng(seed)
        self._targets = word_ids.space.languages[:_MAX_TARGET_LANGUAGES]
        # Target language x word id -> row of `_samples`. Row 0 means not searched yet, or the unknown word.
        self._sample_rows = np.zeros((len(self._targets), word_ids.count), dtype=np.int32)
        self._samples = np.full((1, _SAMPLES_PER_WORD), UNKNOWN_WORD_ID, dtype=np.int32)

    def prepare(self, ids: np.ndarray) -> None:
        """Search `ids` in all target languages. One large search is much faster than one per training batch."""
        for target_index in range(len(self._targets)):
            self._cache_translations(ids, target_index)

    def _cache_translations(self, ids: np.ndarray, target_index: int) -> None:
        sample_rows = self._sample_rows[target_index]
        new_ids = np.unique(ids[(sample_rows[ids] == 0) & (ids != UNKNOWN_WORD_ID)])
        if len(new_ids):
            sample_rows[new_ids] = len(self._samples) + np.arange(len(new_ids))
            new_samples = self._sample_translations(new_ids, self._targets[target_index])
            self._samples = np.concatenate([self._samples, new_samples], dtype=np.int32)

    def _sample_translations(self, ids: np.ndarray, target: str) -> np.ndarray:
        """Return `ids` x `_SAMPLES_PER_WORD` word ids of the language `target`. Its own words map to themselves."""
        table = self._word_ids.space[target]
        samples = ids[:, None].repeat(_SAMPLES_PER_WORD, axis=1)
        rows = ids - self._word_ids.first[target]
        if (is_foreign := (rows < 0) | (rows >= len(table))).any():
            vectors = self._word_ids.get_vectors(ids[is_foreign])
            cosines, candidates = find_nearest(vectors, table.matrix[:_MAX_TARGET_ROWS], _CANDIDATE_COUNT)
            logits = (2 * cosines - _RANK_PENALTY * np.log(candidates + _RANK_OFFSET)) / _TEMPERATURE
            noise = self._rng.gumbel(size=(len(candidates), _SAMPLES_PER_WORD, candidates.shape[1]))
            target_rows = np.take_along_axis(candidates, (logits[:, None] + noise).argmax(axis=2), axis=1)
            samples[is_foreign] = self._word_ids.convert_rows_to_ids(target, target_rows)
        return samples

    def switch(self, batch: EncodedBatch, fraction: float, rng: np.random.Generator) -> EncodedBatch:
        """Return `batch` with about `fraction` of each text's words in one other language.

        Negators are not replaced, because their nearest neighbours are often not negators.
        """
        is_text_language = batch.languages[:, None] == np.array(self._targets, dtype=object)
        token_targets = (rng.random(is_text_language.shape) - is_text_language).argmax(axis=1)[batch.segment_ids]
        for target_index in range(len(self._targets)):
            self._cache_translations(batch.ids[token_targets == target_index], target_index)
        columns = rng.integers(_SAMPLES_PER_WORD, size=len(batch.ids))
        translations = self._samples[self._sample_rows[token_targets, batch.ids], columns]
        is_replaced = (rng.random(len(batch.ids)) < fraction) & (batch.roles < FORWARD)
        return replace(batch, ids=np.where(is_replaced, translations, batch.ids))


def _sample_crop_mask(batch: EncodedBatch, crop: int, rng: np.random.Generator) -> np.ndarray:
    """Return a token mask that selects at most `crop` tokens per text.

    They are a random window or, for half the texts, a prefix and a suffix, where reviews usually state their opinion.
    """
    excess = np.maximum(batch.lengths - crop, 0)
    uses_both_ends = rng.random(len(batch)) < 0.5
    window_starts = np.where(uses_both_ends, 0, rng.integers(excess + 1))
    prefix_ends = np.where(uses_both_ends, rng.integers(crop // 4, crop * 3 // 4 + 1, size=len(batch)), crop)
    suffix_starts = np.where(uses_both_ends, prefix_ends + excess, batch.lengths)
    rows = batch.segment_ids
    positions = np.arange(len(rows)) - (batch.starts + window_starts)[rows]
    return (positions >= 0) & ((positions < prefix_ends[rows]) | (positions >= suffix_starts[rows]))


def augment(
    batch: EncodedBatch, settings: TrainSettings, switching: CodeSwitching | None, rng: np.random.Generator
) -> EncodedBatch:
    """Return `batch` augmented by `settings`. Negators are exempt from dropout, which would invert the label."""
    keep_mask = (rng.random(len(batch.ids)) >= settings.word_dropout) | (batch.roles >= FORWARD)
    batch = batch.filter_tokens(_sample_crop_mask(batch, settings.crop, rng) & keep_mask)
    if switching is not None and settings.switch:
        batch = switching.switch(batch, settings.switch, rng)
    if batch.contexts is not None:
        batch = replace(batch, contexts=batch.contexts * (rng.random((len(batch), 1)) >= _CONTEXT_DROPOUT))
    return batch
