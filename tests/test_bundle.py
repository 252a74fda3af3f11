"""Size and vocabulary coverage of the bundled data."""

import zlib

import pytest

import clwe_spacy
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY
from clwe_spacy.text.tokenization import split_words

MAX_COMPRESSED_BYTES = 99e6  # the wheel must stay under 100 MB, and the code takes under 1 MB


@pytest.mark.slow
def test_bundle_fits_wheel_size_limit():
    compressed_bytes = sum(
        len(zlib.compress(path.read_bytes())) for path in BUNDLED_DIRECTORY.rglob("*") if path.is_file()
    )
    assert 1e6 < compressed_bytes <= MAX_COMPRESSED_BYTES


@pytest.mark.parametrize("lang", ["de", "fr", "en"])
def test_bundled_space_covers_review_vocabulary(data, lang):
    reviews = list(clwe_spacy.read(data / "cls-acl10-unprocessed.tar.gz", lang=lang, split="train"))[::10]
    words = [word for review in reviews for word in split_words(review.text) if word.isalpha()]
    assert sum(row < 0 for row in map(clwe_spacy.Space()[lang].vocabulary.find, words)) / len(words) < 0.04
