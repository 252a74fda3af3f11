"""`clwe teach` in real browsers."""

from threading import Event

import pytest
from browsers import wait_until
from teach_client import SUBJECTS, read_saved_labels

from clwe_spacy import Record, audit, read, write
from clwe_spacy.reviewing.label_store import LabelDirectory


def test_model_proposes_labels_and_shows_its_accuracy(start_server, open_tab, examples, tmp_path):
    gold_labels = {
        record.id: record.labels.pop("subject") for record in read(examples / "inbox-labelled.csv", task="subject")
    }
    tab = open_tab(start_server(examples / "inbox-labelled.csv", task="topic").address)
    decisions = {}
    for _ in range(15):
        record_id = tab.get_current_id()
        decisions[record_id] = gold_labels[record_id]
        tab.press(str(SUBJECTS.index(gold_labels[record_id]) + 1))
    tab.wait_for_text("#progress", "15 reviewed")
    tab.wait_for_text("#curve", "15 labels")
    assert len(decisions) == 15 and list(decisions) != sorted(decisions) and "95% interval" in tab.get_text("#accuracy")
    assert "leave-one-out on 15 labels" in tab.get_text("#method")
    proposals = dict(zip(tab.get_ids()[-15:], tab.get_texts(".model")[-15:], strict=True))
    assert sum(gold_labels[record_id] in proposal for record_id, proposal in proposals.items()) >= 11
    decisions[tab.get_current_id()] = tab.get_text(".current .proposed").split()[1]
    tab.press("a")
    tab.wait_for_text("#progress", "16 reviewed")
    tab.wait_for_text("#method", "Not counted: 1 accepted proposal")
    assert {record.id: record.labels["topic"] for record in read(tmp_path / "labels")} == decisions


def test_decisions_are_pending_until_written(start_server, open_tab, tmp_path, monkeypatch):
    tab, released, write = open_tab(start_server().address), Event(), LabelDirectory.write_records
    monkeypatch.setattr(LabelDirectory, "write_records", lambda *arguments: released.wait(30) and write(*arguments))
    first_ids = tab.get_ids()[:2]
    tab.press("123u")
    assert tab.get_texts(".saving") == ["saving…"] * 3 and "0 reviewed" in tab.get_text("#progress")
    released.set()
    wait_until(lambda: not tab.get_texts(".saving"))
    assert read_saved_labels(tmp_path) == dict(zip(first_ids, SUBJECTS, strict=False)) and "2 reviewed" in tab.get_text(
        "#progress"
    )


def test_stopped_server_shows_a_warning_and_a_restart_resumes(start_server, open_tab):
    server = start_server()
    tab = open_tab(server.address)
    first_id, second_id = tab.get_ids()[:2]
    tab.press("fdeli", "ENTER")
    tab.wait_for_text("#progress", "1 reviewed")
    server.close()
    tab.press("2")
    tab.wait_for_text("#warning", "was not saved")
    assert tab.get_current_id() == second_id and "1 reviewed" in tab.get_text("#progress")
    tab = open_tab(start_server().address)
    assert tab.get_ids()[0] == first_id != tab.get_current_id() and "1 reviewed" in tab.get_text("#progress")


def test_two_tabs_share_decisions_and_undo_survives_a_reload(start_server, open_tab, tmp_path):
    address = start_server().address
    first_tab = open_tab(address)
    record_id = first_tab.get_current_id()
    first_tab.press("11")
    first_tab.wait_for_text("#progress", "2 reviewed")
    second_tab = open_tab(address)
    second_tab.press("HOME", "2")
    first_tab.wait_for_text(f"article[data-id='{record_id}'] .label", "payment")
    first_tab.reload()
    first_tab.press("uu")
    first_tab.wait_for_text("#progress", "1 reviewed")
    assert read_saved_labels(tmp_path) == {record_id: "payment"}


def test_semantic_search_finds_texts_by_query_and_by_record(start_server, open_tab):
    tab = open_tab(start_server().address)
    tab.select_filter("match", "meaning")
    tab.press("/I forgot my password", "ENTER")
    wait_until(lambda: {"m02", "m06"} < set(tab.get_ids()[:4]))
    tab.press("END")
    last_id = tab.get_current_id()
    tab.press("n")
    wait_until(lambda: tab.get_ids()[0] == last_id)
    tab.press("/", "DELETE")
    wait_until(lambda: tab.get_ids()[0] != last_id)


def test_served_recording_plays(start_server, open_tab, recorded_transcript):
    tab = open_tab(start_server(recorded_transcript, task="humour", labels=[]).address)
    tab.select_filter("order", "as in the data")
    tab.press("HOME", "jjp")
    wait_until(lambda: tab.evaluate("player.readyState > 0 && player.currentTime > 0"))
    assert tab.evaluate("player.currentTime") >= list(read(recorded_transcript))[2].start - 0.01


def test_review_page_shows_the_predictions_of_an_audit(open_review, examples, tmp_path):
    write(audit(examples / "inbox-labelled.csv", "subject"), tmp_path / "doubtful.csv")
    tab = open_review(tmp_path / "doubtful.csv")
    assert tab.get_current_id() == "a09" and "≠ model: delivery" in tab.get_text(".current")


