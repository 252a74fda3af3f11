"""The report of `clwe align`."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from clwe_spacy.alignment.settings import GOOD_EVIDENCE, MIN_EVIDENCE
from clwe_spacy.core.errors import PathLike
from clwe_spacy.reports.figures import COLOURS, create_figure, label_points
from clwe_spacy.reports.page import Section, write_report
from clwe_spacy.vectors.reading import read_vectors
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import Matrix, Vectors, l2_normalize

Originals = Mapping[str, PathLike | Vectors]
Translations = dict[str, list[tuple[str, float]]]

_SAMPLE_SIZE = 16  # words whose translations are listed
_MIN_SAMPLE_RANK = 150  # more frequent words are mostly function words, which have no single translation
_MAX_SAMPLE_RANK = 10_000  # a reader may not know rarer words
_MAX_PLOTTED_PAIRS = 10  # more pairs are illegible in one plot
_VERDICT_COLUMNS = ("verdict", "evidence", "method", "start", "rows", "words")
_EVIDENCE_NOTE = (
    "For mapped vectors, the evidence is how much closer held-out words are to the other language than by chance, "
    f"from 0 to 1. From {GOOD_EVIDENCE} the alignment is good, and below {MIN_EVIDENCE} it is rejected. For a table "
    "learnt from parallel text, it is the fraction of held-out sentences that are nearest to their translation. "
    "For one built from a word list, it is the fraction of frequent words that the teacher translates confidently."
)
_CURVE_NOTE = (
    "The mean cosine of frequent words with their nearest word in the other language, after each round. "
    "It should rise and level off. Its height does not show whether the words are translations; the verdict does."
)
_PAIRS_NOTE = (
    "A line joins a word and its translation. After mapping, the lines should be short. "
    "Two axes show only part of a space, so use the plot to detect a failure, not to compare good alignments."
)
_NEXT_STEPS = [
    "Try your own words with `clwe translate WORD --from LANG --to LANG --space SPACE`.",
    "If a verdict is weak, align again with `--dictionary FILE`; a few hundred pairs are enough.",
    "Use the space with `--space SPACE` in `clwe train` and `clwe annotate`.",
]


def _list_reported_languages(space: Space) -> list[str]:
    """Return the languages other than the pivot. For an extension of the bundled space, only the added ones."""
    return [lang for lang in space.stored_languages or space.languages if lang != space.pivot]


def _get_target_language(space: Space, lang: str) -> str:
    """Return the language that the table of `lang` was aligned with."""
    return space.notes[lang].get("mapped_to", space.pivot)


def _sample_translations(space: Space, lang: str) -> Translations:
    """Translate words of `lang` at evenly spaced log ranks. They come from its table, which may be small."""
    table = space[lang]
    words = [word for word in table.words[:_MAX_SAMPLE_RANK] if word[:1].isalpha()] or table.words
    ranks = np.geomspace(min(_MIN_SAMPLE_RANK, len(words) / 4), len(words), _SAMPLE_SIZE, endpoint=False).astype(int)
    sample = space.translate([words[rank] for rank in ranks], lang, _get_target_language(space, lang), k=3)
    return {word: translations for word, translations in sample.items() if translations}


def _plot_pairs(words: list[list[str]], vectors: list[Matrix], languages: list[str]) -> Figure:
    """Plot the `words` of two `languages` on the first two principal axes of their `vectors`."""
    dimensions = max(matrix.shape[1] for matrix in vectors)
    rows = np.vstack([np.pad(l2_normalize(matrix), ((0, 0), (0, dimensions - matrix.shape[1]))) for matrix in vectors])
    rows -= rows.mean(axis=0)
    points = rows @ np.linalg.svd(rows, full_matrices=False)[2][:2].T
    language_points = np.split(points, 2)
    with create_figure(height=5.0) as (figure, axes):
        for start, end in zip(*language_points, strict=True):
            axes.plot(*zip(start, end, strict=True), "-", color="#b8bec8", linewidth=0.8, zorder=1)
        for index, lang in enumerate(languages):
            axes.scatter(
                *language_points[index].T, color=COLOURS[index], marker="os"[index], s=24, label=lang, zorder=2
            )
        axes.set(xticks=[], yticks=[], xlabel="first principal axis", ylabel="second principal axis")
        axes.margins(0.15)
        figure.legend(loc="outside upper right", ncols=2)
        label_points(axes, points.tolist(), [*words[0], *words[1]])
    return figure


def _iter_curve_figures(space: Space, lang: str) -> Iterator[tuple[str, Figure]]:
    for name, values in space.notes[lang].get("curves", {}).items():
        with create_figure(height=3.0) as (figure, axes):
            axes.plot(range(1, len(values) + 1), values, marker="o")
            axes.set(xlabel="round", ylabel="mean cosine with the translation")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid()
        yield f"{lang}: learning curve of the {name}", figure


def _iter_pair_figures(
    space: Space, lang: str, sample: Translations, original: Mapping[str, Vectors]
) -> Iterator[tuple[str, Figure]]:
    languages, source_words = [lang, _get_target_language(space, lang)], list(sample)[:_MAX_PLOTTED_PAIRS]
    words = [source_words, [sample[word][0][0] for word in source_words]]
    columns = list(zip(words, languages, strict=True))
    if set(languages) <= set(original):
        vectors = [original[code].matrix[list(map(original[code].vocabulary.find, column))] for column, code in columns]
        yield f"{lang}: word pairs before", _plot_pairs(words, vectors, languages)
    vectors = [space.vectors(column, code) for column, code in columns]
    yield f"{lang}: word pairs after", _plot_pairs(words, vectors, languages)


def _read_originals(space: Space, original: Originals | None) -> dict[str, Vectors]:
    """Read the vectors of `original`, unless it lacks the pivot's, without which no pair can be plotted."""
    if not original or space.pivot not in original:
        return {}
    return {
        lang: source if isinstance(source, Vectors) else read_vectors(source, lenient=True)
        for lang, source in original.items()
    }


