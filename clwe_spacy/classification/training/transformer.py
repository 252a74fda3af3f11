"""The `transformer` architecture: a Hugging Face encoder as a fine-tunable network."""

from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import orjson
import torch
from torch import Tensor, nn

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.label_names import compute_name_weights, get_label_descriptions
from clwe_spacy.classification.training.linear import fit_linear
from clwe_spacy.classification.training.networks import Network, build_zero_layer
from clwe_spacy.classification.training.tensor_batch import TensorBatch
from clwe_spacy.core.errors import ClweError, import_optional, log
from clwe_spacy.core.progress import track_progress
from clwe_spacy.encoders.checkpoint import Checkpoint, UnsupportedCheckpointError
from clwe_spacy.encoders.module_config import (
    count_unpooled_tokens,
    prepare_input,
    read_model_config,
    read_module_config,
)
from clwe_spacy.encoders.sentence_model import SMALL_SENTENCE_MODEL
from clwe_spacy.storage.artifact import Files, as_byte_array
from clwe_spacy.vectors.table import Matrix

_CONFIG_FILE = "transformer/config.json"
_TOKENIZER_FILE = "transformer/tokenizer.json"
_POOLING_FILE = "transformer/pooling.json"
# Each takes hidden states (texts x tokens x width) and a right-padded mask (texts x tokens x 1).
_POOLINGS = {
    "cls": lambda hidden, mask: hidden[:, 0],
    "max": lambda hidden, mask: hidden.masked_fill(~mask, -torch.inf).amax(dim=1),
    "mean": lambda hidden, mask: (hidden * mask).sum(dim=1) / mask.sum(dim=1),
    "lasttoken": lambda hidden, mask: hidden[torch.arange(len(hidden)), mask.sum(dim=(1, 2)) - 1],
}


@dataclass
class _PoolingConfig:
    """The contents of pooling.json: the steps before and after the encoder."""

    names: list[str]  # keys of `_POOLINGS`; their vectors are concatenated
    dense_widths: list[int]
    dense_tanh: list[bool]
    lower_case: bool
    unit: bool  # whether the final vector is L2-normalised
    prompt: str = ""
    unpooled_tokens: int = 0  # leading tokens that pooling excludes
    truncate_dim: int | None = None


