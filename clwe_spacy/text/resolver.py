"""The one place that decides which language a text is read in. None stands for no language.

A candidate's score is the sum of the identifier's log probability, the evidence of the words and a prior for what the
user stated. The constants were chosen on development data; see docs/languages.md.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from clwe_spacy.text import detection
from clwe_spacy.text.cleaning import clean_text
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN
from clwe_spacy.text.word_evidence import (
    UNSPACED_LANGUAGES,
    WORD,
    LanguageProfile,
    WordRanks,
    load_relatives,
    score_words,
)

# Candidates.
_CONFIDENT_PROBABILITY = 0.9  # at which the words are not consulted, unless the text is short
_MIN_DOMINANT_PROBABILITY = 0.5  # enough as well, if it exceeds the runner-up's by the next ratio
_MIN_DOMINANCE_RATIO = 12
_MAX_SHORT_WORDS = 4  # on so few words the identifier is often confident and wrong
_MAX_SHORT_PROBABILITY = 0.3  # so no language keeps more than this
_SHORT_PROBABILITY_FLOORS = {"en": 0.15} | dict.fromkeys(("de", "es", "fr", "it", "pt"), 0.05)  # by use on the web
_MAX_CANDIDATES = 8  # of the identifier's likeliest languages
_MIN_PROBABILITY = 0.01  # a less likely language is no candidate, so its table is not opened
_MAX_UNINFORMED_WORDS = 2  # with so few words, or no probability above the next, every table is a candidate
_MAX_UNINFORMED_PROBABILITY = 0.25
_MAX_UNINFORMED_RATIO = 4  # to its floor, for a language's probability on words that some table knows
_MIN_NO_TABLE_PROBABILITY = 0.1  # no word can speak against a language with no table, so it needs more
_RELATIVE_SHARE = 0.1  # of its neighbour's probability; the identifier saw little text of the relatives
_MAX_UNMARKED_WORDS = 7  # a longer text in a relative nearly always has one of the relative's own words
_MIN_KANA_SHARE = 0.2  # of CJK characters, at which a text is Japanese
_MAX_AMBIGUOUS_HAN_CHARACTERS = 12  # a longer text with no kana is Chinese

# Priors, in units of the score.
_READABLE_PRIOR = 0.7  # users' files hold the languages that have a table more often than the others
_EXPECTED_PRIOR = 5.0  # for a language that the user states or names
_TABLE_EVIDENCE_SCALE = math.log(10)  # between two tables the evidence is a likelihood ratio, so it counts in full
_MIN_OVERRULING_EVIDENCE = 2.0  # the words themselves must favour another table over the expected language
_MIN_OVERRULING_PROBABILITY = 0.4  # for a language with no table, of which the words say little
_MIN_DECISIVE_EVIDENCE = 5.0  # about four unknown words; the identifier's first choice then needs no such probability

# Ambiguity.
_MAX_AMBIGUOUS_WORDS = 3  # a longer text is seldom valid in two languages with different meanings
_MIN_ALTERNATIVE_WEIGHT = 0.05

_KANA = re.compile("[ぁ-ヿ]")
_HANGUL = re.compile("[\u1100-\u11ff\u3131-\u318e가-힣]")


class Resolution(NamedTuple):
    """`lang` is the language to read a text in; None if it has no letters and none was stated.

    `candidates` is empty unless the text is ambiguous. Then it has each plausible language, `lang` included, with its
    weight; the weights sum to 1.
    """

    lang: str | None
    candidates: tuple[tuple[str, float], ...] = ()


class LanguageResolver:
    """Resolves each text independently of its batch. `vectors.language_resolver.get_resolver` creates one.

    Args:
        tables: The word ranks of the readable languages, which must include en, ja and zh.
        variants: Further readable languages, which share the table of another and so have no evidence of their own.
    """

    def __init__(self, tables: Mapping[str, WordRanks], variants: Collection[str] = ()) -> None:
        self._profiles = {lang: LanguageProfile(ranks, tables["en"]) for lang, ranks in tables.items()}
        self.readable_languages = frozenset((*tables, *variants))

    def resolve(
        self,
        text: str,
        lang: str | None = None,
        among: Collection[str] = (),
        *,
        is_detected: bool = False,
        cleaned_text: str | None = None,
    ) -> Resolution:
        """Return the language to read `text` in.

        Args:
            text: The text as the user gave it.
            lang: The code of its stated language, which holds unless the text is plainly in another.
            among: The languages that are expected where `lang` is None. They are a prior of the same strength.
            is_detected: Whether `lang` is the result of an earlier detection. It then only settles an ambiguity.
            cleaned_text: The text to detect on; by default `clean_text(text)`.
        """
        if lang and not is_detected:
            if (profile := self._profiles.get(lang)) and profile.is_typical(text):
                return Resolution(lang)
            return self._verify(clean_text(text) if cleaned_text is None else cleaned_text, lang)
        resolution = self._detect(
            clean_text(text) if cleaned_text is None else cleaned_text, _map_expected_codes(tuple(among))
        )
        if lang and lang in dict(resolution.candidates):
            return resolution._replace(lang=lang)
        return resolution

    def detect(self, texts: Iterable[str], among: Collection[str] = ()) -> list[str | None]:
        """Return the language code of each of `texts`, for which none is stated. `among` is as in `resolve`."""
        return [self.resolve(text, among=among).lang for text in texts]

    def _verify(self, text: str, stated: str) -> Resolution:
        """Return `stated`, unless `text` is plainly in another language outside its titles and names."""
        resolution = self._detect(text, _map_expected_codes((stated,)))
        if (lang := resolution.lang) is None:
            return Resolution(stated)
        if lang != stated and lang in self._profiles and stated in self._profiles:
            remainder, name_count = detection.PROPER_NAME.subn("", text)
            if name_count and remainder.count(" ") < _MAX_SHORT_WORDS and not UNSPACED_RUN_PATTERN.search(remainder):
                evidence = score_words(WORD.findall(remainder.lower()), (stated, lang), self._profiles, ())
                return Resolution(stated) if evidence[stated] > evidence[lang] else resolution
        return resolution

    def _detect(self, text: str, expected: Mapping[str, str]) -> Resolution:
        """`expected` maps the identifier's code of each expected language to the user's."""
        lang, candidates = resolution = self._identify(text, expected)
        if not expected:
            return resolution
        return Resolution(
            lang and expected.get(lang, lang), tuple((expected.get(code, code), weight) for code, weight in candidates)
        )

    def _identify(self, text: str, expected: Collection[str]) -> Resolution:
        quick_sample = detection.extract_quick_sample(text)
        has_cjk = not quick_sample.isascii() and UNSPACED_RUN_PATTERN.search(quick_sample)
        if not has_cjk and (lang := self._identify_if_confident(quick_sample, expected)):
            return Resolution(lang)
        if (sample := detection.extract_full_sample(text)) is None:
            return Resolution(None)
        if not (any(lang in expected for lang in UNSPACED_LANGUAGES) and UNSPACED_RUN_PATTERN.search(sample)):
            sample = detection.select_dominant_script(sample)
        if runs := UNSPACED_RUN_PATTERN.findall(sample):
            return self._score_cjk_candidates(runs, expected)
        if len(sample) > 2 * len(quick_sample) and (lang := self._identify_if_confident(sample, expected)):
            return Resolution(lang)
        return self._score_candidates(sample, expected)

    def _identify_if_confident(self, sample: str, expected: Collection[str]) -> str | None:
        """Return the identifier's answer if there is no reason to consult the words."""
        if sample.count(" ") < _MAX_SHORT_WORDS or not WORD.search(sample):
            return None
        sample = detection.select_dominant_script(sample)
        probabilities = detection.predict_probabilities(sample, 2)
        lang = max(probabilities, key=probabilities.__getitem__, default=None)
        if lang is None or lang in UNSPACED_LANGUAGES:
            return None
        if expected and (lang not in expected or len(expected) == 1):
            return lang if lang in expected else None
        probability = probabilities.pop(lang)
        is_dominant = probability >= max(_MIN_DOMINANT_PROBABILITY, _MIN_DOMINANCE_RATIO * sum(probabilities.values()))
        if not (probability >= _CONFIDENT_PROBABILITY or is_dominant) or lang in load_relatives():
            return None
        relative_words = _collect_relative_words(lang)
        return None if relative_words and not relative_words.isdisjoint(WORD.findall(sample)) else lang

    def _score_candidates(self, sample: str, expected: Collection[str]) -> Resolution:
        words = list(dict.fromkeys(WORD.findall(sample)))
        identifier_probabilities = detection.predict_probabilities(sample, _MAX_CANDIDATES)
        probabilities = self._collect_candidates(identifier_probabilities, words, expected)
        if not probabilities:
            return Resolution(None)
        possible_expected = [
            lang
            for lang in expected
            if identifier_probabilities.get(lang, 0.0) >= _MIN_PROBABILITY or not self._is_identifiable(lang)
        ]
        evidence = score_words(words, probabilities, self._profiles, possible_expected)
        if expected:
            probabilities = {
                lang: probability
                for lang, probability in probabilities.items()
                if lang in expected or self._can_overrule(lang, expected, evidence, identifier_probabilities)
            }
        scale = _TABLE_EVIDENCE_SCALE if len(words) > _MAX_UNINFORMED_WORDS else 1.0
        best = self._select_best(probabilities, evidence, expected, scale)
        if best not in self._profiles:
            return Resolution(best)
        if len(words) > _MAX_AMBIGUOUS_WORDS:
            return Resolution(best)
        is_settled = best in expected and self._profiles[best].has_all_words(words)  # then only its peers are plausible
        plausible = [
            lang
            for lang in probabilities
            if lang == best
            or (
                lang in self._profiles
                and (lang in expected or not is_settled)
                and self._profiles[lang].has_all_words(words)
            )
        ]
        # The square root discounts the identifier, which says little about a word that several languages share.
        weights = {
            lang: math.sqrt(probabilities[lang]) * math.exp(evidence[lang] - evidence[best]) for lang in plausible
        }
        if len(weights) > 1 and not self._profiles[best].can_read_any(words):  # a prior alone gives no reading
            del weights[best]
            best = max(weights, key=weights.__getitem__)
        return _build_resolution(best, weights)

    def _collect_candidates(
        self, identifier_probabilities: Mapping[str, float], words: Collection[str], expected: Collection[str]
    ) -> dict[str, float]:
        """Return the identifier's probabilities, corrected for its known errors, with the `expected` languages."""
        probabilities = {
            lang: probability
            for lang, probability in identifier_probabilities.items()
            if lang not in UNSPACED_LANGUAGES
            and (probability >= _MIN_NO_TABLE_PROBABILITY or lang in self._profiles or lang in expected)
        }
        _correct_relatives(probabilities, words)
        is_uncertain = max(identifier_probabilities.values(), default=0.0) <= _MAX_UNINFORMED_PROBABILITY
        is_very_short = len(words) <= _MAX_UNINFORMED_WORDS
        floors = {}
        if is_uncertain or (is_very_short and not expected):
            floors = {lang: _MIN_PROBABILITY for lang in self._profiles if lang not in UNSPACED_LANGUAGES}
        if is_uncertain or len(words) <= _MAX_SHORT_WORDS:
            floors |= _SHORT_PROBABILITY_FLOORS
            probabilities = {lang: min(value, _MAX_SHORT_PROBABILITY) for lang, value in probabilities.items()}
        if is_very_short and any(self._profiles[lang].has_all_words(words) for lang in floors):
            for lang in probabilities.keys() - expected:
                if lang in self._profiles or identifier_probabilities.get(lang, 0.0) < _CONFIDENT_PROBABILITY:
                    ceiling = _MAX_UNINFORMED_RATIO * floors.get(lang, _MIN_PROBABILITY)
                    probabilities[lang] = min(probabilities[lang], ceiling)
        top_probability = max((*probabilities.values(), _MIN_PROBABILITY))
        for lang in sorted(expected):  # the identifier takes a language that it lacks for some other
            floors[lang] = _MIN_PROBABILITY if self._is_identifiable(lang) else top_probability
        for lang, floor in floors.items():
            probabilities[lang] = max(probabilities.get(lang, 0.0), floor)
        return {lang: value for lang, value in probabilities.items() if value >= _MIN_PROBABILITY}

    def _can_overrule(
        self,
        lang: str,
        expected: Collection[str],
        evidence: Mapping[str, float],
        identifier_probabilities: Mapping[str, float],
    ) -> bool:
        """Return whether the text is plainly enough in `lang` for it to compete with the `expected` languages."""
        margin = evidence[lang] - max(evidence[code] for code in expected)
        if margin < _MIN_OVERRULING_EVIDENCE:
            return lang not in self._profiles and self._can_identifier_overrule(
                lang, expected, identifier_probabilities
            )
        if lang in self._profiles:
            return True
        if relative := load_relatives().get(lang):  # stating the neighbour is the way to have a relative read
            return len(expected) > 1 or not any(neighbour in expected for neighbour in relative.neighbours)
        probability = identifier_probabilities.get(lang, 0.0)
        is_likeliest = probability == max(identifier_probabilities.values())
        return probability >= _MIN_OVERRULING_PROBABILITY or (is_likeliest and margin >= _MIN_DECISIVE_EVIDENCE)

    def _can_identifier_overrule(
        self, lang: str, expected: Collection[str], identifier_probabilities: Mapping[str, float]
    ) -> bool:
        """Where no expected language has a table, the words say nothing, and the identifier decides alone."""
        has_table = any(code in self._profiles for code in expected)
        return not has_table and identifier_probabilities.get(lang, 0.0) >= _CONFIDENT_PROBABILITY

    def _select_best(
        self,
        probabilities: Mapping[str, float],
        evidence: Mapping[str, float],
        expected: Collection[str],
        table_scale: float,
    ) -> str:
        """Return the candidate with the best score. `table_scale` multiplies the evidence between unexpected tables."""
        best_table_evidence = max((evidence[lang] for lang in probabilities if lang in self._profiles), default=0.0)

        def compute_score(lang: str) -> float:
            prior = _READABLE_PRIOR * (lang in self._profiles) + _EXPECTED_PRIOR * (lang in expected)
            shortfall = best_table_evidence - evidence[lang]
            scale = table_scale if lang in self._profiles and lang not in expected else 1.0
            return math.log(probabilities[lang]) - scale * shortfall + prior

        return max(probabilities, key=compute_score)

    def _score_cjk_candidates(self, runs: list[str], expected: Collection[str]) -> Resolution:
        """The script decides, except for Han characters with little or no kana, which the tables decide."""
        if expected and not any(map(self._is_identifiable, expected)):
            return Resolution(min(expected))
        characters = "".join(runs)
        if 2 * len(_HANGUL.findall(characters)) >= len(characters):
            return Resolution("ko")
        kana_count = len(_KANA.findall(characters))
        if kana_count >= _MIN_KANA_SHARE * len(characters):
            return Resolution("ja")
        if not kana_count and len(characters) > _MAX_AMBIGUOUS_HAN_CHARACTERS and "ja" not in expected:
            return Resolution("zh")
        segments = {lang: self._profiles[lang].segment_runs(runs) for lang in ("zh", "ja")}
        evidence = {lang: self._profiles[lang].score_segments(words) for lang, words in segments.items()}
        best = self._select_best(dict.fromkeys(evidence, 1.0), evidence, expected, 1.0)
        plausible = [
            lang
            for lang, words in segments.items()
            if lang == best or ((lang in expected) == (best in expected) and self._profiles[lang].has_all_words(words))
        ]
        return _build_resolution(best, {lang: math.exp(evidence[lang] - evidence[best]) for lang in plausible})

    def _is_identifiable(self, lang: str) -> bool:
        return lang in UNSPACED_LANGUAGES or lang in detection.list_identifiable_languages()


