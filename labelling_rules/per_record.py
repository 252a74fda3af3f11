"""Applies rules to one record at a time, in constant memory."""

from collections.abc import Iterable, Iterator

from clwe_spacy.core.errors import warn
from clwe_spacy.records.record import Record
from labelling_rules.interface import Item
from labelling_rules.ledger import INPUT_LABELS_ROW, Ledger
from labelling_rules.rules import RuleSet


def apply_per_record(records: Iterable[Record], rules: RuleSet, ledger: Ledger) -> Iterator[Record]:
    """Yield a labelled copy of each of `records`."""
    for record in map(ledger.clear_rule_output, records):
        ledger.corrections.apply([record])
        ledger.apply_decision(record, ledger.evaluate_rules(Item(record, rules.parameters, task=rules.task)))
        yield record


def apply_weak_rules(records: Iterable[Record], rules: RuleSet, ledger: Ledger) -> Iterator[Record]:
    """Like `apply_per_record`, but warn if `rules` labelled nothing, as given labels could be mistaken for theirs."""
    yield from apply_per_record(records, rules, ledger)
    if ledger.item_count and ledger.decision_counts.get(INPUT_LABELS_ROW) == ledger.item_count:
        warn(f"every record came with a label for {rules.task}, which is kept. Name another task: --task guess")
    elif ledger.item_count and not ledger.fire_counts:
        warn(f"the rules {rules.name} fired on no record. Check their parameters and the language.")
