from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.cli.evaluate import evaluate
from spacy.cli.package import package
from spacy.cli.train import train
from spacy.training import Example

import clwe_spacy
from clwe_spacy.encoders.dialogue import CONTEXT_FEATURE_COUNT

CONFIGS = Path(__file__).parents[2] / "pipelines" / "configs"


def add_opposite_tasks(records):
    """`topic` is the opposite of `sentiment` here, so that a mix-up of the two pipes' scores fails the tests."""
    opposites = {"glad": "sad", "sad": "glad"}
    return [
        replace(record, labels={"sentiment": record.labels["mood"], "topic": opposites[record.labels["mood"]]})
        for record in records
    ]


@pytest.fixture(scope="module")
def output_directory(toy, toy_space, tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    clwe_spacy.write(add_opposite_tasks(toy.records("de", 400)), directory / "train.jsonl")
    clwe_spacy.write(add_opposite_tasks(toy.records("de", 100, seed=1)), directory / "dev.spacy")
    paths = {"paths.train": str(directory / "train.jsonl"), "paths.dev": str(directory / "dev.spacy")}
    steps = {"training.max_steps": 150, "training.eval_frequency": 75, "paths.space": str(toy_space)}
    train(CONFIGS / "reviews.cfg", directory, overrides=paths | steps)
    return directory


def test_spacy_train_learns_both_tasks(output_directory, tmp_path):
    scores = evaluate(str(output_directory / "model-best"), output_directory / "dev.spacy")
    assert scores["topic_accuracy"] > 0.9 and scores["sentiment_accuracy"] > 0.9


def test_spacy_package_includes_trained_pipes(output_directory, tmp_path):
    package(output_directory / "model-best", tmp_path, name="toy", create_sdist=False, silent=True)
    (package_directory,) = tmp_path.glob("*/de_toy/de_toy-*")
    assert spacy.load(package_directory).get_pipe("clwe_topic").labels == ("topic:glad", "topic:sad")


def test_sourced_pipe_transfers_to_another_language(toy, output_directory):
    nlp = spacy.blank("fr")
    nlp.add_pipe("clwe_sentiment", source=spacy.load(output_directory / "model-best"))
    assert (
        np.mean([nlp(record.text)._.sentiment == record.labels["mood"] for record in toy.records("fr", 100, seed=2)])
        > 0.9
    )


def test_dialogue_config_trains_context_features(examples, tmp_path):
    clwe_spacy.write(clwe_spacy.label(examples / "duel"), data := tmp_path / "duel.jsonl")
    overrides = {"paths.train": str(data), "paths.dev": str(data), "training.max_steps": 30}
    train(CONFIGS / "dialogue.cfg", tmp_path, overrides=overrides)
    model = clwe_spacy.Model.load(tmp_path / "model-last" / "clwe_humour")
    context_weights = model.files["network/output.weight.npy"][:, -CONTEXT_FEATURE_COUNT:]
    assert model.manifest.encoder.context == "words" and context_weights.any()


def make_examples(nlp, records, flipped=False):
    cats = (
        {f"mood:{mood}": (mood == record.labels["mood"]) != flipped for mood in ("glad", "sad")} for record in records
    )
    return [
        Example.from_dict(nlp.make_doc(record.text), {"cats": example_cats})
        for record, example_cats in zip(records, cats, strict=True)
    ]


def test_update_continues_from_trained_model(toy, toy_model):
    nlp = spacy.blank("fr")
    nlp.add_pipe("clwe_classifier", config={"model": str(toy_model)})
    flipped_examples, optimizer = make_examples(nlp, toy.records("fr", 64), flipped=True), nlp.resume_training()
    optimizer.learn_rate = 0.01
    assert nlp.evaluate(flipped_examples)["mood_accuracy"] < 0.1
    losses = [nlp.update(flipped_examples, sgd=optimizer)["clwe_classifier"] for _ in range(40)]
    assert losses[-1] < losses[0] / 4 and nlp.evaluate(flipped_examples)["mood_accuracy"] > 0.9


def test_initialize_rejects_scikit_learn_architecture(toy, toy_space):
    nlp = spacy.blank("de")
    nlp.add_pipe("clwe_classifier", config={"task": "mood", "space": str(toy_space), "architecture": "svm"})
    with pytest.raises(clwe_spacy.ClweError, match="clwe train"):
        nlp.initialize(lambda: make_examples(nlp, toy.records("de", 20)))


def test_spacy_train_fits_lexical_model(output_directory):
    assert clwe_spacy.Model.load(output_directory / "model-best" / "clwe_topic").get_lexical_model("de") is not None


def test_spacy_evaluate_prints_per_label_scores(output_directory, capsys):
    evaluate(str(output_directory / "model-best"), output_directory / "dev.spacy", silent=False)
    printed = capsys.readouterr().out
    assert "topic:glad" in printed and "sentiment:sad" in printed


@pytest.mark.parametrize("name", ["reviews.cfg", "dialogue.cfg"])
def test_debug_config_accepts_shipped_configs(name, examples):
    debug_config(CONFIGS / name, overrides={"paths.train": str(examples), "paths.dev": str(examples)})


def test_fine_tuning_bundled_model_preserves_other_languages():
    nlp = spacy.blank("de")
    pipe = nlp.add_pipe("clwe_topic", config={"model": "topic"})
    texts = [(f"Das {n}. {word}", label) for n in range(100) for word, label in (("Buch", "books"), ("Lied", "music"))]
    examples = [Example.from_dict(nlp.make_doc(text), {"cats": {f"topic:{label}": 1}}) for text, label in texts]
    nlp.update(examples, sgd=nlp.initialize(lambda: examples))
    model, bundled = pipe.classifier, clwe_spacy.Model.load("topic")
    assert model.compute_fingerprint() != bundled.compute_fingerprint()
    for lang in ("fr", "en"):
        assert model.manifest.calibrations[lang] == bundled.manifest.calibrations[lang]
        assert model.get_lexical_model(lang).weights.tolist() == bundled.get_lexical_model(lang).weights.tolist()
