"""Migration of classifiers, and of the lexicon pipes' state."""

from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from clwe_spacy.core.errors import log
from clwe_spacy.storage.artifact import FORMAT, Artifact, Files, as_byte_array
from clwe_spacy.storage.training_sets import add_training_set

_TEXT_HASHES = "seen.npy"
_FORMAT_1_TEXT_HASHES = "seen_as_spelled.npy"  # in a format 1 model that release 0.2.0 saved again
_TEXT_VECTORS = "scope/examples.npy"
_NEIGHBOUR_LIMITS = "scope/limits.npy"
_MEANING_OUTPUT = "meaning/output.npy"
_POOLING_FILE = "transformer/pooling.json"
_FORMAT_1_POOLING = {"names": ["mean"], "dense_widths": [], "dense_tanh": [], "lower_case": False, "unit": False}
_NEW_CONTEXT_FEATURE_COUNT = 11  # format 3 appended them to the decaying counts of laughter
_MIN_RAMP_WIDTH = 1e-6  # between two limits; equal training vectors have none


def migrate_model(stored: Artifact, fit_detector: Callable[..., Any]) -> Artifact:
    """Return the classifier `stored` in the current format.

    `fit_detector` is `OutOfDistributionDetector.fit`, passed in because it belongs to a higher layer.
    """
    if stored.format == FORMAT:
        return stored
    info, files = dict(stored.info), stored.files.copy()  # type: ignore[attr-defined]
    if stored.format == 1:
        _convert_format_1(info, files)
    info["settings"] = {"clean_text": info["encoder"].get("clean_text", False)} | info["settings"]
    if info["architecture"] == "transformer":  # also a format 1 model that was saved again in format 2
        files.setdefault(_POOLING_FILE, as_byte_array(orjson.dumps(_FORMAT_1_POOLING)))
    if info["encoder"]["context"] != "none":
        _pad_context_weights(files)
    _remove_text_hashes(files)
    if _MEANING_OUTPUT in files:
        _add_zero_residual_layer(files)
    if _TEXT_VECTORS in files:
        _replace_text_vectors(files, fit_detector, are_sentences=info["encoder"]["name"] == "sentence")
        log.info("the stored %s model holds vectors of its training texts; save it again to remove them", info["task"])
    return Artifact(stored.kind, info, files)


def _convert_format_1(info: dict[str, Any], files: Files) -> None:
    """Convert `info` and `files` to format 2, in place."""
    is_transformer = info["architecture"] == "transformer"
    info["kind"] = "several labels" if info["multi_label"] else "one label"
    info["encoder"] = {
        "name": "plain text" if is_transformer else "aligned",
        "context": info["context"],
        "bare": info["settings"]["bare"],
        "source": info.get("transformer"),
    }
    info["lexical_reads_negation"] = False
    if not is_transformer:
        info["space"] = "space" if "space/space.json" in files else "../space"
    if info["architecture"] == "linear":  # its three layers become one
        layers = [f"network/{name}.weight.npy" for name in ("words", "shape", "context")]
        files["network/output.weight.npy"] = np.hstack([files.pop(name) for name in layers if name in files])
        files["network/output.bias.npy"] = files.pop("network/shape.bias.npy")
    files[_FORMAT_1_TEXT_HASHES] = files.pop(_TEXT_HASHES)


def _pad_context_weights(files: Files) -> None:
    """Give the new context features zero weight. A linear head has them last, and a network in a layer of its own."""
    name = "network/context.weight.npy" if "network/context.weight.npy" in files else "network/output.weight.npy"
    files[name] = np.pad(files[name], ((0, 0), (0, _NEW_CONTEXT_FEATURE_COUNT)))


def _remove_text_hashes(files: Files) -> None:
    """Replace the per-text hashes by a fingerprint of the set. Format 1 used another hash function, so it gets none."""
    files.pop(_FORMAT_1_TEXT_HASHES, None)
    if _TEXT_HASHES in files:
        files.update(add_training_set(files, files.pop(_TEXT_HASHES)))


def _add_zero_residual_layer(files: Files) -> None:
    """Give the meaning network the layer after pooling, with one unit whose output is zero."""
    dimensions = files[_MEANING_OUTPUT].shape[1]
    shapes = {"text_hidden": (dimensions, 1), "text_bias": (1,), "text_output": (1, dimensions)}
    files.update({f"meaning/{name}.npy": np.zeros(shape, np.float16) for name, shape in shapes.items()})


def _replace_text_vectors(files: Files, fit_detector: Callable[..., Any], *, are_sentences: bool) -> None:
    """Replace the nearest-neighbour detector by one that is fitted on its example vectors."""
    vectors, old_limits = files.pop(_TEXT_VECTORS).astype(np.float32), files.pop(_NEIGHBOUR_LIMITS)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)  # int8, so a non-zero norm is at least 1
    if detector := fit_detector(vectors, vectors, are_sentences=are_sentences):
        # The translated texts were not stored. So their limits keep their position relative to the training language's.
        relative_limits = (old_limits[1] - old_limits[0, 0]) / max(np.ptp(old_limits[0]), _MIN_RAMP_WIDTH)
        detector.limits[1] = detector.limits[0, 0] + relative_limits * np.ptp(detector.limits[0])
        files.update(detector.to_files())


def migrate_lexicon_state(stored: Artifact, lang: str) -> dict[str, Any]:
    """Return a lexicon pipe's state, keyed by language. Format 1 held only the pipeline's language, `lang`."""
    if stored.format > 1:
        return stored.info
    return {name: None if value is None else {lang: value} for name, value in stored.info.items()}
