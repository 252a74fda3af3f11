import json
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import clwe_spacy
from clwe_spacy.cli.main import main

# These run first, in this order: forks are cheap while the process is small, and parallel workers finish together.
FIRST_FILES = ("test_transactions.py", "test_alignment.py", "test_docs.py", "test_real_accuracy.py", "test_training.py")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of real corpora."""
    directory = os.environ.get("CLWE_DATA")
    if not directory:
        pytest.skip("CLWE_DATA does not name a directory of real corpora")
    return Path(directory)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture
def textgrid(tmp_path):
    """Write a short-format TextGrid from {tier: [(start, end, label) or (time, label)]}."""

    def write(tiers, name="talk.TextGrid"):
        values = ["ooTextFile", "TextGrid", 0, 100, None, len(tiers)]
        for tier, entries in tiers.items():
            kind = "TextTier" if entries and len(entries[0]) == 2 else "IntervalTier"
            values += [kind, tier, 0, 100, len(entries), *(value for entry in entries for value in entry)]
        lines = ['"{}"'.format(v.replace('"', '""')) if isinstance(v, str) else str(v) for v in values]
        lines[:2] = ['File type = "ooTextFile"', 'Object class = "TextGrid"']
        lines[4] = "<exists>"
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def clwe(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def follow_advice(clwe):
    """A function that runs `command`, adds the match of `pattern` in its messages, and returns the new records."""

    def run(source, pattern, *arguments, template="{}", command="convert"):
        messages = clwe(command, source, *arguments, "-o", "-").err
        match = re.search(pattern, messages)
        assert match, messages
        result = clwe(command, source, *arguments, *shlex.split(template.format(match[match.re.groups])), "-o", "-")
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    return run


@pytest.fixture
def write_file(tmp_path):
    """A function that writes a string, or objects as JSON or JSON Lines, and returns the path."""

    def write(content, name="t.csv", encoding="utf-8"):
        if not isinstance(content, str):
            content = json.dumps(content) if name.endswith(".json") else "\n".join(map(json.dumps, content))
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def toy():
    """Two synthetic languages with the same concepts; see support/toys.py."""
    from toys import Toy

    return Toy()


@pytest.fixture(scope="session")
def toy_space(toy, tmp_path_factory):
    directory = tmp_path_factory.mktemp("toy") / "space"
    clwe_spacy.align({lang: toy.vectors(lang) for lang in ("de", "fr")}, directory)
    return directory


@pytest.fixture(scope="session")
def toy_model(toy, toy_space):
    directory = toy_space.with_name("model")
    records, hyperparameters = toy.records("de", 400), {"fewest_steps": 120, "epochs": 1, "learning_rate": 5e-3}
    clwe_spacy.train(records, directory, task="mood", space=toy_space, architecture="cnn", settings=hyperparameters)
    return directory


@pytest.fixture
def python(tmp_path):
    """Run a program in a new process, in the test's directory, and return its standard output."""

    def run(program, *arguments):
        (tmp_path / "program.py").write_text(textwrap.dedent(program), encoding="utf-8")
        command = [sys.executable, "program.py", *map(str, arguments)]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: (*FIRST_FILES, item.path.name).index(item.path.name))
    if not config.getoption("--slow"):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="slow: run with --slow"))
