"""Tests for who laughs, and for which utterance a laugh is assigned to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy import Record, label


def build_records(*rows):
    return [
        Record(text, f"u{index}", meta={"dialogue": "d", "speaker": speaker, "start": start, "end": end})
        for index, (speaker, start, end, text) in enumerate(rows)
    ]


@pytest.mark.parametrize("rules", ["thesis", "elicited"])
@pytest.mark.parametrize(
    ("mark", "expected_speaker"),
    [
        ("[Ben laughs]", "Ben Okri"),
        ("(audience laughs)", "audience"),
        ("[all laugh]", "Ben Okri"),
        ("[laughs at Ben]", None),
        ("[a laugh]", None),
    ],
)
def test_mark_names_laugher(rules, mark, expected_speaker):
    records = build_records(("Ben Okri", 0, 1, "and then"), ("A", 5, 8, f"the cat paid the rent {mark}"))
    assert (list(label(records, rules))[1].cause or {}).get("speaker") == expected_speaker


@pytest.mark.parametrize("rules", ["thesis", "elicited"])
@pytest.mark.parametrize("second_text", ["[B laughs]", "[B laughs] and so we moved house"])
def test_listener_laugh_before_words_belongs_to_previous_utterance(rules, second_text):
    records = build_records(("A", 0, 2, "the cat paid"), ("A", 2, 4, second_text), ("B", 9, 10, "well"))
    assert [record.id for record in label(records, rules) if record.labels["humour"] == "humorous"] == ["u0"]


def test_end_mark_in_later_utterance_is_no_new_laugh():
    records = build_records(("B", 0, 1, "so [rire-] then"), ("A", 1, 2, "oui"), ("B", 2, 3, "[-rire] bon"))
    assert not any(record.elicited_laughter for record in label(records, "elicited"))


ROWS = st.tuples(
    st.sampled_from("ABC"), st.integers(0, 9), st.sampled_from(["so", "[rire]", "[rire] so", "[rire de B] so"])
)


@pytest.mark.filterwarnings("ignore:no laughter")
@given(st.lists(ROWS, min_size=1, max_size=8), st.sampled_from(["thesis", "timed", "elicited"]))
def test_cause_never_starts_before_its_utterance(rows, rules):
    records = build_records(*((speaker, start, start + 3, text) for speaker, start, text in rows))
    assert all(record.cause["start"] >= record.start for record in label(records, rules) if record.cause)
