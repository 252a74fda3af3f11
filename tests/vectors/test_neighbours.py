import numpy as np
import pytest

from clwe_spacy.vectors import neighbours
from clwe_spacy.vectors.neighbours import find_nearest


@pytest.mark.parametrize("row_count", [3, 70, 352, 1013])
@pytest.mark.parametrize("k", [1, 2, 10])
def test_find_nearest_matches_full_sort(row_count, k):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(row_count, 8))
    queries = np.vstack([rng.normal(size=(200, 8)), table[-3:]])
    products = queries @ table.T
    scores, indices = find_nearest(queries, table, k)
    assert np.array_equal(indices, np.argsort(-products, axis=1)[:, :k])
    assert np.allclose(scores, -np.sort(-products, axis=1)[:, :k])
    assert find_nearest(queries[:0], table, k)[1].shape == (0, min(k, row_count))


@pytest.mark.parametrize("row_count", [3, 50, 203])
def test_find_nearest_both_ways_matches_separate_searches(row_count, monkeypatch):
    torch = pytest.importorskip("torch")
    monkeypatch.setattr(neighbours, "_MAX_BLOCK_PRODUCTS", 1)
    monkeypatch.setattr(neighbours, "_MIN_BIDIRECTIONAL_BLOCK_QUERIES", 50)
    rng = np.random.default_rng(0)
    x, y = (torch.from_numpy(rng.normal(size=(count, 8))) for count in (row_count, 70))
    torch.testing.assert_close(
        neighbours.find_nearest_both_ways(x, y, 10), (find_nearest(x, y, 10), find_nearest(y, x, 10))
    )