def _correct_relatives(probabilities: dict[str, float], words: Collection[str]) -> None:
    """Make each relative of a likely language a candidate, in place.

    The probability of a relative goes to its neighbours instead if `words` are few and none is typical of it.
    """
    for lang, relative in load_relatives().items():
        neighbours = {code: probabilities.get(code, 0.0) for code in relative.neighbours}
        if len(words) > _MAX_UNMARKED_WORDS or not relative.typical_words.isdisjoint(words):
            probabilities[lang] = max(probabilities.get(lang, 0.0), _RELATIVE_SHARE * max(neighbours.values()))
        elif any(neighbours.values()) and (probability := probabilities.pop(lang, 0.0)):
            total = sum(neighbours.values()) + _MIN_PROBABILITY * len(neighbours)
            for code, neighbour_probability in neighbours.items():
                probabilities[code] = (
                    neighbour_probability + probability * (neighbour_probability + _MIN_PROBABILITY) / total
                )


def _build_resolution(best: str, weights: Mapping[str, float]) -> Resolution:
    """Return `best`, with the languages that have a noticeable share of the unnormalised `weights`."""
    min_weight = _MIN_ALTERNATIVE_WEIGHT * sum(weights.values())
    plausible_weights = {lang: weight for lang, weight in weights.items() if weight >= min_weight or lang == best}
    total = sum(plausible_weights.values())
    return Resolution(
        best,
        tuple((lang, weight / total) for lang, weight in plausible_weights.items())
        if len(plausible_weights) > 1
        else (),
    )


@lru_cache(maxsize=1024)
def _map_expected_codes(names: tuple[str, ...]) -> dict[str, str]:
    """Map the identifier's code of each of `names` to the user's. Of `bs` and `hr`, which share one, `hr` wins."""
    expected: dict[str, str] = {}
    for code in sorted(
        map(normalize_language_code, names), key=lambda code: (detection.get_canonical_code(code) != code, code)
    ):
        expected.setdefault(detection.get_canonical_code(code), code)
    return expected


@cache
def _collect_relative_words(lang: str) -> frozenset[str]:
    """Return the words that mark a text as one in a relative of `lang`."""
    return frozenset().union(
        *(relative.typical_words for relative in load_relatives().values() if lang in relative.neighbours)
    )
