"""Each piece of advice from the rules and from `compare` is followed, and must give the right labels."""

import json
import re
import shlex
from functools import partial

import pytest

UNTIMED_DIALOGUE = "text,speaker,von,bis\nthe cat pays rent,A,0,2\n[laughs],B,2.2,3\n"


@pytest.fixture
def follow_label_advice(follow_advice):
    """Like `follow_advice` for `clwe label`, but the function returns the labels of `task`."""

    def run(*arguments, task="humour", **options):
        return [record["labels"].get(task) for record in follow_advice(*arguments, command="label", **options)]

    return run


@pytest.fixture
def follow_sentiment_advice(follow_label_advice):
    return partial(follow_label_advice, task="sentiment")


def test_timed_rules_run_with_the_advised_time_columns(follow_label_advice, write_file):
    pattern, template = "--start-column and --end-column", "--start-column von --end-column bis"
    labels = follow_label_advice(write_file(UNTIMED_DIALOGUE), pattern, "--rules", "timed", template=template)
    assert labels == ["humorous"]


@pytest.mark.parametrize("name", ["thesis", "elicited"])
def test_advised_rule_sets_need_no_times(follow_label_advice, write_file, name):
    assert follow_label_advice(write_file(UNTIMED_DIALOGUE), name, "--rules", "timed", template="--rules {}") == [
        "humorous"
    ]


@pytest.mark.parametrize("mark", ["[chwerthin]", "(hlakka)", "{gwenu mawr}", "<kk>", "GGG"])
def test_listed_mark_is_laughter_with_the_advised_option(follow_label_advice, write_file, mark):
    path = write_file(f"text,speaker\nthe cat pays rent,A\n{mark},B\n")
    assert follow_label_advice(path, r"laughter: (.*?) \(1\)", template="--laughter-mark '{}'") == ["humorous"]


def test_tier_is_laughter_with_the_advised_option(follow_label_advice, textgrid):
    path = textgrid({"Ann": [(1, 3, "the cat pays rent")], "Bob": [(8, 9, "so")], "Bob-x": [(3.1, 4, "L")]})
    arguments = "--speaker-tier", "Ann", "--speaker-tier", "Bob"
    assert follow_label_advice(path, "--laughter-tier", *arguments, template="{} Bob-x") == ["humorous", "non-humorous"]


def test_rule_labels_labelled_records_with_the_advised_task(follow_label_advice, write_file):
    path = write_file("text,stars,sentiment\nfine,5,negative\n")
    assert follow_label_advice(path, r"--task \w+", "--rules", "stars", task="guess") == ["positive"]


def test_rating_outside_the_scale_is_read_with_the_advised_scale(follow_sentiment_advice, write_file):
    labels = follow_sentiment_advice(write_file("text,stars\na,9\nb,3\n"), "--set .*", "--rules", "stars")
    assert labels == ["positive", "negative"]


def test_one_of_two_rating_columns_is_read_with_the_advised_setting(follow_sentiment_advice, write_file):
    path = write_file("text,Stars,score\na,5,1\n")
    assert follow_sentiment_advice(path, "--set .*", "--rules", "stars") == ["positive"]


def test_lexicon_rule_runs_with_the_advised_option(follow_sentiment_advice, write_file, examples):
    source, template = f"en={write_file('text\nboring\n')}", f"{{}} {examples / 'lexicon-en.tsv'}"
    assert follow_sentiment_advice(source, "--lexicon", "--rules", "lexicon", template=template) == ["negative"]


def test_lexicon_without_negative_scores_is_read_with_the_advised_neutral_point(follow_sentiment_advice, write_file):
    source, lexicon = f"en={write_file('text\ndull\nfine\n')}", write_file("dull\t0.1\nfine\t0.8\n", "lexicon.tsv")
    assert follow_sentiment_advice(source, r"--neutral-point \S+", "--lexicon", lexicon) == ["negative", "positive"]


