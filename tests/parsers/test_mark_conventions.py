"""Tests for the conventions in conventions.toml, and for their detection."""

import re

import pytest

from clwe_spacy import label, read
from parsers.transcripts.conventions import detect_convention
from parsers.transcripts.marks import find_marks
from parsers.transcripts.spans import LAUGHTER_KINDS
from parsers.transcripts.transcript import count_words_and_fillers


@pytest.mark.parametrize(
    ("convention", "raw", "expected_text", "laugh_count"),
    [
        ("plain", "well heh heh he he went", "well he he went", 1),
        ("plain", "no @@@ way", "no way", 1),
        ("plain", "lui ha ha detto", "lui ha ha detto", 0),
        ("plain", "a ba[ri] ieri", "a ba[ri] ieri", 0),
        ("plain", "[mi fa proprio ridere]", "[mi fa proprio ridere]", 0),
        ("plain", "so [Marie rit très fort] yes", "so yes", 1),
        ("plain", "[laughter starts] it was blue [laughter ends]", "it was blue", 1),
        ("jefferson", ">ma dai:< (.) [°mi fa ri]dere° ((ride))", "ma dai mi fa ridere", 1),
        ("jefferson", "[ride] (sempre) alle 10:30", "ride sempre alle 10:30", 0),
        ("jefferson", "it's no(h)t fu(h)nny (0.5) .hh=oh", "it's not funny oh", 1),
        ("jefferson", "<<lachend> das [war] gut> ((hustet))", "das war gut ((hustet))", 1),
        ("jefferson", "<<p> leise>", "leise", 0),
        ("switchboard", "{D Well, } [ I, + I ] ((do)) <sniffing>. /", "Well, I, I do.", 0),
        ("switchboard", "# <Laughter> [ and/or, + # -/ *[[laugh?]]", "and/or,", 1),
        ("santa-barbara", ".. [@@] @@@ (H)", "", 1),
        ("santa-barbara", "<@SM (H) it's [2gro=ss2] SM@>.", "it's gross.", 1),
        ("santa-barbara", "...(1.2) <X I X> @can't @say !Lynne --", "I can't say Lynne", 1),
        ("messages", "hahahaa 😂 no way", "no way", 1),
        ("messages", "mdr trop bien jajaja", "trop bien", 2),
        ("messages", "진짜ㅋㅋㅋ", "진짜", 1),
        ("messages", "jaja (see lol.com/haha) lollipop", "jaja (see lol.com/haha) lollipop", 0),
    ],
)
def test_find_marks_keeps_speech_and_counts_laughs(convention, raw, expected_text, laugh_count):
    text, spans, _, marks = find_marks(raw, convention=convention)
    assert text == expected_text
    assert sum(kind in LAUGHTER_KINDS for _, _, kind in spans) == len(marks) == laugh_count


def test_unknown_bracket_counts_as_words():
    text, spans, _, _ = find_marks("[un piatto di riso] [pause] (va bene)")
    assert count_words_and_fillers(text, spans) == (6, 0)


def test_fluent_switchboard_text_keeps_laugh_in_reparandum():
    text, spans, _, _ = find_marks(
        "{F uh, } [ the red <laughter> + the blue ] door", fluent=True, convention="switchboard"
    )
    assert text == "the blue door" and (0, 0, "laughter") in spans


def test_lone_switchboard_filler_is_backchannel():
    assert find_marks("{F Oh. } /", convention="switchboard").spans == [(0, 3, "backchannel")]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["va (.) bene", "sì"], "jefferson"),
        (["{C and } so /", "yes /"], "switchboard"),
        (["(H) so,", "yes"], "santa-barbara"),
        (["{F äh} ja", "gut"], "duel"),
        (["so [laughs]", "oui[toux]non", "[pause]"], None),
        (["it was 20°C at 10:30 (2 + 2)", "see https://example.org"], None),
        (["va (.) bene", *["sì"] * 50], None),
        ([], None),
    ],
)
def test_detect_convention_requires_frequent_evidence(texts, expected):
    assert detect_convention(texts) == expected


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
@pytest.mark.parametrize(
    ("name", "options", "convention"),
    [
        ("kipasti", {}, "jefferson"),
        ("switchboard", {"columns": {"speaker": "caller"}}, "switchboard"),
        ("SBC001.trn", {}, "santa-barbara"),
    ],
)
def test_real_corpus_loses_no_speech(data, name, options, convention):
    source = data / "conversation" / name
    records = list(label(source, "elicited", **options))
    parts = [part for record in records for part in record.utterances()]
    assert {record.markup for record in records} == {convention}
    assert len(parts) == len(list(read(source, **options)))
    output_ids = {record.id for record in records}
    assert [part.text for part in parts if part.id not in output_ids and part.text[:2] not in ("", "((")] == []
    assert [record.text for record in records if re.search(r"[][{}<>]", record.text)] == []
    assert all(record.cause["start"] >= record.start for record in records if record.cause and record.start)
