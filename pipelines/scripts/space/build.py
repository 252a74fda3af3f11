"""Build the bundled tables that are mapped from word vectors. extend.py then adds the other languages.

Usage: python build.py PIPELINES FIRST_SPACE CACHE OUTPUT

PIPELINES is a directory of spaCy pipelines. FIRST_SPACE is the bundled space of release 0.1.0, whose rows are kept.
"""

import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
import torch
from corrections import correct_customer_words, separate_antonyms
from customer_words import find_lemmas
from extend import StoredTable, compute_rank_penalty, save_space
from languages import MAPPED_LANGUAGES, RELEASED_LANGUAGES
from product_quantisation import quantise_rows
from sources import Source, get_pipeline_directory, read_source
from tables import Table, add_signs, add_spelling_variants, assign_aliases, map_rows, select_candidates
from teacher import load_or_encode
from word_vectors import Words, combine_estimates, fit_affine_map, fit_teacher_axes, project_on_axes

from clwe_spacy.storage.artifact import as_byte_array
from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT, AlignedTable
from clwe_spacy.vectors.frequency import find_foreign_words
from clwe_spacy.vectors.index import WordIndex, build_index_files
from clwe_spacy.vectors.neighbours import compute_hubness
from clwe_spacy.vectors.repair import COMMON_WORDS_FILE, build_common_words_file
from clwe_spacy.vectors.space import Space
from clwe_spacy.vectors.table import Vocabulary

PIVOT = "de"
# Together, these three limits give about 84 MB in the wheel.
ROW_COUNTS = {"de": 34_000, "en": 34_000, "fr": 28_000, "es": 28_000} | dict.fromkeys(MAPPED_LANGUAGES, 29_000)
ROW_BYTES = dict.fromkeys(RELEASED_LANGUAGES, 150) | dict.fromkeys(MAPPED_LANGUAGES, 75)
# Words of the source. The languages of release 0.1.0 also keep all their words, and Finnish has the most forms.
WORD_COUNTS = dict.fromkeys(RELEASED_LANGUAGES, 130_000) | dict.fromkeys(MAPPED_LANGUAGES, 160_000) | {"fi": 200_000}
ANCHOR_LANGUAGES = ["de", "en"]  # the languages that users mostly train in
ANCHOR_ROW_COUNTS = {"de": 24_000, "en": 35_000}  # searched for translations; later German rows are compounds
ADDED_ROW_PENALTY = 0.25  # for a released language's new rows; chosen like RANK_PENALTY in extend.py


