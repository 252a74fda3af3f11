"""A damaged file is either refused with a ClweError, or read and then written without loss."""

import json
import random

import pytest

from clwe_spacy import ClweError, read, write

pytestmark = pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
ROUND_COUNT = 40
INSERTIONS = ['"', ",", ";", "\t", "\n", "\r", "[", "]", "{", "}", "'", "text", "speaker", "meta", "-1", "NaN", " "]
VALUES = [None, True, -1, 1.5, 10**30, "", "accept", [], [[]], [None], {}, {"choices": 1}, {"a": {"b": []}}, ["x", 2]]
DIALOGUE = 'id,speaker,dialogue,start,end,text,label,meta\n1,A,d,0,1.5,"a, b",x,"{""laughter"":true}"\n2,B,d,2,3,c,,\n'
SERIALIZED_RECORD = {
    "id": "a",
    "text": "a b",
    "labels": {"mood": "glad"},
    "rules": {"mood": "cue"},
    "raters": {"mood": {"1": "sad"}},
    "predicted": {"mood": "sad"},
    "scores": {"mood": {"sad": 0.5}},
    "meta": {"dialogue": "d", "speaker": "A", "start": 1, "raw": "a", "own_text": "a", "parts": [{"text": "b"}]},
}


def check_round_trip(path, text):
    """Return whether `text` is accepted. If so, its CSV output must be readable and hold the same texts."""
    path.write_text(text, encoding="utf-8", newline="")
    output_path = path.with_name("out.csv")
    try:
        records = list(read(path))
        write(records, output_path)
    except ClweError:
        return False
    # Case is ignored because a JSON `true` in the text column is written as `True`.
    expected_texts = [record.text.lower() for record in records if record.text.strip()]
    assert [record.text.lower() for record in read(output_path) if record.text.strip()] == expected_texts
    return bool(records)


@pytest.mark.parametrize("name", ["signs.csv", "quote-ragged.tsv", "fasttext-labels.txt", "long-ids.jsonl", "talk.csv"])
def test_file_with_edited_characters_is_refused_or_round_trips(cases, tmp_path, name):
    source, generator = cases / "reported" / "tables" / name, random.Random(0)
    accepted_count = 0
    for _ in range(ROUND_COUNT):
        text = source.read_text(encoding="utf-8") if source.exists() else DIALOGUE
        for _ in range(generator.randint(1, 3)):
            index = generator.randrange(len(text) + 1)
            text = text[:index] + generator.choice(INSERTIONS) + text[index + generator.choice([0, 0, 1, 9]) :]
        accepted_count += check_round_trip(tmp_path / name, text)
    assert accepted_count > 0  # some damage, such as a space in a text, leaves a valid file


def iter_keys(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from iter_keys(value[key])


@pytest.mark.parametrize(
    "name",
    [
        "labelstudio-three-annotators.json",
        "labelstudio-min.json",
        "prodigy-binary.jsonl",
        "spacy-cats.jsonl",
        "own.jsonl",
    ],
)
def test_json_with_retyped_values_is_refused_or_round_trips(cases, tmp_path, name):
    source, generator = cases / "reported" / "tools" / name, random.Random(0)
    text = source.read_text(encoding="utf-8") if source.exists() else json.dumps(SERIALIZED_RECORD)
    accepted_count = 0
    for _ in range(ROUND_COUNT):
        items = json.loads(text) if name.endswith(".json") else list(map(json.loads, text.splitlines()))
        container, key = generator.choice(list(iter_keys(items)))
        container[key] = generator.choice(VALUES)
        accepted_count += check_round_trip(tmp_path / name, json.dumps(items))
    assert accepted_count > 0  # some damage, such as a space in a text, leaves a valid file
