"""Lexicon files and SemEval XML."""

from unicodedata import normalize

import openpyxl
import pytest

from clwe_spacy import ClweError, Lexicon, read, read_lexicon, write
from clwe_spacy.lexicons.terms import load_terms

SCORES = {"génial": 2.5, "perte de temps": -3.0, "nul": -2.0}


@pytest.mark.filterwarnings("ignore:.*title or header. # a comment")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "génial\t2.5\nperte de temps\t-3\nnul\t-2",
        "génial 2,5\r\nperte de temps -3\r\n\r\nnul -2\r\n",
        "génial, 2.5\nperte de temps, -3\nnul, -2\n",
        "Mon lexique;;\n;;\nNote;Score;Mot\nx;+2,5;génial\n;-3;perte de temps\n;-2;nul\n",
        'word,score\ngénial,"2,5"\n"perte de temps",-3\nword,score\nnul,-1\nnul,-3\n',
        "# a comment\ngénial\t2.5\t0.4\t[2, 3]\nperte de temps\t-3\t0\t[]\n# another\nnul\t-2\t1\t[]\n",
    ],
)
def test_read_lexicon_accepts_delimiters_and_encodings(write_file, text, encoding):
    assert read_lexicon(write_file("a.txt", text, encoding))["fr"] == SCORES


def test_read_lexicon_warns_about_skipped_first_line(write_file):
    with pytest.warns(match="line 1: this has no score.*good n/a"):
        assert read_lexicon(write_file("a.txt", "good\tn/a\nbad\t-2\n"))["en"] == {"bad": -2}


def test_read_lexicon_accepts_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("Lexique",), (), ("Word", "Score"), *SCORES.items()]:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert read_lexicon(tmp_path / "a.xlsx")["fr"] == SCORES


@pytest.mark.parametrize(
    "text, scores",
    [
        ("good\t1\nbad\t0\n", {"good": 1, "bad": -1}),
        ("good,Positive\nbad,very negative\n", {"good": 1, "bad": -2}),
        ("gut|ADJX\t0.4\tgute,guten\nmies|ADJX\t-0.5\n", {"gut": 0.4, "gute": 0.4, "guten": 0.4, "mies": -0.5}),
        ("good joy 1\ngood positive 1\ngood negative 0\nbad joy 0\nbad negative 1\n", {"good": 1, "bad": -1}),
        ("positive;good;1\nnegative;good;0\nfear;bad;1\nnegative;bad;1\n", {"good": 1, "bad": -1}),
        ("1;;positive;good\n0;;negative;good\n1;;negative;bad\n", {"good": 1, "bad": -1}),
        ("term,AffectCategory,AssociationFlag\ngood,negative,0\nbad,negative,1\n", {"bad": -1}),
        ("word,sentiment,flag\ngood,negative,0\nbad,negative,1\n", {"bad": -1}),
        ("word;polarity;joy;fear\ngood;positive;0;0\nbad;negative;0;1\n", {"good": 1, "bad": -1}),
        ("word,sentiment\ngood,joy\ngood,positive\nbad,negative\n", {"good": 1, "bad": -1}),
        ("word,polarity,value\ngood,positive,3\nbad,negative,2\n", {"good": 3, "bad": -2}),
        ("word,score,emotion\ngood,3,joy\nbad,-2,fear\n", {"good": 3, "bad": -2}),
        ("gute\tgut\tAD\tpositive\t-/-\nmiese\tmies\tAD\tnegative\t-/-\n", {"gute": 1, "miese": -1}),
        ("Word,Negative,Positive\nABLE,0,2009\nBAD,2011,0\nCLOSED,-2020,0\n", {"ABLE": 1, "BAD": -1}),
        ("Entry,Positiv,Negativ\nGOOD#1,Positiv,\nBAD,,Negativ\n", {"GOOD": 1, "BAD": -1}),
        ("positive\t2\nnegative\t-2\njoy\t3\n", {"positive": 2, "negative": -2, "joy": 3}),
    ],
)
def test_read_lexicon_parses_categories_and_flags(write_file, text, scores):
    assert read_lexicon(write_file("a.txt", text))["de"] == scores


