"""Extend a space with languages for which there is only plain text or a word list."""

from collections.abc import Mapping
from pathlib import Path

from clwe_spacy.alignment.plan import check_new_languages
from clwe_spacy.alignment.settings import DEFAULT_TEACHER_ROWS
from clwe_spacy.alignment.teacher import Teacher
from clwe_spacy.alignment.teacher_tables import TeacherProjection, build_word_list_table, validate_evidence
from clwe_spacy.alignment.word_lists import MIN_WORD_COUNT, read_words, select_words
from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.space import Space


def extend_from_word_lists(
    base: Space,
    paths: Mapping[str, PathLike],
    teacher_name: str,
    anchor_count: int,
    *,
    max_words: int | None,
    max_rows: int | None,
    quantise: bool,
) -> Space:
    """Return `base` with a table for each language of `paths`. All files are read before the teacher is loaded.

    The anchor language is English, which teachers encode best, or the pivot if `base` has no English.
    """
    if (limit := min(max_words or MIN_WORD_COUNT, max_rows or MIN_WORD_COUNT)) < MIN_WORD_COUNT:
        raise ClweError(f"with words_from, words and rows must be at least {MIN_WORD_COUNT}, got {limit}.")
    codes = [normalize_language_code(lang) for lang in paths]
    check_new_languages(codes, base)
    paths = dict(zip(codes, paths.values(), strict=True))
    selections = {
        lang: select_words(read_words(path, lang)[:max_words], lang, max_rows or DEFAULT_TEACHER_ROWS)
        for lang, path in paths.items()
    }
    anchor_lang = "en" if "en" in base and "en" not in paths else base.pivot
    log.info("encoding the %s anchor words with %s", anchor_lang, teacher_name)
    projection = TeacherProjection(Teacher(teacher_name), base[anchor_lang], anchor_count)
    tables, notes = {}, {}
    for lang, selection in selections.items():
        verdict = validate_evidence(projection.compute_evidence(selection.row_words), lang, teacher_name)
        matrix = projection.estimate_vectors(selection.row_words)
        tables[lang], notes[lang] = build_word_list_table(lang, selection, matrix, base[anchor_lang], quantise=quantise)
        notes[lang] |= verdict | {"mapped_to": anchor_lang, "source": Path(paths[lang]).name}
    return Space.from_tables(tables, notes, base)
