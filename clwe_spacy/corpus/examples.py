"""Examples for training and prediction: records paired with their dialogue context."""

from collections import Counter
from collections.abc import Iterable, Iterator

from clwe_spacy.core.errors import log
from clwe_spacy.records.dialogue_context import Context, iter_with_context
from clwe_spacy.records.record import Record, make_missing_task_error
from parsers.transcripts.transcript import copy_with_parsed_marks

Example = tuple[Record, Context | None]


def as_examples(records: Iterable[Record]) -> Iterator[Example]:
    """Yield each of `records` with its context. Laughter marks in a table's texts are parsed as in a transcript."""
    return iter_with_context(map(copy_with_parsed_marks, records))


def collect_labelled_examples(records: Iterable[Record], tasks: Iterable[str]) -> dict[str, list[Example]]:
    """Return the labelled examples of each of `tasks` that has any. Unlabelled `records` still provide context."""
    examples_by_task: dict[str, list[Example]] = {task: [] for task in tasks}
    available_names: set[str] = set()
    record_count = 0
    for record, context in as_examples(records):
        record_count += 1
        available_names.update(record.labels, record.meta)
        for task in examples_by_task.keys() & record.labels.keys():
            examples_by_task[task].append((record, context))
    if not any(examples_by_task.values()):
        raise make_missing_task_error(" or ".join(examples_by_task), available_names)
    examples_by_task = {task: examples for task, examples in examples_by_task.items() if examples}
    for task, examples in examples_by_task.items():
        counts = ", ".join(f"{count:,} {group}" for group, count in count_by_language_and_split(examples).items())
        remainder = f"; {record_count - len(examples):,} have no label" if len(examples) < record_count else ""
        log.info("labelled records for %s: %s%s", task, counts, remainder)
    return examples_by_task


def count_by_language_and_split(examples: Iterable[Example]) -> dict[str, int]:
    """Return the number of `examples` under sorted keys such as `de train`."""
    counts = Counter(f"{record.lang or 'unknown'} {record.meta.get('split') or ''}".strip() for record, _ in examples)
    return dict(sorted(counts.items()))
