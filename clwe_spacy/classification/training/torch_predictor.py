"""Prediction with a torch network, for the architectures that have no NumPy implementation."""

import multiprocessing
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.predictor import Predictor
from clwe_spacy.classification.training.optimisation import limit_torch_threads
from clwe_spacy.core.devices import find_device
from clwe_spacy.core.errors import import_optional
from clwe_spacy.encoders.batch import EncodedBatch

if TYPE_CHECKING:
    from clwe_spacy.classification.training.networks import Network

_MAX_BATCH_TOKENS = 12_000  # the activations then fit in the CPU cache


def build_network(model: Model) -> Network:
    """Build the network of `model` on its device, with its stored weights, or random ones if it has none."""
    import_optional("torch", "train")
    network = resolve_name(str(model.architecture.network))(model)
    network.load_weights(model.files)
    return network.to(find_device(model.encoder.device))


class TorchPredictor(Predictor):
    def __init__(self, model: Model, network: Network | None = None) -> None:
        if network is None:
            torch = import_optional("torch", "train")
            with torch.random.fork_rng(devices=[]):  # weight initialisation must not advance the caller's generator
                network = build_network(model)
        self._network, self._encoder = network, model.encoder

    def compute_logits(self, batch: EncodedBatch) -> np.ndarray:
        import torch

        from clwe_spacy.classification.training.tensor_batch import TensorBatch

        network = self._network.eval()
        device = next(network.parameters()).device
        is_subprocess = multiprocessing.parent_process() is not None  # a forked child hangs on its parent's thread pool
        with torch.inference_mode(), limit_torch_threads(is_subprocess):
            chunks = (
                TensorBatch(chunk, self._encoder, device)
                for chunk in batch.iter_chunks(network.batch_size, _MAX_BATCH_TOKENS)
            )
            return np.concatenate([network(chunk).cpu().numpy() for chunk in chunks], axis=1, dtype=np.float64)
