"""Tests for the readers of Santa Barbara, EXMARaLDA and Transcriber files."""

import pytest

from clwe_spacy import ClweError, label, read, write

TRN = "0.00 1.50\tANN:    \t... The ca=t [pays],\n1.50 2.00\t        \trent.\n1.20\t2.40\tBOB:\t[@@] (H)\n"
EXB = """<basic-transcription><head><speakertable>
<speaker id="S0"><abbreviation>Ann</abbreviation><languages-used><language lang="deu"/></languages-used></speaker>
<speaker id="S1"><abbreviation>Bob</abbreviation></speaker></speakertable></head>
<basic-body><common-timeline><tli id="T0" time="0"/><tli id="T1"/><tli id="T2" time="2"/><tli id="T3" time="3"/>
</common-timeline><tier id="A" speaker="S0" category="v" type="t">
<event start="T0" end="T1">Die Katze zahlt Mie</event><event start="T1" end="T2">te. </event></tier>
<tier id="B" speaker="S1" category="nv" type="d"><event start="T2" end="T3">lacht</event></tier>
<tier id="C" speaker="S0" category="en" type="a"><event start="T0" end="T2">The cat pays rent.</event></tier>
</basic-body></basic-transcription>"""
TRS = """<?xml version="1.0" encoding="ISO-8859-1"?>
<!DOCTYPE Trans SYSTEM "trans-14.dtd">
<Trans xml:lang="fr"><Speakers><Speaker id="s1" name="Zoé"/><Speaker id="s2" name="Tom"/></Speakers>
<Episode><Section type="report" startTime="0" endTime="6">
<Turn speaker="s1" startTime="0" endTime="4"><Sync time="0"/>bonjour <Comment desc="loin"/>à tous
<Sync time="2"/>le chat paie</Turn>
<Turn speaker="s1 s2" startTime="4" endTime="6"><Sync time="4"/><Who nb="1"/>voilà
<Who nb="2"/><Event desc="rire" type="noise" extent="begin"/>ah bon<Event desc="rire" type="noise" extent="end"/></Turn>
</Section></Episode></Trans>"""


def summarize_utterances(path):
    return [(r.lang, r.speaker, r.start, r.end, r.text, r.laughter) for r in read(path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_santa_barbara_units_inherit_speaker(write_file, encoding):
    assert summarize_utterances(write_file(TRN, "a.trn", encoding)) == [
        (None, "ANN", 0, 1.5, "The cat pays,", False),
        (None, "BOB", 1.2, 2.4, "", True),
        (None, "ANN", 1.5, 2, "rent.", False),
    ]


def test_santa_barbara_reads_the_irregular_lines_of_the_published_corpus(write_file):
    lines = ["1.0 2.0\tANN?:\tone\\000000000 000000000 BOB: 2.0 3.0\ttwo", "0.00 0.00\t\tthree", "4.0\t5.0 :\tfour"]
    assert [utterance[1:5] for utterance in summarize_utterances(write_file("\n".join(lines), "a.trn"))] == [
        ("ANN", 1, 2, "one"),
        ("BOB", 2, 3, "two"),
        ("BOB", 3, 3, "three"),
        ("BOB", 4, 5, "four"),
    ]


@pytest.mark.parametrize(
    ("first_event", "expected_texts"),
    [("((laughing)) ", ["", "so it is."]), ("Hm˙ ", ["Hm", "so it is."]), ("and ", ["and so it is."])],
)
def test_exmaralda_reads_hiat_boundaries_and_pauses(write_file, first_event, expected_texts):
    content = EXB.replace("Die Katze zahlt Mie", first_event).replace("te. ", "so ((0,4s)) it is. ")
    assert [record.text for record in read(write_file(content, "a.exb")) if record.speaker == "Ann"] == expected_texts


def test_transcriber_comment_can_describe_a_laugh(write_file):
    path = write_file(TRS.replace('desc="loin"', 'desc="rires"'), "a.trs", "latin-1")
    assert summarize_utterances(path)[0] == ("fr", "Zoé", 0, 2, "bonjour à tous", True)


@pytest.mark.parametrize(("description", "expected_speakers"), [("b", []), ("rire", ["audience"])])
def test_transcriber_turn_without_speaker_gives_only_laughs(write_file, description, expected_speakers):
    turn = f'<Turn startTime="6" endTime="7"><Sync time="6"/><Event desc="{description}"/></Turn></Section>'
    path = write_file(TRS.replace("</Section>", turn), "a.trs", "latin-1")
    assert [record.speaker for record in read(path)][4:] == expected_speakers


def test_exmaralda_joins_events_and_reads_described_laughs(write_file):
    assert summarize_utterances(write_file(EXB, "a.exb")) == [
        ("de", "Ann", 0, 2, "Die Katze zahlt Miete.", False),
        ("de", "Bob", 2, 3, "", True),
    ]


def test_transcriber_splits_segments_and_overlapping_speakers(write_file):
    assert summarize_utterances(write_file(TRS, "a.trs", "latin-1")) == [
        ("fr", "Zoé", 0, 2, "bonjour à tous", False),
        ("fr", "Zoé", 2, 4, "le chat paie", False),
        ("fr", "Zoé", 4, 6, "voilà", False),
        ("fr", "Tom", 4, 6, "ah bon", True),
    ]


@pytest.mark.parametrize(("name", "content"), [("a.trn", TRN), ("a.exb", EXB), ("a.trs", TRS)])
def test_labels_survive_conversion_to_elan(write_file, tmp_path, name, content):
    records = list(label(write_file(content, name, "latin-1"), "elicited"))
    write(records, tmp_path / "output.eaf")
    assert [(r.id, r.rules) for r in label(tmp_path / "output.eaf", "elicited")] == [(r.id, r.rules) for r in records]
    assert sum(record.elicited_laughter for record in records) == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.trn", TRN.replace("1.50 2.00", "1.50"), "line 2: expected a start and an end"),
        ("a.trn", TRN.replace("2.40", "0.40"), "line 3: this unit ends before"),
        ("a.exb", EXB.replace('end="T3"', 'end="T9"'), "line 7: an event refers to 'T9'"),
        ("a.exb", EXB.replace('time="2"', 'time="two"'), "line 4: time must be"),
        ("a.exb", EXB[:-30], "line 9: .*not well-formed"),
        ("a.trs", TRS.replace('nb="2"', 'nb="3"'), "line 8: Who has nb='3'"),
        ("a.trs", TRS.replace('time="2"', 'time="9"'), "line 6: this segment ends before"),
        ("a.trs", TRS.replace('"trans-14.dtd"', '"trans-14.dtd" [<!ENTITY e "x">]'), "line 1: .*entities"),
    ],
    ids=range(8),
)
def test_damaged_file_error_names_file_and_line(write_file, name, content, message):
    with pytest.raises(ClweError, match=f"{name}, {message}"):
        list(read(write_file(content, name, "latin-1")))


@pytest.mark.parametrize("name", ["Example_basic.exb", "Example_multi.exb"])
def test_real_exmaralda_laugh_labels_overlapped_utterance(data, name):
    records = list(label(data / "conversation" / name))
    assert [r.text for r in records if r.cause] == ["and maybe proving that it works at all"] and len(records) == 12
