"""Reading, filtering and labelling on the review page, in real browsers."""

import shutil

import pytest
from browsers import wait_until
from review_records import MOOD_OPTIONS, make_records

from clwe_spacy import ClweError, Record, label, read, review


def test_filters_combine_and_order_sorts_by_margin(open_review, examples):
    records = list(label(examples / "duel"))
    for record, probability in zip(records, [0.1, 0.45, 0.8], strict=False):
        record.scores["humour"] = {"humorous": probability, "non-humorous": 1 - probability}
        record.predicted["humour"] = "humorous" if probability > 0.5 else "non-humorous"
    tab = open_review(records)
    tab.select_filter("order", "model's doubt")
    assert tab.get_ids()[:3] == [records[index].id for index in (1, 2, 0)]
    tab.select_filter("show", "model disagrees")
    assert tab.get_ids() == [records[2].id] and "≠ model: humorous 0.80" in tab.get_text("article")
    tab.select_filter("show", "all")
    tab.select_filter("dialogue", "de/wg")
    tab.select_filter("label", "humorous")
    assert len(tab.get_ids()) == 3
    tab.select_filter("rule", "answered-by-laughter")
    assert "answered-by-laughter: B laughs at 0:1" in tab.get_text("article")


def test_filters_match_predictions_missing_labels_titles_and_ids(open_review):
    tab = open_review(
        [
            Record("one", "given", labels={"mood": "bad"}, predicted={"mood": "good"}, meta={"summary": "Épatant"}),
            Record("two", "predicted", predicted={"mood": "good"}),
            Record("three", "open", raters={"mood": {"Ada": "good", "Bo": "mixed"}}),
        ]
    )
    assert tab.get_texts(".choices button") == ["1 bad", "2 good", "3 mixed"]
    for name, caption, expected_ids in [
        ("label", "good", ["predicted"]),
        ("label", "no label", ["predicted", "open"]),
        ("prediction", "good", ["given", "predicted"]),
        ("prediction", "no prediction", ["open"]),
    ]:
        tab.select_filter(name, caption)
        assert tab.get_ids() == expected_ids
        tab.select_filter(name, "all")
    tab.press("/épat")
    assert tab.get_ids() == ["given"]
    tab.press("ESCAPE", "/open")
    assert tab.get_ids() == ["open"] and tab.get_text(".votes") == "Ada: good · Bo: mixed"


def test_typing_in_a_filter_makes_no_decision(open_review):
    tab = open_review(make_records(5), task="mood", labels=["calm", "crass"])
    tab.evaluate("document.querySelector('#label').focus()")
    tab.press("no label1a", "ESCAPE", "/1ac")
    assert "0 reviewed" in tab.get_text("#progress")


def test_double_click_on_a_choice_labels_one_record(open_review):
    tab = open_review(make_records(9), **MOOD_OPTIONS)
    tab.double_click("[data-action=next]")
    assert tab.get_current_id() == "2"
    tab.double_click(".choices button")
    assert tab.get_current_id() == "3" and "1 reviewed" in tab.get_text("#progress")


def test_double_click_on_accept_labels_one_record(open_review):
    tab = open_review([Record("a", str(index), labels={"size": "big"}) for index in range(3)])
    tab.double_click("[data-action=accept]")
    assert "1 reviewed" in tab.get_text("#progress")


def test_record_outside_the_viewport_is_not_labelled(open_review):
    tab = open_review(make_records(100), **MOOD_OPTIONS)
    tab.evaluate("document.querySelector('main').scrollTop = 700")
    tab.press("1")
    assert "0 reviewed" in tab.get_text("#progress") and "not visible" in tab.get_text("#notice")
    tab.press("1")
    assert "1 reviewed" in tab.get_text("#progress") and tab.get_current_id() == "1"


def test_labels_are_selectable_by_number_key_and_by_name(open_review):
    tab = open_review(make_records(5), task="score", labels=[*map(str, range(1, 11)), "unsure", "sure"])
    tab.press("20fsure", "ENTER")
    assert [row["label"] for row in tab.save_corrections()] == ["2", "10", "sure"]


def test_numeric_label_names_are_sorted_by_value(open_review):
    tab = open_review([Record("", score, labels={"stars": score}) for score in ("10", "2", "1")])
    assert tab.get_texts(".choices button") == ["1 1", "2 2", "3 10"]


