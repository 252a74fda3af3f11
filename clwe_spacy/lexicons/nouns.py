"""Nouns as aspects: finding them in tagged Docs, and ranking them by specificity and by nearby opinions."""

import math
from collections import Counter, defaultdict
from functools import cache
from typing import TYPE_CHECKING

from clwe_spacy.core.errors import ClweError
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.terms import Target, Terms

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_MIN_REFERENCE_FREQUENCY = 1e-6  # the lower limit of wordfreq's small lists
_MAX_OPINION_STRENGTH = 1.0  # that of an average opinion word next to the noun
_SPECIFICITY_EXPONENT = 2.0  # chosen on the French training set of SemEval-2016


def find_nouns(doc: Doc, analysis: TextOpinions) -> list[tuple[Token, Target]]:
    """Return each noun of `doc` that is not an opinion word, with its token range in `analysis` and its lemma."""
    if len(doc) and not doc.has_annotation("POS"):
        raise ClweError(
            "no aspect terms were given, and there is no tagger to find nouns. Give terms, or use a pipeline "
            "such as fr_core_news_md, with this pipe after its tagger."
        )
    opinion_indices, nouns = set(analysis.word_indices), []
    for token in doc:
        if token.pos_ == "NOUN" and token.text[0].isalpha() and token.text[-1].isalpha():
            start, end = analysis.tokens.find_token_range(token.idx, token.idx + len(token))
            if start not in opinion_indices:
                nouns.append((token, (start, end, (token.lemma_ or token.text).lower())))
    return nouns


class NounRanker:
    """Ranks lemmas by document frequency, times mean opinion strength, times specificity.

    Specificity is the log ratio of a noun's frequency in the texts to its frequency in the language, by wordfreq.
    """

    def __init__(self) -> None:
        self._token_count = 0
        self._text_counts: Counter[str] = Counter()
        self._strengths: dict[str, float] = defaultdict(float)
        self._forms: dict[str, dict[str, str]] = defaultdict(dict)  # by lemma: each form's language

    def add_text(self, analysis: TextOpinions, nouns: list[tuple[Token, Target]], lang: str) -> None:
        self._token_count += len(analysis.tokens.words)
        strengths: dict[str, float] = defaultdict(float)
        for token, (start, end, lemma) in nouns:
            self._forms[lemma][token.text.lower()] = lang
            strengths[lemma] = max(strengths[lemma], abs(analysis.score_target(start, end)))
        for lemma, strength in strengths.items():
            self._text_counts[lemma] += 1
            self._strengths[lemma] += min(strength, _MAX_OPINION_STRENGTH)

    def select_terms(self, count: int) -> Terms:
        """Return the forms of the `count` best lemmas, the best first."""
        lemmas = sorted(self._text_counts, key=self._score_lemma, reverse=True)[: max(count, 0)]
        return {form: lemma for lemma in lemmas for form in self._forms[lemma]}

    def _score_lemma(self, lemma: str) -> tuple[float, int]:
        text_count = self._text_counts[lemma]
        reference_frequency = sum(_get_reference_frequency(form, lang) for form, lang in self._forms[lemma].items())
        specificity = math.log1p(text_count / max(self._token_count, 1) / reference_frequency)
        opinion_strength = self._strengths[lemma] / (text_count + 1)  # the pseudo-count discounts single mentions
        return text_count * opinion_strength * specificity**_SPECIFICITY_EXPONENT, text_count


def _get_reference_frequency(word: str, lang: str) -> float:
    return max(_load_frequencies(lang).get(word.casefold(), 0.0), _MIN_REFERENCE_FREQUENCY)


@cache
def _load_frequencies(lang: str) -> dict[str, float]:
    import wordfreq

    return wordfreq.get_frequency_dict(lang, "small") if lang in wordfreq.available_languages("small") else {}
