"""Several review pages in one browser profile: rounds, raters, adjudication and earlier releases."""

import json

import pytest
from review_records import MOOD_OPTIONS, make_records, make_row

from clwe_spacy import Record, compare

PAGE_NAMES = pytest.mark.parametrize("name", ["page.html", "other.html"], ids=["same path", "other path"])


def make_rows(*labels):
    return [make_row(index, label) for index, label in enumerate(labels)]


def get_saved_labels(tab):
    return {row["id"]: row["label"] for row in tab.save_corrections()}


def fill_storage(tab, items):
    tab.evaluate("(items) => Object.entries(items).forEach((item) => localStorage.setItem(...item))", items)
    tab.reload()


@PAGE_NAMES
def test_undone_decisions_do_not_remove_a_later_rounds_corrections(open_review, name):
    open_review(make_records(3), **MOOD_OPTIONS).press("11uu")
    rows = make_rows("bad", "bad", "good")
    assert open_review(make_records(3), name, corrections=rows, **MOOD_OPTIONS).save_corrections() == rows


def test_cleared_correction_does_not_remove_a_later_rounds_correction(open_review):
    open_review(make_records(2), corrections=make_rows("bad"), **MOOD_OPTIONS).press("x")
    rows = make_rows("bad", "good")
    assert open_review(make_records(2), corrections=rows, **MOOD_OPTIONS).save_corrections() == rows


def test_pages_of_two_raters_keep_separate_decisions(open_review):
    anna = open_review(make_records(3), "anna.html", **MOOD_OPTIONS)
    anna.press("11")
    ben = open_review(make_records(3), "ben.html", **MOOD_OPTIONS)
    ben.press("2")
    anna.reload()
    assert get_saved_labels(ben) == {"0": "bad"}
    assert get_saved_labels(anna) == {"0": "good", "1": "good"}


def test_new_rater_starts_empty_only_after_a_save(open_review):
    tab = open_review(make_records(3), **MOOD_OPTIONS)
    tab.press("11")
    tab.click("#new-rater")
    assert "2 decisions not saved" in tab.get_text("#notice")
    tab.save_corrections()
    with tab.page.expect_navigation():
        tab.click("#new-rater")
    assert "0 reviewed" in tab.get_text("#progress") and not tab.get_text("#recovery")


@PAGE_NAMES
def test_adjudication_excludes_the_adjudicators_own_votes(open_review, name):
    tab = open_review(make_records(3), **MOOD_OPTIONS)
    tab.press("111")
    votes = [tab.save_corrections(), make_rows("bad", "good", "bad"), make_rows("bad", "good")]
    tab.press("HOME", "c", "c", "j2")  # unsaved
    tab = open_review(compare(*votes).majority(), name)
    tab.select_filter("show", "raters disagree")
    assert tab.get_ids() == ["0", "2"] and tab.get_texts(".label") == ["bad", "no label"]
    assert tab.get_texts(".disputed") == ["⚑ raters disagree"] * 2
    tab.press("j1")
    assert get_saved_labels(tab) == {"2": "bad"}


def test_unsaved_decisions_survive_a_page_rebuilt_from_another_file(open_review, tmp_path):
    (tmp_path / "v1.csv").write_text("id,text,mood\na,one,good\nb,two,good\n")
    (tmp_path / "v2.csv").write_text("id,text,mood\nc,new,good\nb,two,\na,one,good\n")
    open_review(tmp_path / "v1.csv", **MOOD_OPTIONS).press("22")
    assert get_saved_labels(open_review(tmp_path / "v2.csv", **MOOD_OPTIONS)) == {"a": "bad", "b": "bad"}


def test_saved_decision_is_offered_and_not_applied_after_the_source_label_changed(open_review):
    options = {"task": "mood", "labels": ["good", "bad", "mixed"]}
    tab = open_review([Record("one", "a", labels={"mood": "good"})], **options)
    tab.press("2")
    tab.save_corrections()
    tab = open_review([Record("one", "a", labels={"mood": "mixed"})], **options)
    assert tab.get_text(".label") == "mixed" and "an earlier version of this page" in tab.get_text("#recovery")


def test_unsaved_decisions_of_a_renamed_page_can_be_added(open_review):
    open_review(make_records(3), **MOOD_OPTIONS).press("12")
    tab = open_review(make_records(3), "renamed.html", **MOOD_OPTIONS)
    assert "2 decisions on these records (2 unsaved) from page.html" in tab.get_text("#recovery")
    tab.click("#recovery .add")
    tab.reload()
    assert not tab.get_text("#recovery") and get_saved_labels(tab) == {"0": "good", "1": "bad"}


def test_decisions_of_release_0_2_are_offered_until_added_or_ignored(open_review, stored_directory):
    source = stored_directory / "inbox.csv"
    tab = open_review(source, task="topic")
    fill_storage(tab, json.loads((stored_directory / "local-storage.json").read_text()))
    assert "0 reviewed" in tab.get_text("#progress") and "2 decisions" in tab.get_text("#recovery")
    tab.click("#recovery .ignore")
    tab.reload()
    assert not tab.get_text("#recovery")
    correction = {"id": "m3", "task": "topic", "label": "delivery"}  # the stored decision on m3 was undone
    tab = open_review(source, "other.html", task="topic", corrections=[correction])
    tab.click("#recovery .add")
    assert get_saved_labels(tab) == {"m1": "payment", "m2": "payment", "m3": "delivery"}


def test_decisions_of_release_0_1_can_be_added(open_review):
    tab = open_review(make_records(2), **MOOD_OPTIONS)
    fill_storage(tab, {f'clwe-review:{"0f" * 10}:["mood","1","Text 1"]': '"bad"'})
    tab.click("#recovery .add")
    assert get_saved_labels(tab) == {"1": "bad"}
