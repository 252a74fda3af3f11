"""Labels records by rule, and applies manual corrections."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.corpus.frames import convert_to_input_type
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.corpus.streams import RecordStream, get_source_paths
from clwe_spacy.records.record import Record
from labelling_rules.catalogue import rule_set
from labelling_rules.corrections import Corrections, select_idempotent_pairs
from labelling_rules.interface import Rule, Verdict
from labelling_rules.ledger import Ledger
from labelling_rules.per_record import apply_per_record
from labelling_rules.rules import RuleSet
from parsers.options import ReadOptions
from parsers.transcripts.table_rows import convert_to_utterances
from parsers.transcripts.transcript import retranscribe
from parsers.validation import map_labels

__all__ = ["Rules", "Verdict", "choose_rules", "label", "rule_set"]

Rules = PathLike | RuleSet | Sequence[Rule]

_CORRECTION_READ_OPTIONS = (  # the reading options that apply to corrections as well as to the source
    *("columns", "time_unit", "speaker_tiers", "laughter_tiers", "laughter_marks"),
    *("pause", "dialogue_per", "markup", "text", "unit"),
)


class Labelled(RecordStream):
    """A stream of labelled records. After it is exhausted, `unapplied` has the corrections that matched no record."""

    unapplied: Sequence[Record] = ()


def label(
    records: Records,
    rules: Rules = "thesis",
    *,
    parameters: Mapping[str, Any] | None = None,
    corrections: Records | None = None,
    task: str | None = None,
    **options: Any,
) -> Any:
    """Label records by rule. A label that a person gave is never replaced, and the input is not modified.

    The coverage of each rule is logged after the last record.

    Args:
        records: Sources, records, dicts, Docs or a data frame.
        rules: The name of a built-in rule set, a TOML file, the result of `rule_set`, or a list of functions that
            each label a single record.
        parameters: Values for the parameters of the rule set.
        corrections: Files or records with `id`, `task`, `label` and `text`, or TextGrid and ELAN files with edited
            label tiers.
        task: The name of the labels. The default is that of the rule set. A list of functions requires it.
        **options: The options of `read`, and parameters of the rule set by name, such as `short_answer=2`.

    Returns:
        A `Labelled` stream of records, or a data frame if `records` is one.

    >>> joke = next(label("examples/talk/lunch.eaf"))
    >>> joke.text, joke.labels, joke.rules
    ('my cat has started answering the door', {'humour': 'humorous'}, {'humour': 'answered-by-laughter'})
    """
    selected_rules = choose_rules(rules, task)
    keyword_parameters = {name: options.pop(name) for name in options.keys() & selected_rules.parameters.keys()}
    selected_rules = selected_rules.with_parameters(**{**(parameters or {}), **keyword_parameters})
    if task or "label" in options.get("columns", ()):
        options["task"] = selected_rules.task
    options.setdefault("dialogue", selected_rules.needs_dialogue)
    options.setdefault("fills_labels", True)
    source, read_options = as_records(records, **options), ReadOptions.from_keywords(**options)
    owns_records = source is not records and bool(get_source_paths(source))
    if source is records or not isinstance(source, RecordStream):  # they were read elsewhere, without `options`
        source = RecordStream(_apply_dialogue_options(source, read_options), get_source_paths(source))
    correction_streams = _open_corrections(corrections, options)
    correction_rows = _map_correction_labels(chain(*correction_streams), read_options)
    ledger = Ledger(selected_rules, Corrections(correction_rows, selected_rules), owns_records=owns_records)

    def iter_labelled() -> Iterator[Record]:
        yield from selected_rules.apply(source, selected_rules, ledger)
        log.info("%s", ledger.format_report())
        if ledger.corrections or get_source_paths(corrections):
            ledger.corrections.log_summary()
            result.unapplied = ledger.corrections.list_unapplied()

    other_inputs = (*correction_streams, *map(selected_rules.parameters.get, ("lexicon", "shifters")))
    result = Labelled(
        iter_labelled(), source.paths.with_paths(chain.from_iterable(map(get_source_paths, other_inputs)))
    )
    return convert_to_input_type(records, result)


def _open_corrections(corrections: Records | None, options: Mapping[str, Any]) -> list[Iterator[Record]]:
    """Return one stream for each source in `corrections`, so that two copies of a file yield the same ids."""
    if corrections is None:
        return []
    shared_options = {name: options[name] for name in _CORRECTION_READ_OPTIONS if name in options}
    sources = corrections if isinstance(corrections, list | tuple) and get_source_paths(corrections) else [corrections]
    return [as_records(source, key="id", reads_ratings=True, **shared_options) for source in sources]


def _map_correction_labels(rows: Iterator[Record], options: ReadOptions) -> Iterator[Record]:
    """Apply `options.label_map` to corrections, which may have been saved before or after it was first used."""
    label_map = select_idempotent_pairs(options.label_map)
    for row in rows:
        if label_map:
            # A row of id, task and label has its label under "label", whatever the task is.
            is_mapped_task = "label" in row.labels and (row.meta.get("task") or options.task) == options.task
            map_labels(
                row := row.copy(), ReadOptions(task=None if is_mapped_task else options.task, label_map=label_map)
            )
        yield row


def _apply_dialogue_options(records: Iterator[Record], options: ReadOptions) -> Iterator[Record]:
    for record in convert_to_utterances(records, options) if options.expects_dialogue else records:
        if options.changes_transcripts:
            record = replace(record, meta=deepcopy(record.meta))
            retranscribe(record, options)
        yield record


def choose_rules(rules: Rules, task: str | None = None) -> RuleSet:
    """Return the rule set for the arguments `rules` and `task` of `label`."""
    if isinstance(rules, Sequence) and not isinstance(rules, str):
        if not task:
            raise ClweError("a list of rules needs task=, the name of their labels.")
        return RuleSet("custom", task, rules, apply_per_record)
    selected_rules = rules if isinstance(rules, RuleSet) else rule_set(rules)
    return replace(selected_rules, task=task) if task else selected_rules
