"""A table or data frame is written back with its own cells, followed by the added columns."""

import json
from dataclasses import replace

import openpyxl
import pandas as pd
import polars as pl
import pytest
from record_views import read_csv_rows

from clwe_spacy import ClweError, annotate, label, read, split, write
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.sources import as_records

SEMICOLON_CSV = 'Nr;Kunde;Avis;Start;Note;Leer;;\n007;Lyon;"Un film ennuyeux; à éviter.";Mai;bas;;;\n'


@pytest.fixture
def table_cases(cases):
    return cases / "reported" / "tables"


def add_predictions(records, prediction="positive"):
    return (replace(record, predicted={"sentiment": prediction}) for record in records)


def read_cells(path, delimiter=","):
    if path.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(path).active.values]
    if path.suffix == ".parquet":
        table = pl.read_parquet(path)
        return [table.columns, *map(list, table.rows())]
    return [[cell or None for cell in row] for row in read_csv_rows(path, delimiter)]


def make_pandas_frame():
    columns = {"Text": list("abcd"), "stars": pd.array([5, 1, None, 1], "Int8"), 7: pd.date_range("2020", periods=4)}
    columns["sentiment"] = pd.Categorical(["positive", None, None, None])
    return pd.DataFrame(columns, index=pd.Index([9, 9, 3, 1], name="n"))


@pytest.mark.filterwarnings("ignore:.*no text")
def test_csv_cells_change_only_by_formula_escaping(table_cases, tmp_path):
    write(add_predictions(read(table_cases / "signs.csv")), tmp_path / "o.csv")
    row_pairs = zip(read_csv_rows(table_cases / "signs.csv"), read_csv_rows(tmp_path / "o.csv"), strict=True)
    changes = {(old, new) for rows in row_pairs for old, new in zip(*rows, strict=False) if old != new}
    assert {old[:4] for old, _ in changes} == {"=1+1", "@mar", "- bi", "- li"}
    assert all(new == f"'{old}" for old, new in changes)


@pytest.mark.filterwarnings("ignore:.*no text")
def test_single_column_keeps_its_blank_rows(table_cases, tmp_path):
    write(table_cases / "one-column.csv", tmp_path / "o.csv")
    assert [row[0] for row in read_csv_rows(tmp_path / "o.csv")] == ["text", "bon", "", "nul", "", "bon"]


def test_csv_keeps_delimiter_decimal_comma_and_apostrophes(tmp_path):
    (tmp_path / "t.csv").write_text("Text;Preis;Tel;Language\nbon, non;2,50;'+33 6 12 34 56 78;French\n")
    write(add_predictions(read(tmp_path / "t.csv"), 4.5), tmp_path / "o.csv")
    assert [row[:4] + row[5:] for row in read_csv_rows(tmp_path / "o.csv", ";")] == [
        ["Text", "Preis", "Tel", "Language", "predicted:sentiment"],
        ["bon, non", "2,50", "'+33 6 12 34 56 78", "French", "4,5"],
    ]
    assert next(read(tmp_path / "o.csv")).predicted == {"sentiment": 4.5}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("arguments", [[], ["--task", "note"], ["--task", "urgency", "--label-column", "Note"]])
def test_convert_keeps_the_input_column_names(clwe, tmp_path, suffix, arguments):
    source, output = tmp_path / "t.csv", tmp_path / f"o.{suffix}"
    source.write_text(SEMICOLON_CSV, encoding="utf-8")
    result = clwe("convert", source, "--id-column", "nr", "--text-column", "avis", *arguments, "-o", output)
    assert "wrote 1 record to" in result.err
    assert read_cells(output, ";") == [
        ["Nr", "Kunde", "Avis", "Start", "Note", "Leer"],
        ["007", "Lyon", "Un film ennuyeux; à éviter.", "Mai", "bas", None],
    ]


