import zipfile

import pytest

from clwe_spacy import ClweError, ClweWarning, Record, label, read, read_textgrid, write

TIERS = {
    "A-utts": [(0, 2, 'der "Hund" kocht heute'), (2, 4, ""), (4, 100, "wir decken den Tisch")],
    "B-utts": [(0, 2, ""), (2, 3, "<laughter/>"), (3, 100, "")],
    "Notes": [(1.5, " laut\n")],
}


@pytest.fixture
def source(textgrid):
    return textgrid(TIERS, "de/talk.TextGrid")


@pytest.fixture
def edited(source, tmp_path):
    """A labelled copy of `source` whose second label was changed in Praat."""
    praat = pytest.importorskip("parselmouth")
    path = tmp_path / "edited.TextGrid"
    write(label(source), path)
    grid = praat.read(str(path))
    assert praat.praat.call(grid, "Get tier name", 4) == "A-humour"
    praat.praat.call(grid, "Set interval text", 4, 3, "humorous")
    grid.save(str(path))
    return path


def list_decisions(records):
    return [(record.id, record.labels["humour"], record.rules["humour"]) for record in records]


def test_write_keeps_original_tiers_and_adds_labels(source, tmp_path, in_praat):
    write(label(source), tmp_path / "out.TextGrid")
    tiers = in_praat(tmp_path / "out.TextGrid")
    assert tiers[:3] == in_praat(source)
    assert dict(tiers)["A-humour"] == [(0, 2, "humorous"), (2, 4, ""), (4, 100, "non-humorous")]
    assert list_decisions(r for r in read(tmp_path / "out.TextGrid") if r.labels) == list_decisions(label(source))


@pytest.mark.parametrize("rules", ["thesis", "timed"])
def test_label_edited_in_praat_is_correction(source, edited, rules):
    for records in (label(edited, rules), label(source, rules, corrections=edited)):
        first, second = list_decisions(records)
        assert second == ("de/talk/A/4.000", "humorous", "correction")
        assert first[2] != "correction"


def test_rewrite_replaces_generated_tiers_and_keeps_correction(edited, tmp_path):
    second_run = tmp_path / "again.TextGrid"
    write(label(edited, "timed"), second_run)
    assert [t.name for t in read_textgrid(second_run).tiers] == [t.name for t in read_textgrid(edited).tiers]
    assert list_decisions(label(second_run))[1][1:] == ("humorous", "correction")


def test_inserted_interval_does_not_shift_correction(textgrid, edited):
    early = [(0, 2, "der Hund kocht"), (2, 3.5, ""), (3.5, 4, "neu"), (4, 100, "wir decken den Tisch")]
    source = textgrid(TIERS | {"A-utts": early}, "de/talk.TextGrid")
    assert [r.text for r in label(source, corrections=edited) if r.is_given("humour")] == [early[3][2]]

    divided = [*TIERS["A-utts"][:2], (4, 6, "wir decken"), (6, 100, "den Tisch")]
    source = textgrid(TIERS | {"A-utts": divided}, "de/talk.TextGrid")
    with pytest.warns(ClweWarning, match="de/talk/A/4.000.*the text is now 'wir decken'"):
        assert not any(record.is_given("humour") for record in label(source, corrections=edited))


def test_correction_for_edited_transcript_is_not_applied(edited):
    text = edited.read_bytes().decode("ascii").replace('"wir decken den Tisch"', '"etwas anderes"')
    edited.write_text(text)
    with pytest.warns(ClweWarning, match="tier A-humour, 4.000 s: humorous, for 'wir decken den Tisch'"):
        assert list_decisions(label(edited))[1][1:] == ("non-humorous", "no-laughter")


def test_directory_output_has_one_textgrid_per_input(clwe, examples, tmp_path):
    assert clwe("label", examples / "duel", "-o", tmp_path / "out", "--format", "textgrid").code == 0
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == ["appart", "douane", "film", "wg"]
    assert sorted(list_decisions(label(tmp_path / "out"))) == sorted(list_decisions(label(examples / "duel")))
    assert "--format textgrid" in clwe("label", examples / "duel", "-o", tmp_path / "all.TextGrid").err


def test_output_never_replaces_input(clwe, source, tmp_path):
    before = source.read_bytes()
    write(label(source), tmp_path / "labelled.jsonl")
    for origin in (source, source.parent, tmp_path / "labelled.jsonl"):
        assert "replace the input" in clwe("label", origin, "-o", source.parent, "--format", "textgrid").err
        assert "replace the input" in clwe("label", origin, "-o", source).err
    assert source.read_bytes() == before and list(source.parent.iterdir()) == [source]


def test_write_handles_archived_or_deleted_source(source, tmp_path):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as archive:
        archive.write(source, "de/talk.TextGrid")
    records, out = list(label(tmp_path / "corpus.zip")), tmp_path / "out.TextGrid"
    write(records, out)
    assert "Notes" in [tier.name for tier in read_textgrid(out).tiers]
    (tmp_path / "corpus.zip").unlink()
    with pytest.warns(ClweWarning, match="not its other tiers"):
        write(records, out)
    assert list_decisions(label(out)) == list_decisions(records)


