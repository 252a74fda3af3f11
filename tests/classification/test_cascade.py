"""`cascade_fraction`, with a tiny random network as the sentence encoder."""

import pickle
import shutil

import numpy as np
import pytest
import spacy
from toys import PLAIN, spell

from clwe_spacy import ClweError, Model, Record, TextClassifier, evaluate, read, train, write

pytest.importorskip("onnx")
tiny = pytest.importorskip("tiny_transformers")

LABEL_PREFIXES = {"glad": "A A A A", "sad": "Z Z Z Z"}


def generate_records(toy, lang, count, seed):
    """A prefix reveals each label to the transformer only. Every third text has no keyword for the word vectors."""
    rng, records = np.random.default_rng(seed), toy.records(lang, count, seed)
    for index, record in enumerate(records):
        words = record.text if index % 3 else " ".join(spell(lang, meaning) for meaning in rng.choice(PLAIN, 8))
        record.text = f"{LABEL_PREFIXES[record.labels['mood']]} {words}"
    return records


def compute_accuracy(model, records):
    return evaluate(records, model)["mood"]["accuracy"]


@pytest.fixture(scope="module")
def options(toy_space, tmp_path_factory):
    encoder = tiny.save_encoder(tmp_path_factory.mktemp("encoder"), max_tokens=7)
    return {"space": toy_space, "encoder": "sentence", "transformer": str(encoder), "settings": {"lexical": False}}


@pytest.fixture(scope="module")
def model_directory(toy, options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cascade") / "model"
    train(generate_records(toy, "de", 300, 0), directory, task="mood", cascade_fraction=0.4, **options)
    return directory


@pytest.fixture(scope="module")
def model(model_directory):
    return Model.load(model_directory)


@pytest.fixture(scope="module")
def french(toy):
    return generate_records(toy, "fr", 300, 1)


@pytest.mark.parametrize("lang", ["de", "fr"])
def test_cascade_escalates_about_its_fraction(toy, model, lang):
    predictions = model.predict(generate_records(toy, lang, 300, 1))
    assert np.mean([prediction.escalated for prediction in predictions]) == pytest.approx(0.4, abs=0.1)


def test_cascade_corrects_the_texts_that_it_escalates(model, french):
    escalated = [record for record, item in zip(french, model.predict(french), strict=True) if item.escalated]
    assert compute_accuracy(model, escalated) > 0.95 > 0.9 > compute_accuracy(model.cascade.fast_model, escalated)


def test_cascade_prediction_is_independent_of_the_batch(model, french):
    for record, expected in zip(french[:12], model.predict(french), strict=False):
        [prediction] = model.predict([record])
        assert (prediction.label, prediction.escalated) == (expected.label, expected.escalated)
        assert prediction.scores == pytest.approx(expected.scores, abs=1e-5)


def test_cascade_escalates_a_language_outside_the_space(toy, model):
    assert all(item.escalated and item.label for item in model.predict(generate_records(toy, "sw", 10, 1)))


def test_cascade_loads_no_encoder_for_certain_texts(model, model_directory, french):
    certain_records = [record for record, item in zip(french, model.predict(french), strict=True) if not item.escalated]
    fresh_model = Model.load(model_directory)
    assert fresh_model.predict(certain_records) and "model" not in vars(fresh_model.encoder)


def test_min_confidence_applies_to_both_stages(model, french):
    predictions = model.limited(min_confidence=1).predict(french)
    assert {(item.label, item.escalated) for item in predictions} == {(None, False), (None, True)}


def test_explain_uses_the_stage_that_predicted(model, french):
    for record, prediction in zip(french[:6], model.predict(french), strict=False):
        is_from_fast_model = model.explain([record]) == model.cascade.fast_model.explain([record])
        assert is_from_fast_model != prediction.escalated


def test_cascade_survives_a_saved_pipeline_and_a_pickle(model, model_directory, french, tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_classifier", config={"model": str(shutil.copytree(model_directory, tmp_path / "model"))})
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(tmp_path / "model")
    expected = [prediction.scores["glad"] for prediction in model.predict(french[:12])]
    for pipeline in (spacy.load(tmp_path / "pipeline"), pickle.loads(pickle.dumps(nlp))):
        docs = [pipeline.make_doc(record.text) for record in french[:12]]
        for doc in docs:
            doc._.language = "fr"
        assert [doc.cats["mood:glad"] for doc in pipeline.pipe(docs)] == pytest.approx(expected, abs=1e-5)


def test_commands_train_a_cascade_and_report_the_escalated_share(clwe, toy, options, french, tmp_path):
    write(generate_records(toy, "de", 40, 0), tmp_path / "de.csv")
    write(french[:50], tmp_path / "fr.csv")
    arguments = "--space", options["space"], "--encoder", "sentence", "--transformer", options["transformer"]
    clwe("train", tmp_path / "de.csv", "--task", "mood", *arguments, "--cascade-fraction", 0.5, "-o", tmp_path / "m")
    count = sum(item.escalated for item in Model.load(tmp_path / "m").predict(read(tmp_path / "fr.csv")))
    result = clwe("annotate", tmp_path / "fr.csv", "--model", tmp_path / "m", "-o", tmp_path / "out.csv")
    assert count and f"mood: {count} of 50 records ({2 * count}%) went to the sentence encoder" in result.err


def test_adapt_distils_the_encoder_into_the_fast_stage(toy, options, french):
    unlabelled = [Record(record.text, lang="fr") for record in french[:60]]
    model = train(generate_records(toy, "de", 30, 0), task="mood", cascade_fraction=0.3, adapt=unlabelled, **options)
    assert model.info["encoder"]["name"] == "sentence" and model.cascade.fast_model.info["data"]["teacher"]


@pytest.mark.filterwarnings("ignore:no texts are held out")
def test_classifier_trains_a_multi_label_cascade_on_two_texts(options, french):
    classifier = TextClassifier(cascade_fraction=0.5, **options).fit(french[:2], [["a", "b"], ["b"]])
    assert classifier.model_.cascade and classifier.predict_proba(french[:5]).shape == (5, 2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"cascade_fraction": 33}, r"must be in \(0, 1\), got 33"),
        ({"numeric": True}, "requires labels"),
        ({"encoder": "aligned"}, "requires encoder='sentence'"),
        ({"candidate_labels": ["glad", "sad"]}, "cannot be combined with cascade_fraction"),
    ],
)
def test_train_rejects_an_unusable_cascade_fraction(french, overrides, message):
    with pytest.raises(ClweError, match=message):
        train(french[:4], task="mood", **{"encoder": "sentence", "cascade_fraction": 0.3} | overrides)
