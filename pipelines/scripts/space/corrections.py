"""Correct the vectors that matter most for sentiment: those of negated words and of customer_words.txt."""

import torch
from customer_words import read_customer_words
from negating_affixes import find_negated_base
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize
from word_vectors import Words

from clwe_spacy.vectors.neighbours import find_nearest
from clwe_spacy.vectors.table import Vocabulary

MIN_ANTONYM_COSINE = 0.35  # of an anchor word with its base; a less similar word, such as "inform", is no negation
MAX_BASE_COSINE = 0.65  # a negated word that is closer to its base has the base's meaning
ANALOGY_COUNT = 5  # anchor words similar to the base, whose negations make the new vector
ANALOGY_TEMPERATURE = 0.05
OLD_VECTOR_WEIGHT = 0.3  # in a corrected negated word, which keeps its semantic field
MAX_RELIABLE_RANK = 6000  # a more frequent word has a good vector, and may resemble a negated or listed word by chance
MIN_FORM_COSINE = 0.5  # between two forms of a listed word
LISTED_VECTOR_WEIGHTS = {True: 0.8, False: 0.35}  # of a listed word's vector, by `is_exact`; its gloss has 1


def collect_antonym_pairs(anchors: dict[str, Words]) -> tuple[Tensor, Tensor]:
    """Return the vectors of the bases of the negated words in `anchors`, and the vectors of those words."""
    all_bases, all_negations = [], []
    for lang, anchor in anchors.items():
        rows = Vocabulary(anchor.spellings).lowercase_rows
        pairs = torch.tensor(
            [(rows[base], row) for word, row in rows.items() if (base := find_negated_base(word, lang, rows))]
        )
        bases, negations = anchor.vectors[pairs[:, 0]], anchor.vectors[pairs[:, 1]]
        is_related = (bases * negations).sum(dim=1) > MIN_ANTONYM_COSINE
        all_bases.append(bases[is_related])
        all_negations.append(negations[is_related])
    return torch.cat(all_bases), torch.cat(all_negations)


def separate_antonyms(
    vectors: Tensor, ranks: dict[str, int], base_vectors: dict[str, Tensor], lang: str, anchors: dict[str, Words]
) -> None:
    """Move each negated word that is too close to its base towards the negations of similar anchor words, in place.

    `ranks` has the word and rank of each row of `vectors`. `base_vectors` has every word that can be a base.
    """
    bases = {
        row: base
        for row, (word, rank) in enumerate(ranks.items())
        if rank > MAX_RELIABLE_RANK
        and (base := find_negated_base(word, lang, base_vectors, strict=True))
        and vectors[row] @ base_vectors[base] > MAX_BASE_COSINE
    }
    if bases:
        anchor_bases, anchor_negations = collect_antonym_pairs(anchors)
        queries = torch.stack([base_vectors[base] for base in bases.values()])
        cosines, rows = find_nearest(queries, anchor_bases, ANALOGY_COUNT)
        weights = (cosines / ANALOGY_TEMPERATURE).softmax(dim=1)
        analogies = normalize(embedding_bag(rows, anchor_negations, mode="sum", per_sample_weights=weights))
        vectors[list(bases)] = normalize(analogies + OLD_VECTOR_WEIGHT * vectors[list(bases)])


def correct_customer_words(
    vectors: Tensor, ranks: dict[str, int], is_exact: Tensor, lemmas: dict[str, str], lang: str, english: Words
) -> None:
    """Move each form in `lemmas` towards its English gloss, in place. `ranks` has the word and rank of each row."""
    rows = {word: row for row, word in enumerate(ranks)}
    english_rows, original_vectors = Vocabulary(english.spellings).lowercase_rows, vectors.clone()
    for word in rows.keys() & lemmas.keys():
        row, lemma = rows[word], lemmas[word]
        is_similar = lemma not in rows or original_vectors[row] @ original_vectors[rows[lemma]] > MIN_FORM_COSINE
        if word == lemma or (ranks[word] > MAX_RELIABLE_RANK and len(word) >= len(lemma) - 1 and is_similar):
            gloss_rows = [english_rows[gloss] for gloss in read_customer_words(lang)[lemma] if gloss in english_rows]
            gloss_vector = normalize(english.vectors[gloss_rows].sum(dim=0), dim=0)
            weight = LISTED_VECTOR_WEIGHTS[bool(is_exact[row])]
            vectors[row] = normalize(gloss_vector + weight * original_vectors[row], dim=0)
