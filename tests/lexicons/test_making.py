"""Carrying, growing and inducing lexicons."""

import math

import pytest

from clwe_spacy import (
    ClweError,
    Record,
    Space,
    carry_lexicon,
    evaluate_lexicon,
    grow_lexicon,
    induce_lexicon,
    read,
    read_lexicon,
)


def test_carry_translates_entries_with_their_signs(carried_lexicon):
    assert all(carried_lexicon["fr"][word] > 0 for word in ["excellent", "excellente", "drôle"])
    assert all(carried_lexicon["de"][word] < 0 for word in ["langweilig", "schlecht", "schlechte", "enttäuscht"])
    assert carried_lexicon["de"]["gut"] > 0
    assert carried_lexicon.origins["de"]["langweilig"] == "boring"
    assert not {"pas", "très", "dans", "table"} & carried_lexicon["fr"].keys()


def test_grow_gives_antonyms_opposite_signs():
    good, bad, splendid = Space().vectors(["good", "bad", "splendid"], "en")
    assert good @ bad > good @ splendid
    seeds = {"good": 1, "excellent": 1, "interesting": 1, "awful": -1, "boring": -1, "terrible": -1}
    scores = grow_lexicon(seeds, lang="en", size=300)["en"]
    assert scores.get("bad", -1) < 0 and scores["horrible"] < 0 < scores["great"]
    assert scores["unexceptional"] < 0 < scores["exceptional"]
    assert seeds.items() <= scores.items()


def test_grow_requires_seeds_of_both_signs():
    with pytest.raises(ClweError, match="a positive and a negative"):
        grow_lexicon({"good": 1}, lang="en")


@pytest.fixture
def records():
    texts = ["excellent crisp sound"] * 30 + ["poor tinny sound"] * 20 + ["tinny, not excellent sound"] * 10
    return [Record(text, lang="en") for text in [*texts, "a crisp morning"]]


def test_induce_matches_smoothed_pmi(records):
    scores = induce_lexicon(records, {"excellent": 1, "poor": -1}, phrases=False)["en"]
    assert scores.keys() == {"excellent", "crisp", "poor", "tinny"}
    smoothing = 2 / 160  # the positive texts hold 90 words, and the negative ones 70 that are not negated
    assert scores["crisp"] == pytest.approx(math.log2((30 / 90 + smoothing) / smoothing), abs=0.01)
    assert scores["tinny"] == pytest.approx(math.log2(smoothing / (30 / 70 + smoothing)), abs=0.01)


def test_induce_scores_bigrams_from_task_labels(records):
    for record in records:
        record.labels["verdict"] = "Positive" if "crisp" in record.text else "negative"
    assert induce_lexicon(records, task="verdict", phrases=True)["en"]["tinny sound"] < 0


def test_induce_requires_texts_of_both_classes(records):
    with pytest.raises(ClweError, match="both a positive and a negative"):
        induce_lexicon(records, {"excellent": 1, "absent": -1, "crisp": 9, "tinny": 9})


def test_carry_command_rejects_invalid_arguments(clwe, english_lexicon, tmp_path):
    output_path = tmp_path / "out.tsv"
    assert "--from" in clwe("lexicon", "carry", english_lexicon, "--to", "fr", "-o", output_path).err
    assert (
        "replace the input"
        in clwe("lexicon", "carry", f"en={english_lexicon}", "--to", "fr", "-o", english_lexicon).err
    )
    assert "clwe align et=" in clwe("lexicon", "carry", f"en={english_lexicon}", "--to", "et", "-o", output_path).err


def test_carry_command_writes_each_target_language(clwe, english_lexicon, tmp_path):
    output_path = tmp_path / "out.tsv"
    assert clwe("lexicon", "carry", f"en={english_lexicon}", "--to", "de,en", "-o", output_path).code == 0
    assert (
        read_lexicon(output_path)["de"]["schlecht"] < 0
        and read_lexicon(output_path)["en"] == read_lexicon(english_lexicon)["en"]
    )


SEED_OPTIONS = ("--positive", "gut,toll", "--negative", "schlecht,qqzzx")


def test_grow_command_warns_about_unknown_seeds(clwe, tmp_path):
    output_path = tmp_path / "out.tsv"
    assert "qqzzx" in clwe("lexicon", "grow", "--lang", "de", *SEED_OPTIONS, "--size", 20, "-o", output_path).err


def test_evaluate_command_scores_induced_lexicon(clwe, write_file, tmp_path):
    output_path = tmp_path / "out.tsv"
    texts = write_file("a.txt", "gut und frisch\n" * 20 + "schlecht und zäh\n" * 20)
    assert clwe("lexicon", "induce", f"de={texts}", *SEED_OPTIONS, "-o", output_path).code == 0
    table = write_file("a.csv", "text,sentiment\nfrisch,positive\nzäh,negative\nzäh,positive\nTisch,positive\n")
    assert "accuracy 0.500" in clwe("lexicon", "evaluate", f"de={table}", "--lexicon", output_path).out


@pytest.fixture(scope="module")
def afinn(data, bundled_space):
    directory = data / "afinn"
    return carry_lexicon(
        directory / "AFINN-en-165.txt", source="en", target="fr", space=bundled_space
    ), directory / "AFINN-fr-165.txt"


@pytest.mark.slow
def test_carried_afinn_matches_native_afinn_on_reviews(data, afinn):
    reviews = list(read(data / "cls-acl10-unprocessed.tar.gz", lang="fr", split="test"))[::8]
    (translated, translated_without_negation), (native, native_without_negation) = (
        [
            evaluate_lexicon(reviews, lexicon, settings={"negation": is_enabled})["texts"]["accuracy"]
            for is_enabled in (True, False)
        ]
        for lexicon in afinn
    )
    assert translated > native - 0.02 and translated > translated_without_negation and native > native_without_negation


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no text")
def test_aspect_scores_beat_baselines_on_semeval(data, afinn):
    scores = evaluate_lexicon(data / "semeval2016-absa" / "fr" / "test.xml", afinn[0])
    baselines = (scores["targets, by their whole text"], scores["targets"]["majority"])
    assert scores["targets"]["macro_f1"] > max(baseline["macro_f1"] for baseline in baselines)
