"""Annotation of records, in input order and in constant memory."""

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from heapq import nlargest
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from clwe_spacy.classification.models.loading import Models, load_models
from clwe_spacy.classification.models.model import Model
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.formatting import format_count, format_counter
from clwe_spacy.core.progress import track_progress
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.languages import LanguageTally
from clwe_spacy.corpus.outputs import check_output, is_directory_output, write
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.streams import RecordStream, get_source_paths
from clwe_spacy.encoders.encoder import ADD_LANGUAGE_ADVICE
from clwe_spacy.inference.checkpoints import Checkpoints
from clwe_spacy.inference.executors import InlineExecutor, ProcessExecutor, ShardExecutor, make_completed_future
from clwe_spacy.inference.shards import ShardResults, TextResult, iter_shards
from clwe_spacy.records.record import Record, TopScores
from clwe_spacy.storage.atomic import remove_partials
from clwe_spacy.vectors.space import Space

_MIN_PARALLEL_SHARDS = 3  # fewer finish before the workers could start
_QUEUED_SHARDS_PER_WORKER = 3


def annotate(
    records: Records,
    model: Models = None,
    *,
    space: Space | PathLike | None = None,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
    top_k: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    **options: Any,
) -> Any:
    """Classify records, each in its stated or detected language.

    Args:
        records: Records, dicts, a frame, or paths to read.
        model: One model or several, or their directories or names; by default the three bundled ones.
        space: A space to use instead of the models' own.
        labels: The labels to choose among, as in `Model.limited`.
        min_confidence: The probability below which no label is given.
        top_k: If set, `scores` keeps only this many labels a task, the likeliest first. A table then has the columns
            `top:TASK:RANK` and `top_score:TASK:RANK` in place of a column for each label.
        workers: The number of local processes; by default one per core.
        scheduler: The address of a Dask scheduler, whose workers replace the local ones.
        device: The device of a sentence encoder or a transformer.
        **options: The options of `read`, such as `lang` and `text_column`.

    Returns:
        A stream of copies with `predicted`, `scores`, `confidence`, `abstain_reason` and `meta["word_coverage"]` set,
        or a frame if `records` is one.

    >>> [record] = annotate([{"text": "Ce film est vraiment magnifique."}], "sentiment")
    >>> record.lang, record.predicted
    ('fr', {'sentiment': 'positive'})
    """
    stream = as_records(records, **options)
    models = load_models(model, space, device, labels=labels, min_confidence=min_confidence)
    job = _AnnotationJob(models, top_k, workers, scheduler, device)
    return convert_to_input_type(records, RecordStream(job.run(stream), get_source_paths(stream)))


def annotate_to(
    records: Records,
    output: PathLike,
    model: Models = None,
    *,
    format: str | None = None,
    space: Space | PathLike | None = None,
    labels: Sequence[str] | None = None,
    min_confidence: float = 0.0,
    top_k: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    **options: Any,
) -> int:
    """Classify records into a file. An interrupted run resumes after its last finished shard.

    Args:
        records: Records, dicts, a frame, or paths to read.
        output: The path to write, or `-` for standard output.
        model: One model or several, or their directories or names; by default the three bundled ones.
        format: The output format; by default that of the suffix of `output`.
        space: A space to use instead of the models' own.
        labels: The labels to choose among, as in `Model.limited`.
        min_confidence: The probability below which no label is given.
        top_k: If set, `scores` keeps only this many labels a task, the likeliest first. A table then has the columns
            `top:TASK:RANK` and `top_score:TASK:RANK` in place of a column for each label.
        workers: The number of local processes; by default one per core.
        scheduler: The address of a Dask scheduler, whose workers replace the local ones.
        device: The device of a sentence encoder or a transformer.
        **options: The options of `read`, such as `lang` and `text_column`.

    Returns:
        The number of records written.

    >>> annotate_to("examples/reviews.csv", "labelled.csv", "sentiment")
    12
    """
    stream = as_records(records, **options)
    if not is_directory_output(output, format):
        check_output(output, get_source_paths(stream))
    models = load_models(model, space, device, labels=labels, min_confidence=min_confidence)
    checkpoints = None if output == "-" else Checkpoints(Path(f"{Path(output)}.shards"), models)
    job = _AnnotationJob(models, top_k, workers, scheduler, device, checkpoints)
    record_count = write(RecordStream(job.run(stream), get_source_paths(stream)), output, format=format)
    if checkpoints is not None:
        checkpoints.remove()
        remove_partials(output)
        if checkpoints.reused_count:
            log.info("took %s from an earlier run", format_count(checkpoints.reused_count, "finished shard[s]"))
    return record_count


