from collections import Counter

import pytest

from clwe_spacy import ClweError, Record, read, split


def make_reviews(count):
    return [
        Record(f"Text {index}", str(index), labels={"mood": "rare" if index % 10 == 0 else "common"})
        for index in range(count)
    ]


def make_dialogue(name, *speakers, **meta):
    return [
        Record(f"ja {name * index}", f"{name}{index}", meta={"dialogue": name, "speaker": speaker, **meta})
        for index, speaker in enumerate(speakers)
    ]


def get_splits_by_key(splits, key):
    splits_by_key = {}
    for name, subset in splits.items():
        for record in subset:
            splits_by_key.setdefault(key(record), set()).add(name)
    return splits_by_key


def test_split_is_stratified_seeded_and_order_independent():
    records = make_reviews(200)
    splits = split(records, test=0.2, dev=0.1)
    assert {name: Counter(record.labels["mood"] for record in subset)["rare"] for name, subset in splits.items()} == {
        "train": 14,
        "dev": 2,
        "test": 4,
    }
    assert [len(subset) for subset in splits.values()] == [140, 20, 40]
    assert split(records[::-1], test=0.2, dev=0.1)["test"] == splits["test"][::-1]
    assert split(records, test=0.2, dev=0.1, seed=1)["test"] != splits["test"]
    assert "split" not in records[0].meta and splits["dev"][0].meta["split"] == "dev"


def test_split_keeps_duplicates_together():
    records = make_reviews(50) + [Record(f" TEXT  {index}", f"copy{index}") for index in range(50)]
    splits_by_key = get_splits_by_key(split(records), lambda record: record.text.split()[1])
    assert Counter(map(frozenset, splits_by_key.values())).keys() == {frozenset({"train"}), frozenset({"test"})}


@pytest.mark.parametrize("seed", range(4))
def test_split_keeps_dialogues_of_the_same_speakers_together(seed):
    with_group = [
        record for index in range(12) for record in make_dialogue(f"d{index}", "A", "B", group=f"pair{index % 4}")
    ]
    with_names = [
        record for index in range(12) for record in make_dialogue(f"d{index}", f"Ann{index % 4}", f"Bob{index % 4}")
    ]
    for records in (with_group, with_names):
        splits_by_key = get_splits_by_key(
            split(records, test=0.25, seed=seed), lambda record: int(record.meta["dialogue"][1:]) % 4
        )
        assert sorted(map(sorted, splits_by_key.values())) == [["test"], ["train"], ["train"], ["train"]]


def test_split_does_not_link_dialogues_by_role_names():
    records = [record for index in range(5) for record in make_dialogue(f"d{index}", "doctor", "patient")]
    assert len(split(records)["test"]) == 2
    with pytest.raises(ClweError, match="these records make 1"):
        split(records[:2])


def test_split_command_writes_sets_and_protects_inputs(clwe, examples, tmp_path):
    assert clwe("split", examples / "csd", "-o", tmp_path, "--test", 0.25, "--dev", 0.25).code == 0
    assert [len(list(read(tmp_path / f"{name}.jsonl"))) for name in ("train", "dev", "test")] == [24, 12, 12]
    assert "earlier split" in clwe("split", examples / "csd", "-o", tmp_path).err
    assert "replace the input" in clwe("split", tmp_path / "train.jsonl", "-o", tmp_path).err
    assert len(list(read(tmp_path / "train.jsonl"))) == 24
    clwe("split", examples / "reviews.csv", "-o", tmp_path / "all.csv", "--group", "shop", "--test", 0.25)
    assert len({record.meta["shop"] for record in read(tmp_path / "all.csv", split="test")}) == 1
