"""`compare` on the files that the review page saves, and the records that it leaves open."""

from collections import Counter

import pytest

from clwe_spacy import compare, label


@pytest.fixture
def rater_files(stored_directory):
    return [stored_directory / f"corrections-{name}.jsonl" for name in ("anna", "ben")]


def test_compare_separates_the_tasks_of_saved_files(rater_files):
    differences = {
        task: [each.record.id for each in result.differences] for task, result in compare(rater_files).items()
    }
    assert differences == {"sentiment": ["m4"], "topic": ["m2"]}


def test_compare_selects_one_task_of_saved_files(rater_files):
    comparisons = compare(rater_files, task="topic")
    assert list(comparisons) == ["topic"] and comparisons["topic"].compared == 4


def test_majority_of_saved_files_has_one_record_for_each_text(rater_files):
    records = list(compare(rater_files).majority())
    assert [record.id for record in records] == ["m1", "m2", "m3", "m4"]
    assert records[0].labels == {"sentiment": "negative", "topic": "delivery"}


@pytest.mark.parametrize("rule_sets", [("thesis", "timed"), ("timed", "thesis")])
def test_majority_has_every_open_record_and_each_utterance_once(examples, rule_sets):
    comparisons = compare(*(label(examples / "duel", rules) for rules in rule_sets))
    records = list(comparisons.majority())
    assert sum("humour" not in record.labels for record in records) == comparisons["humour"].open
    assert max(Counter(part.id for record in records for part in record.utterances()).values()) == 1
