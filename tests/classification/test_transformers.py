"""The frozen sentence encoder and the fine-tuned transformer, with tiny random character-level networks."""

import pickle
import shutil

import numpy as np
import pytest
import spacy
from spacy.training import Example

from clwe_spacy import (
    ClweError,
    ClweWarning,
    Model,
    Record,
    TextClassifier,
    TextVectorizer,
    annotate,
    evaluate,
    train,
    write,
)
from clwe_spacy.encoders.sentence_model import SentenceModel

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")
tiny = pytest.importorskip("tiny_transformers")

LABEL_PREFIXES = {"glad": "A A A A", "sad": "Z Z Z Z"}


def add_label_prefixes(records, lang=None):
    """Prefix `records` with letters that reveal the label to a transformer, but not to the word vectors."""
    return [
        Record(f"{LABEL_PREFIXES[record.labels['mood']]} {record.text}", record.id, lang or record.lang, record.labels)
        for record in records
    ]


def compute_accuracy(records, model):
    return evaluate(records, model)["mood"]["accuracy"]


def predict_glad_scores(model, texts, lang="fr"):
    return [prediction.scores["glad"] for prediction in model.predict(texts, lang=lang)]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """It truncates a text to the prefix that all synthetic languages share, which makes it multilingual."""
    return str(tiny.save_encoder(tmp_path_factory.mktemp("encoder"), max_tokens=7))


@pytest.fixture(scope="module")
def sentence_options(toy_space, encoder):
    return {"task": "mood", "space": toy_space, "encoder": "sentence", "transformer": encoder}


@pytest.fixture(scope="module")
def sentence_model(toy, sentence_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sentence") / "model"
    train(add_label_prefixes(toy.records("de", 80)), directory, **sentence_options)
    return directory


@pytest.fixture(scope="module")
def swahili(toy):
    """Records in a language that the space does not support."""
    return add_label_prefixes(toy.records("sw", 40, seed=1))


def test_sentence_encoder_predicts_outside_the_space(toy, sentence_model, swahili):
    assert compute_accuracy(swahili, sentence_model) > 0.85
    assert compute_accuracy(add_label_prefixes(toy.records("fr", 40, seed=1)), sentence_model) > 0.85


def test_sentence_encoder_abstains_on_empty_texts(sentence_model):
    assert [prediction.label for prediction in Model.load(sentence_model).predict(["", " \n"], lang="sw")] == [
        None,
        None,
    ]


def test_sentence_encoder_trains_outside_the_space(toy, sentence_options, swahili):
    assert compute_accuracy(add_label_prefixes(toy.records("fr", 40)), train(swahili, **sentence_options)) > 0.85


def test_commands_accept_the_sentence_encoder(toy, toy_space, encoder, swahili, clwe, tmp_path):
    write(add_label_prefixes(toy.records("de", 40)), tmp_path / "de.csv")
    write(swahili, source := tmp_path / "sw.csv")
    options = ["--space", toy_space, "--encoder", "sentence", "--transformer", encoder, "-o", tmp_path / "model"]
    assert clwe("train", tmp_path / "de.csv", "--task", "mood", *options).code == 0
    assert clwe("annotate", source, "--model", tmp_path / "model", "-o", tmp_path / "out.jsonl").code == 0
    assert (tmp_path / "out.jsonl").read_text().count('"predicted":{"mood":"') == len(swahili)
    assert clwe("evaluate", source, "--model", tmp_path / "model", "--report", tmp_path / "report.html").code == 0


@pytest.mark.slow
def test_sentence_scores_are_independent_of_worker_count(toy, sentence_model):
    records = add_label_prefixes(toy.records("sw", 1200))
    serial, parallel = (
        [record.scores for record in annotate(records, sentence_model, workers=count)] for count in (1, 2)
    )
    assert serial == parallel


def test_sentence_pipe_explains_and_serialises(sentence_model, swahili, tmp_path):
    nlp = spacy.blank("tr")
    pipe = nlp.add_pipe("clwe_classifier", config={"model": str(sentence_model)})
    doc = nlp(swahili[0].text)
    assert doc._.predicted["mood"] == swahili[0].labels["mood"]
    assert len(weights := pipe.explain(doc)) == len(doc) and any(weights)
    nlp.to_disk(tmp_path / "pipeline")
    assert (
        spacy.load(tmp_path / "pipeline")(doc.text).cats == pickle.loads(pickle.dumps(nlp))(doc.text).cats == doc.cats
    )


@pytest.mark.parametrize("options", [{"encoder": "sentence"}, {}])
def test_pipe_training_starts_from_a_fitted_head(options, toy, toy_space, encoder, swahili):
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"task": "mood", "space": str(toy_space), "transformer": encoder, **options})
    examples = []
    for record in add_label_prefixes(toy.records("de", 150)):
        cats = {f"mood:{label}": label == record.labels["mood"] for label in LABEL_PREFIXES}
        examples.append(Example.from_dict(nlp.make_doc(record.text), {"cats": cats}))
        examples[-1].predicted._.language = "de"
    nlp.update(examples[:8], sgd=nlp.initialize(lambda: examples))
    assert np.mean([nlp(record.text)._.predicted["mood"] == record.labels["mood"] for record in swahili]) > 0.8


