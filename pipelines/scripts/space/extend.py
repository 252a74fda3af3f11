"""Add the languages that are built from word lists to the output of build.py.

Usage: python extend.py PIPELINES BASE_SPACE CACHE OUTPUT [--languages LANG ...]

PIPELINES is a directory of spaCy pipelines. CACHE keeps the teacher's vectors between runs. Each of the 400,000 words
takes about 10 ms on one core.
"""

import re
import unicodedata
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from cognates import add_cognates
from glosses import apply_glosses, read_glosses
from languages import LANGUAGES, MAPPED_LANGUAGES

from clwe_spacy.alignment.settings import DEFAULT_TEACHER
from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.alignment.teacher_tables import (
    GOOD_TEACHER_EVIDENCE,
    TeacherProjection,
    blend_neighbours,
    build_word_list_table,
)
from clwe_spacy.alignment.word_lists import is_word, select_words
from clwe_spacy.storage.artifact import Artifact, Files, as_byte_array, hash_arrays
from clwe_spacy.text.normalisation import strip_accents
from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT, AlignedTable
from clwe_spacy.vectors.blends import encode_blends
from clwe_spacy.vectors.frequency import list_frequent_words
from clwe_spacy.vectors.neighbours import compute_hubness
from clwe_spacy.vectors.orthography import ORTHOGRAPHY_FILE, Orthography, get_rules
from clwe_spacy.vectors.quantisation import quantise_globally
from clwe_spacy.vectors.space import BLEND_OF, VARIANT_OF, Space
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, l2_normalize

ANCHOR_LANGUAGE = "en"
# The wheel's size limits these three.
LISTED_WORD_COUNT = 60_000  # taken from wordfreq's list; each costs about four bytes
DEFAULT_ROW_COUNT = 18_000
BLEND_TERM_COUNT = 6  # three bytes each
MAP_RIDGE = 1.0  # of the linear map from word vectors to the teacher's estimates
HUBNESS_SAMPLE_STEP = 8  # one anchor row in this many is enough for a hubness penalty
PENALTY_RESOLUTION = 1 / 64  # coarse penalties compress well
RANK_PENALTY = 0.08  # chosen on MUSE's training pairs and on FreeDict's English-Dutch and English-Swedish
RANK_OFFSET = 200  # prevents the most frequent words from winning everywhere
NEUTRAL_RANK = 5000  # has no penalty, so that scores keep their usual range
ENGLISH_WORD_PENALTY = 1.0  # wordfreq lists English words in every language, and they would translate themselves
MIN_ENGLISH_RANK_RATIO = 4  # of such a word's rank to its rank in English; a loanword has a lower one
FINAL_TONE_MARK = re.compile("(o(?=[ae])|(?<!q)u(?=y))([aey])([\u0300\u0301\u0303\u0309\u0323])(?= |$)")

StoredTable = tuple[Files, dict[str, Any]]  # the files and the notes


def move_tone_marks(phrase: str) -> str:
    """Return Vietnamese `phrase` with the other accepted placement of a final tone mark: "hóa" for "hoá"."""
    return unicodedata.normalize("NFC", FINAL_TONE_MARK.sub(r"\1\3\2", unicodedata.normalize("NFD", phrase)))


def list_words(lang: str, cache_directory: Path) -> list[str]:
    """Return wordfreq's words for `lang`, and any phrases, each ranked by the sum of its syllables' ranks."""
    words = list(filter(is_word, list_frequent_words(lang, LISTED_WORD_COUNT)))
    if "phrases" not in LANGUAGES[lang]:
        return words
    ranks = {word: rank for rank, word in enumerate(words)}
    lines = (cache_directory / LANGUAGES[lang]["phrases"]).read_text(encoding="utf-8").lower().splitlines()
    lines += list(map(move_tone_marks, lines))
    max_length = get_rules(lang)["phrase_length"]
    ranks |= {
        " ".join(syllables): sum(ranks[syllable] for syllable in syllables)
        for syllables in map(str.split, lines)
        if 1 < len(syllables) <= max_length and all(syllable in ranks for syllable in syllables)
    }
    return sorted(ranks, key=ranks.__getitem__)