def test_write_rejects_records_without_times(tmp_path):
    with pytest.raises(ClweError, match="speaker, start and end"):
        write([Record("Hallo")], tmp_path / "out.TextGrid")


@pytest.fixture
def write_edited_copy(clwe, source, tmp_path):
    """Return a function that labels `source` into a directory and applies (old, new) replacements to the file."""

    def make(name, *edits):
        assert clwe("label", source, "-o", tmp_path / name, "--format", "textgrid").code == 0
        path = tmp_path / name / source.name
        text = path.read_text(encoding="utf-8")
        for old, new in edits:
            assert old in text
            text = text.replace(old, new, 1)
        path.write_text(text, encoding="utf-8")
        return path.parent

    return make


SECOND_LABEL_EDIT = ('"non-humorous"', '"humorous"')


def test_corrections_from_two_directories_merge_and_report_conflicts(clwe, source, write_edited_copy, tmp_path):
    anna, ben = (
        write_edited_copy("raters/anna", SECOND_LABEL_EDIT),
        write_edited_copy("raters/ben", ('"humorous"', '"non-humorous"')),
    )
    for corrections in ([anna, ben], tmp_path / "raters"):
        actual = [decision[1:] for decision in list_decisions(label(source, corrections=corrections))]
        assert actual == [("non-humorous", "correction"), ("humorous", "correction")]
    chris = write_edited_copy("chris", ('"non-humorous"', '"irony"'))
    result = clwe("label", source, "--corrections", anna, "--corrections", chris, "-o", "-")
    assert "1 label has corrections that conflict" in result.err and f"humorous in {anna}" in result.err


def test_correction_follows_moved_boundary(textgrid, write_edited_copy, tmp_path):
    directory = write_edited_copy("anna", SECOND_LABEL_EDIT)
    (tmp_path / "fixes.csv").write_text("id,label,text\nde/talk/A/4.000,humorous,wir decken den Tisch\n")
    moved = [(0, 2, "wir decken den Tisch"), (4.03, 100, "wir decken den Tisch")]
    source = textgrid(TIERS | {"A-utts": moved}, "de/talk.TextGrid")
    for corrections in (directory, tmp_path / "fixes.csv"):
        assert [r.start for r in label(source, corrections=corrections) if r.is_given("humour")] == [4.03]
    other = textgrid(TIERS | {"A-utts": moved}, "de/other.TextGrid")
    with pytest.warns(ClweWarning, match="no record has this id"):
        assert not any(record.is_given("humour") for record in label(other, corrections=directory))


def test_unapplied_tier_correction_is_counted(clwe, textgrid, source, write_edited_copy):
    directory = write_edited_copy(
        "anna", SECOND_LABEL_EDIT, ('"wir decken den Tisch"', '"anders"'), ('"humorous"', '""')
    )
    assert "corrections: 1 applied, 1 not" in clwe("label", source, "--corrections", directory, "-o", "-").err
    changed = textgrid(TIERS | {"A-utts": [(4, 100, "anders")]}, "de/talk.TextGrid")
    assert "corrections: 0 applied, 2 not" in clwe("label", changed, "--corrections", directory, "-o", "-").err


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (SECOND_LABEL_EDIT, "corrected here would be lost"),
        (('"humorous"', '""'), "corrected here would be lost"),
        (("kocht heute", "kocht morgen"), "transcript has been edited"),
        (('"clwe"', '"mine"'), "not a file that clwe wrote"),
    ],
)
def test_relabelling_refuses_to_overwrite_edits(clwe, source, write_edited_copy, edit, message):
    path = write_edited_copy("grids", edit) / source.name
    before = path.read_bytes()
    assert message in clwe("label", source, "-o", path.parent, "--format", "textgrid").err
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_relabelling_replaces_output_without_lost_edits(clwe, textgrid, write_edited_copy):
    directory = write_edited_copy("grids")
    source = textgrid(TIERS | {"Notes": [(1.5, "leise")]}, "de/talk.TextGrid")
    second_run = "label", source, "-o", directory, "--format", "textgrid"
    assert (
        clwe(*second_run, "--rules", "timed", "--corrections", write_edited_copy("anna", SECOND_LABEL_EDIT)).code == 0
    )
    assert list_decisions(r for r in read(directory) if r.labels)[1][1:] == ("humorous", "correction")
    assert "would be lost" in clwe(*second_run).err


def test_rater_tier_acts_as_corrections(textgrid, source):
    rated = textgrid(TIERS | {"Humor": [(4.1, 99, "Humorous")]}, "anna/talk.TextGrid")
    assert list_decisions(label(source, corrections=rated))[1][1:] == ("humorous", "correction")
