"""Language detection, with its start-up. The peer is py3langid, if it is installed."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

from harness import Job, Setting

import clwe_spacy


def detect_languages(texts: list[str]) -> object:
    from clwe_spacy.vectors.language_resolver import get_resolver

    return get_resolver().detect(texts)


def detect_with_py3langid(texts: list[str]) -> object:
    import py3langid

    return list(map(py3langid.classify, texts))


def jobs(setting: Setting) -> Iterator[Job]:
    sources = {
        "reviews": clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz", lang="fr", split="test"),
        "sentences in 22 languages": clwe_spacy.read(setting.data / "own-labels" / "topic" / "test.csv"),
    }
    for name, records in sources.items():
        texts = [record.text for record in records]
        peer = partial(detect_with_py3langid, texts) if find_spec("py3langid") else None
        yield f"detect the language, {len(texts):,} {name}", partial(detect_languages, texts), "py3langid", peer
