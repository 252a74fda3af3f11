"""Persistence of the review page's decisions across reloads, rebuilds, tabs, loaded files and rounds."""

import csv
import json
import shlex
from pathlib import Path

import pytest
from review_records import MOOD_OPTIONS, make_records, make_row

from clwe_spacy import Record, label, read, review, write


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def save_and_apply(clwe, tmp_path, monkeypatch):
    """Save, run the command that the page then shows, and read what it writes."""
    monkeypatch.chdir(tmp_path)

    def run_displayed_command(tab):
        tab.save_corrections(tmp_path / "corrections.jsonl")
        program, *arguments = shlex.split(tab.get_text("#notice code"))
        assert program == "clwe" and clwe(*arguments).code == 0
        return list(read(arguments[-1]))

    return run_displayed_command


@pytest.mark.parametrize("is_labelled", [False, True], ids=["rules given", "labelled before"])
def test_shown_command_changes_only_decided_records(is_labelled, clwe, open_tab, save_and_apply, examples):
    source = [examples / "praat" / "repas.TextGrid", "--speaker-tier", "Marie", "--speaker-tier", "Tom"]
    source += ["--lang", "fr", "--laughter-mark", "[rire]", "--rules", "timed", "--set", "max_gap=0.1"]
    assert clwe("label", *source, "-o", "corrected.jsonl").code == 0
    original_records = list(read("corrected.jsonl"))
    assert (
        clwe("review", *(["corrected.jsonl", "--task", "humour"] if is_labelled else source), "-o", "p.html").code == 0
    )
    tab = open_tab(Path("p.html").resolve())
    tab.press("jcjcujjc")
    tab.reload()
    assert "2 reviewed" in tab.get_text("#progress") and "✎ was" in tab.get_texts("article")[1]
    pairs = list(zip(original_records, save_and_apply(tab), strict=True))
    assert [index for index, (old, new) in enumerate(pairs) if old != new] == [1, 4]
    assert all(old.labels != new.labels for old, new in (pairs[1], pairs[4]))


@pytest.mark.parametrize("is_labelled", [False, True], ids=["transcript", "labelled before"])
def test_merged_answer_can_be_split_off(is_labelled, clwe, open_tab, save_and_apply, examples):
    source = examples / "duel" / "de"
    original_records = list(label(source))
    host = next(record for record in original_records if record.rules["humour"] == "short-laughing-answer")
    assert clwe("label", source, "-o", "labelled.jsonl").code == 0
    assert clwe("review", "labelled.jsonl" if is_labelled else source, "-o", "p.html").code == 0
    tab = open_tab(Path("p.html").resolve())
    tab.select_filter("rule", "short-laughing-answer")
    assert "merged into this record" in tab.get_text(".current .merged")
    tab.press("m")
    assert tab.get_current_id() == host.cause["id"] and "split off" in tab.get_text(".current")
    tab.press("x")
    assert tab.get_current_id() == host.id and tab.get_text(".current .merged")
    tab.press("m2")
    corrected_records = {record.id: record for record in save_and_apply(tab)}
    assert len(corrected_records) == len(original_records) + 1 and corrected_records[host.id].text == host.own_text
    assert corrected_records[host.cause["id"]].labels == {"humour": "non-humorous"}


@pytest.mark.filterwarnings("ignore:.*correction")
def test_second_round_saves_the_corrections_of_the_first(open_review, tmp_path):
    records = [Record(record.text, record.id, labels={"mood": "good"}) for record in make_records(4)]
    earlier_rows = [make_row(0, "bad"), make_row(1, "bad"), make_row(9, "good"), make_row(0, "big", task="size")]
    tab = open_review(records, task="mood", corrections=write_jsonl(tmp_path / "first.jsonl", earlier_rows))
    assert "2 reviewed" in tab.get_text("#progress") and "was good" in tab.get_text("article")
    tab.press("jj1")
    assert tab.save_corrections() == [*earlier_rows[:2], make_row(2, "bad"), *earlier_rows[2:]]
    tab.press("HOME", "x")
    tab.reload()
    assert tab.get_text(".current .label") == "good" and tab.save_corrections()[0] == earlier_rows[1]


