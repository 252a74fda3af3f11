from collections import Counter

import pytest

from clwe_spacy import ClweError, ClweWarning, Record, read
from clwe_spacy.analysis.sampling import sample_records


def make_records(rule_counts):
    rules = [rule for rule, count in rule_counts.items() for _ in range(count)]
    return [
        Record(f"Text {index}", str(index), labels={"mood": rule}, rules={"mood": rule}, meta={"shop": index % 5 == 0})
        for index, rule in enumerate(rules)
    ]


def count_rules(records):
    return Counter(record.rules["mood"] for record in records)


def test_rules_get_equal_shares_up_to_their_size():
    sample = sample_records(make_records({"common": 500, "rare": 40, "tiny": 2}), 30)
    assert count_rules(sample) == {"common": 14, "rare": 14, "tiny": 2}


def test_proportional_sample_represents_the_rules():
    sample = sample_records(make_records({"common": 180, "rare": 20}), 30, proportional=True)
    assert count_rules(sample) == {"common": 27, "rare": 3}


@pytest.mark.parametrize("seed", range(3))
def test_strata_are_proportional_within_each_rule(seed):
    sample = sample_records(make_records({"common": 200, "rare": 50}), 20, by="Shop", seed=seed)
    assert count_rules(record for record in sample if record.meta["shop"]) == {"common": 2, "rare": 2}


def test_records_of_a_rule_are_equally_likely():
    records = make_records({"only": 7})
    counts = Counter(record.id for seed in range(700) for record in sample_records(records, 2, by="shop", seed=seed))
    assert [counts[record.id] for record in records] == pytest.approx([200] * 7, abs=48)  # 4 standard deviations


def test_sample_is_seeded_and_order_independent():
    records = make_records({"common": 90, "rare": 10})
    assert sample_records(records, 10) == sample_records(records[::-1], 10)[::-1] != sample_records(records, 10, seed=1)


def test_oversized_sample_warns_and_returns_all_records():
    records = make_records({"common": 3, "rare": 1})
    with pytest.warns(ClweWarning, match="only 4 records"):
        assert sample_records(records, 10) == records


@pytest.mark.parametrize(
    ("options", "message"), [({"n": 0}, "n must be at least 1"), ({"n": 1, "by": "city"}, "'city'.*shop")]
)
def test_invalid_arguments_are_named(options, message):
    with pytest.raises(ClweError, match=message):
        sample_records(make_records({"common": 3}), **options)


def test_sample_returns_frame_for_frame():
    import pandas as pd

    frame = pd.DataFrame({"text": list("abcdef"), "shop": list("xxxxyy")}, index=range(10, 16))
    sample = sample_records(frame, 3, by="shop")
    assert list(sample["shop"]) == ["x", "x", "y"] and list(sample["text"]) == list(frame["text"][sample.index])


def test_sample_command_writes_n_records_and_protects_its_input(clwe, examples, tmp_path):
    path = tmp_path / "sample.jsonl"
    assert clwe("sample", examples / "csd", "-n", 12, "--by", "lang", "-o", path).code == 0
    assert clwe("sample", path, "-n", 1, "-o", path).code == 1
    assert Counter(record.lang for record in read(path)) == {"de": 6, "fr": 6}
