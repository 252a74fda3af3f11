import pytest

from clwe_spacy.cli import compare, evaluate, inspect


@pytest.mark.parametrize(
    ("module", "arguments", "output_name"),
    [
        (compare, ["compare", "csd", "csd", "-o"], "majority.jsonl"),
        pytest.param(inspect, ["inspect", "csd", "--report"], "report.html", marks=pytest.mark.slow),
        pytest.param(
            evaluate, ["evaluate", "csd", "--model", "topic", "--report"], "report.html", marks=pytest.mark.slow
        ),
    ],
)
def test_output_file_is_written_although_printing_fails(
    clwe, examples, tmp_path, monkeypatch, module, arguments, output_name
):
    def raise_write_error(*_):
        raise OSError("standard output is closed")

    monkeypatch.setattr(module, "print", raise_write_error, raising=False)
    monkeypatch.chdir(examples)
    assert "standard output is closed" in clwe(*arguments, tmp_path / output_name).err
    assert (tmp_path / output_name).stat().st_size > 0
