"""Writing records: round trips through each format, and protection of the inputs."""

import json
import shutil

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from record_views import read_csv_rows

from clwe_spacy import ClweError, Record, label, read, write
from clwe_spacy.records.record import TopScores
from parsers.tables.formula_escaping import escape_formula

OUTPUTS = [
    *((f"out.{suffix}", None) for suffix in ("jsonl", "csv", "tsv", "xlsx", "parquet", "spacy", "json")),
    ("out.jsonl", "prodigy"),
]
ANNOTATED_RECORDS = [
    Record(
        "=SUM(A1) ist toll",
        "007",
        "de",
        labels={"emotion": ["joy", "fear"], "stars": "5"},
        predicted={"emotion": ["joy"], "sentiment": None},
        scores={"emotion": {"joy": 0.75, "fear": 0.25}},
        meta={"price": -2.5, "code": "012", "n": 3, "none": None, "empty": "", "text": "x", "Label": [1]},
    ),
    Record('\'="zwei"\r\nZeilen\t', "b", labels={"emotion": []}, predicted={"sentiment": "positive"}, meta={"n": "x"}),
]
CONFIDENT_RECORD = Record("a", "1", predicted={"mood": "x"}, confidence={"mood": 0.75}, scores={"mood": {"x": 0.5}})
ABSTAINED_RECORD = Record("b", "2", predicted={"mood": None}, abstain_reason={"mood": "low-confidence"})
TEXTS = st.text(st.sampled_from("=+-@'\",;\t\r\n 1") | st.characters(codec="utf-8", min_codepoint=1), min_size=1)


@pytest.mark.parametrize(("name", "format"), OUTPUTS)
def test_written_records_are_read_back_equal(examples, tmp_path, name, format):
    records = [*label(examples / "duel"), *read(examples / "csd"), *ANNOTATED_RECORDS]
    assert write(records, tmp_path / name, format=format) == len(records)
    assert list(read(tmp_path / name)) == records


@pytest.mark.filterwarnings("ignore:the input holds no records")
@pytest.mark.parametrize(("name", "format"), OUTPUTS)
def test_empty_output_is_readable(tmp_path, name, format):
    assert write([], tmp_path / name, format=format) == 0
    assert list(read(tmp_path / name)) == []


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "xlsx", "parquet"])
def test_confidence_and_abstain_reason_are_read_back(tmp_path, suffix):
    write([CONFIDENT_RECORD, ABSTAINED_RECORD], tmp_path / f"out.{suffix}")
    assert list(read(tmp_path / f"out.{suffix}")) == [CONFIDENT_RECORD, ABSTAINED_RECORD]


@pytest.mark.parametrize("records", [[CONFIDENT_RECORD], [ABSTAINED_RECORD, CONFIDENT_RECORD]])
def test_confidence_and_abstain_reason_follow_the_prediction(tmp_path, records):
    write(records, tmp_path / "out.csv")
    expected = ["predicted:mood", "confidence:mood", "abstain_reason:mood", "score:mood:x"]
    assert read_csv_rows(tmp_path / "out.csv")[0][3:] == expected


def test_top_scores_are_read_back_from_their_ranks(tmp_path):
    record = Record("a", "1", predicted={"team": "4"}, scores={"team": TopScores({"4": 0.7, "b": 0.2})})
    write([record], tmp_path / "o.csv")
    assert read_csv_rows(tmp_path / "o.csv")[0][-2:] == ["top:team:2", "top_score:team:2"]
    assert list(read(tmp_path / "o.csv")) == [record]


def test_long_integers_survive_csv(tmp_path):
    records = [Record("a", "x", meta={"n": [10**30 + 1]})]
    write(records, tmp_path / "out.csv")
    assert list(read(tmp_path / "out.csv")) == records


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from(["csv", "tsv"]))
def test_any_text_survives_csv_and_is_not_a_formula(tmp_path, texts, suffix):
    path = tmp_path / f"out.{suffix}"
    records = [Record(text, f"id{index}", meta={"note": text}) for index, text in enumerate(texts)]
    write(records, path)
    assert list(read(path)) == records
    rows = read_csv_rows(path, "," if suffix == "csv" else "\t")
    assert not any(cell.startswith(("=", "@", "\t", "\r")) for row in rows for cell in row)


