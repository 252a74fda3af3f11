"""Access to the files of a pretrained model, in a directory or on the Hugging Face hub, without torch."""

from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from clwe_spacy.core.errors import ClweError, import_optional, warn

_DEFAULT_NAMESPACE = "sentence-transformers"  # that library resolves a name without an owner in it
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
WORD_EMBEDDINGS = "embeddings.word_embeddings.weight"


class UnsupportedCheckpointError(Exception):
    """The checkpoint may be valid, but only sentence-transformers can run it. The message states the reason."""


class LazyEmbeddings:
    """An embedding matrix that stays memory-mapped, so that processes share it and unused rows are never loaded."""

    def __init__(self, tensor_slice: Any) -> None:
        self._tensor_slice, self.shape = tensor_slice, tuple(tensor_slice.get_shape())

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        unique_ids, inverse = np.unique(ids, return_inverse=True)
        return np.concatenate([self._tensor_slice[index : index + 1] for index in unique_ids.tolist()])[inverse]


class Checkpoint:
    """Locates the files of the model `name`. A hub file is downloaded on first use, and then read from the cache."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.is_offline = False  # set once the hub is unreachable and the model is cached
        self._is_directory = Path(name).is_dir()
        if not self._is_directory and "/" not in name and not self._is_cached("config.json"):
            with suppress(ClweError):
                candidate = Checkpoint(f"{_DEFAULT_NAMESPACE}/{name}")
                self.name = candidate.name if candidate.find_file("modules.json") else name

    def find_file(self, filename: str) -> Path | None:
        """Return the local path of `filename`, or None if the model has no such file."""
        if self._is_directory:
            return Path(self.name, filename) if Path(self.name, filename).is_file() else None
        hub = import_optional("huggingface_hub", "sentence")
        try:
            cache_entry = hub.try_to_load_from_cache(self.name, filename)  # a path, a "no such file" marker, or None
            if cache_entry is not None or self.is_offline:
                return Path(cache_entry) if isinstance(cache_entry, str) else None
            return Path(hub.hf_hub_download(self.name, filename))
        except hub.errors.GatedRepoError as error:
            raise ClweError(
                f"the model {self.name!r} is gated. Accept its terms on its Hugging Face page, then log in with "
                "`hf auth login` or set HF_TOKEN."
            ) from error
        except hub.errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)  # a mirror's 404 lacks the hub's error header
            if not hub.constants.HF_HUB_OFFLINE and getattr(response, "status_code", None) != HTTPStatus.NOT_FOUND:
                self._use_cache_only(filename, error)
        except hub.errors.EntryNotFoundError, hub.errors.RepositoryNotFoundError, hub.errors.HFValidationError:
            pass
        except Exception as error:  # the exception classes depend on the HTTP library of the client's release
            self._use_cache_only(filename, error)
        return None

    def _use_cache_only(self, filename: str, error: Exception) -> None:
        """Handle the network `error` for `filename`: treat uncached files as absent if the weights are cached."""
        if not any(map(self._is_cached, _WEIGHT_FILES)):
            raise ClweError(
                f"{self.name!r} is not a directory, and its {filename} cannot be fetched from the Hugging Face hub "
                f"({type(error).__name__}). Check the name and the network."
            ) from error
        warn(f"the Hugging Face hub is unreachable, so {self.name!r} is read from the cache, without {filename}.")
        self.is_offline = True

    def _is_cached(self, filename: str) -> bool:
        hub = import_optional("huggingface_hub", "sentence")
        try:
            return isinstance(hub.try_to_load_from_cache(self.name, filename), str)
        except hub.errors.HFValidationError:
            return False

    def read_json(self, filename: str) -> Any:
        """Return the parsed contents of `filename`, or an empty dict if it is absent."""
        path = self.find_file(filename)
        try:
            return orjson.loads(path.read_bytes()) if path else {}
        except orjson.JSONDecodeError as error:
            raise ClweError(f"invalid JSON ({error}). Fetch the model again.", path) from error

    def read_weights(self, directory: str) -> dict[str, Any]:
        """Return the tensors of the module in `directory`: arrays, and `LazyEmbeddings` for the word embeddings."""
        path = self.find_file(join_path(directory, "model.safetensors"))
        if path is None:
            raise UnsupportedCheckpointError("its weights are not in one model.safetensors")
        import_optional("ml_dtypes", "sentence")  # registers bfloat16 with NumPy
        safetensors = import_optional("safetensors", "sentence")
        try:
            file = safetensors.safe_open(path, framework="numpy")
        except safetensors.SafetensorError as error:
            raise ClweError(f"invalid safetensors file ({error}). Fetch the model again.", path) from error
        return {
            name: LazyEmbeddings(file.get_slice(name)) if name.endswith(WORD_EMBEDDINGS) else file.get_tensor(name)
            for name in file.offset_keys()
        }


def join_path(directory: str, filename: str) -> str:
    """Return the hub path of `filename` in a module's `directory`, which is empty for the root."""
    return f"{directory}/{filename}" if directory else filename
