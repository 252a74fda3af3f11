import os
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import count, islice

import pytest
import spacy

import clwe_spacy
from clwe_spacy import Record, annotate, annotate_to, read, train, write
from clwe_spacy.inference import shards


@pytest.fixture
def mixed_records(toy, monkeypatch):
    monkeypatch.setattr(shards, "_MAX_SHARD_RECORDS", 25)
    return [record for pair in zip(toy.records("de", 150), toy.records("fr", 150), strict=True) for record in pair]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("workers", [1, 2])
def test_annotate_matches_spacy_pipeline_of_each_language(mixed_records, toy_model, workers):
    pipelines = {lang: spacy.blank(lang) for lang in ("de", "fr")}
    for nlp in pipelines.values():
        nlp.add_pipe("clwe_classifier", config={"model": str(toy_model)})
    for original, record in zip(mixed_records, annotate(mixed_records, toy_model, workers=workers), strict=True):
        doc = pipelines[original.lang](original.text)
        assert (record.id, record.labels, record.predicted) == (original.id, original.labels, doc._.predicted)
        assert record.scores["mood"]["glad"] == pytest.approx(doc.cats["mood:glad"], abs=1e-5)
        assert not original.predicted


def test_annotate_streams_endless_input(toy, toy_model):
    record = toy.records("fr", 1)[0]
    endless_records = (replace(record, id=str(number)) for number in count())
    assert [record.id for record in islice(annotate(endless_records, toy_model, workers=1), 2)] == ["0", "1"]


def test_annotate_command_keeps_dialogue_context_across_shards(clwe, examples, tmp_path, monkeypatch):
    unsharded = list(annotate(examples / "duel", workers=1))
    monkeypatch.setattr(shards, "_MAX_SHARD_RECORDS", 3)
    assert clwe("annotate", examples / "duel", "-o", tmp_path / "out.jsonl", "--workers", 1).code == 0
    for record, expected in zip(read(tmp_path / "out.jsonl"), unsharded, strict=True):
        assert list(record.predicted) == ["topic", "sentiment", "humour"]
        assert record.scores["humour"] == pytest.approx(expected.scores["humour"], abs=1e-5)


def test_iter_shards_enlarges_later_shards(monkeypatch):
    monkeypatch.setattr(shards, "_MAX_SHARD_RECORDS", 2)
    records = [Record("a", str(number)) for number in range(83)]
    groups = [shard_records for shard_records, _ in shards.iter_shards(records)]
    assert list(map(len, groups)) == [2] * 32 + [8, 8, 3]
    assert sum(groups, []) == records


