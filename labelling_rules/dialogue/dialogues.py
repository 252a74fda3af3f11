"""Applies rules to the utterances of each dialogue in time order, and merges or removes utterances as they specify."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from labelling_rules.dialogue.mark_report import MarkReport
from labelling_rules.dialogue.utterances import UtteranceItem, sort_utterances
from labelling_rules.ledger import Decision, Ledger
from labelling_rules.rules import RuleSet
from parsers.edits import adopt_edits
from parsers.transcripts.spans import LAUGHTER_KINDS
from parsers.transcripts.transcript import append_text, count_words_and_fillers, parse_verbatim_marks

LAUGHTER_FLAG_KEYS = ("elicited_laughter", "own_laughter")

FlagFunction = Callable[[UtteranceItem], tuple[bool, bool]]


def apply_to_dialogues(
    records: Iterable[Record],
    rules: RuleSet,
    ledger: Ledger,
    *,
    prepare: Callable[[list[UtteranceItem]], None],
    compute_flags: FlagFunction,
) -> Iterator[Record]:
    """Yield labelled copies of `records`, grouped by dialogue. Records outside a dialogue only get corrections.

    `prepare` links the sorted utterances of one dialogue. `compute_flags` returns the values of LAUGHTER_FLAG_KEYS.
    """
    if unknown_kinds := set(rules.parameters["marks"]) - set(LAUGHTER_KINDS):
        raise ClweError(f"marks must be among {', '.join(LAUGHTER_KINDS)}, got {min(unknown_kinds)!r}.")
    mark_report = MarkReport()
    for batch in _split_batches(records) if ledger.owns_records else [list(records)]:
        groups = _group_by_dialogue(batch, ledger)
        batch.clear()  # so that each dialogue is freed once it is consumed
        for key, group in groups.items():
            if isinstance(key, tuple):
                mark_report.add_records(group)
        if not mark_report.record_count and not ledger.corrections:
            raise ClweError(
                f"the rule set {rules.name} labels dialogue, and no record has a speaker. "
                "Name the column with --speaker-column, or choose other --rules."
            )
        for key in list(groups):
            group = groups.pop(key)
            if isinstance(key, tuple):
                utterances = sort_utterances(group, rules.parameters)
                ledger.corrections.apply(group)
                prepare(utterances)
                yield from _label_dialogue(utterances, ledger, compute_flags)
            else:
                ledger.outcome_counts["passed through: no speaker or dialogue"] += 1
                ledger.corrections.apply(group)
                yield from group
    mark_report.log_summary()


def _split_batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield the records of each leading file that is one whole transcript, and then all other records together.

    The rows of one dialogue in a table need not be adjacent, so they can only be labelled after the last row.
    """
    groups = groupby(records, lambda record: record.origin and record.origin.path)
    for path, group in groups:
        batch = list(group)
        if batch[0].joined or batch[0].source != str(path):
            yield batch + [record for _, other_group in groups for record in other_group]
            return
        yield batch
    yield []


def _group_by_dialogue(records: list[Record], ledger: Ledger) -> dict[object, list[Record]]:
    """Return unlabelled copies of the utterances by `dialogue_key`, and of each other record under an integer key."""
    is_relabelling = any("parts" in record.meta or LAUGHTER_FLAG_KEYS[0] in record.meta for record in records)
    if is_relabelling:
        records = [record.copy() for record in records]
        adopt_edits(records)
    groups: dict[object, list[Record]] = defaultdict(list)
    for record in records:
        if not record.in_dialogue:
            groups[len(groups)].append(record.copy())
        elif is_relabelling and record.parts:
            groups[record.dialogue_key] += _restore_parts(record, ledger)
        else:
            copy = ledger.clear_rule_output(record)
            for key in LAUGHTER_FLAG_KEYS if is_relabelling else ():
                copy.meta.pop(key, None)
            if "raw" not in copy.meta:
                parse_verbatim_marks(copy)
            groups[record.dialogue_key].append(copy)
    return groups


def _restore_parts(record: Record, ledger: Ledger) -> list[Record]:
    """Return the utterances that were merged into `record`. The primary one keeps later additions to `record`."""
    primary = ledger.clear_rule_output(record).copy()
    for key in ("parts", "spans", *LAUGHTER_FLAG_KEYS):
        primary.meta.pop(key, None)
    parts = [ledger.clear_rule_output(part.copy()) for part in record.utterances()]
    index = primary.find_primary_index(parts)
    if index is None:
        raise ClweError(f"the record {record.id!r} is not among its own meta.parts. Its id or start was changed.")
    primary.text, primary.spans = parts[index].text, parts[index].meta.get("spans")
    if "own_text" not in parts[index].meta:
        primary.meta.pop("own_text", None)
    parts[index] = primary
    return parts


