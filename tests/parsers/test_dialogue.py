import re

import pytest

from clwe_spacy import ClweError, ClweWarning, label, read

SPEAKER_TIERS = {"speaker_tiers": ["Marie", "Tom"]}
RULE_SETS = ["thesis", "thesis-by-tier", "timed"]


def list_humorous_texts(records):
    return [record.own_text for record in records if record.labels["humour"] == "humorous"]


def test_read_duel_sets_id_task_and_laughs(examples):
    records = list(read(examples / "duel" / "de" / "wg.TextGrid"))
    joke, laugh = records[4:6]
    assert (joke.lang, joke.text) == ("de", "die Katze zahlt auch Miete")
    assert joke.id == f"de/wg/A/{joke.meta['start']:.3f}"
    assert joke.meta["task"] == "dream_apartment" and not joke.meta["laughter"]
    assert (laugh.text, laugh.meta["speaker"], laugh.meta["laughter"]) == ("", "B", True)
    assert laugh.meta["laughs"] == [[laugh.meta["start"], laugh.meta["end"]]]


@pytest.mark.parametrize("name", ["A-utts", "A-utts;", "A_utts", "A\u2212utts", " a - Utts "])
def test_duel_tier_name_variants_are_recognised(textgrid, name):
    (record,) = read(textgrid({name: [(1, 2, "{F äh} ja")], "Comments": [(1, 2, "Lärm")]}))
    assert (record.text, record.meta["speaker"], record.lang) == ("äh ja", "A", None)


def test_dialogues_of_one_pair_share_group(textgrid, tmp_path):
    for name in ("fr/r3/r3_1", "fr/r3/r3_2", "cn/r3/r3_1"):
        textgrid({"A-utts": [(1, 2, "oui")]}, f"{name}.TextGrid")
    actual = [(r.meta["dialogue"], r.meta["group"], r.meta["task"]) for r in read(tmp_path)]
    assert actual == [
        ("zh/r3_1", "zh/r3", "dream_apartment"),
        ("fr/r3_1", "fr/r3", "dream_apartment"),
        ("fr/r3_2", "fr/r3", "film_script"),
    ]


def test_same_named_files_are_separate_dialogues(textgrid, tmp_path):
    first = textgrid({"A-utts": [(1, 2, "ein Witz")]}, "monday/talk.TextGrid")
    second = textgrid({"B-utts": [(2, 3, "<laughter/>"), (4, 5, "gut")]}, "friday/talk.TextGrid")
    assert len({record.meta["dialogue"] for record in read(tmp_path)}) == 2
    assert list_humorous_texts(label(tmp_path)) == list_humorous_texts(label([*read(first), *read(second)])) == []


@pytest.mark.parametrize("step", [1, -1])
def test_labels_do_not_depend_on_tier_order(textgrid, step):
    tiers = [("A-utts", [(1, 2, "<laughter/>")]), ("B-utts", [(1, 3, "ein Witz")])]
    assert list_humorous_texts(label(textgrid(dict(tiers[::step])))) == ["ein Witz"]


def test_unit_turn_joins_utterances(textgrid):
    utterances = [(1, 2, "<laughter> also"), (2, 3, "{F äh} gut"), (6, 7, "danach"), (8, 9, "ohne Turn")]
    path = textgrid({"A-utts": utterances, "A_turns": [(1, 3, "A"), (6, 7, "A")]})
    with pytest.warns(ClweWarning):
        turns = list(read(path, unit="turn"))
    assert [(turn.text, turn.meta["end"]) for turn in turns] == [("also äh gut", 3), ("danach", 7), ("ohne Turn", 9)]
    assert turns[0].meta["spans"] == [[0, 4, "laughed-speech"], [5, 7, "filler"]]


def test_unit_turn_requires_turn_tier(textgrid):
    with pytest.raises(ClweError, match="no tier A-turns"):
        list(read(textgrid({"A-utts": [(1, 2, "also")]}), unit="turn"))


def test_markup_fault_names_file_tier_and_time(textgrid):
    with pytest.warns(ClweWarning, match=r"talk.TextGrid, tier B-utts, 1.500 s: \{ without \}"):
        assert [record.text for record in read(textgrid({"B-utts": [(1.5, 2, "{F äh ja")]}))] == ["äh ja"]