@pytest.mark.parametrize(("suffix", "repeated_name"), [("csv", "x"), ("parquet", "x (6)")])
def test_columns_with_reserved_or_repeated_names_are_kept(tmp_path, suffix, repeated_name):
    (tmp_path / "t.csv").write_text(",text,Avis,parts,x,x\n0,a,b,c,d,e\n")
    write(read(tmp_path / "t.csv", columns={"text": "Avis"}), tmp_path / f"o.{suffix}")
    names, row = read_cells(tmp_path / f"o.{suffix}")
    assert (names[1:], row[:-1]) == (["text", "Avis", "parts", "x", repeated_name, "id"], list("0abcde"))


def test_added_columns_follow_the_input_columns(tmp_path):
    pl.DataFrame({"Preis": [2.5], "Avis": ["Un film ennuyeux."], "tags": [["a"]]}).write_parquet(tmp_path / "t.parquet")
    records = read(tmp_path / "t.parquet", lang="fr", columns={"text": "Avis"})
    write(annotate(records, "sentiment", workers=1), tmp_path / "o.xlsx")
    names, row = read_cells(tmp_path / "o.xlsx")
    assert names[:6] == ["Preis", "Avis", "tags", "id", "lang", "predicted:sentiment"]
    assert "meta" not in names
    assert row[:3] == [2.5, "Un film ennuyeux.", '["a"]']


def test_only_the_cell_of_a_changed_label_is_rewritten(tmp_path):
    (tmp_path / "t.csv").write_text("id,text,Sentiment,stars\n1,a,Positive.,1\n2,b,NA,1\n")
    write(label(tmp_path / "t.csv", "stars"), tmp_path / "o.csv")
    assert [row[2] for row in read_csv_rows(tmp_path / "o.csv")] == ["Sentiment", "Positive.", "negative"]