def match_glosses(words: list[str], glosses: dict[str, Matrix], orthography: Orthography) -> dict[str, Matrix]:
    """Return `glosses` for every spelling in `words` of a glossed word, and for the glossed words that it lacks."""
    normalized_glosses = {orthography.normalize(word): vector for word, vector in glosses.items()}
    keys = {word: key for word in words if (key := orthography.normalize(word)) in normalized_glosses}
    unlisted_keys = sorted(normalized_glosses.keys() - keys.values())
    return {word: normalized_glosses[key] for word, key in (keys | {key: key for key in unlisted_keys}).items()}


def add_word_vectors(words: list[str], matrix: Matrix, source: Path, anchors: Matrix) -> Matrix:
    """Return `matrix`, the estimates for `words`, refined with the vectors of the pipeline `source`."""
    from clwe_spacy.vectors.pipelines import read_pipeline

    table = read_pipeline(source)
    rows = np.array(list(map(table.vocabulary.find, words)))
    has_vector = rows != UNKNOWN_ROW
    vectors = l2_normalize(table.matrix[rows])
    vectors -= vectors[has_vector].mean(axis=0)
    x, offset = vectors[has_vector], matrix[has_vector].mean(axis=0)
    gram = x.T @ x + MAP_RIDGE * np.eye(x.shape[1], dtype=np.float32)
    linear_map = np.linalg.solve(gram, x.T @ (matrix[has_vector] - offset))
    estimates = l2_normalize(matrix + l2_normalize(l2_normalize(vectors @ linear_map) + offset))
    translations, _ = blend_neighbours(estimates, anchors, anchors)
    return np.where(has_vector[:, None], l2_normalize(estimates + translations), matrix)


def compute_rank_penalty(row_count: int) -> np.ndarray:
    """Return a term for the CSLS penalty. Without it, rare rows would win, being blends of their translations."""
    return RANK_PENALTY * np.log((np.arange(row_count) + RANK_OFFSET) / NEUTRAL_RANK)


def add_translation_penalties(hubness: np.ndarray, words: list[str], english_table: AlignedTable) -> np.ndarray:
    """Return the CSLS penalties to store: `hubness`, raised for rare `words` and for stray English ones."""
    is_english = np.array([word.isascii() and word[0].isalpha() for word in words])
    if np.mean([strip_accents(word).isascii() for word in words]) > 0.5:  # the language has Latin script too
        english_ranks = english_table.find_all(words, repair=False)
        max_ranks = np.arange(len(words)) / MIN_ENGLISH_RANK_RATIO
        is_english &= (english_ranks != UNKNOWN_ROW) & (english_ranks < max_ranks)
    penalties = round_penalties(hubness) + compute_rank_penalty(len(words))
    return round_penalties(penalties + ENGLISH_WORD_PENALTY * is_english)


def round_penalties(penalties: np.ndarray) -> np.ndarray:
    return (np.rint(penalties / PENALTY_RESOLUTION) * PENALTY_RESOLUTION).astype(np.float16)


