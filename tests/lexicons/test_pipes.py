"""`clwe_lexicon` and `clwe_aspects`."""

import json
import subprocess
import sys

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy import displacy
from spacy.tokens import Doc, DocBin, Span

from clwe_spacy import ClweError, Record, label, read, summarise, write

SCORES = {"good": 2, "super": 2, "bad": -2, "slow": -2}


def make_pipeline(lexicon=SCORES, lang="en", **aspects):
    nlp = spacy.blank(lang)
    nlp.add_pipe("clwe_lexicon", config={"lexicon": lexicon})
    nlp.add_pipe("clwe_aspects", config={"lexicon": lexicon, **aspects})
    return nlp


def describe_spans(doc, key):
    return [(span.text, span.label_, span.id_, span._.polarity) for span in doc.spans[key]]


@pytest.fixture(scope="module")
def nlp():
    return make_pipeline(terms={"food": ["pizza", "ice cream"], "service": "waiter"})


def test_lexicon_pipe_sets_spans_polarity_and_cats(nlp):
    doc = nlp("Not very good. Super!")
    assert describe_spans(doc, "lexicon") == [("Not very good", "negative", "", -1.5), ("Super", "positive", "", 1.0)]
    assert doc._.polarity == pytest.approx(-0.5 / 3.5, abs=1e-6)
    assert doc._.predicted == {"lexicon": "negative"} and doc._.sentiment is None
    assert doc.cats["lexicon:negative"] == pytest.approx(4 / 7, abs=1e-6)


def test_polarity_is_none_without_annotation(nlp):
    doc = nlp("Not very good. Super!")
    assert doc[:1]._.polarity is None and nlp.make_doc("good")._.polarity is None


def test_empty_doc_is_neutral(nlp):
    assert (nlp("")._.polarity, nlp("")._.predicted, describe_spans(nlp(""), "aspects")) == (0, {"lexicon": None}, [])


def test_aspect_score_divides_opinions_by_distance(nlp):
    doc = nlp("Good pizzas from a slow waiter. The ice cream came. The waiter came but it was bad.")
    assert describe_spans(doc, "aspects") == [
        ("pizzas", "positive", "food", 1 / 1 - 1.5 / 3),
        ("waiter", "negative", "service", pytest.approx(1 / 5 - 1.5 / 1)),
        ("ice cream", "neutral", "food", 0),
        ("waiter", "neutral", "service", 0),
    ]


@given(st.lists(st.sampled_from([*SCORES, "not", "very", "too", "but", ",", ".", "if", "pizza", "a", "\n"])))
def test_lexicon_pipe_gives_ordered_spans_and_rule_score(nlp, words):
    doc = nlp(" ".join(words))
    opinion_spans = list(doc.spans["lexicon"])
    assert (
        all(a.end <= b.start for a, b in zip(opinion_spans, opinion_spans[1:], strict=False))
        and -1 < doc._.polarity < 1
    )
    [record] = label([Record(doc.text, lang="en")], "lexicon", lexicon=SCORES, neutral=True)
    assert record.meta["sentiment_lexicon_score"] == doc._.polarity


def test_aspect_pipe_translates_terms():
    nlp = make_pipeline({"bon": 1, "cher": -1}, "fr", terms=["wine", "price"], terms_lang="en")
    doc = nlp("Un bon vin, un prix cher.")
    assert [(span.text, span.id_, span.label_) for span in doc.spans["aspects"]] == [
        ("vin", "wine", "positive"),
        ("prix", "price", "negative"),
    ]


def test_aspect_pipe_uses_tagged_and_learned_nouns():
    nlp = make_pipeline()

    def make_tagged_doc(*nouns):
        words = [word for noun in nouns for word in ("good", noun)]
        lemmas = [word.rstrip("s") for word in words]
        return nlp(Doc(nlp.vocab, words, pos=["ADJ", "NOUN"] * len(nouns), lemmas=lemmas))

    docs = [make_tagged_doc("rooms", "view"), make_tagged_doc("room"), make_tagged_doc("lift", "lift", "lift")]
    assert [span.id_ for span in docs[0].spans["aspects"]] == ["room", "view"]
    with pytest.raises(ClweError, match="no tagger"):
        nlp("good room")
    nlp.get_pipe("clwe_aspects").learn_terms(docs, count=1)
    assert describe_spans(nlp("good view. bad rooms"), "aspects") == [("rooms", "negative", "room", -1.5)]


