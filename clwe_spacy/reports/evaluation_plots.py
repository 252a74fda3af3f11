"""The plots of `clwe evaluate`, each with a note on how to read it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.evaluation.summary import MAX_MATRIX_LABELS
from clwe_spacy.classification.tasks.metrics import compute_reliability_curve
from clwe_spacy.classification.tasks.task import METRIC_TITLES
from clwe_spacy.reports.figures import (
    COLOURS,
    LINE_HEIGHT_INCHES,
    MAX_BARS,
    MAX_LINE_CHARACTERS,
    create_figure,
    plot_stacked_bars,
)
from clwe_spacy.reports.names import compute_display_width, format_subset_caption, shorten_names

_MAX_CURVES = 6  # more lines cannot be distinguished
_MAX_SCATTER_POINTS = 2000  # more only increase the page size
_MAX_DISCRETE_VALUES = 12  # a regression target with so few values, such as stars, is jittered
_MAX_AXIS_NAME_CHARACTERS = 16
_MAX_LEGEND_NAME_CHARACTERS = 28
_COVERAGE_CURVE_POINTS = 50
_REFERENCE_LINE: dict[str, Any] = {"color": "#b8bec8", "linestyle": "--", "linewidth": 1}
_UNIT_LIMITS = {"xlim": (0, 1), "ylim": (0, 1.02)}


class Plot(NamedTuple):
    caption: str
    figure: Figure
    note: str


def plot_predictions(evaluation: Evaluation) -> Iterator[Plot]:
    """Yield the confusion matrix and the ROC, precision-recall and calibration curves, or a regression's scatter."""
    if not evaluation.labels:
        yield _plot_scatter(evaluation)
        return
    is_single_label, classes = "confusion" in evaluation.scores, list(evaluation.scores["classes"].values())
    columns = [column for column, scores in enumerate(classes) if scores["roc_auc"] is not None]
    # A label that the model lacks has a constant probability, and so no informative curve.
    is_constant = np.ptp(evaluation.matrices.probabilities, axis=0) == 0
    columns.sort(key=lambda column: (is_constant[column], classes[column]["f1"], classes[column]["average_precision"]))
    positive_column = None
    if is_single_label and len(classes) == 2:  # the curves of one label determine those of the other
        positive_column = int(np.argmin([scores["support"] for scores in classes]))
        columns = columns and [positive_column]
    if is_single_label:
        yield _plot_confusion_matrix(evaluation)
    if columns:
        yield _plot_roc(evaluation, columns)
        yield _plot_precision_recall(evaluation, columns)
    yield _plot_calibration(evaluation, positive_column)


def plot_coverage(evaluation: Evaluation) -> Iterator[Plot]:
    """Yield the plot of precision against coverage, unless the model predicted no label."""
    if not (rows := evaluation.scores.get("precision_by_coverage")):
        return
    matrices = evaluation.matrices
    quantiles = np.linspace(0, 1, _COVERAGE_CURVE_POINTS, endpoint=False)
    thresholds = np.quantile(matrices.probabilities[matrices.is_predicted], quantiles, method="lower")
    thresholds = np.unique([*thresholds, *(row["min_confidence"] for row in rows)])
    curve = [matrices.compute_precision_and_coverage(threshold) for threshold in thresholds]
    with create_figure() as (figure, axes):
        axes.plot([point["coverage"] for point in curve], [point["precision"] for point in curve])
        axes.scatter([row["coverage"] for row in rows], [row["precision"] for row in rows], 20, clip_on=False)
        axes.set(xlabel="coverage", ylabel="precision", xlim=(0, 1))
        axes.set_ylim(max(axes.get_ylim()[0], 0), 1.005)
        axes.grid()
    note = "A higher minimum confidence moves a model to the left along the curve. The dots are the table's rows."
    yield Plot("Precision and coverage", figure, note)