@pytest.mark.parametrize(
    "text, message",
    [
        ("good\t2\nbad\t-2\ndull\t?\n", "line 3: expected a word and its score"),
        ("good\t2\nbad\t-2\ndull\tnan\n", "line 3"),
        ("good\nbad\n", "line 1"),
        ("good\t8.1\nbad\t1.9\n", "no score is below 0.*--neutral-point"),
        ("good\tjoy\t0.8\nbad\tfear\t0.4\n", "lists emotions"),
        ("# POS\tID\tPosScore\tNegScore\tSynsetTerms\na\t1\t0.5\t0\tgood#1\n", "SentiWordNet"),
        ("English Word,positive,negative,French Word\ngood,1,0,bon\n", "Choose a language"),
        ("good,2,5\nbad,-1,5\n", "one score or two columns"),
        ("word,Art,score\ngut,Lob,1\ngut,Tadel,0\n", "the words recur with flags"),
        ("word,score\n", "no entries"),
        ("\n", "empty"),
    ],
)
def test_read_lexicon_rejects_invalid_files(write_file, text, message):
    with pytest.raises(ClweError, match=message):
        read_lexicon(write_file("a.txt", text))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_save_round_trips_entries_and_escapes_formulas(tmp_path, name):
    lexicon = Lexicon({"en": {"=)": 2.0, '"so, so"': -0.5, "a;b": 1.0}, "de": {"-.-": -1.0}})
    lexicon.save(tmp_path / name)
    assert read_lexicon(tmp_path / name).scores == lexicon.scores
    assert "\n'=)" in (tmp_path / name).read_text(encoding="utf-8")


def test_read_lexicon_takes_polarity_from_file_names(write_file):
    positive_path, negative_path = (
        write_file("positive-words.txt", ";;;\n; A list, of ours\ngood\n"),
        write_file("negative-words.txt", "bad\n"),
    )
    assert read_lexicon([positive_path, negative_path])["en"] == {"good": 1, "bad": -1}


def test_read_lexicon_selects_column_by_language(write_file):
    path = write_file("a.tsv", "English Word\tjoy\tnegative\tpositive\tFrench Word\ngood\t1\t0\t1\tbon\n")
    assert read_lexicon([f"fr={path}", f"en={path}"]).scores == {"fr": {"bon": 1}, "en": {"good": 1}}


@pytest.mark.parametrize(
    "texts, lexicons, options, expected",
    [
        ("en=texts-en.csv", "word-emotion-flag.tsv", (), ["positive", "negative", None]),
        ("en=texts-en.csv", "word-emotion-flag-noheader.tsv", (), ["positive", "negative", None]),
        ("de=texts-de.csv", "pair-positive.txt pair-negative.txt", (), ["positive", "negative"]),
        ("en=texts-en.csv", "zero-to-one.txt", ("--neutral-point", 0.5), ["positive", "negative", None]),
        ("en=texts-en.csv", "key-value.tff", (), ["positive", "negative", None]),
        ("en=negated-emoticon.csv", "small.tsv", (), ["negative", "negative"]),
        ("en=c1-apostrophe.csv", "small.tsv", (), ["negative", "negative"]),
    ],
)
def test_label_command_accepts_published_layouts(
    clwe, cases, monkeypatch, tmp_path, texts, lexicons, options, expected
):
    monkeypatch.chdir(cases / "lexicons")
    lexicon_options = [f"--lexicon=lexicon-{name}" for name in lexicons.split()]
    assert clwe("label", texts, *lexicon_options, *options, "-o", tmp_path / "out.jsonl").code == 0
    assert [record.labels.get("sentiment") for record in read(tmp_path / "out.jsonl")] == expected


def test_unsigned_file_requires_neutral_point_next_to_signed_file(english_lexicon, cases):
    files = [english_lexicon, cases / "lexicons" / "lexicon-zero-to-one.txt"]
    with pytest.raises(ClweError, match="range from 0.12 to 0.93"):
        read_lexicon(files)
    scores = read_lexicon(files, neutral_point=0.5)["en"]
    assert (scores["good"], scores["dreary"]) == (2, pytest.approx(-0.38))


