import csv
from collections import Counter

import pytest
import spacy
from scipy.stats import binomtest

from clwe_spacy import ClweError, ClweWarning, Record, read, summarise, summary_figures
from clwe_spacy.lexicons.summary import Tally, rank_tallies

TABLE = """text,Product
Good battery. The screen is bad.,A
"Slow battery, bad batteries. It came on Monday.",A
=1+1 <b> good </b> screen,B
It has a screen.,
"""


def test_command_writes_counts_and_examples_by_group(clwe, write_file, english_lexicon, tmp_path):
    output_path, page = tmp_path / "out.csv", tmp_path / "out.html"
    terms = write_file("terms.csv", "Aspect;Term\npower;battery\npower;batteries\ndisplay;screen\n")
    arguments = ("summarise", f"en={write_file('a.csv', TABLE)}", "--lexicon", english_lexicon, "--aspects", terms)
    result = clwe(*arguments, "--by", "product", "-o", output_path, "--report", page)
    rows = list(csv.reader(output_path.read_text(encoding="utf-8-sig").splitlines()))
    assert rows[0][:5] == ["product", "aspect", "positive", "negative", "neutral"]
    assert ["A", "power", "1", "1", "0", "Good battery.", "Slow battery, bad batteries.", ""] in rows
    assert ["A", "display", "0", "1", "0", "", "The screen is bad.", ""] in rows
    assert ["(none)", "display", "0", "0", "1", "", "", "It has a screen."] in rows
    assert rows[4][:2] == ["B", "GENERAL"] and rows[4][5].startswith("'=1+1")
    assert len(result.out.splitlines()) == len(rows)
    assert "&lt;b&gt; good" in page.read_text(encoding="utf-8")
    assert "The columns are: Product" in clwe(*arguments, "--by", "shop").err
    assert "replace the input" in clwe(*arguments, "-o", terms).err


def test_summarise_counts_stored_opinions_without_lexicon():
    opinions = [{"category": "FOOD", "polarity": "neutral"}]
    records = [
        Record("a", labels={"sentiment": "positive"}, predicted={"sentiment": "negative"}),
        Record("b", predicted={"sentiment": "negative"}, meta={"opinions": opinions}),
        Record("c", predicted={"sentiment": None}),
    ]
    summary = summarise(records)
    assert summary.table(examples=False)[1:] == [["GENERAL", 1, 1, 0], ["FOOD", 0, 0, 1]]
    [figure] = summary_figures(summary).values()
    assert [bar.get_width() for bar in figure.axes[0].patches] == [1, 0, 0, 1, 1, 0]


def test_summarise_rejects_non_polarity_labels():
    with pytest.raises(ClweError, match="'5' is none of"):
        summarise([Record("a", labels={"sentiment": "5"})])


def test_record_in_several_groups_counts_once_overall():
    def make_record(polarity, aspects):
        opinions = [{"category": aspect, "polarity": polarity} for aspect in aspects]
        return Record("a", labels={"sentiment": polarity, "aspect": aspects}, meta={"opinions": opinions})

    summary = summarise([make_record("positive", ["FOOD", "PRICE"]), make_record("negative", ["FOOD"])], by="aspect")
    assert [tally.counts.total() for tally in summary.overall.aspects.values()] == [2, 2, 1]
    figures = summary_figures(summary)
    assert list(figures) == ["Opinions by aspect", "Whole texts by aspect"]
    assert [bar.get_width() for bar in figures["Opinions by aspect"].axes[0].containers[0]] == [1, 1, 1]


def test_translated_terms_share_aspect_names(examples, carried_lexicon):
    summary = summarise(examples / "reviews.csv", carried_lexicon, aspects=examples / "aspects-en.csv", by="lang")
    assert summary.tallies["de"]["film"].counts == {"negative": 1}
    assert summary.tallies["fr"]["book"].counts == {"positive": 1, "negative": 1}


def test_top_limits_noun_aspects(english_lexicon):
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": {"IN": ["room", "view"]}}]], {"POS": "NOUN"})
    records = [Record(text, lang="en") for text in ["good room", "bad room, good view"]]
    assert summarise(records, english_lexicon, nlp=nlp, top=1).table(examples=False)[2:] == [["room", 1, 1, 0]]


def test_specific_noun_with_opinions_outranks_more_frequent_nouns(english_lexicon):
    nlp = spacy.blank("en")
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": {"IN": ["way", "monday", "kettle"]}}]], {"POS": "NOUN"})
    texts = ["a good way"] * 6 + ["It came on Monday."] * 9 + ["a good kettle"] * 5
    summary = summarise([Record(text, lang="en") for text in texts], english_lexicon, nlp=nlp, top=1)
    assert summary.terms == {"en": {"kettle": "kettle"}}


