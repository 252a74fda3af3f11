"""Annotations of Docs that were serialised in formats 1 and 2.

Format 1 stored them in the `attrs` of span groups. Format 2 stored span values in `Span.kb_id`. spaCy deserialises a
DocBin without calling this package, so they are converted on access.
"""

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import orjson

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

_FORMAT_1_GROUP = "clwe"
_FORMAT_2_POLARITY_PREFIX = "polarity="
_FORMAT_2_COMPARISON_PREFIX = "comparison="


def read_legacy_annotations(doc: Doc) -> dict[str, Any]:
    """Return a copy of the annotations of `doc`, or an empty dict."""
    group = doc.spans.data.get(_FORMAT_1_GROUP)
    return {} if group is None else orjson.loads(orjson.dumps(group.attrs))


def read_legacy_doc_polarity(doc: Doc) -> float | None:
    """Return the polarity of `doc`, or None."""
    return next((group.attrs["polarity"] for group in doc.spans.values() if "polarity" in group.attrs), None)


def read_legacy_span_polarity(span: Span) -> float | None:
    """Return the polarity of `span`, or None."""
    if span.kb_id and span.kb_id_.startswith(_FORMAT_2_POLARITY_PREFIX):
        return float(span.kb_id_.removeprefix(_FORMAT_2_POLARITY_PREFIX))
    span_key = span.start, span.end, span.label
    for group in span.doc.spans.values():
        if "polarities" in group.attrs:
            index = bisect_left(group.attrs["starts"], span.start)
            if index < len(group) and (group[index].start, group[index].end, group[index].label) == span_key:
                return group.attrs["polarities"][index]
    return None


def read_legacy_comparison(span: Span) -> dict[str, Any] | None:
    """Return `preferred`, `other` and `probability` of `span`, or None."""
    if span.kb_id and span.kb_id_.startswith(_FORMAT_2_COMPARISON_PREFIX):
        return orjson.loads(span.kb_id_.removeprefix(_FORMAT_2_COMPARISON_PREFIX))
    return None
