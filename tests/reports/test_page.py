"""The layout, plots and name truncation that all reports share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clwe_spacy.reports.figures import create_figure, label_points, plot_stacked_bars
from clwe_spacy.reports.names import compute_display_width, shorten_names
from clwe_spacy.reports.page import Section, WeightedText, write_report

URL = "https://example.org/" + "a1b2c3" * 60
KETTLES = [f"Stainless steel kettle with a glass lid and a limescale filter, {size} litres" for size in (1.5, 1.7)]
JAPANESE = [f"ステンレス製の電気ケトル、ガラスのふたと水あかフィルター付き、第{number}版" for number in (1, 2)]


def test_shorten_names_keeps_the_differing_part():
    assert shorten_names(KETTLES, 24) == ["Stainless s…1.5 litres", "Stainless s…1.7 litres"]
    assert [name[-3:] for name in shorten_names(JAPANESE, 24)] == ["第1版", "第2版"]


@given(st.lists(st.text("ab 本\n", max_size=40), unique=True), st.integers(12, 30))
def test_shortened_names_fit_and_stay_distinct(names, max_width):
    short_names = shorten_names(names, max_width)
    assert len(set(short_names)) == len(names)
    assert all(compute_display_width(name) <= max_width for name in short_names)


def test_bar_width_is_independent_of_name_length():
    widths = []
    for names in (["a", "b"], JAPANESE):
        figure = plot_stacked_bars(names, {"count": [3, 4]}, unit="records")
        figure.get_layout_engine().execute(figure)
        widths.append(figure.axes[0].get_position().width)
    assert widths[0] == widths[1] > 0.9


def test_report_escapes_user_text(tmp_path):
    markup = "<script>"
    section = Section(markup, markup, table=[[markup], [WeightedText([(markup, -0.5)])]])
    write_report(tmp_path / "report.html", markup, [section, section], findings=[markup])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in html and "&lt;script&gt;" in html


def test_report_states_when_it_omits_rows(tmp_path):
    write_report(tmp_path / "report.html", "Title", [Section("Rows", table=[["index"], *zip(range(1500))])])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert html.count("<td ") == 1000 and "of 1,500 rows" in html and "only the first 1,000" in html


@pytest.mark.slow
def test_long_tables_and_collapsed_sections_expand_on_click(open_page, tmp_path):
    table = [["index"], *zip(range(40))]
    sections = [Section("Long", table=table), Section("Details", table=table[:4], is_collapsed=True)]
    write_report(tmp_path / "report.html", "Title", sections, findings=["A finding."])
    page = open_page(tmp_path / "report.html")
    assert page.locator("header").inner_text().split() == ["Title", "A", "finding."]
    assert page.locator("nav a").all_inner_texts() == ["Long", "Details"]
    assert page.locator("tbody tr:visible").count() == 12
    page.get_by_text("28 more of 40 rows").click()
    page.locator("summary h2").click()
    assert page.locator("tbody tr:visible").count() == 43


@pytest.mark.slow
def test_long_content_is_legible_on_a_phone_and_in_print(open_report, tmp_path):
    sentence = "All the reviewers say that the price of this very ordinary kettle has gone up by 50%" * 3
    weighted_text = WeightedText([("Two  spaces", 1), (",kept", 0)])
    rows = [[f"row {index}", index, 0.5, "12%", sentence, URL, weighted_text] for index in range(40)]
    points = np.random.default_rng(0).normal(size=(20, 2)) * np.repeat([[0.02], [1]], 10, axis=0)
    with create_figure(height=5.0) as (scatter, axes):
        axes.scatter(*points.T)
        axes.margins(0.15)
        label_points(axes, points, [f"Wortschatz{index}" for index in range(20)])
    series = {"positive": [1, 2, 3, 4], "negative": [4, 0, 1, 9]}
    bars = plot_stacked_bars(KETTLES + JAPANESE, series, unit="records", notes=["100% positive"] * 4)
    sections = [
        Section(URL, URL, {"Bars": bars, "Words": scatter}, notes={"Bars": "Longer is more."}),
        Section("Wide", table=[["name", "count", "share", "percent", "sentence", URL, "text"], *rows]),
        Section("Narrow", table=[["name", "count"], *(row[:2] for row in rows)]),
    ]
    write_report(tmp_path / "report.html", "Title", sections, about={"Data": URL}, next_steps=["Run `clwe <x>`."])
    page = open_report(tmp_path / "report.html")
    assert page.locator("tbody tr:visible").count() == 80
    assert page.locator("td.long").last.inner_text() == URL
    assert page.locator("td[data-column=text]").first.text_content() == "Two  spaces,kept"
    assert page.locator("li code").inner_text() == "clwe <x>"
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 900})
    assert page.locator("figure").evaluate_all("figures => figures.every(f => f.scrollWidth <= f.clientWidth)")


@pytest.mark.slow
def test_right_to_left_cell_has_its_final_punctuation_on_the_left(open_page, tmp_path):
    write_report(tmp_path / "report.html", "Title", [Section("Rows", table=[["text"], ["האוכל היה טעים!"]])])
    script = """(cell) => {
        const node = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT).nextNode(), range = new Range();
        const getX = (i) => (range.setStart(node, i), range.setEnd(node, i + 1), range.getClientRects()[0].x);
        return [getX(node.data.indexOf("!")), getX(node.data.indexOf("ם"))];
    }"""
    mark_x, last_letter_x = open_page(tmp_path / "report.html").locator("td, tbody th").first.evaluate(script)
    assert mark_x < last_letter_x
