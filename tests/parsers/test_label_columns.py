"""Label cells with two readings. The samples are model-written."""

import csv
import json
import logging

import pandas
import pytest

from clwe_spacy import ClweError, ClweWarning, evaluate, read, train, write

MULTI_LABEL_CELLS = ["joy", "", "fear", "joy|fear", "joy"]
CORRECTIONS = [
    {"id": "1", "task": "topic", "label": "books", "text": "A dull novel"},
    {"id": "1", "task": "sentiment", "label": "negative", "text": "A dull novel"},
    {"id": "2", "task": "topic", "label": "music", "text": "A great album"},
]


@pytest.fixture(autouse=True)
def capture_notices(caplog):
    caplog.set_level(logging.INFO, "clwe_spacy")


@pytest.fixture
def write_cells(tmp_path):
    def write_table(cells):
        with (tmp_path / "cells.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((f"text {i}", cell) for i, cell in enumerate(cells))])
        return tmp_path / "cells.csv"

    return write_table


@pytest.fixture(scope="module")
def multi_label_model():
    cells = {"I am so happy": "joy", "I am scared": "fear", "Happy but scared": "joy|fear", "A table": "", "Run": "NA"}
    rows = [{"text": text, "label": cell, "lang": "en"} for text, cell in cells.items()]
    return train(rows, task="label", label_map={"NA": "NA"})


def read_labels(source, task="label", **options):
    return [record.labels.get(task) for record in read(source, task=task, **options)]


def test_na_beside_region_codes_is_a_label(cases, caplog):
    assert read_labels(cases / "reported/labels/label-na.csv", "region").count("NA") == 3
    assert "3 cells with 'NA' read as a label. With --label-map NA=, it is a missing value" in caplog.text


def test_na_beside_longer_region_codes_is_a_label(write_cells):
    assert read_labels(write_cells(["EMEA", "APAC", "NA"])) == ["EMEA", "APAC", "NA"]


def test_label_map_makes_na_a_missing_value(cases):
    assert read_labels(cases / "reported/labels/label-na.csv", "region", label_map="NA=").count(None) == 3


@pytest.mark.parametrize("names", [["spam", "ham"], ["POS", "NEG"], ["YES", "NO"], ["1", "2"]])
def test_na_beside_other_labels_is_a_missing_value(write_cells, caplog, names):
    assert read_labels(write_cells([*names, "NA", "NA"])) == [*names, None, None]
    assert "2 cells with 'NA' read as a missing value. With --label-map NA=NA, it is a label" in caplog.text


def test_na_is_a_missing_value_with_a_stated_separator(write_cells):
    assert read_labels(write_cells(["a/b", "N/A", "NA"]), label_separator="/") == [["a", "b"], None, None]


@pytest.mark.parametrize("separator", [",", ", ", "|", "; ", "#", " + ", " & ", "/", "\n", "、"])
def test_separator_is_inferred_from_standalone_parts(write_cells, caplog, separator):
    cells = ["preis", f"preis{separator}qualität", "qualität"]
    assert read_labels(write_cells(cells)) == [["preis"], ["preis", "qualität"], ["qualität"]]
    assert "1 cell with" in caplog.text
    assert "--label-separator none" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        ["FOOD#PRICE", "FOOD#QUALITY", "DRINKS#PRICE"],
        ["1", "5", "1,5"],
        ["C", "C#", "C++"],
        ["science/technology", "travel"],
    ],
)
def test_names_that_contain_a_separator_stay_whole(write_cells, cells):
    assert read_labels(write_cells(cells)) == cells


def test_separator_none_keeps_cells_whole(write_cells):
    assert read_labels(write_cells(["a", "b", "a,b"]), label_separator="none") == ["a", "b", "a,b"]


def test_doubtful_separator_is_named_in_a_warning(write_cells):
    with pytest.warns(ClweWarning, match="1 cell with '#', such as 'food#service'.* --label-separator '#'"):
        assert next(read(write_cells(["food#service", "food"]))).labels == {"label": "food#service"}


@pytest.mark.parametrize("variant", ["room.", "Room,", '"room"', "room\u200b", "room。"])
def test_typing_variant_takes_the_clean_spelling(write_cells, caplog, variant):
    assert read_labels(write_cells([variant, "room", "misc."])) == ["room", "room", "misc."]
    assert "1 label respelled" in caplog.text


def test_label_map_keeps_a_typing_variant(write_cells):
    assert read_labels(write_cells(["room.", "room"]), label_map="room.=room.") == ["room.", "room"]


def test_empty_cell_in_a_multi_label_column_is_no_label(write_cells, caplog):
    assert read_labels(write_cells(MULTI_LABEL_CELLS)) == [["joy"], [], ["fear"], ["joy", "fear"], ["joy"]]
    assert "1 empty cell read as 'none of the labels applies'. With --empty-cells unlabelled" in caplog.text


@pytest.mark.parametrize(
    "cells",
    [
        ["joy", "", "fear"],
        ["joy", "fear", "joy|fear"] * 10 + [""] * 10,
        ["", "", "joy", "", "", "fear", "joy|fear"],
        ["joy", "", "fear"] * 50 + ["joy|fear"],
        ['["joy", "fear"]', "", '["joy"]'],
    ],
    ids=["single-label", "unfinished", "mostly-empty", "one-stray-cell", "list-syntax"],
)
def test_empty_cell_is_otherwise_unlabelled(write_cells, caplog, cells):
    assert read_labels(write_cells(cells)).count(None) == cells.count("")
    assert "read as unlabelled. With --empty-cells no-label" in caplog.text


