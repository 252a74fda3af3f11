import pytest

from clwe_spacy import Record, inspect, inspection_figures, inspection_report, label


def test_report_draws_label_balance_first(clwe, open_page, examples, tmp_path):
    assert clwe("inspect", examples / "csd", examples / "duel", "--report", tmp_path / "r.html").code == 0
    page = open_page(tmp_path / "r.html")
    assert page.locator("dd").first.inner_text() == "103"
    captions = page.locator("img").evaluate_all("all => all.filter(i => i.naturalWidth).map(i => i.alt)")
    assert captions == ["Labels of topic", "Labels of sentiment", "Lengths", "Laughter by speaker", "Laughter by task"]
    assert "topic has 3 labels" in page.locator(".findings").inner_text()
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_label_balance_bars_equal_label_counts(examples):
    figures = inspection_figures(inspect(label(examples / "duel" / "de")))
    assert [bar.get_width() for bar in figures["Labels of humour"].axes[0].patches] == [6, 17]


def test_report_escapes_label_names(tmp_path):
    markup = r"<script>$\nope$ 本"
    inspection_report(inspect([Record("", labels={markup: markup})]), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_figures_plot_all_items_or_state_the_omission():
    split_names = [f"a/very/long/path/to/the/exports/of/the/year/part-{number}.csv" for number in range(12)]
    records = [Record("ein Text", labels={"mood": "up"}, meta={"split": part}) for part in split_names]
    records += [Record("x", labels={"kind": f"kind {number}"}, meta={"split": split_names[0]}) for number in range(130)]
    figures = inspection_figures(inspect(records))
    assert sum(len(figure.axes[0].lines) for caption, figure in figures.items() if "Lengths" in caption) == 12
    assert len({text.get_text() for text in figures["Labels of mood"].axes[0].texts} - {"1"}) == 12
    assert "Labels of kind (the 120 commonest of 130): 91 to 120" in figures


@pytest.mark.slow
def test_report_lists_shared_texts_and_plots_statistics(clwe, open_report, examples, tmp_path):
    copy = tmp_path / "二つ目の録音の書き起こしを保存したとても長い名前のファイル.csv"
    assert clwe("label", examples / "talk/lunch.eaf", "-o", copy).code == 0
    assert clwe("inspect", examples / "talk", copy, "--by", "speaker", "--report", tmp_path / "r.html").code == 0
    text = open_report(tmp_path / "r.html").locator("main").inner_text()
    for expected in ("my cat has started answering the door", str(copy), "Laughs a minute by speaker", "clwe split"):
        assert expected in text
