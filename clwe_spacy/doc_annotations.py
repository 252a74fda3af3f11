"""Storage of a Doc's predictions, language and space.

They are JSON in the name of an empty span group, the only place that survives all of `Doc.to_json`, `Doc.from_docs`,
a default DocBin and retokenisation. These drop `user_data` or a group's `attrs`, or invalidate a span's token indices.

This module is outside `corpus`, so that the vector and classifier pipes work next to a user's own parsers.py.
"""

from functools import reduce
from typing import Any

import orjson
from spacy.tokens import Doc, SpanGroup

from clwe_spacy.storage.migrations.docs import read_legacy_annotations
from clwe_spacy.text.languages import parse_stated_language

Annotations = dict[str, Any]

NUMERIC_CAT_SUFFIX = "value"  # a numeric label is the cat `TASK:value`, or `TASK`
INTERNAL_GROUP_PREFIX = "clwe "  # documented, so that users can skip these span groups

_ANNOTATION_GROUP_PREFIX = INTERNAL_GROUP_PREFIX + "{"
_USER_LANGUAGE_KEY: Any = ("._.", "language", None, None)  # in `user_data`, for a user's own `doc._.language`


def _intersect_annotations(first: Annotations, second: Annotations) -> Annotations:
    nested = {
        name: _intersect_annotations(value, second.get(name, {}))
        for name, value in first.items()
        if isinstance(value, dict)
    }
    return {name: value for name, value in first.items() if second.get(name) == value} | nested


def _list_annotation_groups(doc: Doc) -> list[str]:
    return [name for name in doc.spans.data if name.startswith(_ANNOTATION_GROUP_PREFIX)]


def read_annotations(doc: Doc) -> Annotations:
    """Return a copy of the annotations. After `Doc.from_docs`, return those on which all parts agree."""
    if names := _list_annotation_groups(doc):
        return reduce(_intersect_annotations, [orjson.loads(name[len(INTERNAL_GROUP_PREFIX) :]) for name in names])
    return read_legacy_annotations(doc)


def write_annotations(doc: Doc, annotations: Annotations) -> None:
    """Replace all annotations of `doc`."""
    for name in _list_annotation_groups(doc):
        del doc.spans[name]
    name = INTERNAL_GROUP_PREFIX + orjson.dumps(annotations, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    doc.spans[name] = SpanGroup(doc, name=name)


def write_annotation(doc: Doc, name: str, value: Any) -> None:
    write_annotations(doc, read_annotations(doc) | {name: value})


def get_doc_language(doc: Doc) -> str | None:
    """Return the language that was set or detected for `doc`, or else that of its pipeline."""
    lang = read_annotations(doc).get("language") or parse_stated_language(doc.user_data.get(_USER_LANGUAGE_KEY))
    return lang or parse_stated_language(doc.lang_)


def read_predictions(doc: Doc) -> dict[str, Any]:
    """Return each task's label, list of labels or number, or None where the model abstained."""
    return read_annotations(doc).get("predicted", {})


def write_prediction(doc: Doc, task: str, label: Any) -> None:
    write_annotation(doc, "predicted", read_predictions(doc) | {task: label})
