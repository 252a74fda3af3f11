"""Semantic search for the records that are nearest to a query or to another record."""

from typing import Any

import numpy as np

from clwe_spacy.analysis.neighbours import NeighbourIndex, encode_query
from clwe_spacy.classification.record_vectorizer import MEANINGS, Vectorizer, warn_of_unreadable
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.languages import assign_languages
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.records.record import Record
from clwe_spacy.vectors.space import Space

_SIMILARITY_DECIMALS = 4  # more would only clutter a table


def search(
    query: str | Record,
    records: Records,
    k: int = 10,
    *,
    by_id: bool = False,
    query_lang: str | None = None,
    encoder: str = "aligned",
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    cells: bool = True,
    **options: Any,
) -> Any:
    """Find the records that are nearest in meaning to a query, in any language.

    Args:
        query: A text, a `Record`, or with `by_id` the id of one of `records`. A record does not match itself.
        records: Sources, records, Docs or a data frame.
        k: The maximum number of results.
        by_id: Whether `query` is a record's id.
        query_lang: The language of `query`. By default it is detected.
        encoder: `"aligned"`, or `"sentence"` to use a sentence encoder too.
        transformer: Another sentence encoder: a Hugging Face name or a directory.
        space: Another space than the bundled one.
        cache: Keep the vectors of 1,000 records or more in the user's cache directory. No text or column is stored.
        cells: Keep each result's table cells, so that `write` can reproduce its row.
        **options: The reading options of `read`, such as `lang`.

    Returns:
        Copies of the nearest records, nearest first, with the cosine in `meta["similarity"]`; or a data frame if
        `records` is one.

    >>> search("I forgot my password", "examples/inbox.csv", k=1)[0].text
    'The link to reset my password does not work.'
    """
    if k < 1:
        raise ClweError(f"k must be at least 1, got {k}.")
    vectorizer = Vectorizer(encoder, transformer, space, cache)
    if not by_id:  # first, so that a query with no known word fails before the records are encoded
        query_record = query if isinstance(query, Record) else Record(query)
        vector, lang = encode_query(vectorizer, query_record.own_text, query_lang or query_record.lang)
        if lang:
            log.info("the query is read as %s", lang)
    candidates = list(assign_languages(as_records(records, **options), space=vectorizer.space))
    neighbours = _build_index(candidates, vectorizer)
    if by_id:
        query_row = _find_row(candidates, neighbours, query.id if isinstance(query, Record) else str(query))
        target, excluded_rows = neighbours.vectors[query_row], [query_row]
    else:
        target, excluded_rows = neighbours.subtract_language_mean(vector, lang), []
        if isinstance(query, Record):
            excluded_rows = [
                row for row, item in enumerate(candidates) if (item.id, item.text) == (query.id, query.text)
            ]
    cosines = dict(zip(*neighbours.find_nearest(target, k + len(excluded_rows)), strict=True))
    matches = []
    for row in [row for row in cosines if row not in excluded_rows][:k]:
        matches.append(record := candidates[row].copy())
        record.meta["similarity"] = round(cosines[row], _SIMILARITY_DECIMALS)
        if not cells:
            record.origin = None
    return convert_to_input_type(records, matches)


def _build_index(records: list[Record], vectorizer: Vectorizer) -> NeighbourIndex:
    if not records:
        raise ClweError("there are no records to search.")
    vectors = vectorizer.load_or_encode(records, MEANINGS)[MEANINGS]
    warn_of_unreadable(records, np.any(vectors, axis=1), "Such texts are not searched.")
    return NeighbourIndex.from_vectors(vectors, [record.lang for record in records])


def _find_row(records: list[Record], neighbours: NeighbourIndex, record_id: str) -> int:
    """Return the row of the only record with `record_id`, or raise if there is none or it has no vector."""
    rows = [row for row, record in enumerate(records) if record.id == record_id]
    if len(rows) != 1:
        subject = f"{len(rows):,} records have" if rows else "no record has"
        raise ClweError(f"{subject} the id {record_id!r}. Give the id of one record, or search by its text.")
    if not neighbours.vectors[rows[0]].any():
        raise ClweError(f"the record {record_id!r} has too few known words. For its language, try --encoder sentence.")
    return rows[0]
