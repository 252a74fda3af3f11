import logging
import tracemalloc
from collections import Counter

import pytest

from clwe_spacy import ClweError, ClweWarning, read


@pytest.fixture
def write_csd(tmp_path):
    def write(name, *items, prolog=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        body = "\n".join(f"<item>{item}</item>" for item in items)
        path.write_text(f"{prolog}<items>\n{body}</items>", encoding="utf-8")
        return path

    return write


def test_review_fields_are_parsed(write_csd):
    path = write_csd(
        "de/dvd/test.review",
        "<category>DVD &amp;amp; Blu-ray</category><rating>4.0</rating><reviewer>Kim</reviewer>"
        "<text>\nR&amp;B &amp;amp; &amp;quot;Pop&amp;quot;&amp;notiz<br/>gut\n</text><location>Ulm</location>"
        "<helpfulness_votes><value>9</value><value>3</value></helpfulness_votes>",
    )
    (record,) = read(path)
    assert (record.lang, record.text) == ("de", 'R&B & "Pop"&notiz gut')
    assert record.labels == {"topic": "dvd", "sentiment": "positive"}
    assert record.meta == {"split": "test", "rating": 4.0, "helpful_votes": 3, "total_votes": 9}


def test_personal_option_keeps_reviewer_and_location(write_csd):
    path = write_csd("x.review", "<text>t</text><reviewer>Kim</reviewer><location>Ulm</location>")
    assert next(read(path, personal=True)).meta == {"reviewer": "Kim", "location": "Ulm"}


def test_review_without_text_is_kept_and_counted(write_csd):
    with pytest.warns(ClweWarning, match="1 record has no text"):
        assert [record.text for record in read(write_csd("x.review", "<rating>1.0</rating><text/>"))] == [""]


def test_rating_gives_the_sentiment(write_csd):
    path = write_csd("x.review", *(f"<rating>{stars}.0</rating><text>t</text>" for stars in range(1, 6)))
    records = list(read(path))
    assert [record.labels.get("sentiment") for record in records] == ["negative"] * 2 + [None] + ["positive"] * 2


def test_equal_texts_get_numbered_ids(write_csd):
    records = read(write_csd("x.review", *["<text>t</text>"] * 3))
    assert [record.id.partition("#")[2] for record in records] == ["", "2", "3"]


def test_file_outside_a_language_directory_has_no_language(write_csd):
    assert next(read(write_csd("x.review", "<text>t</text>"))).lang is None


@pytest.mark.parametrize("date", ["1. März 2009", "1er mars 2009", "March 1, 2009", "2009/3/1"])
def test_date_is_converted_to_iso(write_csd, date):
    assert next(read(write_csd("x.review", f"<text>t</text><date>{date}</date>"))).meta["date"] == "2009-03-01"


def test_translations_and_unlabeled_files_are_read_only_on_request(write_csd, tmp_path, caplog):
    for name in ("jp/books/test", "jp/books/unlabeled", "jp/trans/en/books/test", "en/books/train"):
        write_csd(f"{name}.review", f"<text>{name}</text>")

    def read_pairs(source=tmp_path, **options):
        return [(record.lang, record.text) for record in read(source, **options)]

    with caplog.at_level(logging.INFO):
        assert read_pairs(lang="jp") == [("ja", "jp/books/test")]
    assert "1 record in language en" in caplog.text and "machine translations" in caplog.text
    assert read_pairs(lang="en") == [("en", "en/books/train")]
    assert read_pairs(split="unlabeled") == [("ja", "jp/books/unlabeled")]
    assert read_pairs(tmp_path / "jp/trans/en/books/test.review") == [("en", "jp/trans/en/books/test")]
    with pytest.raises(ClweError, match="no record is left.*language ja"):
        read_pairs(lang="fr")


def test_memory_does_not_grow_with_the_file(write_csd):
    path = write_csd("unlabeled.review", *(f"<text>{n} {'Wort ' * 2000}</text>" for n in range(2000)))
    next(read(path))
    tracemalloc.start()
    assert sum(1 for _ in read(path)) == 2000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 10


def test_xml_entities_are_rejected(write_csd, tmp_path):
    (tmp_path / "note").write_text("private")
    prolog = f'<!DOCTYPE items [<!ENTITY x SYSTEM "{(tmp_path / "note").as_uri()}">]>'
    with pytest.raises(ClweError, match="declares entities"):
        list(read(write_csd("x.review", "<text>a &x; b</text>", prolog=prolog)))


@pytest.mark.parametrize(
    ("item", "cause"),
    [("<text>a & b</text>", "not well-formed"), ("<rating>nan</rating>", "rating"), ("<x/>", "no <text>")],
)
def test_invalid_review_error_names_the_line(write_csd, item, cause):
    with pytest.raises(ClweError, match=f"x.review, line 3: .*{cause}"):
        list(read(write_csd("x.review", "<text>fine</text>", item)))


@pytest.mark.parametrize(
    ("name", "message"), [("pseudo-xml.review", "Multi-Domain Sentiment Dataset"), ("bag-of-words", "bag of words")]
)
def test_other_release_error_names_the_supported_one(table_cases, name, message):
    with pytest.raises(ClweError, match=f"{message}.*cls-acl10-unprocessed"):
        list(read(table_cases / name, lang="en"))


def test_real_corpus_is_balanced_and_unescaped(data):
    records = list(read(data / "cls-acl10-unprocessed.tar.gz"))
    assert Counter(record.lang for record in records) == {"de": 12_000, "fr": 12_000, "en": 6_000}
    assert set(
        Counter((record.lang, record.meta["split"], *record.labels.values()) for record in records).values()
    ) == {1000}
    assert not any(
        "&amp;" in record.text or "&quot;" in record.text or "date_as_written" in record.meta for record in records
    )


def test_real_japanese_categories_give_topics(data):
    records = list(read(data / "csd-jp-excerpt"))
    assert Counter(record.labels["topic"] for record in records if record.lang == "ja") == {
        "books": 20,
        "dvd": 20,
        "music": 20,
    }
