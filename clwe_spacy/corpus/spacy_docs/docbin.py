"""Reading and writing spaCy's DocBin files.

DocBin creates a msgpack packer for each Doc's user data and spans, and each packer scans all installed entry points,
which takes 90% of the time. This module packs those two fields itself, in the same format.
"""

import io
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy
from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.vocab import Vocab
from srsly.msgpack import Packer, Unpacker

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.spacy_docs.conversion import (
    MARKUP_SPANS_KEY,
    RECORD_KEY,
    get_tokenizer,
    to_cats,
    to_doc,
    to_record_dict,
)
from clwe_spacy.records.record import Record
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.spool import Spool
from parsers.tables.objects import ObjectReader

_SPAN_STRUCT = struct.Struct(">QQQllll")
_EMPTY_SPAN_GROUPS = Packer().pack([])
_SUM_TOLERANCE = 0.01  # for rounded probabilities


def write_docbin(records: Iterable[Record], path: Path, task: str | None = None) -> None:
    """Write `records` to `path`. With `task`, the cats are its labels without a prefix, as a textcat requires."""
    docs, pack = DocBin(attrs=["ORTH"], store_user_data=True), Packer(use_bin_type=True).pack
    vocabs: set[Vocab] = set()
    with Spool() as spool:
        labels_by_task = spool.extend_records(records, task)
        for record in spool:
            doc = to_doc(record, get_tokenizer(record.lang, words_only=True))
            vocabs.add(doc.vocab)
            # Equivalent to `DocBin.add`, without its nine string lookups per token.
            tokens = doc.to_array([ORTH, SPACY]).reshape(len(doc), 2)
            docs.tokens.append(tokens[:, :1])
            docs.spaces.append(tokens[:, 1:].astype(bool))
            docs.flags.append({"has_unknown_spaces": doc.has_unknown_spaces})
            docs.cats.append(to_cats(record, labels_by_task, bare=task is not None))
            docs.user_data.append(pack(doc.user_data))
            spans = doc.spans.get(MARKUP_SPANS_KEY)
            docs.span_groups.append(
                _EMPTY_SPAN_GROUPS if spans is None else pack({pack(_serialize_group(spans)): [MARKUP_SPANS_KEY]})
            )
            docs.strings.update(span.label_ for span in spans or ())
    for string_hash in numpy.unique(numpy.concatenate(docs.tokens)).tolist() if docs.tokens else ():
        docs.strings.add(next(vocab.strings[string_hash] for vocab in vocabs if string_hash in vocab.strings))
    docs.to_disk(path)


def _serialize_group(group: SpanGroup) -> dict[str, object]:
    """Return the dict that `SpanGroup.to_bytes` packs."""
    spans = [
        _SPAN_STRUCT.pack(span.id, span.kb_id, span.label, span.start, span.end, span.start_char, span.end_char)
        for span in group
    ]
    return {"name": group.name, "attrs": group.attrs, "spans": spans}


def read_docbin(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    data, reader = file.read_bytes(), ObjectReader(options, file.path)
    try:
        _check_size(data, file)
        docs = DocBin().from_bytes(data)
        span_groups, docs.span_groups = docs.span_groups, [b""] * len(docs)
        user_data, docs.user_data = docs.user_data, []
        is_foreign = not any(RECORD_KEY.encode() in packed for packed in (*user_data, *span_groups) if packed)
        has_task_prefixes = not (is_foreign and _is_single_task(docs.cats, options.task))
        unpacker = Unpacker(raw=False, use_list=False, max_buffer_size=limits.MAX_IN_MEMORY_FILE_BYTES)

        def unpack(packed: bytes) -> Any:
            unpacker.feed(packed)
            return next(unpacker, {})

        for doc, packed, groups in zip(docs.get_docs(Vocab()), user_data, span_groups, strict=False):
            if packed and RECORD_KEY.encode() in packed:
                doc.user_data.update(unpack(packed))
            if RECORD_KEY.encode() in groups:  # the pipes' annotations; mark-up is in the stored record
                _restore_groups(doc, unpack(groups), unpack)
            yield reader.build_record(to_record_dict(doc, options.task, has_task_prefixes=has_task_prefixes))
    except ClweError:
        raise
    except (zlib.error, ValueError, LookupError, TypeError, AttributeError, struct.error) as error:
        raise ClweError(f"this is not a whole DocBin ({error}). Copy it again.", file.path) from error


def _is_single_task(all_cats: list[dict[str, float]], task: str | None) -> bool:
    """Return whether the cats are one distribution over labels that contain colons, such as TREC's `HUM:ind`.

    If the prefixes were tasks, each would sum to 1 by itself. A prefix that equals `task` is always a task.
    """
    prefix_sets = [{key.partition(":")[0] if ":" in key else "" for key in cats} for cats in all_cats]
    return (
        any(len(prefixes) > 1 for prefixes in prefix_sets)
        and not any(task in prefixes for prefixes in prefix_sets)
        and all(abs(sum(cats.values()) - 1) < _SUM_TOLERANCE for cats in all_cats if any(cats.values()))
    )


def _restore_groups(doc: Doc, groups: Any, unpack: Callable[[bytes], Any]) -> None:
    """Equivalent to `SpanGroups.from_bytes`."""
    for packed, keys in groups.items():
        fields = unpack(packed)
        spans = [
            Span(doc, start, end, label, kb_id=kb_id, span_id=span_id)
            for span_id, kb_id, label, start, end, _, _ in map(_SPAN_STRUCT.unpack, fields["spans"])
        ]
        for key in keys:
            doc.spans[key] = SpanGroup(doc, name=fields["name"], attrs=dict(fields["attrs"]), spans=spans)


def _check_size(data: bytes, file: InputFile) -> None:
    stream, decompressor, size = io.BytesIO(data), zlib.decompressobj(), 0
    while chunk := stream.read(2**14):
        size += len(decompressor.decompress(chunk))
        if size > limits.MAX_IN_MEMORY_FILE_BYTES:
            raise ClweError(f"it unpacks to over the limit of {limits.MAX_IN_MEMORY_FILE_BYTES:,} bytes.", file.path)
