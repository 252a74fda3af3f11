"""Seeded, stratified samples for checking labels."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from clwe_spacy.analysis.columns import check_columns, get_column_values, list_columns
from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.records.record import Record, as_label_list, make_missing_task_error
from parsers.options import as_names


def sample_records(
    records: Records,
    n: int,
    *,
    by: str | Sequence[str] = (),
    task: str | None = None,
    proportional: bool = False,
    seed: int = 0,
    **options: Any,
) -> Any:
    """Draw a stratified random sample without replacement.

    If rules labelled the records, each rule gets an equal share of the sample, so that `compare` can estimate the
    precision of rare rules too. Within a rule, every record is equally likely, and each stratum's count is within
    one of its proportional share.

    Args:
        records: Sources, records, Docs or a data frame.
        n: The sample size. If there are fewer records, all are returned.
        by: The columns whose combinations of values are the strata: `meta` keys, tasks, `lang` or `rule`. By default,
            the language, the labels and the predictions.
        task: Use only this task's rules and labels. It also names a table's label column.
        proportional: Sample the rules in proportion to their sizes too, for a sample that represents all records.
        seed: The same seed gives the same sample, whatever the order of `records`.
        **options: The reading options of `read`, such as `lang` and `split`.

    Returns:
        The sampled records in input order: a list, or a data frame if `records` is one.

    >>> sorted(record.labels["topic"] for record in sample_records("examples/csd", 3, by="topic"))
    ['books', 'dvd', 'music']
    """
    if n < 1:
        raise ClweError(f"n must be at least 1, got {n}.")
    population, columns = list(as_records(records, task=task, **options)), as_names(by)
    if task and not any(task in record.labels or task in record.predicted for record in population):
        raise make_missing_task_error(task, {name for record in population for name in record.labels})
    check_columns(columns, {column for record in population for column in list_columns(record)})
    if n > len(population):
        warn(f"n is {n:,}, but the sources have only {format_count(len(population), 'record[s]')}. All are sampled.")

    rng = random.Random(seed)
    indices = sorted(range(len(population)), key=lambda index: (population[index].id, population[index].text))
    rng.shuffle(indices)
    indices.sort(key=lambda index: _get_stratum(population[index], columns, task))
    indices_by_rule = defaultdict(list)
    for index in indices:
        indices_by_rule["" if proportional else _get_rule_name(population[index], task)].append(index)

    selected_indices: list[int] = []
    groups = sorted(indices_by_rule.items(), key=lambda item: (len(item[1]), item[0]))
    for group_index, (rule, members) in enumerate(groups):  # smallest first, so larger ones make up any shortfall
        size = min((n - len(selected_indices)) // (len(groups) - group_index), len(members))
        selected_indices += _sample_systematically(members, size, rng)
        if len(groups) > 1:
            log.info("%s: %s of %s", rule or "no rule", f"{size:,}", format_count(len(members), "record[s]"))
    return convert_to_input_type(records, [population[index] for index in sorted(selected_indices)])


def _get_rule_name(record: Record, task: str | None) -> str:
    return ", ".join(rule for name, rule in sorted(record.rules.items()) if task in (None, name))


def _get_stratum(record: Record, columns: Sequence[str], task: str | None) -> list[list[str]]:
    if columns:
        return [get_column_values(record, column) for column in columns]
    labels = sorted((record.predicted | record.labels).items())
    return [*(sorted(as_label_list(label)) for name, label in labels if task in (None, name)), [record.lang or ""]]


def _sample_systematically(members: list[int], size: int, rng: random.Random) -> list[int]:
    """Return `size` evenly spaced `members` from a random start. Sorting them by stratum stratifies the sample."""
    offset = rng.randrange(len(members))
    return [members[(offset + step * len(members)) // size] for step in range(size)]