def plot_languages(evaluation: Evaluation) -> Iterator[Plot]:
    """Yield the plot of the first headline metric by language, if there are several languages."""
    metric, all_languages = evaluation.task.summary_metrics[0], evaluation.scores["languages"]
    if len(all_languages) < 2:
        return
    languages = dict(sorted(all_languages.items(), key=lambda item: -item[1]["records"])[:MAX_BARS])
    values = [scores[metric] or 0.0 for scores in languages.values()]
    notes = [f"{_format_language_score(scores, metric)} on {scores['records']:,}" for scores in languages.values()]
    figure = plot_stacked_bars(list(languages), {metric: values}, unit=METRIC_TITLES[metric], notes=notes)
    figure.axes[0].set(xlim=(min(0, *values), 1), xticks=np.linspace(0, 1, 6))
    note = "Each bar has its number of records. A score on fewer than 100 records can be 10 points off by chance."
    yield Plot(format_subset_caption("By language", len(languages), len(all_languages)), figure, note)


def _format_language_score(scores: dict[str, Any], metric: str) -> str:
    if scores["abstained"] == scores["records"]:
        return "no answer"
    return "undefined" if scores[metric] is None else f"{scores[metric]:.3f}"


def _plot_confusion_matrix(evaluation: Evaluation) -> Plot:
    """Plot the labels of the largest confusions. The last column of the counts has the abstentions."""
    confusion = evaluation.scores["confusion"]
    all_counts = np.array(confusion["counts"])
    label_count = len(all_counts)
    confused_labels = (label for *pair, _ in evaluation.list_confusions() for label in pair)
    ranked_labels = list(dict.fromkeys([*confused_labels, *confusion["labels"][:label_count]]))
    rows = sorted(map(confusion["labels"].index, ranked_labels[:MAX_MATRIX_LABELS]))
    has_abstentions = bool(all_counts[rows, -1].any())
    counts = all_counts[np.ix_(rows, rows + [label_count] * has_abstentions)]
    fractions = counts / all_counts[rows].sum(axis=1, keepdims=True).clip(min=1)

    row_names = shorten_names([confusion["labels"][row] for row in rows], _MAX_AXIS_NAME_CHARACTERS)
    column_names = row_names + ["none"] * has_abstentions
    name_width = max(map(compute_display_width, column_names))
    cell_width = (MAX_LINE_CHARACTERS - name_width - 4) / len(column_names)  # in characters; 4 for the axis label
    is_rotated = name_width >= cell_width
    height = 3.2 + is_rotated * name_width * LINE_HEIGHT_INCHES / 2
    with create_figure(height=height) as (figure, axes):
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        if len(str(counts.max())) + 0.3 < cell_width:
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if fractions[row, column] > 0.5 else "black"
                axes.text(column, row, str(count), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(column_names)), column_names, rotation=90 * is_rotated)
        axes.set_yticks(range(len(row_names)), row_names)
        axes.set(xlabel="predicted", ylabel="true")
    note = "A row shows what was predicted for the records of one true label. The diagonal is correct."
    if has_abstentions:
        note += " The last column counts abstentions."
    return Plot(format_subset_caption("Confusion matrix", len(rows), label_count, "most confused labels"), figure, note)


def _format_legend(evaluation: Evaluation, columns: list[int], metric: str) -> list[str]:
    labels = [evaluation.labels[column] for column in columns]
    names = shorten_names(labels, _MAX_LEGEND_NAME_CHARACTERS)
    classes = evaluation.scores["classes"]
    return [f"{name}: {classes[label][metric]:.3f}" for name, label in zip(names, labels, strict=True)]


def _plot_roc(evaluation: Evaluation, ranked_columns: list[int]) -> Plot:
    columns, (is_true, _, probabilities) = ranked_columns[:_MAX_CURVES], evaluation.matrices
    with create_figure(height=3.4 + LINE_HEIGHT_INCHES * len(columns)) as (figure, axes):
        for column in columns:
            axes.plot(*roc_curve(is_true[:, column], probabilities[:, column])[:2])
        axes.plot([0, 1], [0, 1], **_REFERENCE_LINE)
        axes.set(xlabel="false positive rate", ylabel="true positive rate", **_UNIT_LIMITS)
        legend = [*_format_legend(evaluation, columns, "roc_auc"), "chance: 0.500"]
        figure.legend(axes.lines, legend, loc="outside lower center")
    note = "Each curve follows a label as its threshold falls. Nearer the top left is better. The number is the AUC."
    return Plot(format_subset_caption("ROC", len(columns), len(ranked_columns), "lowest-F1 labels"), figure, note)


