import copy
import logging
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clwe_spacy import ClweError, Record, label, read, rule_set

RULE_SETS = ["thesis", "thesis-by-tier", "timed", "elicited"]
ANSWERED, SHORT, CONTAINS, NONE = ("answered-by-laughter", "short-laughing-answer", "contains-laughter", "no-laughter")
OVERLAPS, FOLLOWED = "overlaps-laughter", "followed-by-laughter"


def list_rule_results(records, *rules, **options):
    labelled = list(label(records, *rules, **options))
    assert all((r.labels["humour"] == "humorous") == (r.rules["humour"] != NONE) for r in labelled)
    return [(record.text, record.rules["humour"]) for record in labelled]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        # One for each example in section 3.3.2 of the thesis, reworded.
        (["A: die Wand wird senfgelb", "B: <laughter>"], [("die Wand wird senfgelb", ANSWERED)]),
        (["A: mon chat a divorcé", "B: <laughter/>"], [("mon chat a divorcé", ANSWERED)]),
        (
            ["A: du schläfst im Flur...", "B: <laughter> ohne Decke </laughter>"],
            [("du schläfst im Flur ohne Decke", SHORT)],
        ),
        (["A: un lit pour douze", "B: <laughter> Carrément <laughter>"], [("un lit pour douze Carrément", SHORT)]),
        (["A: Opa ist seit <laughter> Ostern im Keller"], [("Opa ist seit Ostern im Keller", CONTAINS)]),
        (["A: il chantait dans: <laughter> son bain </laughter>."], [("il chantait dans son bain", CONTAINS)]),
        # Edge cases.
        (["A: so", "A: <laughter/>"], [("so", NONE)]),
        (["A: so", "A: <laughter/>", "B: <laughterOffset/>"], [("so", ANSWERED)]),
        (["A: so", "B: <nv/>", "B: {F äh} <laughter/>"], [("so", ANSWERED)]),
        (["A: so", "A: und so", "B: <laughter/>"], [("so", NONE), ("und so", ANSWERED)]),
        (["A: so", "B: a b c d <laughter/>"], [("so", NONE), ("a b c d", CONTAINS)]),
        (["A: so <laughter/>", "B: ja <laughter/>"], [("so", CONTAINS), ("ja", CONTAINS)]),
        (["A: so", "B: ja <laughter/>", "A: <laughter/>"], [("so ja", SHORT)]),
        (["B: <laughter/>", "A: so"], [("so", NONE)]),
        ([("B: <laughter/>", 5, 6), ("A: so", 1, 2)], [("so", ANSWERED)]),
    ],
)
def test_thesis_rules_label_examples(dialogue, lines, expected):
    assert list_rule_results(dialogue(*lines)) == expected


def test_thesis_by_tier_uses_speakers_next_utterance(dialogue):
    records = dialogue("A: so", "B: aha", "A: <laughter/>")
    assert list_rule_results(records, "thesis-by-tier") == [("so", ANSWERED), ("aha", NONE)]
    assert list_rule_results(records) == [("so", NONE), ("aha", ANSWERED)]


def test_timed_rules_use_laughter_tier_times(dialogue):
    records = dialogue(
        *(("A: eins", 0, 4), ("B: mhm", 1, 1.2), ("B: <laughter/>", 3, 5)),
        *(("A: zwei", 6, 7), ("A: drei", 10, 11), ("B: <laughter/>", 14, 15)),
    )
    records[1].meta["laughs"] = [[7.5, 8.0]]
    assert list_rule_results(records, "timed") == [
        ("eins", OVERLAPS),
        ("mhm", NONE),
        ("zwei", FOLLOWED),
        ("drei", NONE),
    ]
    assert list_rule_results(records, "timed", max_gap=4)[-1] == ("drei", FOLLOWED)