def alignment_figures(space: Space | PathLike | None, *, original: Originals | None = None) -> dict[str, Figure]:
    """Plot each aligned language's learning curves, and sample word pairs in two dimensions.

    Args:
        space: A space or its directory. None is the bundled space.
        original: The vectors before mapping, by language, which adds a plot of the pairs before mapping.

    Returns:
        The matplotlib figures, by caption.

    >>> from clwe_spacy import align
    >>> files = {"en": "examples/parallel.en.txt", "eo": "examples/parallel.eo.txt"}
    >>> list(alignment_figures(align({}, parallel=files, extend="bundled")))
    ['eo: word pairs after']
    """
    space = as_space(space)
    tables = _read_originals(space, original)
    figures: dict[str, Figure] = {}
    for lang in _list_reported_languages(space):
        figures |= dict(_iter_curve_figures(space, lang))
        figures |= dict(_iter_pair_figures(space, lang, _sample_translations(space, lang), tables))
    return figures


def alignment_report(space: Space | PathLike | None, path: PathLike, *, original: Originals | None = None) -> None:
    """Write an HTML page with each language's verdict, sample translations and `alignment_figures`.

    Args:
        space: A space or its directory. None is the bundled space.
        path: The HTML file to write.
        original: The vectors before mapping, by language, as in `alignment_figures`.

    >>> from clwe_spacy import align
    >>> files = {"en": "examples/parallel.en.txt", "eo": "examples/parallel.eo.txt"}
    >>> alignment_report(align({}, parallel=files, extend="bundled"), "report.html")
    """
    space = as_space(space)
    languages, tables = _list_reported_languages(space), _read_originals(space, original)
    notes = {lang: space.notes[lang] for lang in [space.pivot, *languages]}
    rows = [(lang, *map(table_notes.get, _VERDICT_COLUMNS)) for lang, table_notes in notes.items()]
    sections = [Section("Verdict", _EVIDENCE_NOTE, table=[("language", *_VERDICT_COLUMNS), *rows])]
    for lang in languages:
        sections += _build_language_sections(space, lang, tables)
    findings = [
        f"The {lang} table is {notes[lang]['verdict']}, and has {notes[lang]['words']:,} words."
        for lang in languages
        if "verdict" in notes[lang]
    ]
    facts = {"pivot": space.pivot, "dimensions": space.dimensions}
    about = {f"Source of {lang}": notes[lang].get("source") or "given in Python" for lang in notes}
    write_report(path, "Alignment", sections, findings=findings, facts=facts, about=about, next_steps=_NEXT_STEPS)


def _build_language_sections(space: Space, lang: str, original: Mapping[str, Vectors]) -> list[Section]:
    target, sample = _get_target_language(space, lang), _sample_translations(space, lang)
    rows = [
        (word, translation, ", ".join(alternative for alternative, _ in alternatives), score)
        for word, ((translation, score), *alternatives) in sample.items()
    ]
    curves, plots = dict(_iter_curve_figures(space, lang)), dict(_iter_pair_figures(space, lang, sample, original))
    return [
        Section(
            f"{lang} to {target}",
            f"Words of the {lang} table, from frequent to rare.",
            curves,
            [(lang, target, "next best", "CSLS"), *rows],
            dict.fromkeys(list(curves)[:1], _CURVE_NOTE),
            visible_row_count=_SAMPLE_SIZE,
        ),
        Section(f"{lang} and {target} in two dimensions", figures=plots, notes={next(iter(plots)): _PAIRS_NOTE}),
    ]
