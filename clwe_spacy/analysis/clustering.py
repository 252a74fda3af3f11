"""Clusters of records by meaning, across languages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from clwe_spacy.analysis.cluster_keywords import find_keywords
from clwe_spacy.analysis.neighbours import NeighbourIndex
from clwe_spacy.classification.models.inputs import parse_inputs
from clwe_spacy.classification.record_vectorizer import MEANINGS, Vectorizer, warn_of_unreadable
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.core.processes import map_in_processes
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.languages import LanguageTally
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.streams import get_candidate_languages
from clwe_spacy.encoders.threads import get_thread_count
from clwe_spacy.records.record import Record
from clwe_spacy.text.normalisation import hash_text
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Matrix

NO_CLUSTER = -1  # of a text that cannot be read, as for noise in scikit-learn

# These were chosen on development data.
_MEANING_WEIGHT = 0.65  # of the meaning network's embedding, relative to the mean word vector
_TOPIC_WEIGHT = 1.9  # over the square root of k: general topics join texts without shared words, but only coarsely
_MAX_TOPIC_WEIGHT = 0.75  # with more, a few clusters would be general topics even where all texts have the same one

_SHARD_RECORDS = 5000  # their languages take about as long to detect as a worker process takes to start
_TYPICAL_TEXT_COUNT = 3  # per cluster
_MAX_KEYWORD_TEXTS = 200  # per cluster; with the next, bounds the time to find its keywords
_MAX_KEYWORD_CHARACTERS = 1000  # per text


@dataclass
class Cluster:
    id: int
    size: int  # in records
    languages: dict[str, int]  # record counts, highest first
    keywords: list[str]
    typical_texts: list[str]  # the nearest to its centroid


@dataclass
class Clustering:
    """`records` have their cluster in `meta["cluster"]`. The arrays have an entry for each distinct readable text."""

    records: list[Record]
    cleaned_texts: list[str]  # one for each of `records`
    vectorizer: Vectorizer
    rows: np.ndarray  # the index in `records` of the text's first occurrence
    vectors: Matrix
    cluster_ids: np.ndarray
    cosines: np.ndarray  # with the centroid of its cluster
    keyword_lang: str

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The description of each cluster, largest first."""
        encoder, batches, typical_texts = self.vectorizer.text_encoder, [], []
        language_counts: list[Counter[str]] = [Counter() for _ in range(self.cluster_ids.max() + 1)]
        for record in self.records:
            if (cluster_id := record.meta["cluster"]) != NO_CLUSTER:
                language_counts[cluster_id][record.lang or "unknown"] += 1
        for cluster_id in range(len(language_counts)):
            members = np.flatnonzero(self.cluster_ids == cluster_id)
            rows = self.rows[members[np.argsort(-self.cosines[members], kind="stable")]]
            typical_texts.append([self.records[row].own_text for row in rows[:_TYPICAL_TEXT_COUNT]])
            sample = rows[:: 1 + len(rows) // _MAX_KEYWORD_TEXTS].tolist()
            texts = [self.cleaned_texts[row][:_MAX_KEYWORD_CHARACTERS] for row in sample]
            batches.append(encoder.tokenize(texts, [self.records[row].lang for row in sample]))
        keywords = find_keywords(batches, encoder.lookup.space, self.keyword_lang)
        return [
            Cluster(index, counts.total(), dict(counts.most_common()), keywords[index], typical_texts[index])
            for index, counts in enumerate(language_counts)
        ]


def _resolve_languages(
    records: list[Record], among: Sequence[str], space: Space, start: int
) -> list[tuple[str | None, str]]:
    """Return the language and the cleaned text of each record of the shard of `records` that begins at `start`."""
    batch = parse_inputs(records[start : start + _SHARD_RECORDS], ",".join(among) or None).resolve(space)
    return [(resolution.lang, text) for resolution, text in zip(batch.resolutions, batch.cleaned_texts, strict=True)]


def _copy_with_languages(records: Iterable[Record], space: Space) -> tuple[list[Record], list[str]]:
    """Return copies of `records` with resolved languages, and the cleaned texts on which those were detected."""
    copies, cleaned_texts, tally = [record.copy() for record in records], [], LanguageTally()
    resolve_shard = partial(_resolve_languages, copies, get_candidate_languages(records), space)
    shards = map_in_processes(resolve_shard, range(0, len(copies), _SHARD_RECORDS), get_thread_count())
    for record, (lang, cleaned_text) in zip(copies, chain.from_iterable(shards), strict=True):
        tally.set_language(record, lang)
        cleaned_texts.append(cleaned_text)
    tally.log_overruled()
    return copies, cleaned_texts


def _encode_distinct_texts(
    vectorizer: Vectorizer, records: list[Record], cleaned_texts: list[str], rows: np.ndarray, k: int
) -> tuple[np.ndarray, Matrix]:
    """Return those of `rows` whose record is readable, and their unit vectors for `k` clusters."""
    distinct_records, texts = [records[row] for row in rows.tolist()], [cleaned_texts[row] for row in rows.tolist()]
    vectors = vectorizer.load_or_encode(distinct_records, MEANINGS, cleaned_texts=texts)[MEANINGS]
    is_readable = np.asarray(vectors.any(axis=1))
    rows, vectors = rows[is_readable], vectors[is_readable]
    if vectorizer.encoder == "aligned" and (extractor := vectorizer.extractor).topic_labels:
        topic_weight = min(_TOPIC_WEIGHT / k**0.5, _MAX_TOPIC_WEIGHT)
        vectors = np.hstack([vectors, topic_weight * extractor.compute_topic_probabilities(vectors)])
        vectors[:, extractor.dimensions : -len(extractor.topic_labels)] *= _MEANING_WEIGHT
    return rows, NeighbourIndex.from_vectors(vectors, [records[row].lang for row in rows.tolist()]).vectors


def compute_clustering(
    records: Records,
    k: int | None = None,
    *,
    keyword_lang: str | None = None,
    encoder: str = "aligned",
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    seed: int = 0,
    **options: Any,
) -> Clustering:
    """Cluster `records` as `cluster_records` does. `keyword_lang` defaults to their most frequent language."""
    if k is not None and k < 1:
        raise ClweError(f"k must be at least 1, got {k}.")
    vectorizer = Vectorizer(encoder, transformer, space, cache)
    word_space = vectorizer.text_encoder.lookup.space
    if keyword_lang:
        word_space[keyword_lang]  # raises for a language that it lacks, before the records are read
    copies, cleaned_texts = _copy_with_languages(as_records(records, **options), word_space)
    if not copies:
        raise ClweError("there are no records to cluster.")
    first_rows_by_hash: dict[bytes, int] = {}
    first_rows = [first_rows_by_hash.setdefault(hash_text(text), row) for row, text in enumerate(cleaned_texts)]
    rows = np.array(list(first_rows_by_hash.values()))

    from clwe_spacy.analysis.cluster_assignment import PREFERRED_COUNT, assign_clusters

    rows, vectors = _encode_distinct_texts(vectorizer, copies, cleaned_texts, rows, k or PREFERRED_COUNT)
    if len(rows) < (k or 1):
        raise ClweError(f"k={k or 1:,} needs as many distinct texts with known words, got {len(rows):,}.")
    assignment = assign_clusters(vectors, k, seed)
    record_ids = np.full(len(copies), NO_CLUSTER)
    record_ids[rows] = assignment.cluster_ids
    record_ids = record_ids[first_rows]
    is_assigned = record_ids != NO_CLUSTER
    size_ranks = np.argsort(-np.bincount(record_ids[is_assigned]), kind="stable").argsort()
    record_ids[is_assigned] = size_ranks[record_ids[is_assigned]]
    for record, cluster_id in zip(copies, record_ids.tolist(), strict=True):
        record.meta["cluster"] = cluster_id
    warn_of_unreadable(copies, is_assigned, f"Such texts get the cluster {NO_CLUSTER}.")
    language_counts = Counter(record.lang for record in copies if record.lang in word_space.notes)
    keyword_lang = keyword_lang or max(language_counts, key=language_counts.__getitem__, default=word_space.pivot)
    return Clustering(
        copies, cleaned_texts, vectorizer, rows, vectors, record_ids[rows], assignment.cosines, keyword_lang
    )


def cluster_records(
    records: Records,
    k: int | None = None,
    *,
    encoder: str = "aligned",
    transformer: PathLike | None = None,
    space: Space | PathLike | None = None,
    cache: bool = False,
    seed: int = 0,
    **options: Any,
) -> Any:
    """Group records by meaning, whatever their languages.

    Args:
        records: Sources, records, Docs or a data frame.
        k: The number of clusters. By default it is chosen, up to 40.
        encoder: As for `search`.
        transformer: As for `search`.
        space: As for `search`.
        cache: As for `search`.
        seed: The random seed. Equal seeds give equal clusters.
        **options: The reading options of `read`, such as `lang`.

    Returns:
        Copies of the records in input order, or a data frame if `records` is one. `meta["cluster"]` is 0 for the
        largest cluster, 1 for the next, and so on; and -1 for a text with too few known words.

    >>> sorted({record.meta["cluster"] for record in cluster_records("examples/inbox.csv", 3)})
    [0, 1, 2]
    """
    options |= {"encoder": encoder, "transformer": transformer, "space": space, "cache": cache, "seed": seed}
    return convert_to_input_type(records, compute_clustering(records, k, **options).records)
