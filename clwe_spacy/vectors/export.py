"""Write a table of a space in formats that other tools read."""

import os
from pathlib import Path

import numpy as np
import orjson

from clwe_spacy.core.errors import ClweError, PathLike, warn
from clwe_spacy.storage.atomic import write_atomically
from clwe_spacy.storage.directories import write_directory_atomically
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT
from clwe_spacy.vectors.space import Space, as_space
from clwe_spacy.vectors.table import UNKNOWN_ROW

FORMS = ("vec", "spacy", "lexicon")

_DECIMAL_COUNT = 6  # of a written value; no vector is longer than 1
_BLOCK_ROWS = 4096  # decoded at once, which bounds memory


def export(
    space: Space | PathLike | None, lang: str, output: PathLike, *, form: str = "vec", to: str | None = None
) -> None:
    """Write one language of a space for use by other tools.

    Args:
        space: A space or its directory. None is the bundled space.
        lang: The language to write.
        output: The file or directory to write.
        form: "vec" for a .vec file, "spacy" for a spaCy pipeline that holds only the vectors, or "lexicon" for a TSV
            file of mutual nearest neighbours and their CSLS scores.
        to: The lexicon's second language. It is required with `form="lexicon"`, and invalid otherwise.

    >>> export(None, "fr", "fr.vec")
    """
    if form not in FORMS:
        raise ClweError(f"form must be one of {', '.join(FORMS)}, got {form!r}.")
    if (form == "lexicon") != (to is not None):
        raise ClweError(f"to must be set if and only if form is 'lexicon', got form={form!r} and to={to!r}.")
    if isinstance(space, str | os.PathLike) and Path(output).resolve().is_relative_to(Path(space).resolve()):
        raise ClweError("the output path is inside the space's directory. Choose another path.", output)
    if to is not None:
        _write_lexicon(as_space(space), lang, to, output)
    else:
        (_write_vec if form == "vec" else _write_pipeline)(as_space(space), lang, output)


def _write_vec(space: Space, lang: str, output: PathLike) -> None:
    table = space[lang]
    rows = np.flatnonzero([not set(word) & set(" \t\r\n") and bool(word) for word in table.words])
    if len(rows) < len(table):
        warn(f"{len(table) - len(rows)} words contain whitespace, which the .vec format forbids; they are omitted.")
    with write_atomically(output) as temporary_path, temporary_path.open("wb") as file:
        file.write(f"{len(rows)} {space.dimensions}\n".encode())
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            for row, vector in zip(block.tolist(), table.vectors(block).round(_DECIMAL_COUNT), strict=True):
                values = orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY)  # several times as fast as "%f"
                file.write(b"%b %b\n" % (table.words[row].encode(), values[1:-1].replace(b",", b" ")))


def _write_pipeline(space: Space, lang: str, output: PathLike) -> None:
    import spacy
    from spacy.vectors import Vectors

    table = space[lang]
    try:
        nlp = spacy.blank(normalize_language_code(lang))
    except ImportError:  # `spacy train` takes only the vectors from this pipeline
        nlp = spacy.blank("xx")
    data = table.matrix * np.float32(space.dimensions**0.5)  # spaCy's layers expect values of variance 1
    vectors = nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=data, name=f"clwe_{lang}.vectors")
    # spaCy's lookup is case-sensitive, so the lowercase and capitalised forms are added.
    vocabulary, rows = table.vocabulary, table.vocabulary.index
    case_variants = {form for word in rows for form in (word.lower(), word.capitalize())} - rows.keys()
    rows |= {form: vocabulary.find(form) for form in sorted(case_variants)}
    for word, row in rows.items():
        if row != UNKNOWN_ROW:
            vectors.add(nlp.vocab.strings.add(word), row=row)
    nlp.meta["name"] = "clwe_vectors"
    with write_directory_atomically(output, "clwe-export.json") as temporary_directory:
        nlp.to_disk(temporary_directory)


def _write_lexicon(space: Space, source: str, target: str, output: PathLike) -> None:
    forward = space.translate(space[source].words[:FREQUENT_WORD_COUNT], source, target)
    top_translations = {word: translations[0] for word, translations in forward.items() if translations}
    backward = space.translate(list({translation for translation, _ in top_translations.values()}), target, source)
    with write_atomically(output) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
        for word, (translation, score) in top_translations.items():
            is_mutual = backward[translation][0][0] == word
            if is_mutual and all(cell[:1].isalnum() and cell.isprintable() for cell in (word, translation)):
                file.write(f"{word}\t{translation}\t{score:.4f}\n")