def test_missing_language_error_suggests_carry(english_lexicon):
    lexicon = read_lexicon(f"en={english_lexicon}")
    with pytest.raises(ClweError, match="carry LEXICON --from en --to fr"):
        lexicon["fr"]


def test_save_refuses_to_overwrite_source(english_lexicon):
    lexicon = read_lexicon(f"en={english_lexicon}")
    with pytest.raises(ClweError, match="replace the input"):
        lexicon.save(english_lexicon)


SEMEVAL = """<Reviews><Review rid="7"><sentences>
<sentence id="7:0"><text>Le thé est froid, le café &amp; le thé vert sont bons.</text><Opinions>
<Opinion target="thé" category="DRINKS#QUALITY" polarity="negative" from="3" to="6"/>
<Opinion target="thé" category="DRINKS#QUALITY" polarity="positive" from="32" to="35"/>
</Opinions></sentence>
<sentence id="7:1"><text>À fuir.</text><Opinions>
<Opinion target="NULL" category="RESTAURANT#GENERAL" polarity="negative" from="0" to="0"/>
</Opinions></sentence></sentences></Review></Reviews>"""


def test_semeval_reader_parses_opinions_and_labels(write_file):
    first, second = list(read(write_file("test.xml", SEMEVAL), lang="fr"))
    assert [(opinion["start"], opinion["end"]) for opinion in first.meta["opinions"]] == [
        (3, 6),
        (31, 34),
    ]  # corrects the file's 32
    assert first.labels == {"aspect": ["DRINKS#QUALITY"]}
    assert (second.id, second.labels["sentiment"], second.meta["group"]) == ("7:1", "negative", "7")
    assert second.meta["opinions"] == [{"category": "RESTAURANT#GENERAL", "polarity": "negative"}]


def test_semeval_records_round_trip_through_csv(write_file, tmp_path):
    records = list(read(write_file("test.xml", SEMEVAL), lang="fr"))
    write(records, tmp_path / "a.csv")
    assert list(read(tmp_path / "a.csv")) == records


def test_semeval_reader_rejects_target_missing_from_text(write_file):
    with pytest.raises(ClweError, match="line 3: the target 'vin'"):
        list(read(write_file("bad.xml", SEMEVAL.replace('target="thé"', 'target="vin"'))))


def test_semeval_reader_aligns_all_real_targets(data):
    with pytest.warns(match="no text"):
        records = list(read(data / "semeval2016-absa", lang="fr"))
    opinions = [(record.text, opinion) for record in records for opinion in record.meta["opinions"]]
    assert len(opinions) == 3484
    assert all(
        text[opinion["start"] : opinion["end"]].lower() == opinion["target"].lower()
        for text, opinion in opinions
        if "start" in opinion
    )


def test_word_lists_decode_legacy_encodings(write_file):
    path = write_file("a.csv", "最高,２．５\n退屈,-2\n", "cp932")
    assert read_lexicon(f"ja={path}")["ja"] == {"最高": 2.5, "退屈": -2}
    assert load_terms(write_file("b.txt", "アニメ映画\n", "cp932"), "ja") == {"ja": {"アニメ映画": "アニメ映画"}}


def test_semeval_reader_aligns_decomposed_utf16_targets(write_file):
    xml = SEMEVAL.replace('target="thé"', 'target="l\'été"').replace("Le thé", normalize("NFD", "L’été"))
    first, _ = read(write_file("a.xml", xml, "utf-16"))
    assert [first.text[opinion["start"] : opinion["end"]] for opinion in first.meta["opinions"]] == [
        normalize("NFD", "L’été")
    ] * 2


def test_save_round_trips_workbook(examples, tmp_path):
    lexicon = read_lexicon(f"en={examples}/lexicon-en.tsv")
    lexicon.save(tmp_path / "saved.xlsx")
    assert read_lexicon(tmp_path / "saved.xlsx")["en"] == lexicon["en"]