def test_parameters_are_read_from_toml(dialogue, tmp_path):
    records = dialogue(
        "A: a", "B: <laughter/> ja gut", "A: b", ("B: <laughter/>", 9, 10), ("A: c <laughterOffset/>", 20, 21)
    )
    assert list_rule_results(records) == [("a ja gut", SHORT), ("b", ANSWERED), ("c", CONTAINS)]
    path = tmp_path / "rules.toml"
    path.write_text('rules = "thesis"\nshort_answer = 1\nmax_gap = 2.5\nmarks = ["laughter"]\n')
    assert list_rule_results(records, path) == [("a", NONE), ("ja gut", CONTAINS), ("b", NONE), ("c", NONE)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("short_anwser = 1", "no parameter 'short_anwser'. It has: short_answer"),
        ('max_gap = "long"', "max_gap cannot be 'long'"),
        ("short_answer = 2.9", "short_answer cannot be 2.9"),
        ('marks = ["giggle"]', "marks must be among"),
        ('rules = "mine"', "rules must be one of thesis"),
        ("short_answer: 1", "not valid TOML"),
    ],
)
def test_invalid_parameters_are_rejected(dialogue, tmp_path, config, message):
    (tmp_path / "rules.toml").write_text(config)
    with pytest.raises(ClweError, match=message):
        list_rule_results(dialogue("A: so <laughter/>"), tmp_path / "rules.toml")


def test_custom_rule_is_applied_and_reported(dialogue, caplog):
    def detect_animal(utterance):
        return "non-humorous" if utterance.parameters["animal"] in utterance.text else None

    records = dialogue("A: Katze <laughter/>", "B: Katze", "A: Hund", "B: <laughter/>", "A: <nv/>", "A: Ende")
    with caplog.at_level(logging.INFO):
        labelled = list(label(records, rule_set("thesis").with_rule(detect_animal, animal="Katze")))
    assert [record.rules["humour"] for record in labelled] == ["detect-animal"] * 2 + [ANSWERED, NONE]
    report = [" ".join(line.split()) for line in caplog.text.splitlines()]
    assert "detect-animal 2 50.0% 25.0% 25.0%" in report and "contains-laughter 0 25.0% 25.0% 25.0%" in report
    assert {"6 in:", "4 kept", "1 dropped: no words"} <= set(report)


def test_rule_list_streams_records():
    def detect_exclamation(item):
        return "high" if "!" in item.text else None

    def generate_records():
        while True:
            yield from (Record("Hilfe!"), Record("Hallo"), Record("Feuer!", labels={"urgency": "low"}))

    labelled = label(generate_records(), [detect_exclamation], task="urgency")
    assert [next(labelled).labels.get("urgency") for _ in range(3)] == ["high", None, "low"]


def test_given_labels_are_kept_and_not_absorbed(dialogue):
    records = dialogue("A: so", "B: ja <laughter/>", "A: gut", "B: <laughter/>")
    records[1].labels["humour"] = records[2].labels["humour"] = "non-humorous"
    actual = [(record.text, record.labels["humour"], bool(record.rules)) for record in label(records)]
    assert actual == [("so", "humorous", True), ("ja", "non-humorous", False), ("gut", "non-humorous", False)]


def test_relabelling_keeps_additions_to_merged_record(dialogue):
    (merged,) = label(dialogue("A: so", "B: ja <laughter/>"))
    assert [(part.text, part.labels) for part in merged.utterances()] == [("so", {}), ("ja", {})]
    merged.labels["topic"], merged.predicted["humour"] = "books", "humorous"
    first, _ = label([merged], "timed")
    assert (first.text, first.labels["topic"], first.predicted) == ("so", "books", {"humour": "humorous"})


def test_fluent_text_does_not_change_labels(examples):
    verbatim, fluent = (list(label(examples / "duel", text=text)) for text in ("verbatim", "fluent"))
    assert [(r.id, r.rules) for r in verbatim] == [(r.id, r.rules) for r in fluent]
    assert [r.text for r in label(verbatim, text="fluent")] == [r.text for r in fluent] != [r.text for r in verbatim]


