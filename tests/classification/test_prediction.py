import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clwe_spacy
from clwe_spacy import ClweError, Model
from clwe_spacy.encoders import batch as batch_module
from clwe_spacy.encoders import lookup, word_table
from clwe_spacy.storage import checked_files

POSITIVE_TEXTS = {
    "fr": "Ce film est vraiment magnifique.",
    "de": "Dieses Buch ist wirklich wunderbar.",
    "pl": "To naprawdę wspaniała książka.",
    "ja": "この映画は本当に素晴らしかったです。",
}
FRENCH_TOKENS = ["ce", "film", "est", "pas", "bon", "nul", "magnifque", "xyzzy", ",", "!", "👍"]
GEORGIAN_TEXT = "ეს ფილმი ძალიან კარგი იყო და ყველას ვურჩევ."  # the bundled space has no Georgian table
QUESTION = "Quels sont vos horaires ?"


@pytest.fixture(scope="module")
def sentiment():
    return Model.load("sentiment")


@pytest.fixture
def review_texts(examples):
    return [record.text for record in clwe_spacy.read(examples / "csd")]


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "width"), [("cnn", 5), ("cnn", 2), ("linear", 5), ("features", 5)])
def test_numpy_predictor_equals_torch_network(toy, toy_space, architecture, width, monkeypatch):
    import torch

    from clwe_spacy.classification.training.tensor_batch import TensorBatch
    from clwe_spacy.classification.training.torch_predictor import TorchPredictor, build_network

    utterances = [
        replace(record, meta={"dialogue": "d", "speaker": "AB"[index % 2]})
        for index, record in enumerate(toy.records("de", 60))
    ]
    settings = {"fewest_steps": 20, "epochs": 1, "held_out": 0, "width": width}
    with pytest.warns(match="not calibrated"):
        model = clwe_spacy.train(utterances, task="mood", space=toy_space, architecture=architecture, settings=settings)
    texts = [record.text for record in toy.records("fr", 300)] + ["", "unknown", "qfreb " * 3000]
    contexts = [{"speaker": "A", "earlier": [["B", texts[0]]]}, None, None] * 101
    batch = model.encoder.encode(texts, ["fr"] * len(texts), contexts)
    # The reference runs in float64, since torch's float32 sum over 3,000 tokens is less exact than the predictor's.
    monkeypatch.setattr(
        TensorBatch,
        "to_tensor",
        lambda _, array: torch.as_tensor(array.astype(float) if array.dtype.kind == "f" else array),
    )
    expected = TorchPredictor(model, build_network(model).double()).compute_logits(batch)
    assert expected.std() > 0.05
    np.testing.assert_allclose(model.predictor.compute_logits(batch), expected, atol=2e-4)


def test_predict_detects_each_language(sentiment):
    predictions = sentiment.predict(POSITIVE_TEXTS.values())
    assert [(item.lang, item.label) for item in predictions] == [(lang, "positive") for lang in POSITIVE_TEXTS]


def test_predict_accepts_one_language_per_text(sentiment):
    predictions = sentiment.predict(["Total super", "Total super"], lang=["de", "Danish"])
    assert [prediction.lang for prediction in predictions] == ["de", "da"]


def test_predict_returns_empty_list_for_no_texts(sentiment):
    assert sentiment.predict([]) == []


def test_predict_rejects_wrong_number_of_contexts(sentiment):
    with pytest.raises(ClweError, match="contexts must have one entry for each of the 2 texts, got 1"):
        sentiment.predict(["bon", "mauvais"], [{"speaker": "A"}])


@pytest.mark.parametrize(
    ("text", "lang", "reason"),
    [
        (GEORGIAN_TEXT, "ka", "unsupported_language"),
        ("12345", None, "no_known_words"),
        (QUESTION, "fr", "low_confidence"),
    ],
)
def test_predict_gives_abstain_reason(sentiment, text, lang, reason):
    [prediction] = sentiment.limited(min_confidence=1).predict([text])
    assert (prediction.label, prediction.lang, prediction.abstain_reason) == (None, lang, reason)


def test_predict_loads_lexical_files_of_used_languages_only(monkeypatch):
    paths, load_array = [], checked_files._load_array
    monkeypatch.setattr(
        checked_files,
        "_load_array",
        lambda path, *args, **kwargs: paths.append(path) or load_array(path, *args, **kwargs),
    )
    model = Model.load("sentiment")
    model.predict([POSITIVE_TEXTS["pl"]], lang="pl")
    assert model.compute_fingerprint() != Model.load("topic").compute_fingerprint()
    assert {path.parent.name for path in paths if "lexical" in path.parts} == {"pl"}


def test_pickle_excludes_lookup_caches():
    model = Model.load("sentiment")
    initial_size = len(pickle.dumps(model))
    model.predict(POSITIVE_TEXTS.values())
    assert len(pickle.dumps(model)) < initial_size + 100


def test_predict_is_unchanged_by_cache_eviction(sentiment, monkeypatch):
    expected_predictions = sentiment.predict(POSITIVE_TEXTS.values())
    monkeypatch.setattr(lookup, "_MAX_CACHE_BYTES", 0)
    monkeypatch.setattr(word_table, "_MAX_TOTAL_BYTES", 0)
    monkeypatch.setattr(word_table, "_MAX_EXEMPT_BYTES", 0)
    model = Model.load("sentiment")
    for text, expected in [*zip(POSITIVE_TEXTS.values(), expected_predictions, strict=True)] * 2:
        assert model.predict([text, POSITIVE_TEXTS["fr"]])[0].scores == pytest.approx(expected.scores, abs=1e-5)


