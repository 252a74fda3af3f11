"""Runs the transformer, pooling and dense modules of a sentence-transformers model without torch."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from clwe_spacy.core.errors import import_optional
from clwe_spacy.encoders.checkpoint import Checkpoint, UnsupportedCheckpointError, join_path
from clwe_spacy.encoders.module_config import count_unpooled_tokens, prepare_input, read_module_config
from clwe_spacy.encoders.quantised_bert import QuantisedBert, check_supported

_MAX_BATCH_TOKENS = 384  # amortises reading the weights, while the activations fit in the CPU cache
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda hidden: hidden[:, 0],
    "max": lambda hidden: hidden.max(axis=1),
    "mean": lambda hidden: hidden.mean(axis=1),
    "lasttoken": lambda hidden: hidden[:, -1],
}


class QuantisedModules:
    """Maps texts to the unnormalised sentence vectors of `checkpoint`, before `truncate_dim` is applied."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._config = config = read_module_config(checkpoint)
        network_config = checkpoint.read_json(join_path(config.directory, "config.json"))
        check_supported(network_config)
        self._tokenizer = load_tokenizer(checkpoint, config.directory)
        self._network = QuantisedBert(network_config, checkpoint.read_weights(config.directory))
        tokenizer_config = checkpoint.read_json(join_path(config.directory, "tokenizer_config.json"))
        max_tokens = config.max_tokens or tokenizer_config.get("model_max_length") or np.inf
        side = tokenizer_config.get("truncation_side") or (self._tokenizer.truncation or {}).get("direction", "right")
        self._tokenizer.enable_truncation(int(min(max_tokens, self._network.max_tokens)), direction=side)
        self._unpooled_count = count_unpooled_tokens(config, self._tokenizer)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        sequences = [self._tokenize_text(text) for text in texts]
        batches = list(_iter_equal_length_batches(sequences))
        id_matrices = (np.stack([sequences[index] for index in batch]) for batch in batches)
        with ThreadPoolExecutor(get_thread_count()) as executor:
            vectors = np.concatenate(list(executor.map(self._encode_batch, id_matrices)))
        return vectors[np.argsort(np.concatenate(batches))]

    def _tokenize_text(self, text: str) -> np.ndarray:
        text = prepare_input(text, self._tokenizer, self._config.prompt, lower_case=self._config.lower_case)
        return np.array(self._tokenizer.encode(text).ids or [0], np.int32)  # some tokenizers add no special tokens

    def _encode_batch(self, ids: np.ndarray) -> np.ndarray:
        hidden = self._network(ids)[:, min(self._unpooled_count, ids.shape[1] - 1) :]
        vectors = np.hstack([_POOLINGS[name](hidden) for name in self._config.poolings])
        for layer in self._config.dense_layers:
            vectors = vectors @ layer.weight.T + layer.bias
            vectors = np.tanh(vectors) if layer.has_tanh else vectors
        return vectors


def _iter_equal_length_batches(sequences: Sequence[np.ndarray]) -> Iterator[list[int]]:
    """Yield indices of equally long `sequences`. Without padding, a text's result is the same in any batch."""
    indices_by_length = defaultdict(list)
    for index, sequence in enumerate(sequences):
        indices_by_length[len(sequence)].append(index)
    for length, indices in indices_by_length.items():
        batch_size = max(1, _MAX_BATCH_TOKENS // length)
        yield from (indices[start : start + batch_size] for start in range(0, len(indices), batch_size))


def get_thread_count() -> int:
    """Return the BLAS thread limit, so that OMP_NUM_THREADS and a worker's limit also apply to the encoder."""
    return min((pool["num_threads"] for pool in _get_blas_pools().info()), default=os.process_cpu_count() or 1)


@cache
def _get_blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def load_tokenizer(checkpoint: Checkpoint, directory: str) -> Any:
    """Return the tokenizer in `directory` of `checkpoint`, with padding disabled."""
    path = checkpoint.find_file(join_path(directory, "tokenizer.json"))
    if path is None:
        raise UnsupportedCheckpointError("it has no tokenizer.json")
    tokenizer = import_optional("tokenizers", "sentence").Tokenizer.from_buffer(path.read_bytes())
    tokenizer.no_padding()
    return tokenizer
