"""The mapping of columns to the fields of a record, and the parsing of single cells."""

from dataclasses import replace

import pytest
from record_views import read_csv_rows, read_labels

from clwe_spacy import ClweError, label, read, write

OTHER_NAMES_CSV = "Nr,Avis,text,Note,Urgency\n007,bien,x,a,high\n"


@pytest.fixture
def jira_path(export_cases):
    return export_cases / "jira-repeated-columns.csv"


def test_columns_option_selects_columns_in_any_case(write_file):
    (record,) = read(write_file(OTHER_NAMES_CSV), columns={"text": "avis", "id": "NR"}, task="urgency")
    assert (record.id, record.text, record.labels) == ("007", "bien", {"urgency": "high"})
    assert record.meta == {"text (column)": "x", "Note": "a"}


def test_label_column_option_overrides_the_task_column(write_file):
    assert read_labels(write_file(OTHER_NAMES_CSV), "urgency", columns={"label": "Note"}, task="urgency") == ["a"]


def test_task_without_a_column_uses_the_label_column(write_file):
    assert read_labels(write_file("text,Label\na,\"['x', 'y']\"\n"), "mood", task="mood") == [["x", "y"]]


def test_columns_named_like_meta_fields_keep_their_values(write_file):
    (record,) = read(write_file("speaker,text,parts,words\nA,hello,wheel,many\n"))
    assert record.utterances() == [record]
    assert {"wheel", "many"} <= set(record.meta.values())


def test_full_width_names_and_numbers_are_normalized(write_file):
    (record,) = read(write_file("ｔｅｘｔ,speaker,start,end,sentiment\nはい,A,０．５,１：０２,Ｐｏｓｉｔｉｖｅ.\n"))
    assert (record.meta["start"], record.meta["end"], record.labels) == (0.5, 62, {"sentiment": "positive"})


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("[joy, fear]", ["joy", "fear"]),
        ("['joy', 'fear']", ["joy", "fear"]),
        ("['joy' 'fear']", ["joy", "fear"]),
        ('{"choices": ["joy", "fear"]}', ["joy", "fear"]),
        ("[0 12]", ["0", "12"]),
        ("[very good, bad]", ["very good", "bad"]),
        ("('a', 'b')", ["a", "b"]),
        ("('a',)", ["a"]),
        ("{'a', 'b'}", ["a", "b"]),
        ("(a)", "(a)"),
        ("#REF!", None),
    ],
)
def test_label_cell_is_parsed_as_programs_print_it(write_file, cell, expected):
    assert read_labels(write_file(f"text\tlabel\na\t{cell}\n", "t.tsv")) == [expected]


def test_integral_float_labels_lose_their_decimals(table_cases):
    assert read_labels(table_cases / "float-labels.csv") == ["1", "1", "0", "0"]


def test_numeric_labels_accept_decimal_comma_and_unicode_minus(write_file):
    records = read(write_file("text;Stärke\na;0,75\nb;−1\n"), task="stärke")
    assert [record.number("stärke") for record in records] == [0.75, -1]


@pytest.mark.parametrize(("label_map", "expected"), [(None, {}), ("NA=North America", {"region": "North America"})])
def test_missing_value_is_a_label_only_if_mapped(write_file, label_map, expected):
    path = write_file("text,sentiment,region\na,NA,NA\n")
    assert next(read(path, task="region", label_map=label_map)).labels == expected


def test_label_map_string_renames_numeric_labels(table_cases):
    labels = read_labels(table_cases / "numeric-sentiment.csv", "sentiment", label_map="0=negative,1.0=positive")
    assert labels == ["positive", "negative"]


def test_label_map_dict_removes_labels_and_renames_list_items(write_file):
    path = write_file('text,label\na,-1\nb,"[0, 2]"\nc,Other\n')
    assert read_labels(path, label_map={-1: "", 0: "joy"}) == [None, ["joy", "2"], "Other"]


def test_malformed_label_map_is_rejected(write_file):
    with pytest.raises(ClweError, match="written as 0=negative"):
        read(write_file("text\na\n"), label_map="negative")


def test_repeated_columns_are_one_list(jira_path):
    first, second = read(jira_path, columns={"text": "Summary"})
    assert (first.labels, second.labels) == ({"label": ["bug", "login"]}, {"label": ["feature"]})
    assert [comment[-9:] for comment in first.meta["Comment"]] == ["ll broken", "Works now"]
    assert second.meta["Comment"] == []


def test_repeated_columns_are_written_back_unchanged(jira_path, tmp_path):
    write(jira_path, tmp_path / "o.csv", columns={"text": "Summary"})
    assert [row[:6] for row in read_csv_rows(tmp_path / "o.csv")] == read_csv_rows(jira_path)


def test_changed_list_replaces_every_repeated_cell(jira_path, tmp_path):
    records = read(jira_path, columns={"text": "Summary"})
    write([replace(record, meta=record.meta | {"Comment": ["x"]}) for record in records], tmp_path / "o.csv")
    assert read_csv_rows(tmp_path / "o.csv")[1][4:6] == ["x", ""]


def test_repeated_text_column_gives_a_record_for_each_cell(write_file):
    records = read(write_file("id,Comment,Comment\n1,a,b\n2,,c\n"), columns={"text": "Comment"})
    assert [(record.id, record.text) for record in records] == [
        ("1/Comment", "a"),
        ("1/Comment (3)", "b"),
        ("2/Comment (3)", "c"),
    ]


@pytest.mark.parametrize("name", ["id", "lang", "speaker", "split", "meta"])
def test_repeated_single_value_column_does_not_stop_the_run(write_file, name):
    (record,) = read(write_file(f"text,{name},{name}\na,de,fr\n"))
    assert record.meta[f"{name} (3)"] == "fr"


@pytest.mark.parametrize("times", [("", "", ""), ('"1,5"', "00:03", "00:01:02.5")])
def test_table_of_utterances_is_labelled_as_a_dialogue(write_file, times):
    content = "Speaker,Text,Start\nAnn,the dog drives,{}\nBob,((laughs)),{}\nAnn,anyway,{}\n".format(*times)
    records = label(write_file(content), laughter_marks=["((laughs))"])
    expected = [("the dog drives", "humorous"), ("anyway", "non-humorous")]
    assert [(record.text, record.labels["humour"]) for record in records] == expected


def test_equal_dialogue_names_in_two_tables_stay_distinct(write_file):
    paths = [write_file("dialogue,speaker,text\n1,A,hello\n", name) for name in ("a.csv", "b.csv")]
    assert [record.dialogue for record in read(paths)] == ["1", "b/1"]


@pytest.mark.parametrize(
    ("names", "keys", "columns"),
    [("Dialogue_ID", ("0", "1"), {}), ("episode,scene", ("1,1", "2,1"), {"dialogue": "episode,scene"})],
)
def test_dialogue_columns_keep_a_laugh_in_its_dialogue(write_file, names, keys, columns):
    content = f"text,Speaker,{names}\nThe shop closes.,A,{keys[0]}\n[laugh],B,{keys[1]}\nA hat.,A,{keys[1]}\n"
    records = label(write_file(content), laughter_marks=["[laugh]"], columns=columns)
    assert [record.labels["humour"] for record in records] == ["non-humorous"] * 2
