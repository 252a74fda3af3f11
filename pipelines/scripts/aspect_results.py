"""Measure the aspect terms of `summarise` against the French opinion targets of SemEval-2016.

usage: python pipelines/scripts/aspect_results.py DATA SPLIT [PIPELINE]

SPLIT is `train`, on which the settings were chosen, or `test`. PIPELINE defaults to fr_core_news_md.
"""

import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import spacy

import clwe_spacy
from clwe_spacy import Record
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.finders import OpinionFinderCache
from clwe_spacy.lexicons.nouns import find_nouns
from clwe_spacy.lexicons.terms import Terms, build_term_matcher, resolve_terms
from clwe_spacy.text.token_offsets import Tokenizer
from labelling_rules.sentiment.opinions import Scoring
from labelling_rules.sentiment.shifters import get_plural_endings

ENGLISH_TERM_COUNTS = (10, 40)  # a short list and a long one
NOUN_COUNTS = (10, 20, 40)


def list_targets(record: Record) -> list[tuple[int, int, str]]:
    """Return the character offsets and the entity (FOOD, SERVICE, ...) of each explicit target."""
    opinions = [opinion for opinion in record.meta["opinions"] if "start" in opinion]
    return sorted({(opinion["start"], opinion["end"], opinion["category"].split("#")[0]) for opinion in opinions})


def select_english_terms(records: list[Record], count: int) -> Terms:
    """Return the `count` most frequent one-word targets, each with its most frequent entity."""
    entities: dict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for start, end, entity in list_targets(record):
            if (term := record.text[start:end].lower()).isalpha():
                entities[term][entity] += 1
    terms = sorted(entities, key=lambda term: -entities[term].total())[:count]
    return {term: entities[term].most_common(1)[0][0] for term in terms}


def score_terms(records: list[Record], terms: Terms, *, match_entity: bool) -> tuple[float, float, float]:
    """Return precision, recall and F1. A match is correct if it overlaps a target, of its entity if `match_entity`."""
    tokenizer, counts = Tokenizer(), Counter[str]()
    matcher = build_term_matcher(terms, get_plural_endings("fr"), tokenizer)
    for record in records:
        tokens, targets = tokenizer.tokenize(record.text), list_targets(record)
        matches = [
            (*tokens.get_char_range(start, end), name) for start, end, name in matcher.find_matches(tokens.words)
        ]
        pairs = [
            (match, target)
            for match in matches
            for target in targets
            if match[0] < target[1] and target[0] < match[1] and (match[2] == target[2] or not match_entity)
        ]
        counts.update(matches=len(matches), correct=len({match for match, _ in pairs}))
        counts.update(targets=len(targets), recalled=len({target for _, target in pairs}))
    precision, recall = counts["correct"] / counts["matches"], counts["recalled"] / counts["targets"]
    return precision, recall, 2 * precision * recall / (precision + recall)


def print_scores(name: str, records: list[Record], terms: Terms, *, match_entity: bool) -> None:
    scores = score_terms(records, terms, match_entity=match_entity)
    print(name, "- precision {:.1%}, recall {:.1%}, F1 {:.1%}".format(*scores), flush=True)


def main(data: Path, split: str, pipeline: str = "fr_core_news_md") -> None:
    warnings.simplefilter("ignore", clwe_spacy.ClweWarning)
    english = list(clwe_spacy.read(data / "semeval2016-absa" / "en" / "train.xml", lang="en"))
    french = list(clwe_spacy.read(data / "semeval2016-absa" / "fr" / f"{split}.xml", lang="fr"))
    texts = [record.text for record in french]
    for count in ENGLISH_TERM_COUNTS:
        english_terms = select_english_terms(english, count)
        nearest_words = clwe_spacy.Space().translate(list(english_terms), "en", "fr")
        translations = {
            "as their nearest word": {
                word.lower(): entity for term, entity in english_terms.items() for word, _ in nearest_words[term]
            },
            "as in summarise": resolve_terms("fr", {"en": english_terms}, texts=texts)[0],
        }
        for name, terms in translations.items():
            print_scores(f"{count} terms translated {name}", french, terms, match_entity=True)

    lexicon = clwe_spacy.carry_lexicon(data / "afinn" / "AFINN-en-165.txt", source="en", target="fr")
    nlp, finder = spacy.load(pipeline, exclude=["parser", "ner"]), OpinionFinderCache(lexicon, Scoring(), {})["fr"]
    lemmas, text_counts = {}, Counter[str]()
    for doc in nlp.pipe(texts):
        nouns = {noun.text.lower(): lemma for noun, (_, _, lemma) in find_nouns(doc, TextOpinions(doc.text, finder))}
        lemmas |= nouns
        text_counts.update(sorted(set(nouns.values())))
    ranked_terms = clwe_spacy.summarise(french, lexicon, nlp=nlp, top=max(NOUN_COUNTS)).terms["fr"]
    rankings = {
        "frequency": [lemma for lemma, _ in text_counts.most_common()],
        "specificity and opinion": list(dict.fromkeys(ranked_terms.values())),
    }
    for count in NOUN_COUNTS:
        for name, ranking in rankings.items():
            terms = {form: lemma for form, lemma in lemmas.items() if lemma in ranking[:count]}
            print_scores(f"{count} nouns by {name}", french, terms, match_entity=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
