import json
import pickle
import shutil
from importlib.metadata import entry_points

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin
from toys import spell

import clwe_spacy
from clwe_spacy import ClweError

PIPES = ["clwe_vectors", "clwe_topic", "clwe_sentiment", "clwe_humour"]
TEXTS = ["Un film ennuyeux, à éviter.", "Ce roman est magnifique, je le recommande.", "", "😂😂", "Très bon album !"]


def make_pipeline(lang, pipes=PIPES):
    nlp = spacy.blank(lang)
    for name in pipes:
        nlp.add_pipe(name)
    return nlp


def get_outputs(doc):
    cats = {key: round(value, 4) for key, value in doc.cats.items()}
    return [doc._.topic, doc._.sentiment, doc._.humour, cats, doc._.aligned_vector[:3].astype(float).round(4).tolist()]


@pytest.fixture(scope="module")
def french():
    return make_pipeline("fr")


def test_bundled_pipes_set_labels_and_cats(french):
    doc = french(TEXTS[0])
    assert (doc._.sentiment, doc._.topic) == ("negative", "dvd")
    assert type(doc.cats["sentiment:negative"]) is float and doc.cats["sentiment:negative"] > 0.9
    assert doc._.predicted == {"topic": "dvd", "sentiment": "negative", "humour": doc._.humour}
    assert sum(value for key, value in doc.cats.items() if key.startswith("topic:")) == pytest.approx(1)


@pytest.mark.parametrize("name", PIPES)
def test_pipe_gives_same_result_alone_and_with_others(french, name):
    doc, full_doc = make_pipeline("fr", [name])(TEXTS[1]), french(TEXTS[1])
    assert doc.cats.items() <= full_doc.cats.items() and bool(doc.cats) == (name != "clwe_vectors")
    assert (doc._.sentiment is None) == (name != "clwe_sentiment")
    np.testing.assert_array_equal(doc._.aligned_vector, full_doc._.aligned_vector)


def test_similarity_compares_across_languages(french):
    german, words = make_pipeline("de")("Der Hund schläft im Chat"), french("Le chien dort avec le chat")
    assert clwe_spacy.similarity(german[1], words[1]) > 0.6 > clwe_spacy.similarity(german[4], words[5])
    assert clwe_spacy.similarity(german[:3], words[:3]) > clwe_spacy.similarity(german[:3], french("une banque")) + 0.3


def test_aligned_vector_has_unit_length_or_is_zero(french):
    assert np.linalg.norm(french("Le chien dort avec le chat")._.aligned_vector) == pytest.approx(1)
    assert not french("xqzzy")[0]._.aligned_vector.any()


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "xqzzy wvvkq",
    ],
)
def test_classifiers_abstain_without_known_words(french, text):
    doc = french(text)
    assert doc._.sentiment is doc._.topic is doc._.humour is None
    assert doc.cats["sentiment:negative"] == pytest.approx(1 / 3, abs=0.1)
    assert doc._.coverage < 0.5 and french(TEXTS[0])._.coverage == 1


@pytest.mark.parametrize(
    ("text", "lang"),
    [("Dieser Film ist wirklich sehr schlecht.", "de"), ("This was the worst film that I have seen.", "en")],
)
def test_text_in_another_language_is_read_in_that_language(french, text, lang):
    doc = french(text)
    assert (doc._.language, doc._.sentiment) == (lang, "negative")


def test_topic_abstains_on_emoji_only_text(french):
    assert french("😂😂")._.topic is None


def test_user_extension_is_replaced_only_by_its_task_pipe():
    Doc.set_extension("topic", default="mine", force=True)
    doc = make_pipeline("fr", ["clwe_vectors", "clwe_sentiment"])(TEXTS[0])
    assert doc._.topic == "mine" and doc._.predicted["topic"] is None
    assert make_pipeline("fr", ["clwe_topic"])(TEXTS[0])._.topic == "dvd"


def test_classifier_accepts_million_character_text(french):
    assert french(("Un film ennuyeux, à éviter. " * 40_000)[:1_000_000])._.sentiment == "negative"


def test_explain_gives_largest_weight_to_opinion_word(french):
    doc = french("Ce film est  vraiment décevant.")
    weights = french.get_pipe("clwe_sentiment").explain(doc)
    assert len(weights) == len(doc) and doc[int(np.argmax(weights))].text == "décevant"


def test_token_vector_reflects_retokenization(french):
    doc = french("très bon film")
    before = doc[0]._.aligned_vector
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    assert before.any() and not doc[0]._.aligned_vector.any()