@pytest.mark.parametrize("name", ["topic", "sentiment", "humour"])
def test_predict_in_threaded_chunks_equals_single_calls(review_texts, name, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(batch_module, "_MAX_CHUNK_TEXTS", 7)
    monkeypatch.setattr(word_table, "_BLOCK_WORDS", 16)
    batch_predictions, model = Model.load(name).predict(review_texts), Model.load(name)
    for text, expected in zip(review_texts, batch_predictions, strict=True):
        assert model.predict([text])[0].scores == pytest.approx(expected.scores, abs=1e-5)


@given(st.lists(st.lists(st.sampled_from(FRENCH_TOKENS), max_size=20).map(" ".join), min_size=2, max_size=4))
def test_predict_gives_equal_scores_in_batch_and_alone(sentiment, texts):
    for text, expected in zip(texts, sentiment.predict(texts, lang="fr"), strict=True):
        assert sentiment.predict([text], lang="fr")[0].scores == pytest.approx(expected.scores, abs=1e-5)


def test_annotate_tokenizes_once_for_all_models(monkeypatch):
    calls, encode = [], lookup.WordLookup.encode
    monkeypatch.setattr(lookup.WordLookup, "encode", lambda *args, **kwargs: calls.append(1) or encode(*args, **kwargs))
    [record] = clwe_spacy.annotate([{"text": POSITIVE_TEXTS["fr"]}])
    assert (len(record.predicted), len(calls)) == (3, 1)


def test_annotate_command_detects_languages_and_counts_unsupported(clwe, tmp_path):
    (tmp_path / "in.csv").write_text("\n".join(["text", *POSITIVE_TEXTS.values(), GEORGIAN_TEXT]), encoding="utf-8")
    result = clwe("annotate", tmp_path / "in.csv", "--model", "sentiment", "-o", tmp_path / "out.csv")
    records = list(clwe_spacy.read(tmp_path / "out.csv"))
    assert [(record.lang, record.lang_detected) for record in records] == [
        (lang, True) for lang in (*POSITIVE_TEXTS, "ka")
    ]
    assert [record.predicted["sentiment"] for record in records] == ["positive"] * 4 + [None]
    assert "1 record got no label, being in a language that the space lacks: ka 1" in result.err


def test_annotate_replaces_confidence_and_abstain_reason(sentiment):
    [abstained] = clwe_spacy.annotate([{"text": POSITIVE_TEXTS["fr"]}], sentiment, min_confidence=1)
    [labelled] = clwe_spacy.annotate([abstained], sentiment)
    assert (abstained.abstain_reason, labelled.abstain_reason) == ({"sentiment": "low_confidence"}, {})
    assert labelled.confidence == {"sentiment": labelled.scores["sentiment"]["positive"]}


def test_limited_renormalises_scores_over_labels(sentiment):
    [prediction] = sentiment.limited(labels=["negative", "positive"]).predict([QUESTION])
    assert sentiment.predict([QUESTION])[0].label == "neutral"
    assert prediction.label in ("negative", "positive")
    assert sum(prediction.scores.values()) == pytest.approx(1)


def test_limited_rejects_unknown_labels(sentiment):
    with pytest.raises(ClweError, match=r"labels must have.*got \[.good., .bad.\]"):
        sentiment.limited(labels=["good", "bad"])


def test_annotate_abstains_below_min_confidence(examples):
    records = list(clwe_spacy.annotate(examples / "duel", "topic", min_confidence=0.6))
    assert {record.predicted["topic"] is None for record in records} == {True, False}
    assert all(record.predicted["topic"] is None for record in records if max(record.scores["topic"].values()) < 0.6)


def test_annotate_command_rejects_percentage_as_min_confidence(clwe, examples):
    assert "from 0 to 1" in clwe("annotate", examples / "duel", "-o", "-", "--min-confidence", 80).err


def test_evaluate_restricts_model_to_labels_in_data():
    rows = [{"text": QUESTION, "sentiment": label} for label in ("negative", "positive")]
    assert clwe_spacy.evaluate(rows, "sentiment")["sentiment"]["accuracy"] == 0.5


def test_evaluate_command_suggests_label_map_for_unknown_labels(clwe, cases):
    source = f"en={cases / 'reported' / 'tables' / 'numeric-sentiment.csv'}"
    assert "--label-map" in clwe("evaluate", source, "--model", "sentiment").err
    assert clwe("evaluate", source, "--model", "sentiment", "--label-map", "0=negative,1=positive").code == 0


def test_humour_model_labels_text_outside_dialogue_non_humorous(review_texts):
    predictions = Model.load("humour").predict([*review_texts, "my grandmother died last night"])
    labels = [prediction.label for prediction in predictions]
    assert labels.count("non-humorous") > 0.95 * len(labels)
    assert labels[-1] == "non-humorous"


def test_saved_model_references_bundled_space(examples, tmp_path):
    clwe_spacy.train(clwe_spacy.read(examples / "csd", lang="de"), tmp_path / "model", task="topic")
    assert sum(path.stat().st_size for path in (tmp_path / "model").rglob("*")) < 3e6
    assert Model.load(tmp_path / "model").predict([POSITIVE_TEXTS["pl"]])[0].label == "books"


def test_load_rejects_corrupted_weights(toy_model, tmp_path):
    Model.load(toy_model).save(tmp_path / "model")
    path = next((tmp_path / "model" / "network").glob("*.weight.npy"))
    np.save(path, np.zeros_like(np.load(path)))
    with pytest.raises(ClweError, match=f"{path.name}.*(damaged|checksum)"):
        Model.load(tmp_path / "model")
