"""Each piece of advice about a command's arguments is followed, and must give the right result."""

import json
import re

import pytest

from clwe_spacy import ClweError, read


def test_statistics_are_written_with_the_advised_column(clwe, examples, tmp_path):
    arguments = "inspect", examples / "talk" / "lunch.eaf", "-o", tmp_path / "speakers.csv"
    column = re.search(r"--by, such as (\w+)", clwe(*arguments).err)[1]
    assert clwe(*arguments, "--by", column).code == 0
    assert "Ada" in (tmp_path / "speakers.csv").read_text()


def test_comparison_prints_json_with_the_advised_output_file(clwe, write_file, tmp_path):
    arguments = "compare", *(write_file("text,label\na,x\n", f"{name}.csv") for name in ("anna", "ben")), "--json"
    assert "Name a file with -o" in clwe(*arguments, "-o", "-").err
    assert json.loads(clwe(*arguments, "-o", tmp_path / "out.jsonl").out)["label"]["agreement"] == 1


def test_other_names_are_replaced_with_the_advised_list(follow_advice, write_file):
    source, names = write_file("text,speaker\nZorblax pays rent,Ann\n"), write_file("Zorblax\n", "names.txt")
    (record,) = follow_advice(source, "--names", template=f"{{}} {names}", command="pseudonymise")
    assert re.fullmatch(r"Person\w pays rent", record["text"])


def test_word_is_a_number_with_the_advised_label_map(write_file):
    path = write_file("text,label\na,five\n")
    with pytest.raises(ClweError, match="--label-map NAME=NUMBER"):
        next(read(path)).number("label")
    assert next(read(path, label_map="five=5")).number("label") == 5


@pytest.mark.slow
def test_bundled_task_is_annotated_with_the_advised_model_option(clwe, write_file):
    arguments = "annotate", f"en={write_file('text\nA wonderful film.\n')}", "--workers", 1, "-o", "-"
    assert "use --model" in clwe(*arguments, "--task", "sentiment").err
    assert json.loads(clwe(*arguments, "--model", "sentiment").out)["predicted"] == {"sentiment": "positive"}
