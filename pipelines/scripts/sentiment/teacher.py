"""Labels from a teacher: a frozen multilingual sentence encoder under logistic regression.

It labels each language's common words, and the headlines and short sentences of reviews. It cannot teach negation:
to it, "not bad" is close to "bad".
"""

import random
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import wordfreq
from messages import LABELS, NEUTRAL, Example
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from clwe_spacy import Model, Record
from clwe_spacy.encoders.sentence_model import SMALL_SENTENCE_MODEL, SentenceModel

_NEUTRAL = LABELS.index("neutral")
_WORDFREQ_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "tl": "fil"}
_DEFAULT_WORD_COUNT = 12_000  # the commonest of a language are labelled
_WORD_COUNT_BY_LANGUAGE = {"de": 20_000, "en": 20_000, "es": 20_000, "fr": 20_000}
_NEUTRAL_SAMPLE_SIZE = 400  # of each language are taught as neutral, which nearly all words are
_WORD_REGULARISATION = 1 / 10  # scikit-learn's alpha
_SENTENCE_REGULARISATION = 1 / 3
_MAX_ITERATIONS = 300
_HEADLINE_WEIGHT = 0.3  # against a written message's 1: many headlines give no opinion, and yet have stars

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_SENTENCE_WORD_COUNTS = range(2, 21)
_SENTENCES_PER_REVIEW = 6
_LOGIT_SCALE = 1.3  # on the teacher's logits, which regularisation has flattened
# The teacher has seen no neutral text about books, films or music, so its logit for neutral is drawn towards this.
_NEUTRAL_LOGIT = 1.3
_NEUTRAL_LOGIT_WEIGHT = 0.3
# Added to the label that the review's stars give, and taken from its opposite.
_STARS_LOGIT = {"headline": 1.2, "sentence": 0.6}
_PART_WEIGHT = {"headline": 1.0, "sentence": 0.5}

# A trained model's logits are the sum of its network's and 0.6 times its lexical model's, which estimate the same
# target. Dividing by this restores about that target's scale.
_REPLAY_TEMPERATURE = 1.4
# A model is less sure than `Teacher` that a word is neutral, so words are labelled by their rank in that probability.
_REPLAY_OPINION_QUANTILE = 0.05  # below it, a word keeps its predicted label: about the share that `Teacher` gives one
_REPLAY_FILLER_QUANTILE = 0.1  # above it, a word is mostly neutral; between the two it is omitted as uncertain
_REPLAY_NEUTRAL_QUANTILE = 0.6  # above it, a word is neutral
_REPLAY_FUNCTION_WORD_COUNT = 100  # the most frequent words are always kept, or neutral sentences would lack them
_MOSTLY_NEUTRAL = (0.15, 0.7, 0.15)


class Teacher:
    """Labels texts with the small sentence encoder. Vectors are stored in the file `cache` between runs."""

    def __init__(self, cache: Path) -> None:
        self._cache, self._encoder = cache, SentenceModel(SMALL_SENTENCE_MODEL)
        self._vectors: dict[str, np.ndarray] = {}
        if cache.exists():
            with np.load(cache) as arrays:
                self._vectors = dict(
                    zip(arrays["texts"].tobytes().decode().split("\0"), arrays["vectors"], strict=True)
                )

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        if uncached := sorted(set(texts).difference(self._vectors)):
            self._vectors.update(zip(uncached, self._encoder.encode(uncached).astype(np.float16), strict=True))
        return np.array([self._vectors[text] for text in texts], dtype=np.float32)

    def save(self) -> None:
        texts = np.frombuffer("\0".join(self._vectors).encode(), dtype=np.uint8)
        np.savez(self._cache, texts=texts, vectors=np.array(list(self._vectors.values())))

    def label_words(self, listed: Sequence[Example]) -> dict[str, list[Example]]:
        """Return each language's words in frequency order, labelled by a classifier trained on `listed`."""
        words = {lang: _list_frequent_words(lang) for lang in sorted({example.lang for example in listed})}
        neutral_sample = [
            word
            for lang, language_words in words.items()
            for word in random.Random(lang).sample(language_words, _NEUTRAL_SAMPLE_SIZE)
        ]
        head = LogisticRegression(alpha=_WORD_REGULARISATION, max_iter=_MAX_ITERATIONS).fit(
            self._encode([example.text for example in listed] + neutral_sample),
            [np.argmax(example.target) for example in listed] + [_NEUTRAL] * len(neutral_sample),
        )
        labelled = {}
        for lang, language_words in words.items():
            targets = head.predict_proba(self._encode(language_words)).tolist()
            labelled[lang] = [
                Example(word, lang, tuple(target)) for word, target in zip(language_words, targets, strict=True)
            ]
        return labelled

    def label_parts(self, reviews: Sequence[Record], written: Sequence[Example]) -> list[Example]:
        """Label the headlines and sentences of `reviews` by their stars and a classifier that learns `written`."""
        parts = list(_iter_review_parts(reviews))
        vectors = self._encode([text for text, _, _ in parts])
        is_headline = np.array([kind == "headline" for _, kind, _ in parts])
        star_labels = np.array([LABELS.index(review.labels["sentiment"]) for _, _, review in parts])
        head = LogisticRegression(alpha=_SENTENCE_REGULARISATION, max_iter=_MAX_ITERATIONS).fit(
            np.vstack([self._encode([example.text for example in written]), vectors[is_headline]]),
            [np.argmax(example.target) for example in written] + star_labels[is_headline].tolist(),
            sample_weight=[1] * len(written) + [_HEADLINE_WEIGHT] * is_headline.sum(),
        )
        star_logits = (star_labels - _NEUTRAL) * np.array([_STARS_LOGIT[kind] for _, kind, _ in parts])
        negative, neutral, positive = _LOGIT_SCALE * head.decision_function(vectors).T
        polarity = (positive - negative) / 2 + star_logits
        logits = np.column_stack([-polarity, _NEUTRAL_LOGIT + _NEUTRAL_LOGIT_WEIGHT * neutral, polarity])
        targets = softmax(logits, axis=1).tolist()
        return [
            Example(text, review.lang, tuple(target), _PART_WEIGHT[kind])
            for (text, kind, review), target in zip(parts, targets, strict=True)
        ]