class TableBuilder:
    def __init__(self, pipelines_directory: Path, first_space: Space, cache_directory: Path) -> None:
        self.pipelines_directory, self.first_space = pipelines_directory, first_space
        self.cache_directory = cache_directory
        self.anchors: dict[str, Words] = {}

    def encode_with_teacher(self, lang: str, spellings: list[str]) -> torch.Tensor:
        return torch.from_numpy(load_or_encode(spellings, self.cache_directory / f"teacher-{lang}.npz"))

    @cached_property
    def teacher_axes(self) -> torch.Tensor:
        return fit_teacher_axes(self.encode_with_teacher("en", self.first_space["en"].words))

    def load_released_table(self, lang: str) -> Table:
        table = self.first_space[lang]
        aliases = {word: table.words[row] for word, row in table.vocabulary.aliases.items()}
        return Table(list(table.words), torch.from_numpy(table.matrix.copy()), aliases)

    def set_anchor(self, lang: str, table: Table) -> None:
        foreign_words, names = self.first_space[lang].foreign, table.names[: ANCHOR_ROW_COUNTS[lang]]
        rows = [row for row, name in enumerate(names) if name[0].isalpha() and name.lower() not in foreign_words]
        names = [names[row] for row in rows]
        teacher_vectors = project_on_axes(self.encode_with_teacher(lang, names), self.teacher_axes)
        self.anchors[lang] = Words(names, table.vectors[rows], torch.ones(len(rows), dtype=torch.bool), teacher_vectors)

    def map_words(self, lang: str, source: Source, ranks: np.ndarray) -> tuple[Words, torch.Tensor]:
        """Return the words at `ranks`, with their monolingual vectors mapped into the space, and the map."""
        spellings, rows = [source.spellings[rank] for rank in ranks], source.rows[ranks]
        teacher_vectors = project_on_axes(self.encode_with_teacher(lang, spellings), self.teacher_axes)
        words = Words(
            spellings, map_rows(source.matrix, rows), torch.from_numpy(source.is_exact[ranks]), teacher_vectors
        )
        if lang in RELEASED_LANGUAGES:
            mapping = torch.from_numpy(self.first_space[lang].files["map.npy"].copy())
        else:
            mapping = fit_affine_map(words, list(self.anchors.values()))
        return replace(words, vectors=map_rows(source.matrix, rows, mapping)), mapping

    def build_table(self, lang: str) -> tuple[Table, torch.Tensor]:
        """Return the table of `lang`, and the affine map of its monolingual vectors."""
        source = read_source(lang, self.pipelines_directory)
        table = Table([], torch.empty(0, self.first_space.dimensions))
        if lang in RELEASED_LANGUAGES:
            table = self.load_released_table(lang)
        names = {name.lower() for name in table.names}
        ranks, is_required = select_candidates(source, lang)
        is_new = np.array([source.words[rank] not in names for rank in ranks])
        ranks, is_required = ranks[is_new], is_required[is_new]
        words, mapping = self.map_words(lang, source, ranks)
        vectors = combine_estimates(words, [anchor for code, anchor in self.anchors.items() if code != lang])
        word_ranks = {source.words[rank]: rank for rank in ranks.tolist()}
        lemmas = find_lemmas(dict(zip(source.words, source.stems, strict=True)), lang)
        if lang not in ANCHOR_LANGUAGES:  # their words have exact vectors, and provide the analogies
            all_words, all_vectors = [*map(str.lower, table.names), *word_ranks], torch.cat([table.vectors, vectors])
            separate_antonyms(vectors, word_ranks, dict(zip(all_words, all_vectors, strict=True)), lang, self.anchors)
        if lang != "en":
            correct_customer_words(vectors, word_ranks, words.is_exact, lemmas, lang, self.anchors["en"])

        has_row = is_required | (np.cumsum(~is_required) <= ROW_COUNTS[lang] - len(table.names) - is_required.sum())
        table.names += [words.spellings[index] for index in np.flatnonzero(has_row)]
        table.vectors = torch.cat([table.vectors, vectors[has_row]])

        names = {name.lower() for name in table.names}
        alias_ranks = np.array(
            [rank for rank, word in enumerate(source.words[: WORD_COUNTS[lang]]) if word not in names]
        )
        estimates = map_rows(source.matrix, source.rows[alias_ranks], mapping)
        is_alias = np.isin(ranks, alias_ranks)
        estimates[np.searchsorted(alias_ranks, ranks[is_alias])] = vectors[is_alias]
        aliased_words = {word.lower() for word in table.aliases} - word_ranks.keys()
        assign_aliases(table, source, lang, estimates, alias_ranks, aliased_words, lemmas)
        add_signs(table, lang, self.load_released_table("de"))
        add_spelling_variants(table, lang)
        return table, mapping

    def serialize_table(self, lang: str, table: Table, mapping: torch.Tensor) -> StoredTable:
        is_released, rows = lang in RELEASED_LANGUAGES, {name: row for row, name in enumerate(table.names)}
        aliases = {word: rows[name] for word, name in (table.aliases | table.variants).items() if word not in rows}
        vocabulary = Vocabulary(table.names, aliases)
        files = build_index_files(vocabulary, table.variants) | quantise_rows(table.vectors, ROW_BYTES[lang])
        files[COMMON_WORDS_FILE] = build_common_words_file(WordIndex(files))
        foreign_words = sorted(self.first_space[lang].foreign) if is_released else find_foreign_words(vocabulary, lang)
        files["foreign.json"] = as_byte_array(orjson.dumps(foreign_words))
        files["map.npy"] = mapping.numpy().astype(np.float32 if is_released else np.float16)
        fingerprint = AlignedTable(files).compute_fingerprint()
        if is_released:
            notes = self.first_space.notes[lang] | {"revision": fingerprint, "dimensions": self.first_space.dimensions}
        else:
            notes = {"preprocessing": "unit, centre, whiten", "mapped_to": PIVOT, "method": "teacher"}
            notes["fingerprint"] = fingerprint
        meta_path = next(get_pipeline_directory(lang, self.pipelines_directory).glob("*/meta.json"))
        source = "{lang}_{name}-{version}".format_map(orjson.loads(meta_path.read_bytes()))
        return files, notes | {"rows": len(rows), "words": len(rows) + len(aliases), "source": source}

    def build_tables(self, languages: list[str]) -> dict[str, StoredTable]:
        """Extend German against the released English, English against that German, and the others against both."""
        self.set_anchor("en", self.load_released_table("en"))
        tables = {}
        for lang in dict.fromkeys([*ANCHOR_LANGUAGES, *languages]):
            table, mapping = self.build_table(lang)
            if lang in ANCHOR_LANGUAGES:
                self.set_anchor(lang, table)
            tables[lang] = self.serialize_table(lang, table, mapping)
            print(f"{lang}: {tables[lang][1]['rows']:,} rows, {tables[lang][1]['words']:,} words", flush=True)
        return {lang: tables[lang] for lang in languages}


def compute_rarity_penalty(lang: str, row_count: int) -> np.ndarray:
    """Return the term for rare rows in the CSLS penalty. The rows of release 0.1.0 have none."""
    if lang in RELEASED_LANGUAGES:
        return ADDED_ROW_PENALTY * (np.arange(row_count) >= FREQUENT_WORD_COUNT)
    return compute_rank_penalty(row_count)


def add_hubness(lang: str, tables: dict[str, StoredTable]) -> None:
    """Store one set of CSLS penalties for `lang`, and for a released language one against each other released one."""
    files = tables[lang][0]
    matrix = torch.from_numpy(AlignedTable(files).matrix).bfloat16()
    default_lang = PIVOT if lang != PIVOT else "en"
    other_languages = [code for code in RELEASED_LANGUAGES if code != lang]
    for other_lang in other_languages if lang in RELEASED_LANGUAGES else [default_lang]:
        neighbours = torch.from_numpy(AlignedTable(tables[other_lang][0]).vectors(np.arange(FREQUENT_WORD_COUNT)))
        hubness = compute_hubness(matrix, neighbours.bfloat16()).half().numpy()
        name = "crowding.npy" if other_lang == default_lang else f"crowding_{other_lang}.npy"
        files[name] = (hubness + compute_rarity_penalty(lang, len(matrix))).astype(np.float16)


def main(pipelines_directory: Path, first_space_directory: Path, cache_directory: Path, output_directory: Path) -> None:
    cache_directory.mkdir(parents=True, exist_ok=True)
    builder = TableBuilder(pipelines_directory, Space(first_space_directory), cache_directory)
    tables = builder.build_tables(RELEASED_LANGUAGES + MAPPED_LANGUAGES)
    for lang in tables:
        add_hubness(lang, tables)
    save_space(tables, PIVOT, output_directory)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
