"""`train` and `clwe train`, end to end on the synthetic languages."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from toys import GLAD, SAD, spell

from clwe_spacy import ClweError, ClweWarning, Model, Record, align, annotate, evaluate, read, train, write
from clwe_spacy.classification.models.architectures import ARCHITECTURES

FAST_SETTINGS = {"fewest_steps": 120, "epochs": 1, "length": 16, "learning_rate": 5e-3}
HELD_OUT_TEXT_COUNT = 600  # a network is fitted once on this many texts; cross-validation on fewer fits it four times


@pytest.fixture(scope="module")
def cnn_options(toy_space):
    return {"task": "mood", "space": toy_space, "architecture": "cnn", "settings": FAST_SETTINGS}


def compute_accuracy(records, model):
    return next(iter(evaluate(records, model).values()))["accuracy"]


def predict_scores(records, model):
    return [record.scores for record in annotate(records, model)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:setting .* had no effect")
@pytest.mark.parametrize("architecture", [*sorted(ARCHITECTURES.keys() - {"transformer"}), "auto"], scope="class")
class TestArchitecture:
    @pytest.fixture(scope="class")
    @classmethod
    def directory(cls, tmp_path_factory, architecture):
        return tmp_path_factory.mktemp(architecture) / "model"

    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, toy, cnn_options, directory, architecture):
        options = cnn_options | {"architecture": architecture}
        return train(toy.records("de", HELD_OUT_TEXT_COUNT), directory, **options)

    def test_transfers_to_another_language(self, toy, model):
        assert compute_accuracy(toy.records("fr", 100, seed=1), model) > 0.85

    def test_scores_are_equal_after_loading(self, toy, model, directory):
        records = toy.records("fr", 100, seed=1)
        assert predict_scores(records, directory) == predict_scores(records, model)

    def test_scores_do_not_depend_on_the_batch(self, toy, model):
        texts = [record.text for record in toy.records("fr", 9, seed=1)] + [""]
        expected = [model.predict([text], lang="fr")[0].scores["glad"] for text in texts]
        assert [item.scores["glad"] for item in model.predict(texts, lang="fr")] == pytest.approx(expected, abs=1e-5)


def generate_multi_label_records(lang, seed):
    rng = np.random.default_rng(seed)
    for _ in range(HELD_OUT_TEXT_COUNT):
        keywords = {label: meanings for label, meanings in (("glad", GLAD), ("sad", SAD)) if rng.random() < 0.5}
        meanings = [*rng.integers(100, 400, 3), *(item for pool in keywords.values() for item in rng.choice(pool, 3))]
        yield Record(" ".join(spell(lang, meaning) for meaning in meanings), lang=lang, labels={"mood": list(keywords)})


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["cnn", "features", "svm"])
def test_multi_label_model_transfers(toy_space, architecture):
    model = train(generate_multi_label_records("de", 0), task="mood", space=toy_space, architecture=architecture)
    metrics = evaluate(generate_multi_label_records("fr", 1), model)["mood"]
    assert model.multi_label and metrics["macro_f1"] > 0.8 and "confusion" not in metrics


@pytest.mark.slow
def test_seed_determines_the_model(toy, cnn_options):
    options = cnn_options | {"settings": FAST_SETTINGS | {"fewest_steps": 10}}
    fingerprints = [train(toy.records("de", 300), seed=seed, **options).compute_fingerprint() for seed in (1, 1, 2)]
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


def test_manifest_has_training_counts_and_held_out_score(toy_model):
    info = Model.load(toy_model).info
    assert info["data"]["records"] == {"de": 400} and sum(info["data"]["labels"].values()) == 400
    assert info["held_out"]["accuracy"] > 0.9


def test_copied_model_contains_an_extensible_space(toy, toy_model, tmp_path):
    model = Model.load(shutil.copytree(toy_model, tmp_path / "copy"))
    extended_space = align({"es": toy.vectors("es")}, extend=tmp_path / "copy" / "space")
    assert evaluate(toy.records("es", 100), model, space=extended_space)["mood"]["accuracy"] > 0.9
    assert model.space.languages == ["de", "fr"]


def test_model_abstains_on_an_unsupported_language(toy, toy_model):
    metrics = evaluate(toy.records("et", 5), toy_model)["mood"]
    assert (metrics["abstained"], metrics["languages_lacking"]) == (5, {"et": 5})


def test_load_rejects_a_space_with_another_pivot(toy, toy_model):
    with pytest.raises(ClweError, match="another pivot"):
        Model.load(toy_model, space=align({"fr": toy.vectors("fr")}))


def test_load_names_a_truncated_file(toy_model, tmp_path):
    path = shutil.copytree(toy_model, tmp_path / "model") / "network" / "convolve.weight.npy"
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(ClweError, match=r"convolve\.weight\.npy.*cut off"):
        Model.load(tmp_path / "model")


def test_model_supports_a_language_without_a_spacy_class(toy, toy_space, toy_model):
    extended_space = align({"sw": toy.vectors("sw")}, extend=toy_space)
    assert evaluate(toy.records("sw", 100), toy_model, space=extended_space)["mood"]["accuracy"] > 0.9


def test_few_random_labels_give_low_confidence(toy, toy_space):
    records = [replace(item, labels={"t": "ab"[index % 2]}) for index, item in enumerate(toy.records("de", 48))]
    predictions = train(records, task="t", space=toy_space).predict(toy.records("fr", 100, seed=1))
    assert np.mean([prediction.confidence for prediction in predictions]) < 0.7


def test_train_merges_labels_that_differ_in_case(toy, toy_space):
    records = toy.records("de", 200)
    records[0].labels["mood"] = records[0].labels["mood"].upper()
    with pytest.warns(ClweWarning, match="only in case"):
        assert train(records, task="mood", space=toy_space, architecture="logistic").labels == ["glad", "sad"]


def test_random_minority_label_gets_its_prior_and_a_low_threshold(toy, toy_space):
    rng = np.random.default_rng(0)
    records = [
        replace(item, labels={"t": "rare" if rng.random() < 0.1 else "usual"}) for item in toy.records("de", 1500)
    ]
    model = train(records, task="t", space=toy_space)
    probabilities = [scores["t"]["rare"] for scores in predict_scores(toy.records("fr", 300, seed=1), model)]
    assert 0.06 < np.mean(probabilities) < 0.14 and np.std(probabilities) < 0.06
    assert 0.03 < model.info["thresholds"]["rare"] < 0.2


@pytest.fixture(scope="module")
def slang_records(toy):
    """French texts that end in an out-of-vocabulary word that depends on the label."""
    slang = {"glad": "youpi", "sad": "bofbof"}
    return [replace(item, text=f"{item.text} {slang[item.labels['mood']]}") for item in toy.records("fr", 600, seed=1)]


@pytest.fixture(scope="module")
def adapted_model(toy, slang_records, cnn_options):
    return train(toy.records("de", HELD_OUT_TEXT_COUNT), adapt=slang_records, **cnn_options)


@pytest.mark.slow
def test_adapt_learns_out_of_vocabulary_words(adapted_model):
    records = [Record(f"qfrbaa qfrbab {word}", lang="fr") for word in ("youpi", "bofbof")]
    glad, sad = (scores["mood"] for scores in predict_scores(records, adapted_model))
    assert glad["glad"] / glad["sad"] > 5 * sad["glad"] / sad["sad"]


@pytest.mark.slow
def test_adapt_ignores_labels(toy, slang_records, adapted_model, cnn_options):
    mislabelled_records = [replace(record, labels={"mood": "sad"}) for record in slang_records]
    model = train(toy.records("de", HELD_OUT_TEXT_COUNT), adapt=mislabelled_records, **cnn_options)
    assert model.compute_fingerprint() == adapted_model.compute_fingerprint()


@pytest.fixture(scope="module")
def unadapted_model(toy, cnn_options):
    return train(toy.records("de", HELD_OUT_TEXT_COUNT), **cnn_options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the fr text is not used")
@pytest.mark.parametrize(("count", "glad_fraction"), [(20, 0.5), (2000, 0.9), (500, 1.0)])
def test_adapt_to_few_or_skewed_texts_keeps_accuracy(toy, cnn_options, unadapted_model, count, glad_fraction):
    unlabelled = toy.records("fr", count, seed=1, glad=glad_fraction)
    model = train(toy.records("de", HELD_OUT_TEXT_COUNT), adapt=unlabelled, **cnn_options)
    test_records = toy.records("fr", 300, seed=2)
    assert compute_accuracy(test_records, model) >= compute_accuracy(test_records, unadapted_model) - 0.01


def test_train_and_evaluate_commands_accept_a_table(clwe, toy, toy_space, tmp_path):
    for lang, count in (("de", 300), ("fr", 60)):
        rows = (f"{record.text};{record.labels['mood']}\n" for record in toy.records(lang, count))
        (tmp_path / f"{lang}.csv").write_text("Text;Stimmung\n" + "".join(rows))
    model, report = tmp_path / "model", tmp_path / "report.html"
    sources = [f"{lang}={tmp_path / lang}.csv" for lang in ("de", "fr")]
    result = clwe("train", sources[0], "--task", "Stimmung", "--space", toy_space, "-o", model)
    assert result.code == 0 and "300 de" in result.err
    metrics = json.loads(clwe("evaluate", *sources, "--model", model, "--json", "--report", report).out)["Stimmung"]
    assert (metrics["records"], metrics["seen_in_training"], metrics["unseen"]["records"]) == (360, 300, 60)
    assert metrics["unseen"]["accuracy"] > 0.9 > metrics["majority"]["accuracy"]
    assert "Calibration" in report.read_text(encoding="utf-8")
    assert "majority baseline" in clwe("evaluate", sources[1], "--model", model).out


def test_evaluation_report_escapes_misclassified_texts(toy, toy_model, tmp_path):
    from clwe_spacy import evaluation_report

    misclassified = Record(f"{spell('fr', 41)} {spell('fr', 42)} <script>", lang="fr", labels={"mood": "sad"})
    evaluation_report([*toy.records("fr", 20), misclassified], tmp_path / "report.html", toy_model)
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "mood: the mistakes" in html and "&lt;" in html and "<script" not in html


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"lang": "et", "text": "See film oli väga hea."}, "the space lacks the texts' languages (et 30)"),
        ({"labels": {"other": "x"}}, "no record has a label for the task 'mood'"),
        ({"labels": {"mood": "glad"}}, "1 distinct label"),
        ({"text": "xkcd zzgh"}, "Check --lang"),
    ],
)
def test_train_command_rejects_unusable_data(clwe, toy, toy_space, tmp_path, overrides, message):
    write([replace(record, **overrides) for record in toy.records("de", 30)], tmp_path / "in.jsonl")
    result = clwe("train", tmp_path / "in.jsonl", "--task", "mood", "--space", toy_space, "-o", tmp_path / "model")
    assert result.code == 1 and message in result.err and not (tmp_path / "model").exists()


def test_evaluate_counts_unknown_labels_as_errors(toy, toy_model):
    records = toy.records("fr", 20) + [Record("qfrbaa", lang="fr", labels={"mood": "calm"})] * 20
    with pytest.warns(ClweWarning, match="calm"):
        assert compute_accuracy(records, toy_model) <= 0.5


def test_evaluate_warns_about_training_texts(toy, toy_model):
    with pytest.warns(ClweWarning, match="trained on all these texts"):
        evaluate(toy.records("de", 400), toy_model)


def test_auto_warns_about_network_settings_only(toy, toy_space):
    with pytest.warns(ClweWarning, match="setting epochs had no effect: `auto` chose features"):
        train(toy.records("de", 40), task="mood", space=toy_space, settings={"epochs": 3, "penalty": 1})


def test_auto_accepts_head_settings_silently(toy, toy_space, recwarn):
    train(toy.records("de", 40), task="mood", space=toy_space, settings={"penalty": 1})
    assert not [warning for warning in recwarn if "no effect" in str(warning.message)]


@pytest.mark.slow
def test_auto_trains_a_large_set_with_a_detector_and_no_torch_or_scikit_learn(toy, toy_space, python, tmp_path):
    write(toy.records("de", 5000), tmp_path / "de.jsonl")
    program = """
        import sys, clwe_spacy
        model = clwe_spacy.train("de.jsonl", task="mood", space=sys.argv[1])
        print(model.manifest.architecture, "scope/basis.npy" in model.files, {"torch", "sklearn"} & set(sys.modules))
    """
    assert python(program, toy_space).strip() == "features True set()"


@pytest.mark.skipif(not os.environ.get("CLWE_TRANSFORMER"), reason="CLWE_TRANSFORMER is not set")
@pytest.mark.filterwarnings("ignore:no texts are held out")
def test_pretrained_transformer_transfers_in_a_pipe(examples, tmp_path):
    import spacy

    options = {"transformer": os.environ["CLWE_TRANSFORMER"], "settings": {"fewest_steps": 16, "length": 48}}
    train(read(examples / "csd", lang="de"), tmp_path / "model", task="sentiment", **options)
    nlp = spacy.blank("fr")
    pipe = nlp.add_pipe("clwe_sentiment", config={"model": str(tmp_path / "model")})
    records = read(examples / "csd", lang="fr")
    assert np.mean([nlp(record.text)._.sentiment == record.labels["sentiment"] for record in records]) > 0.7
    assert nlp("")._.sentiment is None and len(pipe.explain(nlp("Un film nul"))) == 3
