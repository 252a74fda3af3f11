"""`align`: build a space from word vectors, parallel text or word lists."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clwe_spacy.alignment.inputs import find_seed_rows, load_vectors, read_seeds
from clwe_spacy.alignment.parallel import Sentences, read_parallel
from clwe_spacy.alignment.plan import Plan, plan_languages
from clwe_spacy.alignment.settings import DEFAULT_TEACHER, METHODS, SEEDLESS_METHODS, AlignSettings
from clwe_spacy.alignment.table_induction import induce_pivot_table, induce_table
from clwe_spacy.core.devices import find_device, seed_torch
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.core.settings import override_settings
from clwe_spacy.storage.atomic import check_output_is_not_input
from clwe_spacy.storage.directories import check_replaceable
from clwe_spacy.vectors.dictionary import Dictionary
from clwe_spacy.vectors.pruning import prune_vectors
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import Vectors

if TYPE_CHECKING:
    from clwe_spacy.alignment.space_builder import SpaceBuilder


def align(
    vectors: Mapping[str, PathLike | Vectors],
    output: PathLike | None = None,
    *,
    method: str = "auto",
    dictionary: Dictionary | Mapping[str, Dictionary] | None = None,
    parallel: Sequence[PathLike] | Mapping[str, PathLike] | None = None,
    words_from: Mapping[str, PathLike] | None = None,
    teacher: PathLike = DEFAULT_TEACHER,
    extend: Space | PathLike | None = None,
    words: int | None = None,
    rows: int | None = None,
    quantise: bool = False,
    lenient: bool = False,
    seed: int = 0,
    device: str = "cpu",
    settings: Mapping[str, Any] | None = None,
) -> Space:
    """Map the word vectors of several languages into one space.

    Args:
        vectors: By language, a source that `read_vectors` accepts, or its result. Without `extend`, the first language
            is the pivot.
        output: A directory in which to save the space.
        method: The alignment method, as listed by `clwe align --help`.
        dictionary: Seed pairs as a file or a list, with the pivot's words first; or several by name: `{"de-fr": FILE}`.
        parallel: Two files of line-aligned sentences, or such files by language. They give seed pairs to a language
            with vectors, and a whole table to a language without.
        words_from: By language, a file of plain text or a word list, from which `teacher` builds a table. It requires
            `extend`, and excludes `vectors`, `dictionary` and `parallel`.
        teacher: A multilingual sentence encoder's hub name or directory.
        extend: A space, its directory, or "bundled". Its pivot is used, and its tables do not change.
        words: The maximum number of words per language.
        rows: The maximum number of vectors per language. Further words share a row.
        quantise: Store one byte per value.
        lenient: Skip malformed lines of vector files with a warning.
        seed: The random seed.
        device: The torch device, such as "cpu" or "cuda".
        settings: Overrides of the method's settings, by the names that `--set` takes.

    Returns:
        The new space. `space.notes[lang]["verdict"]` is "good" or "weak"; a failed alignment raises ClweError.

    >>> files = {"en": "examples/parallel.en.txt", "eo": "examples/parallel.eo.txt"}
    >>> space = align({}, parallel=files, extend="bundled")
    >>> space.translate("hundo", "eo", "en")["hundo"][0][0]
    'dog'
    """
    if method not in METHODS:
        raise ClweError(f"method must be one of {', '.join(METHODS)}, got {method!r}.")
    for name, count in (("words", words), ("rows", rows)):
        if count is not None and count < 1:
            raise ClweError(f"{name} must be at least 1, got {count}.")
    align_settings = override_settings(AlignSettings(), settings)
    base = None if extend is None else as_space(extend)
    if output is not None:
        check_replaceable(output, "space.json")
        inputs = [*vectors.values(), *(words_from or {}).values(), extend]
        check_output_is_not_input(output, [path for path in inputs if isinstance(path, str | Path)])

    if words_from:
        if base is None:
            raise ClweError("words_from adds languages to a space, so it needs extend, such as --extend bundled.")
        if vectors or parallel or dictionary or method != "auto" or device != "cpu":
            raise ClweError("words_from cannot be combined with vectors, parallel, dictionary, method or device.")
        from clwe_spacy.alignment.word_list_spaces import extend_from_word_lists

        space = extend_from_word_lists(
            base, words_from, str(teacher), align_settings.anchors, max_words=words, max_rows=rows, quantise=quantise
        )
    else:
        torch_device = find_device(device)  # reports a missing torch, which the next import needs
        from clwe_spacy.alignment.space_builder import SpaceBuilder

        plan = plan_languages(list(vectors), parallel, base)
        if method in SEEDLESS_METHODS and (dictionary or plan.seed_paths):
            raise ClweError(f"the method {method} uses no seeds. Omit them, or use the default method.")
        seeds, paths = read_seeds(dictionary, plan), plan.parallel_paths
        texts = {lang: read_parallel(paths[plan.anchor], paths[lang]) for lang in plan.induced_languages}
        sources = dict(zip(plan.vector_languages, vectors.values(), strict=True))
        tables = {
            lang: load_vectors(lang, source, max_words=words, max_rows=rows, lenient=lenient)
            for lang, source in sources.items()
        }
        builder = SpaceBuilder(plan.pivot, base, method, align_settings, torch_device, quantise)
        if base is not None and plan.mapped_languages:
            tables[plan.pivot] = builder.get_pivot_vectors()
        seed_rows = {lang: find_seed_rows(seeds, tables, lang) for lang in plan.mapped_languages}
        with seed_torch(seed, device):
            _add_mapped_tables(builder, tables, seed_rows)
        _add_induced_tables(builder, plan, texts, max_words=words, max_rows=rows, seed=seed)
        for lang, source in sources.items():
            builder.notes[lang] |= {"source": None if isinstance(source, Vectors) else Path(source).name, "seed": seed}
        space = builder.build_space()
    if output is not None:
        space.save(output)
    return space


def _add_mapped_tables(builder: SpaceBuilder, tables: dict[str, Vectors], seed_rows: Mapping[str, np.ndarray]) -> None:
    """Align each language of `seed_rows`, and remove it from `tables` to free its memory."""
    for lang, rows in seed_rows.items():
        builder.add_language(lang, tables, rows)
        del tables[lang]
    if not builder.is_pivot_fixed and builder.pivot in tables:  # it is the only language with vectors
        dimensions = tables[builder.pivot].matrix.shape[1]
        identity = np.eye(dimensions + 1, dimensions, dtype=np.float32)
        builder.store_pivot(tables[builder.pivot], identity, {"preprocessing": "unit"})


def _add_induced_tables(
    builder: SpaceBuilder,
    plan: Plan,
    texts: Mapping[str, tuple[Sentences, Sentences]],
    *,
    max_words: int | None,
    max_rows: int | None,
    seed: int,
) -> None:
    """Induce a table for each language of `texts`, which holds the anchor's sentences and their translations."""
    file_names = {lang: Path(path).name for lang, path in plan.parallel_paths.items()}
    if not builder.is_pivot_fixed:
        table = induce_pivot_table(*texts[plan.induced_languages[0]], seed=seed)
        builder.store_table(plan.pivot, table.vocabulary, table.matrix, None, {"source": file_names[plan.pivot]})
    for lang, (anchor_sentences, sentences) in texts.items():
        table, notes = induce_table(anchor_sentences, sentences, builder.get_table(plan.anchor))
        table = prune_vectors(table, max_words=max_words, max_rows=max_rows)
        notes |= {"mapped_to": plan.anchor, "source": file_names[lang]}
        builder.store_table(lang, table.vocabulary, table.matrix, None, notes)
