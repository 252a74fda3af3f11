"""The report of `clwe summarise`."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from matplotlib.figure import Figure

from clwe_spacy.core.errors import PathLike
from clwe_spacy.core.formatting import format_count
from clwe_spacy.lexicons.finders import format_language_counts
from clwe_spacy.lexicons.summary import GENERAL, Counts, Summary, Tally, rank_tallies
from clwe_spacy.reports.figures import COLOURS, MAX_BARS, plot_stacked_bars
from clwe_spacy.reports.names import format_subset_caption
from clwe_spacy.reports.page import Section, WeightedText, format_source_names, write_report
from clwe_spacy.storage.atomic import check_output_is_not_input
from labelling_rules.sentiment.opinions import POLARITIES

_MAX_GROUP_SECTIONS = 20  # each has a table of examples; the counts of all groups are listed
_MAX_NAMES_PER_FINDING = 3
_VISIBLE_EXAMPLE_ROWS = 5  # rows with examples are tall on a phone
_RANKING_TITLES = {"positive": "Most praised", "negative": "Most blamed"}
_PREFERENCE_NAMES = dict(zip(POLARITIES, ("first preferred", "second preferred", "even"), strict=True))
_COLOURS = {"positive": COLOURS[0], "neutral": "#c4c8cf", "negative": COLOURS[5]}


def summary_figures(summary: Summary) -> dict[str, Figure]:
    """Plot the opinions by aspect, by group, and the comparisons.

    Args:
        summary: The result of `summarise`.

    Returns:
        The figures for which `summary` has data, by caption.

    >>> from clwe_spacy import summarise
    >>> list(summary_figures(summarise("examples/reviews.csv", by="shop")))
    ['Opinions by aspect', 'Whole texts by shop']
    """
    aspect_figures = _plot_tallies("Opinions by aspect", summary.overall.aspects)
    group_figures = _plot_tallies(f"Whole texts by {summary.by}", _get_group_tallies(summary))
    return aspect_figures | group_figures | _plot_comparisons(summary.overall)


def summary_report(summary: Summary, path: PathLike) -> None:
    """Write an HTML page with the findings, rankings, counts and example sentences.

    Args:
        summary: The result of `summarise`.
        path: The .html file to write.

    >>> from clwe_spacy import summarise
    >>> summary_report(summarise("examples/reviews.csv", by="shop"), "opinions.html")
    """
    check_output_is_not_input(path, summary.paths)
    facts: dict[str, int] = {"records": summary.records}
    if summary.by:
        facts[f"values of {summary.by}"] = len(summary.groups)
    if summary.unread:
        facts["in no count"] = summary.unread.total()
    write_report(
        path,
        "Opinion summary",
        list(_build_sections(summary)),
        findings=list(_describe_findings(summary)),
        facts=facts,
        about={"Data": format_source_names(summary.sources), "Scored by": summary.method},
        next_steps=list(_suggest_next_steps(summary)),
    )


def _describe_findings(summary: Summary) -> Iterator[str]:
    if tally := summary.overall.aspects.get(GENERAL):
        positive, negative = (_format_share(tally, polarity) for polarity in _RANKING_TITLES)
        yield f"Of {format_count(tally.counts.total(), 'text[s]')}, positive: {positive}; negative: {negative}."
    for noun, tallies in (("aspects", _get_aspect_tallies(summary.overall)), (summary.by, _get_group_tallies(summary))):
        for polarity, title in _RANKING_TITLES.items():
            if ranking := _select_ranking(tallies, polarity):
                top_items = islice(ranking.items(), _MAX_NAMES_PER_FINDING)
                names = "; ".join(f"{name}, {_format_share(tally, polarity)}" for name, tally in top_items)
                yield f"{title} ({noun}): {names}."
    for (first, second), tally in islice(summary.overall.comparisons.items(), _MAX_NAMES_PER_FINDING):
        first_count, second_count = tally.counts["positive"], tally.counts["negative"]
        yield f"Preferred: {first} in {format_count(first_count, 'text[s]')}, {second} in {second_count:,}."
    if untranslated := [f"{item.term} ({item.lang})" for item in summary.translations if not item.words]:
        yield f"Not counted, for lack of a reliable translation: {', '.join(untranslated)}."


def _suggest_next_steps(summary: Summary) -> Iterator[str]:
    if any(summary.unread):  # some have a language
        remedy = "If their language is the cause, add it with `clwe lexicon carry` or `clwe align`."
        yield f"Some records are in no count ({format_language_counts(summary.unread)}). {remedy}"
    yield "Read the examples. Each is the clearest case of its kind, so a wrong one makes its count unreliable."
    if summary.terms:
        yield "To correct the terms, add `--save-aspects terms.csv`, edit that file, and pass `--aspects terms.csv`."
    yield "`-o counts.csv` writes every count and example as a table."
    yield "To measure the accuracy, label a hundred texts and run `clwe lexicon evaluate` or `clwe evaluate`."


def _build_sections(summary: Summary) -> Iterator[Section]:
    for polarity, title in _RANKING_TITLES.items():
        if ranking := _select_ranking(_get_aspect_tallies(summary.overall), polarity):
            rows = [
                [name, tally.counts.total(), _format_share(tally, polarity), _mark_example(tally, polarity)]
                for name, tally in ranking.items()
            ]
            text = "Ordered by the lower end of the 95% interval. It covers sampling error, not scoring mistakes."
            header: list[Any] = ["aspect", "records", polarity, "example"]
            yield Section(title, text, table=[header, *rows], visible_row_count=_VISIBLE_EXAMPLE_ROWS)
    yield from _build_term_sections(summary)
    if figures := _plot_tallies("Opinions by aspect", summary.overall.aspects):
        text = f"A record counts once for {GENERAL}, its text as a whole, and once for each aspect that it mentions."
        table = _build_aspect_table(summary.overall)
        yield Section("All records", text, figures, table, visible_row_count=_VISIBLE_EXAMPLE_ROWS)
    if figures := _plot_comparisons(summary.overall):
        text = "A record counts once for each pair that it compares. One that prefers each equally often is even."
        table = _build_comparison_table(summary.overall)
        yield Section("Comparisons", text, figures, table, visible_row_count=_VISIBLE_EXAMPLE_ROWS)
    if tallies := _get_group_tallies(summary):
        rows = [
            [name, *(tally.counts[polarity] for polarity in POLARITIES), _format_share(tally, "positive")]
            for name, tally in rank_tallies(tallies, "positive").items()
        ]
        text = f"Each text's overall polarity. A record with several values of {summary.by} counts for each."
        figures = _plot_tallies(f"Whole texts by {summary.by}", tallies)
        yield Section(f"By {summary.by}", text, figures, [[summary.by, *POLARITIES, "share positive"], *rows])
    if summary.by:
        yield from _build_group_sections(summary)


def _build_term_sections(summary: Summary) -> Iterator[Section]:
    if summary.translations:
        rows = [
            [item.aspect, item.term, item.lang, ", ".join(item.words) or "(none)", ", ".join(item.suggestions)]
            for item in sorted(summary.translations, key=lambda item: bool(item.words))
        ]
        text = "The words that were counted for each term, with their plurals. They were chosen automatically."
        yield Section("Translations", text, table=[["aspect", "term", "language", "counted", "candidates"], *rows])


def _build_group_sections(summary: Summary) -> Iterator[Section]:
    for group, counts in islice(summary.groups.items(), _MAX_GROUP_SECTIONS):
        if counts.aspects:
            yield Section(f"{summary.by}: {group}", table=_build_aspect_table(counts), is_collapsed=True)
        if counts.comparisons:
            table = _build_comparison_table(counts)
            yield Section(f"{summary.by}: {group}, comparisons", table=table, is_collapsed=True)
    if (omitted_count := len(summary.groups) - _MAX_GROUP_SECTIONS) > 0:
        text = "Their aspects and examples are in the table that -o writes."
        yield Section(f"{summary.by}: {omitted_count:,} more", text)


def _get_aspect_tallies(counts: Counts) -> dict[str, Tally]:
    return {aspect: tally for aspect, tally in counts.aspects.items() if aspect != GENERAL}


def _get_group_tallies(summary: Summary) -> dict[str, Tally]:
    return {group: tallies[GENERAL] for group, tallies in summary.tallies.items() if summary.by and GENERAL in tallies}


def _select_ranking(tallies: Mapping[str, Tally], polarity: str) -> dict[str, Tally]:
    """Rank the tallies that have records of `polarity`. A single tally has no ranking."""
    candidates = {name: tally for name, tally in tallies.items() if tally.counts[polarity]}
    return rank_tallies(candidates, polarity) if len(tallies) > 1 else {}


def _format_share(tally: Tally, polarity: str) -> str:
    low, high = tally.compute_interval(polarity)
    return f"{tally.counts[polarity] / tally.counts.total():.0%} ({100 * low:.0f}–{high:.0%})"


def _mark_example(tally: Tally, polarity: str) -> WeightedText | str:
    if polarity not in tally.examples:
        return ""
    _, text, start, end = tally.examples[polarity]
    weight = -1.0 if polarity == "negative" else 1.0
    return WeightedText([(text[:start], 0.0), (text[start:end], weight), (text[end:], 0.0)]) if start < end else text


def _build_cells(tally: Tally) -> list[Any]:
    return [*(tally.counts[name] for name in POLARITIES), *(_mark_example(tally, name) for name in POLARITIES)]


def _build_aspect_table(counts: Counts) -> list[list[Any]]:
    header = ["aspect", *POLARITIES, *(f"{name} example" for name in POLARITIES)]
    return [header, *([aspect, *_build_cells(tally)] for aspect, tally in counts.aspects.items())]


def _build_comparison_table(counts: Counts) -> list[list[Any]]:
    names = _PREFERENCE_NAMES.values()
    header = ["first", "second", *names, *(f"example: {name}" for name in names)]
    return [header, *([*pair, *_build_cells(tally)] for pair, tally in counts.comparisons.items())]


def _plot_comparisons(counts: Counts) -> dict[str, Figure]:
    if not (tallies := dict(islice(counts.comparisons.items(), MAX_BARS))):
        return {}
    series = {_PREFERENCE_NAMES[name]: [tally.counts[name] for tally in tallies.values()] for name in _COLOURS}
    notes = [f"{tally.counts['positive']:,} to {tally.counts['negative']:,}" for tally in tallies.values()]
    names = [f"{first} and {second}" for first, second in tallies]
    figure = plot_stacked_bars(names, series, unit="records", notes=notes, colours=list(_COLOURS.values()))
    return {format_subset_caption("Which is preferred", len(tallies), len(counts.comparisons)): figure}


def _plot_tallies(caption: str, all_tallies: Mapping[str, Tally]) -> dict[str, Figure]:
    """Plot the first of `all_tallies`, which are the largest, from the most to the least praised."""
    if not (tallies := rank_tallies(dict(islice(all_tallies.items(), MAX_BARS)), "positive")):
        return {}
    series = {name: [tally.counts[name] for tally in tallies.values()] for name in _COLOURS}
    notes = [f"{_format_share(tally, 'positive')} positive" for tally in tallies.values()]
    figure = plot_stacked_bars(list(tallies), series, unit="records", notes=notes, colours=list(_COLOURS.values()))
    return {format_subset_caption(caption, len(tallies), len(all_tallies)): figure}
