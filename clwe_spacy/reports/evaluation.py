"""The report of `clwe evaluate`."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from matplotlib.figure import Figure

from clwe_spacy.classification.evaluation.evaluator import ModelEvaluation, evaluate_models
from clwe_spacy.classification.evaluation.summary import LABEL_METRICS, describe_diagnostics, describe_differences
from clwe_spacy.classification.models.loading import Models
from clwe_spacy.classification.tasks.task import METRIC_TITLES
from clwe_spacy.core.errors import PathLike
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.sources import Records
from clwe_spacy.reports.evaluation_plots import Plot, plot_coverage, plot_languages, plot_predictions
from clwe_spacy.reports.mistakes import build_mistakes_section
from clwe_spacy.reports.page import Section, Table, check_page_name, format_source_names, write_report
from clwe_spacy.vectors.space import Space

_SUGGESTED_PRECISION = 0.95  # the report suggests the lowest threshold that reaches it
_MAX_WORST_LABELS = 3  # named among the findings
_MAX_LABELS_WITHOUT_CONFUSION_TABLE = 3  # with more, the counts may not fit in the cells of the confusion matrix
_TITLES = METRIC_TITLES | {"micro_f1": "micro-F1", "abstained": "abstentions"}
_DEFINITIONS = {
    "macro_f1": "Macro-F1 is the mean of the labels' F1, so a rare label counts as much as a common one.",
    "pearson": "Pearson's and Spearman's correlations are 1 if predictions rise with the true values, and 0 by chance.",
}


def evaluation_figures(
    records: Records, model: Models = None, *, space: Space | PathLike | None = None, **options: Any
) -> dict[str, Figure]:
    """Plot the evaluation of one model or several.

    Args:
        records: Labelled sources, records, Docs or a data frame.
        model: As for `evaluate`.
        space: As for `evaluate`.
        **options: The other options of `evaluate`, such as `min_confidence` and `lang`.

    Returns:
        The matplotlib figures of `evaluation_report`, by caption.

    >>> list(evaluation_figures("examples/csd", "topic", lang="fr"))[:4]
    ['topic: Confusion matrix', 'topic: ROC', 'topic: Precision and recall', 'topic: Calibration']
    """
    return {
        f"{evaluation.name}: {plot.caption}": plot.figure
        for evaluation in evaluate_models(records, model, space=space, **options)
        for plot in (*plot_predictions(evaluation), *plot_coverage(evaluation), *plot_languages(evaluation))
    }


def evaluation_report(
    records: Records, path: PathLike, model: Models = None, *, space: Space | PathLike | None = None, **options: Any
) -> None:
    """Write an HTML page with the findings, scores, plots and a sample of the mistakes.

    Args:
        records: Labelled sources, records, Docs or a data frame.
        path: The HTML file to write.
        model: As for `evaluate`.
        space: As for `evaluate`.
        **options: The other options of `evaluate`, such as `min_confidence` and `lang`.

    >>> evaluation_report("examples/csd", "topic.html", "topic")
    """
    check_page_name(path)
    is_plain_path = isinstance(records, str | os.PathLike) and not options and space is None
    evaluations = evaluate_models(records, model, space=space, **options)
    write_evaluation_report(evaluations, path, [str(records)] if is_plain_path else ())


def write_evaluation_report(
    evaluations: Sequence[ModelEvaluation],
    path: PathLike,
    source_arguments: Sequence[str] = (),
    model_arguments: Sequence[str] = (),
) -> None:
    """Write the report of `evaluations` to `path`.

    The suggested commands repeat the command-line `source_arguments`, which select the data, and `model_arguments`,
    such as `--space`. Without `source_arguments`, the report gives its advice without commands.
    """
    paths = (record.location[0] for evaluation in evaluations for record, _ in evaluation.examples)
    steps = (step for item in evaluations for step in _suggest_steps(item, source_arguments, model_arguments))
    write_report(
        path,
        "Evaluation",
        [section for evaluation in evaluations for section in _build_sections(evaluation)],
        findings=[
            f"{evaluation.name}: {phrase}."
            for describe in (describe_differences, _list_findings)
            for evaluation in evaluations
            for phrase in describe(evaluation)
        ],
        facts=dict(fact for evaluation in evaluations for fact in _list_facts(evaluation)),
        about={"Data": format_source_names(filter(None, paths))}
        | {f"Model for {evaluation.name}": _describe_model(evaluation) for evaluation in evaluations},
        next_steps=list(dict.fromkeys(steps)),
    )


def _describe_model(evaluation: ModelEvaluation) -> str:
    manifest = evaluation.model.manifest
    description = f"{evaluation.model_source or 'given in Python'}; architecture {manifest.architecture}"
    if counts := ", ".join(f"{count:,} {part}" for part, count in manifest.data.records.items()):
        description += f"; trained on {counts} records"
        description += f" of {format_source_names(manifest.data.sources)}" if manifest.data.sources else ""
    return description


def _get_title(evaluation: ModelEvaluation, metric: str) -> str:
    """Return the title of `metric`. Multi-label accuracy is often near 0 for a good model, so it has another name."""
    return "exact match" if metric == "accuracy" and evaluation.model.multi_label else _TITLES.get(metric, metric)


def _list_facts(evaluation: ModelEvaluation) -> Iterator[tuple[str, Any]]:
    metrics = ("macro_f1", "micro_f1", "roc_auc") if evaluation.model.multi_label else evaluation.task.summary_metrics
    name, scores = evaluation.name, evaluation.scores
    if "unseen" in scores:
        yield f"{name} {_get_title(evaluation, metrics[0])} on texts not seen in training", scores["unseen"][metrics[0]]
    for metric in metrics:
        if scores[metric] is not None:
            yield f"{name} {_get_title(evaluation, metric)}" + " on all texts" * ("unseen" in scores), scores[metric]


def _list_findings(evaluation: ModelEvaluation) -> Iterator[str]:
    scores, baseline_key = evaluation.scores, evaluation.baseline_key
    metric = next(metric for metric in evaluation.task.summary_metrics if metric in scores[baseline_key])
    yield (
        f"{_get_title(evaluation, metric)} is {scores[metric]:.3f} on {format_count(scores['records'], 'record[s]')}, "
        f"against {scores[baseline_key][metric]:.3f} for the {baseline_key} baseline"
    )
    yield from describe_diagnostics(evaluation)
    f1_scores = {label: row["f1"] for label, row in scores.get("classes", {}).items() if row["support"]}
    if len(f1_scores) > _MAX_WORST_LABELS:
        worst_labels = sorted(f1_scores, key=f1_scores.__getitem__)[:_MAX_WORST_LABELS]
        yield "the lowest F1 is on " + ", ".join(f"{label} ({f1_scores[label]:.2f})" for label in worst_labels)
    if confusions := evaluation.list_confusions():
        true_label, predicted_label, count = confusions[0]
        record_count = format_count(count, "record[s]")
        yield f"the largest confusion is {true_label} predicted as {predicted_label} ({record_count})"


def _describe_scores(evaluation: ModelEvaluation) -> str:
    scores = evaluation.scores
    sentences = ["The interval shows how much a score could vary on another sample of such records."]
    if scores["abstained"]:
        treatment = "wrong" if evaluation.labels else "the mean of the training values"
        sentences.append(f"{format_count(scores['abstained'], 'abstention[s] count[s|]')} as {treatment}.")
    if scores.get("seen_in_training"):
        sentences.append("The scores and plots on all texts are too good, since they include training texts.")
    return " ".join([*sentences, *(definition for metric, definition in _DEFINITIONS.items() if metric in scores)])


def _build_score_table(evaluation: ModelEvaluation) -> Table:
    scores, baseline_key = evaluation.scores, evaluation.baseline_key
    rows = [["", "score", "95% interval", f"{baseline_key} baseline", "unseen texts"]]
    for metric in evaluation.task.summary_metrics:
        if metric in scores["intervals"]:
            interval = "{:.3f} to {:.3f}".format(*scores["intervals"][metric])
            references = scores[baseline_key].get(metric), scores.get("unseen", {}).get(metric)
            rows.append([_get_title(evaluation, metric), scores[metric], interval, *references])
    return rows if "unseen" in scores else [row[:-1] for row in rows]


def _build_sections(evaluation: ModelEvaluation) -> Iterator[Section]:
    scores = evaluation.scores

    def build_section(title: str, text: str, plots: Iterable[Plot], table: Table) -> Section:
        plots = list(plots)
        figures, notes = {plot.caption: plot.figure for plot in plots}, {plot.caption: plot.note for plot in plots}
        return Section(f"{evaluation.name}: {title}", text, figures, table, notes)

    yield build_section("scores", _describe_scores(evaluation), (), _build_score_table(evaluation))
    if evaluation.labels:
        classes = sorted(scores["classes"].items(), key=lambda item: (not item[1]["support"], item[1]["f1"]))
        rows = [[label, *map(row.get, LABEL_METRICS)] for label, row in classes]
        text = (
            "The table starts with the worst label. Precision is the share of a label's predictions that are correct, "
            "and recall the share of its records that were found. F1 is their harmonic mean; AP is average precision."
        )
        yield build_section("by label", text, plot_predictions(evaluation), [["label", *LABEL_METRICS.values()], *rows])
    else:
        yield build_section("predictions", "", plot_predictions(evaluation), ())
    if len(evaluation.labels) > _MAX_LABELS_WITHOUT_CONFUSION_TABLE and (confusions := evaluation.list_confusions()):
        yield build_section("confused labels", "", (), [["true", "predicted", "records"], *confusions])
    if coverage_rows := scores.get("precision_by_coverage"):
        rows = [[f"{row['min_confidence']:.2f}", row["coverage"], row["precision"]] for row in coverage_rows]
        text = "Coverage is the share of the texts that get a label, and precision the share of those that are correct."
        table = [["min confidence", "coverage", "precision"], *rows]
        yield build_section("precision and coverage", text, plot_coverage(evaluation), table)
    if len(languages := scores["languages"]) > 1:
        header = ["language", *(_get_title(evaluation, metric) for metric in next(iter(languages.values())))]
        rows = [[lang, *row.values()] for lang, row in languages.items()]
        yield build_section("by language", "", plot_languages(evaluation), [header, *rows])
    if mistakes := build_mistakes_section(evaluation):
        yield mistakes


def _suggest_steps(
    evaluation: ModelEvaluation, source_arguments: Sequence[str], model_arguments: Sequence[str]
) -> Iterator[str]:
    scores, task_arguments = evaluation.scores, ("--task", evaluation.task.name)

    def add_command(advice: str, command: str, *arguments: str) -> str:
        line = shlex.join(["clwe", command, *source_arguments, *arguments])
        return f"{advice}: `{line}`" if source_arguments and "`" not in line else f"{advice}."

    if scores.get("seen_in_training"):
        advice = "Split the data into sets that share no text or speaker, and train again"
        yield add_command(advice, "split", *task_arguments, "-o", "sets")
    if unsupported_languages := scores.get("languages_lacking"):
        yield f"Align word vectors for {', '.join(unsupported_languages)} to the space, or train a sentence encoder."
    if scores.get("rare_in_training"):
        yield "Label more training texts for the labels that had few or none, and train again."
    advice = "Read the mistakes. If their true labels are wrong, rank all labels by how likely they are wrong"
    yield add_command(advice, "audit", *task_arguments, *["--numeric"] * (not evaluation.labels), "-o", "audit.csv")
    rows = scores.get("precision_by_coverage", [])
    row = next((row for row in rows if row["precision"] >= _SUGGESTED_PRECISION), None)
    if row and row is not rows[0]:
        threshold = str(row["min_confidence"])
        advice = (
            f"If a wrong label costs more than none, a minimum confidence of {threshold} gives a precision of "
            f"{row['precision']:.1%} on {row['coverage']:.0%} of these texts"
        )
        arguments = ("--model", evaluation.model_source or "", *model_arguments, "--min-confidence", threshold)
        yield add_command(advice, "evaluate", *arguments) if evaluation.model_source else f"{advice}."