def _label_dialogue(utterances: list[UtteranceItem], ledger: Ledger, compute_flags: FlagFunction) -> list[Record]:
    decisions = _decide_labels(utterances, ledger)
    parts = _collect_parts(utterances, decisions, ledger)
    for utterance, decision in decisions.items():
        record = utterance.record
        if utterance in parts:
            part_dicts = [part.to_dict() for part in parts[utterance]]  # these share the dicts that are replaced next
            record.labels, record.rules = record.labels.copy(), record.rules.copy()
            record.meta = {**record.meta, "own_text": record.own_text, "parts": part_dicts}
            if decision and (merges := decision[1].merges):
                append_text(record, [other.record for other in dict.fromkeys(merges) if other.absorbed_by is utterance])
        ledger.apply_decision(record, decision)
        record.meta["elicited_laughter"], record.meta["own_laughter"] = compute_flags(utterance)
    if receiving_records := [utterance.record for utterance in decisions if "cause_of" in utterance.record.meta]:
        _move_causes(receiving_records, decisions)
    for utterance in utterances:  # break the reference cycles, so that the records are freed without a collection
        utterance.previous = utterance.next = None
        utterance.assigned_laughs = utterance.listener_laughs = ()
    return [utterance.record for utterance in decisions]


def _decide_labels(utterances: list[UtteranceItem], ledger: Ledger) -> dict[UtteranceItem, Decision | None]:
    """Return the decision for each utterance that remains a record, and set `absorbed_by` as the decisions specify."""
    task, decisions = ledger.rules.task, dict[UtteranceItem, Decision | None]()
    for utterance in utterances:
        record = utterance.record
        is_retained = (
            (utterance.words and record.text)
            or task in record.labels
            or (utterance.parameters["keep_wordless"] and not utterance.laughter and not utterance.listener_laughs)
        )
        if not is_retained or utterance.absorbed_by:
            continue
        decision = decisions[utterance] = ledger.evaluate_rules(utterance)
        if decision is None or not (decision[1].removes or decision[1].merges):
            continue
        rule_name, verdict = decision
        for other in (*verdict.removes, *verdict.merges):
            if other.absorbed_by is None and other not in decisions and task not in other.record.labels:
                other.absorbed_by = utterance
                is_merged = other in verdict.merges
                outcome = (
                    "merged into the utterance it answers"
                    if is_merged
                    else "dropped: laughter that labelled an utterance"
                )
                ledger.outcome_counts[f"{outcome} ({rule_name})"] += 1
    return decisions


def _collect_parts(
    utterances: list[UtteranceItem], decisions: dict[UtteranceItem, Decision | None], ledger: Ledger
) -> dict[UtteranceItem, list[Record]]:
    """Return the parts, in time order, of each kept utterance that absorbs others.

    An utterance that is dropped without being absorbed by a rule is stored in the preceding kept one.
    """
    last_retained = next(iter(decisions), None)
    members: dict[UtteranceItem, list[Record]] = defaultdict(list)
    for utterance in utterances:
        if utterance in decisions:
            last_retained = utterance
        elif utterance.absorbed_by is None:
            if (utterance.laughter or utterance.listener_laughs) and not utterance.words:
                reason = "laughter that labelled no utterance"
            else:
                has_fillers = count_words_and_fillers(utterance.text, utterance.record.spans)[0] or utterance.words
                reason = "only fillers or disfluencies" if has_fillers else "no words"
            ledger.outcome_counts[f"dropped: {reason}"] += 1
        if absorber := utterance.absorbed_by or last_retained:
            members[absorber].append(utterance.record)
    return {absorber: records for absorber, records in members.items() if len(records) > 1}


def _move_causes(records: list[Record], decisions: dict[UtteranceItem, Decision | None]) -> None:
    """Give each of `records` the laugh that the rules found for the utterance named in its `cause_of`."""
    decisions_by_id = {utterance.record.id: (utterance.record, decision) for utterance, decision in decisions.items()}
    for record in records:
        source, decision = decisions_by_id.get(record.cause_of or "", (record, None))
        if source is not record and decision and (cause := (decision[1].meta or {}).get("cause")):
            record.cause = cause
            is_same_speaker = record.speaker is not None and cause["speaker"] == record.speaker
            record.meta["own_laughter" if is_same_speaker else "elicited_laughter"] = True
            if source.cause is None:
                source.elicited_laughter = False
