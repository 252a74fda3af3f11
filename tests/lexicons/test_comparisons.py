"""Comparative opinions: the pipe, and their counts."""

import csv
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from clwe_spacy import ClweError, ClweWarning, Record, read, summarise, write

BRANDS = ["Canon", "Nikon"]
MIXED_TEXTS = [
    "Die Canon ist viel besser als die Nikon.",
    "Minu arvates on Canon palju parem kui Nikon ja ma soovitan seda kõigile.",
]


def make_pipeline(lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("clwe_comparisons", config=config)
    return nlp


def get_preferences(doc):
    return [(comparison["preferred"], comparison["other"]) for comparison in doc._.comparisons]


@pytest.fixture(scope="module")
def nlp():
    return make_pipeline(terms=["Python", "Java", "Perl"])


def test_pipe_sets_comparison_sentence_spans(nlp):
    doc = nlp("I know Python and Java. Java is slower than Python! Perl is old. Python is better.")
    assert [(span.text, span.label_, span.id_) for span in doc.spans["comparisons"]] == [
        ("Java is slower than Python!", "worse", "Python")
    ]


def test_pipe_compares_with_each_listed_alternative(nlp):
    assert get_preferences(nlp("Python is easier than Java or Perl")) == [("Python", "Java"), ("Python", "Perl")]


def test_pipe_needs_two_distinct_entities(nlp):
    assert [get_preferences(nlp(text)) for text in ("", "Python", "Python is better than Python")] == [[]] * 3


def test_comparisons_are_independent_of_batch(nlp):
    texts = ["Perl is worse than Java.", "", "In my view, and after all these years, Python is far nicer than Perl."]
    assert [doc._.comparisons for doc in nlp.pipe(texts)] == [nlp(text)._.comparisons for text in texts]


def test_comparisons_survive_serialization(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    doc, vocab = spacy.load(tmp_path)("Python is better than Java."), spacy.blank("en").vocab
    copies = [Doc(vocab).from_json(doc.to_json()), Doc.from_docs([doc]), *DocBin(docs=[doc]).get_docs(vocab)]
    assert [get_preferences(copy) for copy in copies] == [[("Python", "Java")]] * 3
    write([doc], tmp_path / "out.jsonl")
    assert next(read(tmp_path / "out.jsonl")).meta["comparisons"] == doc._.comparisons


def test_targets_default_to_entities():
    nlp = make_pipeline()
    with pytest.raises(ClweError, match="no pipe has set doc.ents"):
        nlp("Rome is nicer than Milan.")
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "GPE", "pattern": p} for p in ("Rome", "Milan")])
    assert get_preferences(nlp("Rome is nicer than Milan.")) == [("Rome", "Milan")]


def test_pipe_translates_terms():
    nlp = make_pipeline("fr", terms=["wine", "beer"], terms_lang="en")
    assert get_preferences(nlp("La bière est moins bonne que le vin.")) == [("wine", "beer")]


def test_pipe_skips_unsupported_languages():
    assert list(map(get_preferences, make_pipeline("xx", terms=BRANDS).pipe(MIXED_TEXTS))) == [[("Canon", "Nikon")], []]


def test_summarise_counts_texts_in_unsupported_languages():
    with pytest.warns(ClweWarning, match=r"the space lacks \(1 et\)"):
        assert summarise(map(Record, MIXED_TEXTS), aspects=BRANDS, comparisons=True).unread == {"et": 1}


def test_network_finds_preferences_in_all_languages():
    with (Path(__file__).parents[1] / "data" / "comparisons.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    records = [Record(row["text"], str(index), row["lang"]) for index, row in enumerate(rows)]
    groups = summarise(records, aspects=BRANDS, comparisons=True, by="id").table(examples=False)[1:]
    predictions_by_id = {int(row[0]): "Canon" if row[3] else "Nikon" for row in groups}
    errors = [row["text"] for index, row in enumerate(rows) if predictions_by_id.get(index, "") != row["preferred"]]
    assert len(errors) <= 0.2 * len(rows), errors


def test_summarise_command_counts_comparisons_and_opinions(clwe, english_lexicon, write_file, tmp_path):
    lines = ["Canon is better than Nikon.", "Nikon is worse than Canon.", "Nikon beats Canon.", "A good Canon."]
    arguments = ("summarise", "en=" + str(write_file("a.txt", "\n".join(lines))), "--comparisons")
    assert "--aspect" in clwe(*arguments).err
    arguments += ("--aspect", "Canon", "--aspect", "Nikon")
    assert clwe(*arguments).out.splitlines()[1].split() == ["Canon", "Nikon", "2", "1", "0"]
    assert clwe(*arguments, "--lexicon", english_lexicon, "-o", tmp_path / "out.csv").code == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row[:3] for row in rows[:3]] == [
        ["aspect", "compared with", "positive"],
        ["GENERAL", "", "1"],
        ["Canon", "", "1"],
    ]
    assert rows[-1][:5] + rows[-1][6:7] == ["Canon", "Nikon", "2", "1", "0", "Nikon beats Canon."]


@pytest.mark.slow
def test_network_reaches_published_f1_on_compsent(data):
    from sklearn.metrics import f1_score

    with (data / "compsent" / "test.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    nlp, docs = make_pipeline(targets="named"), []
    for row in rows:
        doc, text = nlp.make_doc(row["text"]), row["text"].lower()
        starts = {name: text.find(row[name].lower()) for name in ("first", "second")}
        doc.spans["named"] = [
            doc.char_span(start, start + len(row[name]), span_id=name, alignment_mode="expand")
            for name, start in starts.items()
        ]
        docs.append(doc)
    labels = {(): "NONE", (("first", "second"),): "BETTER", (("second", "first"),): "WORSE"}
    predictions = [labels[tuple(get_preferences(doc))] for doc in nlp.pipe(docs)]
    assert f1_score([row["label"] for row in rows], predictions, average="weighted") >= 0.85
