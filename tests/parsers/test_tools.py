"""The exports of annotation tools are read by each tool's own rules."""

import csv
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clwe_spacy import ClweWarning, Record, compare, label, read, write
from clwe_spacy.records.record import as_label_list


@pytest.fixture
def tool_cases(cases):
    return cases / "reported" / "tools"


def read_label_dicts(path, **options):
    return [record.labels for record in read(path, **options)]


def load_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def make_annotation(user, choice, **fields):
    result = {"type": "choices", "from_name": "mood", "value": {"choices": [choice]}}
    return {"completed_by": user, "result": [result], **fields}


def make_export(*annotations, **data):
    return [{"data": {"text": "a", **data}, "annotations": annotations}]


def test_label_studio_keeps_every_annotator(tool_cases):
    (record,) = read(tool_cases / "labelstudio-three-annotators.json")
    assert record.labels == {"sentiment": "positive"}
    assert record.raters == {"sentiment": {"1": "positive", "2": "positive", "3": "negative"}}


@pytest.mark.parametrize(
    "annotations",
    [
        [make_annotation(1, "glad"), make_annotation(2, "glad"), make_annotation(3, "sad")],
        [make_annotation(1, "glad", ground_truth=True), make_annotation(2, "sad"), make_annotation(3, "sad")],
        [make_annotation({"id": 1}, "sad"), make_annotation(1, "glad")],
    ],
    ids=["majority", "ground-truth", "later-annotation"],
)
@pytest.mark.parametrize("task", [None, "feeling"])
def test_label_studio_annotations_decide_the_label(write_file, annotations, task):
    path = write_file(make_export(*annotations, label="sad"), "t.json")
    assert read_label_dicts(path, task=task) == [{task or "mood": "glad"}]


@pytest.mark.parametrize(
    "fields", [{"reviews": [{"accepted": False}]}, {"last_action": "rejected"}, {"was_cancelled": True}]
)
@pytest.mark.parametrize("is_flat", [False, True])
def test_label_studio_rejected_annotation_has_no_vote(write_file, fields, is_flat):
    items = make_export(make_annotation(2, "sad", **fields), make_annotation(1, "glad"))
    if is_flat:
        row = {"id": 1, "text": "a", "annotation_id": 1}
        items = [row | {"annotator": 2, "mood": "sad"} | fields, row | {"annotator": 1, "mood": "glad"}]
    (record,) = read(write_file(items, "t.json"))
    assert (record.labels, record.raters) == ({"mood": "glad"}, {"mood": {"1": "glad"}})


def test_label_studio_tie_is_no_label(write_file):
    path = write_file(make_export(make_annotation(1, "glad"), make_annotation(2, "sad")), "t.json")
    with pytest.warns(ClweWarning, match="1 record has no label for mood"):
        assert read_label_dicts(path) == [{}]


def test_label_studio_control_matches_a_task_in_any_case(write_file):
    items = make_export(make_annotation(1, "sad"), clwe={"labels": {"Mood": "glad"}})
    assert read_label_dicts(write_file(items, "t.json")) == [{"Mood": "sad"}]


def test_label_studio_data_may_be_nested(write_file):
    items = [{"data": {"review": {"body": "a"}}, "annotations": [make_annotation(1, "glad")]}]
    (record,) = read(write_file(items, "t.json"), columns={"text": "review.body"})
    assert (record.text, record.labels) == ("a", {"mood": "glad"})


def test_label_studio_taxonomy_and_rating_are_labels(tool_cases):
    labels = read_label_dicts(tool_cases / "labelstudio-taxonomy.json")
    assert labels == [{"sentiment": "fault/leak"}, {"sentiment": "4"}]


def test_label_studio_spans_are_counted_and_ignored(write_file):
    span = {"type": "labels", "from_name": "ner", "value": {"start": 0, "end": 1, "labels": ["X"]}}
    with pytest.warns(ClweWarning, match=r"not these results: labels \(1\)"):
        assert read_label_dicts(write_file(make_export({"result": [span]}), "t.json")) == [{}]


