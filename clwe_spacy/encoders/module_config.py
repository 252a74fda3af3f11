"""The sentence-transformers configuration of a checkpoint: prompt, truncation, pooling and dense layers."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from clwe_spacy.encoders.checkpoint import Checkpoint, UnsupportedCheckpointError, join_path

_MAX_CHARACTERS_PER_TOKEN = 40  # longer tokens are very rare, so the rest of a long text need not be tokenized
_SUPPORTED_POOLINGS = ("cls", "max", "mean", "lasttoken")
# The keys of older sentence-transformers releases, in the order in which the vectors are concatenated.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass
class DenseLayer:
    weight: np.ndarray  # outputs x inputs
    bias: np.ndarray
    has_tanh: bool  # otherwise it has no activation


@dataclass
class ModuleConfig:
    """The defaults describe a plain Hugging Face encoder, which has no modules.json."""

    prompt: str = ""  # prepended to every text
    truncate_dim: int | None = None  # the number of leading dimensions to keep
    directory: str = ""  # of the transformer, relative to the checkpoint
    max_tokens: int | None = None
    lower_case: bool = False
    pools_prompt: bool = True  # whether pooling includes the prompt's tokens
    poolings: list[str] = field(default_factory=lambda: ["mean"])  # their vectors are concatenated
    dense_layers: list[DenseLayer] = field(default_factory=list)


def read_model_config(checkpoint: Checkpoint) -> ModuleConfig:
    """Return the default configuration, with the default prompt and the `truncate_dim` of `checkpoint`."""
    config = checkpoint.read_json("config_sentence_transformers.json")
    prompt = (config.get("prompts") or {}).get(config.get("default_prompt_name")) or ""
    return ModuleConfig(prompt, config.get("truncate_dim"))


def read_module_config(checkpoint: Checkpoint) -> ModuleConfig:
    """Return the full configuration of `checkpoint`.

    Raises `UnsupportedCheckpointError` unless its modules are a transformer, a pooling and any dense layers.
    """
    modules = checkpoint.read_json("modules.json")
    if not modules:
        return ModuleConfig()
    module_types = [module["type"].rpartition(".")[2] for module in modules]
    if module_types[-1] == "Normalize":  # the callers normalise every vector
        module_types.pop()
    if module_types != ["Transformer", "Pooling", *["Dense"] * (len(module_types) - 2)]:
        raise UnsupportedCheckpointError(f"its modules are {', '.join(module_types)}")
    directory, pooling_directory, *dense_directories = [module["path"] for module in modules[: len(module_types)]]
    transformer_config = checkpoint.read_json(join_path(directory, "sentence_bert_config.json"))
    pooling_config = checkpoint.read_json(join_path(pooling_directory, "config.json"))
    return replace(
        read_model_config(checkpoint),
        directory=directory,
        max_tokens=transformer_config.get("max_seq_length"),
        lower_case=transformer_config.get("do_lower_case", False),
        pools_prompt=pooling_config.get("include_prompt", True),
        poolings=_parse_poolings(pooling_config),
        dense_layers=[_read_dense_layer(checkpoint, path) for path in dense_directories],
    )


def _parse_poolings(config: dict[str, Any]) -> list[str]:
    if not config:
        raise UnsupportedCheckpointError("its pooling module has no config.json")
    modes = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)] or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if not set(modes) <= set(_SUPPORTED_POOLINGS):
        raise UnsupportedCheckpointError(f"it pools by {' and '.join(modes)}")
    return modes


def _read_dense_layer(checkpoint: Checkpoint, directory: str) -> DenseLayer:
    config, weights = checkpoint.read_json(join_path(directory, "config.json")), checkpoint.read_weights(directory)
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    input_name = config.get("module_input_name", "sentence_embedding")
    if activation not in ("Tanh", "Identity") or config.get("use_residual") or input_name != "sentence_embedding":
        raise UnsupportedCheckpointError(f"its dense layer {directory} has unsupported options")
    weight = weights["linear.weight"].astype(np.float32)
    bias = weights.get("linear.bias", np.zeros(len(weight))).astype(np.float32)
    return DenseLayer(weight, bias, activation == "Tanh")


def replace_surrogates(text: str) -> str:
    """Strip `text` and replace its lone surrogates, which tokenizers reject and a truncated tweet can end in."""
    return text.encode(errors="replace").decode().strip()


def truncate_text(text: str, max_tokens: int, side: str = "right") -> str:
    """Return `text` without the characters on `side` that cannot be within `max_tokens` tokens, or surrogates."""
    max_length = _MAX_CHARACTERS_PER_TOKEN * max_tokens
    return replace_surrogates(text[-max_length:] if side == "left" else text[:max_length])


def prepare_input(text: str, tokenizer: Any, prompt: str, *, lower_case: bool) -> str:
    """Return the input of `tokenizer`, which has truncation enabled, for `prompt` followed by `text`."""
    text = truncate_text(prompt + text, tokenizer.truncation["max_length"], tokenizer.truncation["direction"])
    return text.lower() if lower_case else text


def count_unpooled_tokens(config: ModuleConfig, tokenizer: Any) -> int:
    """Return the number of leading tokens that `config` excludes from pooling: the start token and the prompt."""
    if config.pools_prompt or not config.prompt:
        return 0
    encoding = tokenizer.encode(config.prompt.lower() if config.lower_case else config.prompt)
    return len(encoding.ids) - encoding.special_tokens_mask[-1]
