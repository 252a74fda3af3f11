"""The sentences here are model-written."""

import pytest

from clwe_spacy import ClweError, read
from clwe_spacy.text.decoding import assume_code_page, decode_bytes

FILES = [
    ("big5", "這部電影非常好看，我很喜歡。"),
    ("gbk", "这部电影非常好看，我很喜欢。"),
    ("cp932", "この映画はとても面白かったです。"),
    ("euc_jp", "この映画はとても面白かったです。"),
    ("cp949", "이 영화는 정말 재미있었어요."),
    ("cp1251", "Овај филм је одличан и свима га препоручујем."),
    ("cp1250", "Ovaj film je odličan, svi će ga voleti, a naročito đaci."),
    ("koi8_r", "Это отличный фильм, всем советую."),
    ("cp1250", "Świetna książka, którą przeczytałem w jedną noc."),
    ("iso8859_2", "Świetna książka, którą przeczytałem w jedną noc."),
    ("cp1250", "Cartea „Ion” este foarte bună şi o recomand tuturor, îţi va plăcea."),
    ("cp1253", "Πολύ ωραία ταινία, τη συνιστώ."),
    ("cp1252", "Schöne Grüße für 5 €, „natürlich“."),
    ("cp1252", "Il libro è bello, perché la storia è più vera così."),
    ("mac_roman", "Très déçu, ça ne vaut même pas un café."),
    ("utf-16-le", "Très déçu, ça ne vaut même pas un café."),
    ("utf-32", "Très déçu."),
]


@pytest.mark.parametrize(("encoding", "text"), FILES)
def test_decode_detects_the_encoding(encoding, text):
    table = f"text\tlabel\r\n{text}\tpositive\r\n"
    assert decode_bytes(table.encode(encoding), "a.tsv") == table


@pytest.mark.parametrize(("encoding", "text"), [("cp1252", "Perché è così?"), ("cp850", "Grüße"), ("cp1258", "đưng")])
@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.srt"])
def test_read_uses_the_stated_encoding(tmp_path, name, encoding, text):
    contents = {
        "a.txt": text,
        "a.json": f'[{{"text": "{text}"}}]',
        "a.srt": f"1\n00:00:01,000 --> 00:00:02,000\n{text}",
    }
    (tmp_path / name).write_bytes(contents[name].encode(encoding))
    assert [record.text for record in read(tmp_path / name, encoding=encoding)] == [text]


def test_stated_encoding_drops_the_byte_order_mark(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nsüß,a\n", encoding="utf-8-sig")
    assert [record.text for record in read(tmp_path / "a.csv", encoding="utf-8")] == ["süß"]


def test_invalid_byte_is_reported_with_its_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("Très déçu\n".encode() * 5000 + b"un caf\xe9\n")
    with pytest.raises(ClweError, match="a.txt, line 5001: this line is not text in utf-8"):
        list(read(tmp_path / "a.txt", encoding="utf-8"))


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_unknown_encoding_is_refused(encoding):
    with pytest.raises(ClweError, match="encoding must name a text codec"):
        decode_bytes(b"a", "a.txt", encoding=encoding)


@pytest.mark.parametrize("encoding", ["cp850", "utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["süß 1", "süß 12", "Grüße\t1\nöde\t-2\n"])
def test_assumed_code_page_applies_only_to_files_that_are_not_unicode(encoding, text):
    with assume_code_page("cp850"):
        assert decode_bytes(text.encode(encoding), "a.txt") == text


def test_encoding_option_reaches_a_lexicon(clwe, tmp_path):
    (tmp_path / "texts.txt").write_bytes("Das ist süß".encode("cp850"))
    (tmp_path / "lexicon.tsv").write_bytes("süß\t2\nöde\t-2\n".encode("cp850"))
    options = ("--rules", "lexicon", "--lexicon", tmp_path / "lexicon.tsv", "--lang", "de", "--encoding", "cp850")
    assert '"sentiment":"positive"' in clwe("label", tmp_path / "texts.txt", *options, "-o", "-").out


def test_binary_file_is_refused():
    with pytest.raises(ClweError, match="not text"):
        decode_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "a.csv")
