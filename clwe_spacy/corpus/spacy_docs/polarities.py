"""Storage of polarities and comparisons for the spans of a Doc.

Each public span group has an internal one with the same spans, whose labels are the JSON `[label, value]`. Unlike
extension attributes, span labels survive `Doc.to_json`, `Doc.from_docs` and a default DocBin.
"""

from bisect import bisect_left
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import orjson
from spacy.tokens import Doc, Span

from clwe_spacy.doc_annotations import INTERNAL_GROUP_PREFIX, read_annotations
from clwe_spacy.storage.migrations.docs import (
    read_legacy_comparison,
    read_legacy_doc_polarity,
    read_legacy_span_polarity,
)

_VALUE_GROUP_PREFIX = INTERNAL_GROUP_PREFIX + "values:"


class SpanValue(NamedTuple):
    """A span to be stored, by character offsets. `value` is a polarity, or a dict for a comparison."""

    start_char: int
    end_char: int
    label: str
    value: Any
    span_id: str = ""


def write_spans(doc: Doc, key: str, values: Iterable[SpanValue]) -> None:
    """Set `doc.spans[key]` to the tokens that each of `values` overlaps, in text order, and store the values."""
    spans, value_spans = [], []
    for start_char, end_char, label, value, span_id in sorted(values, key=attrgetter("start_char")):
        span: Any = doc.char_span(start_char, end_char, label, span_id=span_id, alignment_mode="expand")
        spans.append(span)
        value_spans.append(Span(doc, span.start, span.end, orjson.dumps([label, value]).decode(), span_id=span.id))
    doc.spans[key], doc.spans[_VALUE_GROUP_PREFIX + key] = spans, value_spans


def _find_value(span: Span, key: str, value_type: type) -> Any:
    """Return the value stored under `key` for a span with the tokens, label and ID of `span`, or None."""
    group = span.doc.spans.get(_VALUE_GROUP_PREFIX + key, ())
    for index in range(bisect_left(group, span.start, key=attrgetter("start")), len(group)):
        if (stored := group[index]).start != span.start:
            break
        if (stored.end, stored.id) == (span.end, span.id):
            label, value = orjson.loads(stored.label_)
            if label == span.label_ and isinstance(value, value_type):
                return value
    return None


def get_span_polarity(span: Span, key: str | None = None) -> float | None:
    """Return the polarity of `span` in the span group `key`; by default, in the first group that has it."""
    prefix = _VALUE_GROUP_PREFIX
    keys = [key] if key else [name.removeprefix(prefix) for name in span.doc.spans if name.startswith(prefix)]
    for group_key in keys:
        if (polarity := _find_value(span, group_key, float)) is not None:
            return polarity
    return read_legacy_span_polarity(span)


def get_doc_polarity(doc: Doc) -> float | None:
    """Return the polarity of `doc`. After `Doc.from_docs`, it is recomputed from the opinion spans of all parts."""
    annotations = read_annotations(doc)
    if "polarity" in annotations:
        return annotations["polarity"]
    if key := annotations.get("opinion_spans"):
        from labelling_rules.sentiment.opinions import normalize_score_sum

        return normalize_score_sum([get_span_polarity(span, key) or 0.0 for span in doc.spans.get(key, ())])
    return read_legacy_doc_polarity(doc)


def get_doc_comparisons(doc: Doc) -> list[dict[str, Any]]:
    """Return each comparison's `preferred`, `other` and `probability`, and its sentence's `start` and `end` offsets."""
    if not (key := read_annotations(doc).get("comparison_spans")):
        return []
    # One sentence can have several comparisons, so they are read from the value group, not looked up by span.
    values = [(span, orjson.loads(span.label_)[1]) for span in doc.spans.get(_VALUE_GROUP_PREFIX + key, ())]
    values += [(span, value) for span in doc.spans.get(key, ()) if (value := read_legacy_comparison(span))]
    return [value | {"start": span.start_char, "end": span.end_char} for span, value in values]
