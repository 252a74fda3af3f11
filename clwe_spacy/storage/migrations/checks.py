"""Corruption checks for format 1, whose manifests have no checksums."""

from pathlib import Path

import numpy as np

from clwe_spacy.storage.checked_files import Files, make_corruption_error

FIRST_FORMAT_WITH_CHECKSUMS = 2

# These arrays cannot be all zero, unlike biases and the weights of unused inputs.
_NON_ZERO_ARRAYS = (
    "convolve.weight.npy",
    "keys.npy",
    "map.npy",
    "output.weight.npy",
    "project.weight.npy",
    "scales.npy",
    "seen.npy",
    "vectors.npy",
    "words.weight.npy",
)


def validate_array(name: str, array: np.ndarray) -> str | None:
    """Return what is wrong with `array`, the content of the file `name`, or None if it is plausible."""
    if array.size == 0:
        return None
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        return "non-finite values"
    may_be_zero = name.endswith(".npy") and not name.endswith(_NON_ZERO_ARRAYS)
    return None if may_be_zero or array.any() else "all values are zero"


def check_lexical_weights(files: Files, directory: Path) -> None:
    """Raise for all-zero lexical weights with a non-zero bias. A language with one label has both at zero."""
    for name in files:
        if name.endswith("/weights.npy") and not files[name].any():
            bias = files.get(name.replace("/weights.npy", "/bias.npy"))
            if bias is None or not np.allclose(bias, 0):
                raise make_corruption_error(directory / name, "all weights are zero")
