"""The report of `clwe inspect`."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from clwe_spacy.analysis.inspection import Inspection, Rows
from clwe_spacy.analysis.intervals import Interval, compute_proportion_interval
from clwe_spacy.analysis.leaks import SPEAKER_PAIR
from clwe_spacy.analysis.statistics import NO_VALUE, Row, get_interval
from clwe_spacy.core.errors import PathLike
from clwe_spacy.core.formatting import format_count
from clwe_spacy.reports.figures import COLOURS, LINE_HEIGHT_INCHES, MAX_BARS, create_figure, plot_stacked_bars
from clwe_spacy.reports.names import format_subset_caption, shorten_names
from clwe_spacy.reports.page import Section, Table, format_source_names, write_report

_MAX_CHARTS = 4  # per quantity; the caption states any omission, and the table is complete
_MAX_LISTED_ROWS = 500  # of faults, and of shared texts
_MAX_TEXT_CHARACTERS = 300  # enough to search for the text
_MAX_LEGEND_CHARACTERS = 36
_MAX_FINDINGS_PER_KIND = 4  # tasks, or languages
_VISIBLE_LISTED_ROWS = 3  # of shared texts and faults, whose rows are tall
# The plotted statistics, with their unit and a note on how to read them.
_PLOTTED_STATISTICS = {
    "words": ("words", "The words of a merged answer count for its own speaker."),
    "median duration": ("seconds", "The duration of a typical utterance."),
    "median turn latency": ("seconds", "From the end of another speaker's speech to a turn. Overlap is negative."),
    "laughs a minute": ("laughs a minute", "Per minute of the conversation, whoever is speaking."),
    "median laugh duration": ("seconds", "Of the laughs that have their own times."),
    "median laugh latency": ("seconds", "From the end of an utterance to the laugh at it. Overlap is negative."),
    "shared laughs": ("laughs", "Laughs that overlap a laugh of another speaker."),
}
_NOTES_BY_CAPTION_PREFIX = {
    "Lengths": "Each line is a cumulative distribution of word counts. It crosses 50% at the median.",
    "Labels of": "The number of records with each label. A label with few records is hard to learn and to evaluate.",
    "Laughter by": "The share of utterances with a laughter mark or a laugh on a laughter tier, with a 95% interval.",
    "Shares of": "Among the records that have a label for this task. The number of all records is on the right.",
} | {column.capitalize(): note for column, (_, note) in _PLOTTED_STATISTICS.items()}


class _Bar(NamedTuple):
    name: str
    value: float
    interval: Interval | None = None


def inspection_figures(inspection: Inspection) -> dict[str, Figure]:
    """Plot label balance, detected languages, lengths, laughter and the statistics of `by`.

    Args:
        inspection: The result of `inspect`.

    Returns:
        The matplotlib figures by caption.

    >>> from clwe_spacy import inspect
    >>> "Laughs a minute by speaker" in inspection_figures(inspect("examples/talk/lunch.eaf", by="speaker"))
    True
    """
    figures = _plot_label_balance(inspection) | _plot_languages(inspection) | _plot_lengths(inspection)
    figures |= _plot_laughter(inspection) | _plot_label_shares(inspection)
    return figures | _plot_statistics(inspection, inspection.statistic_columns)


def inspection_report(inspection: Inspection, path: PathLike) -> None:
    """Write an HTML page with the findings, tables and plots.

    Args:
        inspection: The result of `inspect`.
        path: The HTML file to write.

    >>> from clwe_spacy import inspect
    >>> inspection_report(inspect("examples/reviews.csv"), "report.html")
    """
    tables = inspection.build_tables()

    def build_section(title: str, text: str, figures: Mapping[str, Figure]) -> Section:
        return _build_section(title, text, figures, tables.get(title, ()))

    sections = [
        build_section("Labels", "", _plot_label_balance(inspection)),
        build_section("Detected languages", "Of the records that state none.", _plot_languages(inspection)),
        build_section(
            "Shared between splits", "A model that has seen a test text or its speakers scores too well.", {}
        ),
        *_build_group_sections(inspection),
        build_section("Records", "", _plot_lengths(inspection)),
        build_section("Laughter", "", _plot_laughter(inspection)),
        build_section("Marks", "A mark that is not laughter stays in the text, and does not count as a word.", {}),
        _build_shared_texts_section(inspection),
        _build_faults_section(inspection.faults),
    ]
    languages = {lang for lang, _ in inspection.lengths if lang != NO_VALUE} | inspection.detected_languages.keys()
    facts = {
        "records": inspection.records,
        "languages": ", ".join(sorted(languages)) if len(languages) <= _MAX_FINDINGS_PER_KIND else len(languages),
        "texts shared between splits": len(inspection.shared_texts),
        "mark-up faults": len(inspection.faults),
    }
    write_report(
        path,
        "Corpus inspection",
        [section for section in sections if section.table],
        findings=list(_list_findings(inspection)),
        facts=facts | ({} if languages else {"languages": "not stated"}),
        about={"Data": format_source_names(inspection.sources)},
        next_steps=list(_suggest_steps(inspection)),
    )


def _list_findings(inspection: Inspection) -> Iterator[str]:
    if shared_count := len(inspection.shared_texts):
        yield format_count(shared_count, "text[s] [is|are] in more than one split.")
    for (kind, _, split, other_split), count in inspection.shared.most_common(_MAX_FINDINGS_PER_KIND):
        if kind == SPEAKER_PAIR:
            yield f"The speakers of {format_count(count, 'record[s]')} in {split} are also in {other_split}."
    for task, partitions in list(inspection.labels.items())[:_MAX_FINDINGS_PER_KIND]:
        if counts := sum(partitions.values(), Counter()).most_common():
            extremes = (f"{label} ({count:,})" for label, count in (counts[0], counts[-1]))
            label_range = ", from {} to {}".format(*extremes) if len(counts) > 1 else f": {next(extremes)}"
            yield f"{task} has {format_count(len(counts), 'label[s]')}{label_range}."
    if total := inspection.detected_languages.total():
        counts = inspection.detected_languages.most_common(_MAX_FINDINGS_PER_KIND)
        shares = ", ".join(f"{lang} ({count / total:.0%})" for lang, count in counts)
        yield f"{format_count(total, 'record[s] state[s|]')} no language. The most frequently detected: {shares}."
    if laughter_count := inspection.laughter_counts.total():
        yield f"{laughter_count:,} of {inspection.utterance_counts.total():,} utterances have laughter."
    if duplicate_count := inspection.duplicate_counts.total():
        yield format_count(duplicate_count, "record[s] repeat[s|] a text within a split.")
    if inspection.faults:
        yield format_count(len(inspection.faults), "mark-up fault[s] [was|were] found.")


def _suggest_steps(inspection: Inspection) -> Iterator[str]:
    if inspection.shared:
        yield "Before you evaluate, divide all records again with `clwe split`. It keeps copies and speakers together."
    if inspection.other_marks:
        yield "If one of the other events is a laugh, name it with `--laughter-mark`."
    if inspection.faults:
        yield "Fix the mark-up faults in the transcripts: a laugh with a broken tag may cover the wrong words."
    if inspection.laughter_counts and not inspection.by:
        yield "For laughs a minute, latency and shared laughter, add `--by speaker`."
    if inspection.labels:
        yield "Check some of the labels with `clwe sample` and `clwe review`, and learn them with `clwe train`."
    else:
        yield "There are no labels. Name a table's label column with `--task`, or label by rule with `clwe label`."


def _build_section(title: str, text: str, figures: Mapping[str, Figure], table: Table) -> Section:
    notes = {
        caption: note
        for caption in figures
        for prefix, note in _NOTES_BY_CAPTION_PREFIX.items()
        if caption.startswith(prefix)
    }
    return Section(title, text, figures, table, notes)


def _build_group_sections(inspection: Inspection) -> Iterator[Section]:
    for title, rows in inspection.build_group_tables().items():
        columns = rows[0][len(inspection.by) :]
        figures = _plot_label_shares(inspection) if "records" in columns else {}
        text = "Brackets and error bars are 95% intervals."
        yield _build_section(title, text, figures | _plot_statistics(inspection, columns), rows)


def _build_listing(title: str, text: str, header: tuple[str, ...], rows: Rows, total: int) -> Section:
    table = [header, *rows] if rows else []
    return Section(
        format_subset_caption(title, len(rows), total, "first"),
        text,
        table=table,
        visible_row_count=_VISIBLE_LISTED_ROWS,
    )


def _build_shared_texts_section(inspection: Inspection) -> Section:
    rows: Rows = [
        (text[:_MAX_TEXT_CHARACTERS], record_id, ", ".join(splits))
        for text, record_id, splits in inspection.shared_texts[:_MAX_LISTED_ROWS]
    ]
    note = "Case and spacing are ignored. An utterance of one or two words counts only at the same position."
    return _build_listing("Shared texts", note, ("text", "id", "splits"), rows, len(inspection.shared_texts))


def _build_faults_section(faults: list[str]) -> Section:
    directory_length = len(commonprefix(faults).partition(", tier ")[0].rpartition("/")[0])
    rows: Rows = [fault[directory_length:].lstrip("/").partition(": ")[::2] for fault in faults[:_MAX_LISTED_ROWS]]
    note = "The words of these utterances are kept."
    return _build_listing("Mark-up faults", note, ("location", "fault"), rows, len(faults))


def _format_key(values: Sequence[str]) -> str:
    return " ".join(value for value in values if value != NO_VALUE) or NO_VALUE


def _format_group_name(row: Row, by: Sequence[str]) -> str:
    return _format_key([row[column] for column in by])


def _paginate[T](
    caption: str, items: Sequence[T], max_size: int = MAX_BARS, selection: str = "first"
) -> Iterator[tuple[str, Sequence[T]]]:
    """Yield (caption, page) for about equally sized pages of at most `max_size` of `items`."""
    if not (plotted_items := items[: max_size * _MAX_CHARTS]):
        return
    caption = format_subset_caption(caption, len(plotted_items), len(items), selection)
    page_count = math.ceil(len(plotted_items) / max_size)
    page_size = math.ceil(len(plotted_items) / page_count)
    for start in range(0, len(plotted_items), page_size):
        page = plotted_items[start : start + page_size]
        yield caption if page_count == 1 else f"{caption}: {start + 1} to {start + len(page)}", page


def _plot_bars(caption: str, bars: Sequence[_Bar], unit: str, format_spec: str, selection: str) -> dict[str, Figure]:
    """Plot one quantity, on the same scale in all of its charts. `format_spec` formats each bar's value."""
    figures = {}
    extremes = [0, *(value for bar in bars for value in (bar.value, *(bar.interval or ())))]
    for title, page in _paginate(caption, bars, selection=selection):
        names, values, intervals = zip(*page, strict=True)
        notes = [format(value, format_spec) for value in values]
        figures[title] = plot_stacked_bars(names, {unit: values}, unit=unit, notes=notes, intervals=intervals)
        axes = figures[title].axes[0]
        axes.set_xlim(min(extremes), max(extremes) if any(extremes) else 1)
        if format_spec.endswith("%"):
            axes.xaxis.set_major_formatter(lambda fraction, _: f"{100 * fraction:.3g}%")
    return figures


