"""An evaluation as text: the sentences that the terminal and the report share, and the terminal's tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.tasks.task import METRIC_TITLES
from clwe_spacy.core.formatting import format_count
from clwe_spacy.core.text_tables import format_table

LABEL_METRICS = {
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "AP",
    "support": "records",
}
MAX_MATRIX_LABELS = 12  # a larger confusion matrix is unreadable
_MAX_PRINTED_CONFUSIONS = 10  # --json has the full matrix
_MAX_LISTED_LABELS = 4  # --json has all


def format_summary(evaluation: Evaluation) -> str:
    """Format the scores of `evaluation` for the terminal."""
    scores = evaluation.scores
    abstentions = format_count(scores["abstained"], "abstention[s]")
    lines = [f"{evaluation.name}: {format_count(scores['records'], 'record[s]')}, {abstentions}"]
    for describe in (_describe_headline_metrics, describe_differences, describe_diagnostics):
        lines += [f"  {phrase}" for phrase in describe(evaluation)]
    return "\n\n".join(["\n".join(lines), *_format_tables(evaluation)])


def describe_differences(evaluation: Evaluation) -> Iterator[str]:
    """Yield one phrase for each paired difference from the first model of the task."""
    for metric, difference in evaluation.scores.get("difference", {}).items():
        low, high = difference["interval"]
        verdict = "; the interval includes 0" if low <= 0 <= high else ""
        yield (
            f"{METRIC_TITLES[metric]} {difference['value']:+.3f} against model 1 "
            f"(95% paired interval {low:+.3f} to {high:+.3f}){verdict}"
        )


def describe_diagnostics(evaluation: Evaluation) -> Iterator[str]:
    """Yield one phrase for each result that qualifies the headline metrics."""
    scores = evaluation.scores
    if scores["abstained"] and scores.get("precision") is not None:
        yield f"precision {scores['precision']:.3f} on the answered texts, at coverage {scores['coverage']:.3f}"
    if baseline := scores.get("length_baseline"):
        yield (
            f"ROC AUC {scores['roc_auc']:.3f} for {baseline['label']}; "
            f"length baseline {baseline['roc_auc']:.3f} (utterances ranked by word count)"
        )
    if seen_count := scores.get("seen_in_training"):
        phrase = f"{format_count(seen_count, 'text[s] [was|were]')} seen in training"
        if "unseen" in scores:
            metric = evaluation.task.summary_metrics[0]
            exclusion = "them or a lacking language" if scores["languages_lacking"] else "them"
            phrase += f"; {METRIC_TITLES[metric]} without {exclusion} {scores['unseen'][metric]:.3f}"
        yield phrase
    if unsupported_counts := scores.get("languages_lacking"):
        subject = format_count(sum(unsupported_counts.values()), "text[s] [is|are]")
        yield f"{subject} in a language that the space lacks: {', '.join(unsupported_counts)}"
    if rare_labels := scores.get("rare_in_training"):
        counts = [f"{label} ({count})" for label, count in sorted(rare_labels.items(), key=lambda item: item[1])]
        omitted_count = len(counts) - _MAX_LISTED_LABELS
        listing = ", ".join(counts[:_MAX_LISTED_LABELS]) + f" and {omitted_count} more" * (omitted_count > 0)
        yield f"{format_count(len(counts), 'label[s]')} had few or no training texts: {listing}"


def _describe_headline_metrics(evaluation: Evaluation) -> Iterator[str]:
    scores, baseline_key = evaluation.scores, evaluation.baseline_key
    for metric in evaluation.task.summary_metrics:
        if metric in scores["intervals"]:
            low, high = scores["intervals"][metric]
            baseline = scores[baseline_key].get(metric)
            suffix = "" if baseline is None else f"; {baseline_key} baseline {baseline:.3f}"
            yield f"{METRIC_TITLES[metric]} {scores[metric]:.3f} (95% interval {low:.3f} to {high:.3f}){suffix}"


def _format_tables(evaluation: Evaluation) -> Iterator[str]:
    scores = evaluation.scores
    if len(languages := scores["languages"]) > 1:
        titles = [METRIC_TITLES.get(metric, metric) for metric in next(iter(languages.values()))]
        yield _format_scores(["", *titles], ([lang, *row.values()] for lang, row in languages.items()))
    if classes := scores.get("classes"):
        rows = ([label, *map(row.get, LABEL_METRICS)] for label, row in classes.items())
        yield _format_scores(["", *LABEL_METRICS.values()], rows)
    if len(evaluation.labels) > MAX_MATRIX_LABELS:
        if confusions := evaluation.list_confusions()[:_MAX_PRINTED_CONFUSIONS]:
            yield _format_scores(["most confused", "as", "records"], confusions)
    elif confusion := scores.get("confusion"):
        rows = ([label, *counts] for label, counts in zip(evaluation.labels, confusion["counts"], strict=True))
        yield _format_scores(["", *(f"as {label or 'none'}" for label in confusion["labels"])], rows)
    if len(coverage_rows := scores.get("precision_by_coverage", ())) > 1:
        rows = ([f"{row['min_confidence']:.2f}", row["coverage"], row["precision"]] for row in coverage_rows)
        yield _format_scores(["min confidence", "coverage", "precision"], rows)


def _format_scores(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)
    return format_table([header, *cells])
