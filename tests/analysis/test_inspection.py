import csv
import json

import pytest

from clwe_spacy import ClweError, Record, inspect, label
from clwe_spacy.analysis.statistics import INTERVAL_SUFFIXES, get_interval

TALK = {
    "Ada": [(0, 4, "the dog pays the rent"), (5.5, 6.5, "[laughs]"), (20, 22, "who cooks today"), (40, 44, "fine")],
    "Ben": [(5, 6, "[laughs]"), (21.5, 23.5, "[laughs] not me"), (50, 60, "that was silly of me [laughs]")],
}


def remove_intervals(rows):
    return [{column: value for column, value in row.items() if not column.endswith(INTERVAL_SUFFIXES)} for row in rows]


def test_inspect_finds_texts_shared_between_files(clwe, tmp_path):
    (tmp_path / "train.csv").write_text("text,label\nsehr gut,a\nsehr gut,a\nschlecht,b\n")
    (tmp_path / "test.csv").write_text("text,label\nSehr gut,a\nneu,b\n")
    inspection = json.loads(clwe("inspect", tmp_path, "--json").out)
    [shared] = inspection["shared_between_splits"]
    assert shared["split"].endswith("test.csv") and shared["records"] == 1
    assert [(row["records"], row["repeats"], row["longest"]) for row in inspection["records"]] == [(2, 0, 2), (3, 1, 2)]


def test_inspect_counts_the_same_laughter_before_and_after_labelling(examples):
    before, after = inspect(examples / "duel"), inspect(label(examples / "duel"))
    assert before.count_laughter_by("speaker") == after.count_laughter_by("speaker")
    assert before.count_laughter_by("speaker")["de/wg A"] == (2, 9)
    assert after.labels["humour"]["de", "-"]["humorous"] == 6


def test_inspect_lists_faults(clwe, tmp_path):
    (tmp_path / "t.csv").write_text("speaker,text,start\nA,{F äh ja,1\n")
    assert "t/A/1.000: { without }" in clwe("inspect", tmp_path / "t.csv", "--markup", "duel").out


@pytest.mark.slow
def test_inspect_finds_csd_test_reviews_in_training_set(data):
    inspection = inspect(data / "cls-acl10-unprocessed.tar.gz", lang="fr")
    assert inspection.shared == {("text", "fr", "test", "train"): 312}


@pytest.mark.parametrize("header", ["text", "dialogue,speaker,text"])
def test_shared_texts_are_listed_regardless_of_language(tmp_path, header):
    texts = [f"voici la phrase numéro {number}" for number in range(50)]
    for name, lines in (("a", texts), ("b", ["rien à voir ici", *texts])):
        prefix = f"{name},A," if "speaker" in header else ""
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *(prefix + text for text in lines)]), encoding="utf-8")
    inspection = inspect([f"fr={tmp_path / 'a.csv'}", tmp_path / "b.csv"])
    assert list(inspection.shared.values()) == [50] and [shared.text for shared in inspection.shared_texts] == texts
    assert "50 texts are shared" in str(inspection) and len(inspection.to_dict()["shared_texts"]) == 50


def test_short_utterance_is_shared_only_at_same_time(textgrid):
    first = textgrid({"A-utts": [(1, 2, "ja"), (3, 5, "der Hund zahlt Miete"), (6, 7, "gut")]}, "train/a.TextGrid")
    copy = textgrid({"A-utts": [(1, 2, "ja"), (4, 6, "der Hund zahlt Miete"), (8, 9, "gut")]}, "test/b.TextGrid")
    assert [shared.text for shared in inspect([first.parent, copy.parent]).shared_texts] == [
        "ja",
        "der Hund zahlt Miete",
    ]


def test_statistics_by_speaker_match_reference_values(textgrid):
    ada, ben = remove_intervals(inspect(label(textgrid(TALK), speaker_tiers="*"), by="speaker").groups)
    assert ada == {
        **{"speaker": "Ada", "records": 3, "humour: humorous": 0.667, "humour: non-humorous": 0.333},
        **{"utterances": 3, "words": 9, "speech seconds": 10, "median duration": 4, "median turn latency": 16.5},
        **{"laughs": 1, "laughs a minute": 1, "median laugh duration": 1, "median laugh latency": None},
        "shared laughs": 1,
    }
    assert ben == {  # "not me" was merged into Ada's question
        **{"speaker": "Ben", "records": 1, "humour: humorous": 1, "humour: non-humorous": 0},
        **{"utterances": 2, "words": 7, "speech seconds": 12, "median duration": 6, "median turn latency": 2.75},
        **{"laughs": 3, "laughs a minute": 3, "median laugh duration": 1, "median laugh latency": 0.25},
        "shared laughs": 1,
    }


def test_labelling_preserves_speech_and_laughter_statistics(examples):
    before = inspect(examples / "duel", by=["speaker", "task"]).groups
    for rules in ("thesis", "timed"):
        after = inspect(label(examples / "duel", rules), by=["speaker", "task"]).groups
        assert [{name: row[name] for name in before[0] if name != "records"} for row in after] == [
            {name: value for name, value in row.items() if name != "records"} for row in before
        ]
    assert list(before[0])[:3] == ["group", "speaker", "task"]  # each pair has its own A