@pytest.mark.parametrize("name", ["labelstudio-export.csv", "labelstudio-min.json"])
@pytest.mark.parametrize("task", ["kind", None])
def test_label_studio_flat_choices_are_labels(tool_cases, name, task):
    assert read_label_dicts(tool_cases / name, task=task) == [{"kind": ["fault", "delivery"]}, {"kind": "fault"}]


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize("task", ["kind", "stars", None])
def test_label_studio_flat_taxonomy_and_rating_are_labels(export_cases, tmp_path, suffix, task):
    path = export_cases / "ls-min.json"
    if suffix == "csv":
        items, path = json.loads(path.read_bytes()), tmp_path / "t.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sorted(items[0]))
            writer.writeheader()
            writer.writerows(item | {key: json.dumps(item[key]) for key in ("kind", "stars")} for item in items)
    assert read_label_dicts(path, task=task) == [{"kind": "leak", "stars": "2"}, {"kind": "praise", "stars": "5"}]


@pytest.mark.parametrize(
    ("other_path", "options"),
    [(["roof", "leak"], {}), (["leak"], {}), (["praise"], {"model_labels": ["fault/leak", "praise"]})],
)
def test_label_studio_flat_taxonomy_keeps_a_path_that_is_needed(write_file, other_path, options):
    paths = [["fault", "leak"], other_path]
    items = [{"text": "a", "annotation_id": 1, "kind": [{"taxonomy": [path]}]} for path in paths]
    labels = read_label_dicts(write_file(items, "t.json"), task="kind", **options)
    assert labels == [{"kind": "/".join(path)} for path in paths]


@pytest.mark.parametrize("task", [None, "mood"])
def test_label_studio_table_output_has_the_majority_label(write_file, tmp_path, task):
    rows = "".join(f"{user},{user},7,{mood},a\n" for user, mood in enumerate(["sad", "glad", "glad"], 1))
    write(read(write_file(f"annotation_id,annotator,id,mood,text\n{rows}"), task=task), tmp_path / "o.csv")
    assert read_label_dicts(tmp_path / "o.csv", task="mood") == [{"mood": "glad"}]


@pytest.mark.parametrize(
    "header", ["annotation_id,annotator", "annotator,annotation_id", "sep=,\nannotation_id,annotator"]
)
def test_label_studio_rows_of_one_item_are_one_record(write_file, header):
    rows = "".join(f"{user},{user},7,{mood},a\n" for user, mood in enumerate(["glad", "glad", "sad"], 1))
    (record,) = read(write_file(f"{header},id,mood,text\n{rows}"), task="mood")
    assert (record.labels, record.raters) == ({"mood": "glad"}, {"mood": {"1": "glad", "2": "glad", "3": "sad"}})


@pytest.mark.parametrize("name", ["t.json", "t.csv"])
def test_label_studio_disputed_column_is_a_control(write_file, name):
    votes = {"1": "Billing", "2": "Login", "3": "Login"}
    rows = [{"id": 9, "text": "open", "shop": "Ulm"}]
    for user, kind in votes.items():
        rows.append({"id": 1, "text": "a", "shop": "Lyon", "annotation_id": user, "annotator": user, "kind": kind})
    table = [rows[1], *([str(row.get(key, "")) for key in rows[1]] for row in rows)]
    first, second = read(write_file(rows if name == "t.json" else "\n".join(map(",".join, table)), name))
    assert (first.labels, second.labels, second.raters) == ({}, {"kind": "Login"}, {"kind": votes})


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_label_studio_flat_export_serves_as_corrections(examples, tmp_path, write_file, suffix):
    write(label(examples / "duel" / "fr"), tmp_path / "tasks.json")
    data = json.loads((tmp_path / "tasks.json").read_bytes())[0]["data"]
    row = {"annotation_id": 1, "annotator": 1} | data | {"id": 101, "humour": "humorous"}
    write_file([row], "t.json")
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([row, (row | {"clwe": json.dumps(row["clwe"])}).values()])
    records = label(examples / "duel" / "fr", corrections=tmp_path / f"t.{suffix}")
    corrections = [(record.id, record.labels["humour"]) for record in records if record.is_given("humour")]
    assert corrections == [(data["id"], "humorous")]


