"""Reading and writing Parquet and Arrow."""

import datetime
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from record_views import read_labels, read_texts

from clwe_spacy import ClweError, read, write

FEATURES = {"info": {"features": {"label": {"_type": "ClassLabel", "names": ["neg", "pos"]}}}}
DATASET = pa.table({"text": list("abc"), "label": [1, 0, -1]}, metadata={"huggingface": json.dumps(FEATURES)})


def write_table(table, path):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(table, path)
    else:
        with (pa.ipc.new_file if path.suffix == ".feather" else pa.ipc.new_stream)(path, table.schema) as writer:
            writer.write_table(table)
    return path


def test_parquet_values_get_json_types(tmp_path):
    row = {"Text": "gut", "id": 7, "stars": 5, "tags": ["a"], "day": datetime.date(2020, 1, 2)}
    (record,) = read(write_table(pa.Table.from_pylist([row]), tmp_path / "t[1].parquet"), task="stars")
    assert (record.id, record.text, record.labels) == ("7", "gut", {"stars": "5"})
    assert record.meta == {"tags": ["a"], "day": "2020-01-02"}


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "feather"])
def test_class_labels_are_read_by_name(tmp_path, suffix):
    assert read_labels(write_table(DATASET, tmp_path / f"t.{suffix}")) == ["pos", "neg", None]


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_class_labels_are_written_back_as_indexes(tmp_path, suffix):
    write(write_table(DATASET, tmp_path / f"t.{suffix}"), tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet").drop("id").equals(DATASET, check_metadata=True)


def test_nested_class_label_is_read_by_name(tmp_path):
    features = {"posts": {"_type": "List", "feature": {"kind": {"_type": "ClassLabel", "names": ["x", "y"]}}}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"posts": [[{"body": "a", "kind": 1}]]}, metadata=metadata), tmp_path / "t.parquet")
    (record,) = read(tmp_path / "t.parquet", columns={"text": "posts.body", "label": "posts.kind"})
    assert record.labels == {"label": "y"}


def test_reported_saved_dataset_gives_its_rows(export_cases):
    assert read_texts(export_cases / "hf-saved") == ["Great phone", "Awful battery"]


def test_saved_dataset_skips_side_files_and_selects_splits(write_file, tmp_path):
    write_file({"splits": ["train", "test"]}, "dataset_dict.json")
    for split in ("train", "test"):
        write_file({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}, f"{split}/state.json")
        write_file(FEATURES["info"], f"{split}/dataset_info.json")
        for name in ("data-00000-of-00001.arrow", "cache-0123456789abcdef.arrow"):
            write_table(DATASET, tmp_path / split / name)
    assert [record.meta for record in read(tmp_path, split="test")] == [{"split": "test"}] * 3


def test_data_file_named_like_a_side_file_is_read(write_file, tmp_path):
    write_file([{"text": "a"}], "state.json")
    assert read_texts(tmp_path) == ["a"]


def test_truncated_arrow_file_is_rejected(tmp_path):
    path = write_table(DATASET, tmp_path / "t.arrow")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ClweError, match="cannot be read as Arrow"):
        read_texts(path)


def test_struct_column_keeps_its_shape(tmp_path):
    table = pa.table({"translation": [{"de": "Haus", "fr": "maison"}]})
    write(write_table(table, tmp_path / "t.parquet"), tmp_path / "o.parquet", columns={"text": "translation.fr"})
    (row,) = pq.read_table(tmp_path / "o.parquet").drop("id").to_pylist()
    assert row == {"translation": {"de": "Haus", "fr": "maison"}, "translation.fr": "maison"}


def test_list_column_gives_a_row_for_each_text(tmp_path):
    path = write_table(
        pa.table({"id": [1, 2], "posts": [[{"body": "a"}, {"body": "b"}], [{"body": "c"}]]}), tmp_path / "t.parquet"
    )
    write(path, tmp_path / "o.parquet", columns={"text": "posts.body"})
    result = pq.read_table(tmp_path / "o.parquet").select(["id", "posts.body"])
    assert result.to_pydict() == {"id": [1, 1, 2], "posts.body": ["a", "b", "c"]}


@pytest.mark.parametrize("selection", [slice(None), slice(None, None, 7), slice(None, None, -1)])
def test_parquet_output_keeps_schema_and_values(tmp_path, selection):
    numbers = range(1200)
    columns = {
        "text": [f"t{number}" for number in numbers],
        "id": pa.array([2**64 - 1 - number for number in numbers], pa.uint64()),
        "when": pa.array(numbers, pa.timestamp("ns", "Europe/Paris")),
        "lang": pa.array(["French"] * len(numbers)).dictionary_encode(),
        "counts": pa.array([[("k", number % 9)] for number in numbers], pa.map_(pa.string(), pa.int8())),
        "scores": [{"food": [number, None]} for number in numbers],
    }
    path = write_table(pa.table(columns), tmp_path / "t.parquet")
    records = list(read(path))[selection]
    write((replace(record, predicted={"sentiment": 0.5}) for record in records), tmp_path / "o.parquet")
    result, original = pq.read_table(tmp_path / "o.parquet"), pq.read_table(path)
    assert result.schema == original.schema.append(pa.field("predicted:sentiment", pa.float64()))
    assert result.drop("predicted:sentiment").to_pylist() == original.take(list(numbers)[selection]).to_pylist()


def test_partition_directories_are_columns(tmp_path):
    table = pa.table({"text": ["a", "b"], "lang": ["de", "fr"], "year": [2020, 2021], "n": pa.array([1, 2], pa.int8())})
    pq.write_to_dataset(table, tmp_path / "set", partition_cols=["lang", "year"])
    assert [record.lang for record in read(tmp_path / "set")] == ["de", "fr"]
    write(tmp_path / "set", tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet").select(table.column_names).equals(table)


def test_workbook_types_are_kept_in_parquet(table_cases, tmp_path):
    write(table_cases / "typed.xlsx", tmp_path / "o.parquet")
    (row,) = pq.read_table(tmp_path / "o.parquet").to_pylist()
    assert (row["date"], row["dur"], row["ok"]) == (datetime.date(2021, 3, 4), datetime.timedelta(minutes=90), True)
