"""The rule sets `lexicon`, `stars`, `emoticons`, `emoji`, `hashtags` and `cues`."""

import pytest

from clwe_spacy import ClweError, ClweWarning, Record, label, read

pytestmark = pytest.mark.filterwarnings("ignore:the rules .* fired on no record")

WORDS = {
    "en": {"good": 2, "bad": -2, "like": 2},
    "de": {"gut": 2, "schlecht": -2, "gefällt": 2},
    "fr": {"bon": 2, "mauvais": -2, "aime": 2, "chef-d'œuvre": 2},
    "es": {"bueno": 2, "malo": -2, "gusta": 2},
}


def label_text(text, rules, lang="en", meta=None, **parameters):
    return next(label([Record(text, "1", lang, meta=meta or {})], rules, parameters=parameters))


@pytest.mark.parametrize(
    "lang, text, expected",
    [
        ("en", "It isn’t very GOOD", "negative"),
        ("en", "Not bad", "positive"),
        ("en", "Not long. Good, though", "positive"),
        ("en", "Not only good", "positive"),
        ("en", "The plot is bad but the cast is good", "positive"),
        ("en", "The plot is good but the cast is bad", "negative"),
        ("en", "It would be good", None),
        ("de", "Das gefällt mir nicht", "negative"),
        ("de", "Gar nicht schlecht", "positive"),
        ("de", "Schlecht verpackt, aber sehr gut", "positive"),
        ("fr", "Ce n'est pas bon", "negative"),
        ("fr", "Je n’aime pas", "negative"),
        ("fr", "J'aime pas", "negative"),
        ("fr", "J'aime pas ce film", "negative"),
        ("fr", "Chef-d’oeuvre", "positive"),
        ("fr", "Un chef-d’oeuvre", "positive"),
        ("fr", "Ce n'est pas mauvais", "positive"),
        ("es", "No me gusta", "negative"),
        ("es", "Malo, pero muy bueno", "positive"),
    ],
)
def test_lexicon_rule_applies_shifters(lang, text, expected):
    assert label_text(text, "lexicon", lang, lexicon=WORDS[lang], margin=0).labels.get("sentiment") == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("no more exams :)", "positive"),
        ("not in my size :(((", "negative"),
        ("never again 👎🏽", "negative"),
        ("nothing left :-S", "negative"),
        ("if only :)", "positive"),
        ("not :( good", None),
        *((f"I don{mark}t like it", "negative") for mark in "'’`´\x92"),
    ],
)
def test_negation_skips_emoticons_and_accepts_any_apostrophe(text, expected):
    lexicon = {"like": 2, "good": 2, ":)": 2, ":(": -2, "👎": -2, ":-S": -2}
    assert label_text(text, "lexicon", lexicon=lexicon).labels.get("sentiment") == expected


def test_lexicon_rule_stores_score_and_words(english_lexicon):
    record = label_text("Super good, a waste of time", "lexicon", lexicon=english_lexicon, neutral=True)
    assert record.meta["sentiment_lexicon_words"] == "Super good (+1.8), waste of time (-1.5)"
    assert record.meta["sentiment_lexicon_score"] == pytest.approx(0.25 / 4.25, abs=1e-6)
    assert record.rules == {"sentiment": "lexicon:neutral"}


def test_negation_setting_disables_negators(english_lexicon):
    assert label_text("not good", "lexicon", lexicon=english_lexicon, negation=False).labels == {
        "sentiment": "positive"
    }


def test_shifters_file_adds_language(write_file):
    with pytest.warns(ClweWarning, match="no negators are listed for 'cy'"):
        assert label_text("dim yn dda", "lexicon", "cy", lexicon={"dda": 1}).labels["sentiment"] == "positive"
    shifters_path = write_file("cy.toml", '[cy]\nnegators = "dim, ddim"\n')
    assert (
        label_text("dim yn dda", "lexicon", "cy", lexicon={"dda": 1}, shifters=shifters_path).labels["sentiment"]
        == "negative"
    )


def test_shifters_file_rejects_unknown_list(write_file):
    with pytest.raises(ClweError, match="negator = "):
        label_text("a", "lexicon", lexicon={"a": 1}, shifters=write_file("bad.toml", '[en]\nnegator = "x"'))


def test_label_command_applies_lexicon(clwe, write_file, english_lexicon, tmp_path):
    texts, output_path = write_file("a.txt", "good\nbad\nchair\n"), tmp_path / "out.csv"
    assert clwe("label", f"en={texts}", "--lexicon", english_lexicon, "-o", output_path).code == 0
    assert [r.labels.get("sentiment") for r in read(output_path)] == ["positive", "negative", None]


def test_label_command_rejects_invalid_lexicon_arguments(clwe, write_file, english_lexicon, examples, tmp_path):
    texts, output_path = write_file("a.txt", "good\n"), tmp_path / "out.csv"
    assert "replace the input" in clwe("label", f"en={texts}", "--lexicon", english_lexicon, "-o", english_lexicon).err
    assert "no lexicon" in clwe("label", texts, "--rules", "lexicon", "-o", output_path).err
    reviews = ("label", examples / "reviews.csv", "--lexicon", english_lexicon, "-o", output_path)
    assert "--task guess" in clwe(*reviews, "--lang", "fr").err


