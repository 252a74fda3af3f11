import numpy as np
import pytest

from clwe_spacy.classification.out_of_distribution import OutOfDistributionDetector, _partition_rows
from clwe_spacy.vectors.table import l2_normalize

DIMENSIONS = 300


def sample_vectors(centres, count, rng):
    return l2_normalize(centres[np.arange(count) % len(centres)] + l2_normalize(rng.normal(size=(count, DIMENSIONS))))


def fit_detector(vectors):
    return OutOfDistributionDetector.fit(vectors, vectors, are_sentences=False)


@pytest.mark.parametrize(("cluster_count", "text_count"), [(1, 20), (2, 60), (15, 500), (150, 150)])
def test_detector_trusts_new_texts_of_its_domain_and_no_others(cluster_count, text_count):
    rng = np.random.default_rng(0)
    domain_centres, other_centres = (
        sample_vectors(l2_normalize(rng.normal(size=(1, DIMENSIONS))), cluster_count, rng) for _ in range(2)
    )
    detector = fit_detector(sample_vectors(domain_centres, text_count, rng))
    in_language = np.ones(300, dtype=bool)
    assert detector.score(sample_vectors(domain_centres, 300, rng), in_language).mean() > 0.85
    assert detector.score(sample_vectors(other_centres, 300, rng), in_language).mean() < 0.4


def test_detector_stores_nothing_close_to_one_training_vector():
    vectors = l2_normalize(np.random.default_rng(0).normal(size=(150, DIMENSIONS)))
    assert np.linalg.norm(vectors @ fit_detector(vectors).basis.T, axis=1).max() < 0.4


@pytest.mark.parametrize("text_count", [20, 39, 40, 41, 500])
def test_partition_gives_disjoint_groups_of_at_least_twenty(text_count):
    vectors = l2_normalize(np.random.default_rng(0).normal(size=(text_count, DIMENSIONS)))
    groups = _partition_rows(vectors, np.arange(text_count))
    assert sorted(np.concatenate(groups)) == list(range(text_count))
    assert min(map(len, groups)) >= 20


def test_detector_fits_equal_vectors():
    vectors = l2_normalize(np.ones((50, DIMENSIONS), dtype=np.float32))
    assert np.isfinite(fit_detector(vectors).score(vectors, np.ones(50, dtype=bool))).all()


def test_three_texts_give_no_detector():
    assert fit_detector(np.eye(3)) is None
