import csv
import json
from collections import Counter
from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from clwe_spacy import ClweError, Record, compare, label, read, write
from clwe_spacy.analysis.agreement import compute_cohen_kappa, compute_krippendorff_alpha

LINES = ["the dog pays rent", "when is it due", "he signs with a paw", "on Monday"]
YES, NO = "humorous", "non-humorous"


def make_reviews(count):
    return [Record(f"Text {n}", str(n), labels={"mood": "rare" if n % 10 == 0 else "common"}) for n in range(count)]


def make_tier(cells, shift=0.0):
    return [(1 + 2 * n + shift, 2.5 + 2 * n + shift, cell) for n, cell in enumerate(cells)]


def test_compare_command_matches_reference_kappa(clwe, examples, tmp_path):
    thesis, elicited = (list(label(examples / "duel", rules)) for rules in ("thesis", "elicited"))
    other = {record.id: record.labels["humour"] for record in elicited}
    pairs = [(record.labels["humour"], other[record.id]) for record in thesis]
    write(thesis, tmp_path / "a.csv")
    write(elicited, tmp_path / "b.jsonl")
    result = json.loads(clwe("compare", tmp_path / "a.csv", tmp_path / "b.jsonl", "--json").out)["humour"]
    assert result["kappa"] == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert result["agreement"] == pytest.approx(sum(a == b for a, b in pairs) / len(pairs))
    assert len(result["differences"]) == sum(a != b for a, b in pairs) > 0 and result["only_in_b"] == 4
    assert result["differences"][0]["id"] in clwe("compare", tmp_path / "a.csv", tmp_path / "b.jsonl").out


def test_compare_requires_equal_text_for_equal_id():
    a, b = make_reviews(3)[1:], make_reviews(3)[1:]
    b[0].text = "another"
    result = compare(a, b)["mood"]
    assert (result.compared, result.other_text, result.kappa) == (1, 1, None)
    with pytest.raises(ClweError, match="no record has the same id"):
        compare(a[:1], b)


def compute_reference_alpha(units, distance):
    """Compute alpha by its definition: the mean distance within units, relative to that among all labels."""
    units = [unit for unit in units if len(unit) > 1]
    labels = [item for unit in units for item in unit]
    within = sum(distance(a, b) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2)) / len(labels)
    among = sum(distance(a, b) for a, b in permutations(labels, 2)) / (len(labels) * (len(labels) - 1))
    return 1 - within / among


@given(st.lists(st.lists(st.integers(1, 4), max_size=4), max_size=8))
def test_alpha_follows_its_definition(units):
    units = [*units, [1, 2]]
    assert compute_krippendorff_alpha(units) == pytest.approx(compute_reference_alpha(units, lambda a, b: a != b))
    assert compute_krippendorff_alpha(units, interval=True) == pytest.approx(
        compute_reference_alpha(units, lambda a, b: (a - b) ** 2)
    )


@pytest.fixture
def raters(textgrid):
    """One TextGrid per rater, item with slightly different boundaries; and the raters' labels."""
    votes = {"anna": [YES, NO, YES, NO], "ben": [YES, NO, NO, YES], "chris": ["Humorous", YES, NO, ""]}
    paths = [
        textgrid({"A": make_tier(LINES, 0.02 * n), "humour": make_tier(cells, 0.03 * n)}, f"{name}.TextGrid")
        for n, (name, cells) in enumerate(votes.items())
    ]
    return paths, [[cell.lower() for cell in cells] for cells in votes.values()]


def test_three_raters_match_despite_shifted_boundaries(clwe, raters, tmp_path):
    paths, votes = raters
    result = clwe("compare", *paths, "--json", "-o", tmp_path / "majority.jsonl")
    comparison = json.loads(result.out)["humour"]
    assert (comparison["raters"], comparison["compared"], comparison["open"]) == (["anna", "ben", "chris"], 4, 1)
    units = [list(filter(None, unit)) for unit in zip(*votes, strict=True)]
    assert comparison["krippendorff_alpha"] == pytest.approx(compute_reference_alpha(units, lambda a, b: a != b))
    for pair, (one, other) in zip(comparison["pairs"], combinations(votes, 2), strict=True):
        both = [labels for labels in zip(one, other, strict=True) if all(labels)]
        assert pair["kappa"] == pytest.approx(cohen_kappa_score(*zip(*both, strict=True)))
    assert [difference["text"] for difference in comparison["differences"]] == LINES[1:]

    majority = list(read(tmp_path / "majority.jsonl"))
    assert [record.labels.get("humour") for record in majority] == [YES, NO, NO, None]
    assert majority[3].raters == {"humour": {"anna": NO, "ben": YES}} and "left open" in result.err
    assert clwe("review", tmp_path / "majority.jsonl", "-o", tmp_path / "review.html").code == 0
    assert compare(tmp_path / "majority.jsonl")["humour"].krippendorff_alpha == comparison["krippendorff_alpha"]


