"""Language resolution, from the resolver to the command line. The texts are model-written."""

import csv
from pathlib import Path

import pandas as pd
import pytest
import spacy

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.text import detection
from clwe_spacy.vectors.language_resolver import get_resolver

CASES = Path(__file__).parents[1] / "cases" / "reported" / "languages"
GERMAN = "Das Zimmer war wunderbar."
ENGLISH = "The food was terrible and the waiter was rude."


@pytest.fixture(scope="module")
def sentiment():
    return Model.load("sentiment")


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_texts(name):
    return [row["text"] for row in read_rows(CASES / f"{name}.csv")]


@pytest.mark.parametrize(
    ("name", "allowed_languages"),
    [
        ("han-with-latin", ["zh", "ja zh", "ja zh"]),
        ("short-portuguese", ["pt"] * 4),
        ("misdetected", ["ro", "ro", "en"]),
        ("bug-report-with-table", ["en"]),
        ("trailing-feff", ["en"] * 2),
        ("survey-non-answers", ["en", "en", "en", "en es pt", "en", "en"]),
    ],
)
def test_detect_finds_the_reported_languages(name, allowed_languages):
    for lang, allowed in zip(get_resolver().detect(read_texts(name)), allowed_languages, strict=True):
        assert lang in allowed.split()


@pytest.mark.parametrize(
    ("text", "stated", "expected"),
    [
        ("Wie ist die Temperatur heute?", "it", "de"),
        ("Worst hotel ever", "de", "en"),
        ("この映画は本当に素晴らしかったです。", "en", "ja"),
        ("Bu film çok güzeldi ve herkese tavsiye ederim.", "en", "tr"),
        ("Ankara yangu ilikuwa na makosa na bado sijarudishiwa pesa zangu.", "fr", "sw"),
        ("Péssimo", "fr", "pt"),
        (ENGLISH, "ru", "en"),
        (ENGLISH, "zh", "en"),
    ],
)
def test_resolve_overrules_a_plainly_wrong_language(text, stated, expected):
    assert get_resolver().resolve(text, stated).lang == expected


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Puoi cercare il libro, Paris - When It Sizzles?", "it"),
        ("Spiele All Things Must Pass .", "de"),
        ("Alles okay", "de"),
        ("5/5", "de"),
        ("Magnifque", "fr"),
        ("Juče sam pročitao knjigu, a deo priče uvek me rastuži.", "hr"),
        ("Onte lin o libro e gustoume moito, é unha historia moi boa.", "gl"),
        ("O tempo o l'é bello e mi vaggo a-o mâ con a mæ famiggia.", "lij"),
    ],
)
def test_resolve_keeps_a_plausible_stated_language(text, stated):
    assert get_resolver().resolve(text, stated).lang == stated


def test_resolve_skips_the_identifier_for_a_typical_text(monkeypatch):
    monkeypatch.setattr(detection, "predict_probabilities", None)
    assert get_resolver().resolve("Das Buch ist wirklich sehr gut geschrieben.", "de").lang == "de"


def test_predict_never_reverses_the_label_of_one_word(sentiment):
    expected_labels = ["negative", "negative", "positive", "negative", "positive", "negative", "negative"]
    predictions = sentiment.predict(texts := read_texts("one-word"))
    for text, prediction, expected in zip(texts, predictions, expected_labels, strict=True):
        is_shared_word = text in ("Prima!", "Ruim")
        assert prediction.label == expected or (is_shared_word and prediction.label is None)


def test_predict_abstains_only_if_plausible_languages_disagree(sentiment):
    assert all(get_resolver().resolve(text).candidates for text in ("Ruim", "Terrible"))
    assert sentiment.predict(["Ruim"])[0].abstain_reason == "ambiguous_language"
    assert [prediction.label for prediction in sentiment.predict(["Ruim", "Terrible"])] == [None, "negative"]