def test_multi_label_keys_toggle_labels(clwe, open_tab, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\nx,oh\n")
    options = ["--task", "emotion", "--labels", "joy,fear,anger", "--several"]
    assert clwe("review", tmp_path / "a.csv", *options, "-o", tmp_path / "page.html").code == 0
    tab = open_tab(tmp_path / "page.html")
    tab.press("312u")
    assert tab.save_corrections()[0]["label"] == ["joy", "anger"]


def test_accept_saves_numeric_labels_and_predictions(open_review):
    tab = open_review([Record("a", "a", labels={"stars": 4.0}), Record("b", "b", predicted={"stars": 2.517})])
    tab.press("a")
    assert tab.get_text(".current .model") == "model: 2.52"
    tab.press("a")
    assert [row["label"] for row in tab.save_corrections()] == [4, 2.517]


def test_space_scrolls_a_long_text_and_then_the_list(open_review):
    tab = open_review([Record("word " * 700, "long"), *make_records(40)], **MOOD_OPTIONS)
    scroll_offsets_script = "['.current .text', 'main'].map((name) => document.querySelector(name).scrollTop)"
    initial_offset = tab.evaluate(scroll_offsets_script)[1]
    tab.press(" ")
    text_offset, list_offset = tab.evaluate(scroll_offsets_script)
    assert text_offset > 0 and list_offset == initial_offset
    tab.press("    ")
    assert tab.evaluate(scroll_offsets_script)[1] > initial_offset


def test_long_list_renders_only_rows_near_the_cursor(open_review):
    tab = open_review(make_records(5000), **MOOD_OPTIONS)
    tab.press("END", "k")
    row_count = len(tab.get_ids())
    assert tab.get_current_id() == "4998" and row_count < 200
    tab.evaluate("document.querySelector('main').scrollTop = 0")
    ids = wait_until(lambda: len(current_ids := tab.get_ids()) > row_count and current_ids)
    assert ids == [str(index) for index in range(5000 - len(ids), 5000)]


def test_dialogues_are_sorted_naturally_and_laughs_are_navigable(open_review, examples, tmp_path):
    for name in ("r1", "r10", "r2"):
        shutil.copy(examples / "duel" / "de" / "film.TextGrid", tmp_path / f"{name}.TextGrid")
    records = list(label(tmp_path / "r1.TextGrid"))
    tab = open_review(sorted(tmp_path.iterdir()))
    assert tab.get_texts("#dialogue option") == ["all", "r1", "r2", "r10"] and tab.get_texts("main h2") == [
        "r1",
        "r2",
    ]
    tab.press("l")
    assert tab.get_current_id() == records[3].id
    tab.evaluate("document.querySelectorAll('.tick')[1].click()")
    assert tab.get_current_id() == records[-2].id
    tab.press("?")
    assert "A short answer whose words a rule adds" in tab.get_text("#help")


def test_markup_in_corpus_text_is_escaped(open_review):
    text = "😂 </script><script>window.ran = 1</script><!-- <img src=x onerror='window.ran = 1'> {{ 1 }}"
    meta = {"dialogue": text, "speaker": text, "spans": [[2, 11, "filler"]]}
    tab = open_review([Record(text, text, labels={text: text}, meta=meta)])
    assert tab.get_text(".text") == text and tab.get_text(".m-filler") == "</script>"
    tab.press("a")
    assert tab.save_corrections() == [{"id": text, "task": text, "label": text, "text": text}]
    assert tab.evaluate("window.ran") is None
    assert tab.evaluate("document.body.style.width = '340px'; document.body.scrollWidth") <= 340


def test_recording_plays_when_the_page_is_in_another_directory(
    clwe, open_tab, recorded_transcript, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert clwe("label", recorded_transcript.relative_to(tmp_path), "-o", "out/labelled.jsonl").code == 0
    monkeypatch.chdir(tmp_path / "out")
    assert clwe("review", "labelled.jsonl", "-o", "pages/page.html").code == 0
    tab = open_tab(tmp_path / "out" / "pages" / "page.html")
    tab.press("jjp")
    wait_until(lambda: tab.evaluate("player.readyState > 0 && player.currentTime > 0"))
    third_record = list(read(recorded_transcript))[2]
    assert third_record.start - 0.01 <= tab.evaluate("player.currentTime") <= third_record.end + 0.5


def test_review_without_labels_requires_a_task(tmp_path):
    with pytest.raises(ClweError, match="--task NAME --labels"):
        review([Record("Hallo")], tmp_path / "page.html")


def test_labels_and_scores_use_the_most_frequent_spelling(open_review):
    labels = ["Repair", "repair", "repair", "billing"]
    records = [Record(f"text {index}", labels={"team": label}) for index, label in enumerate(labels)]
    records[0].predicted["team"], records[0].scores["team"] = "REPAIR", {"REPAIR": 0.75, "billing": 0.25}
    records[1].predicted["team"] = None
    tab = open_review(records)
    assert tab.get_texts(".label") == ["repair", "repair", "repair", "billing"]
    assert tab.get_texts(".model") == ["model: repair 0.75", "model abstains"]


def test_rows_show_their_language_and_can_be_filtered_by_it(open_review):
    tab = open_review(
        [Record("Das Paket fehlt", "a", "de"), Record("The parcel is missing", "b", "en")], **MOOD_OPTIONS
    )
    assert tab.get_texts(".language") == ["German", "English"]
    tab.select_filter("language", "English")
    assert tab.get_ids() == ["b"]
