"""Exact nearest-neighbour search by dot product, in blocks, so that memory is linear in the vocabulary size.

The functions accept numpy arrays, so that prediction needs no torch, and tensors, so that alignment can use a GPU.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

CSLS_NEIGHBOUR_COUNT = 10  # the K of Conneau et al. 2018, who found 5 to 50 equally good
_MAX_BLOCK_PRODUCTS = 10_000_000  # dot products held at once: 40 MB
_GPU_BLOCK_FACTOR = 10  # a GPU needs blocks this many times larger to be saturated
_MIN_BLOCK_QUERIES = 256  # with fewer, reading the table takes longer than multiplying
_MIN_BIDIRECTIONAL_BLOCK_QUERIES = 2000  # torch's top-k over a column is fast only for long columns
_GROUP_COLUMNS = 32  # with 20,000 columns, there are then some hundreds each of groups and of candidates


def _select_top_k(products: Any, k: int) -> tuple[Any, Any]:
    """Return the `k` highest values of each row of `products` in descending order, and their columns."""
    if not isinstance(products, np.ndarray):
        return products.topk(k, dim=1)
    if k == 1:
        columns = products.argmax(axis=1)[:, None]
    else:
        candidates = _find_candidate_columns(products, k)
        columns = _gather(candidates, np.argpartition(_gather(products, candidates), -k, axis=1)[:, -k:])
        columns = _gather(columns, np.argsort(-_gather(products, columns), axis=1, kind="stable"))
    return _gather(products, columns), columns


def _gather(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.take_along_axis(matrix, columns, axis=1)


def _find_candidate_columns(products: np.ndarray, k: int) -> np.ndarray:
    """Return, for each row of `products`, a small superset of the columns of its `k` highest values.

    Those values lie in the `k` column groups with the highest maxima, and numpy's max is far faster than its partition.
    """
    row_count, column_count = products.shape
    group_count = column_count // _GROUP_COLUMNS
    if group_count <= k:
        return np.broadcast_to(np.arange(column_count), products.shape)
    # A column's group is its index modulo `group_count`. Columns from `grouped_count` on are always candidates.
    grouped_count = group_count * _GROUP_COLUMNS
    maxima = products[:, :grouped_count].reshape(row_count, _GROUP_COLUMNS, group_count).max(axis=1)
    top_groups = np.argpartition(maxima, -k, axis=1)[:, -k:]
    members = (top_groups[:, :, None] + np.arange(0, grouped_count, group_count)).reshape(row_count, k * _GROUP_COLUMNS)
    remainder = np.broadcast_to(np.arange(grouped_count, column_count), (row_count, column_count - grouped_count))
    return np.hstack([members, remainder])


def _get_array_module(array: Any) -> Any:
    return np if isinstance(array, np.ndarray) else import_module("torch")


def _iter_product_blocks(queries: Any, table: Any, min_block_queries: int) -> Iterator[tuple[int, Any]]:
    """Yield each block's start index in `queries` and its dot products with `table`, in a reused buffer."""
    max_products = _MAX_BLOCK_PRODUCTS * (_GPU_BLOCK_FACTOR if getattr(table, "is_cuda", False) else 1)
    block_size, products = max(min_block_queries, max_products // len(table)), None
    for start in range(0, max(len(queries), 1), block_size):
        block = queries[start : start + block_size]
        buffer = None if products is None else products[: len(block)]
        products = _get_array_module(table).matmul(block, table.T, out=buffer)
        yield start, products


def _concatenate_results(results: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    scores, rows = zip(*results, strict=True)
    module = _get_array_module(scores[0])
    return module.concatenate(scores), module.concatenate(rows)


def find_nearest[Array: Any](queries: Array, table: Array, k: int, penalty: Array | None = None) -> tuple[Array, Any]:
    """Return each query's `k` highest scores against `table`, and their rows. A score is dot product - `penalty`."""
    results = []
    for _, products in _iter_product_blocks(queries, table, _MIN_BLOCK_QUERIES):
        if penalty is not None:
            products -= penalty
        results.append(_select_top_k(products, min(k, len(table))))
    return _concatenate_results(results)


def find_nearest_both_ways[Tensor: Any](
    x: Tensor, y: Tensor, k: int
) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
    """Return `find_nearest(x, y, k)` and `find_nearest(y, x, k)` for tensors, computing each dot product once."""
    torch, forward_results = _get_array_module(x), []
    scores, rows = y[:, :0], y[:, :0].long()  # the running top k of each row of y
    for start, products in _iter_product_blocks(x, y, _MIN_BIDIRECTIONAL_BLOCK_QUERIES):
        forward_results.append(_select_top_k(products, min(k, len(y))))
        block_scores, block_rows = _select_top_k(products.T, min(k, len(products)))
        scores, rows = torch.hstack([scores, block_scores]), torch.hstack([rows, block_rows + start])
        scores, columns = _select_top_k(scores, min(k, scores.shape[1]))
        rows = rows.gather(1, columns)
    return _concatenate_results(forward_results), (scores, rows)


def compute_hubness[Array: Any](queries: Array, table: Array) -> Array:
    """Return each query's mean cosine with its nearest rows of `table`: the penalty r of CSLS (Conneau et al. 2018)."""
    return find_nearest(queries, table, CSLS_NEIGHBOUR_COUNT)[0].mean(1)
