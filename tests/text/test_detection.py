"""The sentences here are model-written."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy import Record, read
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.vectors.language_resolver import get_resolver

detect = get_resolver().detect

SENTENCES = {
    "af": "Ek het die boek gister gelees en dit was baie goed.",
    "bg": "Вчера прочетох книгата и много ми хареса.",
    "ca": "Ahir vaig llegir el llibre i em va agradar molt.",
    "cs": "Včera jsem tu knihu přečetl a moc se mi líbila.",
    "da": "Jeg læste bogen i går, og den var meget god.",
    "es": "Ayer leí el libro y me gustó mucho.",
    "gl": "Onte lin o libro e gustoume moito, é unha historia moi boa.",
    "hr": "Jučer sam pročitao knjigu, a dio priče uvijek me rastuži.",
    "ja": "昨日その本を読みました。",
    "ko": "어제 그 책을 읽었는데 정말 좋았어요.",
    "mk": "Вчера ја прочитав книгата и многу ми се допадна.",
    "nb": "Jeg leste boka i går, og den var ikke så veldig bra.",
    "nl": "Ik heb het boek gisteren gelezen en het was erg goed.",
    "nn": "Eg las boka i går, og ho var ikkje så veldig bra.",
    "pt": "Ontem li o livro e gostei muito, é uma história muito boa.",
    "sl": "Včeraj sem prebral knjigo in mi je bila zelo všeč.",
    "sr": "Juče sam pročitao knjigu, a deo priče uvek me rastuži.",
    "zh": "我昨天读了这本书，非常喜欢。",
}


def test_detect_separates_close_relatives():
    assert detect(list(SENTENCES.values())) == list(SENTENCES)
    assert detect(["Јуче сам прочитао књигу и веома ми се допала."]) == ["sr"]


def test_detect_reads_short_cyrillic_serbian_as_serbian():
    assert detect(["Храна није била укусна", "Услуга је ужасна"]) == ["sr", "sr"]


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Quel dommage !", "fr"),
        ("Was willst du?", "de"),
        ("DAS IST EINE FRECHHEIT", "de"),
        ("cerca il libro The Man Who Was Thursday", "it"),
        ("RT @the_daily_news: trop bien https://example.org/this-is-the-story-of-the-year", "fr"),
        ("tre\u0300s de\u0301cevant\x00 \ud83d", "fr"),
        ("The Story of the Year and of the World. " + "Dieses Buch hat mir gar nicht gefallen. " * 50, "de"),
        ("1234567890 " * 100 + "Ce livre ne vaut rien.", "fr"),
    ],
    ids=range(8),
)
def test_detect_handles_short_and_noisy_texts(text, lang):
    assert detect([text]) == [lang]


@pytest.mark.parametrize("among", [(), ("de",), ("de", "fr")])
def test_detect_returns_none_without_letters(among):
    texts = ["", " \n", "5/5 !!", "👍👍", "@user https://example.org/page", "https://example.org/" + "page/" * 99]
    assert detect(texts, among) == [None] * len(texts)


def test_detect_prefers_expected_languages():
    assert detect(["Normalmente", "Heel goed"], ["pt-BR", "Dutch"]) == ["pt", "nl"]
    assert detect([SENTENCES["hr"], "Good morning"], ["bs", "en"]) == ["bs", "en"]


def test_detect_keeps_a_plain_third_language():
    languages = ["nl", "es", "hr", "ja"]
    assert detect([SENTENCES[lang] for lang in languages], ["de", "fr"]) == languages
    assert detect([SENTENCES["bg"], SENTENCES["cs"]], ["de", "fr"]) == ["bg", "cs"]
    assert detect([SENTENCES["gl"], SENTENCES["af"], "Çok kötü bir ürün"], ["pt", "nl"]) == ["gl", "af", "tr"]


def test_detect_keeps_expected_language_unknown_to_identifier():
    texts = ["O tempo o l'é bello e mi vaggo a-o mâ con a mæ famiggia.", "The weather is fine.", "Good morning"]
    assert detect(texts, ["lij", "en"]) == ["lij", "en", "en"]


@given(st.lists(st.text(max_size=300) | st.sampled_from(list(SENTENCES.values())), max_size=4))
def test_detect_is_independent_of_batch(texts):
    assert detect(texts) == detect(texts[::-1])[::-1] == [detect([text])[0] for text in texts]


def test_assign_languages_copies_changed_records():
    records = [Record(SENTENCES["nl"]), Record(SENTENCES["nl"], lang="fr"), Record("Prima", lang="de"), Record("5/5")]
    resolved = [(record.lang, record.lang_detected) for record in assign_languages(records)]
    assert resolved == [("nl", True), ("nl", True), ("de", False), (None, False)]
    assert [record.lang for record in records] == [None, "fr", "de", None]


def test_assign_languages_expects_languages_of_read_options(tmp_path):
    (tmp_path / "texts.txt").write_text("Prima", encoding="utf-8")
    assert [record.lang for record in assign_languages(read(tmp_path / "texts.txt"))] != ["de"]
    assert [record.lang for record in assign_languages(read(tmp_path / "texts.txt", lang=["de", "fr"]))] == ["de"]


@pytest.mark.parametrize(
    ("job", "min_accuracy"), [("topic", 0.99), ("intent", 0.97), ("tweets", 0.95), ("restaurants", 0.98)]
)
def test_detect_reaches_accuracy_on_development_sets(data, job, min_accuracy):
    with (data / "own-labels" / job / "dev.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    languages = detect([row["text"] for row in rows])
    assert sum(lang == row["lang"] for lang, row in zip(languages, rows, strict=True)) / len(rows) >= min_accuracy
