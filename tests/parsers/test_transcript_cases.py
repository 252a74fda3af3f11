"""Tests for the reported files in cases/reported/talk."""

import json
import shutil

import pytest

from clwe_spacy import ClweError, ClweWarning, inspect, label, read, write


@pytest.fixture
def talk(cases):
    return cases / "reported" / "talk"


def count_laughs(path):
    return {row["speaker"]: row["laughs"] for row in inspect(path, by=["speaker"]).groups}


def list_labels(records):
    return [record.labels["humour"] == "humorous" for record in records]


def test_overlap_brackets_keep_their_words(talk):
    with pytest.warns(ClweWarning, match="no laughter"):
        texts = [record.text for record in label(talk / "overlap-brackets.csv")]
    assert texts[1:4] == ["un piatto di riso", "sei stato a bari ieri", "no sono rimasto a casa tutto il giorno"]
    assert len(texts) == 5


def test_switchboard_repairs_keep_their_words(talk):
    texts = [record.text for record in label(talk / "switchboard-repairs.csv")]
    assert texts == [
        "the red the blue door is open",
        "and then we left",
        "we sold it, we sold the boat",
        "that is news",
    ]


def test_laugh_is_not_assigned_to_later_speech(talk):
    assert list_labels(label(talk / "laugh-before-speech.csv", "elicited")) == [True, False]


def test_named_and_general_laughs_are_counted_for_their_laughers(talk):
    assert count_laughs(talk / "named-laugher.csv") == {"A": 1, "B": 2}


@pytest.mark.parametrize("rules", ["thesis", "timed", "elicited"])
def test_named_and_general_laughs_are_elicited(talk, rules):
    records = list(label(talk / "named-laugher.csv", rules))
    assert list_labels(records) == [record.elicited_laughter for record in records] == [True, False, True, False]
    assert [record.own_laughter for record in records] == [False, False, True, False]


def test_start_and_end_marks_are_one_laugh(talk):
    assert count_laughs(talk / "laugh-extent.csv") == {"A": 1, "B": 0}


def test_blank_speaker_continues_previous_speaker(talk):
    records = list(label(talk / "blank-speaker.csv", "elicited"))
    assert [(record.speaker, record.own_laughter) for record in records] == [("A", False), ("A", True), ("B", False)]
    assert not any(list_labels(records))


def test_third_person_descriptions_are_laughs(talk):
    parts = [part for record in label(talk / "third-person-laugh.csv") for part in record.utterances()]
    assert sum(part.laughter for part in parts) == 3


def test_speaker_with_equals_sign_survives_elan(talk, tmp_path):
    write(label(talk / "speaker-with-equals.csv"), tmp_path / "a.eaf")
    assert [record.speaker for record in read(tmp_path / "a.eaf")] == ["Tom", "I=Interviewer"] * 2


def test_whisperx_default_language_is_overruled_by_text(talk):
    assert {record.lang for record in read(talk / "whisperx.json")} == {"de"}


def test_user_language_overrides_file_language(talk):
    assert [record.lang for record in read(f"fr={talk / 'speaker-with-space.cha'}")] == ["fr"]


def test_lang_option_still_selects_files_in_directory(talk, tmp_path):
    shutil.copy(talk / "speaker-with-space.cha", tmp_path)
    with pytest.raises(ClweError, match="language en"):
        list(read(tmp_path, lang="fr"))


def test_whisper_cpp_translation_is_english(tmp_path):
    segment = {"timestamps": {}, "offsets": {"from": 0, "to": 900}, "text": " Good morning."}
    document = {"params": {"translate": True}, "result": {"language": "de"}, "transcription": [segment]}
    (tmp_path / "talk.json").write_text(json.dumps(document))
    assert next(read(tmp_path / "talk.json")).lang == "en"


@pytest.mark.parametrize("lang", [None, "en"])
def test_precode_sets_language_within_one_dialogue(talk, lang):
    first, second = read(talk / "precode.cha", lang=lang)
    assert (first.lang, second.lang) == ("en", "es") and first.dialogue_key == second.dialogue_key


def test_highlighted_cues_are_one_record(talk):
    assert [(r.text, r.start, r.end) for r in read(talk / "highlight.srt")] == [("That was really funny.", 0, 1.5)]


def test_diarization_prefix_names_speaker(talk):
    first, second = label(talk / "cpp-diarize.srt")
    assert (first.speaker, first.text) == ("speaker 0", "Did you feed the cat today?")
    assert (second.speaker, second.cause["speaker"]) == ("speaker 1", "speaker 0")


def test_arrow_in_cue_text_is_not_timing(talk):
    assert [record.raw for record in read(talk / "note.vtt")] == ["Der Preis steigt:\n10.000 -> 20.000 Euro"]


def test_chat_speaker_may_contain_space(talk):
    assert [(r.speaker, r.text) for r in read(talk / "speaker-with-space.cha")] == [("MS. A", "good morning")]


def test_whatsapp_export_has_speakers_and_times(talk):
    assert [(r.speaker, r.meta["date"], r.text) for r in read(talk / "whatsapp.txt")] == [
        ("Ann Example", "2025-03-03T09:15:00", "The parcel came but the lamp\nis broken, I am so annoyed"),
        ("Giovanni Bellini Rossi", "2025-03-03T09:16:00", "ok"),
        ("Joy Goodlove", "2025-03-03T09:17:00", "the bus leaves at six"),
    ]
