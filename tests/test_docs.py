"""The manual's code blocks and the docstrings' examples run and print what they show, and links resolve."""

import doctest
import inspect
import os
import re
import subprocess
import sys

import pytest
from api_page import SECTIONS, get_public_members, render_api_page
from doc_blocks import PAGES, ROOT, parse_blocks, run_page, use_example_directory
from settings_table import render_settings_table

import clwe_spacy
from clwe_spacy.cli.main import COMMANDS, _build_parser, main

# The beginning of every command that the manual shows in a `console` block, and why no test runs it.
NOT_RUN = {
    "pip install": "installs packages",
    "python -m pytest": "is the tests themselves",
    "python docs/scripts/update.py": "rewrites the manual",
    "python -m spacy download": "downloads a pipeline",
    "clwe align de=de_core_news_md": "needs downloaded pipelines",
    "clwe assess --from de --to fr --space space": "needs the space of those pipelines",
    "clwe align et=cc.et.300.vec.gz": "needs downloaded vectors",
    "clwe annotate et=reviews.csv": "needs the space of those vectors",
    "clwe align --words-from": "downloads a teacher of 1.1 GB",
    "clwe teach": "is a server that waits",
    "clwe train subject-labels": "needs the labels that a person gives that server",
    "clwe label examples/inbox.csv --rules none --corrections subject-labels": "needs those labels too",
    "dask ": "is a server that waits",
    "clwe annotate examples/guests/export.csv --text-column Message --scheduler": "needs those servers",
    "python benchmarks/run.py": "takes many minutes",
    "python -m spacy project run": "takes many minutes",
}
SLOW_EXAMPLES = {"align", "alignment_figures", "alignment_report", "assess", "export", "carry_lexicon", "grow_lexicon"}

DECIMAL = re.compile(r"\d+\.\d+(?:e-\d+)?|\d+e-\d+")
TOLERANCE = 0.03  # of a shown score or probability: libraries and processors round differently
UPDATE_ADVICE = "run `python docs/scripts/update.py`, and read the page again"


def list_page_runs():
    for page in PAGES:
        runnable = [block for block in parse_blocks(page) if block.is_runnable]
        if any(not block.is_slow for block in runnable):
            yield pytest.param(page, False, id=page.name)
        if any(block.is_slow for block in runnable):
            yield pytest.param(page, True, id=f"{page.name} whole", marks=pytest.mark.slow)


def split_words_and_decimals(output):
    return DECIMAL.sub("#", output).split(), [float(number) for number in DECIMAL.findall(output)]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("page", "slow"), list(list_page_runs()))
def test_page_blocks_print_documented_output(page, slow, monkeypatch, pytestconfig):
    if not slow and pytestconfig.getoption("--slow") and any(block.is_slow for block in parse_blocks(page)):
        pytest.skip("the slow run of this page includes these blocks")
    if data := os.environ.get("CLWE_DATA"):
        monkeypatch.setenv("CLWE_DATA", os.path.realpath(data))
    for block, output in run_page(page, slow=slow):
        words, decimals = split_words_and_decimals(output)
        assert split_words_and_decimals(block.code) == (words, pytest.approx(decimals, abs=TOLERANCE)), UPDATE_ADVICE


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_are_run_or_exempt(page):
    previous = None
    for block in parse_blocks(page):
        if block.kind == "console":
            assert [command for command in block.split_commands() if not command.startswith(tuple(NOT_RUN))] == []
        elif "output" in block.marks:
            assert previous.is_runnable and not previous.is_slow and block.code
        elif not block.is_runnable and page.name != "api.md":
            assert block.kind in ("text", "json", "toml", "ini")
            assert not re.search(r"^(clwe|python|import|from) |nlp[.( ]", block.code, re.MULTILINE)
        previous = block


def test_exempt_commands_parse():
    commands = [
        c for page in PAGES for block in parse_blocks(page) if block.kind == "console" for c in block.split_commands()
    ]
    assert [start for start in NOT_RUN if not any(command.startswith(start) for command in commands)] == []
    for program, *arguments in (command.partition("#")[0].split() for command in commands):
        if program == "clwe":
            assert _build_parser(arguments[0]).parse_args(arguments).run


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_relative_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], f"{name}#{anchor}"


def test_api_page_is_current():
    assert sorted(" ".join(SECTIONS.values()).split()) == sorted(clwe_spacy.__all__)
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == render_api_page(), UPDATE_ADVICE


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW_EXAMPLES)) for name in clwe_spacy.__all__]
)
def test_docstring_examples_pass(name):
    """Only the public names are in scope, as for a reader of the API page."""
    for title, item in {name: getattr(clwe_spacy, name), **get_public_members(name)}.items():
        used = set(re.findall(r"\w+", item.__doc__)).intersection(clwe_spacy.__all__)
        names = {public: getattr(clwe_spacy, public) for public in used}
        examples, report = doctest.DocTestParser().get_doctest(item.__doc__, names, title, None, 0), []
        with use_example_directory():
            result = doctest.DocTestRunner(verbose=False).run(examples, out=report.append)
        assert not result.failed, "".join(report)


def test_settings_table_is_current():
    assert render_settings_table() in (ROOT / "docs" / "train.md").read_text(encoding="utf-8"), UPDATE_ADVICE


def test_public_docstrings_have_examples():
    assert [name for name in clwe_spacy.__all__ if ">>> " not in (getattr(clwe_spacy, name).__doc__ or "")] == []


@pytest.mark.parametrize("name", [name for name in clwe_spacy.__all__ if inspect.isfunction(getattr(clwe_spacy, name))])
def test_public_signature_is_inspectable(name):
    """Inspection fails if an annotation names something that is imported only for type checking."""
    assert inspect.signature(getattr(clwe_spacy, name)).parameters


@pytest.mark.parametrize("name", clwe_spacy.__all__)
def test_public_docstrings_name_every_parameter(name):
    for title, item in {name: getattr(clwe_spacy, name), **get_public_members(name)}.items():
        if inspect.isfunction(item) or inspect.ismethod(item):
            parameters = inspect.signature(item).parameters.keys() - {"self"}
            assert parameters - set(re.findall(r"\w+", item.__doc__)) == set(), title


@pytest.mark.slow
def test_main_job_classifies_samples(examples):
    out = subprocess.run([sys.executable, examples / "main_job.py"], capture_output=True, check=True).stdout.decode()
    assert (
        all(int(correct_count) >= 21 for correct_count in re.findall(r"(\d+) of 24 right", out))
        and out.count("of 24") == 2
    )
    assert "answered-by-laughter" in out


@pytest.mark.parametrize("command", COMMANDS)
def test_command_help_has_example(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert f"  clwe {command} " in capsys.readouterr().out
