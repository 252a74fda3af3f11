"""Encode single words with a sentence encoder at about half the cost of encoding each as a sentence.

A word has about two tokens, so the start and end tokens are half of its sequence. Here their attention keys and values
are constants, averaged once over fixed calibration words, and only the word's own tokens pass through the network.
Many words share one sequence, and an attention mask keeps them independent.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from clwe_spacy.core.errors import ClweError
from clwe_spacy.encoders.checkpoint import Checkpoint, UnsupportedCheckpointError
from clwe_spacy.encoders.quantised_bert import EncoderGraph, QuantisedBert, check_supported
from clwe_spacy.encoders.quantised_modules import get_thread_count, load_tokenizer
from clwe_spacy.vectors.table import l2_normalize

_SEQUENCE_TOKENS = 192  # amortises reading the weights, while attention stays under 5% of the arithmetic
_MAX_WORD_TOKENS = 12  # longer words are truncated
_SPECIAL_TOKEN_COUNT = 2  # the start token and the end token
_MASKED_LOGIT = np.float32(-1e4)  # its softmax weight is zero in single precision
# Unrelated words in several scripts, so that the mean keys and values carry no meaning or language.
_CALIBRATION_WORDS = """
window decided slowly harvest between river seven angry machine teacher Wetter bezahlen chemin toujours cuchara
dormir finestra ogród szybko kalastaa asztal gyerekek pencere geliyor jembatan membaca nước đẹp город купить
тихо вікно θάλασσα كتاب يذهب مدرسة خانه سفید שולחן ללכת पानी सरकार বাড়ি மரம் 电话 考える 사람 ตลาด
""".split()  # noqa: SIM905


class _PackedGraph(EncoderGraph):
    """Adds the input `mask`. Each layer also gets inputs for constant keys and values, and outputs its own."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
        super().__init__(config, weights)
        self._model.graph.input.append(self._describe_tensor("mask"))

    def _describe_tensor(self, name: str) -> Any:
        return self._onnx.helper.make_tensor_value_info(name, self._onnx.TensorProto.FLOAT, None)

    def _add_attention(self, *operands: str) -> str:
        query, *keys_and_values = operands
        graph, extended = self._model.graph, []
        for name in keys_and_values:
            constant_name = f"special{len(graph.output)}"
            graph.input.append(self._describe_tensor(constant_name))
            graph.output.append(self._describe_tensor(name))
            extended.append(self._apply("Concat", name, constant_name, axis=1))
        return super()._add_attention(query, *extended, "", "", "mask")


class _PackedBert(QuantisedBert):
    """Maps the token ids of words, without special tokens, to their mean last hidden states."""

    def _build_graph(self, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> EncoderGraph:
        return _PackedGraph(config, weights)

    def calibrate(self, sequences: Sequence[list[int]]) -> None:
        """Average the keys and values of the first and last token of `sequences`, which include special tokens."""
        names = [tensor.name for tensor in self._session.get_inputs() if tensor.name.startswith("special")]
        zeros = np.zeros((1, _SPECIAL_TOKEN_COUNT, self._words.shape[1]), np.float32)
        self._special_inputs = dict.fromkeys(names, zeros)
        _, *states = self._run_packed(sequences, has_special_tokens=True)
        ends = np.cumsum(list(map(len, sequences)))
        indices = np.stack([np.r_[0, ends[:-1]], ends - 1])
        self._special_inputs = {name: state[:, indices].mean(axis=2) for name, state in zip(names, states, strict=True)}

    def encode(self, sequences: Sequence[list[int]]) -> np.ndarray:
        hidden = self._run_packed(sequences, has_special_tokens=False)[0][0]
        return l2_normalize(np.add.reduceat(hidden, np.cumsum([0, *map(len, sequences[:-1])])))

    def _run_packed(self, sequences: Sequence[list[int]], *, has_special_tokens: bool) -> list[np.ndarray]:
        lengths = list(map(len, sequences))
        word_indices = np.repeat(np.arange(len(sequences)), lengths)
        positions = np.concatenate(list(map(np.arange, lengths))) + (not has_special_tokens)
        embedded = self._words[np.concatenate(sequences)].astype(np.float32) + self._positions[positions]
        attends_to_constants = np.full((len(positions), _SPECIAL_TOKEN_COUNT), not has_special_tokens)
        attends = np.hstack([word_indices[:, None] == word_indices, attends_to_constants])
        mask = np.where(attends, np.float32(0), _MASKED_LOGIT)
        return self._session.run(None, {"embedded": embedded[None], "mask": mask[None, None], **self._special_inputs})


class WordEncoder:
    """A BERT, RoBERTa, XLM-R or DistilBERT model, by hub name or directory `name`, as an encoder of single words.

    Only the network is used: tokens are always averaged, and any prompt, pooling or dense module is ignored.
    """

    def __init__(self, name: str) -> None:
        checkpoint = Checkpoint(name)
        if not (config := checkpoint.read_json("config.json")):
            raise ClweError(f"{name!r} is neither a model directory nor a model available from the Hugging Face hub.")
        try:
            check_supported(config)
            self._tokenizer = load_tokenizer(checkpoint, "")
            self._config, self._weights = config, checkpoint.read_weights("")
        except UnsupportedCheckpointError as reason:
            raise ClweError(f"the model {name!r} cannot encode words, because {reason}.") from None
        self._tokenizer.enable_truncation(_MAX_WORD_TOKENS)

    @cached_property
    def _network(self) -> _PackedBert:
        network = _PackedBert(self._config, self._weights)
        network.calibrate([self._tokenizer.encode(word).ids for word in _CALIBRATION_WORDS])
        return network

    def _tokenize(self, words: Sequence[str]) -> list[list[int]]:
        return [self._tokenizer.encode(word, add_special_tokens=False).ids or [0] for word in words]

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """Return a float32 unit vector for each of `words`, which must not be empty."""
        batches = _split_batches(self._tokenize(words))
        with ThreadPoolExecutor(get_thread_count()) as executor:
            return np.concatenate(list(executor.map(self._network.encode, batches)))


def _split_batches(sequences: Sequence[list[int]]) -> Iterator[Sequence[list[int]]]:
    """Yield consecutive slices of `sequences` with at most `_SEQUENCE_TOKENS` tokens each."""
    start = token_count = 0
    for index, sequence in enumerate(sequences):
        if token_count + len(sequence) > _SEQUENCE_TOKENS:
            yield sequences[start:index]
            start, token_count = index, 0
        token_count += len(sequence)
    yield sequences[start:]
