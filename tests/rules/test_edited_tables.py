"""An edit of a labelled file wins over the copies of texts and speakers in `meta`."""

import csv
import json
from pathlib import Path

import pytest

from clwe_spacy import Record, label, read, write
from clwe_spacy.core.errors import ClweWarning

NAMES = Path(__file__).parents[1] / "cases" / "talk" / "names.csv"
PSEUDONYMS = {"Zorblat": "Person One", "Alpha": "P1", "Beta": "P2"}


def pseudonymise(value):
    for name, pseudonym in PSEUDONYMS.items():
        value = value.replace(name, pseudonym)
    return value


def edit_columns(path, columns):
    """Pseudonymise `columns` of a CSV or JSON Lines file, as a user would, and leave the rest as it is."""
    if path.suffix == ".jsonl":
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for fields in (*rows, *(row["meta"] for row in rows)):
            fields |= {key: pseudonymise(fields[key]) for key in columns if key in fields}
        path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {key: pseudonymise(row[key]) for key in columns if key in row} for row in rows)


@pytest.fixture
def source(tmp_path):
    """The reported case, with the name also in a merged answer and in laughter marks, and Beta visible in one row."""
    path = tmp_path / "talk.csv"
    rows = (
        "d,Beta,20,22,[Zorblat laughs] we saw Zorblat there\nd,Alpha,30,32,who paid\nd,Beta,32.1,33,[laughs] Zorblat\n"
    )
    path.write_text(NAMES.read_text(encoding="utf-8") + rows, encoding="utf-8")
    return path


def test_relabelling_keeps_the_edits_of_the_reported_case(tmp_path):
    write(label(NAMES), tmp_path / "a.csv")
    edit_columns(tmp_path / "a.csv", ["text", "speaker"])
    with pytest.warns(ClweWarning, match="are read as unnamed-1"):
        relabelled = list(label(tmp_path / "a.csv", "timed"))
    assert [(record.speaker, record.text) for record in relabelled] == [
        ("P1", "Person One sold the sofa"),
        ("unnamed-1", "no way"),  # no row shows this speaker, so the user could not rename it
        ("P1", "Person One kept the lamp"),
        ("P1", "Person One is late"),
    ]


@pytest.mark.parametrize("columns", [["text", "speaker"], ["text", "own_text", "speaker", "id"]])
@pytest.mark.parametrize("input_suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("output_suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("rules", ["timed", "thesis", None])
def test_output_has_no_replaced_name(source, tmp_path, columns, input_suffix, output_suffix, rules):
    edited, output = tmp_path / f"edited{input_suffix}", tmp_path / f"output{output_suffix}"
    write(label(source), edited)
    edit_columns(edited, columns)
    write(label(edited, rules) if rules else read(edited), output)
    content = output.read_text(encoding="utf-8")
    assert [name for name in PSEUDONYMS if name in content] == []
    assert all(pseudonym in content for pseudonym in PSEUDONYMS.values())


@pytest.mark.parametrize("rules", ["timed", "thesis"])
def test_editing_before_or_after_labelling_gives_the_same_records(source, tmp_path, rules):
    write(label(source), tmp_path / "edited.csv")
    edit_columns(tmp_path / "edited.csv", ["text", "speaker"])
    edit_columns(source, ["text", "speaker"])
    actual, expected = (
        [(record.id, record.speaker, record.text, record.labels, record.cause) for record in label(path, rules)]
        for path in (tmp_path / "edited.csv", source)
    )
    assert actual == expected


def test_relabelling_does_not_restore_a_deleted_answer():
    records = list(label(NAMES))
    records[0].text = "Zorblat sold the sofa"
    assert "no way" not in json.dumps([record.to_dict() for record in label(records, "timed")])


def test_reassigning_one_utterance_renames_no_other(source):
    records = list(label(source))
    records[2].speaker = "Beta"
    relabelled = list(label(records))
    assert [record.speaker for record in relabelled] == ["Alpha", "Alpha", "Beta", "Beta", "Alpha"]
    assert [record.id for record in relabelled] == [record.id for record in records]


def test_a_deleted_column_is_not_restored_from_parts():
    rows = [("A", 0, "so it fell"), ("B", 1, "[laughs] no way")]
    meta = [
        {"dialogue": "d", "speaker": speaker, "start": start, "end": start + 1, "town": "Ys"}
        for speaker, start, _ in rows
    ]
    (record,) = label([Record(text, meta=fields) for (_, _, text), fields in zip(rows, meta, strict=True)])
    del record.meta["town"]
    assert [result.meta.get("town") for result in label([record], "timed")] == [None, None]


def test_textgrid_output_does_not_copy_the_unedited_transcript(source, tmp_path):
    write(read(source), tmp_path / "source.TextGrid")
    write(label(tmp_path / "source.TextGrid"), tmp_path / "edited.csv")
    edit_columns(tmp_path / "edited.csv", ["text", "speaker"])
    with pytest.warns(ClweWarning, match="were edited"):
        write(label(tmp_path / "edited.csv"), tmp_path / "output.TextGrid")
    content = (tmp_path / "output.TextGrid").read_text(encoding="utf-8")
    assert [name for name in PSEUDONYMS if name in content] == []
    assert "Person One sold the sofa" in content


def test_renamed_speaker_keeps_laugh_that_mark_attributes_to_them(cases):
    records = list(label(cases / "reported/talk/named-laugher.csv", "elicited"))
    for record in records:
        record.speaker = {"A": "P1", "B": "P2"}[record.speaker]
    joke = next(label(records, "elicited"))
    assert (joke.cause["speaker"], joke.raw) == ("P2", "my cat pays the rent [rire de P2]")