def test_label_tier_matches_without_transcript(textgrid):
    transcript = textgrid({"A": make_tier(LINES), "funny": make_tier("yyny")}, "whole.TextGrid")
    tier_only = textgrid({"funny": make_tier("ynny", 0.1)}, "alone.TextGrid")
    for comparison in (
        compare(tier_only, transcript, task="funny")["funny"],
        compare(tier_only, transcript, label_tiers="funny")["label"],
    ):
        assert (comparison.compared, [item.record.text for item in comparison.differences]) == (4, [LINES[1]])


def test_label_tiers_of_one_file_are_separate_raters(textgrid):
    tiers = {
        "A": make_tier(LINES[:2]),
        "B": make_tier(LINES[2:], 0.5),
        "A-humor-anna": make_tier("yn"),
        "A-humor-ben": make_tier("yy"),
    }
    comparison = compare(textgrid(tiers))["humour"]
    assert (comparison.raters, comparison.compared) == (["anna", "ben"], 2)
    assert [item.record.text for item in comparison.differences] == [LINES[1]]


def test_differently_named_dialogues_match_by_text(textgrid, tmp_path):
    for rater, cells in (("anna", [YES, NO]), ("ben", [YES, YES])):
        for name, lines in (("x", LINES[:2]), ("y", LINES[2:])):
            textgrid({"A": make_tier(lines), "B": [], "humour": make_tier(cells)}, f"{rater}/{name}_{rater}.TextGrid")
    comparison = compare(tmp_path / "anna", tmp_path / "ben")["humour"]
    assert (comparison.compared, [item.record.text for item in comparison.differences]) == (4, LINES[1::2])


def test_different_texts_at_same_time_do_not_match(textgrid):
    one = textgrid({"A": make_tier(LINES[:2]), "humour": make_tier([YES, NO])}, "one.TextGrid")
    other = textgrid(
        {"A": make_tier(["the dog pays the rent", "Kuckuck"]), "humour": make_tier([YES, NO])}, "other.TextGrid"
    )
    comparison = compare(one, other)["humour"]
    assert (comparison.compared, comparison.other_text) == (1, 1)


@pytest.mark.parametrize("step", [1, -1])
def test_untimed_table_matches_by_text(raters, tmp_path, step):
    (tmp_path / "dora.csv").write_text("text,humour\n" + "".join(f"{line},{YES}\n" for line in reversed(LINES)))
    comparison = compare(*[raters[0][0], tmp_path / "dora.csv"][::step], task="humour")
    assert (comparison["humour"].compared, comparison["humour"].agreement, len(list(comparison.majority()))) == (
        4,
        0.5,
        4,
    )


