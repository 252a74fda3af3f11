import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clwe_spacy import ClweError
from parsers.transcripts.duel_markup import parse_duel


def list_span_texts(raw, **options):
    text, parsed_spans, _, _ = parse_duel(raw, **options)
    return [(text[start:end], kind) for start, end, kind in parsed_spans]


@pytest.mark.parametrize(
    ("raw", "verbatim", "fluent"),
    [
        ("das {F äh:} Sofa", "das äh Sofa", "das Sofa"),
        ("(der + das) Sofa {ich meine} da", "der das Sofa ich meine da", "das Sofa da"),
        ("((ein + eine) + ein (rotes + blaues)) Bett", "ein eine ein rotes blaues Bett", "ein blaues Bett"),
        ("(wir könnten +) nein", "wir könnten nein", "nein"),
        ("<v='ist es'>isses</v> so?", "isses so?", "ist es so?"),
        ('<v="gibt\'s">jibbet</v>?', "jibbet?", "gibt's?"),
        ('<m=""Regal"">Legar</m>', "Legar", "Regal"),
        ("<v> nan </v> <p>fe-</p> fenêtre", "nan fe- fenêtre", "nan fenêtre"),
        ("(<p='Lampe'>Lam-</p> + Leuchte)", "Lam- Leuchte", "Leuchte"),
        ("{X oh} {R mmh} {BC ja} {A egal}", "oh mmh ja egal", "oh mmh ja egal"),
        ("tr:ès .. bien... et -", "très bien et", "très bien et"),
        ("um 10:30 für 2.50", "um 10:30 für 2.50", "um 10:30 für 2.50"),
        ("<nv type='breathing'/> <unclear/> <unsure>ja</unsure>", "ja", "ja"),
        ("{BC 嗯 4} （我\u3000＋ 我们） 好：", "嗯 我 我们 好", "嗯 我们 好"),
    ],
)
def test_parse_duel_returns_verbatim_and_fluent_text(raw, verbatim, fluent):
    assert parse_duel(raw)[::2] == (verbatim, [])
    assert parse_duel(raw, fluent=True).text == fluent


def test_parse_duel_allows_nested_and_crossing_spans():
    raw = "(<name>Ute</name> <laughter> und + oder) {F äh} ich </laughter> <laughterOffset/>"
    assert list_span_texts(raw) == [
        ("Ute", "name"),
        ("Ute und", "reparandum"),
        ("und oder äh ich", "laughed-speech"),
        ("oder", "repair"),
        ("äh", "filler"),
        ("", "laughter-offset"),
    ]
    assert ("oder ich", "laughed-speech") in list_span_texts(raw, fluent=True)


@pytest.mark.parametrize(
    "raw", ["<laughter type='quiet'/>", "<laugther/>", "<laughter_offset/>", "<laughter> </laughter>", "<laughter"]
)
def test_fluent_text_keeps_laughter_span_for_every_spelling(raw):
    text, parsed_spans, _, _ = parse_duel(f"({raw} + )", fluent=True)
    assert text == "" and parsed_spans[0][2].startswith("laughter")


@pytest.mark.parametrize(
    ("raw", "fault"),
    [
        ("eins <laughter> zwei drei", "laughed-speech is not closed"),
        ("eins zwei </laughter> drei", "laughed-speech is not opened"),
        ("eins <laughter zwei drei </laughter>", "broken tag <laughter"),
        ("eins {F zwei drei", "{ without }"),
        ("eins zwei} drei", "} without {"),
        ("(eins + zwei drei", "( without )"),
        ("eins + zwei drei", "+ without ("),
        ("(eins zwei) drei", "( ) without +"),
        ("<v='x'>eins zwei drei", "variant is not closed"),
        ("eins < zwei drei >", "broken tag <"),
        ("eins <nv type='tsk zwei drei", "broken tag <nv"),
        ("eins <cough/> zwei drei", "unknown tag <cough/>"),
        ("<p='<v='a'>b</v>\">eins zwei</p> drei", "a tag inside the tag"),
    ],
)
@pytest.mark.parametrize("fluent", [False, True])
def test_malformed_markup_reports_fault_and_keeps_words(raw, fault, fluent):
    text, _, faults, _ = parse_duel(raw, fluent=fluent)
    assert text == "eins zwei drei"
    assert any(fault in message for message in faults)


def test_tag_without_opening_bracket_is_parsed():
    assert parse_duel('das v="ist">is</v> gut laughterOffset/>', fluent=True).text == "das ist gut"


def test_nesting_over_limit_is_rejected():
    assert parse_duel("(a + " * 50 + "b" + ")" * 50, fluent=True).text == "b"
    with pytest.raises(ClweError, match="deeper than the limit of 50"):
        parse_duel("(" * 1_000_000)


MARKS = "( ) + { } {F {X < > / <v='x'> </v> <p> </p> <laughter> </laughter> <laughter/> <nv/> <name </x . : - ?"
WORDS = ["Haus", "été", "c'est", "我们"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(MARKS.split() + WORDS), max_size=25))
def test_random_marks_are_removed_and_words_kept(pieces):
    text, parsed_spans, _, _ = parse_duel(" ".join(pieces))
    assert text.replace("?", "").split() == [piece for piece in pieces if piece in WORDS]
    assert all(0 <= start <= end <= len(text) for start, end, _ in parsed_spans)


@settings(max_examples=400)
@given(st.text(st.sampled_from("<>/=\"'{}()+ vpF:.-\n") | st.characters(), max_size=40), st.booleans())
def test_arbitrary_text_gives_valid_spans(raw, fluent):
    text, parsed_spans, _, _ = parse_duel(raw, fluent=fluent)
    assert not set(text) & set("<>{}()")
    assert all(0 <= start <= end <= len(text) for start, end, _ in parsed_spans)
