"""Tests for tables of utterances: time columns, the laughter column, blank speakers and monologues."""

import csv

import pytest

from clwe_spacy import ClweError, ClweWarning, annotate, label, read, write

JOKE, RENT = "my fish ate the remote", "anyway the rent is due"


def build_speaker_sorted_csv(start, end, per_second=1):
    """Return a table sorted by speaker, so that only the times determine the cause of the laugh."""
    rows = [("Ann", 0, 2, JOKE), ("Ann", 9, 12, RENT), ("Bob", 2, 3, "[laughs]")]
    lines = [f"{speaker},{first * per_second},{last * per_second},{text}\n" for speaker, first, last, text in rows]
    return f"speaker,{start},{end},text\n" + "".join(lines)


def list_humorous_texts(records):
    return [record.own_text for record in records if record.labels["humour"] == "humorous"]


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("start", "end", "per_second", "unit"),
    [
        ("start_time", "end_time", 1, None),
        ("Onset", "Offset", 1, None),
        ("start", "stop", 1, None),
        ("Begin Time - msec", "End Time - msec", 1000, None),
        ("start (ms)", "end (ms)", 1000, "ms"),
        ("StartTime", "EndTime", 1000, "ms"),
    ],
)
def test_time_columns_with_other_names_are_read(write_file, tmp_path, start, end, per_second, unit):
    source, output = write_file(build_speaker_sorted_csv(start, end, per_second)), tmp_path / "o.csv"
    assert [(record.start, record.end) for record in read(source, time_unit=unit)] == [(0, 2), (9, 12), (2, 3)]
    write(label(source, time_unit=unit), output)
    assert [row[end] for row in read_csv_rows(output)] == [str(2 * per_second), str(12 * per_second)]
    assert "end" not in read_csv_rows(output)[0]
    assert list_humorous_texts(label(output, "timed", time_unit=unit)) == [JOKE]


def test_unclear_time_unit_is_error_only_for_dialogue_jobs(write_file):
    source = write_file(build_speaker_sorted_csv("start_time", "end_time", 1000))
    assert [record.start for record in read(source)] == [None] * 3
    with pytest.raises(ClweError, match="--time-unit ms"):
        list(label(source))


@pytest.mark.parametrize(("name", "cell"), [("start_time", "2024-05-01 09:00"), ("offset", "12")])
def test_dates_and_lone_offsets_are_not_times(write_file, name, cell):
    [record] = label(write_file(f"speaker,{name},text\nAnn,{cell},so [laughs] it goes\n"))
    assert (record.start, record.end, record.meta[name]) == (None, None, cell)


def test_na_end_is_missing(write_file):
    records = read(write_file("speaker,start,end,text\nAnn,0,NA,so it goes\nBob,2,3,it does\n"))
    assert [(record.start, record.end) for record in records] == [(0, None), (2, 3)]


def test_laughter_column_accepts_counts_and_words(write_file):
    cells = {"2": True, "1.0": True, "giggle": True, "Sí": True, "0": False, "no": False, "NA": False, "": False}
    source = write_file("Speaker,Text,Laughter\n" + "".join(f"A,so,{cell}\n" for cell in cells))
    assert [record.laughter for record in read(source)] == list(cells.values())


def test_laughter_column_warns_of_unknown_code(write_file):
    with pytest.warns(ClweWarning, match="count as no: SL. "):
        assert [record.laughter for record in read(write_file("speaker,text,laughter\nA,so,SL\nB,no,SL\n"))] == [
            False
        ] * 2


@pytest.mark.parametrize("task", ["humour", "funny"])
def test_label_keeps_marks_in_user_cells(write_file, tmp_path, task):
    source, output = write_file(f"speaker,text\nAnn,he  did [laughs] and burped\nBob,{RENT}\n"), tmp_path / "o.csv"
    write(label(source, task=task), output)
    assert [row["text"] for row in read_csv_rows(output)] == ["he  did [laughs] and burped", RENT]
    reread = next(read(output))
    assert (reread.text, reread.laughter, reread.labels) == ("he did and burped", True, {task: "humorous"})


