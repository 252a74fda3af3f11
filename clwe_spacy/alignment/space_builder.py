"""Fit each new language's vectors to the pivot, and collect the resulting tables into a space."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from clwe_spacy.alignment.methods import ROTATION_METHODS, AlignmentProblem, fit_maps
from clwe_spacy.alignment.preprocessing import PreprocessedTable, to_tensor
from clwe_spacy.alignment.retrofitting import retrofit_vectors
from clwe_spacy.alignment.seeds import find_identical_pairs, find_pairs_through_table
from clwe_spacy.alignment.settings import SEEDLESS_METHODS, AlignSettings
from clwe_spacy.alignment.verdict import validate_alignment
from clwe_spacy.core.errors import log
from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT, AlignedTable, apply_map
from clwe_spacy.vectors.frequency import find_foreign_words
from clwe_spacy.vectors.neighbours import compute_hubness
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, Vectors, Vocabulary


class SpaceBuilder:
    """Adds tables to `base`, or to a new space. A new pivot is fitted with the first language, and then fixed."""

    def __init__(
        self, pivot: str, base: Space | None, method: str, settings: AlignSettings, device: torch.device, quantise: bool
    ) -> None:
        self.pivot = pivot
        self.base = base
        self.method = method
        self.settings = settings
        self.device = device
        self.quantise = quantise
        self.new_tables: dict[str, AlignedTable] = {}
        self.notes: dict[str, dict[str, Any]] = {}

    @property
    def is_pivot_fixed(self) -> bool:
        return self.base is not None or self.pivot in self.new_tables

    def get_table(self, lang: str) -> AlignedTable:
        return self.new_tables[lang] if lang in self.new_tables or self.base is None else self.base[lang]

    def get_pivot_vectors(self) -> Vectors:
        table = self.get_table(self.pivot)
        return Vectors(table.vocabulary, table.matrix)

    def store_table(
        self, lang: str, vocabulary: Vocabulary, matrix: Matrix, mapping: Matrix | None, notes: dict[str, Any]
    ) -> None:
        foreign_words = find_foreign_words(vocabulary, lang)
        self.new_tables[lang] = AlignedTable.build(vocabulary, matrix, mapping, foreign_words, quantise=self.quantise)
        self.notes[lang] = {"rows": len(matrix), "words": len(matrix) + len(vocabulary.aliases), **notes}

    def store_pivot(self, vectors: Vectors, mapping: Matrix, notes: dict[str, Any]) -> None:
        self.store_table(self.pivot, vectors.vocabulary, apply_map(vectors.matrix, mapping), mapping, notes)

    def _build_problem(
        self, lang: str, vectors: Vectors, pivot_vectors: Vectors, seed_rows: np.ndarray
    ) -> AlignmentProblem:
        source = PreprocessedTable(lang, vectors, self.settings.frequent, self.device, seed_rows[0])
        pivot = PreprocessedTable(self.pivot, pivot_vectors, self.settings.frequent, self.device, seed_rows[1])
        seeds, origin, has_user_seeds = None, "no seeds", bool(seed_rows.size)
        if has_user_seeds:
            indices = np.stack([source.find_indices(seed_rows[0]), pivot.find_indices(seed_rows[1])])
            seeds, origin = to_tensor(indices[:, (indices != UNKNOWN_ROW).all(axis=0)], self.device), "the given pairs"
        elif self.method not in SEEDLESS_METHODS and self.base is not None and lang in self.base:
            seeds, origin = find_pairs_through_table(source, pivot, self.base[lang]), "the bundled table"
        elif self.method not in SEEDLESS_METHODS:
            seeds, origin = find_identical_pairs(source, pivot), "equal spellings"
        return AlignmentProblem(
            source, pivot, self.method, self.settings, seeds, has_user_seeds, self.is_pivot_fixed, origin
        )

    def add_language(self, lang: str, tables: Mapping[str, Vectors], seed_rows: np.ndarray) -> None:
        """Align `tables[lang]`. `seed_rows`, of shape (2, n), has the user's pairs as rows of it and of the pivot."""
        vectors = tables[lang]
        pivot_vectors = self.get_pivot_vectors() if self.is_pivot_fixed else tables[self.pivot]
        pivot_dimensions = pivot_vectors.matrix.shape[1]
        if self.method in ROTATION_METHODS and not self.is_pivot_fixed:  # a narrower space would distort cosines
            padding = max(table.matrix.shape[1] for table in tables.values()) - pivot_dimensions
            pivot_vectors = Vectors(pivot_vectors.vocabulary, np.pad(pivot_vectors.matrix, ((0, 0), (0, padding))))
        problem = self._build_problem(lang, vectors, pivot_vectors, seed_rows)
        source, pivot = problem.source, problem.pivot
        source_map, pivot_map = fit_maps(problem)
        notes: dict[str, Any] = {"preprocessing": "unit, centre, whiten" if problem.is_whitened else "unit"}
        if not problem.is_pivot_fixed:
            mapping = pivot.compose_affine_map(pivot_map, is_whitened=problem.is_whitened)
            self.store_pivot(tables[self.pivot], np.vstack([mapping[:pivot_dimensions], mapping[-1:]]), notes)

        mapping = source.compose_affine_map(source_map, is_whitened=problem.is_whitened)
        matrix = apply_map(vectors.matrix, mapping)
        x = to_tensor(matrix[source.rows], self.device)
        y = to_tensor(self.get_table(self.pivot).matrix[pivot.rows], self.device)
        verdict = validate_alignment(source, pivot, x, y, problem.seeds if problem.is_small else problem.user_seeds)
        if self.method in ("auto", "unsupervised") and self.settings.pull:
            retrofitted = retrofit_vectors(problem, x[: source.frequent_count], y[: pivot.frequent_count])
            matrix[source.rows[: source.frequent_count]] = retrofitted.cpu().numpy()
        notes |= {"mapped_to": self.pivot, "method": self.method, "start": problem.initialisation, **verdict}
        notes["curves"] = {name: np.round(curve, 4).tolist() for name, curve in problem.curves.items() if curve}
        self.store_table(lang, vectors.vocabulary, matrix, mapping, notes)
        summary = f"{notes['verdict']} (evidence {notes['evidence']}), from {problem.initialisation}"
        log.info("%s to %s: %s", lang, self.pivot, summary)

    def _store_hubness(self, lang: str, other_lang: str) -> None:
        queries, table = self.new_tables[lang].matrix, self.get_table(other_lang).matrix[:FREQUENT_WORD_COUNT]
        penalties = compute_hubness(to_tensor(queries, self.device), to_tensor(table, self.device))
        self.new_tables[lang].files[f"crowding_{other_lang}.npy"] = penalties.cpu().numpy()

    def build_space(self) -> Space:
        """Return the space, with precomputed CSLS penalties between each new table and the pivot."""
        for lang in [lang for lang in self.new_tables if lang != self.pivot]:
            self._store_hubness(lang, self.pivot)
            if self.pivot in self.new_tables:
                self._store_hubness(self.pivot, lang)
        return Space.from_tables(self.new_tables, self.notes, self.base)
