"""Synthetic languages: each is a noisy rotation of the same vectors, so the correct alignment is known."""

from zlib import crc32

import numpy as np

from clwe_spacy import Record
from clwe_spacy.vectors.table import Vectors, Vocabulary

GLAD, SAD, PLAIN = range(40, 50), range(50, 60), range(100, 400)


def spell(lang, meaning):
    """Return the word for the index `meaning` in `lang`. Every tenth word is spelled alike in all languages."""
    letters = "".join("abcdefghij"[int(digit)] for digit in str(meaning))
    return f"qx{letters}" if meaning % 10 == 3 else f"q{lang}{letters}"


class Toy:
    def __init__(self, words=1200, dimensions=24):
        rng = np.random.default_rng(0)
        centres = rng.normal(size=(30, dimensions)) * np.geomspace(2, 0.4, dimensions)
        topics = rng.choice(30, size=words, p=rng.dirichlet(np.ones(30)))
        self.meanings = centres[topics] + rng.normal(size=(words, dimensions)) * 0.8
        self.meanings[GLAD, 3] += 9
        self.meanings[SAD, 3] -= 9

    def vectors(self, lang, dimensions=None, words=None):
        rng = np.random.default_rng(crc32(lang.encode()))
        count, width = self.meanings.shape
        rotation = np.linalg.qr(rng.normal(size=(dimensions or width, width)))[0].T
        order = np.argsort(np.arange(count) + rng.normal(size=count) * 20)[:words]
        matrix = (self.meanings + rng.normal(size=(count, width)) * 0.1) @ rotation
        return Vectors(Vocabulary([spell(lang, meaning) for meaning in order]), matrix[order].astype(np.float32))

    def write(self, lang, directory):
        vectors, path = self.vectors(lang), directory / f"{lang}.vec"
        rows = (" ".join([word, *map(str, row)]) for word, row in zip(vectors.words, vectors.matrix, strict=True))
        path.write_text("\n".join(["{} {}".format(*vectors.matrix.shape), *rows]) + "\n")
        return path

    def pairs(self, first="de", second="fr", meanings=range(1200)):
        return [(spell(first, meaning), spell(second, meaning)) for meaning in meanings]

    def records(self, lang, count, seed=0, glad=0.5):
        """Return `count` texts of neutral words and two keywords. `glad` is the probability of that label."""
        rng, records = np.random.default_rng(seed), []
        for index in range(count):
            is_glad = rng.random() < glad
            meanings = [*rng.choice(PLAIN, rng.integers(3, 12)), *rng.choice(GLAD if is_glad else SAD, 2)]
            text = " ".join(spell(lang, meaning) for meaning in rng.permutation(meanings))
            records.append(Record(text, f"{lang}-{index}", lang, {"mood": "glad" if is_glad else "sad"}))
        return records