def test_label_studio_full_export_serves_as_corrections(examples, tmp_path):
    path = tmp_path / "tasks.json"
    write(label(examples / "duel" / "fr"), path)
    items = json.loads(path.read_bytes())
    (result,) = items[0]["predictions"][0]["result"]
    assert result["value"] == {"choices": ["non-humorous"]}
    items[0]["annotations"] = [{"result": [result | {"value": {"choices": ["humorous"]}}]}]
    items[1]["annotations"] = [{"result": [result], "was_cancelled": True}]
    path.write_text(json.dumps(items))
    records = label(examples / "duel" / "fr", corrections=path)
    corrections = [(record.id, record.labels["humour"]) for record in records if record.is_given("humour")]
    assert corrections == [(items[0]["data"]["id"], "humorous")]


@pytest.mark.parametrize("has_hashes", [True, False])
def test_prodigy_binary_reject_is_the_negative_class(tool_cases, write_file, has_hashes):
    items = load_json_lines(tool_cases / "prodigy-binary.jsonl")
    items = [{key: value for key, value in item.items() if has_hashes or key[0] != "_"} for item in items]
    assert read_label_dicts(write_file(items, "t.jsonl")) == [{"label": "COMPLAINT"}, {"label": "not-COMPLAINT"}] * 2


def test_prodigy_examples_of_one_input_are_one_record(write_file):
    answers = [("a", "JOY", "accept"), ("b", "JOY", "reject"), ("a", "FEAR", "accept"), ("b", "FEAR", "reject")]
    answers += [("c", "JOY", "reject"), ("d", "JOY", "ignore")]
    items = [
        {"text": text, "_input_hash": ord(text), "label": name, "answer": answer} for text, name, answer in answers
    ]
    with pytest.warns(ClweWarning, match="1 record has no label"):
        assert read_label_dicts(write_file(items, "t.jsonl")) == [{"label": ["JOY", "FEAR"]}, {"label": []}, {}, {}]


def test_prodigy_sessions_are_raters(write_file):
    votes = {"p": "x", "q": "x", "r": "y"}
    items = [{"text": "a", "accept": [name], "answer": "accept", "_annotator_id": user} for user, name in votes.items()]
    (record,) = read(write_file(items, "t.jsonl"))
    assert (record.labels, record.raters) == ({"label": "x"}, {"label": votes})


@pytest.fixture
def prodigy_items(tmp_path):
    write([Record(text, "1", labels={"mood": "glad"}) for text in "abb"], tmp_path / "tasks.jsonl", format="prodigy")
    return load_json_lines(tmp_path / "tasks.jsonl")


def test_prodigy_hashes_are_unique_for_equal_records(prodigy_items):
    assert [len({item[key] for item in prodigy_items}) for key in ("_input_hash", "_task_hash")] == [3, 3]


def test_prodigy_reject_removes_a_preselected_label(prodigy_items, write_file):
    answers = ["accept", "reject", "ignore"]
    items = [item | {"answer": answer} for item, answer in zip(prodigy_items, answers, strict=True)]
    assert read_label_dicts(write_file(items, "t.jsonl")) == [{"mood": "glad"}, {}, {"mood": "glad"}]


def test_prodigy_choices_cover_several_tasks(examples, tmp_path, write_file):
    write(read(examples / "csd" / "de" / "dvd"), tmp_path / "tasks.jsonl", format="prodigy")
    first, second, *_ = load_json_lines(tmp_path / "tasks.jsonl")
    assert first["accept"] == ["topic:dvd", "sentiment:positive"]
    first |= {"accept": ["topic:dvd", "sentiment:negative"], "answer": "accept"}
    second |= {"accept": ["sentiment:positive"], "answer": "ignore"}
    third = {"text": "gut", "label": "praise", "answer": "accept", "_task_hash": 1}
    expected = [{"topic": "dvd", "sentiment": "negative"}] * 2 + [{"label": "praise"}]
    assert read_label_dicts(write_file([first, second, third], "t.jsonl")) == expected


def test_answer_column_without_label_is_not_prodigy(write_file):
    records = read(write_file([{"text": "a", "answer": "reject"}] * 2, "t.jsonl"))
    assert [record.meta for record in records] == [{"answer": "reject"}] * 2


