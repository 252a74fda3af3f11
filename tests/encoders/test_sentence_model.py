import json
import os
import pickle
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from clwe_spacy import ClweError, ClweWarning
from clwe_spacy.encoders import sentence_model
from clwe_spacy.encoders.checkpoint import Checkpoint
from clwe_spacy.encoders.sentence_model import SentenceModel

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
sentence_transformers = pytest.importorskip("sentence_transformers")
tiny = pytest.importorskip("tiny_transformers")

TEXTS = ["Good food", "bad", "", "Nice view", " the train is LATE again\n", "long " * 400, "bad", "Grüße 👍"]


@pytest.fixture(scope="module")
def encoder_directory(tmp_path_factory):
    return tiny.save_encoder(tmp_path_factory.mktemp("plain"))


@pytest.fixture
def without_torch(monkeypatch):
    """Simulate an installation with only the `sentence` extra."""
    monkeypatch.setattr(sentence_model, "find_spec", lambda name: None)


def assert_matches_reference(directory, texts=TEXTS):
    reference = (
        sentence_transformers.SentenceTransformer(str(directory), device="cpu")
        .float()
        .encode(texts, normalize_embeddings=True)
    )
    vectors = SentenceModel(directory).encode(texts)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert (vectors * reference).sum(axis=1).min() > 0.99


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta", "xlm-roberta", "camembert"])
@pytest.mark.parametrize("head", ["AutoModel", "AutoModelForMaskedLM"])
def test_encode_matches_sentence_transformers(model_type, head, tmp_path, without_torch):
    assert_matches_reference(tiny.save_encoder(tmp_path, model_type, head=getattr(tiny.transformers, head)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("model_type", ["bert", "mpnet"])
def test_encode_supports_half_precision_checkpoints(model_type, dtype, tmp_path):
    assert_matches_reference(tiny.save_encoder(tmp_path, model_type, dtype=dtype))


@pytest.mark.parametrize("modes", [["cls_token"], ["lasttoken"], ["mean_tokens", "cls_token", "max_tokens"]])
def test_encode_applies_pooling_and_dense_modules(modes, encoder_directory, tmp_path, without_torch):
    legacy_directory = tiny.add_modules(
        encoder_directory,
        tmp_path / "old",
        tiny.describe_pooling(*modes),
        tiny.describe_dense_layer(len(modes), 12),
        ("Normalize", {}),
    )
    assert_matches_reference(legacy_directory)
    sentence_transformers.SentenceTransformer(str(legacy_directory), device="cpu").save(
        str(tmp_path / "new"), create_model_card=False
    )
    assert_matches_reference(tmp_path / "new")
    assert SentenceModel(legacy_directory).dimensions == 12
    assert SentenceModel(tmp_path / "new").matches(SentenceModel(legacy_directory).identity)


def test_encode_applies_max_length_and_lower_casing(encoder_directory, tmp_path, without_torch):
    tiny.add_modules(encoder_directory, tmp_path, tiny.describe_pooling("mean_tokens"))
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 6, "do_lower_case": true}')
    assert_matches_reference(tmp_path)
    original, truncated, different = SentenceModel(tmp_path).encode(["good", "GOOD food", "goof"])
    assert np.array_equal(original, truncated) and not np.allclose(original, different)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_encode_applies_prompt_truncation_side_and_truncate_dim(
    encoder_directory, tmp_path, without_torch, include_prompt
):
    tiny.add_text_options(encoder_directory, tmp_path, include_prompt=include_prompt)
    assert_matches_reference(tmp_path, ["Good food", "bad", "first " * 400 + "and the last words"])


def test_dimensions_overrides_truncate_dim(encoder_directory, tmp_path):
    tiny.add_text_options(encoder_directory, tmp_path, include_prompt=True)
    assert SentenceModel(tmp_path, dimensions=2 * tiny.WIDTH).dimensions == 2 * tiny.WIDTH


def test_unsupported_pooling_falls_back_to_torch(encoder_directory, tmp_path):
    assert_matches_reference(
        tiny.add_modules(encoder_directory, tmp_path, tiny.describe_pooling("weightedmean_tokens"))
    )


def test_missing_torch_error_states_the_reason(encoder_directory, tmp_path, without_torch):
    with pytest.raises(ClweError, match=r"pools by weightedmean.*\[transformer\]"):
        SentenceModel(
            tiny.add_modules(encoder_directory, tmp_path, tiny.describe_pooling("weightedmean_tokens"))
        ).encode(["a"])


def test_encode_is_independent_of_batch_and_threads(encoder_directory):
    model, texts = SentenceModel(encoder_directory), [*TEXTS, *(f"same size {letter}" for letter in "abcdefg")]
    expected = np.vstack([model.encode([text]) for text in texts])
    with threadpool_limits(3):
        assert np.allclose(model.encode(texts), expected, atol=1e-6)


def test_encode_accepts_no_texts(encoder_directory):
    assert SentenceModel(encoder_directory).encode([]).shape == (0, tiny.WIDTH)


def test_encode_accepts_a_lone_surrogate(encoder_directory):
    assert np.isfinite(SentenceModel(encoder_directory).encode(["cut \ud83d"])).all()


def test_pickle_holds_only_the_absolute_path(encoder_directory, monkeypatch):
    monkeypatch.chdir(encoder_directory.parent)
    model = SentenceModel(encoder_directory.name)
    vectors, pickled = model.encode(TEXTS), pickle.dumps(model)
    monkeypatch.chdir(encoder_directory)
    assert len(pickled) < 500
    assert np.array_equal(pickle.loads(pickled).encode(TEXTS), vectors)


def test_identity_changes_with_the_weights(tmp_path):
    identity = SentenceModel(tiny.save_encoder(tmp_path)).identity
    assert SentenceModel(tmp_path).matches(json.loads(json.dumps(identity)))
    assert not SentenceModel(tiny.save_encoder(tmp_path, seed=1)).matches(identity)
    assert not SentenceModel(tmp_path).matches(identity[:-1])


def test_checkpoint_code_is_not_executed(encoder_directory, tmp_path):
    shutil.copytree(encoder_directory, tmp_path / "model")
    (tmp_path / "model/own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (tmp_path / "model/config.json").write_text(json.dumps(config))
    with pytest.raises(ClweError, match="cannot be loaded"):
        SentenceModel(tmp_path / "model").encode(["a"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("filename", ["model.safetensors", "tokenizer.json", "config.json"])
def test_encode_rejects_a_truncated_file(filename, encoder_directory, tmp_path):
    shutil.copytree(encoder_directory, tmp_path, dirs_exist_ok=True)
    os.truncate(tmp_path / filename, (tmp_path / filename).stat().st_size // 2)
    with pytest.raises(ClweError, match="Fetch (it|the model) again"):
        SentenceModel(tmp_path).encode(["a"])


def test_missing_model_raises_on_first_use(tmp_path):
    for model in (SentenceModel(tmp_path), SentenceModel(tmp_path / "absent")):
        with pytest.raises(ClweError, match="neither a model directory"):
            model.encode(["a"])


@pytest.fixture
def hub(encoder_directory, tmp_path, monkeypatch):
    """Mock the hub with one model. Downloading a file in the returned set raises a network error."""
    import huggingface_hub

    directory, unreachable_files = (
        tiny.add_modules(encoder_directory, tmp_path, tiny.describe_pooling("cls_token")),
        set(),
    )

    def download(name, filename):
        if filename in unreachable_files:
            raise huggingface_hub.errors.LocalEntryNotFoundError("no network")
        if name != "sentence-transformers/tiny" or not (directory / filename).exists():
            raise huggingface_hub.errors.EntryNotFoundError("404")
        return str(directory / filename)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    sentence_model._load_backend.cache_clear()
    return unreachable_files


def test_hub_name_resolves_with_or_without_namespace(hub, tmp_path, without_torch):
    for name in ("tiny", "sentence-transformers/tiny"):
        assert SentenceModel(name).identity == SentenceModel(tmp_path).identity


def test_network_error_is_raised_for_an_uncached_model(hub):
    hub.add("modules.json")
    with pytest.raises(ClweError, match="modules.json cannot be fetched"):
        SentenceModel("sentence-transformers/tiny").encode(["a"])


def test_cached_model_loads_without_network(hub, tmp_path, monkeypatch, without_torch):
    def find_cached_file(name, filename):
        return str(tmp_path / filename) if (tmp_path / filename).exists() else None

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", find_cached_file)
    hub.update(["config_sentence_transformers.json", "sentence_bert_config.json"])
    with pytest.warns(ClweWarning, match="read from the cache"):
        assert SentenceModel("sentence-transformers/tiny").identity == SentenceModel(tmp_path).identity


def test_plain_404_of_a_mirror_means_an_absent_file(hub, monkeypatch):
    from huggingface_hub.errors import LocalEntryNotFoundError

    error = LocalEntryNotFoundError("not found")
    error.__cause__ = OSError()
    error.__cause__.response = Mock(status_code=404)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=error))
    assert Checkpoint("owner/mirrored").find_file("modules.json") is None


def test_gated_model_error_advises_logging_in(hub, monkeypatch):
    from huggingface_hub.errors import GatedRepoError

    download = Mock(side_effect=GatedRepoError("401", response=Mock(headers={})))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(ClweError, match="gated.*hf auth login"):
        SentenceModel("owner/gated").encode(["a"])


def test_encode_imports_no_torch_and_disables_telemetry(encoder_directory, python, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    program = """
        import os, sys
        from clwe_spacy.encoders.sentence_model import SentenceModel
        print(SentenceModel(sys.argv[1]).dimensions, "torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
    """
    assert python(program, encoder_directory).split() == [str(tiny.WIDTH), "False", "1"]


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("CLWE_TRANSFORMER"), reason="CLWE_TRANSFORMER is not set")
def test_pretrained_model_matches_sentence_transformers():
    assert_matches_reference(os.environ["CLWE_TRANSFORMER"], [*TEXTS, "Où est la gare ?", "駅はどこですか"])
