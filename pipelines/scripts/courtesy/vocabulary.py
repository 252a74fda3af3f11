"""One word list for all languages, with each word's aligned vector."""

from dataclasses import dataclass

import numpy as np
from marisa_trie import Trie
from material import CHOICE, SLOT, Templates

from clwe_spacy.text.cleaning.tagger_tokens import normalize_word
from clwe_spacy.text.segmentation import UNSPACED_RUN_PATTERN
from clwe_spacy.text.tokenization import split_words
from clwe_spacy.vectors.space import VARIANT_OF, Space
from clwe_spacy.vectors.table import l2_normalize

# By language: how many of its most frequent words are listed. It is also the language's weight in a homograph's vector.
_WORD_COUNTS = {"en": 9000} | dict.fromkeys(("de", "es", "fr", "pt"), 5500) | {"it": 3500, "nl": 2500}
_DEFAULT_WORD_COUNT = 1100
_RANK_OFFSET = 10  # a word's frequency is inverse to its rank plus this
_FREQUENCY_FEATURE_WEIGHT = 1.7  # of the log frequency, which distinguishes function words


@dataclass
class Vocabulary:
    """Each array has an entry for each word id of `TokenEncoder`."""

    trie: Trie
    features: np.ndarray  # the aligned vector with entries of unit variance, and the log frequency
    is_in_material: np.ndarray
    words_by_language: dict[str, list[str]]  # most frequent first

    def find_ids(self, words: list[str]) -> np.ndarray:
        return np.array([self.trie[normalize_word(word)] + 1 for word in words])

    def find_translations(self, word_ids: np.ndarray, lang: str) -> np.ndarray:
        """Return for each of `word_ids` the id of the most similar other word of `lang`."""
        candidate_ids = self.find_ids(self.words_by_language[lang])
        similarities = self.features[word_ids, :-1] @ self.features[candidate_ids, :-1].T
        similarities[word_ids[:, None] == candidate_ids] = -np.inf
        return candidate_ids[similarities.argmax(axis=1)]


def _list_material_words(templates: Templates) -> list[str]:
    """Return the words of `templates`. Those of unspaced scripts are single characters."""
    text = SLOT.sub(" ", " ".join(template for key in templates for template in templates[key]))
    text = UNSPACED_RUN_PATTERN.sub(lambda run: " ".join(["", *run[0], ""]), CHOICE.sub(r" \1 ", text))
    return sorted({word for word in split_words(text) if word[-1].isalpha() or word[0].isalpha()})


def build_vocabulary(space: Space, material: dict[str, Templates]) -> Vocabulary:
    """List the frequent words of `space` and all words of `material`. A homograph gets its mean vector."""
    words_by_language, entries = {}, []
    for lang in [lang for lang, notes in space.notes.items() if VARIANT_OF not in notes]:
        table, word_count = space[lang], _WORD_COUNTS.get(lang, _DEFAULT_WORD_COUNT)
        frequent_words = [word for word in table.words[:word_count] if word[0].isalpha() and " " not in word]
        words_by_language[lang] = frequent_words
        words = list(dict.fromkeys(frequent_words + _list_material_words(material.get(lang, {}))))
        rows = table.find_all(words)
        frequencies = word_count / (np.where(rows < 0, len(table), rows) + _RANK_OFFSET)
        entries.append((words, frequencies, table.vectors(rows)))
    trie = Trie(normalize_word(word) for words, _, _ in entries for word in words)
    features = np.zeros((len(trie) + 1, space.dimensions + 1), dtype=np.float32)
    vocabulary = Vocabulary(trie, features, np.zeros(len(features), dtype=bool), words_by_language)
    for words, frequencies, vectors in entries:
        np.add.at(
            features, vocabulary.find_ids(words), np.column_stack([vectors, np.ones(len(words))]) * frequencies[:, None]
        )
    features[:, :-1] = l2_normalize(features[:, :-1]) * space.dimensions**0.5
    features[:, -1] = _FREQUENCY_FEATURE_WEIGHT * np.log1p(features[:, -1])
    for templates in material.values():
        vocabulary.is_in_material[vocabulary.find_ids(_list_material_words(templates))] = True
    return vocabulary
