"""`teach` without a browser: its directory, access control and model. Requests go to the test's own server."""

import shutil
import subprocess
import sys
from threading import Event

import numpy as np
import pytest
from browsers import wait_until
from teach_client import SUBJECT_OPTIONS, SUBJECTS, TeachClient, read_saved_labels

from clwe_spacy import ClweError, Record, compare, label, read, teach, train
from clwe_spacy.reviewing import label_store, learner
from clwe_spacy.reviewing.app import make_app


@pytest.mark.slow
def test_decisions_survive_a_kill_without_torch_or_spacy(examples, tmp_path):
    program = "import sys; sys.modules.update(torch=None, spacy=None); from clwe_spacy.cli.main import main; main()"
    options = ["--task", "subject", "--labels", "delivery,payment", "-o", tmp_path / "labels"]
    decisions = {}
    for name, choice in (("m01", "delivery"), ("m03", "payment")):
        command = [sys.executable, "-c", program, "teach", examples / "inbox.csv", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                client = TeachClient(process.stdout.readline().strip())
                wait_until(lambda: client.get_model_status()["queue"])  # noqa: B023
                assert client.get_decisions() == decisions and client.decide({name: choice}) == 200
            finally:
                process.kill()
        decisions[name] = choice
        assert read_saved_labels(tmp_path) == decisions


def test_directory_holds_source_labels_and_decisions(connect, examples, tmp_path):
    sources = [examples / "inbox-labelled.csv", examples / "inbox.csv"]
    client = connect(sources)
    assert client.decide({"a09": "delivery", "a10": "account", "m01": "delivery", "m02": "account"}) == 200
    assert client.decide({"a10": None, "m02": None}) == 200
    source_labels = {record.id: record.labels["subject"] for record in read(sources[0], task="subject")}
    assert read_saved_labels(tmp_path) == source_labels | {"a09": "delivery", "m01": "delivery"}
    assert connect(sources).get_decisions() == {"a09": "delivery", "m01": "delivery"}
    assert train(tmp_path / "labels", tmp_path / "model", task="subject").labels == sorted(SUBJECTS)
    corrected = label(sources, "none", task="subject", corrections=tmp_path / "labels")
    assert {record.id: record.labels["subject"] for record in corrected if record.labels} == read_saved_labels(tmp_path)


def test_saved_labels_remain_when_the_source_changes(connect, tmp_path):
    records = [Record(" A  late parcel\r\n", "a"), Record("A wrong bill", "b"), Record("=No id\u2028")]
    client = connect(records)
    client.decide(dict(zip(client.keys, SUBJECTS, strict=True)))
    original_decisions = client.get_decisions()
    records[1].text = "A very wrong bill"
    client = connect(records, labels=["other"])
    assert client.get_decisions() == {name: choice for name, choice in original_decisions.items() if name != "b"}
    client.decide({"a": "other"})
    assert read_saved_labels(tmp_path) == original_decisions | {"a": "other"}


def test_resume_deletes_the_copy_of_a_text_that_was_edited_in_the_source(connect, tmp_path):
    connect([Record("Zorblat's parcel is late", "a", labels={"subject": "delivery"})])
    connect([Record("P1's parcel is late", "a", labels={"subject": "delivery"})])
    assert [record.text for record in read(tmp_path / "labels")] == ["P1's parcel is late"]


def test_undo_is_skipped_after_a_later_decision(connect):
    client = connect()
    client.decide({"m01": "payment", "m02": "payment"}, stamp="mine")
    client.decide({"m01": "delivery"}, stamp="theirs")
    client.decide({"m01": None, "m02": None}, replaces="mine")
    assert client.get_decisions() == {"m01": "delivery"}


def test_failed_write_records_no_decision(connect, tmp_path, monkeypatch):
    client = connect()
    with monkeypatch.context() as patch:
        patch.setattr(label_store, "write_atomically", lambda _: (tmp_path / "missing" / "file").open("w"))
        assert client.decide({"m01": "delivery"}) == 500
    client.decide({"m02": "account"})
    assert client.get_decisions() == read_saved_labels(tmp_path) == {"m02": "account"}


def test_decisions_do_not_wait_for_learning(connect, tmp_path, monkeypatch):
    client, started, released = connect(), Event(), Event()
    monkeypatch.setattr(learner.Learner, "_refit", lambda _: started.set() or released.wait())
    try:
        client.decide({"m01": "delivery"})
        assert started.wait(30) and client.decide({"m02": "account"}) == 200 and len(read_saved_labels(tmp_path)) == 2
    finally:
        released.set()


def test_requests_with_a_wrong_token_host_or_origin_are_forbidden(connect, tmp_path):
    client = connect()
    host = client.url.netloc
    assert client.url.hostname == "127.0.0.1"
    for request_options in (
        {"query": ""},
        {"query": "token=%C3%A9"},
        {"query": client.url.query[:-1]},
        {"headers": {"Host": f"shop.example:{client.url.port}"}},
        {"headers": {"Origin": "http://shop.example"}},
        {"headers": {"Origin": "http://127.0.0.1:1"}},
        {"headers": {"Origin": "null"}},
    ):
        assert client.decide({"m01": "payment"}, **request_options) == 403
        assert {client.request(path, **request_options)[0] for path in ("/", "/model", "/scores", "/recordings/0")} == {
            403
        }
    assert client.get_decisions() == {} and client.decide({"m01": "delivery"}, {"Origin": f"http://{host}"}) == 200


def test_only_recordings_are_served_as_files(connect, recorded_transcript):
    client = connect(recorded_transcript, task="humour", labels=[])
    assert client.request("/recordings/0", headers={"Range": "bytes=0-3"}) == (206, b"RIFF")
    for path in (
        "/recordings/1",
        "/recordings/../labels/labels.jsonl",
        "/labels.jsonl",
        "/static/app.py",
        f"/{recorded_transcript.parent}",
    ):
        assert client.request(path)[0] == 404


def test_invalid_decision_rejects_the_whole_request(connect):
    client = connect()
    for invalid_label in ("other", ["delivery"], 1, {}):
        assert client.decide({"m01": "delivery", "m02": invalid_label}) == 400
    assert client.decide({"m01": "delivery"}, meta={"speaker": "A"}) == 400
    assert client.get_decisions() == {}


def test_malformed_requests_are_rejected(connect):
    client = connect()
    for body in (b"{", b"[" * 100_000, [], {"since": "x"}, {"since": 0, "decisions": [1, {"key": []}]}):
        assert client.request("/decisions", body)[0] == 400
    assert client.request("/decisions", b"", {"Content-Length": str(2**30)})[0] == 413
    assert client.request("/search", {"key": "none"})[0] == 404 and client.get_decisions() == {}


def test_invalid_output_directories_are_rejected(connect, examples, tmp_path):
    connect().decide({"m01": "delivery"})
    source = examples / "inbox.csv"
    with pytest.raises(ClweError, match="another `clwe teach`"):
        teach(source, tmp_path / "labels", **SUBJECT_OPTIONS)
    with pytest.raises(ClweError, match="labels for subject, and the task is 'mood'"):
        connect(task="mood")
    with pytest.raises(ClweError, match="holds no labels.jsonl"):
        teach(source, tmp_path, **SUBJECT_OPTIONS)
    with pytest.raises(ClweError, match="apart from the source"):
        teach(tmp_path / "labels", tmp_path / "labels" / "more", **SUBJECT_OPTIONS)
    assert connect().get_decisions() == {"m01": "delivery"}


def test_multi_label_decisions_are_learned_and_saved(connect, examples, tmp_path):
    client = connect(several=True)
    labels = {"m01": ["delivery"], "m03": ["delivery", "payment"], "m04": ["delivery"], "m05": ["payment"], "m09": []}
    assert client.decide(labels) == 200 and client.decide({"m02": "account"}) == 400
    wait_until(lambda: "No example yet of: account" in client.get_model_status()["advice"])
    scores = client.request("/scores")[1]
    parcel_scores, invoice_scores = (scores[3 * row : 3 * row + 3] for row in (6, 10))
    assert parcel_scores[0] > invoice_scores[0] and parcel_scores[1] < invoice_scores[1] and parcel_scores[2] == 0
    assert read_saved_labels(tmp_path) == labels == connect().get_decisions()


def test_accuracy_estimate_is_near_the_true_accuracy(connect, data):
    records = list(read(data / "own-labels" / "topic" / "train.csv"))
    gold_labels = {record.id: record.labels.pop("label") for record in records}
    names = sorted(set(gold_labels.values()))
    client = connect(records, labels=names)
    ids, decisions = {key: name for name, key in client.keys.items()}, set()
    for count in range(20, 101, 20):
        batch = [ids[key] for key in wait_until(lambda: client.get_model_status()["queue"])[:20]]
        client.decide({name: gold_labels[name] for name in batch})
        decisions.update(batch)
        wait_until(lambda count=count: count in dict(client.get_model_status()["curve"]))
    proposals = np.frombuffer(client.request("/scores")[1], np.uint8).reshape(len(records), -1).argmax(axis=1)
    is_correct = [
        names[index] == gold_labels[record.id]
        for record, index in zip(records, proposals, strict=True)
        if record.id not in decisions
    ]
    assert len(decisions) == 100 and np.mean(is_correct) > 0.7
    assert client.get_model_status()["curve"][-1][1] == pytest.approx(np.mean(is_correct), abs=0.12)


@pytest.fixture
def released_directory(stored_directory, tmp_path):
    """The directory that release 0.2.0 wrote, where `serve` opens it."""
    return shutil.copytree(stored_directory / "teach", tmp_path / "labels")


@pytest.fixture
def edited_source(stored_directory):
    """The source of that directory, after m1's topic was edited, m3's deleted and m2's sentiment edited."""
    records = {record.id: record for record in read(stored_directory / "inbox.csv")}
    records["m1"].labels["topic"], records["m2"].labels["sentiment"] = "account", "neutral"
    del records["m3"].labels["topic"]
    return list(records.values())


def read_topics(directory):
    return {record.id: record.labels.get("topic") for record in read(directory)}


def test_released_directory_resumes_with_all_labels(connect, stored_directory, released_directory):
    client = connect(stored_directory / "inbox.csv", task="topic")
    assert client.get_decisions() == {"m2": "payment", "m4": "delivery"}
    assert read_topics(released_directory) == read_topics(stored_directory / "teach")


def test_resume_follows_edited_and_deleted_source_labels(connect, edited_source, released_directory):
    assert connect(edited_source, task="topic").get_decisions() == {"m2": "payment", "m4": "delivery"}
    assert read_topics(released_directory) == {"m1": "account", "m2": "payment", "m4": "delivery"}


@pytest.mark.parametrize("is_released", [True, False], ids=["released directory", "copy of a current file"])
def test_corrections_from_a_directory_are_only_its_decisions(
    is_released, connect, stored_directory, released_directory, edited_source, tmp_path
):
    corrections = released_directory
    if not is_released:
        connect(stored_directory / "inbox.csv", task="topic")
        corrections = shutil.copy(released_directory / "labels.jsonl", tmp_path / "sent.jsonl")
    expected = {record.id: record.labels.copy() for record in edited_source}
    expected["m2"]["topic"], expected["m4"]["topic"] = "payment", "delivery"
    assert {record.id: record.labels for record in label(edited_source, "none", corrections=corrections)} == expected


def test_compare_counts_only_a_directorys_decisions(stored_directory):
    comparisons = compare(stored_directory / "teach", stored_directory / "inbox.csv")
    assert list(comparisons) == ["topic"] and comparisons["topic"].compared == 1


def test_removed_source_label_stays_removed(connect, examples, tmp_path):
    source = examples / "inbox-labelled.csv"
    connect(source).decide({"a09": ""})
    assert connect(source).get_decisions() == {"a09": ""}
    corrected = label(source, "none", task="subject", corrections=tmp_path / "labels")
    assert [record.id for record in corrected if not record.labels] == ["a09"]
    assert train(tmp_path / "labels", tmp_path / "model", task="subject").labels == sorted(SUBJECTS)


def test_label_map_changes_saved_decisions_once(connect, tmp_path):
    connect().decide({"m01": "delivery", "m02": "payment"})
    for _ in range(2):
        client = connect(label_map="delivery=payment,payment=delivery")
        assert client.get_decisions() == read_saved_labels(tmp_path) == {"m01": "payment", "m02": "delivery"}


def test_label_map_renames_a_choice_and_keeps_its_key(connect):
    connect().decide({"m01": "payment"})
    client = connect(labels=[], label_map={"payment": "billing"})
    assert client.choices == ["delivery", "billing", "account"] and client.get_decisions() == {"m01": "billing"}


def test_choices_keep_their_order_when_the_source_gains_a_label(connect):
    records = [Record(f"About {name}", name, labels={"subject": name}) for name in ("payment", "delivery", "account")]
    assert connect(records[:2], labels=[]).choices == ["delivery", "payment"]
    assert connect(records, labels=[]).choices == ["delivery", "payment", "account"]


@pytest.mark.parametrize(("port", "expected_status"), [(80, 200), (8080, 403)])
def test_host_without_a_port_is_accepted_only_on_port_80(port, expected_status):
    client = make_app(None, None, lambda: b"page", [], "secret", port).test_client()
    response = client.get("/?token=secret", headers={"Host": "127.0.0.1", "Origin": "http://127.0.0.1"})
    assert response.status_code == expected_status


def test_accepted_proposals_do_not_change_the_accuracy_estimate(connect, examples):
    records = list(read(examples / "inbox-labelled.csv", task="subject"))
    gold_labels = {record.id: record.labels.pop("subject") for record in records}
    client, ids = connect(records), list(gold_labels)
    client.decide({record_id: gold_labels[record_id] for record_id in ids[::2]})
    status = wait_until(lambda: (status := client.get_model_status())["curve"] and status)
    client.decide({record_id: gold_labels[record_id] for record_id in ids[1::2]}, meta={"accepted_proposal": True})
    client = connect(records)
    new_status = wait_until(lambda: (status := client.get_model_status())["curve"] and status)
    assert new_status["accepted_count"] == 15 and new_status["accuracy_with_accepted"] > status["curve"][-1][1]
    assert (new_status["curve"], new_status["interval"]) == (status["curve"], status["interval"])