def test_serialized_record_with_an_answer_is_not_prodigy(tmp_path):
    write([Record("a", "1", labels={"label": "x"}, meta={"answer": "reject"})], tmp_path / "o.jsonl")
    assert read_label_dicts(tmp_path / "o.jsonl") == [{"label": "x"}]


def test_doccano_spans_stay_in_meta(tool_cases):
    with pytest.warns(ClweWarning, match="holds spans"):
        (record,) = read(tool_cases / "doccano-spans.jsonl")
    assert (record.labels, record.meta) == ({}, {"label": [[0, 11, "good"], [16, 28, "bad"]]})


def test_doccano_csv_joins_labels_with_a_hash(cases):
    labels = read_label_dicts(cases / "reported" / "labels" / "doccano.csv")
    assert labels == [{"label": ["food", "service"]}, {"label": ["food"]}, {}]


def test_doccano_comments_in_fasttext_are_not_text(write_file):
    (record,) = read(write_file("__label__food Cold soup __comment__not sure __comment__agreed\n", "admin.txt"))
    assert (record.text, record.meta) == ("Cold soup", {"Comments": ["not sure", "agreed"]})


def test_spacy_cats_are_labels(tool_cases):
    assert read_label_dicts(tool_cases / "spacy-cats.jsonl") == [{"label": "BAD"}, {"label": "GOOD"}]


@pytest.mark.parametrize("task", ["label.responses", "label", None])
@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_argilla_submitted_responses_are_votes(export_cases, tmp_path, suffix, task):
    path = export_cases / "argilla-flat.jsonl"
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(load_json_lines(path)), path := tmp_path / "t.parquet")
    records, task = list(read(path, task=task)), task or "label"
    assert [record.labels for record in records] == [{task: "food"}] * 3 + [{task: "animals"}] * 3
    assert (records[0].raters, records[3].raters) == ({task: {"u1": "food", "u2": "food"}}, {task: {"u1": "animals"}})


def test_argilla_responses_are_read_as_numpy_prints_them(write_file):
    tags = "[array(['a', 'b'], dtype=object) array(['a'], dtype=object)]"
    header = "text\ttags.responses\ttags.responses.users\tstars.responses\tstars.responses.users"
    (record,) = read(write_file(f"{header}\nx\t{tags}\t['u' 'v']\t[4 4]\t['u' 'v']\n", "t.tsv"))
    assert record.raters == {"tags": {"u": ["a", "b"], "v": ["a"]}, "stars": {"u": "4", "v": "4"}}


def test_argilla_tie_is_no_label(write_file):
    items = [{"text": "pending"}, {"text": "a", "q.responses": ["x", "y"], "q.responses.users": ["u1", "u2"]}]
    with pytest.warns(ClweWarning, match="1 record has no label for q.responses"):
        assert read_label_dicts(write_file(items, "t.jsonl"), task="q.responses") == [{}, {}]


def test_argilla_nested_responses_are_votes(write_file):
    responses = [{"value": "x", "user_id": "u1"}, {"value": "y", "user_id": "u2", "status": "discarded"}]
    path = write_file([{"fields": {"text": "a"}, "responses": {"mood": responses}}], "t.json")
    (record,) = read(path, columns={"text": "fields.text"})
    assert (record.labels, record.raters) == ({"mood": "x"}, {"mood": {"u1": "x"}})


@pytest.mark.parametrize("recase", [str.upper, str.title, lambda names: names.replace("_", " ")])
def test_label_studio_csv_header_is_matched_in_any_case(write_file, recase):
    header = "id,text,sentiment,annotation_id,annotator,lead_time,was_cancelled"
    rows = "1,fine,positive,1,7,2,\n1,fine,positive,2,8,3,\n1,fine,negative,3,9,4,true\n"
    (record,) = read(write_file(f"{recase(header)}\n{rows}"))
    assert (record.labels, record.raters) == ({"sentiment": "positive"}, {"sentiment": dict.fromkeys("78", "positive")})


def test_argilla_header_is_matched_in_any_case(write_file):
    (record,) = read(write_file("Text\tMood.Responses\tMood.Responses.Users\nx\t['calm']\t['u']\n", "t.tsv"))
    assert record.raters == {"Mood": {"u": "calm"}}


