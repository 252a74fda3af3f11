"""Predictions and languages on Docs, and their serialisation."""

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc

import clwe_spacy
from clwe_spacy.components.doc_text import get_text
from clwe_spacy.components.shared_batch import get_text_batch

NEGATIVE_TEXT, POSITIVE_TEXT = "Un très mauvais film.", "Dieses Buch ist wirklich wunderbar."


@pytest.fixture(scope="module")
def multilingual_nlp():
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_sentiment")
    return nlp


def test_multilingual_pipeline_detects_each_language(multilingual_nlp):
    docs = multilingual_nlp.pipe(
        [NEGATIVE_TEXT, POSITIVE_TEXT, "See film oli väga hea ja ma soovitan seda kõigile.", "👍", ""]
    )
    expected = [("fr", "negative"), ("de", "positive"), ("et", None), (None, "positive"), (None, None)]
    assert [(doc._.language, doc._.sentiment) for doc in docs] == expected


def test_unsupported_doc_language_gets_no_label(multilingual_nlp):
    doc = multilingual_nlp.make_doc("Normal")
    doc._.language = "Estonian"
    assert (multilingual_nlp(doc)._.language, doc._.sentiment) == ("et", None)


def test_classifier_ignores_pipeline_tokenization(multilingual_nlp):
    doc = multilingual_nlp.make_doc(NEGATIVE_TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:4])
    assert multilingual_nlp(doc).cats == multilingual_nlp(NEGATIVE_TEXT).cats
    assert len(multilingual_nlp.get_pipe("clwe_sentiment").explain(doc)) == 2


def test_predictions_survive_retokenization_and_json(multilingual_nlp):
    doc = multilingual_nlp(NEGATIVE_TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:4])
    for doc_json in (doc.to_json(), doc.to_json(underscore=["sentiment", "predicted"])):
        assert Doc(multilingual_nlp.vocab).from_json(doc_json)._.predicted == {"sentiment": "negative"}


def test_from_docs_keeps_only_agreeing_predictions(multilingual_nlp):
    doc = multilingual_nlp(NEGATIVE_TEXT)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:4])
    assert Doc.from_docs([doc, multilingual_nlp("Das ist furchtbar schlecht.")])._.sentiment == "negative"
    assert Doc.from_docs([doc, multilingual_nlp(POSITIVE_TEXT)])._.sentiment is None


def test_prediction_setters_write_to_doc(multilingual_nlp):
    doc = multilingual_nlp(NEGATIVE_TEXT)
    doc._.sentiment = "positive"
    doc._.predicted["urteil"] = "gut"
    assert doc._.predicted == {"sentiment": "positive", "urteil": "gut"}
    doc._.predicted.update(stars=np.float64(4), urteil=np.str_("schlecht"))
    del doc._.predicted["sentiment"]
    assert doc._.predicted == {"stars": 4.0, "urteil": "schlecht"}


@pytest.mark.parametrize("name", ["out.jsonl", "out.spacy"])
def test_write_includes_predictions_and_languages(multilingual_nlp, tmp_path, name):
    clwe_spacy.write(multilingual_nlp.pipe([NEGATIVE_TEXT, POSITIVE_TEXT]), tmp_path / name)
    actual = [(record.lang, record.predicted["sentiment"]) for record in clwe_spacy.read(tmp_path / name)]
    assert actual == [("fr", "negative"), ("de", "positive")]


def test_labels_setting_restricts_cats():
    nlp = spacy.blank("xx")
    pipe = nlp.add_pipe("clwe_sentiment", config={"labels": ["negative", "positive"]})
    assert pipe.labels == tuple(nlp("Quels sont vos horaires ?").cats) == ("sentiment:negative", "sentiment:positive")


def test_to_disk_stores_only_custom_spaces_once(toy_model, toy_space, tmp_path):
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_topic")
    nlp.add_pipe("clwe_vectors", config={"space": str(toy_space)})
    for name in ("first", "second"):
        nlp.add_pipe("clwe_classifier", name, config={"model": str(toy_model), "task": name})
    nlp.to_disk(tmp_path / "saved")
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    assert sorted(path.parent.name for path in (tmp_path / "saved").rglob("vectors.npy")) == ["de", "fr"]
    assert spacy.load(tmp_path / "saved").get_pipe("second").content.space.languages == ["de", "fr"]


