"""Validate an alignment without a gold dictionary."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from clwe_spacy.alignment.induction import Pairs, find_candidates, refine_maps, select_mutual_pairs
from clwe_spacy.alignment.preprocessing import PreprocessedTable
from clwe_spacy.alignment.seeds import find_identical_pairs
from clwe_spacy.alignment.settings import GOOD_EVIDENCE, MIN_EVIDENCE, SMALL_TABLE_WORDS
from clwe_spacy.alignment.solvers import compute_polar_factor, solve_procrustes, solve_reweighted
from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.vectors.neighbours import find_nearest

GOOD_AGREEMENT = 0.6  # German and French have 0.7 with a rotation, and 0.98 with the default method
_MIN_AGREEMENT = 0.25  # below this, most translations are wrong
_TRAINING_WORD_COUNT = 4000  # frequent words on which the validation rotation is fitted
_QUERY_COUNT = 1000  # the following words, on which it is scored
_EVIDENCE_ROUNDS = 2  # of self-learning for that rotation; the evidence thresholds assume this value
_AGREEMENT_ROUNDS = 8  # enough for a partly correct map to converge to the correct one
_SEED_HOLDOUT_STEP = 5  # one seed in this many is held out
_MIN_HELD_OUT_SEEDS = 5
_MIN_SEED_PRECISION = 0.15  # on the held-out seeds, of a working map
_MIN_CORRECT_SEEDS = 3
_MIN_RATIO_TO_CHANCE = 5  # of that precision
_MIN_IDENTICAL_COUNT = 50  # identically spelled words that their check needs
_MIN_IDENTICAL_FRACTION = 0.05  # of all frequent words; between two scripts, a few such words are not informative
_IDENTICAL_NEIGHBOUR_COUNT = 5  # neighbours that are searched for the identically spelled word
_MIN_IDENTICAL_PRECISION = 0.08  # even a weak alignment exceeds twice the chance level by this much
_ADVICE = (
    "Check that both tables hold real word vectors, most frequent first. Then try the default method with "
    "--dictionary FILE (a few hundred pairs are enough) or --parallel FILE FILE, or another --seed."
)


def _run_self_learning(
    source: PreprocessedTable, pivot: PreprocessedTable, pairs: Pairs, sizes: tuple[int, int], rounds: int
) -> Pairs:
    """Return the pairs after `rounds` of self-learning from `pairs`, as indices into each `frequency_order`."""
    maps = solve_reweighted(source.whitened[pairs[0]], pivot.whitened[pairs[1]])
    x, y = source.whitened[source.frequency_order], pivot.whitened[pivot.frequency_order]
    return refine_maps(x, y, maps, solve_reweighted, [sizes] * rounds)[1]


def compute_evidence(source: PreprocessedTable, pivot: PreprocessedTable, pairs: Pairs) -> float:
    """Return how much closer held-out words are to the other language than under a random rotation.

    A rotation is refitted on the most frequent words, starting from `pairs`, and scored on the following ones: 0 is
    chance and 1 a perfect match. Self-learning can overfit any two tables, but only a true alignment generalises.
    """
    x, y = source.whitened[source.frequency_order], pivot.whitened[pivot.frequency_order]
    split = min(_TRAINING_WORD_COUNT, len(x) // 2, len(y) // 2)  # shared, since translations have similar ranks
    pairs = _run_self_learning(source, pivot, pairs, (split, split), _EVIDENCE_ROUNDS)
    fitted_rotation, _ = solve_procrustes(x[pairs[0]], y[pairs[1]])
    noise = torch.randn(fitted_rotation.shape, generator=torch.Generator().manual_seed(0))
    cosine, chance_cosine = (
        float(find_nearest(normalize(x[split:][:_QUERY_COUNT] @ rotation), y[split:], 1)[0].mean())
        for rotation in (fitted_rotation, compute_polar_factor(noise).to(x))
    )
    return (cosine - chance_cosine) / max(1 - chance_cosine, 1e-6)


def compute_agreement(source: PreprocessedTable, pivot: PreprocessedTable, x: Tensor, y: Tensor) -> float:
    """Return the fraction of frequent words whose translation by aligned `x` and `y` survives further self-learning.

    The evidence shows that a correct alignment is reachable. This shows whether `x` and `y` have converged to it.
    """
    x_indices, y_indices = source.frequency_order[:_TRAINING_WORD_COUNT], pivot.frequency_order[:_TRAINING_WORD_COUNT]
    forward, backward = find_candidates(x[x_indices], y[y_indices])
    pairs = select_mutual_pairs(forward, backward)
    seeds = torch.stack([x_indices[pairs[0]], y_indices[pairs[1]]])
    final_pairs = _run_self_learning(source, pivot, seeds, (len(x_indices), len(y_indices)), _AGREEMENT_ROUNDS)
    return float((forward.select_best()[final_pairs[0]] == final_pairs[1]).float().mean())


def _compute_precision_at_k(x: Tensor, y: Tensor, pairs: Pairs, k: int) -> float:
    indices = find_nearest(normalize(x[pairs[0, :_QUERY_COUNT]]), normalize(y), k)[1]
    return float((indices == pairs[1, :_QUERY_COUNT, None]).any(dim=1).float().mean())


def _can_predict_held_out_seeds(source: PreprocessedTable, pivot: PreprocessedTable, seeds: Pairs) -> bool:
    """Return whether a rotation that is fitted on most `seeds` translates the others well above chance."""
    is_held_out = seeds[0] % _SEED_HOLDOUT_STEP == 0
    if is_held_out.sum() < _MIN_HELD_OUT_SEEDS or is_held_out.all():
        return False
    rotation, _ = solve_procrustes(source.whitened[seeds[0, ~is_held_out]], pivot.whitened[seeds[1, ~is_held_out]])
    precision = _compute_precision_at_k(source.whitened @ rotation, pivot.whitened, seeds[:, is_held_out], 1)
    return precision >= max(
        _MIN_SEED_PRECISION, _MIN_CORRECT_SEEDS / int(is_held_out.sum()), _MIN_RATIO_TO_CHANCE / pivot.frequent_count
    )


def _are_identical_words_misaligned(source: PreprocessedTable, pivot: PreprocessedTable, x: Tensor, y: Tensor) -> bool:
    pairs = find_identical_pairs(source, pivot)
    if pairs.shape[1] < max(_MIN_IDENTICAL_COUNT, source.frequent_count * _MIN_IDENTICAL_FRACTION):
        return False
    precision = _compute_precision_at_k(x, y, pairs, _IDENTICAL_NEIGHBOUR_COUNT)
    return precision < _MIN_IDENTICAL_PRECISION + 2 * _IDENTICAL_NEIGHBOUR_COUNT / len(y)


def validate_alignment(
    source: PreprocessedTable, pivot: PreprocessedTable, x: Tensor, y: Tensor, seeds: Pairs | None
) -> dict[str, float | str]:
    """Return the verdict, evidence and agreement of the aligned vectors `x` and `y`, or raise ClweError.

    Low evidence or agreement is not an error if held-out `seeds` are translated correctly.
    """
    subject = f"the alignment of {source.lang} with {pivot.lang}"
    advice = _ADVICE
    if (word_count := min(source.frequent_count, pivot.frequent_count)) < SMALL_TABLE_WORDS:
        advice = f"A table has only {word_count:,} words; 20,000 or more align far better (see --words). {_ADVICE}"
    pairs = select_mutual_pairs(*find_candidates(x[:_TRAINING_WORD_COUNT], y[:_TRAINING_WORD_COUNT]))
    evidence = compute_evidence(source, pivot, pairs)
    is_confirmed_by_seeds = seeds is not None and _can_predict_held_out_seeds(source, pivot, seeds)
    if evidence < MIN_EVIDENCE and not is_confirmed_by_seeds:
        raise ClweError(
            f"{subject} failed: held-out words are no closer to the other language than by chance "
            f"(evidence {evidence:.3f}, needed {MIN_EVIDENCE}). {advice}"
        )
    # Without evidence, further self-learning is not a meaningful reference.
    agreement = compute_agreement(source, pivot, x, y) if evidence >= MIN_EVIDENCE else 1.0
    if agreement < _MIN_AGREEMENT and not is_confirmed_by_seeds:
        raise ClweError(
            f"{subject} failed: the map did not converge, and only {agreement:.0%} of frequent words keep their "
            f"translation when it is refined further. {advice}"
        )
    if _are_identical_words_misaligned(source, pivot, x, y):
        raise ClweError(
            f"{subject} failed: the vectors match, but identically spelled words (numbers, names) do not. "
            "Check that no table's rows are shuffled. If none are, use --dictionary or another --seed."
        )
    if is_weak := evidence < GOOD_EVIDENCE or agreement < GOOD_AGREEMENT:
        scores = f"evidence {evidence:.3f}" + (f", agreement {agreement:.0%}" if agreement < GOOD_AGREEMENT else "")
        warn(f"{subject} is weak ({scores}). Check it with `clwe translate`; a dictionary or more words would help.")
    return {"verdict": "weak" if is_weak else "good", "evidence": round(evidence, 3), "agreement": round(agreement, 3)}