def test_doccano_header_is_matched_in_any_case(write_file):
    assert read_label_dicts(write_file("ID,TEXT,LABEL,COMMENTS \n1,a,food#service,\n")) == [
        {"label": ["food", "service"]}
    ]


def test_table_with_the_columns_of_doccano_may_have_another_separator(write_file):
    labels = read_label_dicts(write_file("id,text,label,comments\n1,a,x|y,\n2,b,,\n3,c,x,\n4,d,y,\n"))
    assert labels[:2] == [{"label": ["x", "y"]}, {"label": []}]


DOCCANO_LABELS = {  # of four texts, by member
    "admin": [[], [], [], []],
    "anna": [["food"], ["food", "service"], ["food"], []],
    "ben": [["food"], ["service"], ["price"], []],
}


@pytest.fixture(params=["jsonl", "json", "csv"])
def doccano_archive(request, write_file, tmp_path):
    for member, labels in DOCCANO_LABELS.items():
        rows = [{"id": n, "text": f"text {n}", "label": label, "Comments": []} for n, label in enumerate(labels)]
        rows[0]["Comments"] = [f"seen by {member}"]
        if request.param == "csv":
            lines = (f"{row['id']},{row['text']},{'#'.join(row['label'])},{''.join(row['Comments'])}\n" for row in rows)
            rows = "id,text,label,Comments\n" + "".join(lines)
        write_file(rows, f"export/{member}.{request.param}")
    return shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export")


@pytest.fixture
def doccano_records(doccano_archive):
    with pytest.warns(ClweWarning, match="1 record has no label"):
        return list(read(doccano_archive))


def test_doccano_members_vote_on_each_text(doccano_records):
    assert [as_label_list(record.labels.get("label")) for record in doccano_records] == [["food"], ["service"], [], []]


def test_doccano_members_without_a_label_are_not_raters(doccano_records):
    assert [list(record.raters.get("label", ())) for record in doccano_records] == [["anna", "ben"]] * 3 + [[]]


def test_doccano_comments_of_all_members_are_read(doccano_records):
    assert doccano_records[0].meta["Comments"] == [f"seen by {member}" for member in DOCCANO_LABELS]


@pytest.mark.filterwarnings("ignore:.*votes are tied")
def test_doccano_majority_survives_a_table_output(doccano_archive, doccano_records, tmp_path):
    write(doccano_archive, tmp_path / "out.csv")
    assert [as_label_list(record.labels.get("label")) for record in read(tmp_path / "out.csv")] == [
        as_label_list(record.labels.get("label")) for record in doccano_records
    ]


@pytest.mark.filterwarnings("ignore:.*votes are tied")
def test_doccano_archive_is_compared_by_member(doccano_archive):
    comparison = compare(doccano_archive)["label"]
    assert (comparison.raters, comparison.compared, len(comparison.differences)) == (["anna", "ben"], 3, 2)


@pytest.mark.filterwarnings("ignore:.*votes are tied")
def test_doccano_empty_labels_are_votes_on_request(doccano_archive):
    *_, record = read(doccano_archive, task="label", empty_cells="no-label")
    assert (record.labels, list(record.raters["label"])) == ({"label": []}, list(DOCCANO_LABELS))


def test_doccano_row_may_lack_its_comments(write_file):
    rows = [{"id": 1, "text": "a", "label": ["x"], "Comments": []}, {"id": 2, "text": "b", "label": ["y"]}]
    paths = [write_file(rows, f"{member}.jsonl") for member in ("anna", "ben")]
    assert read_label_dicts(paths) == [{"label": ["x"]}, {"label": ["y"]}]


def test_doccano_members_with_different_spans_are_not_merged(write_file):
    paths = [
        write_file([{"id": 1, "text": "Ann", "label": [[0, end, "name"]], "Comments": []}], f"member{end}.jsonl")
        for end in (2, 3)
    ]
    with pytest.warns(ClweWarning, match="holds spans"):
        assert [record.meta["label"][0][1] for record in read(paths)] == [2, 3]