@pytest.mark.parametrize(
    "cell, parameters, expected",
    [
        (2, {}, "negative"),
        ("3", {}, None),
        ("3", {"neutral": True}, "neutral"),
        ("4,0 von 5 Sternen", {}, "positive"),
        ("★★☆☆☆", {}, "negative"),
        ("4/10", {}, "negative"),
        ("15/20", {}, "positive"),
        ("0/10", {}, "negative"),
        (4.0, {"scale": [1, 10]}, "negative"),
        ("80 %", {"scale": [0, 100]}, "positive"),
        ("1", {"scale": [6, 1]}, "positive"),
        ("-2", {"scale": [-2, 2]}, "negative"),
        (None, {}, None),
    ],
)
def test_stars_rule_parses_rating_formats(cell, parameters, expected):
    assert label_text("text", "stars", meta={"Rating": cell}, **parameters).labels.get("sentiment") == expected


@pytest.mark.parametrize("meta", [{"rating": 7}, {"rating": "fine"}, {"rating": 4, "stars": 2}])
def test_stars_rule_rejects_invalid_or_ambiguous_ratings(meta):
    with pytest.raises(ClweError, match="--set"):
        label_text("text", "stars", meta=meta)


def test_stars_rule_removes_inline_ratings():
    record = label_text("Five stars for 3 of 5 discs on 1/5/2020: 9/10 ★★★★★", "stars", meta={"rating": 5})
    assert record.own_text == "for 3 of 5 discs on 1/5/2020:"
    record = label_text("Bof, 2 étoiles sur le fond", "stars", column="text")
    assert (record.labels, record.own_text) == ({"sentiment": "negative"}, "Bof, sur le fond")


@pytest.mark.parametrize(
    "rules, text, expected, expected_text",
    [
        ("emoticons", "back home:-))) at last :D", "positive", "back home at last"),
        ("emoticons", "rain :/ see https://a.org/x", "negative", "rain see https://a.org/x"),
        ("emoticons", "RE:Dinner (at 8:) https://a.org box(XDR)", None, None),
        ("emoticons", "yes :) no :(", None, None),
        ("emoji", "merci👍🏽❤️ à 🐈", "positive", "merci à 🐈"),
        ("hashtags", "Zug weg #FAIL #failure #Bahn", "negative", "Zug weg #failure #Bahn"),
        ("cues", "sun 😀 :) #happy", "positive", "sun"),
        ("cues", "sun 😀 #fail", None, None),
    ],
)
def test_cue_rules_label_and_remove_cues(rules, text, expected, expected_text):
    record = label_text(text, rules)
    assert (record.labels.get("sentiment"), record.text, record.own_text) == (expected, text, expected_text or text)


def test_relabelling_restores_cues_and_keeps_edits():
    tags = {"joy": ["#yay"], "anger": "grr"}
    first = list(label([Record("won :) #yay", "1")], "emoticons"))
    relabelled = list(label(first, "hashtags", task="emotion", hashtags=tags))
    assert (relabelled[0].labels, relabelled[0].own_text) == ({"sentiment": "positive", "emotion": "joy"}, "won")
    assert list(label(relabelled, "emoticons"))[0].own_text == "won"
    assert list(label(relabelled, "emoji"))[0].own_text == "won :)"
    assert list(label(first, "emoji")) == [Record("won :) #yay", "1")]
    first[0].labels["sentiment"] = "negative"
    edited = list(label(first, "emoji"))[0]
    assert (edited.labels, edited.rules) == ({"sentiment": "negative"}, {"sentiment": "correction"})


def test_model_trained_on_cue_labels_ignores_cues(clwe, write_file, tmp_path):
    lines = [f"{word} {noun} {cue}" for word, cue in [("super", ":)"), ("nul", ":(")] for noun in NOUNS]
    output_path, model = tmp_path / "out.csv", tmp_path / "model"
    clwe("label", f"fr={write_file('a.txt', chr(10).join(lines))}", "--rules", "emoticons", "-o", output_path)
    assert not any(":" in record.own_text for record in read(output_path))
    assert clwe("train", output_path, "--task", "sentiment", "--architecture", "logistic", "-o", model).code == 0
    clwe("annotate", f"fr={write_file('b.txt', 'super hôtel :(')}", "--model", model, "--workers", 1, "-o", output_path)
    assert next(read(output_path)).predicted == {"sentiment": "positive"}


NOUNS = ["film", "livre", "disque", "repas", "concert", "voyage", "match", "jeu", "roman", "album"]


@pytest.mark.parametrize("cell", ["４．５", "4.5E+00"])
def test_stars_rule_parses_spreadsheet_numbers(cell):
    assert next(label([Record("a", meta={"stars": cell})], "stars")).labels == {"sentiment": "positive"}


@pytest.mark.parametrize(("cue", "text"), [("ge\u0301nial", "#génial"), ("génial", "#ge\u0301nial")])
def test_cue_matches_composed_and_decomposed_accents(cue, text):
    (record,) = label([Record(f"oui {text}")], "hashtags", hashtags={"joy": cue})
    assert (record.labels, record.own_text) == ({"sentiment": "joy"}, "oui")
