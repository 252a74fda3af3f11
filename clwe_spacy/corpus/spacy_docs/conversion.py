"""Conversion between records and spaCy Docs.

A Doc has the labels in `doc.cats`, the mark-up in `doc.spans["sc"]`, displaCy's default, and the other fields in
`doc.user_data["clwe"]`. A record made from a Doc also has the pipes' predictions, the detected language, and
`polarity`, `aspects` and `comparisons` in `meta`.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import spacy
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Span

from clwe_spacy.core.errors import warn
from clwe_spacy.corpus.spacy_docs.polarities import get_doc_comparisons, get_doc_polarity, get_span_polarity
from clwe_spacy.doc_annotations import (
    NUMERIC_CAT_SUFFIX,
    Annotations,
    get_doc_language,
    read_annotations,
    write_annotations,
)
from clwe_spacy.records.record import Record, as_label_list
from parsers.ids import IdMaker
from parsers.tables.cells import convert_cats_to_label
from parsers.tables.json_text import dump_line, parse_json

RECORD_KEY = "clwe"  # in `doc.user_data`
MARKUP_SPANS_KEY = "sc"
_MAX_CACHED_CHUNKS = 300_000  # about 50 MB; spaCy's default of 10,000 takes twice as long on reviews


@cache
def get_tokenizer(lang: str | None, *, words_only: bool = False) -> Callable[[str], Doc]:
    """Return spaCy's tokenizer. `words_only` omits lexical attributes, which are most of the cost of a new word."""
    try:
        nlp = spacy.blank(lang or "xx")
    except ImportError as error:
        warn(f"spaCy has no tokenizer for {lang!r} here, so its multi-language one is used. {error}")
        return get_tokenizer(None, words_only=words_only)
    if words_only:
        nlp.vocab.lex_attr_getters = {}  # type: ignore[attr-defined]
    if isinstance(nlp.tokenizer, Tokenizer):
        nlp.tokenizer.max_cache_size = _MAX_CACHED_CHUNKS
    return nlp.tokenizer


def to_doc(record: Record, tokenizer: Callable[[str], Doc] | None = None) -> Doc:
    doc = (tokenizer or get_tokenizer(record.lang))(record.text)
    if record.raw is not None or record.spans:
        doc.spans[MARKUP_SPANS_KEY] = list(_build_spans(doc, record.text, record.spans))
    if tokenizer and record.lang and doc.lang_ not in ("", record.lang):
        write_annotations(doc, {"language": record.lang, "lang_detected": record.lang_detected})
    store_record(doc, record)
    return doc


def from_docs(docs: Iterable[Doc]) -> Iterator[Record]:
    make_id = IdMaker()
    for doc in docs:
        record = Record(**to_record_dict(doc))
        record.lang = record.lang or get_doc_language(doc)
        record.id = record.id or make_id(record)
        yield record


def store_record(doc: Doc, record: Record) -> None:
    fields = record.to_dict()
    last_token = doc[-1] if len(doc) else None  # compare lengths, since `doc.text` is slow
    if len(record.text) == (0 if last_token is None else last_token.idx + len(last_token.text_with_ws)):
        del fields["text"]
    doc.user_data[RECORD_KEY] = dump_line(fields).decode()


def _build_spans(doc: Doc, text: str, spans: Iterable[Sequence[Any]]) -> Iterator[Span]:
    """Yield the mark-up as Spans. A zero-length event, such as a laugh, is attached to the preceding token."""
    for start, end, kind in spans if text else ():
        if start >= end:
            start = max(min(start, len(text)) - 1, 0)
            start -= start > 0 and text[start] == " "
            end = start + 1
        if span := doc.char_span(start, end, label=kind, alignment_mode="expand"):
            yield span


def to_cats(record: Record, labels_by_task: Mapping[str, Sequence[str]], *, bare: bool = False) -> dict[str, float]:
    """Return each task's cats: its labels as 1 and 0, its number, or else its scores. `bare` omits the task prefix."""
    cats = {}
    for task, labels in labels_by_task.items():
        values = record.scores.get(task, {})
        if isinstance(number := record.labels.get(task, record.predicted.get(task)), float):
            values = {NUMERIC_CAT_SUFFIX: number}
        elif task in record.labels:
            values = {label: float(label in as_label_list(record.labels[task])) for label in labels}
        cats.update({label if bare else f"{task}:{label}": value for label, value in values.items()})
    return cats


def to_record_dict(doc: Doc, task: str | None = None, *, has_task_prefixes: bool = True) -> dict[str, Any]:
    """Return the record of `doc` in its JSON Lines form, with the pipes' annotations.

    Cats without a task prefix belong to `task`. Unless `has_task_prefixes`, a colon is part of the label.
    """
    fields = {"labels": {}, **parse_json(doc.user_data.get(RECORD_KEY, "{}"), None)}
    if "text" not in fields:
        fields["text"] = doc.text
    annotations = read_annotations(doc)
    _add_cats(fields, doc, task, annotations.get("predicted", {}), has_task_prefixes)
    if annotations:
        _add_annotations(fields, doc, annotations)
    return fields


def _add_cats(
    fields: dict[str, Any], doc: Doc, task: str | None, predicted: Container[str], has_task_prefixes: bool
) -> None:
    """Add binary cats to `fields` as labels, unless their task is in `predicted`, and other cats as scores."""
    cats_by_task: dict[str, dict[str, float]] = {}
    for key, value in doc.cats.items():
        name, _, label = key.partition(":") if has_task_prefixes and ":" in key else ("", "", key)
        if name or (RECORD_KEY not in doc.user_data and key not in predicted):
            cats_by_task.setdefault(name or task or "label", {})[label] = float(value)
    for name, cats in cats_by_task.items():
        if cats.keys() == {NUMERIC_CAT_SUFFIX}:
            if name not in predicted and name not in fields.get("predicted", ()):
                fields["labels"].setdefault(name, cats[NUMERIC_CAT_SUFFIX])
            continue
        label_value = convert_cats_to_label(cats)
        if label_value is None or (name in predicted and name not in fields["labels"]):
            fields.setdefault("scores", {})[name] = cats
        elif name not in fields.get("scores", ()):
            fields["labels"].setdefault(name, label_value)


def _add_annotations(fields: dict[str, Any], doc: Doc, annotations: Annotations) -> None:
    if annotations.get("predicted"):
        fields["predicted"] = fields.get("predicted", {}) | annotations["predicted"]
    if annotations.get("language") and not fields.get("lang"):
        fields |= {"lang": annotations["language"], "lang_detected": bool(annotations.get("lang_detected"))}
    aspects = [
        {"aspect": span.id_, "start": span.start_char, "end": span.end_char}
        | {"target": span.text, "label": span.label_, "polarity": get_span_polarity(span, key)}
        for key in annotations.get("aspect_spans", ())
        for span in doc.spans.get(key, ())
    ]
    meta = {
        "polarity": get_doc_polarity(doc),
        "aspects": aspects or None,
        "comparisons": get_doc_comparisons(doc) or None,
    }
    if meta := {key: value for key, value in meta.items() if value is not None}:
        fields["meta"] = fields.get("meta", {}) | meta
