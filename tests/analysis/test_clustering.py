"""`cluster_records`, and the summary and report of `clwe cluster`."""

import csv

import numpy as np
import pytest

from clwe_spacy import ClweError, ClweWarning, Model, Record
from clwe_spacy.analysis import cluster_assignment
from clwe_spacy.analysis.clustering import Cluster, cluster_records, compute_clustering
from clwe_spacy.classification.zero_shot.candidates import parse_candidate_labels
from clwe_spacy.cli.main import main
from clwe_spacy.reports.cluster_summary import format_clusters
from clwe_spacy.text import cleaning
from clwe_spacy.vectors.table import l2_normalize

FOOD_TEXTS = {
    "en": ["The soup needs more salt.", "We bake bread and cake.", "Cook the pasta with cheese."],
    "de": ["Die Suppe schmeckt nach Tomaten.", "Wir backen Brot mit Butter.", "Der Kuchen braucht Zucker und Eier."],
    "fr": ["La soupe manque de sel.", "Nous mangeons du pain et du fromage.", "Le gâteau au chocolat est délicieux."],
}
SPORT_TEXTS = {
    "en": ["The team won the football match.", "The striker scored a goal."],
    "de": ["Die Mannschaft verlor das Finale.", "Der Trainer lobte seine Spieler."],
    "fr": ["L'équipe a gagné le championnat.", "Le joueur a marqué pendant le match."],
}
EXPECTED_IDS = [0] * 9 + [1] * 6


@pytest.fixture
def records():
    subjects = FOOD_TEXTS, SPORT_TEXTS
    return [Record(text, lang=lang) for subject in subjects for lang, texts in subject.items() for text in texts]


def get_cluster_ids(records):
    return [record.meta["cluster"] for record in records]


def make_blobs(center_count, row_count):
    rng = np.random.default_rng(0)
    true_ids = np.arange(row_count) % center_count
    vectors = rng.normal(size=(center_count, 20))[true_ids] + 0.3 * rng.normal(size=(row_count, 20))
    return l2_normalize(vectors.astype(np.float32)), true_ids


def test_cluster_records_groups_by_subject_and_numbers_by_size(records):
    assert get_cluster_ids(cluster_records(records, 2)) == EXPECTED_IDS


def test_cluster_records_does_not_modify_input(records):
    cluster_records(records, 2)
    assert not any(record.meta for record in records)


def test_cluster_records_gives_duplicates_one_cluster_and_counts_them(records):
    clustered = cluster_records(records + [records[-1]] * 5, 2)
    assert get_cluster_ids(clustered) == [1] * 9 + [0] * 11


def test_cluster_records_marks_unreadable_text(records):
    with pytest.warns(ClweWarning, match="cluster -1"):
        assert get_cluster_ids(cluster_records([Record("xqzvt qqzzx", lang="en"), *records], 2)) == [-1, *EXPECTED_IDS]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_compute_clustering_describes_tiny_set(records, count):
    [cluster] = compute_clustering(records[:count]).clusters
    assert cluster.size == len(cluster.typical_texts) == count


@pytest.mark.parametrize(("k", "message"), [(0, "at least 1"), (16, "distinct texts with known words, got 15")])
def test_cluster_records_rejects_invalid_k(records, k, message):
    with pytest.raises(ClweError, match=message):
        cluster_records(records, k)


def test_cluster_records_returns_frame_for_frame(records):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"text": [record.text for record in records]})
    assert cluster_records(frame, 2)["cluster"].tolist() == EXPECTED_IDS


def test_keywords_use_language_absent_from_texts(records):
    food, sport = compute_clustering(records, 2, keyword_lang="es").clusters
    assert {"sopa", "pan", "queso", "pastel", "mantequilla"} & set(food.keywords)
    assert {"equipo", "jugador", "gol", "campeonato", "fútbol"} & set(sport.keywords)


def test_clustering_is_independent_of_shards(records, monkeypatch):
    unstated = [Record(record.text) for record in records]
    expected = compute_clustering(unstated, 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("clwe_spacy.analysis.clustering._SHARD_RECORDS", 4)
    actual = compute_clustering(unstated, 2)
    assert actual.records == expected.records
    np.testing.assert_allclose(actual.vectors, expected.vectors, atol=1e-5)


def test_cluster_records_cleans_each_text_once(records, monkeypatch):
    cleaned_texts = []
    monkeypatch.setattr(cleaning, "_STAGES", [cleaned_texts.append])
    assert len(compute_clustering(records, 2).clusters) == 2
    assert cleaned_texts == [record.text for record in records]


@pytest.mark.parametrize("center_count", [2, 5, 12])
def test_assign_clusters_finds_cluster_count(center_count):
    vectors, _ = make_blobs(center_count, 240)
    assert len(set(cluster_assignment.assign_clusters(vectors, None, seed=0).cluster_ids)) == center_count


def test_assign_clusters_assigns_rows_outside_sample(monkeypatch):
    monkeypatch.setattr(cluster_assignment, "_MAX_FITTED_ROWS", 60)
    vectors, true_ids = make_blobs(3, 300)
    cluster_ids = cluster_assignment.assign_clusters(vectors, 3, seed=0).cluster_ids
    assert len(set(zip(true_ids, cluster_ids, strict=True))) == len(set(cluster_ids)) == 3


def test_summary_is_valid_toml_for_any_text(tmp_path):
    texts = ['two\nlines = "x"\x1b\x7f', "a" * 500]
    keyword_lists = [["café", "thé"], ["Café", "vin"], []]
    clusters = [Cluster(index, 1, {"fr": 1}, keywords, texts) for index, keywords in enumerate(keyword_lists)]
    (tmp_path / "labels.toml").write_text(format_clusters(clusters), encoding="utf-8")
    assert parse_candidate_labels(tmp_path / "labels.toml") == {
        "café": "café, thé",
        "vin": "Café, vin",
        "cluster_2": "",
    }


@pytest.fixture
def source(records, tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("\n".join(record.text for record in records), encoding="utf-8")
    return str(path)


def test_command_writes_column_and_prints_candidate_labels(source, records, tmp_path, capsys):
    assert main(["cluster", source, "-k", "2", "-o", str(tmp_path / "out.csv")]) == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [int(row["cluster"]) for row in csv.DictReader(file)] == EXPECTED_IDS
    (tmp_path / "labels.toml").write_text(capsys.readouterr().out, encoding="utf-8")
    names = list(parse_candidate_labels(tmp_path / "labels.toml"))
    predictions = Model.from_labels(tmp_path / "labels.toml").predict(records)
    assert [names.index(prediction.label) for prediction in predictions] == EXPECTED_IDS


@pytest.mark.slow
def test_report_has_map_and_escaped_texts(tmp_path):
    texts = [f"{text} 1<2" for subject in (FOOD_TEXTS, SPORT_TEXTS) for texts in subject.values() for text in texts]
    (tmp_path / "in.txt").write_text("\n".join(texts), encoding="utf-8")
    assert main(["cluster", str(tmp_path / "in.txt"), "-k", "2", "--report", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Map of the texts" in page and "1&lt;2" in page and "1<2" not in page
