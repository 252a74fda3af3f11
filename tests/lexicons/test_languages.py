"""Texts in mixed and unstated languages, and the shifters of each bundled language."""

import pytest
import spacy

from clwe_spacy import ClweError, ClweWarning, Record, label, read_lexicon, summarise

LEXICON = {"en": {"splendid": 2, "dreary": -2}, "fr": {"superbe": 2, "triste": -2}}
TEXTS = [
    "This is a splendid kettle for the price.",
    "Cette bouilloire n'est vraiment pas superbe.",
    "Esta chaleira é muito triste e não funciona.",
    "Bu su ısıtıcısı hiç güzel değil.",
    "👍",
]


def test_label_skips_and_counts_unsupported_languages():
    with pytest.warns(ClweWarning, match=r"3 texts are in .* \(1 pt, 1 tr, 1 of unknown language\).*--to pt"):
        records = list(label(map(Record, TEXTS), "lexicon", lexicon=LEXICON))
    assert [record.labels.get("sentiment") for record in records] == ["positive", "negative", None, None, None]
    assert [record.lang for record in records if record.lang_detected] == ["en", "fr", "pt", "tr"]


def test_summarise_counts_skipped_languages():
    with pytest.warns(ClweWarning, match="3 texts"):
        summary = summarise(map(Record, TEXTS), LEXICON, by="lang")
    assert summary.table(examples=False)[1:] == [["en", "GENERAL", 1, 0, 0], ["fr", "GENERAL", 0, 1, 0]]
    assert (summary.records, summary.unread) == (5, {"pt": 1, "tr": 1, None: 1})


def test_summarise_fails_if_all_texts_are_skipped():
    with pytest.raises(ClweError, match="--from en --to pt"):
        summarise([Record(TEXTS[2])], LEXICON)


@pytest.mark.filterwarnings("ignore:.*the lexicon has no entries")
def test_unstated_lexicon_language_is_inferred(examples):
    records = [Record("Das ist nicht schön", lang="de")] * 3 + [Record("not splendid", lang="en")]
    labelled = label(records, "lexicon", lexicon=LEXICON["en"])
    assert [record.labels.get("sentiment") for record in labelled] == [None, None, None, "negative"]
    words = (examples.parent / "LICENSE").read_text(encoding="utf-8").lower().split()
    large_lexicon = read_lexicon(examples / "lexicon-en.tsv")["en"] | dict.fromkeys(words, 0.1) | {"das": 1}
    assert [bool(record.labels) for record in label(records, "lexicon", lexicon=large_lexicon)] == [False] * 3 + [True]


def test_pipes_use_each_doc_language():
    nlp = spacy.blank("xx")
    nlp.add_pipe("clwe_lexicon", config={"lexicon": LEXICON})
    nlp.add_pipe("clwe_aspects", config={"lexicon": LEXICON, "terms": {"kettle": ["kettle", "bouilloire"]}})
    docs = list(nlp.pipe(TEXTS))
    assert [doc._.predicted["lexicon"] for doc in docs] == ["positive", "negative", None, None, None]
    assert [[span.label_ for span in doc.spans["aspects"]] for doc in docs] == [["positive"], ["negative"], [], [], []]
    assert docs[2]._.polarity is None and not docs[2].cats


