"""The alignment methods: how each is initialised, and which maps it fits."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import torch

from clwe_spacy.alignment import gradient, solvers, unsupervised
from clwe_spacy.alignment.adversarial import train_adversarially
from clwe_spacy.alignment.induction import Candidates, Pairs, refine_maps, sample_pairs
from clwe_spacy.alignment.preprocessing import PreprocessedTable
from clwe_spacy.alignment.settings import (
    GOOD_EVIDENCE,
    MIN_EVIDENCE,
    MIN_SEED_COUNT,
    SEEDLESS_METHODS,
    SMALL_TABLE_WORDS,
    AlignSettings,
)
from clwe_spacy.alignment.solvers import Maps
from clwe_spacy.alignment.verdict import GOOD_AGREEMENT, compute_agreement, compute_evidence
from clwe_spacy.core.errors import ClweError, log

ROTATION_METHODS = ("orthogonal", "adversarial")
_SOLVERS = {"least-squares": solvers.solve_least_squares, "cca": solvers.solve_cca}
_LOSSES: dict[str, gradient.Loss] = {
    "max-margin": gradient.compute_max_margin_loss,
    "rcsls": gradient.compute_rcsls_loss,
}
_EARLY_VOCABULARY_SIZES = (4000, 4000, 8000, 8000)  # by round; frequent words are the easiest to pair
_SELF_LEARNING_ROUNDS = 5  # the early rounds, and one on all frequent words
_ADVERSARIAL_REFINEMENT_ROUNDS = 8  # more, since that initialisation is less accurate
_MAX_STOCHASTIC_EVIDENCE = 0.15  # an initialisation with less evidence is followed by stochastic rounds
_STOCHASTIC_ROUNDS = 8
_STOCHASTIC_KEEP_PROBABILITY = 0.5
_MAX_SMALL_TABLE_ATTEMPTS = 1  # of cluster matching; a small table fails for lack of words, not of attempts
_FIRST_INITIALISATION_BONUS = 0.02  # about the noise of the evidence


@dataclass
class AlignmentProblem:
    """The inputs for mapping `source` onto `pivot`, and the diagnostics that fitting records."""

    source: PreprocessedTable
    pivot: PreprocessedTable
    method: str
    settings: AlignSettings
    seeds: Pairs | None
    has_user_seeds: bool
    is_pivot_fixed: bool
    initialisation: str  # the origin of `seeds`; after fitting, the initialisation that was selected
    initial_evidence: float = 1.0
    curves: dict[str, list[float]] = field(default_factory=dict)

    @property
    def user_seeds(self) -> Pairs | None:
        return self.seeds if self.has_user_seeds else None

    @property
    def is_whitened(self) -> bool:
        return self.method not in ROTATION_METHODS

    @property
    def is_small(self) -> bool:
        return min(self.source.frequent_count, self.pivot.frequent_count) < SMALL_TABLE_WORDS

    @property
    def uses_spelling(self) -> bool:
        return self.method not in SEEDLESS_METHODS

    def get_vocabulary_sizes(self, default_rounds: int) -> list[tuple[int, int]]:
        """Return the growing source and pivot vocabulary sizes by round. The last round has all frequent words."""
        rounds = default_rounds if self.settings.rounds < 0 else self.settings.rounds
        source_size, pivot_size = self.source.frequent_count, self.pivot.frequent_count
        early_sizes = _EARLY_VOCABULARY_SIZES[: max(rounds - 1, 0)]
        sizes = [(min(size, source_size), min(size, pivot_size)) for size in early_sizes]
        return sizes + [(source_size, pivot_size)] * (rounds - len(sizes))

    def add_spelling_bonus(self, forward: Candidates, backward: Candidates) -> None:
        if self.uses_spelling:
            forward.add_spelling_bonus(self.source, self.pivot)
            backward.add_spelling_bonus(self.pivot, self.source)


def _iter_initialisers(problem: AlignmentProblem) -> Iterator[tuple[str, Callable[[], Pairs]]]:
    """Yield the name and function of each applicable initialisation, cheapest first."""
    source, pivot, seeds, attempt_count = problem.source, problem.pivot, problem.seeds, problem.settings.attempts

    def initialize_adversarially() -> Pairs:
        curve = problem.curves["adversarial criterion"] = []
        return train_adversarially(source, pivot, problem.settings, curve)

    if problem.method == "adversarial":
        yield from [("adversarial training", initialize_adversarially)] * attempt_count
        return
    if seeds is not None and seeds.shape[1] >= MIN_SEED_COUNT:
        yield problem.initialisation, lambda: seeds
        yield f"{problem.initialisation}, annealed", lambda: unsupervised.initialize_from_seeds(source, pivot, seeds)
        if problem.has_user_seeds and seeds.shape[1] >= source.normalized.shape[1]:
            return
    yield "similarity profiles", lambda: unsupervised.initialize_from_profiles(source, pivot)
    if problem.is_small:
        attempt_count = min(attempt_count, _MAX_SMALL_TABLE_ATTEMPTS)
    yield from [("matched clusters", lambda: unsupervised.initialize_from_clusters(source, pivot))] * attempt_count


def _find_initial_pairs(problem: AlignmentProblem) -> Pairs:
    """Return the pairs of the first initialisation with good evidence, or else of the best one."""
    trials, initialisers = [], list(_iter_initialisers(problem))
    for number, (name, initialize) in enumerate(initialisers, 1):
        pairs = initialize()
        evidence = compute_evidence(problem.source, problem.pivot, pairs)
        trials.append((evidence, name, pairs))
        if evidence >= (MIN_EVIDENCE if name.endswith("annealed") else GOOD_EVIDENCE):  # seeds justify less evidence
            break
        outcome = f"initialisation {number} of {len(initialisers)}, from {name}, gave evidence {evidence:.3f}"
        log.info("%s: %s; --dictionary FILE would avoid this search", problem.source.lang, outcome)
    # A later trial must be clearly better, so that seeds win where the evidence is noise, as in a very small table.
    problem.initial_evidence, problem.initialisation, pairs = max(
        trials, key=lambda trial: trial[0] + _FIRST_INITIALISATION_BONUS * (trial is trials[0])
    )
    return pairs


def _fit_self_learning(problem: AlignmentProblem) -> Maps:
    x, y, initial_pairs = problem.source.whitened, problem.pivot.whitened, _find_initial_pairs(problem)
    solver, sizes = solvers.solve_reweighted, problem.get_vocabulary_sizes(_SELF_LEARNING_ROUNDS)
    maps = solver(x[initial_pairs[0]], y[initial_pairs[1]])
    if problem.initial_evidence < _MAX_STOCHASTIC_EVIDENCE and not problem.has_user_seeds:
        x_sorted, y_sorted = x[problem.source.frequency_order], y[problem.pivot.frequency_order]
        select_pairs = partial(sample_pairs, keep_probability=_STOCHASTIC_KEEP_PROBABILITY)
        stochastic_sizes = sizes[-2:-1] * _STOCHASTIC_ROUNDS
        maps, _ = refine_maps(x_sorted, y_sorted, maps, solver, stochastic_sizes, select_pairs=select_pairs)
        sizes = sizes[-3:]  # a smaller vocabulary would undo the gain
    curve = problem.curves.setdefault("refinement", [])
    maps, pairs = refine_maps(
        x, y, maps, solver, sizes, user_seeds=problem.user_seeds, rescore=problem.add_spelling_bonus, curve=curve
    )
    pairs = pairs if pairs.numel() else initial_pairs
    if problem.is_pivot_fixed:
        y = problem.pivot.normalized
        maps = solver(x[pairs[0]], y[pairs[1]])[0], solvers.make_identity(y)
    if problem.user_seeds is not None:
        pairs = torch.cat([pairs, problem.user_seeds], dim=1)  # they have twice the weight of induced pairs
    is_supervised_default = problem.has_user_seeds and problem.method == "auto"
    if problem.method == "contrastive" or problem.is_pivot_fixed or is_supervised_default:
        loss = gradient.compute_contrastive_loss
        maps = gradient.optimize_maps(x, y, maps, pairs, loss, update_pivot=not problem.is_pivot_fixed)
    return maps


def _fit_from_pairs(problem: AlignmentProblem, pairs: Pairs, default_rounds: int) -> Maps:
    """Fit the source's map on `pairs` and refine it. The pivot's map is the identity."""
    source, pivot, sizes = problem.source, problem.pivot, problem.get_vocabulary_sizes(default_rounds)
    x = source.whitened if problem.is_whitened else source.normalized
    y = pivot.whitened if problem.is_whitened and not problem.is_pivot_fixed else pivot.normalized
    solver = _SOLVERS.get(problem.method, solvers.solve_procrustes)
    is_balanced = bool(sizes) and not problem.is_whitened and problem.settings.balanced
    if sizes:
        x_search, y_search = (source.whitened, pivot.whitened) if is_balanced else (x, y)
        user_seeds, curve = pairs if problem.has_user_seeds else None, problem.curves.setdefault("refinement", [])
        maps = solver(x_search[pairs[0]], y_search[pairs[1]])
        _, pairs = refine_maps(x_search, y_search, maps, solver, sizes, user_seeds=user_seeds, curve=curve)
    maps = (solvers.solve_balanced_procrustes if is_balanced else solver)(x[pairs[0]], y[pairs[1]])
    if problem.method in _LOSSES:
        maps = gradient.optimize_maps(x, y, maps, pairs, _LOSSES[problem.method], update_pivot=False)
    return maps


def _fit_adversarial(problem: AlignmentProblem) -> Maps:
    """Restart if the initialisation has good evidence but refinement stops in a local optimum."""
    source, pivot = problem.source, problem.pivot
    for _ in range(problem.settings.attempts):
        problem.curves.pop("refinement", None)
        maps = _fit_from_pairs(problem, _find_initial_pairs(problem), _ADVERSARIAL_REFINEMENT_ROUNDS)
        if problem.initial_evidence < GOOD_EVIDENCE:
            break
        if compute_agreement(source, pivot, source.normalized @ maps[0], pivot.normalized) >= GOOD_AGREEMENT:
            break
    return maps


def fit_maps(problem: AlignmentProblem) -> Maps:
    """Return maps for each table's `whitened` vectors, or for its `normalized` ones in a rotation or a fixed pivot."""
    if problem.method in ("auto", "unsupervised", "self-learning", "contrastive"):
        return _fit_self_learning(problem)
    if problem.method == "adversarial":
        return _fit_adversarial(problem)
    if problem.seeds is None or problem.seeds.shape[1] < MIN_SEED_COUNT:
        raise ClweError(f"the method {problem.method} needs seed pairs. Pass a dictionary, or use the default method.")
    return _fit_from_pairs(problem, problem.seeds, 0)
