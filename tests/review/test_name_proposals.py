"""`teach` with candidate labels. Requests go to the test's own server."""

import numpy as np
import pytest
from browsers import wait_until
from teach_client import SUBJECTS

from clwe_spacy import ClweError

FIRST_IDS = ["m01", "m02", "m03"]  # a late parcel, a forgotten password and a double charge


def get_first_proposals(client):
    percentages = np.frombuffer(client.request("/scores")[1], dtype=np.uint8).reshape(len(client.keys), -1)
    return percentages[: len(FIRST_IDS)].argmax(axis=1).tolist()


@pytest.fixture
def client(connect):
    client = connect(labels=(), candidate_labels=SUBJECTS)
    wait_until(lambda: "names" in client.get_model_status()["advice"])
    return client


def test_teach_proposes_before_any_label(client):
    assert client.choices == SUBJECTS
    assert get_first_proposals(client) == [0, 2, 1]


def test_teach_still_proposes_label_without_examples(client):
    client.decide({"m01": "delivery", "m03": "payment"})
    wait_until(lambda: "No example yet of: account" in client.get_model_status()["advice"])
    assert get_first_proposals(client) == [0, 2, 1]


def test_teach_keeps_proposing_after_rename_to_unknown_word(client):
    client.edit_labels("account", "xqzvt")
    wait_until(lambda: "xqzvt" in client.get_model_status()["labels"])
    assert get_first_proposals(client)[::2] == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"candidate_labels": "payment,xqzvt"}, "'xqzvt'"), ({"candidate_labels": SUBJECTS, "several": True}, "several")],
)
def test_teach_rejects_invalid_candidate_labels(start_server, tmp_path, options, message):
    with pytest.raises(ClweError, match=message):
        start_server(**options)
    assert not (tmp_path / "labels").exists()