def test_two_tabs_are_offered_different_records(start_server, open_tab):
    address = start_server().address
    tabs, decided_ids = [open_tab(address), open_tab(address)], []
    for _ in range(4):
        for tab in tabs:
            decided_ids.append(tab.get_current_id())
            tab.press("1")
            wait_until(lambda: not tab.get_texts(".saving"))  # noqa: B023
    assert len(set(decided_ids)) == len(decided_ids)


@pytest.mark.slow
def test_unresponsive_server_shows_a_warning_until_it_answers(start_server, open_tab, tmp_path, monkeypatch):
    tab, released, write_records = open_tab(start_server().address), Event(), LabelDirectory.write_records
    monkeypatch.setattr(LabelDirectory, "write_records", lambda *args: released.wait(30) and write_records(*args))
    tab.press("1")
    tab.wait_for_text("#warning", "does not answer")
    released.set()
    tab.wait_for_text("#progress", "1 reviewed")
    assert not tab.get_text("#warning") and len(read_saved_labels(tmp_path)) == 1


def test_x_removes_a_source_label(start_server, open_tab, tmp_path):
    tab = open_tab(start_server([Record("A late parcel", "a", labels={"subject": "payment"})]).address)
    tab.press("x")
    tab.wait_for_text("#progress", "1 reviewed")
    assert tab.get_text(".label") == "no label" and [record.labels for record in read(tmp_path / "labels")] == [{}]


def test_queue_prefers_the_languages_that_the_user_reads(start_server, open_tab):
    tab = open_tab(start_server().address)
    assert set(tab.get_texts(".language")[:3]) != {"French"}
    tab.click("#languages [value=fr]")
    wait_until(lambda: tab.get_texts(".language")[:3] == ["French"] * 3)
    tab = open_tab(start_server().address)
    wait_until(lambda: tab.get_texts(".language")[:3] == ["French"] * 3)
    assert tab.page.is_checked("#languages [value=fr]")


def test_foreign_text_shows_a_gloss_and_the_words_behind_its_proposal(start_server, open_tab, examples):
    records = list(read(examples / "inbox-labelled.csv", task="subject"))
    tab = open_tab(start_server([*records, Record("Gestern habe ich mein Passwort vergessen", "new", "de")]).address)
    tab.wait_for_text(".current .key-words", "“account”: Passwort (password)")
    assert "Rough gloss in English" in tab.get_text(".gloss") and "yesterday" in tab.get_text(".gloss").lower()
    assert "password" in tab.get_texts(".gloss mark")


def test_filters_are_collapsed_on_a_phone(start_server, open_tab):
    tab = open_tab(start_server().address)
    tab.page.set_viewport_size({"width": 390, "height": 800})
    assert not tab.page.is_visible("#filters")
    tab.click("#toggle")
    assert tab.page.is_visible("#filters")


def test_many_labels_leave_the_text_visible_on_a_phone(start_server, open_tab):
    tab = open_tab(start_server(labels=[f"subject number {index}" for index in range(40)]).address)
    tab.page.set_viewport_size({"width": 390, "height": 600})
    tab.press("12")
    wait_until(lambda: "and 35 more" in tab.page.text_content("#advice"))
    # One call measures both, since the page replaces its rows whenever the server answers.
    list_box, text_box = tab.page.evaluate(
        "['main', '.current .text'].map(selector => document.querySelector(selector).getBoundingClientRect().toJSON())"
    )
    assert list_box["height"] > 300
    assert list_box["y"] <= text_box["y"] < list_box["y"] + list_box["height"]


def submit_label_form(tab, selector, name):
    tab.press("e")
    tab.page.fill(f"{selector} input", name)
    with tab.page.expect_navigation():
        tab.press("ENTER")
    tab.wait_for_text("#notice", "Press u to undo")


@pytest.mark.parametrize(
    ("selector", "name", "expected_choices", "expected_label"),
    [
        ("#label-add", "other", [*SUBJECTS, "other"], "payment"),
        ("[data-label=payment]", "billing", ["delivery", "billing", "account"], "billing"),
        ("[data-label=payment]", "Account", ["delivery", "account"], "account"),
    ],
    ids=["add", "rename", "merge"],
)
def test_label_edit_is_applied_and_undone(
    selector, name, expected_choices, expected_label, start_server, open_tab, tmp_path
):
    tab = open_tab(start_server().address)
    tab.press("2")
    submit_label_form(tab, selector, name)
    assert [text.split()[1] for text in tab.get_texts(".choices button")] == expected_choices
    assert list(read_saved_labels(tmp_path).values()) == [expected_label] == tab.get_texts(".label")[:1]
    with tab.page.expect_navigation():
        tab.press("u")
    tab.wait_for_text("#notice", "undone")
    assert list(read_saved_labels(tmp_path).values()) == ["payment"] and len(tab.get_texts(".choices button")) == 3
    tab.press("u")
    tab.wait_for_text("#progress", "0 reviewed")


def test_label_removal_reloads_other_tabs(start_server, open_tab):
    address = start_server().address
    tab, other_tab = open_tab(address), open_tab(address)
    tab.press("1e")
    with other_tab.page.expect_navigation():
        tab.click("[data-label=delivery] .remove")
    other_tab.wait_for_text("#notice", "edited in another tab")
    assert other_tab.get_texts(".choices button") == ["1 payment", "2 account"]
    assert "0 reviewed" in other_tab.get_text("#progress")