def test_estimators_accept_the_sentence_encoder(toy, toy_space, encoder, swahili):
    options = {"encoder": "sentence", "transformer": encoder, "space": toy_space}
    german, texts = add_label_prefixes(toy.records("de", 60)), [record.text for record in swahili]
    classifier = TextClassifier(**options).fit(
        [record.text for record in german], [record.labels["mood"] for record in german], lang="de"
    )
    y_pred = pickle.loads(pickle.dumps(classifier)).predict(texts, lang="sw")
    assert np.mean(y_pred == [record.labels["mood"] for record in swahili]) > 0.85
    assert np.linalg.norm(TextVectorizer("sw", **options).transform(texts), axis=1) == pytest.approx(1, abs=1e-5)


def test_model_rejects_a_replaced_encoder(toy, sentence_options, tmp_path):
    checkpoint = str(tiny.save_encoder(tmp_path / "encoder"))
    train(
        add_label_prefixes(toy.records("de", 20)), tmp_path / "model", **sentence_options | {"transformer": checkpoint}
    )
    tiny.save_encoder(tmp_path / "encoder", seed=1)
    with pytest.raises(ClweError, match="not the one that this model was trained with"):
        Model.load(tmp_path / "model").predict(["a"], lang="de")


def test_distilled_model_predicts_without_the_transformer(toy, sentence_options, encoder, tmp_path):
    """Each labelled text has the same words, so only the teacher can label the French words."""
    neutral_words = "qdebab qdebac qdebae"
    german = [
        Record(f"{prefix} {neutral_words} {index}", lang="de", labels={"mood": label})
        for label, prefix in LABEL_PREFIXES.items()
        for index in range(9)
    ]
    unlabelled = [Record(record.text, lang="fr") for record in add_label_prefixes(toy.records("fr", 200))]
    checkpoint = shutil.copytree(encoder, tmp_path / "encoder")
    student = train(german, tmp_path / "model", adapt=unlabelled, **sentence_options | {"transformer": str(checkpoint)})
    shutil.rmtree(checkpoint)
    french = toy.records("fr", 100, seed=1)
    assert student.info["encoder"]["name"] == "aligned" and student.info["data"]["teacher"] == "encoder"
    assert (
        compute_accuracy(french, tmp_path / "model")
        > 0.8
        > compute_accuracy(french, train(german, task="mood", space=student.space))
    )


def test_distillation_reports_unsupported_languages(toy, sentence_options, swahili):
    german = add_label_prefixes(toy.records("de", 20))
    with pytest.raises(ClweError, match=r"none of the unlabelled texts \(sw 40\). Omit --adapt"):
        train(german, adapt=swahili, **sentence_options)
    with pytest.warns(ClweWarning, match="will not support it: sw 40"):
        assert train(german, adapt=swahili + toy.records("fr", 9), **sentence_options).info["data"]["adapted"] == {
            "fr": 9
        }


def apply_head(model, vectors):
    return vectors @ model.files["network/output.1.weight.npy"].T + model.files["network/output.1.bias.npy"]