def test_aspect_pipe_scores_existing_span_group():
    nlp = make_pipeline(targets="mine")
    doc = nlp.make_doc("bad room")
    doc.spans["mine"] = [Span(doc, 1, 2, "ROOM")]
    assert describe_spans(nlp(doc), "aspects") == [("room", "negative", "ROOM", -1.5)]


def test_lexicon_pipe_rejects_built_in_task():
    with pytest.raises(ClweError, match="overwrite each other"):
        spacy.blank("en").add_pipe("clwe_lexicon", config={"lexicon": SCORES, "task": "sentiment"})


def test_missing_lexicon_file_fails_at_first_use():
    with pytest.raises(ClweError, match="gone.tsv: there is no such file"):
        make_pipeline("gone.tsv", terms=["a"])("text")


def test_from_bytes_replaces_lexicon_and_terms(nlp):
    other = make_pipeline({"good": -1}, terms=["wine"])
    other("good wine")
    doc = other.from_bytes(nlp.to_bytes())("good pizza")
    assert describe_spans(doc, "aspects") == [("pizza", "positive", "food", 1)]


def test_polarities_survive_json(nlp):
    first = nlp("Not good pizza.")
    copy = Doc(spacy.blank("en").vocab).from_json(json.loads(json.dumps(first.to_json())))
    assert (copy._.polarity, copy._.predicted) == (-0.6, {"lexicon": "negative"})
    assert [span._.polarity for key in ("lexicon", "aspects") for span in copy.spans[key]] == [-1.5, -1.5]


def test_polarities_survive_from_docs(nlp):
    joined = Doc.from_docs([nlp("Not good pizza."), nlp("Super waiter!")])
    assert describe_spans(joined, "aspects") == [
        ("pizza", "negative", "food", -1.5),
        ("waiter", "positive", "service", 1),
    ]
    assert joined._.polarity == nlp(joined.text)._.polarity


@pytest.mark.parametrize("names", [["a.jsonl"], ["a.csv"], ["a.spacy", "b.jsonl"]])
def test_write_includes_polarities(nlp, tmp_path, names):
    items = nlp.pipe(["Not good pizza."])
    for path in (tmp_path / name for name in names):
        DocBin(docs=items).to_disk(path) if path.suffix == ".spacy" else write(items, path)  # as `spacy apply` does
        items = list(read(path))
    [record] = items
    assert (float(record.meta["polarity"]), record.predicted) == (-0.6, {"lexicon": "negative"})
    assert summarise(items, task="lexicon").table(examples=False)[1:] == [["GENERAL", 0, 1, 0], ["food", 0, 1, 0]]


def test_score_ignores_pipeline_tokenization(nlp):
    doc = nlp(Doc(nlp.vocab, ["A not very good pizza", "."], [False, False]))
    assert describe_spans(doc, "aspects") == [("A not very good pizza", "negative", "food", -1.5)]
    assert doc._.polarity == -0.6


def test_user_polarity_extension_is_preserved():
    Doc.set_extension("polarity", default="mine", force=True)
    try:
        doc = make_pipeline(terms=["a"])("good")
        assert (doc._.polarity, doc._.clwe_polarity) == ("mine", 0.5)
    finally:
        Doc.remove_extension("polarity")
        make_pipeline(terms=["a"])


def test_sourced_pipe_uses_new_pipeline_language(tmp_path):
    make_pipeline({"en": {"good": 1}, "de": {"gut": 1}}, terms=["Pizza"]).to_disk(tmp_path)
    source_nlp, german = spacy.load(tmp_path), spacy.blank("de")
    for name in source_nlp.pipe_names:
        german.add_pipe(name, source=source_nlp)
    doc = german("Die Pizza ist nicht gut")
    assert (doc._.polarity, doc.spans["aspects"][0].label_) == (-0.6, "negative")
    assert source_nlp("good")._.polarity == 0.5


