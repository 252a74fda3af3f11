import pytest

from clwe_spacy import ClweError, ClweWarning, Record, label, read, write


@pytest.fixture
def records(dialogue):
    return dialogue("A: der Hund fährt", "B: <laughter> klar </laughter>", "A: weiter im Text")


@pytest.fixture
def write_table(tmp_path):
    def save(text, name="fixes.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def get_corrected_labels(records):
    return {r.id: r.labels["humour"] for r in records if r.rules["humour"] == "correction"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.csv", "id,task,label\nu0,humour,non-humorous\n"),
        ("f.csv", "ID;Task;Label;Text\nu0;Humour;Non-humorous;der Hund fährt klar\n"),
        ("f.tsv", "id\tlabel\nu0\thumorous\nu0\tnon-humorous\n"),
        ("f.jsonl", '{"id": "u0", "task": "humour", "label": "non-humorous", "text": "der Hund fährt"}\n'),
    ],
)
@pytest.mark.filterwarnings("error")
def test_corrections_override_every_rule_set(records, write_table, name, text):
    labelled = list(label(records, corrections=write_table(text, name)))
    assert [record.text for record in labelled] == [record.text for record in label(records)]
    for result in (labelled, label(labelled, "timed"), label(records, "timed", corrections=write_table(text, name))):
        assert get_corrected_labels(result) == {"u0": "non-humorous"}


def test_corrected_answer_is_not_merged(records, write_table):
    labelled = label(records, "timed", corrections=write_table("id,task,label\nu1,humour,non-humorous\n"))
    assert get_corrected_labels(label(labelled, "thesis")) == {"u1": "non-humorous"}


def test_unmatched_corrections_are_listed(records, write_table):
    path = write_table("id,task,label,text\nu2,humour,humorous,ganz anders\nu9,humour,humorous,x\nu0,humour,,\n")
    with pytest.warns(ClweWarning) as caught:
        assert get_corrected_labels(label(records, corrections=path)) == {}
    for part in ("u2", "the text is now 'weiter im Text'", "u9", "no record has this id", "it has no label"):
        assert part in str(caught[0].message)


def test_label_edited_in_output_table_is_correction(records, tmp_path):
    path = tmp_path / "labelled.csv"
    write(label(records), path)
    path.write_bytes(path.read_bytes().replace(b",non-humorous,", b",humorous,"))
    assert (
        get_corrected_labels(label(path, "timed"))
        == get_corrected_labels(label(records, corrections=path))
        == {"u2": "humorous"}
    )


def test_unknown_correction_label_warns(records, write_table):
    with pytest.warns(ClweWarning, match="never give: humourous"):
        label(records, corrections=write_table("id,label\nu0,humourous\n"))


def test_table_without_id_or_label_is_rejected(records, write_table):
    with pytest.raises(ClweError, match="no column 'id'.*Corrections have"):
        label(records, corrections=write_table("text,label\na,b\n"))
    with pytest.raises(ClweError, match="no label"):
        label(records, corrections=write_table("id,verdict\nu0,humorous\n"))


@pytest.mark.parametrize("rules", [(), ("--rules", "none")])
def test_corrections_apply_to_reviews(clwe, examples, write_table, tmp_path, rules):
    source, out = examples / "reviews.csv", tmp_path / "out.jsonl"
    before = list(read(source))
    corrections = write_table(f"id,task,label\n{before[0].id},sentiment,negative\n")
    assert clwe("label", source, "--corrections", corrections, "-o", out, *rules).code == 0
    after = list(read(out))
    assert after[0].labels == {"sentiment": "negative"} and after[1:] == before[1:]
    assert "replace the input" in clwe("label", source, "--corrections", corrections, "-o", corrections).err


def test_text_edited_in_output_table_survives_relabelling(records, tmp_path):
    labelled = list(label(records))
    labelled[0].text, labelled[1].text = "der NAME fährt klar", "weiter"
    write(labelled, tmp_path / "edited.csv")
    assert [record.own_text for record in read(tmp_path / "edited.csv")] == ["der NAME fährt", "weiter"]
    assert [r.text for r in label(tmp_path / "edited.csv", "timed")] == ["der NAME fährt", "klar", "weiter"]


def test_corrections_match_despite_case_and_unicode_form(tmp_path):
    path = tmp_path / "fixes.csv"
    path.write_text("id,task,label,text\n1,Humour.,Ｈｕｍｏｒｏｕｓ,l’e\u0301te\u0301\n", encoding="utf-8")
    utterance = Record("l'été", "1", meta={"speaker": "A", "laughter": True})
    (record,) = label([utterance], corrections=path)
    assert (record.labels, record.rules) == ({"humour": "humorous"}, {"humour": "correction"})


@pytest.mark.parametrize(("record_task", "correction_task"), [("sentiment", "Sentiment"), ("Mood", "mood ")])
def test_task_names_match_case_insensitively(write_table, record_task, correction_task):
    records = [Record("gut", "1", labels={record_task: "negative"})]
    (record,) = label(records, "none", corrections=write_table(f"id,task,label\n1,{correction_task},positive\n"))
    assert record.labels == {record_task: "positive"}


def test_rule_set_none_changes_only_corrected_records(records, write_table):
    labelled = list(label(records))
    assert list(label(labelled, "none", task="humour")) == labelled
    corrections = write_table("id,task,label,text\nu1,humour,non-humorous,klar\nu7,humour,humorous,weg\n")
    stream = label(labelled, "none", corrections=corrections)
    with pytest.warns(ClweWarning, match="u7"):
        actual = [(record.text, record.rules["humour"]) for record in stream]
    assert actual == [
        ("der Hund fährt", "short-laughing-answer"),
        ("klar", "correction"),
        (records[2].text, "no-laughter"),
    ]
    assert stream.unapplied == [Record("weg", "u7", labels={"humour": "humorous"})]


def test_review_with_corrections_logs_report_once(clwe, examples, tmp_path):
    (tmp_path / "c.csv").write_text("id,task,label\nde/film/A/0.500,humour,humorous\n")
    result = clwe("review", examples / "duel", "--corrections", tmp_path / "c.csv", "-o", tmp_path / "page.html")
    assert result.err.count("coverage") == 1 and "corrections: 1 applied" in result.err


@pytest.mark.parametrize("rules", ["thesis", "elicited"])
def test_cause_of_moves_laugh_to_corrected_utterance(dialogue, write_table, rules):
    records = dialogue("A: der Hund fährt", "A: na ja", "B: <laughter/>")
    path = write_table("id,task,label,cause_of\nu0,humour,humorous,u1\nu1,humour,non-humorous,\n")
    labelled = list(label(records, rules, corrections=path))
    expected = [({"id": "u2", "speaker": "B", "start": 2.0}, True), (None, False)]
    assert [(record.cause, record.elicited_laughter) for record in labelled] == expected
    assert list(label(labelled, rules)) == labelled


def test_unknown_cause_of_applies_only_the_label(records, write_table):
    result = list(label(records, corrections=write_table("id,label,cause_of\nu2,humorous,u9\n")))[-1]
    assert (result.labels, result.cause) == ({"humour": "humorous"}, None)