def is_fine_tuned(model, encoder):
    name = "encoder.layer.0.output.dense.weight"
    pretrained = tiny.transformers.AutoModel.from_pretrained(encoder).state_dict()[name].float().numpy()
    return not np.array_equal(model.files[f"network/encoder.{name}.npy"], pretrained)


@pytest.mark.parametrize("poolings", [["mean_tokens"], ["cls_token", "max_tokens", "lasttoken"]])
def test_transformer_stays_frozen_with_few_texts(poolings, toy, swahili, tmp_path):
    base_encoder = tiny.save_encoder(tmp_path / "plain")
    checkpoint = tiny.add_modules(
        base_encoder, tmp_path / "own", tiny.describe_pooling(*poolings), tiny.describe_dense_layer(len(poolings), 24)
    )
    train(add_label_prefixes(toy.records("de", 50)), tmp_path / "model", task="mood", transformer=str(checkpoint))
    model, texts = Model.load(tmp_path / "model"), [record.text for record in swahili]
    logits = model.predictor.compute_logits(model.encoder.encode(texts, ["sw"] * len(texts)))[0]
    assert np.corrcoef(logits[:, 0], apply_head(model, SentenceModel(checkpoint).encode(texts))[:, 0])[0, 1] > 0.99
    assert model.info["held_out"]["method"] == "cross-validation" and model.info["held_out"]["records"] == 50
    assert not is_fine_tuned(model, base_encoder)


@pytest.mark.parametrize("include_prompt", [True, False])
def test_transformer_applies_prompt_truncation_side_and_truncate_dim(include_prompt, toy, swahili, tmp_path):
    base_encoder = tiny.save_encoder(tmp_path / "base")
    checkpoint = tiny.add_text_options(base_encoder, tmp_path / "checkpoint", include_prompt=include_prompt)
    train(add_label_prefixes(toy.records("de", 20)), tmp_path / "model", task="mood", transformer=str(checkpoint))
    model, texts = Model.load(tmp_path / "model"), [record.text for record in swahili]
    logits = model.predictor.compute_logits(model.encoder.encode(texts, ["sw"] * len(texts)))[0]
    assert np.corrcoef(logits[:, 0], apply_head(model, SentenceModel(checkpoint).encode(texts))[:, 0])[0, 1] > 0.99


def test_fine_tuning_is_discarded_if_the_loss_rises(toy, encoder, swahili):
    divergent_settings = {"learning_rate": 1.0, "fewest_steps": 0, "epochs": 1}
    model = train(
        add_label_prefixes(toy.records("de", 150)), task="mood", transformer=encoder, settings=divergent_settings
    )
    assert not is_fine_tuned(model, encoder) and compute_accuracy(swahili, model) > 0.85


@pytest.mark.slow
def test_fine_tuning_is_kept_if_the_loss_falls(tmp_path):
    encoder = str(tiny.save_encoder(tmp_path))
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(1400)]
    records = [Record(text, lang="de", labels={"mood": "glad" if "a" in text else "sad"}) for text in texts]
    settings = {"learning_rate": 2e-3, "epochs": 4}
    model = train(records[:1200], task="mood", transformer=encoder, settings=settings)
    frozen = train(records[:1200], task="mood", transformer=encoder, settings=settings | {"learning_rate": 1e-12})
    assert (
        is_fine_tuned(model, encoder)
        and compute_accuracy(records[1200:], model) > compute_accuracy(records[1200:], frozen) + 0.05
    )


@pytest.mark.filterwarnings("ignore:no texts are held out")
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_fine_tuned_half_precision_model_is_self_contained(dtype, toy, tmp_path):
    checkpoint, settings = tiny.save_encoder(tmp_path / "own", dtype=dtype), {"held_out": 0, "fewest_steps": 2}
    records = add_label_prefixes(toy.records("de", 20))
    model = train(records, tmp_path / "model", task="mood", transformer=str(checkpoint), settings=settings)
    assert is_fine_tuned(model, checkpoint)
    shutil.rmtree(checkpoint)
    texts = [record.text for record in records]
    assert predict_glad_scores(Model.load(tmp_path / "model"), texts) == pytest.approx(
        predict_glad_scores(model, texts), abs=1e-5
    )
