"""The `device` option on a CUDA GPU. The tests are skipped without one."""

import numpy as np
import pytest

from clwe_spacy import Model, Record, align, annotate, assess, evaluate, train, write
from clwe_spacy.alignment.settings import METHODS
from clwe_spacy.classification.models.architectures import ARCHITECTURES

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

FAST_SETTINGS = {"fewest_steps": 120, "epochs": 1, "length": 16, "learning_rate": 5e-3}
FAST_ADVERSARIAL_SETTINGS = {"axes": 8, "hidden": 64, "epochs": 2, "epoch_steps": 500, "learning_rate": 0.5}
NETWORKS = sorted(name for name, entry in ARCHITECTURES.items() if entry.needs_torch and name != "transformer")
LABEL_PREFIXES = {"glad": "A A A A", "sad": "Z Z Z Z"}


def count_allocations():
    return torch.cuda.memory_stats().get("allocation.all.allocated", 0)


def predict_glad_scores(records, model, device):
    return [record.scores["mood"]["glad"] for record in annotate(records, model, device=device)]


def add_label_prefixes(records):
    return [
        Record(f"{LABEL_PREFIXES[record.labels['mood']]} {record.text}", record.id, record.lang, record.labels)
        for record in records
    ]


@pytest.mark.parametrize("method", METHODS)
def test_align_runs_on_the_gpu(toy, method):
    initial_count = count_allocations()
    space = align(
        {lang: toy.vectors(lang) for lang in ("de", "fr")},
        method=method,
        settings=FAST_ADVERSARIAL_SETTINGS,
        device="cuda",
    )
    assert count_allocations() > initial_count + 10
    assert assess(space, "de", "fr", dictionary=toy.pairs())["translation"]["all"]["csls"]["p@1"] > 0.95


@pytest.mark.parametrize("adapt", [False, True])
@pytest.mark.parametrize("architecture", NETWORKS)
def test_network_scores_match_between_gpu_and_cpu(toy, toy_space, tmp_path, architecture, adapt):
    options = {
        "task": "mood",
        "space": toy_space,
        "architecture": architecture,
        "settings": FAST_SETTINGS,
        "device": "cuda",
    }
    unlabelled, french = toy.records("fr", 600, seed=2) if adapt else None, toy.records("fr", 100, seed=1)
    initial_count = count_allocations()
    train(toy.records("de", 400), tmp_path / "model", adapt=unlabelled, **options)
    assert count_allocations() > initial_count + 100
    assert evaluate(french, tmp_path / "model")["mood"]["accuracy"] > 0.85
    cpu_scores, gpu_scores = (predict_glad_scores(french, tmp_path / "model", device) for device in ("cpu", "cuda"))
    assert gpu_scores == pytest.approx(cpu_scores, abs=2e-3)


@pytest.mark.parametrize("options", [{"encoder": "sentence"}, {"architecture": "transformer"}])
def test_transformer_scores_match_between_gpu_and_cpu(toy, toy_space, tmp_path, options):
    encoder = pytest.importorskip("tiny_transformers").save_encoder(tmp_path / "encoder", max_tokens=7)
    space = {"space": toy_space} if "encoder" in options else {}
    records, french = add_label_prefixes(toy.records("de", 80)), add_label_prefixes(toy.records("fr", 40, seed=1))
    train(records, tmp_path / "model", task="mood", transformer=str(encoder), device="cuda", **space, **options)
    initial_count = count_allocations()
    gpu_scores = predict_glad_scores(french, Model.load(tmp_path / "model"), "cuda")
    assert count_allocations() > initial_count + 10
    assert (
        np.mean(
            [
                (score > 0.5) == (record.labels["mood"] == "glad")
                for score, record in zip(gpu_scores, french, strict=True)
            ]
        )
        > 0.9
    )
    assert gpu_scores == pytest.approx(predict_glad_scores(french, tmp_path / "model", "cpu"), abs=0.05)


def test_cpu_training_does_not_initialise_cuda(python, examples):
    program = """
        import sys, torch, clwe_spacy
        clwe_spacy.train(sys.argv[1], task="sentiment", lang="de", architecture="cnn", settings={"fewest_steps": 20})
        print(torch.cuda.is_initialized())
    """
    assert python(program, examples / "csd").strip() == "False"


@pytest.mark.parametrize("architecture", ["cnn", "features", "bilstm"])
def test_pipe_trains_on_the_gpu_after_prefer_gpu(python, toy, toy_space, tmp_path, architecture):
    pytest.importorskip("cupy")
    write(toy.records("de", 400), tmp_path / "de.jsonl")
    write(toy.records("fr", 100, seed=1), tmp_path / "fr.jsonl")
    program = """
        import sys, spacy, clwe_spacy
        from spacy.training import Example

        assert spacy.prefer_gpu()
        nlp = spacy.blank("de")
        config = {"task": "mood", "space": sys.argv[1], "architecture": sys.argv[2]}
        pipe = nlp.add_pipe("clwe_classifier", config=config)
        examples = []
        for record in clwe_spacy.read("de.jsonl"):
            cats = {f"mood:{label}": label == record.labels["mood"] for label in ("glad", "sad")}
            examples.append(Example.from_dict(nlp.make_doc(record.text), {"cats": cats}))
        optimizer = nlp.initialize(lambda: examples)
        optimizer.learn_rate = 0.005
        for batch in spacy.util.minibatch(examples * 5, 16):
            nlp.update(batch, sgd=optimizer)
        devices = {parameter.device.type for parameter in pipe.trainer.descent.network.parameters()}
        nlp.to_disk("pipeline")
        print(*devices, clwe_spacy.evaluate("fr.jsonl", "pipeline/clwe_classifier")["mood"]["accuracy"])
    """
    device, accuracy = python(program, toy_space, architecture).split()
    assert device == "cuda" and float(accuracy) > 0.85
