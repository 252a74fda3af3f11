"""Matplotlib figures in the reports' style. They need no display and do not touch pyplot's global state."""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from clwe_spacy.reports.names import compute_display_width, shorten_names

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f", "#f0e442")
MAX_BARS = 30  # a taller chart does not fit on a printed page
MAX_LINE_CHARACTERS = 42  # the capacity of one line of text across a figure
LINE_HEIGHT_INCHES = 0.2  # of a line of text, or of a legend's row

_MIN_TEXT_PIXELS = 11  # the page never scales a figure so far down that its text is smaller
_FONT_POINTS = 10
_FIGURE_WIDTH_INCHES = 4.1  # the widest figure that fits a 360 px screen at _MIN_TEXT_PIXELS
_POINTS_PER_INCH = 72
_CHARACTER_WIDTH_EM = 0.64  # an upper estimate; the browser chooses the font, so it cannot be measured here
_MAX_INLINE_NOTE_CHARACTERS = 12  # a name is truncated to share its line with a note up to this length
_MAX_LEGEND_CHARACTERS = 16  # per entry, in two columns
_MAX_POINT_LABEL_CHARACTERS = 16
_MAX_LABEL_OFFSET_LINES = 12  # how far above or below its point a label may be moved
_LABEL_GAP_POINTS = 4  # between a point and its label

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS, linestyle=("-", "--", "-.", ":") * 2),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a919c",
    "axes.axisbelow": True,
    "grid.color": "#e6e8ec",
    "font.size": _FONT_POINTS,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
    "text.parse_math": False,  # a label may contain a dollar sign
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "clwe",
}


@contextmanager
def create_figure(width: float = _FIGURE_WIDTH_INCHES, height: float = 3.4) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure of `width` x `height` inches and its axes. The style applies only inside the block.

    A figure that is wider than the default, or has a smaller font, scrolls horizontally on a phone.
    """
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure, figure.subplots()


def plot_stacked_bars(
    names: Sequence[str],
    series: Mapping[str, Sequence[float]],
    *,
    unit: str,
    notes: Sequence[str] = (),
    colours: Sequence[str] = COLOURS,
    intervals: Sequence[Sequence[float] | None] = (),
) -> Figure:
    """Plot one horizontal bar per name. Names are drawn above the bars, so they do not reduce the bars' width.

    Args:
        names: The name of each bar.
        series: For each segment of the bars, its value in each bar.
        unit: The label of the x axis.
        notes: A right-aligned text for each bar.
        colours: The colour of each series.
        intervals: For each bar, the lower and upper end of an error bar, or None.
    """
    name_width = max(map(compute_display_width, names), default=0)
    note_width = max(map(compute_display_width, notes), default=0)
    has_note_line = note_width > _MAX_INLINE_NOTE_CHARACTERS and name_width + note_width >= MAX_LINE_CHARACTERS
    line_count = 3 if has_note_line else 2  # per bar; the y axis counts lines
    positions = np.arange(len(names)) * line_count
    legend_rows = math.ceil(len(series) / 2) if len(series) > 1 else 0
    with create_figure(height=0.7 + LINE_HEIGHT_INCHES * (line_count * len(names) + legend_rows)) as (figure, axes):
        totals = np.zeros(len(names))
        for (label, values), colour in zip(series.items(), cycle(colours), strict=False):
            axes.barh(positions, values, 0.7, totals, color=colour, label=label)
            totals = totals + values
        if legend_rows:
            legend_labels = shorten_names(series, _MAX_LEGEND_CHARACTERS)
            figure.legend(axes.containers, legend_labels, loc="outside upper center", ncols=2)
        for position, interval in zip(positions, intervals, strict=False):
            if interval:
                axes.plot(interval, [position, position], "|-", color="#1b2028", linewidth=1)
        text_style = {"transform": axes.get_yaxis_transform(), "va": "bottom", "in_layout": False}
        max_name_width = MAX_LINE_CHARACTERS - (0 if has_note_line else note_width + 1)
        for position, name in zip(positions, shorten_names(names, max_name_width), strict=True):
            axes.text(0, position - 0.4 - has_note_line, name, **text_style)
        for position, note in zip(positions, notes, strict=False):
            axes.text(1, position - 0.4, note, ha="right", color="#5a6372", **text_style)
        extremes = [0, *totals, *(bound for interval in intervals for bound in interval or ())]
        axes.set(xlabel=unit, yticks=[], xlim=(min(extremes), max(extremes) if any(extremes) else 1))
        axes.set_ylim(line_count * (len(names) - 1) + 0.8, 0.5 - line_count)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=bool(np.all(totals % 1 == 0))))
    return figure


def label_points(axes: Axes, points: Sequence[Sequence[float]], names: Sequence[str]) -> None:
    """Draw each of `names` at the nearest position to its point that overlaps no other name or point.

    Call it last inside `create_figure`, since it measures the final layout.
    """
    figure: Any = axes.figure
    figure.draw_without_rendering()
    points_per_pixel = _POINTS_PER_INCH / figure.dpi
    axes_box = Bbox(axes.bbox.get_points() * points_per_pixel)
    positions = axes.transData.transform(points) * points_per_pixel
    height = _FONT_POINTS * 1.3
    occupied_boxes = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in positions]
    line_offsets = sorted(range(-_MAX_LABEL_OFFSET_LINES, _MAX_LABEL_OFFSET_LINES + 1), key=abs)

    def count_collisions(box: Bbox) -> int:
        return box.count_overlaps(occupied_boxes) + 2 * (Bbox.union([axes_box, box]).bounds != axes_box.bounds)

    for name, point, (x, y) in zip(shorten_names(names, _MAX_POINT_LABEL_CHARACTERS), points, positions, strict=True):
        width = compute_display_width(name) * _FONT_POINTS * _CHARACTER_WIDTH_EM
        candidates = (
            Bbox.from_bounds(left, y + (line_offset - 0.5) * height, width, height)
            for line_offset in line_offsets
            for left in (x + _LABEL_GAP_POINTS, x - _LABEL_GAP_POINTS - width)
        )
        occupied_boxes.append(box := min(candidates, key=count_collisions))
        is_right, y_offset = box.x0 > x, box.y0 + height / 2 - y
        leader_line = {"arrowstyle": "-", "color": "#b8bec8", "linewidth": 0.5, "shrinkA": 0}
        axes.annotate(
            name,
            (point[0], point[1]),
            (_LABEL_GAP_POINTS if is_right else -_LABEL_GAP_POINTS, y_offset),
            textcoords="offset points",
            arrowprops=leader_line if abs(y_offset) > 1 else None,
            ha="left" if is_right else "right",
            va="center",
            in_layout=False,
        )


def compute_image_width(figure: Figure) -> int:
    """Return the minimum width in CSS pixels at which all text of `figure` is legible."""
    font_sizes = [float(text.get_fontsize()) for text in figure.findobj(Text) if text.get_text()]
    return math.ceil(figure.get_figwidth() * _POINTS_PER_INCH * _MIN_TEXT_PIXELS / min([_FONT_POINTS, *font_sizes]))


def to_data_uri(figure: Figure) -> str:
    """Return `figure` as a reproducible SVG in a `data:` URI."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
