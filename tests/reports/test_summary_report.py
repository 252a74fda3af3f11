"""The report of `clwe summarise`, in a browser."""

import pytest

from clwe_spacy import Record, summarise, summary_figures, summary_report

pytestmark = pytest.mark.slow


def find_section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title))


def test_report_lists_all_counts_and_states_omissions(open_report, tmp_path):
    records = []
    for index in range(35):
        product = f"Stainless steel kettle with a glass lid and a limescale filter, model {index}"
        opinions = [
            {"category": f"電気ケトルのふたと水あかフィルターの使いやすさについて{index}", "polarity": "negative"}
        ]
        text = f"See https://example.org/{'a1b2' * 60} for the other 50%"
        records.append(Record(text, labels={"sentiment": "negative"}, meta={"product": product, "opinions": opinions}))
    summary = summarise(records, by="product")
    captions = ["Opinions by aspect (the 30 largest of 36)", "Whole texts by product (the 30 largest of 35)"]
    assert list(summary_figures(summary)) == captions
    summary_report(summary, tmp_path / "r.html")
    page = open_report(tmp_path / "r.html")
    for title, row_count in (("All records", 36), ("By product", 35)):
        assert find_section(page, title).locator("tbody tr:visible").count() == row_count
    assert page.locator("h2").all_inner_texts()[-2:] == ["product: 15 more", "What to do next"]


def test_report_names_data_lexicon_and_skipped_texts(clwe, open_report, tmp_path):
    texts, lexicon = tmp_path / "posts.txt", tmp_path / "words.tsv"
    texts.write_text("The Canon is better than the Nikon.\nBu kamera hiç güzel değil.\n", encoding="utf-8")
    lexicon.write_text("better\t2\nworse\t-2\n", encoding="utf-8")
    options = ("--aspect", "Canon", "--aspect", "Nikon", "--comparisons", "--report", tmp_path / "r.html")
    assert clwe("summarise", texts, "--lexicon", f"en={lexicon}", *options).code == 0
    page = open_report(tmp_path / "r.html")
    header_text = page.locator("header").inner_text()
    assert str(texts) in header_text and str(lexicon) in header_text
    assert page.locator("figcaption").all_inner_texts() == ["Opinions by aspect", "Which is preferred"]
    assert "(1 tr)" in page.locator("#next-steps li").first.inner_text()


@pytest.fixture
def restaurant_page(open_report, tmp_path):
    texts = ["Un bon vin."] * 9 + ["Un mauvais vin."] + ["Un mauvais service."] * 4
    records = [Record(text, lang="fr") for text in texts]
    summary = summarise(records, {"bon": 1, "mauvais": -1}, aspects=["wine", "service"], aspects_lang="en")
    summary_report(summary, tmp_path / "r.html")
    return open_report(tmp_path / "r.html")


def test_findings_rank_aspects_with_intervals(restaurant_page):
    assert restaurant_page.locator(".findings li").all_inner_texts()[1:] == [
        "Most praised (aspects): wine, 90% (60–98%).",
        "Most blamed (aspects): service, 100% (51–100%); wine, 10% (2–40%).",
    ]


def test_examples_mark_aspect_term(restaurant_page):
    assert find_section(restaurant_page, "Most blamed").locator(".against").all_inner_texts() == ["service", "vin"]


def test_report_lists_translations(restaurant_page):
    cells = find_section(restaurant_page, "Translations").locator("tbody tr").first.locator("td").all_inner_texts()
    assert cells[:3] == ["wine", "wine", "fr"] and "vin" in cells[3].split(", ")