@pytest.mark.parametrize(
    "lang, word, affirmative, negated, contrasted",
    [
        ("ca", "bo", "És molt bo", "No és bo", "No és bo, però és bo"),
        ("da", "god", "Den er meget god", "Den er ikke god", "Ikke god, men god"),
        ("el", "καλό", "Είναι πολύ καλό", "Δεν είναι καλό", "Όχι καλό, αλλά καλό"),
        ("fi", "hyvä", "Se on todella hyvä", "Se ei ole hyvä", "Ei hyvä, mutta hyvä"),
        ("hr", "dobar", "Vrlo je dobar", "Nije dobar", "Nije dobar, ali dobar"),
        ("it", "buono", "È molto buono", "Non è buono", "Non buono, ma buono"),
        ("ja", "面白い", "この映画はとても面白い", "この映画は面白いとは思わない", "面白いとは思わないけど面白い"),
        ("ko", "추천", "이 영화를 정말 추천합니다", "이 영화를 추천하지 않아요", "추천하지 않아요 하지만 추천"),
        ("lt", "geras", "Labai geras", "Jis nėra geras", "Nėra geras, bet geras"),
        ("mk", "добар", "Многу е добар", "Не е добар", "Не е добар, но добар"),
        ("nb", "god", "Den er veldig god", "Den er ikke god", "Ikke god, men god"),
        ("nl", "bevalt", "Het bevalt me", "Het bevalt me niet", "Bevalt niet, maar bevalt"),
        ("pl", "dobry", "Jest bardzo dobry", "Nie jest dobry", "Nie dobry, ale dobry"),
        ("pt", "bom", "É muito bom", "Não é bom", "Não é bom, mas é bom"),
        ("ro", "bun", "Este foarte bun", "Nu este bun", "Nu e bun, dar e bun"),
        ("sl", "dober", "Zelo je dober", "Ni dober", "Ni dober, ampak dober"),
        ("sv", "bra", "Den är mycket bra", "Den är inte bra", "Inte bra, men bra"),
        ("zh", "好", "这家酒店很好", "这家酒店不好", "房间不好但是服务好"),
    ],
)
def test_shifters_apply_in_each_language(lang, word, affirmative, negated, contrasted):
    records = [Record(text, lang=lang) for text in (affirmative, negated, contrasted)]
    labelled = label(records, "lexicon", lexicon={word: 1}, margin=0)
    assert [record.labels.get("sentiment") for record in labelled] == ["positive", "negative", "positive"]


@pytest.mark.parametrize(
    "lang, entry, text",
    [
        ("ar", "رائع", "جميل ورائع"),
        ("ar", "أنيق", "الديكور الانيق"),
        ("he", "טעים", "זול וטעים"),
        ("hi", "ताज़ा", "खाना है ताजा"),
        ("sr", "dobra", "Храна је добра"),
        ("sr", "добра", "Hrana je dobra"),
        ("tr", "hızlı", "SERVİS HIZLI"),
        ("uk", "м'який", "Хліб мʼякий"),
    ],
)
def test_entry_matches_other_spellings_and_clitics(lang, entry, text):
    [record] = label([Record(text, lang=lang)], "lexicon", lexicon={entry: 1})
    assert record.labels["sentiment"] == "positive"
    assert record.meta["sentiment_lexicon_words"].startswith(text.split()[-1])


def test_listed_word_is_not_read_as_another_with_a_clitic():
    [record] = label([Record("سلام", lang="ar")], "lexicon", lexicon={"سلام": 1, "لام": -1})
    assert record.labels["sentiment"] == "positive"


def test_japanese_entry_matches_across_segments():
    records = [Record(text, lang="ja") for text in ("この鍋はとても洗いやすいです。", "この映画は面白くありません。")]
    labelled = label(records, "lexicon", lexicon={"洗いやすい": 1, "面白く": 1, "あり": 0.5})
    assert [record.labels.get("sentiment") for record in labelled] == ["positive", "negative"]


@pytest.mark.slow
def test_commands_import_neither_spacy_nor_torch(python, examples):
    program = """
        import sys
        from clwe_spacy.cli.main import main

        reviews, lexicon = sys.argv[1] + "/reviews.csv", sys.argv[1] + "/lexicon-en.tsv"
        seeds = ["--positive", "bon", "--negative", "mauvais"]
        open("a.txt", "w").write("bon et frais\\n" * 20 + "mauvais et fade\\n" * 20)
        for command in (
            ["lexicon", "carry", lexicon, "--to", "fr,de", "-o", "a.tsv"],
            ["lexicon", "grow", "--lang", "fr", *seeds, "-o", "b.tsv"],
            ["lexicon", "induce", "fr=a.txt", *seeds, "-o", "c.tsv"],
            ["lexicon", "evaluate", reviews, "--lexicon", "a.tsv"],
            ["label", reviews, "--lexicon", "a.tsv", "--task", "guess", "-o", "a.csv"],
            ["summarise", reviews, "--lexicon", "a.tsv", "--aspect", "book", "--aspects-lang", "en"],
        ):
            assert main(command) == 0
        print("imported:", sorted({"spacy", "torch"} & sys.modules.keys()))
    """
    assert python(program, examples).endswith("imported: []\n")