class SpaceExtender:
    """Builds the tables of languages.toml that are built from a `word_list` or are a `variant_of` a table of `base`."""

    def __init__(self, base: Space, pipelines_directory: Path, cache_directory: Path) -> None:
        self.base, self.anchor_table = base, base[ANCHOR_LANGUAGE]
        self.pipelines_directory, self.cache_directory = pipelines_directory, cache_directory
        self.anchors = self.anchor_table.matrix[:FREQUENT_WORD_COUNT]
        self.new_tables: dict[str, AlignedTable] = {}
        teacher = Teacher(DEFAULT_TEACHER, cache_directory / "teacher")
        self.projection = TeacherProjection(teacher, self.anchor_table, FREQUENT_WORD_COUNT)

    def build_table(self, lang: str) -> StoredTable:
        entry, orthography = LANGUAGES[lang], Orthography(get_rules(lang))
        listed_words = list_words(lang, self.cache_directory)
        glosses = match_glosses(listed_words, read_glosses(lang, self.anchor_table), orthography)
        listed_words = list(dict.fromkeys([*listed_words, *glosses]))
        selection = select_words(listed_words, lang, entry.get("rows", DEFAULT_ROW_COUNT), glosses.keys())
        words = selection.row_words
        matrix = self.projection.estimate_vectors(words)
        source = "wordfreq"
        if "vectors" in entry:
            pipeline_directory = self.pipelines_directory / entry["vectors"]
            matrix = add_word_vectors(words, matrix, pipeline_directory, self.anchor_table.matrix)
            source = entry["vectors"]
        matrix = self.add_related_words(lang, words, matrix, glosses, orthography)
        apply_glosses(words, matrix, glosses)
        table, notes = build_word_list_table(lang, selection, matrix, self.anchor_table)
        evidence = self.projection.compute_evidence(words)
        notes |= {"teacher": DEFAULT_TEACHER, "glossed": len(glosses)}
        notes |= {"verdict": "good" if evidence >= GOOD_TEACHER_EVIDENCE else "weak", "evidence": round(evidence, 3)}
        self.new_tables[lang] = table
        return self.convert_to_blends(table, notes | {"source": source})

    def add_related_words(
        self, lang: str, words: list[str], matrix: Matrix, glosses: dict[str, Matrix], orthography: Orthography
    ) -> Matrix:
        """Add cognates from the relatives of `lang` and from its glossed words. Negated forms are not matched."""
        tables = [self.new_tables.get(code) or self.base[code] for code in LANGUAGES[lang].get("relatives", ())]
        glossed_words = [word for word in glosses if " " not in word and not orthography.is_negated(word)]
        related_words = [*(word for table in tables for word in table.words), *glossed_words]
        if not related_words:
            return matrix
        related_matrix = np.vstack([*(table.matrix for table in tables), *map(glosses.__getitem__, glossed_words)])
        is_negated = np.array(list(map(orthography.is_negated, words)))
        return np.where(is_negated[:, None], matrix, add_cognates(words, matrix, related_words, related_matrix))

    def convert_to_blends(self, table: AlignedTable, notes: dict[str, Any]) -> StoredTable:
        files = dict(table.files) | encode_blends(table.matrix, self.anchors, BLEND_TERM_COUNT)
        blended_table = AlignedTable(files, anchor_files=self.anchor_table.files)
        hubness = compute_hubness(blended_table.matrix, self.anchors[::HUBNESS_SAMPLE_STEP])
        files["crowding.npy"] = add_translation_penalties(hubness, blended_table.words, self.anchor_table)
        fingerprint = blended_table.compute_fingerprint()
        return files, notes | {"mapped_to": ANCHOR_LANGUAGE, "fingerprint": fingerprint, BLEND_OF: ANCHOR_LANGUAGE}

    def build_variant(self, lang: str) -> StoredTable:
        original = LANGUAGES[lang]["variant_of"]
        rules, notes = as_byte_array(orjson.dumps(get_rules(lang))), self.base.notes[original]
        fingerprint = hash_arrays(as_byte_array(notes["fingerprint"].encode()), rules)
        return {ORTHOGRAPHY_FILE: rules}, notes | {VARIANT_OF: original, "fingerprint": fingerprint}

    def copy_table(self, lang: str) -> StoredTable:
        """Return a table of `base` with unchanged rows. Only its map is stored in lower precision."""
        files = dict(self.base[lang].files)
        mapping = files["map.npy"]
        files["map.npy"] = quantise_globally(mapping) if lang in MAPPED_LANGUAGES else mapping.astype(np.float16)
        return files, self.base.notes[lang]

    def get_stored_table(self, lang: str) -> StoredTable:
        if "word_list" in LANGUAGES[lang]:
            return self.build_table(lang)
        return self.build_variant(lang) if "variant_of" in LANGUAGES[lang] else self.copy_table(lang)


def save_space(tables: dict[str, StoredTable], pivot: str, output_directory: Path) -> None:
    files = {f"{lang}/{name}": file for lang, (table_files, _) in tables.items() for name, file in table_files.items()}
    notes = {lang: table_notes for lang, (_, table_notes) in tables.items()}
    Artifact("space", {"pivot": pivot, "languages": notes}, files).save(output_directory)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    for name in ("pipelines", "base", "cache", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    args = parser.parse_args()
    extender, tables = SpaceExtender(Space(args.base), args.pipelines, args.cache), {}
    for lang, entry in LANGUAGES.items():
        if "pipeline" in entry or lang in args.languages:
            tables[lang] = extender.get_stored_table(lang)
            print(f"{lang}: {tables[lang][1]['rows']:,} rows, {tables[lang][1]['words']:,} words", flush=True)
    save_space(tables, extender.base.pivot, args.output)


if __name__ == "__main__":
    main()
