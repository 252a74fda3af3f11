"""The frozen sentence encoder and a cascade, beside sentence-transformers on the same model and texts."""

import csv
from collections.abc import Iterator
from functools import partial

from harness import Job, Prepared, Run, Setting, python

import clwe_spacy
from clwe_spacy.encoders.sentence_model import DEFAULT_SENTENCE_MODEL, SentenceModel

WARM_UP = ["Voici une phrase."]
PEER = "sentence-transformers"
CASCADE_FRACTION = 0.33


def prepare_clwe(texts: list[str]) -> Run:
    model = SentenceModel()
    model.encode(WARM_UP)
    return partial(model.encode, texts)


def prepare_cascade(setting: Setting, job: str, texts: list[str]) -> Run:
    """Time the whole of `predict`, with language detection."""
    source = setting.data / "own-labels" / job / "train.csv"
    model = clwe_spacy.train(source, task="label", encoder="sentence", cascade_fraction=CASCADE_FRACTION)
    return partial(model.predict, texts)


def prepare_peer(texts: list[str]) -> Run:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(DEFAULT_SENTENCE_MODEL, device="cpu")
    model.encode(WARM_UP)
    return partial(model.encode, texts)


def read_dev_texts(setting: Setting, job: str) -> list[str]:
    with (setting.data / "own-labels" / job / "dev.csv").open(encoding="utf-8", newline="") as table:
        return [row["text"] for row in csv.DictReader(table)]


def jobs(setting: Setting) -> Iterator[Job]:
    clwe_program = f"from {SentenceModel.__module__} import SentenceModel as M; M().encode({WARM_UP})"
    peer_program = (
        f"from sentence_transformers import SentenceTransformer as M; M({DEFAULT_SENTENCE_MODEL!r}).encode('a')"
    )
    yield "sentence encoder, start and one text", python("-c", clwe_program), PEER, python("-c", peer_program)
    reviews = [record.text for record in clwe_spacy.read(setting.reviews(), lang="fr")][::40]
    jobs_by_kind = {"commands": "intent", "tweets": "tweets"}
    kinds = {kind: read_dev_texts(setting, job) for kind, job in jobs_by_kind.items()} | {"reviews": reviews}
    for kind, texts in kinds.items():
        texts = list(dict.fromkeys(texts))  # SentenceModel would encode a duplicate only once
        size, peer = f"{len(texts):,} {kind}", Prepared(partial(prepare_peer, texts))
        yield f"sentence encoder, {size}", Prepared(partial(prepare_clwe, texts)), PEER, peer
        if job := jobs_by_kind.get(kind):
            yield f"cascade at a third, {size}", Prepared(partial(prepare_cascade, setting, job, texts)), PEER, peer