@pytest.mark.parametrize("options", [{"empty_cells": "unlabelled"}, {"fills_labels": True}, {"reads_ratings": True}])
def test_options_keep_an_empty_cell_unlabelled(write_cells, options):
    assert read_labels(write_cells(MULTI_LABEL_CELLS), **options)[1] is None


def test_empty_cells_no_label_applies_to_a_single_label_column(write_cells):
    assert read_labels(write_cells(["joy", "", "fear"]), empty_cells="no-label") == [["joy"], [], ["fear"]]


def test_empty_cells_no_label_applies_to_an_object_without_the_key(write_file):
    path = write_file([{"text": "a"}, {"text": "b", "mood": "joy"}], "t.jsonl")
    assert read_labels(path, "mood", empty_cells="no-label") == [[], ["joy"]]


def test_unknown_empty_cells_value_is_refused(write_cells):
    with pytest.raises(ClweError, match="empty_cells must be unlabelled or no-label, got 'skip'"):
        read(write_cells([]), empty_cells="skip")


def test_empty_list_is_unlabelled_where_no_row_has_two_labels(cases):
    assert read_labels(cases / "reported/labels/doccano.jsonl") == [["food"], ["service"], None]


def test_empty_list_is_no_label_where_a_row_has_two_labels(write_file):
    labels = [["food", "service"], ["food"], []]
    assert read_labels(write_file([{"text": "a", "label": label} for label in labels], "t.jsonl")) == labels


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_empty_list_in_our_record_form_survives_conversion(write_file, tmp_path, name):
    labels = [["food"], [], None]
    write(write_file([{"text": "a", "labels": {"part": label}} for label in labels], "t.jsonl"), tmp_path / name)
    assert read_labels(tmp_path / name, "part") == labels


def test_empty_list_is_no_label_beside_a_meta_object(write_file):
    labels = [["food", "service"], []]
    assert read_labels(write_file([{"text": "a", "labels": each, "meta": {}} for each in labels], "t.jsonl")) == labels


def test_frame_is_read_like_a_table(caplog):
    frame = pandas.DataFrame({"text": list("abcde"), "label": [cell or None for cell in MULTI_LABEL_CELLS]})
    assert read_labels(frame)[1:4] == [[], ["fear"], ["joy", "fear"]]
    assert "With empty_cells='unlabelled'" in caplog.text


def test_interpreted_cells_are_written_back_unchanged(write_cells, tmp_path):
    cells = [*MULTI_LABEL_CELLS, "joy.", "NA"]
    write(write_cells(cells), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == cells


@pytest.mark.parametrize("cells", [["joy", "", "fear"], ["joy|fear", "", "NA"], ["joy.", "fear", "fear"]])
def test_evaluate_reads_cells_by_the_models_labels(multi_label_model, cells):
    rows = [{"text": "What a day", "label": cell, "lang": "en"} for cell in cells]
    scores = evaluate(rows, multi_label_model)["label"]
    assert (scores["records"], sorted(scores["classes"])) == (3, ["NA", "fear", "joy"])


def test_empty_cells_option_on_the_command_line(clwe, write_cells):
    lines = clwe("convert", write_cells(["joy", ""]), "--empty-cells", "no-label", "-o", "-").out.splitlines()
    assert [json.loads(line)["labels"] for line in lines] == [{"label": ["joy"]}, {"label": []}]


@pytest.mark.parametrize("name", ["train.csv", "test.csv"])
def test_every_row_of_the_emotion_corpus_is_labelled(data, name):
    labels = read_labels(data / "own-labels/emotion" / name)
    assert None not in labels
    assert len({name for label in labels for name in label}) == 5


@pytest.mark.parametrize("task", [None, "topic", "sentiment"])
def test_task_column_assigns_each_label_to_its_task(write_file, task):
    records = read(write_file(CORRECTIONS, "t.jsonl"), task=task)
    assert [record.labels for record in records] == [{row["task"]: row["label"]} for row in CORRECTIONS]


def test_task_that_the_task_column_lacks_is_refused(write_file):
    with pytest.raises(ClweError, match="names the tasks sentiment, topic, but not 'label'"):
        read_labels(write_file(CORRECTIONS, "t.jsonl"))


def test_label_column_option_ignores_the_task_column(write_file):
    assert read_labels(write_file(CORRECTIONS, "t.jsonl"), columns={"label": "label"}) == ["books", "negative", "music"]


def test_task_column_of_a_wider_table_stays_metadata(write_file):
    path = write_file("id,task,label,text,model\n1,translate,good,a,x\n2,summarise,bad,b,x\n")
    assert read_labels(path) == ["good", "bad"]


def test_task_column_of_a_wider_table_names_the_tasks_of_one_record(write_file):
    path = write_file("id,task,label,text,lang\n1,area,food,a,en\n1,mood,sad,a,en\n")
    assert [record.labels for record in read(path)] == [{"area": "food"}, {"mood": "sad"}]
