"""Records and corrections rows for the tests of the review page."""

from clwe_spacy import Record

MOOD_OPTIONS = {"task": "mood", "labels": ["good", "bad"]}


def make_records(count):
    return [Record(f"Text {index}", str(index)) for index in range(count)]


def make_row(index, label, task="mood"):
    """Return the corrections row for the record at `index` of `make_records`."""
    return {"id": str(index), "task": task, "label": label, "text": f"Text {index}"}
