"""Clusters and label names, through the command, Python and `nlp.pipe`, beside model2vec."""

import random
import re
from collections.abc import Iterator
from functools import partial

from classifiers import WARM_UP_TEXT
from harness import Job, Prepared, Run, Setting, clwe
from prediction import prepare_model2vec

import clwe_spacy

CLUSTER_COUNT = 20
CLUSTER_INPUT_SIZES = (1000, 100_000)
SENTENCE_LENGTHS = range(20, 160)  # characters
LABEL_NAMES = ["card", "transfer", "exchange rate", "identity", "refund"]


def sample_short_texts(setting: Setting, count: int) -> list[str]:
    """Return `count` distinct sentences of the reviews."""
    reviews = clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz")
    sentences = {sentence for review in reviews for sentence in re.split(r"[.!?]\s+", review.text)}
    return random.Random(0).sample(sorted(text for text in sentences if len(text) in SENTENCE_LENGTHS), count)


def prepare_peer_clustering(texts: list[str]) -> Run:
    from sklearn.cluster import MiniBatchKMeans

    encode = prepare_model2vec(texts)
    return lambda: MiniBatchKMeans(CLUSTER_COUNT, random_state=0).fit(encode())


def prepare_predict(texts: list[str]) -> Run:
    model = clwe_spacy.Model.from_labels(LABEL_NAMES)
    model.predict([WARM_UP_TEXT])
    return partial(model.predict, texts)


def prepare_pipe(texts: list[str]) -> Run:
    import spacy

    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"task": "subject", "candidate_labels": LABEL_NAMES})
    nlp(WARM_UP_TEXT)
    return lambda: list(nlp.pipe(texts))


def jobs(setting: Setting) -> Iterator[Job]:
    all_texts, output_path = sample_short_texts(setting, max(CLUSTER_INPUT_SIZES)), setting.scratch / "out.csv"
    for count in CLUSTER_INPUT_SIZES:
        texts = all_texts[:count]
        clwe_spacy.write(map(clwe_spacy.Record, texts), source := setting.scratch / f"{count}.csv")
        command = clwe("cluster", source, "-k", CLUSTER_COUNT, "-o", output_path)
        peer = "model2vec and k-means", Prepared(partial(prepare_peer_clustering, texts))
        yield f"`clwe cluster`, {count:,} sentences", command, *peer

    source = setting.data / "own-labels" / "banking" / "large.csv"
    texts = [record.text for record in clwe_spacy.read(source)]
    size, peer = f"{len(texts):,} requests", ("model2vec's `encode`", Prepared(partial(prepare_model2vec, texts)))
    options = "--task", "subject", "--candidate-labels", ",".join(LABEL_NAMES)
    yield f"label names, `clwe annotate`, {size}", clwe("annotate", source, *options, "-o", output_path), *peer
    yield f"label names, `Model.predict`, {size}", Prepared(partial(prepare_predict, texts)), *peer
    yield f"label names, `nlp.pipe`, {size}", Prepared(partial(prepare_pipe, texts)), *peer
