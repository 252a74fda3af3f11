"""A frozen pretrained sentence encoder."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from clwe_spacy.core.errors import ClweError, PathLike, import_optional
from clwe_spacy.encoders.checkpoint import Checkpoint, UnsupportedCheckpointError
from clwe_spacy.encoders.module_config import read_model_config, replace_surrogates
from clwe_spacy.encoders.quantised_modules import QuantisedModules
from clwe_spacy.vectors.table import l2_normalize

Backend = Callable[[Sequence[str]], np.ndarray]

DEFAULT_SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"  # chosen on development data
SMALL_SENTENCE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"  # a quarter of the computation
# Two unrelated texts whose vectors identify a model. Stored models depend on them.
_PROBE_TEXTS = (
    "The parcel came two days late, but the shoes fit well and I would order here again.",
    "Quand le prochain train pour Zürich part-il ? Über den Fluss führt eine alte Brücke.",
)
_MIN_IDENTITY_COSINE = 0.97  # one model at 8 and at 32 bits is above it, and two different models are far below


class SentenceModel:
    """A sentence-transformers model or a plain Hugging Face encoder.

    It is loaded on first use, and a pickle holds only the arguments. On a CPU, BERT, RoBERTa, XLM-R and DistilBERT run
    at 8 bits without torch; sentence-transformers runs all others. Code in a checkpoint is never executed.

    Args:
        name: A name on the Hugging Face hub, or a directory.
        device: A torch device.
        dimensions: The number of leading dimensions to keep. The default is the checkpoint's `truncate_dim`, or all.
    """

    def __init__(
        self, name: PathLike = DEFAULT_SENTENCE_MODEL, device: str = "cpu", dimensions: int | None = None
    ) -> None:
        directory = Path(name).expanduser()
        self.name = str(directory.resolve()) if directory.is_dir() else str(name)
        self.device, self._max_dimensions = device, dimensions

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return SentenceModel, (self.name, self.device, self._max_dimensions)

    def __repr__(self) -> str:
        return f"SentenceModel({self.name!r}, {self.device!r})"

    @property
    def dimensions(self) -> int:
        return len(self.identity)

    @cached_property
    def identity(self) -> list[float]:
        """A fingerprint for `matches`: the unit vector from one probe text's vector to the other's.

        Unlike a file hash, it is stable across copies, library versions and devices.
        """
        first_vector, second_vector = self.encode(_PROBE_TEXTS)
        return [round(value, 4) for value in l2_normalize(first_vector - second_vector).tolist()]

    def matches(self, identity: ArrayLike) -> bool:
        """Return whether this model gives the same vectors as the model that had `identity`."""
        vector = np.asarray(identity)
        return vector.shape == (self.dimensions,) and bool(vector @ self.identity > _MIN_IDENTITY_COSINE)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return a float32 unit vector for each of `texts`, which are truncated to the model's maximum length."""
        if not len(texts):
            return np.empty((0, self.dimensions), np.float32)
        backend, truncate_dim = self._backend
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = l2_normalize(backend(list(map(replace_surrogates, rows)))[:, : self._max_dimensions or truncate_dim])
        if not np.isfinite(vectors).all():
            raise ClweError(f"the sentence encoder {self.name!r} returned non-finite vectors. Fetch it again.")
        return vectors[[rows[text] for text in texts]]

    @cached_property
    def _backend(self) -> tuple[Backend, int | None]:
        paths = Path(self.name).glob("*.*")  # empty for a hub name
        return _load_backend(self.name, self.device, max((path.stat().st_mtime_ns for path in paths), default=0))


@lru_cache(maxsize=2)
def _load_backend(name: str, device: str, mtime_ns: int) -> tuple[Backend, int | None]:
    """Return the encoding function of `name` and its `truncate_dim`. `mtime_ns` only invalidates the cache."""
    checkpoint = Checkpoint(name)
    if not (checkpoint.find_file("modules.json") or checkpoint.find_file("config.json")):
        raise ClweError(
            f"the sentence encoder {name!r} is neither a model directory nor a model available from the Hugging Face "
            "hub. Check the name; for a private model, log in with `hf auth login`."
        )
    truncate_dim = read_model_config(checkpoint).truncate_dim
    try:
        if device != "cpu":
            raise UnsupportedCheckpointError(f"the device is {device}")
        return QuantisedModules(checkpoint), truncate_dim
    except UnsupportedCheckpointError as reason:
        if not find_spec("sentence_transformers"):
            raise ClweError(
                f"the sentence encoder {name!r} needs the package 'sentence_transformers', because {reason}. "
                "In the clwe-spacy directory, run: pip install '.[transformer]'"
            ) from None
    except ClweError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise ClweError(f"the sentence encoder {name!r} is damaged ({error!r}). Fetch it again.") from error
    return _load_torch_backend(checkpoint, device), truncate_dim


def _load_torch_backend(checkpoint: Checkpoint, device: str) -> Backend:
    """Load `checkpoint` on `device` as a float32 `SentenceTransformer`."""
    library = import_optional("sentence_transformers", "transformer")
    options = {"device": device, "trust_remote_code": False, "local_files_only": checkpoint.is_offline}
    try:
        model = library.SentenceTransformer(checkpoint.name, **options).float()
    except (OSError, ValueError, RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise ClweError(f"the encoder {checkpoint.name!r} cannot be loaded on {device!r}: {error}") from error
    model.truncate_dim = None  # `SentenceModel.encode` truncates
    return partial(model.encode, show_progress_bar=False)