def test_lexicon_with_a_column_for_each_language_is_read_with_the_advised_prefix(clwe, write_file):
    lexicon = write_file("French (fr),German (de),Positive,Negative\nnul,öde,0,1\nbon,gut,1,0\n", "lexicon.csv")
    arguments = "label", f"fr={write_file('text\nnul\n')}", "-o", "-", "--lexicon"
    prefix = re.search(r"(\w+=)FILE", clwe(*arguments, lexicon).err)[1]
    assert json.loads(clwe(*arguments, f"{prefix}{lexicon}").out)["labels"] == {"sentiment": "negative"}


def test_negation_applies_with_the_advised_shifters_file(clwe, write_file):
    lexicon = write_file("da\t2\ngwael\t-2\n", "lexicon.tsv")
    arguments = "label", f"cy={write_file('text\nddim da\n')}", "--lexicon", f"cy={lexicon}", "-o", "-"
    line, setting = re.search(r"Write (.*) in a TOML.*--set (\w+=)FILE", clwe(*arguments).err).groups()
    path = write_file(line.replace("WORD", "ddim"), "shifters.toml")
    assert json.loads(clwe(*arguments, "--set", f"{setting}{path}").out)["labels"] == {"sentiment": "negative"}


@pytest.mark.slow
def test_lexicon_of_another_language_is_carried_with_the_advised_command(clwe, write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file("boring\t-2\nexcellent\t3\n", "en.tsv")
    arguments = "label", f"fr={write_file('text\nun film ennuyeux\n')}", "-o", "-", "--lexicon"
    command = re.search(r"clwe (lexicon carry .*tsv)", clwe(*arguments, "en=en.tsv").err)[1]
    assert clwe(*shlex.split(command.replace("LEXICON", "en.tsv"))).code == 0
    assert json.loads(clwe(*arguments, "fr.tsv").out)["labels"] == {"sentiment": "negative"}


def test_conflicting_corrections_get_their_majority_from_the_advised_command(clwe, write_file):
    source = write_file("id,text\n1,fine\n")
    paths = [write_file(f"id,task,label,text\n1,mood,{label},fine\n", f"{n}.csv") for n, label in enumerate("aab")]
    options = [argument for path in paths for argument in ("--corrections", path)]
    assert "`clwe compare`" in clwe("label", source, "--rules", "none", *options, "-o", "-").err
    assert json.loads(clwe("compare", *paths, "-o", "-").out)["labels"] == {"mood": "a"}


def test_inspect_lists_the_marks_that_the_summary_omits(clwe, write_file):
    marks = [f"[door{letter}]" for letter in "abcdefghijklmnopqrstuvwxyz"]
    path = write_file("text,speaker,dialogue\n" + "".join(f"so {mark},A,1\n" for mark in marks))
    assert "and 6 more" in clwe("label", path, "-o", "-").err
    listing = clwe("inspect", path).out
    assert all(mark in listing for mark in marks)


def test_raters_tables_are_compared_with_the_advised_task(clwe, write_file):
    paths = [write_file("text,Urteil\ngut,ja\n", f"{name}.csv") for name in ("anna", "ben")]
    assert "--task" in clwe("compare", *paths).err
    assert json.loads(clwe("compare", *paths, "--task", "Urteil", "--json").out)["Urteil"]["agreement"] == 1


def test_open_labels_are_reviewed_with_the_advised_command(clwe, write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [write_file(f"text,label\nso so,{name}\n", f"{name}.csv") for name in ("good", "bad")]
    command = re.search(r"clwe (review .*)", clwe("compare", *paths, "-o", "our majority.csv").err)[1]
    assert clwe(*shlex.split(command)).code == 0
    assert "so so" in (tmp_path / "review.html").read_text()


@pytest.mark.parametrize("options", ["--task Urteil", "--task new --labels one,other", "--laughter-mark ggg"])
def test_unlabelled_records_are_reviewed_with_each_advised_option(clwe, write_file, tmp_path, options):
    arguments = (
        "review",
        write_file("text,speaker,Urteil\nthe cat pays rent,A,ja\nggg,B,nein\n"),
        "-o",
        tmp_path / "r.html",
    )
    assert options.split()[-2] in clwe(*arguments).err
    assert clwe(*arguments, *options.split()).code == 0