def test_format_1_pipeline_loads(cases):
    doc = spacy.load(cases / "lexicon-pipeline-format-1", exclude=["tokenizer", "vocab"])("Le vin n'est pas bon.")
    assert doc._.polarity == -0.6
    assert describe_spans(doc, "aspects") == [("vin", "negative", "wine", pytest.approx(-1.5 / 4))]


WORKER_SCRIPT = """
import multiprocessing, sys
sys.modules["torch"] = None  # as in a plain install; spaCy would spend seconds importing it in each process
import spacy
from spacy.tokens import DocBin

def describe_docs(docs):
    return [(d._.polarity, d._.predicted, d.cats, [(s.text, s.label_, s.id_, s._.polarity)
             for key in ("lexicon", "aspects") for s in d.spans[key]]) for d in docs]

if __name__ == "__main__":
    nlp, texts = spacy.load("saved"), ["The pizza is not good", "", "a waste of time"]
    expected = describe_docs(nlp.pipe(texts))
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        multiprocessing.set_start_method(method, force=True)
        assert describe_docs(nlp.pipe(texts, n_process=2, batch_size=1)) == expected
    data = DocBin(docs=nlp.pipe(texts)).to_bytes()
    assert describe_docs(DocBin().from_bytes(data).get_docs(spacy.blank("en").vocab)) == expected
    print(expected[0][3], expected[2][1])
"""


def run_script(script, directory):
    return subprocess.run([sys.executable, script], cwd=directory, capture_output=True, text=True, timeout=120)


@pytest.mark.slow
def test_saved_pipeline_runs_in_workers_without_source_files(english_lexicon, write_file, tmp_path):
    terms = write_file("terms.csv", "pizza;food\n")
    make_pipeline(str(english_lexicon), terms=str(terms)).to_disk(tmp_path / "saved")
    english_lexicon.unlink(), terms.unlink()
    result = run_script(write_file("script.py", WORKER_SCRIPT), tmp_path)
    expected = "[('not good', 'negative', '', -1.5), ('pizza', 'negative', 'food', -0.5)] {'lexicon': 'negative'}"
    assert result.stdout.strip() == expected, result.stderr


@pytest.mark.slow
def test_shadowing_module_error_names_file(write_file, tmp_path):
    write_file("labelling_rules.py", "")
    script = "import spacy\nnlp = spacy.blank('en')\nfor name in 'clwe_lexicon', 'clwe_aspects':\n"
    script += "    try: nlp.add_pipe(name)\n    except ValueError as error: print(error)\n"
    assert run_script(write_file("script.py", script), tmp_path).stdout.count("labelling_rules.py: this shadows") == 2


def test_displacy_prints_no_internal_values(nlp):
    doc = nlp("Not good pizza.")
    assert {span.kb_id_ for key in ("lexicon", "aspects") for span in doc.spans[key]} == {""}
    assert "-1.5" not in displacy.render(doc, style="span", options={"spans_key": "aspects"}, jupyter=False)


def test_from_docs_keeps_polarities_of_identical_parts(nlp):
    joined = Doc.from_docs(list(nlp.pipe(["Good pizza.", "Good pizza.", "Bad pizza."])))
    assert [span._.polarity for span in joined.spans["aspects"]] == [1, 1, -1.5]


def test_two_lexicon_pipes_keep_separate_span_polarities():
    nlp = spacy.blank("en")
    nlp.add_pipe("clwe_lexicon", config={"lexicon": {"good": 1}})
    nlp.add_pipe("clwe_lexicon", "second", config={"lexicon": {"good": 1, "great": 3}, "task": "second"})
    doc = nlp("good")
    assert [doc.spans[key][0]._.polarity for key in ("lexicon", "second")] == [1, 0.5]