def test_new_prediction_replaces_previous_cats(multilingual_nlp):
    binary_nlp = spacy.blank("xx")
    binary_nlp.add_pipe("clwe_sentiment", config={"labels": ["negative", "positive"]})
    assert binary_nlp(multilingual_nlp(NEGATIVE_TEXT)).cats == binary_nlp(NEGATIVE_TEXT).cats


def test_model_predict_uses_doc_language(multilingual_nlp):
    doc = multilingual_nlp.make_doc("Fatal!")
    doc._.language = "es"
    assert [prediction.lang for prediction in clwe_spacy.Model.load("sentiment").predict([doc, doc[:1]])] == [
        "es",
        "es",
    ]


@pytest.mark.parametrize(("stated", "expected_lang"), [("Catalan", "ca"), ("unknown", "es"), ("", "es"), ("xx", "es")])
def test_classifier_reads_user_language_extension(multilingual_nlp, tmp_path, stated, expected_lang):
    doc = multilingual_nlp.make_doc("El servicio es horrible.")  # too ambiguous to override a stated Catalan
    doc.user_data["._.", "language", None, None] = stated  # as an extension with a default stores it
    clwe_spacy.write([multilingual_nlp(doc)], tmp_path / "out.jsonl")
    [record] = clwe_spacy.read(tmp_path / "out.jsonl")
    [expected] = clwe_spacy.Model.load("sentiment").predict([doc.text], lang=expected_lang)
    assert (record.lang, record.scores["sentiment"]) == (expected_lang, pytest.approx(expected.scores))


@pytest.mark.parametrize("text", ["", " ", "  Un\u00a0film,  très\n bon. ", "a"])
def test_get_text_equals_doc_text(multilingual_nlp, text):
    assert get_text(multilingual_nlp.make_doc(text)) == text


@pytest.mark.parametrize("name", ["clwe_sentiment", "clwe_vectors"])
def test_pipe_passes_failed_batch_to_error_handler(name):
    nlp, failures = spacy.blank("fr"), []
    nlp.add_pipe(name)
    estonian_doc = Doc(spacy.blank("et").vocab, words=["tere"])
    with pytest.raises(clwe_spacy.ClweError, match="align et="):
        list(nlp.pipe([estonian_doc]))
    nlp.set_error_handler(lambda name, pipe, docs, error: failures.append((name, len(docs))))
    assert [doc.text for doc in nlp.pipe([estonian_doc, NEGATIVE_TEXT], batch_size=1)] == [
        NEGATIVE_TEXT
    ] and failures == [(name, 1)]


def test_aligned_vector_is_independent_of_batch():
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_vectors")
    texts = [NEGATIVE_TEXT, POSITIVE_TEXT, "", " \n ", "Un film\nsuperbe 😀 !", "chat " * 5000]
    batch_vectors = [doc._.aligned_vector for doc in nlp.pipe(texts)]
    assert np.array_equal(batch_vectors, [nlp(text)._.aligned_vector for text in texts])
    assert np.linalg.norm(batch_vectors, axis=1) == pytest.approx([1, 1, 0, 0, 1, 1], abs=1e-5)


def test_consecutive_pipes_share_one_text_batch(multilingual_nlp):
    docs = [multilingual_nlp.make_doc(text) for text in (NEGATIVE_TEXT, POSITIVE_TEXT)]
    assert get_text_batch(docs, None, with_contexts=False) is get_text_batch(docs, None, with_contexts=True)


def test_text_batch_is_rebuilt_after_context_is_edited_in_place(multilingual_nlp):
    doc = multilingual_nlp.make_doc(NEGATIVE_TEXT)
    doc._.context = {"speaker": "A", "earlier": []}
    first_batch = get_text_batch([doc], None, with_contexts=True)
    doc._.context["earlier"].append(["B", "bonjour"])
    assert get_text_batch([doc], None, with_contexts=True) is not first_batch


def test_classifier_uses_language_set_after_first_run(multilingual_nlp):
    doc = multilingual_nlp("Normal")
    doc._.language = "en"
    assert multilingual_nlp(doc).cats != multilingual_nlp("").cats
    doc._.language = "et"
    assert multilingual_nlp(doc)._.sentiment is None
