"""Evaluates rules, applies their decisions, and counts the results for the report."""

from collections import Counter, defaultdict

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.model_text import CUES_SUFFIX, remove_cues, split_cues
from clwe_spacy.records.record import CORRECTION, Record
from labelling_rules.corrections import Corrections
from labelling_rules.interface import Item, Rules, Verdict, get_rule_name

INPUT_LABELS_ROW = "(given labels)"  # the report's row for labels that came with the data

_TASK_KEY_SUFFIXES = ("_lexicon_score", "_lexicon_words", CUES_SUFFIX)  # of `meta` keys such as `sentiment_cues`
_MAX_REPORTED_LABELS = 20  # keeps the report's last line readable

Decision = tuple[str, Verdict]  # the name of the deciding rule, and its verdict


class Ledger:
    """The state of one labelling run. With `owns_records`, nobody else holds the input, so it need not be copied."""

    def __init__(self, rules: Rules, corrections: Corrections, *, owns_records: bool = False) -> None:
        self.rules, self.corrections, self.owns_records = rules, corrections, owns_records
        self._named_rules = [(get_rule_name(rule), rule) for rule in rules.rules]
        self._default_decision = rules.default and (rules.default[0], Verdict(rules.default[1]))
        self.item_count = 0  # on which the rules were evaluated
        self.fire_counts: Counter[str] = Counter()  # this and the next three are by rule name
        self.overlap_counts: Counter[str] = Counter()
        self.conflict_counts: Counter[str] = Counter()
        # These are updated for every record, which takes twice as long in a Counter.
        self.decision_counts = defaultdict[str, int](int)
        self.label_counts = defaultdict[str, int](int)
        self.outcome_counts = defaultdict[str, int](int)  # of input records, such as "kept"

    def clear_rule_output(self, record: Record) -> Record:
        """Return a modifiable `record` without the rules' output for this task. An edited label is a correction."""
        task = self.rules.task
        if task not in record.rules:
            return record if self.owns_records else record.copy()
        copy = record.copy()
        copy.rules[task] = CORRECTION
        if not self.rules.is_manual(record, task):
            copy.labels.pop(task, None)
            del copy.rules[task]
        for key in (*self.rules.output_keys, *(task + suffix for suffix in _TASK_KEY_SUFFIXES)):
            copy.meta.pop(key, None)
        if task + CUES_SUFFIX in record.meta and record.raw is None:
            copy.meta.pop("own_text", None)
            if other_cues := [cue for name in copy.rules for cue in split_cues(copy.meta.get(name + CUES_SUFFIX, ""))]:
                copy.meta["own_text"] = remove_cues(record.text, other_cues)
        return copy

    def evaluate_rules(self, item: Item) -> Decision | None:
        """Return the decision for `item`. All rules are evaluated, to count overlaps and conflicts."""
        self.item_count += 1
        votes = [
            (name, _as_verdict(vote, name)) for name, rule in self._named_rules if (vote := rule(item)) is not None
        ]
        if not votes:
            return self._default_decision
        for name, verdict in votes:
            self.fire_counts[name] += 1
            if len(votes) > 1:
                self.overlap_counts[name] += 1
                self.conflict_counts[name] += any(other.label != verdict.label for _, other in votes)
        return votes[0]

    def apply_decision(self, record: Record, decision: Decision | None) -> None:
        """Label `record` in place unless a person has labelled it, and count it as kept."""
        task, labels = self.rules.task, record.labels
        if task in labels:
            is_correction = task in record.rules
            self.decision_counts["(corrections)" if is_correction else INPUT_LABELS_ROW] += 1
            is_confirmed = is_correction and decision and decision[1].label == labels[task]
            if decision and is_confirmed and decision[1].meta and "cause" in decision[1].meta:
                record.cause = decision[1].meta["cause"]
        elif decision:
            rule_name, verdict = decision
            self.decision_counts[rule_name] += 1
            labels[task] = label = verdict.label
            record.rules[task] = (
                f"{rule_name}:{label}" if self.rules.stores_label_in_name and isinstance(label, str) else rule_name
            )
            if verdict.meta:
                record.meta.update(verdict.meta)
        self.label_counts[str(labels.get(task, "unlabelled"))] += 1
        self.outcome_counts["kept"] += 1

    def format_report(self) -> str:
        """Return the table of rules and outcomes. Coverage is the share of evaluated items on which a rule fired."""
        rule_names, outcome_counts = [name for name, _ in self._named_rules], Counter(self.outcome_counts)
        row_names = list(dict.fromkeys([*rule_names, *self.decision_counts]))
        width = max(map(len, ["rule", *row_names]))
        lines = []
        if self.decision_counts or self.fire_counts:
            lines.append(f"{'rule':<{width}}  decided  coverage  overlap  conflict")
            for name in row_names:
                counters = self.fire_counts, self.overlap_counts, self.conflict_counts
                shares = "  {:8.1%}  {:7.1%}  {:8.1%}".format(*(c[name] / max(self.item_count, 1) for c in counters))
                decision_count = self.decision_counts.get(name, 0)
                lines.append(f"{name:<{width}}  {decision_count:7,}{shares if name in rule_names else ''}")
        lines.append(f"{outcome_counts.total():,} in:")
        lines += [f"  {count:7,} {outcome}" for outcome, count in outcome_counts.most_common()]
        if self.decision_counts or rule_names:
            label_counts = Counter(self.label_counts).most_common(_MAX_REPORTED_LABELS)
            lines.append(f"{self.rules.task}: " + ", ".join(f"{count:,} {label}" for label, count in label_counts))
        return "\n".join(lines)


def _as_verdict(vote: object, rule_name: str) -> Verdict:
    verdict = vote if isinstance(vote, Verdict) else Verdict(vote)  # type: ignore[arg-type]
    if not isinstance(verdict.label, str | list):
        raise ClweError(f"the rule {rule_name} returned {vote!r}. A rule must return a label, a Verdict or None.")
    return verdict
