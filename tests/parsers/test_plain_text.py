"""Reading `.txt` files and standard input."""

import io
import json
import logging
import sys

import pytest
from record_views import read_labels, read_texts

from clwe_spacy import ClweError, ClweWarning, read


@pytest.fixture
def convert_input(clwe, monkeypatch):
    """A function that pipes `content` into `clwe convert` and returns the records."""

    def convert(content, source="-"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode()), "utf-8"))
        return [json.loads(line) for line in clwe("convert", source, "-o", "-").out.splitlines()]

    return convert


@pytest.mark.parametrize("text", ["\x1b[32mdrôle!", "süß", "😂😂", "<{(+)}>é"])
def test_short_utf8_is_detected_as_utf8(write_file, text):
    assert read_texts(write_file(text, "t.txt")) == [text]


def test_character_may_straddle_the_encoding_sample(write_file):
    lines = ["a" + "é" * 499] * 4300
    assert set(read_texts(write_file("\n".join(lines), "t.txt"))) == {lines[0]}


def test_header_option_makes_a_text_file_a_table(table_cases):
    assert read_labels(table_cases / "headerless-tabs.txt", header="text,label") == ["gut", "schlecht"]


@pytest.mark.parametrize("content", ["\ta\n\tb\n", "a\tx\nb\n"], ids=["indented", "one-tab"])
def test_lines_with_occasional_tabs_are_texts(write_file, content):
    assert len(read_texts(write_file(content, "t.txt"))) == 2


def test_file_with_paragraphs_is_read_by_line_with_a_notice(export_cases, caplog):
    with caplog.at_level(logging.INFO):
        assert len(read_texts(export_cases / "mails" / "1.txt")) == 4
    assert "--input-format documents" in caplog.text


def test_directory_of_multi_line_files_warns_of_the_other_format(write_file, tmp_path):
    for name in "ab":
        write_file("one\ntwo\n", f"{name}.txt")
    with pytest.warns(ClweWarning, match="--input-format documents.*--input-format lines"):
        assert len(read_texts(tmp_path)) == 4


@pytest.mark.filterwarnings("error")
def test_directory_of_split_files_is_read_by_line(write_file, tmp_path):
    for name in ("train", "test"):
        write_file("one\n\ntwo\n", f"{name}.txt")
    assert len(read_texts(tmp_path)) == 4


def test_documents_format_uses_the_path_as_id(export_cases):
    _, record = read(export_cases / "mails", format="documents")
    assert (record.id, record.text) == ("2.txt", "Hello,\n\nthank you for the quick\ndelivery.\n\nBob")


def test_class_directories_give_labels_and_splits(write_file, tmp_path):
    for name in ("train/pos/1.txt", "train/unsup/2", "test/neg/3.txt", "train/urls.txt", "README"):
        write_file("two\nlines\n", f"imdb/{name}")
    records = read(tmp_path / "imdb", format="class-folders", task="mood")
    assert [(record.text, record.labels.get("mood"), record.meta["split"]) for record in records] == [
        ("two\nlines", "neg", "test"),
        ("two\nlines", "pos", "train"),
        ("two\nlines", None, "train"),
    ]


def test_fasttext_prefix_gives_the_label(table_cases):
    record, _ = read(table_cases / "fasttext-labels.txt")
    assert (record.text, record.labels) == ("The kettle boils quickly.", {"label": "good"})


@pytest.mark.parametrize(
    "content",
    ["text,label\na,x\n", "label;text\nx;a", '{"text": "a", "label": "x"}\n', '[{"text": "a", "label": "x"}]'],
)
def test_format_of_standard_input_is_detected(convert_input, content):
    (record,) = convert_input(content, "fr=-")
    assert (record["text"], record["lang"], record["labels"]) == ("a", "fr", {"label": "x"})


def test_standard_input_without_header_is_read_by_line(convert_input):
    assert [record["text"] for record in convert_input("Bien, merci\nNul, non\n")] == ["Bien, merci", "Nul, non"]


def test_utf8_with_one_invalid_byte_is_not_read_as_a_code_page(tmp_path):
    (tmp_path / "t.txt").write_bytes("schön\ngroß\n".encode() + b"caf\xe9\n")
    with pytest.raises(ClweError, match="line 3: this line is not text in utf-8"):
        read_texts(tmp_path / "t.txt")
