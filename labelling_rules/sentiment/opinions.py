"""Finding a lexicon's entries in a text, and adjusting their scores for negators and other valence shifters."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clwe_spacy.core.settings import make_bounded_field
from clwe_spacy.text import negation
from clwe_spacy.text.emoji import get_emoji_gloss
from clwe_spacy.text.phrase_matcher import Phrase, PhraseMatcher, tokenize_keys
from clwe_spacy.text.token_offsets import Tokenizer
from labelling_rules.sentiment.shifters import NEGATOR_ROLES, ROLES, Shifters, get_scope_type

POLARITIES = ("positive", "negative", "neutral")
_BOUNDARY_ROLES = frozenset(("clause_ends", "sentence_ends", "contrasts"))
_DEGREE_ROLES = frozenset(("intensifiers", "opinion_intensifiers", "diminishers", "excess"))
_EMOTICON_ROLE = "emoticon"  # includes emoji
_TWO_LETTERS_PATTERN = re.compile(r"[^\W_](?:[^\W_]|[\u0900-\u0dff])")  # `\w` excludes Indic vowel signs


@dataclass(frozen=True)
class Scoring:
    """Weights of the shifters. They apply to scores divided by the lexicon's mean absolute score."""

    negation: bool = True
    scope: int = make_bounded_field(5, ge=1)  # maximum number of tokens between a negator and its opinion word
    negated_positive: float = -1.0
    negated_negative: float = -0.3  # "not bad" is weakly positive
    bare_negation: float = -0.5  # score of a negator without an opinion word
    excess: float = -0.5  # score of "too" without an opinion word
    intensified: float = make_bounded_field(1.75, ge=0)
    diminished: float = make_bounded_field(0.6, ge=0)
    hypothetical: float = make_bounded_field(0.0, ge=0)  # factor of positive words after "would" or "if"
    before_contrast: float = make_bounded_field(0.5, ge=0)
    after_contrast: float = make_bounded_field(1.5, ge=0)
    negative: float = make_bounded_field(1.5, ge=0)  # compensates for the higher frequency of positive words
    clause_gap: float = make_bounded_field(6.0, ge=0)  # tokens that a clause boundary adds to an aspect's distance


class PhraseInfo(NamedTuple):
    """A phrase's shifter role, lexicon score and, for a negator, its role in `text.negation`."""

    role: str | None
    score: float = 0.0
    scope_type: int = negation.PLAIN


Match = tuple[int, int, PhraseInfo]  # start and end token index

_END_OF_TEXT = PhraseInfo("sentence_ends")


class _Negator(NamedTuple):
    """A negator that has no opinion word yet. The parts of "ne ... pas" form one."""

    tokens: range
    scope_type: int
    scope_end: int


@dataclass(slots=True)
class Opinion:
    """The tokens `start:end`: an opinion word that starts at `word_index`, and its shifters."""

    start: int
    end: int
    word_index: int
    score: float
    is_negated: bool = False
    is_emoticon: bool = False
    contrast_factor: float = 1.0