class Transformer(Network):
    """An encoder, its pooling and a linear head. The word embeddings are frozen, to keep the languages aligned."""

    batch_size = 16

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        spec, self._task = model.manifest.encoder, model.manifest.task
        spec.source = spec.source or SMALL_SENTENCE_MODEL
        if _CONFIG_FILE in model.files:
            self._build_from_files(model.files)
        else:
            self._load_pretrained(Checkpoint(spec.source))
        self.float()  # 16-bit weights can be neither trained on a CPU nor stored as NumPy arrays
        self.encoder.get_input_embeddings().requires_grad_(False)
        self._frozen_vectors: dict[str, np.ndarray] = {}

    def build_layers(self, dimensions: int, output_count: int, settings: TrainSettings) -> None:
        """Do nothing: the layer sizes depend on the encoder, which `__init__` loads afterwards."""

    def _load_pretrained(self, checkpoint: Checkpoint) -> None:
        transformers = import_optional("transformers", "transformer")
        try:
            config = read_module_config(checkpoint)
        except UnsupportedCheckpointError as reason:
            log.info("%s is trained with mean pooling only, because %s", checkpoint.name, reason)
            config = read_model_config(checkpoint)
        options = {"subfolder": config.directory, "trust_remote_code": False, "local_files_only": checkpoint.is_offline}
        try:
            self.encoder = transformers.AutoModel.from_pretrained(checkpoint.name, **options)
            wrapper = transformers.AutoTokenizer.from_pretrained(checkpoint.name, **options)
            self.tokenizer = wrapper.backend_tokenizer
        except (OSError, ValueError, AttributeError) as error:
            raise ClweError(f"the transformer {checkpoint.name!r} cannot be loaded: {error}") from error
        max_tokens = min(self.settings.length, wrapper.model_max_length)
        self.tokenizer.enable_truncation(max_tokens, direction=wrapper.truncation_side)
        self.tokenizer.enable_padding(pad_id=self.encoder.config.pad_token_id or 0)
        pooling = _PoolingConfig(
            names=config.poolings,
            dense_widths=[len(layer.bias) for layer in config.dense_layers],
            dense_tanh=[layer.has_tanh for layer in config.dense_layers],
            lower_case=config.lower_case,
            unit=True,
            prompt=config.prompt,
            unpooled_tokens=count_unpooled_tokens(config, self.tokenizer),
            truncate_dim=config.truncate_dim,
        )
        self._add_output_layers(pooling)
        for linear, layer in zip(self.dense, config.dense_layers, strict=True):
            linear.load_state_dict({"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)})

    def _build_from_files(self, files: Files) -> None:
        """Build the layers that a stored model's `files` describe, with random weights."""
        transformers, tokenizers = (import_optional(name, "transformer") for name in ("transformers", "tokenizers"))
        config = transformers.AutoConfig.for_model(**orjson.loads(files[_CONFIG_FILE].data))
        self.encoder = transformers.AutoModel.from_config(config, trust_remote_code=False)
        self.tokenizer = tokenizers.Tokenizer.from_buffer(files[_TOKENIZER_FILE].tobytes())
        self._add_output_layers(_PoolingConfig(**orjson.loads(files[_POOLING_FILE].data)))

    def _add_output_layers(self, pooling: _PoolingConfig) -> None:
        self.pooling = pooling
        widths = [self.encoder.config.hidden_size * len(pooling.names), *pooling.dense_widths]
        self.dense = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))
        head = build_zero_layer(min(widths[-1], pooling.truncate_dim or widths[-1]), self._task.width)
        self.output = nn.Sequential(nn.Dropout(self.settings.dropout), head)

    def to_files(self) -> Files:
        return {
            **super().to_files(),
            _CONFIG_FILE: as_byte_array(self.encoder.config.to_json_string().encode()),
            _TOKENIZER_FILE: as_byte_array(self.tokenizer.to_str().encode()),
            _POOLING_FILE: as_byte_array(orjson.dumps(asdict(self.pooling))),
        }

    def compute_logits(self, batch: TensorBatch) -> Tensor:
        return self.output(self._encode_texts(batch.encoded.texts.tolist()))

    def _encode_texts(self, texts: list[str]) -> Tensor:
        pooling = self.pooling
        inputs = [prepare_input(text, self.tokenizer, pooling.prompt, lower_case=pooling.lower_case) for text in texts]
        encodings = self.tokenizer.encode_batch(inputs)
        ids = torch.tensor([encoding.ids for encoding in encodings], device=self.encoder.device)
        mask = torch.tensor([encoding.attention_mask for encoding in encodings], device=self.encoder.device)
        hidden = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        start = min(pooling.unpooled_tokens, ids.shape[1] - 1)
        pooling_mask = mask[:, start:, None] > 0
        pooling_mask[:, 0] = True  # an empty text may have no token after the prompt
        vectors = torch.cat([_POOLINGS[name](hidden[:, start:], pooling_mask) for name in pooling.names], dim=1)
        for linear, has_tanh in zip(self.dense, pooling.dense_tanh, strict=True):
            vectors = linear(vectors).tanh() if has_tanh else linear(vectors)
        vectors = vectors[:, : pooling.truncate_dim]
        return nn.functional.normalize(vectors) if pooling.unit else vectors

    def _encode_frozen(self, texts: list[str]) -> Matrix:
        """Return the pretrained encoder's vectors of `texts`. They are cached, so first call it before fine-tuning."""
        new_texts = sorted(dict.fromkeys(text for text in texts if text not in self._frozen_vectors), key=len)
        self.eval()
        with torch.inference_mode():
            for start in track_progress(range(0, len(new_texts), self.batch_size), "encoding"):
                chunk = new_texts[start : start + self.batch_size]
                self._frozen_vectors.update(zip(chunk, self._encode_texts(chunk).cpu().numpy(), strict=True))
        return np.array([self._frozen_vectors[text] for text in texts])

    def compute_frozen_logits(self, texts: list[str]) -> np.ndarray:
        """Return the logits of the current head on the pretrained encoder's vectors of `texts`."""
        weight, bias = (parameter.detach().cpu().numpy() for parameter in self.output.parameters())
        return (self._encode_frozen(texts) @ weight.T + bias).astype(np.float64)

    def initialize_weights(self, data: Dataset) -> None:
        """Fit the head on `data` with a frozen encoder, which a random head would distort (Kumar et al. 2022)."""
        task, targets = self._task, data.targets
        weights = data.weights * (task.compute_balancing_weights(targets) if self.settings.class_weights else 1)
        vectors = self._encode_frozen(data.encoded.texts.tolist())
        if self.settings.label_names and (descriptions := get_label_descriptions(task)):
            name_vectors = self._encode_frozen(list(descriptions.values()))
            name_targets = task.encode_targets(list(descriptions))
            weights = np.append(weights, compute_name_weights(task, data, vectors, name_vectors, name_targets))
            vectors, targets = np.vstack([vectors, name_vectors]), np.vstack([targets, name_targets])
        # The penalty scales with the variance, because some encoders are so anisotropic that a fixed one underfits.
        penalties = np.full(vectors.shape[1], self.settings.penalty * vectors.var(axis=0).sum())
        head = fit_linear(vectors, targets, weights, task, penalties)
        self.output[1].load_state_dict({"weight": torch.tensor(head.weights), "bias": torch.tensor(head.bias)})