def test_newer_of_stored_decision_and_correction_applies(open_review, tmp_path):
    tab = open_review(make_records(2), **MOOD_OPTIONS)
    tab.press("11")
    tab.save_corrections()
    tab.press("2")
    edited_file = write_jsonl(tmp_path / "edited.jsonl", [make_row(0, "bad"), make_row(1, "good")])
    assert open_review(make_records(2), corrections=edited_file, **MOOD_OPTIONS).save_corrections() == [
        make_row(0, "bad"),
        make_row(1, "bad"),
    ]


def test_decisions_are_keyed_by_text_and_task(open_review):
    records = make_records(3)
    tab = open_review(records, **MOOD_OPTIONS)
    tab.press("121")
    tab.close()
    other_tab = open_review(records, task="size", labels=["good", "small"])
    other_tab.press("2")
    assert [row["task"] for row in other_tab.save_corrections()] == ["size"]
    records[1].text = "Text one"
    tab = open_review(records, **MOOD_OPTIONS)
    assert "2 reviewed" in tab.get_text("#progress") and tab.save_corrections() == [
        make_row(0, "good"),
        make_row(2, "good"),
    ]
    assert "Text" not in tab.evaluate("JSON.stringify(localStorage)")


def test_undo_after_reload_skips_decisions_changed_in_another_tab(open_review):
    first_tab = open_review(make_records(4), **MOOD_OPTIONS)
    first_tab.press("111")
    second_tab = open_review(make_records(4), **MOOD_OPTIONS)
    second_tab.press("HOME", "j2")
    first_tab.wait_for_text("article[data-id='1']", "bad")
    first_tab.reload()
    first_tab.press("uu")
    assert "another tab" in first_tab.get_text("#notice")
    assert first_tab.save_corrections() == [make_row(0, "good"), make_row(1, "bad")]
    first_tab.press("x")
    second_tab.wait_for_text("#progress", "1 reviewed")


def test_load_reports_conflicts_and_invalid_rows(open_review, examples, tmp_path):
    tab = open_review(make_records(5), **MOOD_OPTIONS)
    tab.press("1")
    invalid_rows = [
        make_row(2, "great"),
        make_row(3, "good", task="mode"),
        make_row(4, "good") | {"text": "Other"},
        make_row(2, ["good", "bad"]),
    ]
    notice = tab.load_corrections(
        write_jsonl(tmp_path / "theirs.jsonl", [make_row(0, "bad"), make_row(1, "Bad", task="Mood"), *invalid_rows])
    )
    assert "Loaded 1 decision." in notice and "1 conflict: 0 (here good, loaded bad)" in notice
    assert all(f"keep that file: {name}" in notice for name in ("great", "mode", "4"))
    tab.click("#notice button")
    assert tab.save_corrections() == [make_row(0, "bad"), make_row(1, "bad")]
    tab.press("u")
    assert "Nothing was loaded" in tab.load_corrections(examples / "reviews.csv")
    assert tab.save_corrections() == [make_row(0, "good"), make_row(1, "bad")]


def test_full_storage_warns_and_keeps_decisions_in_memory(open_review, tmp_path):
    tab = open_review(make_records(3), **MOOD_OPTIONS)
    tab.evaluate("""for (let size = 2 ** 22, count = 0; size >= 1; count++) {
        try { localStorage.setItem(count, "x".repeat(size)); } catch { size /= 2; } }""")
    assert "Loaded 2" in tab.load_corrections(
        write_jsonl(tmp_path / "theirs.jsonl", [make_row(1, "bad"), make_row(2, "bad")])
    )
    tab.press("1")
    assert "cannot keep your work" in tab.get_text("#warning") and len(tab.save_corrections()) == 3