class OpinionFinder:
    """Applies one language's lexicon and shifters. `tokenizer` splits both the entries and the texts."""

    def __init__(
        self, lang: str, scores: Mapping[str, float], shifters: Shifters, tokenizer: Tokenizer, scoring: Scoring
    ) -> None:
        self.shifters, self.tokenizer, self.scoring = shifters, tokenizer, scoring
        scale = compute_mean_magnitude(scores.values())
        entries = {
            phrase: PhraseInfo(_EMOTICON_ROLE if _is_emoticon(phrase) else None, score / scale)
            for phrase, score in tokenize_keys(scores.items(), tokenizer).items()
        }
        roles = ((word, (role, get_scope_type(word, role, lang))) for role in ROLES for word in shifters[role])
        for phrase, (role, scope_type) in tokenize_keys(roles, tokenizer).items():
            entries[phrase] = PhraseInfo(role, entries[phrase].score if phrase in entries else 0.0, scope_type)
        self._matcher = PhraseMatcher(entries)

    def find_matches(self, words: Sequence[str]) -> list[Match]:
        """Return the shifters and lexicon entries in `words`, followed by an empty sentence end."""
        return [*self._matcher.find_matches(words), (len(words), len(words), _END_OF_TEXT)]

    def find_opinions(self, matches: list[Match]) -> list[Opinion]:
        """Return the opinions in text order. A shifter applies only within its clause."""
        opinions: list[Opinion] = []
        segment_start, contrast_factor = 0, 1.0
        for clause, clause_matches, boundary_role in _split_clauses(matches):
            for opinion in self._find_clause_opinions(clause, clause_matches) if clause_matches else ():
                opinion.contrast_factor = contrast_factor
                opinions.append(opinion)
            if boundary_role == "contrasts":
                for opinion in opinions[segment_start:]:
                    opinion.contrast_factor = self.scoring.before_contrast
                segment_start, contrast_factor = len(opinions), self.scoring.after_contrast
            elif boundary_role == "sentence_ends":
                segment_start, contrast_factor = len(opinions), 1.0
        return opinions

    def find_negated_indices(self, matches: list[Match]) -> set[int]:
        """Return the indices of all tokens in the scope of a negator."""
        return {
            index
            for clause, clause_matches, _ in _split_clauses(matches)
            for start, end, info in clause_matches
            if info.role in NEGATOR_ROLES
            for index in self._find_scope(info.scope_type, range(start, end), clause)
        }

    def compute_weight(self, opinion: Opinion) -> float:
        """Return the contribution of `opinion` to its text's sum."""
        return opinion.score * opinion.contrast_factor * (self.scoring.negative if opinion.score < 0 else 1)

    def _find_scope(self, scope_type: int, negator: range, clause: range) -> range:
        return negation.find_scope(scope_type, negator, clause, self.scoring.scope + 1)

    def _find_clause_opinions(self, clause: range, matches: list[Match]) -> list[Opinion]:
        scoring = self.scoring
        opinions: list[Opinion] = []
        negator: _Negator | None = None
        degree_start, degree_end, degree_factor, is_hypothetical = 0, -1, 1.0, False
        for next_index, (start, end, (role, score, scope_type)) in enumerate(matches, 1):
            if negator and start >= negator.scope_end:
                self._resolve_negator(negator, opinions)
                negator = None
            if role in _DEGREE_ROLES:
                score = scoring.excess if role == "excess" else score
                # A degree word with a score, such as "super", is an opinion word unless one follows it.
                if not score or (next_index < len(matches) and _starts_opinion_word(matches[next_index], end)):
                    degree_start = degree_start if degree_end == start else start
                    degree_end = end
                    degree_factor = scoring.diminished if role == "diminishers" else scoring.intensified
                    continue
            elif role == "hypotheticals":
                is_hypothetical = True
                continue
            elif role == _EMOTICON_ROLE:  # comments on the whole clause, so it is never negated
                if negator:
                    self._negate_previous(negator, opinions)
                    negator = None
                if score:
                    opinions.append(Opinion(start, end, start, score, is_emoticon=True))
                continue
            elif role in NEGATOR_ROLES and scoring.negation:
                tokens = range(start, end)
                scope_end = self._find_scope(scope_type, tokens, clause).stop
                if role == "final_negators":
                    self._resolve_negator(_Negator(tokens, scope_type, scope_end), opinions)
                elif negator:
                    negator = _Negator(range(negator.tokens.start, end), negation.FORWARD, scope_end)
                else:
                    negator = _Negator(tokens, scope_type, scope_end)
                continue
            if not score:
                continue
            if negator:
                opinions.append(Opinion(negator.tokens.start, end, start, self._negate_score(score), is_negated=True))
                negator = None
            elif score := score * (scoring.hypothetical if is_hypothetical and score > 0 else 1):
                first_index, factor = (degree_start, degree_factor) if degree_end == start else (start, 1)
                opinions.append(Opinion(first_index, end, start, score * factor))
        if negator:
            self._resolve_negator(negator, opinions)
        return opinions

    def _negate_score(self, score: float) -> float:
        return score * (self.scoring.negated_positive if score > 0 else self.scoring.negated_negative)

    def _resolve_negator(self, negator: _Negator, opinions: list[Opinion]) -> None:
        """Apply a negator that no opinion word follows to the previous opinion, or else score it alone."""
        if not self._negate_previous(negator, opinions) and (score := self.scoring.bare_negation):
            start, end = negator.tokens.start, negator.tokens.stop
            opinions.append(Opinion(start, end, start, score, is_negated=True))

    def _negate_previous(self, negator: _Negator, opinions: list[Opinion]) -> bool:
        """Negate the last of `opinions` if it is in the scope that `negator` has at the end of a clause."""
        if not opinions or (previous := opinions[-1]).is_emoticon:
            return False
        if previous.end - 1 not in self._find_scope(negator.scope_type, negator.tokens, range(negator.tokens.stop)):
            return False
        if not previous.is_negated:
            previous.score = self._negate_score(previous.score)
        elif previous.end < negator.tokens.start:  # an adjacent negator is the second word of the same negation
            return False
        previous.end, previous.is_negated = negator.tokens.stop, True
        return True


def _split_clauses(matches: list[Match]) -> Iterator[tuple[range, list[Match], str | None]]:
    """Yield each clause's token indices, its matches, and the role of the boundary that ends it."""
    first_token = first_match = 0
    for index, (start, end, info) in enumerate(matches):
        if info.role in _BOUNDARY_ROLES:
            yield range(first_token, start), matches[first_match:index], info.role
            first_token, first_match = end, index + 1


def _is_emoticon(phrase: Phrase) -> bool:
    """Return whether `phrase` is a known emoticon (`xD`), or has symbols and no two adjacent letters (`:-S`)."""
    text = "".join(phrase)
    return bool(get_emoji_gloss(text)) or not (text.isalpha() or _TWO_LETTERS_PATTERN.search(text))


def _starts_opinion_word(match: Match, index: int) -> bool:
    start, _, info = match
    return start == index and bool(info.score) and info.role != _EMOTICON_ROLE


def compute_mean_magnitude(scores: Iterable[float]) -> float:
    """Return the mean absolute value of the non-zero `scores`, or 1 if there are none."""
    magnitudes = [abs(score) for score in scores if score]
    return sum(magnitudes) / len(magnitudes) if magnitudes else 1.0


def normalize_score_sum(scores: Sequence[float]) -> float:
    """Return sum(scores) / (sum(|scores|) + 1), which is in (-1, 1) and shrinks few scores towards 0."""
    return round(sum(scores) / (sum(map(abs, scores)) + 1), 6)


def classify_polarity(score: float, margin: float = 0.0) -> str:
    """Return the label of `score`: neutral if its absolute value is at most `margin`."""
    return "positive" if score > margin else "negative" if score < -margin else "neutral"
