"""Frozen layers that several models hold copies of, built once so that each word passes through them once."""

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakValueDictionary

from clwe_spacy.encoders.word_ids import WordIds
from clwe_spacy.storage.artifact import hash_arrays
from clwe_spacy.vectors.table import Matrix

type Weights = Mapping[str, Matrix]

_layers: WeakValueDictionary[tuple[Any, WordIds, str], Any] = WeakValueDictionary()


def get_shared_layers[T](build: Callable[[Weights, WordIds], T], weights: Weights, word_ids: WordIds) -> T:
    """Return `build(weights, word_ids)`, or an earlier result for equal `weights` that is still in use."""
    key = build, word_ids, hash_arrays(*(weights[name] for name in sorted(weights)))
    if (layers := _layers.get(key)) is None:
        layers = _layers[key] = build(weights, word_ids)
    return layers