def test_page_written_from_python_shows_a_python_call(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(examples)
    review("duel", tmp_path / "page.html", rules="timed", lang="de")
    data = (
        (tmp_path / "page.html").read_text(encoding="utf-8").split('type="application/json">')[1].split("</script>")[0]
    )
    assert json.loads(data)["command"] == (
        "clwe_spacy.label('duel', rules='timed', lang='de', corrections='corrections.jsonl')"
    )


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_load_accepts_a_delimited_table(open_review, tmp_path, delimiter):
    records = [Record('He said "no",\nthen; left', "a"), Record("Fine", "b"), Record("Open", "c")]
    rows = [("ID", "task", "label", "text"), ("a", "mood", "bad", records[0].text), ("b", "", "Good", "")]
    with (tmp_path / "fixes.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter).writerows([*rows, ("c", "mood", "", "Open")])
    tab = open_review(records, **MOOD_OPTIONS)
    assert tab.load_corrections(tmp_path / "fixes.csv") == "Loaded 2 decisions."
    assert [(row["id"], row["label"]) for row in tab.save_corrections()] == [("a", "bad"), ("b", "good")]


def test_load_takes_only_the_edits_of_a_labelled_table(open_review, examples, tmp_path):
    source, table = examples / "duel" / "de", tmp_path / "labelled.csv"
    write(label(source), table)
    table.write_bytes(table.read_bytes().replace(b"non-humorous", b"humorous", 1))
    tab = open_review(source)
    assert tab.load_corrections(table) == "Loaded 1 decision."
    assert [(row["id"], row["label"]) for row in tab.save_corrections()] == [("de/film/A/0.500", "humorous")]


def test_split_answer_stays_under_a_filter_and_merges_again_in_a_second_round(open_review, examples):
    source = examples / "duel" / "de"
    tab = open_review(source)
    tab.select_filter("rule", "short-laughing-answer")
    tab.press("m")
    answer_id = tab.get_current_id()
    tab.reload()
    assert tab.get_current_id() == answer_id
    tab = open_review(source, "second.html", corrections=tab.save_corrections())
    tab.click(f"article[data-id='{answer_id}'] .text")
    tab.press("x")
    assert tab.get_text(".current .merged") and tab.save_corrections() == []


@pytest.mark.parametrize("header", ["dialogue,speaker,text", "room,speaker,text"])
def test_review_labels_a_dialogue_table_with_laughter_marks(header, clwe, open_tab, save_and_apply, tmp_path):
    (tmp_path / "talk.csv").write_text(f"{header}\nd,A,my cat answers the door\nd,B,[laughs]\nd,A,anyway it rains\n")
    assert clwe("review", "talk.csv", "-o", "page.html").code == 0
    tab = open_tab(tmp_path / "page.html")
    assert tab.get_texts(".label") == ["humorous", "non-humorous"]
    tab.press("jc")
    assert [record.rules["humour"] for record in save_and_apply(tab)] == ["answered-by-laughter", "correction"]


@pytest.fixture
def moved_laugh(open_review, examples):
    """A tab in which the first laugh was given to the previous utterance, with the donor and the recipient."""
    records = list(label(examples / "duel" / "de"))
    index = next(index for index, record in enumerate(records) if record.rules["humour"] == "answered-by-laughter")
    tab = open_review(examples / "duel" / "de")
    tab.press("j" * index + "gkg")
    return tab, records[index], records[index - 1]


def test_moved_laugh_becomes_the_cause_of_its_recipient(moved_laugh, examples):
    tab, donor, recipient = moved_laugh
    tab.reload()
    assert "moved laugh" in tab.get_text(".current .label-line")
    records = {record.id: record for record in label(examples / "duel" / "de", corrections=tab.save_corrections())}
    assert (records[donor.id].labels["humour"], records[donor.id].cause) == ("non-humorous", None)
    assert (records[recipient.id].labels["humour"], records[recipient.id].cause) == ("humorous", donor.cause)


def test_moved_laugh_is_undone_in_one_step(moved_laugh):
    tab, *_ = moved_laugh
    assert "2 reviewed" in tab.get_text("#progress")
    tab.press("u")
    assert tab.save_corrections() == []


def test_moved_laugh_survives_a_second_round(moved_laugh, open_review, examples):
    rows = moved_laugh[0].save_corrections()
    tab = open_review(examples / "duel" / "de", "second.html", corrections=rows)
    assert tab.save_corrections() == rows and "moved laugh" in tab.get_text("main")
