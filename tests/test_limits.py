"""Input past a limit is refused by the real command within 1 GB of data memory and 10 s of CPU time."""

import gzip
import subprocess
import sys

import pytest

from clwe_spacy.core import limits

resource = pytest.importorskip("resource")
CONVERT = ["convert", "--lang", "de", "-o", "out.jsonl"]
READ_VECTORS = """import sys, clwe_spacy
try:
    clwe_spacy.read_vectors(sys.argv[1])
except clwe_spacy.ClweError as error:
    sys.exit(str(error))
"""
CASES = {
    "text.txt": lambda: b"wort " * (limits.MAX_TEXT_CHARACTERS // 5 + 1),
    "line.jsonl": lambda: b'{"text": "' + b"x" * (limits.MAX_LINE_BYTES + 1),
    "nesting.csv": lambda: b"speaker,text\nA," + b"(a " * 100_000,
    "bomb.txt.gz": lambda: gzip.compress((b" " * 63 + b"\n") * 2**20) * 64,
    "header.vec": lambda: b"19000000 99999999\nhaus 1\n",
    "bomb.vec.gz": lambda: gzip.compress(b"0" * 2**26) * 64,
}


def limit_resources():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_rejected_with_one_line(name, tmp_path, monkeypatch):
    for variable in ("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):  # each thread reserves memory
        monkeypatch.setenv(variable, "1")
    (tmp_path / name).write_bytes(CASES[name]())
    command = ["-c", READ_VECTORS] if ".vec" in name else ["-m", "clwe_spacy", *CONVERT, "--markup", "duel"]
    process = subprocess.run(
        [sys.executable, *command, name], cwd=tmp_path, capture_output=True, text=True, preexec_fn=limit_resources
    )
    assert process.returncode == 1 and name in process.stderr and len(process.stderr.splitlines()) == 1
    assert "limit" in process.stderr or "at most" in process.stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]