def _plot_label_balance(inspection: Inspection) -> dict[str, Figure]:
    """Plot a bar per partition with a colour per label; or a bar per label, if there are too many for the palette."""
    figures = {}
    for task, partitions in inspection.labels.items():
        totals, caption = sum(partitions.values(), Counter()), f"Labels of {task}"
        if len(totals) <= len(COLOURS) and len(partitions) > 1:
            for title, page in _paginate(caption, list(partitions)):
                series = {label: [partitions[partition][label] for partition in page] for label in sorted(totals)}
                notes = [f"{partitions[partition].total():,}" for partition in page]
                figures[title] = plot_stacked_bars(list(map(_format_key, page)), series, unit="records", notes=notes)
        else:
            counts = totals.most_common() if len(totals) > MAX_BARS else sorted(totals.items())
            figures |= _plot_bars(caption, [_Bar(*item) for item in counts], "records", ",", "commonest")
    return figures


def _plot_languages(inspection: Inspection) -> dict[str, Figure]:
    bars = [_Bar(*item) for item in inspection.detected_languages.most_common()]
    return _plot_bars("Detected languages", bars, "records", ",", "commonest")


def _plot_lengths(inspection: Inspection) -> dict[str, Figure]:
    figures = {}
    for title, partitions in _paginate("Lengths", list(inspection.lengths), len(COLOURS)):
        with create_figure(height=3.0 + LINE_HEIGHT_INCHES * len(partitions)) as (figure, axes):
            for partition in partitions:
                lengths = inspection.lengths[partition]
                axes.ecdf([max(length, 1) for length in lengths], list(lengths.values()))
            axes.set(xscale="log", xlabel="words", ylabel="records of at most this length")
            axes.set_xlim(1, max(10, axes.get_xlim()[1]))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.xaxis.set_minor_formatter("")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid()
            if len(inspection.lengths) > 1:
                names = shorten_names(map(_format_key, partitions), _MAX_LEGEND_CHARACTERS)
                figure.legend(axes.lines, names, loc="outside lower center")
        figures[title] = figure
    return figures