def test_laugh_rate_uses_task_duration_or_dialogue_duration(tmp_path):
    rows = ["A,f,1,0,10,hello", "B,m,1,10,30,[laughs]", "A,f,2,30,90,so then", "B,m,2,90,120,[laughs]"]
    (tmp_path / "talk.csv").write_text("\n".join(["speaker,Sex,task,start,end,text", *rows]))
    rates = {
        by: [row["laughs a minute"] for row in inspect(tmp_path / "talk.csv", by=by).groups] for by in ("task", "sex")
    }
    assert rates == {"task": [2, 0.667], "sex": [0, 1]}


def test_list_column_counts_under_each_value():
    records = [
        Record("a b", labels={"mood": "up", "stars": 5.0}, meta={"tags": ["x", "y"]}),
        Record("c", labels={"mood": "down", "stars": 2.0}, meta={"tags": ["y"]}),
    ]
    assert remove_intervals(inspect(records, by="tags").groups) == [
        {"tags": "x", "records": 1, "mood: down": 0, "mood: up": 1, "mean stars": 5, "words": 2},
        {"tags": "y", "records": 2, "mood: down": 0.5, "mood: up": 0.5, "mean stars": 3.5, "words": 3},
    ]
    with pytest.raises(ClweError, match="no record has the column 'shop'.*tags"):
        inspect(records, by="shop")


def test_output_option_writes_statistics_table(clwe, examples, tmp_path):
    result = clwe("inspect", examples / "talk/lunch.eaf", "--by", "speaker", "-o", tmp_path / "by.csv")
    with (tmp_path / "by.csv").open(encoding="utf-8-sig") as file:
        assert [(row["speaker"], row["laughs"]) for row in csv.DictReader(file)] == [("Ada", "1"), ("Ben", "2")]
    assert "laughs a minute" in result.out
    assert "--by" in clwe("inspect", examples / "talk/lunch.eaf", "-o", tmp_path / "by.csv").err


def test_excel_output_has_numeric_cells(clwe, examples, tmp_path):
    import openpyxl

    assert clwe("inspect", examples / "talk/lunch.eaf", "--by", "speaker", "-o", tmp_path / "by.xlsx").code == 0
    names, *rows = openpyxl.load_workbook(tmp_path / "by.xlsx").active.values
    expected = inspect(examples / "talk/lunch.eaf", by=["speaker"]).groups
    assert [dict(zip(names, row, strict=True)) for row in rows] == expected


def test_statistics_by_speaker_have_intervals(textgrid):
    inspection = inspect(label(textgrid(TALK), speaker_tiers="*"), by="speaker")
    ada, ben = inspection.groups
    assert get_interval(ada, "humour: humorous") == (0.208, 0.939)  # 2 of 3
    assert get_interval(ben, "laughs a minute") == (0.619, 8.767)  # 3 in one minute
    assert get_interval(ada, "median duration") is None
    assert "66.7% [20.8%, 93.9%]" in str(inspection)


@pytest.mark.parametrize(
    ("train_speakers", "test_speakers", "expected"),
    [
        ([("Ann", "Bob"), ("Cy", "Di")], [("Bob", "Ann"), ("Ed", "Flo")], {("speaker pair", "-", "test", "train"): 2}),
        ([("Ann", "Bob")], [("Cy", "Di")], {}),
        ([("A", "B"), ("Cy", "Di")], [("A", "B")], {}),
        ([("doctor", "patient")], [("doctor", "patient")], {}),
    ],
)
def test_inspect_finds_same_speakers_under_other_dialogue_names(train_speakers, test_speakers, expected):
    records = [
        Record(
            f"{speaker} speaks in {split}{index}",
            meta={"dialogue": f"{split}{index}", "speaker": speaker, "split": split},
        )
        for split, dialogues in (("test", test_speakers), ("train", train_speakers))
        for index, speakers in enumerate(dialogues)
        for speaker in speakers
    ]
    assert inspect(records).shared == expected


def test_inspect_detects_languages_of_raw_export():
    texts = [
        "Mein Paket ist noch immer nicht angekommen.",
        "Je voudrais annuler ma commande.",
        "Wo ist meine Rechnung?",
    ]
    records = [*map(Record, [*texts, "12345"]), Record("This states its language.", lang="en")]
    inspection = inspect(records, by="lang")
    assert inspection.detected_languages == {"de": 2, "fr": 1, "unknown": 1}
    assert [row["lang"] for row in inspection.groups] == ["de", "en", "fr", "-"]
    assert inspection.to_dict()["detected_languages"][0] == {"lang": "de", "records": 2, "share": "50.0%"}


def test_laugh_counts_for_the_speaker_that_its_mark_names(tmp_path):
    rows = ["A,0,3,my cat pays the rent [rire de B]", "B,3.5,5,how much", "A,6,8,two mice a month [rire général]"]
    (tmp_path / "talk.csv").write_text("\n".join(["speaker,start,end,text", *rows]), encoding="utf-8")
    groups = inspect(tmp_path / "talk.csv", by="speaker").groups
    assert [(row["laughs"], row["shared laughs"]) for row in groups] == [(1, 1), (2, 1)]