def test_outputs_survive_docbin_bytes_and_pickle(french):
    expected = [get_outputs(doc) for doc in french.pipe(TEXTS)]
    docbin_bytes = DocBin(docs=french.pipe(TEXTS)).to_bytes()
    assert [get_outputs(doc) for doc in DocBin().from_bytes(docbin_bytes).get_docs(spacy.blank("fr").vocab)] == expected
    for copy in (pickle.loads(pickle.dumps(french)), make_pipeline("fr").from_bytes(french.to_bytes())):
        assert [get_outputs(doc) for doc in copy.pipe(TEXTS)] == expected


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
@pytest.mark.slow
def test_saved_pipeline_runs_in_workers_despite_shadowing_modules(french, python, tmp_path, start_method):
    french.to_disk(tmp_path / "pipeline")
    for name in ("parsers", "labelling_rules"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('the user\\'s own module was imported')")
    program = f"""
        import json, multiprocessing, sys
        sys.modules["torch"] = None  # as in a plain install; spaCy would spend seconds importing it in each process
        import spacy
        if __name__ == "__main__":
            multiprocessing.set_start_method({start_method!r})
            nlp = spacy.load("pipeline")
            list(nlp.pipe({TEXTS!r} * 200))
            print(json.dumps([
                [d._.topic, d._.sentiment, d._.humour, {{k: round(v, 4) for k, v in d.cats.items()}},
                 d._.aligned_vector[:3].astype(float).round(4).tolist()]
                for d in nlp.pipe({TEXTS!r}, n_process=2, batch_size=2)
            ]))
    """
    assert json.loads(python(program)) == [get_outputs(french(text)) for text in TEXTS]


def test_to_disk_embeds_custom_models(toy_model, tmp_path):
    directory, nlp = shutil.copytree(toy_model, tmp_path / "model"), spacy.blank("fr")
    nlp.add_pipe("clwe_vectors", config={"space": str(directory / "space")})
    nlp.add_pipe("clwe_classifier", "first", config={"model": str(directory)})
    nlp.add_pipe("clwe_classifier", "second", config={"model": str(directory), "task": "again"})
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(directory)
    doc = spacy.load(tmp_path / "pipeline")(f"{spell('fr', 41)} {spell('fr', 42)}")
    assert doc._.predicted == {"mood": "glad", "again": "glad"} and doc._.aligned_vector.shape == (24,)


def test_pipes_preserve_other_annotations_and_vectors():
    nlp = spacy.blank("fr")
    nlp.vocab.set_vector("film", np.ones(4))
    nlp.add_pipe("sentencizer")
    before = nlp(TEXTS[0])
    for name in PIPES:
        nlp.add_pipe(name, first=True)
    nlp.initialize()
    after = nlp(TEXTS[0])
    assert after.vector.tolist() == before.vector.tolist() and after._.sentiment == "negative"
    assert after.to_array(["ORTH", "SENT_START"]).tolist() == before.to_array(["ORTH", "SENT_START"]).tolist()


def test_humour_pipe_uses_context_like_annotate(french, examples):
    records = list(clwe_spacy.label(examples / "duel" / "fr" / "appart.TextGrid"))
    expected = [record.scores["humour"]["humorous"] for record in clwe_spacy.annotate(records, "humour")]
    docs = french.pipe(clwe_spacy.to_docs(records, french, own_text=True))
    assert [doc.cats["humour:humorous"] for doc in docs] == pytest.approx(expected, abs=1e-5)
    assert french(records[5].own_text).cats["humour:humorous"] != pytest.approx(expected[5], abs=1e-4)


@pytest.mark.parametrize(
    ("lang", "name", "config", "message"),
    [
        ("et", "clwe_sentiment", {}, "clwe align et=VECTORS --extend"),
        ("et", "clwe_vectors", {}, "clwe align et=VECTORS --extend"),
        ("fr", "clwe_classifier", {}, "has no model"),
        ("fr", "clwe_sentiment", {"model": "topic"}, "this is a topic model"),
        ("fr", "clwe_topic", {"model": "absent"}, "absent: this is not a model"),
    ],
)
def test_invalid_config_error_names_remedy(lang, name, config, message):
    nlp = spacy.blank(lang)
    with pytest.raises(ClweError, match=message):
        nlp.add_pipe(name, config=config)
        nlp("ciao")


@pytest.mark.slow
def test_entry_points_import_only_factories(python):
    factory_points = [point for point in entry_points(group="spacy_factories") if point.name.startswith("clwe_")]
    assert all(spacy.blank("fr").has_factory(point.name) for point in factory_points) and len(factory_points) >= 5
    program = """
        import sys, clwe_spacy
        print("spacy" in sys.modules or "numpy" in sys.modules)
        import spacy
        spacy.blank("en")
        print(*sorted(name for name in sys.modules if name.startswith(("clwe", "parsers", "labelling"))))
    """
    assert python(program).split() == [
        "False",
        "clwe_spacy",
        "clwe_spacy.components",
        "clwe_spacy.components.factories",
    ]
