"""The rule set `none`, which applies corrections and changes nothing else."""

from collections.abc import Iterable, Iterator

from clwe_spacy.records.record import CORRECTION, Record
from labelling_rules.dialogue.humour import THESIS
from labelling_rules.ledger import Ledger
from labelling_rules.rules import RuleSet


def apply_corrections(records: Iterable[Record], rules: RuleSet, ledger: Ledger) -> Iterator[Record]:
    """Yield a corrected copy of each of `records`."""
    for record in map(Record.copy, records):
        record.rules |= {task: CORRECTION for task in record.rules if rules.is_manual(record, task)}
        ledger.corrections.apply([record])
        results = _split_corrected_parts(record, ledger) if record.parts and ledger.corrections else [record]
        ledger.outcome_counts["kept"] += len(results)
        yield from results


def _split_corrected_parts(record: Record, ledger: Ledger) -> list[Record]:
    """Return `record` and, in their original order, those of its absorbed utterances that have a correction."""
    parts = [part.copy() for part in record.utterances()]
    primary_index = record.find_primary_index(parts)
    if primary_index is None:
        return [record]
    primary = parts[primary_index]
    ledger.corrections.apply([part for part in parts if part is not primary])
    corrected_parts = {id(part): part for part in parts if part is not primary and CORRECTION in part.rules.values()}
    if not corrected_parts:
        return [record]
    if any(part.text and record.text.endswith(part.text) for part in corrected_parts.values()):
        record.text, record.spans = primary.text, primary.spans or None
    remaining_parts = [part.to_dict() for part in parts if id(part) not in corrected_parts]
    record.parts = remaining_parts if len(remaining_parts) > 1 else None
    return [record if part is primary else part for part in parts if part is primary or id(part) in corrected_parts]


# The labels of the dialogue rules let it detect a label that was edited in a table that `label` wrote.
NONE = RuleSet("none", "label", (), apply_corrections, labels_by_rule=THESIS.labels_by_rule)