class ReplayTeacher:
    """Labels the same texts as `Teacher` with a trained sentiment `model`, at a small fraction of the CPU time."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def _label_texts(self, texts: list[str], languages: list[str]) -> list[Example]:
        logits = self._model.compute_logits(self._model.encoder.encode(texts, languages))
        targets = softmax(logits / _REPLAY_TEMPERATURE, axis=1).tolist()
        return list(map(Example, texts, languages, map(tuple, targets), strict=True))

    def label_words(self, listed: Sequence[Example]) -> dict[str, list[Example]]:
        """Label the common words of each language of `listed`, and omit those about which the model is uncertain."""
        words_by_language = {}
        for lang in sorted({example.lang for example in listed}):
            texts = _list_frequent_words(lang)
            words = self._label_texts(texts, [lang] * len(texts))
            quantiles = np.argsort(np.argsort([word.target[_NEUTRAL] for word in words])) / len(words)
            words_by_language[lang] = []
            for rank, (word, quantile) in enumerate(zip(words, quantiles, strict=True)):
                if rank < _REPLAY_FUNCTION_WORD_COUNT:
                    words_by_language[lang].append(replace(word, target=_MOSTLY_NEUTRAL))
                elif quantile < _REPLAY_OPINION_QUANTILE:
                    words_by_language[lang].append(word)
                elif quantile > _REPLAY_FILLER_QUANTILE:
                    target = NEUTRAL if quantile > _REPLAY_NEUTRAL_QUANTILE else _MOSTLY_NEUTRAL
                    words_by_language[lang].append(replace(word, target=target))
        return words_by_language

    def label_parts(self, reviews: Sequence[Record], written: Sequence[Example]) -> list[Example]:
        """Label the headlines and short sentences of `reviews`. The model has already learnt `written`."""
        parts = list(_iter_review_parts(reviews))
        examples = self._label_texts([text for text, _, _ in parts], [review.lang for _, _, review in parts])
        return [
            replace(example, weight=_PART_WEIGHT[kind]) for example, (_, kind, _) in zip(examples, parts, strict=True)
        ]


def _list_frequent_words(lang: str) -> list[str]:
    words = wordfreq.top_n_list(_WORDFREQ_CODES.get(lang, lang), _WORD_COUNT_BY_LANGUAGE.get(lang, _DEFAULT_WORD_COUNT))
    return [word for word in words if all(unicodedata.category(character)[0] in "LM" for character in word)]


def _iter_review_parts(reviews: Sequence[Record]) -> Iterator[tuple[str, str, Record]]:
    """Yield the text, kind and review of each headline and of a sample of short sentences."""
    generator = random.Random(0)
    for review in reviews:
        if headline := review.meta.get("summary"):
            yield headline, "headline", review
        short = [
            part.strip() for part in _SENTENCE_END.split(review.text) if len(part.split()) in _SENTENCE_WORD_COUNTS
        ]
        for sentence in generator.sample(short, min(len(short), _SENTENCES_PER_REVIEW)):
            yield sentence, "sentence", review