@pytest.mark.parametrize("text", ["Bad", "no funciona"])
def test_predict_ignores_weak_dissent_of_other_language(sentiment, text):
    assert get_resolver().resolve(text).candidates
    assert sentiment.predict([text])[0].label == "negative"


def test_predict_settles_an_ambiguous_word_by_its_stated_language(sentiment):
    assert sentiment.predict(["Ruim"], lang="pt")[0].label == "negative"


def test_predict_does_not_trust_a_stated_language_with_foreign_words(sentiment):
    assert sentiment.predict(["Not good"], lang="de")[0].label in ("negative", None)


def test_predict_reads_an_ambiguous_text_alike_in_any_batch(sentiment):
    texts = ["Ruim", GERMAN, "Terrible", "Prima!"]
    for text, prediction in zip(texts, sentiment.predict(texts), strict=True):
        [alone] = sentiment.predict([text])
        assert (alone.label, alone.scores) == (prediction.label, pytest.approx(prediction.scores, abs=1e-5))


def test_annotate_counts_overruled_records(clwe, tmp_path):
    result = clwe("annotate", f"de={CASES / 'other-language.csv'}", "--model", "sentiment", "-o", tmp_path / "a.csv")
    rows = [(row["lang"], row["predicted:sentiment"]) for row in read_rows(tmp_path / "a.csv")]
    assert rows == [("de", "positive"), ("en", "negative")]
    assert "read 1 record in another language than the stated one: en 1" in result.err


def test_annotate_keeps_a_third_language_out_of_the_named_ones(sentiment):
    records = clwe_spacy.annotate(CASES / "other-language.csv", sentiment, lang="de,fr")
    assert [record.lang for record in records] == ["de", "en"]


def test_annotate_replaces_a_wrong_language_of_an_earlier_run(sentiment, tmp_path):
    (tmp_path / "a.csv").write_text(f"text,lang,lang_detected\n{ENGLISH},de,true\n最悪,zh,true\n", encoding="utf-8")
    clwe_spacy.annotate_to(tmp_path / "a.csv", tmp_path / "b.csv", sentiment)
    assert [row["lang"] for row in read_rows(tmp_path / "b.csv")] == ["en", "ja"]


def test_annotate_leaves_the_users_language_cells_unchanged(sentiment, tmp_path):
    (tmp_path / "a.csv").write_text(f"text,Language\n{GERMAN},German\n{ENGLISH},German\n", encoding="utf-8")
    for source, output in (("a.csv", "b.csv"), ("b.csv", "c.csv")):
        clwe_spacy.annotate_to(tmp_path / source, tmp_path / output, sentiment)
        rows = [(row["Language"], row["lang_read"], row["predicted:sentiment"]) for row in read_rows(tmp_path / output)]
        assert rows == [("German", "", "positive"), ("German", "en", "negative")]


def test_annotate_leaves_a_frames_language_column_unchanged(sentiment):
    frame = clwe_spacy.annotate(pd.DataFrame({"text": [ENGLISH], "lang": ["de"]}), sentiment)
    assert frame.loc[0, ["lang", "lang_read", "predicted:sentiment"]].tolist() == ["de", "en", "negative"]


def test_annotate_keeps_an_overruled_utterance_in_its_dialogue(sentiment):
    utterances = [Record(text, lang="de", meta={"dialogue": "d", "speaker": "A"}) for text in (GERMAN, ENGLISH)]
    first, second = clwe_spacy.annotate(utterances, sentiment)
    assert (second.dialogue_key, second.meta["lang_read"]) == (first.dialogue_key, "en")


def test_classifier_pipe_overrules_the_pipelines_language():
    nlp = spacy.blank("de")
    nlp.add_pipe("clwe_sentiment")
    results = [(doc._.language, doc._.predicted["sentiment"]) for doc in nlp.pipe([GERMAN, ENGLISH])]
    assert results == [("de", "positive"), ("en", "negative")]
