"""Finding and opening sources: directories, archives, languages, limits and options."""

import gzip
import logging
import shutil
import subprocess
import sys
import zipfile

import pytest

from clwe_spacy import ClweError, ClweWarning, Record, inspect, label, read
from clwe_spacy.core import limits
from parsers import ids


@pytest.mark.parametrize("kind", ["gztar", "zip", "xztar"])
def test_archive_gives_the_records_of_its_directory(examples, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "corpus", kind, examples, "csd")
    assert sorted(read(archive), key=str) == sorted(read(examples / "csd"), key=str)


@pytest.mark.parametrize("kind", ["gztar", "zip", "xztar"])
def test_truncated_archive_is_rejected(examples, tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "corpus", kind, examples, "csd")
    data = tmp_path.joinpath(archive).read_bytes()
    for length in (len(data) // 2, len(data) - 5):
        tmp_path.joinpath(archive).write_bytes(data[:length])
        with pytest.raises(ClweError, match="cut off"):
            list(read(archive))


def test_directory_with_corpus_files_yields_only_those(examples, tmp_path, caplog):
    shutil.copy(examples / "reviews.csv", tmp_path)
    (tmp_path / "README.txt").write_text("About these files")
    (tmp_path / "._reviews.csv").write_bytes(b"\0\5\26\7")
    assert len(list(read(tmp_path))) == 12
    shutil.copytree(examples / "csd" / "fr", tmp_path / "fr")
    with caplog.at_level(logging.INFO):
        assert len(list(read(tmp_path))) == 24
    assert "skipped 2 other files: README.txt, reviews.csv" in caplog.text


def test_read_assigns_only_a_stated_language(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("Guten Morgen\n")
    assert [next(records).lang for records in (read(path), read(f"fr={path}"), read(path, lang="DE"))] == [
        None,
        "fr",
        "de",
    ]


def test_source_language_overrides_the_language_filter(examples, tmp_path):
    (path := tmp_path / "lines.txt").write_text("Guten Morgen\n")
    assert [record.lang for record in read([f"de={path}", examples / "reviews.csv"], lang="fr")] == ["de"] + ["fr"] * 6


def test_ids_do_not_depend_on_position(tmp_path, monkeypatch):
    path = tmp_path / "lines.txt"
    path.write_text("a\nb\nc\nc\na\nc\n")
    original_ids = [record.id for record in read(path)]
    assert len(set(original_ids)) == 6
    path.write_text("new\na\nb\nc\nc\na\nc\n")
    monkeypatch.setattr(ids, "_MAX_IDS_IN_MEMORY", 2)
    assert [record.id for record in read(path)][1:] == original_ids


def test_invalid_file_leaves_the_earlier_output(clwe, examples, tmp_path):
    bad_path, output_path = tmp_path / "bad.jsonl", tmp_path / "out.csv"
    bad_path.write_text('{"text": "gut"}\n{"text": \n')
    output_path.write_text("earlier")
    result = clwe("convert", examples / "reviews.csv", bad_path, "-o", output_path)
    assert result.code == 1 and "bad.jsonl, line 2" in result.err
    assert output_path.read_text() == "earlier" and sorted(tmp_path.iterdir()) == [bad_path, output_path]


def test_skip_bad_lists_and_skips_a_file_entirely(clwe, examples, tmp_path):
    bad_path, output_path = tmp_path / "bad.jsonl", tmp_path / "out.csv"
    bad_path.write_text('{"text": "gut"}\n{"text": \n')
    result = clwe("convert", bad_path, examples / "reviews.csv", "-o", output_path, "--skip-bad")
    assert result.code == 0 and "bad.jsonl, line 2" in result.err
    assert list(read(output_path)) == list(read(examples / "reviews.csv"))


def test_missing_task_column_is_an_error(clwe, examples, tmp_path):
    result = clwe("convert", examples / "reviews.csv", "--task", "mood", "-o", tmp_path / "out.jsonl")
    assert result.code == 1 and "sentiment, shop" in result.err


def test_records_without_a_split_are_kept_with_a_warning(examples):
    with pytest.warns(ClweWarning, match="12 records belong to no split"):
        list(read(examples / "reviews.csv", split="test"))


@pytest.mark.parametrize("member", ["../a.csv", "/a.csv", "in/../../a.csv"])
def test_archive_member_outside_its_directory_is_rejected(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr(member, "text\na\n")
    with pytest.raises(ClweError, match="leaves the archive"):
        list(read(tmp_path / "t.zip"))


def test_decompression_ratio_is_limited(tmp_path):
    data = (b"a" * 9999 + b"\n") * 2000
    (tmp_path / "t.txt.gz").write_bytes(gzip.compress(data))
    for name in ("t.zip", "t.xlsx"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.txt", data)
    for name in ("t.txt.gz", "t.zip", "t.xlsx"):
        with pytest.raises(ClweError, match="over 200 times its size"):
            list(read(tmp_path / name))


def test_small_file_may_exceed_the_decompression_ratio(tmp_path):
    (tmp_path / "t.txt.gz").write_bytes(gzip.compress((b"a" * 9999 + b"\n") * 2))
    assert len(list(read(tmp_path / "t.txt.gz"))) == 2


@pytest.mark.parametrize("limit", [limits.MAX_TEXT_CHARACTERS, limits.MAX_LINE_BYTES])
def test_text_and_line_lengths_are_limited(tmp_path, limit):
    path = tmp_path / "t.csv"
    path.write_text("text\n" + "a" * 1_000_000)
    assert len(next(read(path)).text) == 1_000_000
    path.write_text("text\n" + "a" * (limit + 1))
    with pytest.raises(ClweError, match=f"t.csv.*limit of {limit:,}"):
        list(read(path))


def test_size_of_a_file_in_memory_is_limited(tmp_path):
    with (tmp_path / "t.TextGrid").open("wb") as file:
        file.truncate(limits.MAX_IN_MEMORY_FILE_BYTES + 1)
    with pytest.raises(ClweError, match="over the limit"):
        list(read(tmp_path / "t.TextGrid"))


def run_python(code, directory):
    return subprocess.run([sys.executable, "-c", code], cwd=directory, capture_output=True, text=True)


def test_converting_and_labelling_load_no_heavy_library(examples, tmp_path):
    code = (
        "import sys; from clwe_spacy.cli.main import main;"
        f"assert not main(['label', {str(examples / 'duel')!r}, '-o', 'out.csv']);"
        "print({'spacy', 'torch', 'numpy', 'polars', 'chardet'} & set(sys.modules))"
    )
    assert run_python(code, tmp_path).stdout == "set()\n"


@pytest.mark.parametrize("name", ["parsers", "labelling_rules"])
def test_module_that_shadows_a_package_is_reported(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("print('ran')")
    result = run_python("import clwe_spacy; clwe_spacy.read", tmp_path)
    assert f"ClweError: {tmp_path / name}.py: this shadows" in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("option", "message"), [("text_column", "Write columns={'text': 'x'}"), ("langauge", "options.* lang, split")]
)
def test_unknown_option_error_names_the_valid_form(examples, option, message):
    for function, source in ((read, examples / "reviews.csv"), (label, examples / "duel"), (inspect, [Record("a")])):
        with pytest.raises(ClweError, match=f"no option '{option}'.*{message}"):
            function(source, **{option: "x"})


@pytest.mark.parametrize(
    "suffix", ["xlsx", "parquet", "arrow", "spacy", "json", "xml", "eml", "zip", "tar.gz", "csv.gz"]
)
def test_file_in_another_format_than_its_extension_is_rejected(tmp_path, suffix):
    (tmp_path / f"t.{suffix}").write_text("just some words, long enough to be looked at\n")
    with pytest.raises(ClweError, match=f"t.{suffix}"):
        list(read(tmp_path / f"t.{suffix}"))
