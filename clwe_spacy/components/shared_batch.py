"""The most recent batch of Docs, so that consecutive classifier pipes clean and encode it once."""

from collections.abc import Sequence
from copy import deepcopy
from weakref import WeakKeyDictionary

from spacy.tokens import Doc

from clwe_spacy.classification.models.inputs import TextBatch
from clwe_spacy.components.doc_text import get_text, resolve_language
from clwe_spacy.vectors.space import Space

_latest_batch: WeakKeyDictionary[Doc, TextBatch] = WeakKeyDictionary()  # at most one entry, keyed by its first Doc


def get_text_batch(docs: Sequence[Doc], space: Space | None, *, with_contexts: bool) -> TextBatch:
    """Return the previous pipe's batch if it has the same inputs as the non-empty `docs`, or else a new one."""
    texts, resolutions = list(map(get_text, docs)), [resolve_language(doc, space) for doc in docs]
    contexts = [doc._.context for doc in docs] if with_contexts else None
    batch = _latest_batch.get(docs[0])
    if (
        batch is None
        or (batch.texts, batch.resolutions) != (texts, resolutions)
        or (with_contexts and batch.contexts not in (None, contexts))
    ):
        _latest_batch.clear()
        batch = _latest_batch[docs[0]] = TextBatch(texts, resolutions)
    if with_contexts and batch.contexts is None:
        batch.contexts = deepcopy(contexts)  # the user may edit a context in place, and run the pipe again
    return batch
