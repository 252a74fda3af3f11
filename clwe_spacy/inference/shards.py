"""Splitting records into shards, and the classification of one shard, which is the same on every executor."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any

from clwe_spacy.classification.models.inputs import TextInputs
from clwe_spacy.classification.models.model import Model
from clwe_spacy.corpus.examples import as_examples
from clwe_spacy.corpus.streams import get_candidate_languages
from clwe_spacy.records.record import Record

_MAX_SHARD_RECORDS = 1000  # with the next, large enough to amortise numpy's overhead
_MAX_SHARD_CHARACTERS = 350_000
_SMALL_SHARD_COUNT = 32  # the first shards have these limits, so that a small job reaches every worker
_LATER_SHARD_FACTOR = 4  # later ones are larger, since each shard costs a cluster's scheduler the same
_SCORE_DECIMALS = 6
_COVERAGE_DECIMALS = 3

# For one text: its language and its lowest coverage; then by task its label, scores, confidence and abstain reason;
# then the tasks whose cascade sent it to the sentence encoder.
type TextResult = tuple[
    str | None, float, dict[str, Any], dict[str, dict[str, float]], dict[str, float], dict[str, str], list[str]
]
type ShardResults = list[TextResult]


def iter_shards(records: Iterable[Record]) -> Iterator[tuple[list[Record], TextInputs]]:
    """Yield consecutive groups of `records` with their model inputs. Dialogue context crosses shard boundaries."""
    among = get_candidate_languages(records)
    shard_records: list[Record] = []
    shard, character_count, shard_count = TextInputs(among), 0, 0
    originals, sources = tee(records)
    for original, (record, context) in zip(originals, as_examples(sources), strict=True):
        shard_records.append(original)
        shard.texts.append(text := record.own_text)
        shard.languages.append(record.lang)
        shard.detected_flags.append(record.lang_detected)
        shard.contexts.append(context)
        character_count += len(text)
        factor = 1 if shard_count < _SMALL_SHARD_COUNT else _LATER_SHARD_FACTOR
        if len(shard_records) == factor * _MAX_SHARD_RECORDS or character_count >= factor * _MAX_SHARD_CHARACTERS:
            yield shard_records, shard
            shard_records, shard, character_count, shard_count = [], TextInputs(among), 0, shard_count + 1
    if shard_records:
        yield shard_records, shard


def classify_shard(models: Sequence[Model], shard: TextInputs) -> ShardResults:
    """Run all `models` on `shard`, which is resolved and encoded once."""
    space = next((model.space for model in models if model.space is not None), None)
    batch = shard.resolve(space, clean=any(model.manifest.encoder.clean_text for model in models))
    predictions_by_model = [model.predict_batch(batch, _SCORE_DECIMALS) for model in models]
    tasks = [model.task for model in models]
    results: ShardResults = []
    for resolution, *predictions in zip(batch.resolutions, *predictions_by_model, strict=True):
        labels, scores, confidences, reasons, escalated_tasks, coverage = {}, {}, {}, {}, [], 1.0
        for task, prediction in zip(tasks, predictions, strict=True):
            labels[task], coverage = prediction.label, min(coverage, prediction.coverage)
            if prediction.scores:
                scores[task], confidences[task] = prediction.scores, prediction.confidence
            if prediction.abstain_reason:
                reasons[task] = prediction.abstain_reason
            if prediction.escalated:
                escalated_tasks.append(task)
        coverage = round(coverage, _COVERAGE_DECIMALS)
        results.append((resolution.lang, coverage, labels, scores, confidences, reasons, escalated_tasks))
    return results
