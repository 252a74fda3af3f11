"""Commands that need neither torch, spaCy nor a data frame library do not import them."""

import pytest

PROGRAM = """
    import sys

    class ImportBlocker:
        def find_spec(self, name, *_):
            if name.partition(".")[0] in ("torch", "spacy", "polars", "pandas"):
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, ImportBlocker())
    from clwe_spacy.cli.main import main

    sys.stderr = sys.stdout
    for command in sys.argv[1:]:
        print("exit status", main(command.split()))
"""


@pytest.mark.slow
def test_commands_run_without_optional_packages(python, examples):
    commands = [
        f"annotate {examples}/reviews.csv -o labelled.csv",
        f"train {examples}/csd --lang de --task topic -o model",
        f"train {examples}/csd --lang de --task topic --architecture svm -o svm",
        f"evaluate {examples}/csd --model model --report report.html",
        f"label {examples}/duel -o dialogue.jsonl",
        "train dialogue.jsonl --task humour -o humour",
        f"lexicon carry {examples}/lexicon-en.tsv --from en --to fr -o fr.tsv",
        f"summarise {examples}/reviews.csv --lexicon fr.tsv",
        f"search livre {examples}/reviews.csv -k 2 -o found.csv",
        "translate Katze --from de --to fr",
    ]
    output = python(PROGRAM, *commands)
    assert output.count("exit status 0") == len(commands), output


def test_missing_torch_error_names_extra(python, examples):
    message, status = python(PROGRAM, f"train {examples}/csd --task topic --architecture cnn -o model").splitlines()
    assert "pip install '.[train]'" in message and status == "exit status 1"