def test_label_studio_annotators_are_raters(tmp_path):
    def make_annotation(rater, choice):
        result = {"from_name": "mood", "to_name": "text", "type": "choices", "value": {"choices": [choice]}}
        return {"completed_by": rater, "result": [result]}

    votes = {"fine": "aaa", "so so": "abb", "bad": "bbb"}
    tasks = [
        {
            "id": n,
            "data": {"text": text},
            "annotations": [make_annotation(rater, vote) for rater, vote in enumerate(cells, 1)],
        }
        for n, (text, cells) in enumerate(votes.items())
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    comparison = compare(tmp_path / "export.json")["mood"]
    assert len(comparison.raters) == 3
    assert comparison.krippendorff_alpha == pytest.approx(compute_reference_alpha(votes.values(), lambda a, b: a != b))


def test_majority_of_rules_is_not_a_manual_label(examples):
    comparison = compare(*(label(examples / "talk/lunch.eaf", rules) for rules in ("thesis", "timed", "elicited")))
    assert [record.is_given("humour") for record in comparison.majority()] == [False] * 9


def test_unmarked_fills_unlabelled_utterances(textgrid):
    one = textgrid({"A": make_tier(LINES), "humour": make_tier([YES, "", YES, ""])}, "one.TextGrid")
    other = textgrid({"humour": make_tier([YES, "", "", ""])}, "other.TextGrid")
    assert "--unmarked" in str(compare(one, other)["humour"])
    comparison = compare(one, other, unmarked=NO)["humour"]
    assert (comparison.compared, comparison.kappa) == (4, 0.5)


def test_tier_names_may_differ_and_unlabelled_source_raises(textgrid):
    one = textgrid({"A": make_tier(LINES), "Anna": make_tier("yyny")}, "one.TextGrid")
    other = textgrid({"Ben": make_tier("ynny")}, "other.TextGrid")
    assert compare(one, other, speaker_tiers="A", label_tiers=["Anna", "Ben"])["label"].agreement == 0.75
    third = textgrid({"A": make_tier(LINES), "Chris": make_tier("yyyy")}, "third.TextGrid")
    with pytest.raises(ClweError, match="third has no labels.*--label-tier"):
        compare(one, other, third, speaker_tiers="A", label_tiers=["Anna", "Ben"])


def test_numeral_labels_get_nominal_and_interval_alpha(tmp_path):
    for name, ratings in {"a": "123", "b": "124"}.items():
        (tmp_path / f"{name}.csv").write_text("text,label\n" + "".join(f"t{n},{r}\n" for n, r in enumerate(ratings)))
    comparison = compare(tmp_path / "a.csv", tmp_path / "b.csv")["label"]
    # Over ordered pairs of the six labels, 26 are unequal and the squared distances sum to 82; within units, 2 and 2.
    assert comparison.krippendorff_alpha == pytest.approx(1 - 5 * 2 / 26)
    assert comparison.to_dict()["interval_alpha"] == pytest.approx(1 - 5 * 2 / 82)
    assert "0.615 for classes, or 0.878 if the numbers are a scale" in str(comparison)


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abef"))))
def test_kappa_is_unchanged_by_merging_unshared_labels(pairs):
    pairs = [*pairs, ("a", "b")]
    assert compute_cohen_kappa(Counter(pairs)) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_corrections_file_gives_rule_precision(clwe, examples, tmp_path, suffix):
    records = list(label(examples / "duel"))
    write(records, tmp_path / "labelled.jsonl")
    rule = Counter(record.rules["humour"] for record in records if record.labels["humour"] == YES).most_common()[0][0]
    checked = [record for record in records if record.rules["humour"] == rule][:4]
    rows = [
        {"id": record.id, "task": "humour", "label": decision, "text": record.text}
        for record, decision in zip(checked, [NO, YES, YES, YES], strict=True)
    ]
    path = tmp_path / f"corrections.{suffix}"
    with path.open("w", encoding="utf-8", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        else:
            file.writelines(json.dumps(row) + "\n" for row in rows)
    [row] = json.loads(clwe("compare", tmp_path / "labelled.jsonl", path, "--json").out)["humour"]["rule_precision"]
    assert (row["rule"], row["label"], row["checked"], row["correct"], row["precision"]) == (rule, YES, 4, 3, 0.75)
    assert "75.0%  30.1% to 95.4%" in clwe("compare", path, tmp_path / "labelled.jsonl").out


def test_table_of_ids_and_labels_is_a_rater(write_file):
    comparison = compare(write_file("id,text,humour\n7,so,humorous\n"), write_file("id,humour\n7,humorous\n", "c.csv"))
    assert comparison["humour"].compared == 1


def test_rule_sets_without_manual_labels_have_no_precision(examples):
    path = examples / "talk/lunch.eaf"
    assert compare(label(path), label(path, "timed"))["humour"].rule_precision == []


@pytest.fixture
def edited_sample(clwe, examples, tmp_path):
    """The paths of rule-labelled records and of an edited sample, and the (checked, correct) counts of each rule."""
    write(label(examples / "duel"), tmp_path / "labelled.jsonl")
    clwe("sample", tmp_path / "labelled.jsonl", "-n", 8, "-o", tmp_path / "sample.csv")
    with (tmp_path / "sample.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    edited_row = next(row for row in rows if row["humour"] == YES)
    edited_row["humour"] = "Non-humorous"
    with (tmp_path / "sample.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    counts = Counter(row["rule:humour"] for row in rows)
    expected = {rule: (count, count - (rule == edited_row["rule:humour"])) for rule, count in counts.items()}
    return tmp_path / "labelled.jsonl", tmp_path / "sample.csv", expected


@pytest.mark.parametrize("indexes", [(1,), (0, 1), (1, 0)])
def test_edited_sample_gives_rule_precision(edited_sample, indexes):
    rows = compare(*(edited_sample[index] for index in indexes))["humour"].rule_precision
    assert {row.rule: (row.checked, row.correct) for row in rows} == edited_sample[2]


def test_edited_sample_of_star_labels_gives_rule_precision(write_file):
    path = write_file("text,sentiment,rule:sentiment\na,neutral,stars:positive\nb,positive,stars:positive\n")
    [row] = compare(path)["sentiment"].rule_precision
    assert (row.label, row.checked, row.correct) == ("positive", 2, 1)


def test_mapped_labels_are_not_edits(examples, tmp_path, caplog):
    for rules in ("thesis", "timed"):
        write(label(examples / "talk/lunch.eaf", rules), tmp_path / f"{rules}.csv")
    comparison = compare(tmp_path / "thesis.csv", tmp_path / "timed.csv", label_map={YES: "funny"})["humour"]
    assert comparison.rule_precision == [] and "edited" not in caplog.text
