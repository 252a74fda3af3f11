"""Label edits on a `teach` server: their effect on its directory, on a restart, and undo."""

import pytest
from teach_client import SUBJECTS, read_saved_labels

from clwe_spacy import Record
from clwe_spacy.reviewing.label_store import LabelDirectory


@pytest.fixture
def records():
    return [Record(f"About {name}", name, "en", labels={"subject": name}) for name in SUBJECTS]


def test_rename_applies_to_source_labels_after_a_restart(connect, records, tmp_path):
    connect(records).edit_labels("payment", "billing")
    client = connect(records)
    assert client.choices == ["delivery", "billing", "account"] and client.get_decisions() == {}
    assert read_saved_labels(tmp_path)["payment"] == "billing"


def test_renames_compose_into_a_swap(connect, records, tmp_path):
    client = connect(records)
    for old_name, new_name in [("payment", "other"), ("account", "payment"), ("other", "account")]:
        assert client.edit_labels(old_name, new_name) == 200
    connect(records)
    assert read_saved_labels(tmp_path) == {"delivery": "delivery", "payment": "account", "account": "payment"}


def test_added_label_without_records_survives_a_restart(connect):
    connect().edit_labels(None, "other")
    assert connect().choices == [*SUBJECTS, "other"]


def test_rename_applies_to_saved_records_that_left_the_source(connect, records, tmp_path):
    connect(records)
    connect(records[:1]).edit_labels("payment", "billing")
    assert read_saved_labels(tmp_path)["payment"] == "billing"


def test_removal_does_not_restore_an_overridden_source_label(connect, records, tmp_path):
    client = connect(records)
    client.decide({"delivery": "payment"})
    client.edit_labels("payment", None)
    assert read_saved_labels(tmp_path) == {"delivery": None, "account": "account"}


def test_undo_restores_a_removed_label_and_keeps_later_decisions(connect, records, tmp_path):
    client = connect(records)
    client.decide({"delivery": "payment"})
    client.edit_labels("payment", None)
    client.decide({"account": "delivery"})
    assert client.undo_label_edit() == 200
    assert read_saved_labels(tmp_path) == {"delivery": "payment", "payment": "payment", "account": "delivery"}


def test_undo_is_rejected_once_the_new_label_is_used(connect):
    client = connect()
    client.edit_labels(None, "other")
    client.decide({"m01": "other"})
    assert client.undo_label_edit() == 400 and client.get_decisions() == {"m01": "other"}


def test_merge_deduplicates_a_multi_label_decision(connect):
    client = connect(several=True)
    client.decide({"m01": ["payment", "account"]})
    client.edit_labels("payment", "account")
    assert client.get_decisions() == {"m01": ["account"]}


@pytest.mark.parametrize("names", [(None, "GOOD"), (None, " "), (None, None), ("absent", "new"), ("good", None)])
def test_invalid_edit_is_rejected(connect, names):
    assert connect(labels=["good", "bad"]).edit_labels(*names) == 400


def test_failed_write_leaves_the_labels_unchanged(connect, records, tmp_path, monkeypatch):
    client = connect(records)
    with monkeypatch.context() as patch:
        patch.setattr(LabelDirectory, "write_records", lambda *_: (tmp_path / "missing" / "file").open("w"))
        assert client.edit_labels("payment", "billing") == 500
    assert connect(records).choices == SUBJECTS