def test_dialogue_table_keeps_its_marks_times_and_columns(tmp_path):
    lines = ["speaker,start,text,raw", "A,00:01,the cat [laugh] drives,x", "B,00:09,so it goes on and on,y"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    records = list(label(tmp_path / "t.csv", laughter_marks=["[laugh]"]))
    write(records, tmp_path / "o.csv")
    assert [",".join(row[:4]) for row in read_csv_rows(tmp_path / "o.csv")] == lines
    assert list(read(tmp_path / "o.csv")) == records


def test_labelled_table_with_other_column_names_serves_as_corrections(tmp_path):
    source, output = tmp_path / "t.csv", tmp_path / "o.csv"
    source.write_text("Nr,Avis,Urteil,stars\n1,bof,,5\n2,bien,,4\n")
    columns = {"id": "Nr", "text": "Avis", "label": "Urteil"}
    write(label(source, "stars", columns=columns), output)
    assert read_cells(output)[0] == ["Nr", "Avis", "Urteil", "stars", "sentiment", "rule:sentiment"]
    output.write_bytes(output.read_bytes().replace(b"5,positive", b"5,negative"))
    (tmp_path / "page.jsonl").write_text('{"id": "1", "task": "sentiment", "label": "negative", "text": "bof"}')
    for corrections in (output, tmp_path / "page.jsonl"):
        records = label(source, "stars", corrections=corrections, columns=columns)
        assert [record.rules["sentiment"] for record in records] == ["correction", "stars:positive"]


def test_json_lines_keep_long_integers(table_cases, tmp_path):
    write(table_cases / "long-ids.jsonl", tmp_path / "o.jsonl")
    first, second = map(json.loads, (tmp_path / "o.jsonl").read_bytes().splitlines())
    assert (first["id"], second["id"]) == ("12345678901234567890123", "12345678901234567890124")
    assert first["meta"]["n"] == 12345678901234567890123


def test_split_files_keep_the_input_columns(clwe, examples, tmp_path):
    clwe("split", examples / "reviews.csv", "-o", tmp_path, "--format", "csv")
    assert read_cells(tmp_path / "test.csv")[0] == ["text", "lang", "sentiment", "shop", "id", "split"]


def test_table_of_timed_speeches_is_split_by_row(tmp_path):
    lines = [f"P{index},10:{index:02},10:{index + 1:02},speech {index}" for index in range(40)]
    (tmp_path / "t.csv").write_text("\n".join(["speaker,start,end,text", *lines]))
    assert [len(records) for records in split(tmp_path / "t.csv").values()] == [32, 8]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_rows_survive_spooling_to_disk(tmp_path, monkeypatch, suffix):
    source, output = tmp_path / f"t.{suffix}", tmp_path / f"o.{suffix}"
    write([{"Text": f"t{index}", "id": f"{index:03}", "Sentiment": "Positive"} for index in range(25)], source)
    monkeypatch.setattr("parsers.spool._MAX_BUFFERED_CHARACTERS", 5000)
    write(add_predictions(read(source, skip_bad=True)), output)
    assert [record.origin.cells[:3] for record in read(output)] == [record.origin.cells for record in read(source)]
    assert list(read(output)) == list(add_predictions(read(source)))


@pytest.mark.parametrize(
    "source", [[{"Avis": "a", "n": 1}], {"Avis": ["a"], "n": [1]}, pd.DataFrame({"Avis": ["a"], "n": [1]})]
)
def test_write_accepts_dicts_and_frames(tmp_path, source):
    write(source, tmp_path / "o.csv", columns={"text": "Avis"})
    assert [row[:2] for row in read_csv_rows(tmp_path / "o.csv")] == [["Avis", "n"], ["a", "1"]]


def test_pandas_frame_keeps_its_index_and_types():
    frame = make_pandas_frame()
    result = label(frame, "stars", lang="en")
    pd.testing.assert_frame_equal(frame, make_pandas_frame())
    pd.testing.assert_frame_equal(result.iloc[:, :3], frame.iloc[:, :3])
    assert (list(result["sentiment"].cat.codes), set(result["lang"])) == ([0, 1, -1, 1], {"en"})


@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_split_pandas_frames_concatenate_to_the_input():
    frames = split(make_pandas_frame(), test=0.5).values()
    pd.testing.assert_frame_equal(pd.concat(frames).sort_values("Text").iloc[:, :4], make_pandas_frame())


def test_polars_frame_gets_typed_prediction_columns(table_cases):
    frame = pl.read_parquet(table_cases / "typed.parquet").fill_null("x")
    predictions = {"n": 1.5, "tags": ["a"], "mood": None}
    result = convert_to_input_type(frame, (replace(record, predicted=predictions) for record in as_records(frame)))
    assert result.select(frame.columns).equals(frame)
    assert result.row(0)[-3:] == (1.5, ["a"], None)


def test_series_becomes_a_frame_with_its_index():
    series = pd.Series(["a", "b"], index=[5, 6])
    result = convert_to_input_type(series, add_predictions(as_records(series)))
    assert result["predicted:sentiment"].to_dict() == {5: "positive", 6: "positive"}


def test_frame_with_a_list_of_texts_repeats_its_index():
    frame = pd.DataFrame({"posts": [[{"body": "a"}, {"body": "b"}], [{"body": "c"}]]}, index=[5, 6])
    result = convert_to_input_type(frame, as_records(frame, columns={"text": "posts.body"}))
    assert list(result["posts.body"].items()) == [(5, "a"), (5, "b"), (6, "c")]


def test_frame_timestamps_are_kept_in_parquet(tmp_path):
    frame = make_pandas_frame().assign(utc=pd.Timestamp("2020-01-01 12:00", tz="Europe/Paris"))
    write(frame, tmp_path / "t.parquet")
    result = pd.read_parquet(tmp_path / "t.parquet")
    assert (list(result["utc"]), list(result["7"])) == (list(frame["utc"]), list(frame[7]))


def test_filled_categorical_parquet_column_stays_categorical(tmp_path):
    make_pandas_frame().drop(columns=7).to_parquet(tmp_path / "t.parquet")
    write(label(tmp_path / "t.parquet", "stars"), tmp_path / "o.parquet")
    assert list(pd.read_parquet(tmp_path / "o.parquet")["sentiment"].cat.categories) == ["positive", "negative"]


def test_missing_frame_column_error_names_the_python_option():
    with pytest.raises(ClweError, match='columns={"text": NAME}'):
        label(pl.DataFrame({"Comment": ["Superbe."], "stars": [5]}), "stars")
