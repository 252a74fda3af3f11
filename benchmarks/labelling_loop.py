"""Benchmarks of `search`, `suggest` and `audit`. The peer is the MiniLM encoding that a custom script would need."""

import os
import re
from collections.abc import Iterator
from functools import partial

import numpy as np
from classifiers import MINILM, prepare_minilm
from harness import Job, Prepared, Scaled, Setting, clwe, python

import clwe_spacy
from clwe_spacy import Record

RECORD_COUNT = 100_000
MAX_SENTENCES_PER_REVIEW = 5
PEER_SAMPLE_TEXTS = 1000  # MiniLM's time is scaled up from these
MINILM_DIMENSIONS = 384
QUERY = "the plot is boring"
PEER_SEARCH = f"""
import sys, numpy
from sentence_transformers import SentenceTransformer
query = SentenceTransformer({MINILM!r}, device="cpu").encode({QUERY!r})
print(numpy.argpartition(-(numpy.load(sys.argv[1], mmap_mode="r") @ query), 10)[:10])
"""


def jobs(setting: Setting) -> Iterator[Job]:
    os.environ["XDG_CACHE_HOME"] = str(setting.scratch / "cache")
    source_path, labelled_path, vectors_path, output_path = (
        setting.scratch / name for name in ("all.csv", "de.csv", "peer.npy", "out.csv")
    )
    reviews = list(clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz"))
    sentences = [
        Record(sentence, lang=review.lang)
        for review in reviews
        for sentence in re.split(r"(?<=[.!?]) ", review.text)[:MAX_SENTENCES_PER_REVIEW]
    ][:RECORD_COUNT]
    clwe_spacy.write(sentences, source_path)

    def make_encoding_peer(records: list[Record]) -> tuple[str, Scaled]:
        sample = [record.text for record in records[:: len(records) // PEER_SAMPLE_TEXTS]]
        return "MiniLM, encoding alone", Scaled(Prepared(partial(prepare_minilm, sample)), len(records) / len(sample))

    size, search, peer = (
        f"{len(sentences):,} sentences",
        clwe("search", QUERY, source_path, "--cache", "-o", output_path),
        make_encoding_peer(sentences),
    )
    yield f"`clwe search`, first time, {size}", clwe("search", QUERY, source_path, "-o", output_path), *peer
    yield f"`clwe suggest`, {size}", clwe("suggest", source_path, "-o", output_path), *peer
    search()
    np.save(vectors_path, np.ones((len(sentences), MINILM_DIMENSIONS), dtype=np.float32))
    yield f"`clwe search`, repeated, {size}", search, "MiniLM, stored vectors", python("-c", PEER_SEARCH, vectors_path)
    german_reviews = [review for review in reviews if review.lang == "de"]
    clwe_spacy.write(german_reviews, labelled_path)
    audit = clwe("audit", labelled_path, "--task", "topic", "-o", output_path)
    yield f"`clwe audit`, {len(german_reviews):,} reviews", audit, *make_encoding_peer(german_reviews)