@dataclass
class _AnnotationJob:
    models: list[Model]
    top_k: int | None
    workers: int | None
    scheduler: str | None
    device: str
    checkpoints: Checkpoints | None = None

    def __post_init__(self) -> None:
        for name, value in (("top_k", self.top_k), ("workers", self.workers)):
            if value is not None and value < 1:
                raise ClweError(f"{name} must be at least 1, got {value}.")

    def run(self, records: Iterable[Record]) -> Iterator[Record]:
        """Yield an annotated copy of each of `records`, then log a summary."""
        tally = LanguageTally()
        abstentions: Counter[str | None] = Counter()
        escalations = Counter({model.task: 0 for model in self.models if model.manifest.cascade})
        record_count = 0
        with track_progress(None, "annotating", unit=" records") as bar:
            for shard_records, results in self._classify_shards(records):
                for original, result in zip(shard_records, results, strict=True):
                    record, lang, labels = _copy_with_result(original, result, self.top_k), result[0], result[2]
                    tally.set_language(record, lang)
                    if None in labels.values():
                        abstentions[lang] += 1
                    yield record
                if escalations:
                    escalations.update(task for result in results for task in result[6])
                record_count += len(shard_records)
                bar.update(len(shard_records))
        tally.log_detected()
        tally.log_overruled()
        self._log_abstentions(abstentions)
        for task, count in escalations.items() if record_count else ():
            share = f"{count:,} of {format_count(record_count, 'record[s]')} ({count / record_count:.0%})"
            log.info("%s: %s went to the sentence encoder", task, share)

    def _create_executor(self, is_small: bool) -> ShardExecutor:
        if self.scheduler:
            from clwe_spacy.inference.dask_executor import DaskExecutor

            return DaskExecutor(self.models, self.scheduler)
        worker_count = self.workers or os.process_cpu_count() or 1
        if is_small or worker_count == 1 or self.device != "cpu":
            return InlineExecutor(self.models)
        return ProcessExecutor(self.models, worker_count)

    def _classify_shards(self, records: Iterable[Record]) -> Iterator[tuple[list[Record], ShardResults]]:
        """Yield the records and the results of each shard, in order."""
        shards = iter_shards(records)
        first_shards = list(islice(shards, _MIN_PARALLEL_SHARDS))
        is_small = len(first_shards) < _MIN_PARALLEL_SHARDS
        checkpoints = None if is_small else self.checkpoints
        pending: deque[tuple[list[Record], Path | None, Future[ShardResults]]] = deque()

        def collect_oldest() -> tuple[list[Record], ShardResults]:
            shard_records, path, future = pending.popleft()
            results = future.result()
            if checkpoints and path:
                checkpoints.save(path, results)
            return shard_records, results

        with self._create_executor(is_small) as executor:
            for shard_records, shard in chain(first_shards, shards):
                path = checkpoints.get_path(shard) if checkpoints else None
                results = checkpoints.load(path) if checkpoints and path else None
                future = executor.submit(shard) if results is None else make_completed_future(results)
                pending.append((shard_records, path, future))
                if len(pending) >= executor.worker_count * _QUEUED_SHARDS_PER_WORKER:
                    yield collect_oldest()
            while pending:
                yield collect_oldest()

    def _log_abstentions(self, abstentions: Counter[str | None]) -> None:
        """Log why records got no label. `abstentions` counts them by language."""
        unsupported = Counter(
            {
                lang: count
                for lang, count in abstentions.items()
                if lang and not all(model.encoder.supports_language(lang) for model in self.models)
            }
        )
        if unsupported:
            log.info(
                "%s no label, being in a language that the space lacks: %s. %s",
                format_count(unsupported.total(), "record[s] got"),
                format_counter(unsupported),
                ADD_LANGUAGE_ADVICE,
            )
        if other_count := abstentions.total() - unsupported.total():
            has_threshold = any(model.min_confidence or model.manifest.min_confidences for model in self.models)
            reasons = "the model is too unsure, " if has_threshold else ""
            reasons += "no word is known, or the text has different labels in its possible languages"
            log.info("%s no label: %s", format_count(other_count, "record[s] got"), reasons)


def _copy_with_result(original: Record, result: TextResult, top_k: int | None) -> Record:
    """Return a copy of `original` in which `result` replaces any earlier output for the same tasks."""
    _, coverage, labels, scores, confidences, reasons, _ = result
    if top_k is not None:
        scores = {task: TopScores(nlargest(top_k, values.items(), itemgetter(1))) for task, values in scores.items()}
    record = original.copy()
    record.predicted.update(labels)
    task_outputs: list[tuple[dict[str, Any], dict[str, Any]]] = [
        (record.scores, scores),
        (record.confidence, confidences),
        (record.abstain_reason, reasons),
    ]
    for values, new_values in task_outputs:
        for task in labels if values else ():
            values.pop(task, None)
        values.update(new_values)
    record.meta["word_coverage"] = coverage
    return record