RAW = ["so", "das ist wirklich gut", "<laughter/>", "<nv/>", "{F äh}", "<laughter> ja </laughter>"]
lines = st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from(RAW), st.integers(0, 12)), max_size=10)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(lines, st.sampled_from(RULE_SETS), st.sampled_from(RULE_SETS), st.booleans())
def test_relabelling_equals_labelling_the_original(dialogue, lines, first, second, timed):
    original = dialogue(
        *[(f"{speaker}: {raw}", start, start + 2) for speaker, raw, start in lines], "A: Ende <laughter/> a b c"
    )
    for record in original if not timed and "timed" not in (first, second) else ():
        del record.meta["start"], record.meta["end"]
    untouched = copy.deepcopy(original)
    labelled = list(label(original, first))
    assert sorted(part.id for record in labelled for part in record.utterances()) == sorted(r.id for r in original)
    assert list(label(labelled, second)) == list(label(original, second))
    assert original == untouched


@pytest.mark.filterwarnings("ignore:.*broken mark-up")
def test_real_duel_counts_are_stable(data):
    original = list(read(data / "DUEL" / "de"))
    labelled = list(label(original))
    assert Counter(r.labels["humour"] for r in labelled) == {"humorous": 1292, "non-humorous": 9103}
    by_tier = list(label(labelled, "thesis-by-tier"))
    assert len(by_tier) == pytest.approx(11_622, rel=0.005)  # as the thesis prints it
    assert by_tier == list(label(original, "thesis-by-tier"))


def test_label_logs_laughter_and_other_marks(clwe, tmp_path):
    (tmp_path / "talk.csv").write_text("speaker,text\nA,un chat\nB,(rires)\nA,un chien\nB,(pff)\n")
    result = clwe("label", f"fr={tmp_path / 'talk.csv'}", "--laughter-mark", "(rires)", "-o", tmp_path / "out.jsonl")
    assert "taken for laughter: (rires) (1)\n" in result.err and "not taken for laughter: (pff) (1)." in result.err


def list_laughter_flags(records, rules):
    return [
        (record.own_text, record.labels["humour"] == "humorous", record.elicited_laughter, record.own_laughter)
        for record in label(records, rules)
    ]


def test_opening_laugh_belongs_to_previous_turn(dialogue):
    records = dialogue(("A: der Witz", 0, 4), ("B: mhm", 1, 1.5), ("B: {F äh} <laughter/> nie im Leben du", 3.8, 6))
    expected = [
        ("der Witz", True, True, False),
        ("mhm", False, False, False),
        ("äh nie im Leben du", False, False, False),
    ]
    assert list_laughter_flags(records, "timed") == list_laughter_flags(records, "elicited") == expected
    records[2].laughs = [[3.9, 5.5]]
    assert list_laughter_flags(records, "timed") == expected


@pytest.mark.parametrize("lines", [["A: so", "A: <laughter/> gut"], ["B: so", ("A: <laughter/> gut", 9, 10)]])
def test_opening_laugh_without_previous_turn_is_own(dialogue, lines):
    assert list_rule_results(dialogue(*lines), "timed") == [("so", NONE), ("gut", "own-laughter")]


@pytest.mark.parametrize("rules", ["thesis", "timed", "elicited"])
def test_elicited_and_own_laughter_are_recorded_separately(dialogue, rules):
    records = dialogue("A: eins", "B: <laughter/>", "A: zwei <laughter/>", "A: drei <laughter/>", "B: <laughter/>")
    assert list_laughter_flags(records, rules) == [
        ("eins", True, True, False),
        ("zwei", rules != "elicited", False, True),
        ("drei", True, True, True),
    ]


def test_laugh_in_unnamed_dialogue_is_elicited():
    records = [Record(text, meta={"dialogue": "talk"}) for text in ("One.", "(Laughter)", "Two.")]
    for rules in ("thesis", "elicited"):
        assert list_laughter_flags(records, rules) == [("One.", True, True, False), ("Two.", False, False, False)]
