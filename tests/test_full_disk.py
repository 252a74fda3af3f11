"""Commands on a full disk, which a file size limit simulates."""

import subprocess
import sys

import pytest

pytest.importorskip("resource")
# The child sets its own limit: `preexec_fn` would force a slow fork of the large test process.
PROGRAM = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
runpy.run_module("clwe_spacy", run_name="__main__")
"""
COMMANDS = {
    **{f"out.{kind}": ["convert", "{examples}/csd"] for kind in ("jsonl", "csv", "xlsx", "parquet", "spacy")},
    "out.vec": ["export", "fr"],
    "space": ["align", "de={vectors}"],
}


@pytest.mark.parametrize("output", COMMANDS)
@pytest.mark.slow
def test_failed_write_keeps_previous_output(output, clwe, examples, toy, tmp_path):
    vectors, output_directory = toy.write("de", tmp_path), tmp_path / "outputs"
    arguments = [part.format(examples=examples, vectors=vectors) for part in COMMANDS[output]]
    arguments += ["-o", str(output_directory / output)]
    clwe(*arguments)

    def read_files():
        return {path: path.is_file() and path.read_bytes() for path in output_directory.rglob("*")}

    expected = read_files()
    process = subprocess.run([sys.executable, "-B", "-c", PROGRAM, *arguments], capture_output=True, text=True)
    assert process.returncode == 1 and "error: " in process.stderr and "Traceback" not in process.stderr, process.stderr
    assert str(output_directory / output) in process.stderr
    assert read_files() == expected