def _plot_precision_recall(evaluation: Evaluation, ranked_columns: list[int]) -> Plot:
    columns, (is_true, _, probabilities) = ranked_columns[:_MAX_CURVES], evaluation.matrices
    with create_figure(height=3.4 + LINE_HEIGHT_INCHES * len(columns)) as (figure, axes):
        for column in columns:
            precision, recall, _ = precision_recall_curve(
                is_true[:, column], probabilities[:, column], drop_intermediate=True
            )
            axes.step(recall, precision, where="post")
        legend = _format_legend(evaluation, columns, "average_precision")
        if len(columns) == 1:  # the chance level differs between labels
            axes.axhline(prevalence := is_true[:, columns].mean(), **_REFERENCE_LINE)
            legend.append(f"chance: {prevalence:.3f}")
        axes.set(xlabel="recall", ylabel="precision", **_UNIT_LIMITS)
        figure.legend(axes.lines, legend, loc="outside lower center")
    note = "Higher is better. The number is the average precision; chance scores the label's share of the records."
    return Plot(
        format_subset_caption("Precision and recall", len(columns), len(ranked_columns), "lowest-F1 labels"),
        figure,
        note,
    )


def _plot_calibration(evaluation: Evaluation, positive_column: int | None) -> Plot:
    """Plot the reliability curve of `positive_column`; else of the likeliest label, or of all in a multi-label task."""
    is_true, _, probabilities = evaluation.matrices
    has_scores = probabilities.any(axis=1)
    is_true, probabilities = is_true[has_scores], probabilities[has_scores]
    cells: Any = slice(None)
    x_label, y_label = "probability of a label", "share of records that have it"
    if positive_column is not None:
        [name] = shorten_names([evaluation.labels[positive_column]], _MAX_AXIS_NAME_CHARACTERS)
        cells, x_label, y_label = (slice(None), positive_column), f"probability of {name}", f"share that is {name}"
    elif "confusion" in evaluation.scores:
        cells = (np.arange(len(is_true)), probabilities.argmax(axis=1))
        x_label, y_label = "probability of the likeliest label", "share in which it is correct"
    mean_probabilities, frequencies, counts = compute_reliability_curve(is_true[cells], probabilities[cells])
    with create_figure() as (figure, axes):
        axes.plot(mean_probabilities, frequencies, label="model")
        axes.scatter(mean_probabilities, frequencies, 12 + 120 * counts / counts.max(initial=1), clip_on=False)
        axes.plot([0, 1], [0, 1], label="perfect", **_REFERENCE_LINE)
        axes.set(xlabel=x_label, ylabel=y_label, **_UNIT_LIMITS)
        figure.legend(loc="outside lower center", ncols=2)
    note = (
        "Records are binned by probability; a larger dot has more records. On the diagonal, a probability of 0.8 is "
        "correct 8 times in 10. Below it the probabilities are too high, and above it too low."
    )
    return Plot("Calibration", figure, note)


def _plot_scatter(evaluation: Evaluation) -> Plot:
    predicted_values = [prediction.label for prediction in evaluation.predictions]
    points = np.array([evaluation.true_labels, predicted_values], dtype=np.float64).T
    limits = [points[:, 0].min(), points[:, 0].max()]
    points = points[~np.isnan(points[:, 1])]
    sample = points[:: len(points) // _MAX_SCATTER_POINTS + 1]
    true_values = np.unique(points[:, 0])
    note = "Each dot is a record. On the diagonal the prediction is exact."
    with create_figure() as (figure, axes):
        jitter = np.zeros(len(sample))
        if 1 < len(true_values) <= _MAX_DISCRETE_VALUES:
            jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(sample)) * np.diff(true_values).min()
            means = [points[points[:, 0] == value, 1].mean() for value in true_values]
            axes.plot(true_values, means, marker="o", color=COLOURS[5], label="mean prediction")
            note += " Dots with the same true value are jittered horizontally."
        axes.scatter(sample[:, 0] + jitter, sample[:, 1], 8, COLOURS[0], alpha=0.5, linewidths=0)
        axes.plot(limits, limits, label="exact", **_REFERENCE_LINE)
        axes.set(xlabel="true", ylabel="predicted")
        figure.legend(loc="outside lower center", ncols=2)
    return Plot(
        format_subset_caption("Predicted against true", len(sample), len(points), "evenly sampled"), figure, note
    )