@pytest.mark.parametrize(
    "cell",
    [
        *("-.5", "-00:01:02", "-3.5 °C", "-2 km/h", "-1e-3", "-", "+5%"),
        *("+1-800-555-0199 ext. 4", "+33 6 12 34 56 78", "+1 (555) 123-4567"),
    ],
)
def test_escape_formula_keeps_numbers_and_phone_numbers(cell):
    assert escape_formula(cell) == cell


@pytest.mark.parametrize("cell", ["=A1", "+A1", "-2+3", "@SUM(1)", "-1 +cmd|' /C x'!A0", "+1*SUM(A1)", "\t=1", " =1"])
def test_escape_formula_adds_an_apostrophe(cell):
    assert escape_formula(cell) == f"'{cell}"


def test_negative_number_with_decimal_comma_is_not_escaped(tmp_path):
    write([Record("-3,5", "a"), Record("-3,5+A1", "b")], tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["text"].to_list() == ["-3,5", "'-3,5+A1"]


def test_predictions_are_plain_columns(tmp_path):
    write(ANNOTATED_RECORDS, tmp_path / "out.parquet")
    table = pl.read_parquet(tmp_path / "out.parquet")
    assert table["predicted:sentiment"].to_list() == ["(none)", "positive"]
    assert table["score:emotion:joy"].to_list() == [0.75, None]


def test_edited_cell_overrides_its_copy_in_the_meta_column(tmp_path):
    path = tmp_path / "out.csv"
    write([Record("a", "x", meta={"n": 3})], path)
    path.write_bytes(path.read_bytes().replace(b",3,", b",4,"))
    assert next(read(path)).meta == {"n": "4"}


def test_standard_output_gets_json_lines(clwe, examples):
    lines = clwe("convert", examples / "reviews.csv", "-o", "-").out.splitlines()
    assert [Record(**json.loads(line)) for line in lines] == list(read(examples / "reviews.csv"))


def test_output_format_is_checked_before_reading(tmp_path):
    with pytest.raises(ClweError, match="names no format.*jsonl"):
        write((1 / 0 for _ in "x"), tmp_path / "out.xls")


def test_convert_never_replaces_its_input(clwe, examples, tmp_path):
    path = shutil.copy(examples / "reviews.csv", tmp_path)
    for source in (path, f"fr={path}", tmp_path):
        assert "replace the input" in clwe("convert", source, "-o", path).err
    assert (tmp_path / "reviews.csv").read_bytes() == (examples / "reviews.csv").read_bytes()


@pytest.mark.parametrize(
    "load_records",
    [
        lambda path: label(path, "none"),
        lambda path: (record for record in read(path) if record.text),
        lambda path: filter(lambda record: False, read(path)),
        lambda path: (Record(record.text) for record in read(path)),
    ],
)
def test_write_never_replaces_the_input_of_an_iterator(tmp_path, load_records):
    (path := tmp_path / "t.csv").write_text("text\na\n")
    with pytest.raises(ClweError, match="replace the input"):
        write(load_records(path), path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("text\na\n", [path])


@pytest.mark.parametrize(("command", "name"), [("convert", "all.jsonl"), ("split", "sets")])
def test_output_inside_an_input_directory_is_rejected(clwe, tmp_path, command, name):
    (tmp_path / "a.csv").write_text("text\na\nb\nc\n")
    assert "be read with the input" in clwe(command, tmp_path, "-o", tmp_path / name).err
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_corpus_directory_accepts_only_outputs_of_another_rank(clwe, examples, tmp_path):
    shutil.copy(examples / "duel" / "de" / "wg.TextGrid", tmp_path)
    assert "be read with the input" in clwe("label", tmp_path, "-o", tmp_path / "grids", "--format", "textgrid").err
    assert clwe("label", tmp_path, "-o", tmp_path / "all.jsonl").code == 0
