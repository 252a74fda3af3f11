import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy import ClweError, Record, label, read
from parsers.transcripts.marks import find_marks
from parsers.transcripts.transcript import MARKUPS, count_words_and_fillers

LAUGHTER_MARKS = (
    "[rire] | [petit rire] | [rire étouffé] | [RIRES] | (elle rit) | [en riant] | ((lacht)) | (Gelächter) | {LG} | "
    "<laugh> | *chuckles* | [risas] | (se ríe) | [ride] | (risos) | [gelach] | [śmiech] | (skratt) | (griner) | "
    "[смех] | （笑） | [웃음] | (Laughter and loud applause) | [laughs, coughs] | [rire_étouffé] | [[laughs]] | "
    "(elle éclate de rire) | (the crowd bursts out laughing) | * Er lacht. *"
)


@pytest.mark.parametrize("mark", LAUGHTER_MARKS.split(" | "))
def test_find_marks_removes_laughter_words_in_any_bracket(mark):
    assert find_marks(f"so {mark} yes") == ("so yes", [(3, 3, "laughter")], [], [mark])


@pytest.mark.parametrize(
    "text",
    [
        "(I was laughing so hard)",
        "[sourire]",
        "[no laughter]",
        "(c'est juste pour rire)",
        "[a long bus ride]",
        "[微笑]",
        "we laugh a lot",
    ],
)
def test_find_marks_keeps_text_that_only_mentions_laughter(text):
    parsed = find_marks(text)
    assert parsed.text == text and not parsed.marks


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[pause] ((coughs twice)) {NS} <noise> (1.5) (door closes)", 0),
        ("oui[toux]non", 2),
        ("it was (as I told you before) 3 < 4 > 2", 10),
        ("*really* good", 2),
    ],
)
def test_events_stay_in_text_and_are_not_counted_as_words(text, words):
    parsed = find_marks(text)
    assert parsed.text == text and count_words_and_fillers(text, parsed.spans) == (words, 0)


@pytest.mark.parametrize("raw", ["so <<lachend> yes> then", "so [laughter-yes] then", "so <laugh>yes</laugh> then"])
def test_find_marks_keeps_laughed_words(raw):
    assert find_marks(raw)[:2] == ("so yes then", [(3, 6, "laughed-speech")])


@pytest.mark.parametrize(
    ("mark", "typed"),
    [
        ("[chwerthin]", "[chwerthin tawel]"),
        ("[*pff*]", "[grand pfff]"),
        ("hah*", "Hahaha"),
        ("re:g{3,}", "gggg"),
        ("*g*", "*g*"),
    ],
)
def test_user_marks_match_words_globs_and_regexes(mark, typed):
    assert find_marks(f"egg {typed} [toux] (and so on {typed} and on)", (mark,)).marks == [typed, typed]


def test_invalid_user_regex_is_named_in_error(examples):
    with pytest.raises(ClweError, match=r"invalid regular expression.*re:\(ha"):
        list(read(examples / "talk/lunch.eaf", laughter_marks="re:(ha"))


def test_markup_none_removes_only_user_marks():
    records = [Record("[well] [laughs] @@", meta={"speaker": "A"})]
    assert next(label(records, markup="none", laughter_marks="@@")).text == "[well] [laughs]"


def test_table_marks_are_parsed_by_label_but_not_by_read(tmp_path):
    (tmp_path / "talk.csv").write_text("speaker,text\nA,le chat signe\nB,[pause] [petit rire]\n", encoding="utf-8")
    assert [record.text for record in read(tmp_path / "talk.csv")] == ["le chat signe", "[pause] [petit rire]"]
    assert [record.rules for record in label(tmp_path / "talk.csv")] == [{"humour": "answered-by-laughter"}]


PIECES = [
    *"[]()<>{}*&=+/!:@0\n ",
    "laughs",
    "rire",
    "Wort",
    "&=laughs",
    "[=! laughing]",
    "&{l=laughs",
    "&}l=",
    "haha",
    "{F ",
    "(h)",
    "<@",
    "@>",
    "[rire-]",
    "[-rire]",
    "((",
    "))",
    ",",
    "<<lachend>",
]


@given(
    st.sampled_from(sorted(MARKUPS.keys() - {None, "duel"})),
    st.lists(st.sampled_from(PIECES), max_size=20),
    st.booleans(),
)
def test_parsers_return_spans_within_normalised_text(markup, pieces, fluent):
    text, spans, _, _ = MARKUPS[markup]("".join(pieces), ("@@",), fluent)
    assert text == " ".join(text.split())
    assert all(0 <= start <= end <= len(text) for start, end, _ in spans)