def _plot_laughter(inspection: Inspection) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for column in ("speaker", "task") if inspection.laughter_counts else ():
        bars = [
            _Bar(name, count / total, compute_proportion_interval(count, total))
            for name, (count, total) in inspection.count_laughter_by(column).items()
            if name != NO_VALUE
        ]
        bars.sort(key=lambda bar: -bar.value)
        figures |= _plot_bars(f"Laughter by {column}", bars, "utterances with laughter", ".1%", "highest")
    return figures


def _plot_statistics(inspection: Inspection, columns: Sequence[str]) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    for column in filter(_PLOTTED_STATISTICS.__contains__, columns):
        bars = [
            _Bar(_format_group_name(row, inspection.by), row[column], get_interval(row, column))
            for row in inspection.groups
            if row[column] is not None
        ]
        caption = f"{column.capitalize()} by {' and '.join(inspection.by)}"
        format_spec = "," if all(isinstance(bar.value, int) for bar in bars) else ".2f"
        figures |= _plot_bars(caption, bars, _PLOTTED_STATISTICS[column][0], format_spec, "first")
    return figures


def _plot_label_shares(inspection: Inspection) -> dict[str, Figure]:
    """Plot each group's label shares. If there are more labels than colours, the rarest share the last colour."""
    figures, columns_by_task = {}, dict[str, list[str]]()
    for column in inspection.statistic_columns:
        if ": " in column:
            columns_by_task.setdefault(column.partition(": ")[0], []).append(column)
    for task, columns in columns_by_task.items():
        rows = [row for row in inspection.groups if row[columns[0]] is not None]
        pooled_columns: list[str] = []
        if len(columns) > len(COLOURS):
            columns.sort(key=lambda column: -sum(row[column] for row in rows))
            columns, pooled_columns = columns[: len(COLOURS) - 1], columns[len(COLOURS) - 1 :]
        for title, page in _paginate(f"Shares of {task} by {' and '.join(inspection.by)}", rows):
            series = {column.partition(": ")[2]: [100 * row[column] for row in page] for column in columns}
            if pooled_columns:
                series[f"{len(pooled_columns)} others"] = [
                    100 * sum(map(row.__getitem__, pooled_columns)) for row in page
                ]
            names = [_format_group_name(row, inspection.by) for row in page]
            notes = [f"{row['records']:,}" for row in page]
            figures[title] = plot_stacked_bars(names, series, unit="per cent of the labelled records", notes=notes)
    return figures
