from dataclasses import replace
from unittest.mock import Mock

import pytest
import spacy
import srsly
from spacy import displacy
from spacy.tokens import DocBin
from spacy.training import Corpus

from clwe_spacy import Record, label, label_docs, read, to_docs, write
from clwe_spacy.corpus.spacy_docs.conversion import to_doc
from clwe_spacy.corpus.spacy_docs.polarities import SpanValue, write_spans
from clwe_spacy.doc_annotations import read_annotations, write_annotations


def test_textcat_trains_on_written_docbin(examples, tmp_path):
    write(examples / "csd" / "de", tmp_path / "train.spacy", task="sentiment")
    nlp = spacy.blank("de")
    textcat = nlp.add_pipe("textcat")
    training = list(Corpus(tmp_path / "train.spacy")(nlp))
    assert training[0].reference.cats == {"negative": 0, "positive": 1}
    nlp.initialize(lambda: training)
    assert nlp.update(training)["textcat"] > 0 and textcat.labels == ("negative", "positive")


def test_read_docbin_converts_foreign_cats(tmp_path):
    docs = list(spacy.blank("en").pipe(["Good film", "Hm"]))
    docs[0].cats, docs[1].cats = {"POS": 1, "NEG": 0}, {"topic:dvd": 0.75, "topic:books": 0.25}
    DocBin(docs=docs).to_disk(tmp_path / "theirs.spacy")
    first, second = read(tmp_path / "theirs.spacy", task="tone", lang="en")
    assert (first.text, first.lang, first.labels) == ("Good film", "en", {"tone": "POS"})
    assert (second.labels, second.scores) == ({}, {"topic": {"dvd": 0.75, "books": 0.25}})


def test_to_docs_converts_markup_to_displacy_spans(examples):
    docs = list(to_docs(examples / "duel" / "de" / "wg.TextGrid"))
    assert [(span.text, span.label_) for span in docs[14].spans["sc"]] == [
        ("dein Schlagzeug", "laughed-speech"),
        ("Schlagzeug", "laughter-offset"),
    ]
    assert "laughed-speech" in displacy.render(docs[14], style="span", jupyter=False)


@pytest.mark.slow
def test_label_docs_matches_label(examples):
    expected = list(label(examples / "duel"))
    assert list(label(to_docs(examples / "duel"))) == expected
    docs = label_docs(label_docs(to_docs(examples / "duel"), "timed"))
    assert [doc.cats["humour:humorous"] for doc in docs if doc.cats] == [
        float(record.labels["humour"] == "humorous") for record in expected
    ]


def test_label_docs_accepts_speakers_and_laughter_marks():
    docs = list(spacy.blank("fr").pipe(["le chien conduit", "[rire]", "bref"]))
    label_docs(docs, speakers=["Marie", "Tom", "Marie"], laughter_marks=["[rire]"])
    assert [doc.cats.get("humour:humorous") for doc in docs] == [1, None, 0]


@pytest.mark.slow
def test_write_docbin_matches_spacy_without_per_doc_packers(examples, tmp_path, monkeypatch):
    records = list(read(examples / "duel"))
    expected_bytes = DocBin(attrs=["ORTH"], store_user_data=True, docs=map(to_doc, records)).to_bytes()
    for name in ("msgpack_dumps", "msgpack_loads"):
        monkeypatch.setattr(srsly, name, Mock(wraps=getattr(srsly, name)))
    write(records, tmp_path / "a.spacy")
    actual_docbin, expected_docbin = DocBin().from_disk(tmp_path / "a.spacy"), DocBin().from_bytes(expected_bytes)
    assert (actual_docbin.user_data, actual_docbin.span_groups) == (
        expected_docbin.user_data,
        expected_docbin.span_groups,
    )
    assert [tokens.tolist() for tokens in actual_docbin.tokens] == [
        tokens.tolist() for tokens in expected_docbin.tokens
    ]
    assert list(read(tmp_path / "a.spacy")) == records
    assert srsly.msgpack_dumps.call_count == 1 and srsly.msgpack_loads.call_count == 3


def test_read_docbin_ignores_foreign_user_data(tmp_path):
    docs = list(spacy.blank("xx").pipe(["eins", "zwei"]))
    docs[0].user_data["._.", "clwe_notes", None, None] = {1: [2]}
    DocBin(store_user_data=True, docs=docs).to_disk(tmp_path / "a.spacy")
    assert [record.text for record in read(tmp_path / "a.spacy")] == ["eins", "zwei"]


def test_write_includes_pipe_annotations(tmp_path):
    doc = spacy.blank("xx")("Le couvercle fuit")
    doc.cats = {"mood:glad": 0.0, "mood:sad": 1.0}
    write_spans(doc, "parts", [SpanValue(3, 12, "negative", -0.5, "lid")])
    predicted = {"mood": "sad", "stars": 1.5, "topic": None}
    annotations = {"language": "fr", "lang_detected": True, "polarity": -0.25, "aspect_spans": ["parts"]}
    write_annotations(doc, annotations | {"predicted": predicted})
    write([doc], tmp_path / "docs.jsonl")
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "applied.spacy")  # as `spacy apply` does
    (record,) = read(tmp_path / "docs.jsonl")
    assert (record.labels, record.predicted, record.scores) == ({}, predicted, {"mood": {"glad": 0, "sad": 1}})
    assert (record.lang, record.lang_detected, record.meta["polarity"]) == ("fr", True, -0.25)
    assert record.meta["aspects"] == [
        {"aspect": "lid", "start": 3, "end": 12, "target": "couvercle", "label": "negative", "polarity": -0.5}
    ]
    assert list(read(tmp_path / "applied.spacy")) == [record]


NUMERIC_RECORDS = [Record("bien", "a", "fr", {"stars": 1.0}), Record("gut", "b", "de", predicted={"stars": 4.5})]


def test_to_docs_stores_numbers_and_languages():
    first, _ = to_docs(NUMERIC_RECORDS, spacy.blank("xx"))
    assert (first.cats, read_annotations(first)["language"]) == ({"stars:value": 1.0}, "fr")


def test_docbin_round_trips_numeric_labels_and_predictions(tmp_path):
    write([replace(record, lang=None) for record in NUMERIC_RECORDS], tmp_path / "a.spacy")
    assert [(r.labels, r.predicted, r.scores) for r in read(tmp_path / "a.spacy")] == [
        (r.labels, r.predicted, {}) for r in NUMERIC_RECORDS
    ]


@pytest.mark.parametrize(
    ("all_cats", "expected"),
    [
        (
            [{"HUM:ind": 1, "LOC:city": 0, "LOC:state": 0}, {"HUM:ind": 0, "LOC:city": 1, "LOC:state": 0}],
            [{"label": "HUM:ind"}, {"label": "LOC:city"}],
        ),
        ([{"HUM:ind": 0, "other": 1}], [{"label": "other"}]),
        ([{"mood:glad": 1, "mood:sad": 0, "topic:dvd": 0, "topic:cd": 1}], [{"mood": "glad", "topic": "cd"}]),
        ([{"mood:glad": 1, "mood:sad": 0}], [{"mood": "glad"}]),
    ],
)
def test_read_docbin_distinguishes_colons_in_labels_from_task_prefixes(tmp_path, all_cats, expected):
    docs = list(spacy.blank("xx").pipe(f"text {index}" for index in range(len(all_cats))))
    for doc, cats in zip(docs, all_cats, strict=True):
        doc.cats = cats
    DocBin(docs=docs).to_disk(tmp_path / "a.spacy")
    assert [record.labels for record in read(tmp_path / "a.spacy")] == expected
