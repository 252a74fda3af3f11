"""Polarity of an aspect: the sum of score / distance over the opinions in its sentence (Ding et al. 2008)."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from labelling_rules.sentiment.opinions import OpinionFinder, normalize_score_sum

_MAX_DISTANCE_TOKENS = 60  # bounds the work on a text without sentence ends


class TextOpinions:
    """The opinions of one text, their `weights`, and the text's overall `polarity`."""

    def __init__(self, text: str, finder: OpinionFinder) -> None:
        self.finder, self.tokens = finder, finder.tokenizer.tokenize(text)
        self.matches = finder.find_matches(self.tokens.words)
        self.opinions = finder.find_opinions(self.matches)
        self.weights = list(map(finder.compute_weight, self.opinions))
        self.polarity = normalize_score_sum(self.weights)
        self.word_indices = [opinion.word_index for opinion in self.opinions]

    def find_sentence(self, index: int) -> tuple[int, int]:
        """Return the token range of the sentence that contains the token at `index`."""
        return _find_interval(index, self._sentence_bounds)

    def score_target(self, start: int, end: int) -> float:
        """Return the polarity of the tokens `start:end`. Opinions across a contrast word are ignored."""
        if start >= end:
            return 0.0
        window_start = max(_find_interval(start, self._contrast_bounds)[0], start - _MAX_DISTANCE_TOKENS)
        window_end = min(_find_interval(end - 1, self._contrast_bounds)[1], end + _MAX_DISTANCE_TOKENS)
        left, right, total = self._get_position(start), self._get_position(end - 1), 0.0
        for index in range(bisect_left(self.word_indices, window_start), bisect_left(self.word_indices, window_end)):
            word_index = self.word_indices[index]
            if (word_index, word_index + 1) == (start, end):
                continue  # an aspect's own name is no opinion of it: French "prix" (price) is listed as "prize"
            position = self._get_position(word_index)
            # An opinion word inside a longer target only breaks ties.
            distance = _MAX_DISTANCE_TOKENS if start <= word_index < end else max(left - position, position - right)
            total += self.weights[index] / distance
        return round(total, 6)

    def _get_position(self, index: int) -> float:
        """Return `index` plus `clause_gap` for each clause boundary before it."""
        return index + self.finder.scoring.clause_gap * bisect_right(self._clause_bounds, index)

    def _find_bounds(self, *roles: str) -> list[int]:
        return [0, *(end for _, end, info in self.matches if info.role in roles)]

    @cached_property
    def _clause_bounds(self) -> list[int]:
        return self._find_bounds("clause_ends")

    @cached_property
    def _contrast_bounds(self) -> list[int]:
        return self._find_bounds("sentence_ends", "contrasts")

    @cached_property
    def _sentence_bounds(self) -> list[int]:
        return self._find_bounds("sentence_ends")


def _find_interval(index: int, bounds: list[int]) -> tuple[int, int]:
    upper = bisect_right(bounds, index, hi=len(bounds) - 1)
    return bounds[upper - 1], bounds[upper]
