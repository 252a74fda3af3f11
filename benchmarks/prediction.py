"""Prediction from cold, beside model2vec's `encode`, a multilingual MiniLM and spaCy's textcat.

Every run is a new process that has been warmed up on one other sentence only.
"""

from collections.abc import Iterator
from functools import partial

from classifiers import MINILM, WARM_UP_TEXT, prepare_minilm, prepare_single_calls
from harness import Job, Prepared, Run, Scaled, Setting, clwe

import clwe_spacy

STATIC_DIMENSIONS = 256  # as in model2vec's multilingual model
MINILM_SAMPLE_STEP = 2  # MiniLM takes minutes, so it encodes every second review


def prepare_predict(texts: list[str], languages: list[str | None] | None) -> Run:
    model = clwe_spacy.Model.load("sentiment")
    model.predict([WARM_UP_TEXT])
    return partial(model.predict, texts, lang=languages)


def prepare_model2vec(texts: list[str]) -> Run:
    """model2vec with MiniLM's tokenizer and a random table, whose values do not affect its speed."""
    import numpy as np
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MINILM)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    table = np.random.default_rng(0).random((tokenizer.get_vocab_size(), STATIC_DIMENSIONS), dtype=np.float32)
    model = StaticModel(table, tokenizer)
    model.encode([WARM_UP_TEXT])
    return partial(model.encode, texts)


def jobs(setting: Setting) -> Iterator[Job]:
    reviews = list(clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz", lang="fr"))
    paths = [
        setting.data / "own-labels" / job / name for job in ("topic", "tweets") for name in ("dev.csv", "test.csv")
    ]
    short_records = [record for path in paths for record in clwe_spacy.read(path)]
    for kind, records in (("reviews", reviews), ("sentences and tweets in 22 languages", short_records)):
        texts, name = [record.text for record in records], f"`Model.predict`, {len(records):,} {kind}"
        peer = "model2vec's `encode`", Prepared(partial(prepare_model2vec, texts))
        yield name, Prepared(partial(prepare_predict, texts, [record.lang for record in records])), *peer
        yield f"{name}, languages detected", Prepared(partial(prepare_predict, texts, None)), *peer

    sample = [clwe_spacy.Record(record.text, record.id, "fr") for record in reviews[::10]]
    clwe_spacy.write(sample, source := setting.scratch / "fr.csv")
    minilm = Prepared(partial(prepare_minilm, [record.text for record in sample[::MINILM_SAMPLE_STEP]]))
    command = clwe("annotate", source, "-o", setting.scratch / "out.csv")
    yield "`clwe annotate`, three classifiers, 1,200 reviews", command, "MiniLM", Scaled(minilm, MINILM_SAMPLE_STEP)

    texts = [record.text[:60] for record in reviews[:1000]]
    run, textcat = (Prepared(partial(prepare_single_calls, (pipe,), texts)) for pipe in ("clwe_sentiment", "textcat"))
    yield "`nlp(text)`, 1,000 short texts, one pipe", run, "one textcat", textcat
