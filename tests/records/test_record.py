"""Tests for the separation of utterance fields from a user's columns, and for `own_text`."""

import pickle
from dataclasses import replace

import pytest

from clwe_spacy import ClweError, Record, inspect, label, read, split, write
from clwe_spacy.corpus.sources import get_candidate_languages
from clwe_spacy.records.meta_fields import META_FIELDS
from clwe_spacy.records.utterance import Utterance


def write_table(tmp_path, header, rows):
    (tmp_path / "t.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
    return tmp_path / "t.csv"


@pytest.mark.parametrize("start", ["", "2021-03-04", "1999"])
def test_speaker_column_alone_is_not_dialogue(tmp_path, start):
    path = write_table(
        tmp_path, "speaker,start,text,group", [f"P{n % 5},{start},speech {n},control" for n in range(40)]
    )
    record = next(read(path))
    assert (record.in_dialogue, record.speaker, record.start, record.group) == (False, None, None, None)
    assert (record.meta["speaker"], record.meta.get("start", "")) == ("P0", start)
    assert [len(side) for side in split(path).values()] == [32, 8]
    write(path, tmp_path / "t.jsonl")
    assert list(read(tmp_path / "t.jsonl")) == list(read(path))


def test_label_converts_speeches_to_utterances(tmp_path):
    records = list(read(write_table(tmp_path, "speaker,text,raw", ["A,the cat drives,x", "B,[laugh],y"])))
    (record,) = label(records, laughter_marks=["[laugh]"])
    assert (record.text, record.labels, record.meta["raw (column)"]) == ("the cat drives", {"humour": "humorous"}, "x")


def test_own_text_follows_edited_text():
    (record,) = label([Record("Great kettle, 5 stars", "a", "en", meta={"stars": 5})], "stars")
    assert record.own_text == "Great kettle,"
    assert replace(record, text="Great kettle, but it leaks, 5 stars").own_text == "Great kettle, but it leaks,"
    assert replace(record, text="Awful").own_text == "Awful"


def test_numbers_raters_and_detection_survive_round_trip(tmp_path):
    record = Record("a", "x", "fr", {"stars": 4.5}, predicted={"stars": 4.0}, lang_detected=True)
    record.raters = {"mood": {"1": "glad", "2": ["sad", "cross"]}}
    write([record], tmp_path / "t.jsonl")
    assert list(read(tmp_path / "t.jsonl")) == [record] == [pickle.loads(pickle.dumps(record))]


def test_number_parses_decimal_comma_and_rejects_words():
    assert Record("a", labels={"stars": "4,5"}).number("stars") == 4.5
    with pytest.raises(ClweError, match="'many', which is not a number"):
        Record("a", labels={"stars": "many"}).number("stars")


def test_milliseconds_require_time_unit(tmp_path):
    path = write_table(tmp_path, "start,end,speaker,text", ["0,2400,A,the cat signed the lease", "2700,3500,B,[laugh]"])
    with pytest.raises(ClweError, match="--time-unit ms"):
        list(read(path, laughter_marks=["[laugh]"]))
    assert [(record.start, record.end) for record in read(path, time_unit="ms")] == [(0, 2.4), (2.7, 3.5)]
    assert next(read(path)).end is None


def test_several_languages_become_candidates(examples):
    assert get_candidate_languages(label(examples / "reviews.csv", "none", lang="de,fr")) == ("de", "fr")
    assert get_candidate_languages([Record("a")]) == ()


def test_every_input_type_requires_time_unit_for_milliseconds(tmp_path):
    path = write_table(tmp_path, "start,end,speaker,text", ["0,2400,A,the cat signed the lease", "2700,3500,B,[laugh]"])
    write(path, tmp_path / "t.jsonl")
    for source in (path, tmp_path / "t.jsonl", list(read(path))):
        with pytest.raises(ClweError, match="--time-unit ms"):
            list(label(source, "timed"))
        (record,) = label(source, "timed", time_unit="ms")
        assert (record.end, record.labels) == (2.4, {"humour": "humorous"})
    write([record], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()[1].startswith("0,2400,A,")


def test_inspect_groups_dated_speeches_by_speaker(tmp_path):
    path = write_table(tmp_path, "speaker,start,text", ["Ann,2021-03-04,one two", "Bob,2021-03-05,three"])
    assert [row["speaker"] for row in inspect(path, by=["speaker"]).groups] == ["Ann", "Bob"]


def test_utterance_fields_share_storage_with_meta():
    record = Record("hi", meta={"dialogue": "d", "speaker": "A"})
    record.utterance.start = 1.5
    assert (record.start, record.meta) == (1.5, {"dialogue": "d", "speaker": "A", "start": 1.5})
    assert (record.utterance.end, record.utterance.spans) == (None, ())


def test_columns_exclude_utterance_fields_only_in_dialogue():
    meta = {"speaker": "A", "town": "Ys"}
    assert (Record("hi", meta=meta).columns, Record("hi", meta=meta).utterance) == (meta, None)
    assert Record("hi", meta=meta | {"dialogue": "d", "own_text": "hi"}).columns == {"town": "Ys"}


def test_every_utterance_field_is_record_attribute():
    assert META_FIELDS.keys() == Utterance.__annotations__.keys()


def test_detected_languages_do_not_split_dialogue():
    records = [Record("ok", lang=lang, lang_detected=True, meta={"dialogue": "d"}) for lang in ("de", "en")]
    assert records[0].dialogue_key == records[1].dialogue_key
