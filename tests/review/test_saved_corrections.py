"""`label` on the files that the review page saves."""

from clwe_spacy import label


def test_released_file_corrects_both_of_its_tasks(stored_directory):
    records = list(
        label(stored_directory / "inbox.csv", "none", corrections=stored_directory / "corrections-anna.jsonl")
    )
    assert [record.labels.get("topic") for record in records] == [
        "delivery",
        "payment",
        "payment",
        "delivery",
        None,
        None,
    ]
    assert records[3].labels["sentiment"] == "neutral"


def test_label_map_changes_the_corrections_of_its_task_only(stored_directory):
    options = {"task": "topic", "label_map": "payment=billing,neutral=other"}
    corrections = stored_directory / "corrections-anna.jsonl"
    records = list(label(stored_directory / "inbox.csv", "none", corrections=corrections, **options))
    assert records[2].labels == {"topic": "billing", "sentiment": "neutral"}


def test_accepted_label_keeps_the_laugh_that_caused_it(examples):
    source = examples / "duel" / "de"
    causes = {record.id: record.cause for record in label(source) if record.cause}
    accepted_id, rejected_id, *_ = causes
    rows = [{"id": accepted_id, "label": "humorous"}, {"id": rejected_id, "label": "non-humorous"}]
    corrected = {record.id: record.cause for record in label(source, corrections=rows)}
    assert corrected[accepted_id] == causes[accepted_id] and corrected[rejected_id] is None
