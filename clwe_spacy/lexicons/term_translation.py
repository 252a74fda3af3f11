"""Translation of aspect terms by the glossary or through a space, guided by how the user's texts use each candidate.

A term in the glossary gets the words of its most frequent sense in the texts. For any other term, a candidate's score
is the sum of its CSLS similarity to the term, the similarity of its contexts in the texts to the term, and its log
document frequency. The weights were chosen on the French training set of SemEval-2016.
"""

from collections.abc import Sequence

import numpy as np

from clwe_spacy.core.errors import PathLike, log, warn
from clwe_spacy.lexicons.entries import is_row_word
from clwe_spacy.lexicons.finders import make_tokenizer
from clwe_spacy.lexicons.glossary import find_senses
from clwe_spacy.lexicons.terms import Terms, Translation
from clwe_spacy.lexicons.translation import find_translations
from clwe_spacy.lexicons.word_usage import WordUsage
from clwe_spacy.vectors.aligned import AlignedTable
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import UNKNOWN_ROW

_FREQUENT_ROWS = 20_000  # nouns are rarer than opinion words
_MAX_CANDIDATES = 20  # per term
_MAX_MUTUAL_RANK = 6  # the best candidates, inflected forms among them, that are accepted if they translate back
_CONTEXT_WEIGHT = 0.5
_LOG_FREQUENCY_WEIGHT = 0.03
_MIN_SIMILARITY = 0.22  # CSLS; contexts alone would also select words that merely co-occur with the term
_MIN_SCORE = 0.45  # for a candidate that does not translate back to the term
_MAX_SCORE_GAP = 0.15  # from the term's best candidate
_GLOSSARY_SCORE = 100.0  # above any score from the space; a synonym loses 1 for each word listed before it
_MIN_SHARED_PREFIX = 4  # characters; an alias that shares this many with its row's word is an inflection of it
_MAX_SUGGESTIONS = 4  # by similarity, and as many by context


def translate_terms(
    terms: Terms, source: str, target: str, space: Space | PathLike | None, texts: Sequence[str] | None
) -> list[Translation]:
    """Return the translation of each of `terms`. A word is assigned only to the term for which it scores highest."""
    space = as_space(space)
    if target not in space.languages:
        warn(f"the space lacks {target}, so no aspect term is translated into it. List terms with lang={target}.")
        return []
    all_rows = space[source].find_all(list(terms), repair=False).tolist()
    rows = {term: row for term, row in zip(terms, all_rows, strict=True) if row != UNKNOWN_ROW}
    usage = None if texts is None else WordUsage(texts, make_tokenizer(target), space[target])
    scores_by_term, suggestions = _score_terms(rows, space, source, target, usage) if rows else ({}, {})
    for term, row in zip(terms, all_rows, strict=True):
        if senses := find_senses(term, source, target):
            words = senses[0] if usage is None else max(senses, key=lambda sense: sum(map(usage.count_texts, sense)))
            scores_by_term[term] = {word: _GLOSSARY_SCORE - index for index, word in enumerate(words)}
        elif usage is not None and not _has_vector(term, row, space[source]):
            # The term would get a neighbour's translation. Such terms are mostly names and loanwords.
            scores_by_term[term] = {term.lower(): np.inf} if usage.count_texts(term) else {}
    scored_words = sorted(
        (score, word, term) for term, scores in scores_by_term.items() for word, score in scores.items()
    )
    aspect_by_word = {word: terms[term] for _, word, term in scored_words}  # the highest score comes last
    translations = []
    for term, aspect in terms.items():
        words = [word for word in scores_by_term.get(term, ()) if aspect_by_word[word] == aspect]
        translations.append(Translation(aspect, term, target, words, [] if words else suggestions.get(term, [])))
    _report_translations(translations, target)
    return translations


def _has_vector(term: str, row: int, table: AlignedTable) -> bool:
    """Return whether `row` is the vector of `term` or of one of its inflections."""
    return row != UNKNOWN_ROW and table.words[row].lower().startswith(
        term.lower()[:_MIN_SHARED_PREFIX][: len(table.words[row])]
    )


def _score_terms(
    rows: dict[str, int], space: Space, source: str, target: str, usage: WordUsage | None
) -> tuple[dict[str, dict[str, float]], dict[str, list[str]]]:
    """Return each term's accepted words with their scores, and its suggestions."""
    source_table, table, term_rows = space[source], space[target], list(rows.values())
    forward_rows = find_translations(space, source, term_rows, target, _MAX_CANDIDATES, frequent_rows=_FREQUENT_ROWS)
    back_rows = find_translations(space, target, forward_rows.ravel(), source, 1, term_rows, _FREQUENT_ROWS)
    hubness, vectors = space.get_hubness(target, source), source_table.vectors(np.array(term_rows))
    scores_by_term, suggestions = {}, {}
    for (term, row), vector, candidates, back_translations in zip(
        rows.items(), vectors, forward_rows, back_rows.reshape(forward_rows.shape).tolist(), strict=True
    ):
        words, ranks = [table.words[candidate].lower() for candidate in candidates], np.arange(len(candidates))
        scores = similarities = table.vectors(candidates) @ vector - hubness[candidates] / 2
        is_mutual = np.array([is_row_word(source_table.words[row], back, source_table) for back in back_translations])
        is_mutual &= ranks < _MAX_MUTUAL_RANK
        if usage is None:
            is_accepted = is_mutual | (ranks == 0)
        else:
            counts, context_similarities = usage.measure_words(words, vector)
            scores = similarities + _CONTEXT_WEIGHT * context_similarities + _LOG_FREQUENCY_WEIGHT * np.log1p(counts)
            is_accepted = is_mutual | ((similarities >= _MIN_SIMILARITY) & (scores >= _MIN_SCORE))
            # A word that the texts lack still counts: its plural may occur, and it rules out much weaker candidates.
            is_accepted &= scores >= scores[is_accepted].max(initial=-np.inf) - _MAX_SCORE_GAP
            is_accepted &= is_mutual | (counts > 0)
            is_accepted |= (np.array(words) == term.lower()) & (counts > 0)
            used_words = [word for word, count in zip(words, counts, strict=True) if count]
            nearby_words = used_words[:_MAX_SUGGESTIONS] + usage.find_words_by_context(vector, _MAX_SUGGESTIONS)
            suggestions[term] = list(dict.fromkeys(nearby_words))
        order = np.argsort(-scores, kind="stable")
        scores_by_term[term] = {words[index]: float(scores[index]) for index in order if is_accepted[index]}
    return scores_by_term, suggestions


def _report_translations(translations: list[Translation], target: str) -> None:
    if accepted := [f"{item.term}: {', '.join(item.words)}" for item in translations if item.words]:
        log.info("aspect terms in %s: %s", target, "; ".join(accepted))
    rejected = [
        f"{item.term} (candidates: {', '.join(item.suggestions)})" if item.suggestions else item.term
        for item in translations
        if not item.words
    ]
    if rejected:
        warn(
            f"these terms have no reliable translation into {target}, and are not counted: {'; '.join(rejected[:20])}. "
            f"List their translations with lang={target}."
        )