@pytest.mark.parametrize(("cells", "unit"), [("0.1,5.2", None), ("100,5200", "ms"), ("00:00:00.1,5200", "ms")])
def test_duration_column_sets_end(write_file, cells, unit):
    [record] = read(write_file(f"speaker,start,duration,text\nAnn,{cells},{JOKE}\n"), time_unit=unit)
    assert (record.start, record.end) == (0.1, 5.3)


def test_end_before_start_warns(write_file):
    with pytest.warns(ClweWarning, match="line 3: 1 utterance, first on this line, ends before it starts"):
        assert len(list(read(write_file("speaker,start,end,text\nAnn,0,2,so\nBob,5,3,no\n")))) == 2


def test_blank_speaker_laugh_is_audience_if_other_rows_repeat_names(write_file):
    records = list(label(write_file(f"speaker,text\n,welcome to you all\nAnn,{JOKE}\n,[laughter]\nAnn,{RENT}\n")))
    assert [record.text for record in records] == ["welcome to you all", JOKE, RENT]
    assert list_humorous_texts(records) == [JOKE]


def test_non_numeric_time_is_rejected_by_label(write_file):
    source = write_file(build_speaker_sorted_csv("start_time", "end_time").replace("9,", "ca. 9,"))
    assert len(list(read(source))) == 3
    with pytest.raises(ClweError, match=r"line 3: .* holds 'ca. 9'"):
        list(label(source))


def test_humour_model_parses_marks_by_default(write_file):
    source = write_file(f"speaker,start,text\nAnn,0,{JOKE}\nBob,2,[laughs] no way\nAnn,4,{RENT}\n")
    default_records = list(annotate(source, "humour", lang="en"))
    named_records = annotate(source, "humour", lang="en", laughter_marks="[laughs]")
    assert [record.scores for record in default_records] == [record.scores for record in named_records]
    assert default_records[1].text == "[laughs] no way"


def test_label_writes_inherited_speaker_and_convert_does_not(write_file, tmp_path):
    source, output = write_file(f"speaker,start,text\nAnn,0,{JOKE}\nBob,2,[laughs]\n,3,{RENT}\n"), tmp_path / "o.csv"
    write(read(source), output)
    assert [row["speaker"] for row in read_csv_rows(output)] == ["Ann", "Bob", ""]
    write(label(source), output)
    assert [row["speaker"] for row in read_csv_rows(output)] == ["Ann", "Bob"]


@pytest.mark.parametrize("rules", ["thesis", "elicited"])
@pytest.mark.parametrize(("name", "header"), [("talk.csv", "text\n"), ("talk.txt", "")])
def test_monologue_needs_no_speaker_column(write_file, tmp_path, rules, name, header):
    source = write_file(f"{header}Good evening.\n{JOKE}\n(Laughter)\n{RENT}\nHe said so. (Laughter)\nThanks.\n", name)
    records = list(label(source, rules))
    assert list_humorous_texts(records) == [JOKE, "He said so."] and len(records) == 5
    assert {record.cause["speaker"] for record in records if record.cause} == {"audience"}
    write(records, tmp_path / "output.csv")
    assert [record.rules for record in label(tmp_path / "output.csv", rules)] == [record.rules for record in records]


def test_table_without_speakers_or_laughter_is_rejected(write_file):
    with pytest.raises(ClweError, match="no record has a speaker"):
        list(label(write_file("text\nhaha a good kettle\n")))


def test_convert_adds_no_column_for_detected_convention(write_file, tmp_path):
    source = write_file("dialogue,speaker,text\nd,A,sei a ba[ri] (.) oggi\n")
    assert next(read(source)).markup == "jefferson"
    write(read(source), tmp_path / "output.csv")
    (row,) = read_csv_rows(tmp_path / "output.csv")
    assert "markup" not in row and row["text"] == "sei a ba[ri] (.) oggi"
