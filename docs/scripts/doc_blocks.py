"""Parse the manual's fenced code blocks, and run each page's blocks in order.

A block's info string gives its kind:

    sh, python       run by the tests; with `slow` after it, only by `pytest --slow`
    sh data          slow, and run only if $CLWE_DATA names the real corpora
    sh transformer   slow, and run only if $CLWE_TRANSFORMER is set, since it may download one
    text output      what the block before it prints; with `head` after it, only as many lines as it shows
    console          commands that no test can run; tests/test_docs.py lists them
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from clwe_spacy.cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_VARIABLE_BY_MARK = {"data": "CLWE_DATA", "transformer": "CLWE_TRANSFORMER"}
_FENCED_BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```", re.MULTILINE)
_QUOTED = re.compile(r"'[^']*'")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*]")


@dataclass
class Block:
    kind: str
    marks: list[str]
    code: str
    span: tuple[int, int]  # of the code in its page

    @property
    def is_runnable(self) -> bool:
        return self.kind in ("sh", "python")

    @property
    def is_slow(self) -> bool:
        return any(mark == "slow" or mark in _VARIABLE_BY_MARK for mark in self.marks)

    @property
    def has_requirements(self) -> bool:
        return all(os.environ.get(_VARIABLE_BY_MARK[mark]) for mark in self.marks if mark in _VARIABLE_BY_MARK)

    def split_commands(self) -> list[str]:
        lines = (line.strip() for line in self.code.replace("\\\n", "").splitlines())
        return [line for line in lines if line and not line.startswith("#")]


def parse_blocks(page: Path) -> list[Block]:
    page_blocks = []
    for match in _FENCED_BLOCK.finditer(page.read_text(encoding="utf-8")):
        kind, *marks = match[1].split() or [""]
        page_blocks.append(Block(kind, marks, match[2], match.span(2)))
    return page_blocks


@contextmanager
def use_example_directory() -> Iterator[None]:
    """Change to a temporary directory that has the files which the manual's examples read from a clone."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory, chdir(directory):
        for name in ("examples", "pipelines/configs"):
            shutil.copytree(ROOT / name, name)
        yield


def run_page(page: Path, *, slow: bool) -> list[tuple[Block, str]]:
    """Run the blocks of `page`, and return each `output` block with the actual output. A failing block raises."""
    namespace: dict[str, object] = {}
    outputs, output = [], None
    with use_example_directory():
        for block in parse_blocks(page):
            if "output" in block.marks and output is not None:
                line_count = block.code.count("\n") if "head" in block.marks else None
                outputs.append((block, "".join(output.splitlines(keepends=True)[:line_count])))
            should_run = block.is_runnable and (slow or not block.is_slow) and block.has_requirements
            output = _run_block(block, namespace) if should_run else None
    return outputs


def _run_block(block: Block, namespace: dict[str, object]) -> str:
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(output):
        if block.kind == "python":
            exec(block.code, namespace)
        else:
            for command in block.split_commands():
                if _run_command(command) != 0:
                    raise RuntimeError(f"{command}\n{output.getvalue()}")
    return output.getvalue().replace("\N{BYTE ORDER MARK}", "")  # invisible in a terminal


def _run_command(command: str) -> int:
    """Run `command` and return its exit status. A plain `clwe` command runs in-process, to save start-up time."""
    if command.startswith("clwe ") and not _SHELL_SYNTAX.search(_QUOTED.sub("", command)):
        return main(shlex.split(command, comments=True)[1:])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = ["bash", "-e", "-o", "pipefail", "-c", command]
    process = subprocess.run(shell, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8")
    print(process.stdout + process.stderr, end="")
    return process.returncode
