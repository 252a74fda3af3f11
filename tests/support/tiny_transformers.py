"""Transformers with random weights, small enough to build in a test. Their tokens are letters."""

import json
import shutil
import string

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

SPECIAL_TOKENS = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
WIDTH = 32


def build_tokenizer(max_tokens):
    tokens = [*SPECIAL_TOKENS.values(), *string.ascii_letters, *(f"##{letter}" for letter in string.ascii_letters)]
    backend = Tokenizer(models.WordPiece({token: row for row, token in enumerate(tokens)}, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_max_length=max_tokens, **SPECIAL_TOKENS)


def save_encoder(directory, kind="bert", *, dtype=torch.float32, seed=0, max_tokens=48, head=transformers.AutoModel):
    """Save a plain Hugging Face encoder. Large weights and non-zero biases make every layer affect the output."""
    tokenizer = build_tokenizer(max_tokens)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["hidden_dim" if kind == "distilbert" else "intermediate_size"] = 2 * WIDTH
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), max_position_embeddings=64, pad_token_id=1, initializer_range=0.2, **sizes
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        network = head.from_config(config)
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    network.to(dtype).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def add_modules(encoder_directory, directory, *modules):
    """Copy an encoder to `directory`, with `modules` in the layout of early sentence-transformers releases."""
    shutil.copytree(encoder_directory, directory, dirs_exist_ok=True)
    entries = [{"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"}]
    for index, (kind, config) in enumerate(modules, 1):
        path = f"{index}_{kind}"
        entries.append({"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"})
        (directory / path).mkdir()
        (directory / path / "config.json").write_text(json.dumps(config))
        if kind == "Dense":
            weight = torch.randn(config["out_features"], config["in_features"], generator=torch.Generator())
            weights = {"linear.weight": weight / 3, "linear.bias": weight[:, 0].clone()}
            save_file(weights, directory / path / "model.safetensors")
    (directory / "modules.json").write_text(json.dumps(entries))
    return directory


def update_json(path, **values):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | values))


def add_text_options(encoder_directory, directory, *, include_prompt):
    """Copy an encoder to `directory`, with a default prompt, left truncation and `truncate_dim`."""
    add_modules(
        encoder_directory, directory, describe_pooling("cls_token", "max_tokens", include_prompt=include_prompt)
    )
    prompts = {"prompts": {"query": "Find it "}, "default_prompt_name": "query"}
    update_json(directory / "config_sentence_transformers.json", **prompts, truncate_dim=WIDTH + 8)
    update_json(directory / "tokenizer_config.json", truncation_side="left")
    return directory


def describe_pooling(*modes, **options):
    flags = {f"pooling_mode_{mode}": mode in modes for mode in (*modes, "mean_tokens")}
    return "Pooling", {"word_embedding_dimension": WIDTH, **flags, **options}


def describe_dense_layer(pooling_count, output_count):
    tanh = "torch.nn.modules.activation.Tanh"
    return "Dense", {
        "in_features": WIDTH * pooling_count,
        "out_features": output_count,
        "bias": True,
        "activation_function": tanh,
    }