@pytest.mark.parametrize(("count", "total"), [(0, 1), (3, 10), (500, 500)])
def test_interval_matches_scipy_wilson_interval(count, total):
    tally = Tally(Counter(positive=count, neutral=total - count))
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert tally.compute_interval("positive") == pytest.approx(tuple(expected), abs=1e-4)


def test_ranking_prefers_large_sample_to_single_record():
    tallies = {"rare": Tally(Counter(positive=1)), "frequent": Tally(Counter(positive=80, negative=20))}
    assert list(rank_tallies(tallies, "positive")) == ["frequent", "rare"]


@pytest.mark.parametrize("padding", ["", "  so \t  ", "x" * 400 + " "])
def test_example_offsets_select_aspect_term(padding):
    text = f"First. {padding}a good  Ice   cream {padding}"
    summary = summarise([Record(text, lang="en")], {"good": 1}, aspects=["ice cream"])
    example = summary.overall.aspects["ice cream"].examples["positive"]
    assert example.text[example.start : example.end] == "Ice cream" and len(example.text) <= 302


FRENCH_RECORDS = [Record(text, lang="fr") for text in ("Un bon vin.", "Un bon pinard.")]


def test_edited_aspects_file_overrides_translations(tmp_path):
    path = tmp_path / "terms.csv"
    summarise(FRENCH_RECORDS, {"bon": 1}, aspects=["wine"], aspects_lang="en").save_aspects(path)
    text = path.read_text(encoding="utf-8-sig")
    assert "vin,wine,fr,wine" in text
    path.write_text(text + "pinard,wine,fr,\n", encoding="utf-8")
    summary = summarise(FRENCH_RECORDS, {"bon": 1}, aspects=path)
    assert (summary.overall.aspects["wine"].counts, summary.translations) == ({"positive": 2}, [])


def test_command_saves_aspects(clwe, write_file, english_lexicon, tmp_path):
    texts, path = write_file("a.txt", "good screen\n"), tmp_path / "terms.csv"
    result = clwe("summarise", f"en={texts}", "--lexicon", english_lexicon, "--aspect=screen", "--save-aspects", path)
    assert result.code == 0 and path.read_text(encoding="utf-8-sig").splitlines()[1] == "screen,screen,,"


@pytest.mark.parametrize(
    ("text", "expected_word"), [("Un bon réalisateur.", "réalisateur"), ("Un bon gérant.", "gérant")]
)
def test_glossary_sense_is_chosen_by_use(text, expected_word):
    summary = summarise([Record(text, lang="fr")], {"bon": 1}, aspects=["director"], aspects_lang="en")
    assert {"réalisateur", "gérant"} & set(summary.translations[0].words) == {expected_word}


@pytest.mark.parametrize(
    ("term", "lang", "text"),
    [
        ("waiter", "en", "De bons serveurs."),
        ("Subtitles", "en", "De bons sous-titres."),
        ("Kellnern", "de", "De bons serveurs."),
    ],
)
def test_glossary_translates_words_whose_vector_has_another_sense(term, lang, text):
    summary = summarise([Record(text, lang="fr")], {"bons": 1}, aspects=[term], aspects_lang=lang)
    assert summary.overall.aspects[term].counts == {"positive": 1}


def test_glossary_word_goes_to_the_term_that_lists_it_first():
    summary = summarise(FRENCH_RECORDS, {"bon": 1}, aspects=["waiter", "waitress", "wine"], aspects_lang="en")
    assert [translation.words for translation in summary.translations[:2]] == [["serveur"], ["serveuse"]]


def test_aspect_term_is_no_opinion_of_itself():
    summary = summarise([Record("Le prix est affiché.", lang="fr")], {"prix": 3}, aspects=["prix"])
    assert summary.overall.aspects["prix"].counts == {"neutral": 1}


def test_untranslatable_term_is_reported():
    with pytest.warns(ClweWarning, match="no reliable translation into fr.*qqzzx"):
        summary = summarise(FRENCH_RECORDS, {"bon": 1}, aspects=["wine", "qqzzx"], aspects_lang="en")
    assert [bool(translation.words) for translation in summary.translations] == [True, False]


def test_term_without_vector_is_matched_as_spelled():
    records = [Record("Un bon Zorblax.", lang="fr")]
    summary = summarise(records, {"bon": 1}, aspects=["Zorblax"], aspects_lang="en")
    assert summary.overall.aspects["Zorblax"].counts == {"positive": 1}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::clwe_spacy.ClweWarning")
def test_translations_follow_use_in_real_reviews(data):
    records = list(read(data / "cls-acl10-unprocessed.tar.gz", lang="fr", split="train"))
    dvd_reviews = [record for record in records if record.labels["topic"] == "dvd"]
    summary = summarise(dvd_reviews, {"fr": {"bon": 1}}, aspects=["story", "subtitles"], aspects_lang="en")
    story, subtitles = summary.translations
    assert "histoire" in story.words and "sous-titre" in subtitles.words