def test_annotate_to_reuses_checkpoints_of_unchanged_shards_only(mixed_records, toy_model, tmp_path, caplog):
    def iter_then_fail():
        yield from mixed_records[:200]
        raise OSError(28, "No space left on device")

    (output := tmp_path / "out.jsonl").write_text("earlier")
    with pytest.raises(OSError, match="No space"):
        annotate_to(iter_then_fail(), output, toy_model, workers=1)
    assert output.read_text() == "earlier"
    edited_records = [replace(mixed_records[0], text=mixed_records[4].text), *mixed_records[1:]]
    with caplog.at_level("INFO", "clwe_spacy"):
        annotate_to(edited_records, output, toy_model, workers=1)
    assert "took 5 finished shards" in caplog.text
    assert list(read(output)) == list(annotate(edited_records, toy_model, workers=1))
    assert [path.name for path in tmp_path.iterdir()] == ["out.jsonl"]


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_annotate_command_resumes_after_signal(clwe, toy, toy_model, tmp_path, signal_number):
    texts = toy.records("fr", 500)
    write(
        (replace(texts[n % 500], id=str(n), text=f"{texts[n % 500].text} {n}") for n in range(40_000)),
        tmp_path / "in.jsonl",
    )
    arguments = ["annotate", tmp_path / "in.jsonl", "--model", toy_model, "-o", tmp_path / "out.jsonl", "--workers", 2]
    with subprocess.Popen([sys.executable, "-m", "clwe_spacy", *map(str, arguments)], stderr=subprocess.PIPE) as run:
        while not list(tmp_path.glob("out.jsonl.shards/shard-*")):
            assert run.poll() is None
            time.sleep(0.005)
        run.send_signal(signal_number)
        assert b"Traceback" not in run.stderr.read()  # the pipe closes only when the workers have exited too
    assert not (tmp_path / "out.jsonl").exists()
    assert "from an earlier run" in clwe(*arguments[:-1], 1).err
    assert [record.id for record in read(tmp_path / "out.jsonl")] == list(map(str, range(40_000)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl"]


@pytest.mark.slow
def test_annotate_survives_loss_of_dask_worker(mixed_records, toy_model):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        worker_pid = next(iter(client.run(os.getpid).values()))
        results = annotate(mixed_records * 3, toy_model, scheduler=cluster.scheduler_address)
        records = list(islice(results, 30))
        os.kill(worker_pid, signal.SIGKILL)
        records += results
    assert records == list(annotate(mixed_records, toy_model, workers=1)) * 3


def test_annotate_command_refuses_to_overwrite_input(clwe, tmp_path):
    (source := tmp_path / "avis.csv").write_text("text\nUn film ennuyeux\n")
    assert "replace the input" in clwe("annotate", f"fr={source}", "-o", source).err
    assert [path.name for path in tmp_path.iterdir()] == ["avis.csv"]
    assert next(clwe_spacy.annotate(f"fr={source}", "sentiment")).predicted == {"sentiment": "negative"}


def test_annotate_replaces_earlier_scores_of_same_task():
    stars = [{"text": "Wonderful, I love it.", "stars": 5}, {"text": "Terrible, I hate it.", "stars": 1}]
    old_scores = {"stars": {"one": 0.9, "five": 0.1}, "mood": {"glad": 0.2, "sad": 0.8}}
    original = Record("Un bon film.", lang="fr", predicted={"stars": "one"}, scores=old_scores)
    [record] = annotate([original], train(stars, task="stars", numeric=True, lang="en"))
    assert isinstance(record.predicted["stars"], float) and record.scores == {"mood": old_scores["mood"]}


def test_top_k_keeps_the_likeliest_labels_in_order():
    records = [Record("Ce film est vraiment nul.", lang="fr"), Record("Ein wunderbares Buch.", lang="de")]
    for full, top in zip(annotate(records, "sentiment"), annotate(records, "sentiment", top_k=2), strict=True):
        assert list(top.scores["sentiment"].items()) == Counter(full.scores["sentiment"]).most_common(2)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_top_k_scores_survive_a_file(clwe, examples, tmp_path, suffix):
    source, output = examples / "reviews.csv", tmp_path / f"out.{suffix}"
    assert clwe("annotate", source, "--model", "sentiment", "--top-k", 2, "-o", output).code == 0
    expected = [record.scores for record in annotate(source, "sentiment", top_k=2)]
    assert [record.scores for record in read(output)] == expected


def test_top_k_table_has_two_columns_a_rank(examples, tmp_path):
    annotate_to(examples / "reviews.csv", tmp_path / "first.csv", "sentiment", top_k=2)
    annotate_to(tmp_path / "first.csv", tmp_path / "second.csv", "sentiment", top_k=2)
    table = (tmp_path / "second.csv").read_text()
    assert "top:sentiment:1,top_score:sentiment:1,top:sentiment:2,top_score:sentiment:2" in table
    assert ",score:" not in table and table == (tmp_path / "first.csv").read_text()


def test_top_k_must_be_positive():
    with pytest.raises(clwe_spacy.ClweError, match="top_k must be at least 1, got 0"):
        annotate([{"text": "Bonjour"}], "sentiment", top_k=0)
