import pytest

from clwe_spacy import align, alignment_report
from clwe_spacy.reports.alignment import _sample_translations


@pytest.fixture(scope="module")
def space(examples):
    return align({}, parallel={lang: examples / f"parallel.{lang}.txt" for lang in ("en", "eo")}, extend="bundled")


def test_word_labels_do_not_overlap(space, tmp_path, open_report):
    """`open_report` checks for overlapping labels. Each translation is plotted almost on top of its word."""
    alignment_report(space, tmp_path / "report.html")
    open_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "eo: word pairs after" in page and "fr: word pairs" not in page


def test_sample_from_parallel_text_shows_words_of_that_text(space, examples):
    english_text = (examples / "parallel.en.txt").read_text(encoding="utf-8").lower()
    sample = _sample_translations(space, "eo")
    assert len(sample) >= 10 and set(sample) <= set(space["eo"].words)
    assert sum(translations[0][0].lower() in english_text for translations in sample.values()) >= 0.9 * len(sample)
