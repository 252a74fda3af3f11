"""The teacher of build.py: a multilingual sentence encoder, run on single words as full sentences."""

from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import torch

MODEL_NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODEL_DIMENSIONS = 384
MAX_WORD_TOKENS = 16
BATCH_TOKENS = 1024  # small enough for a layer's activations to stay in the CPU cache


@cache
def load_teacher():
    from transformers import AutoModel, AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL_NAME), AutoModel.from_pretrained(MODEL_NAME, dtype=torch.bfloat16).eval()


@torch.inference_mode()
def encode_words(words: list[str]) -> np.ndarray:
    """Return the mean last hidden state of each of `words`. A batch has words of one length, so nothing is padded."""
    tokenizer, model = load_teacher()
    sequences = tokenizer(words, truncation=True, max_length=MAX_WORD_TOKENS)["input_ids"]
    indices_by_length = defaultdict(list)
    for index, sequence in enumerate(sequences):
        indices_by_length[len(sequence)].append(index)
    vectors = np.empty((len(words), MODEL_DIMENSIONS), dtype=np.float16)
    for length, indices in indices_by_length.items():
        for start in range(0, len(indices), BATCH_TOKENS // length):
            batch = indices[start : start + BATCH_TOKENS // length]
            states = model(torch.tensor([sequences[index] for index in batch])).last_hidden_state
            vectors[batch] = states.float().mean(dim=1).numpy()
    return vectors


def load_or_encode(words: list[str], cache_path: Path) -> np.ndarray:
    """Return the vectors of `words`. Those that `cache_path` lacks are encoded and added to it."""
    cached_words, vectors = [], np.empty((0, MODEL_DIMENSIONS), dtype=np.float16)
    if cache_path.exists():
        with np.load(cache_path) as arrays:
            cached_words, vectors = arrays["words"].tolist(), arrays["vectors"]
    if new_words := sorted(set(words) - set(cached_words)):
        cached_words, vectors = cached_words + new_words, np.vstack([vectors, encode_words(new_words)])
        np.savez(cache_path, words=cached_words, vectors=vectors)
    rows = {word: row for row, word in enumerate(cached_words)}
    return vectors[[rows[word] for word in words]].astype(np.float32)