def test_nesting_error_names_file_tier_and_time(textgrid):
    with pytest.raises(ClweError, match=r"talk.TextGrid: tier A-utts, 1.000 s: .* nested deeper"):
        list(read(textgrid({"A-utts": [(1, 2, "{" * 60)]})))


@pytest.mark.parametrize("rules", RULE_SETS)
@pytest.mark.parametrize(("mark", "written_mark"), [("[rire]", "[Rire]"), ("((laughs))", "((laughs))"), ("@@", "@@@")])
def test_user_marks_are_laughter_in_textgrid(textgrid, rules, mark, written_mark):
    path = textgrid(
        {"Marie": [(1, 2, "2 + 2 (environ) <5")], "Tom": [(9, 10, f"c'est {written_mark} tout à fait faux")]}
    )
    records = list(label(path, rules, laughter_marks=[mark], **SPEAKER_TIERS))
    assert [record.text for record in records] == ["2 + 2 (environ) <5", "c'est tout à fait faux"]
    assert list_humorous_texts(records) == ["c'est tout à fait faux"]


@pytest.mark.parametrize("rules", ["thesis", "timed"])
@pytest.mark.parametrize("tier", ["Tom-rire", "audience"])
@pytest.mark.parametrize("laugh", [(2.1, 3, "x"), (2.1, "x")])
def test_laughter_tier_laugh_labels_preceding_utterance(textgrid, rules, tier, laugh):
    path = textgrid({"Marie": [(1, 2, "une blague"), (8, 9, "bref")], "Tom": [(5, 6, "bon")], tier: [laugh]})
    records = list(label(path, rules, laughter_tiers=[tier], **SPEAKER_TIERS))
    assert len(records) == 3 and list_humorous_texts(records) == ["une blague"]
    assert records[0].meta["cause"]["speaker"] == tier.removesuffix("-rire")


@pytest.mark.parametrize("rules", RULE_SETS)
def test_laughter_tier_marks_overlapped_speech(textgrid, rules):
    path = textgrid({"M-w": [(1, 2, "bon")], "T-w": [(5, 7, "il pleut dans la cuisine")], "x": [(6, 7, "L")]})
    records = label(path, rules, speaker_tiers=["M=M-w", "T=T-w"], laughter_tiers=["T=x"])
    assert list_humorous_texts(records) == ["il pleut dans la cuisine"]


def test_markup_option_overrides_convention(textgrid):
    path = textgrid({"Marie": [(1, 2, "{F euh} oui")], "Tom": []})
    assert next(read(path, markup="duel", text="fluent", **SPEAKER_TIERS)).text == "oui"
    assert next(read(textgrid({"A-utts": [(1, 2, "{F euh} oui")]}), markup="none")).text == "{F euh} oui"


@pytest.mark.parametrize(
    "options", [{}, {"speaker_tiers": ["Marie", "Tmo"]}, {**SPEAKER_TIERS, "laughter_tiers": "ha"}]
)
def test_unknown_tier_error_lists_tier_names(examples, options):
    with pytest.raises(ClweError, match="'Marie', 'Tom'.*--speaker-tier"):
        list(read(examples / "praat", **options))


def test_no_laughter_warning_lists_frequent_marks(textgrid):
    path = textgrid({"Marie": [(1, 2, "bon [xx] [xx]")], "Tom": [(2, 3, "[toux] oui")]})
    with pytest.warns(ClweWarning, match=r"no laughter.*\[xx\] \(2\), \[toux\] \(1\).*--laughter-mark"):
        assert [record.labels["humour"] for record in label(path, **SPEAKER_TIERS)] == ["non-humorous"] * 2


def test_no_laughter_warning_lists_possible_laughs(textgrid):
    path = textgrid({"Marie": [(1, 2, "ja ggg. ggg")], "Tom": [(2, 3, "@ he said")]})
    with pytest.warns(ClweWarning, match=r"may be laughter: ggg \(2\), @ \(1\)\. Name"):
        list(label(path, **SPEAKER_TIERS))


@pytest.mark.filterwarnings("ignore:.*broken mark-up")
@pytest.mark.parametrize("text", ["verbatim", "fluent"])
def test_real_duel_texts_contain_no_markup(data, text):
    records = list(label(data / "DUEL", text=text))
    assert {record.lang for record in records} == {"de", "fr", "zh"}
    assert len({record.id for record in records}) == len(records) > 25_000
    assert [r.text for r in records if re.search(r"[<>{}()+=:]|laughter|(^| )[.-]+( |$)|^$", r.text)] == []
