"""Read the vectors of a spaCy pipeline from its vocab/ directory, without loading the pipeline."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
import spacy.util
import srsly
from spacy.strings import StringStore
from spacy.vectors import Vectors as SpacyVectors

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.vectors.frequency import list_frequent_words
from clwe_spacy.vectors.table import Matrix, Vectors, Vocabulary

_DEFAULT_FLORET_WORD_COUNT = 50_000  # these cover about 95% of running text
_FLORET_BATCH_WORDS = 5000  # bounds the memory for character n-grams


def _find_vocab_directory(source: PathLike) -> Path:
    directory = Path(source)
    if not directory.is_dir():
        if not spacy.util.is_package(str(source)):
            raise ClweError(
                "there is no such file, directory or installed spaCy pipeline. "
                f"If it is a pipeline, run: python -m spacy download {source}",
                source,
            )
        directory = spacy.util.get_package_path(str(source))
    for pattern in ("key2row", "vocab/key2row", "*/vocab/key2row"):
        if paths := sorted(directory.glob(pattern)):
            return paths[-1].parent
    raise ClweError("this directory is not a spaCy pipeline: it has no vocab/key2row.", source)


def is_floret(source: PathLike) -> bool:
    """Return whether the pipeline `source` has a floret table, which stores character n-grams and no words."""
    config_path = _find_vocab_directory(source) / "vectors.cfg"
    return config_path.is_file() and orjson.loads(config_path.read_bytes()).get("mode") == "floret"


def compute_floret_vectors(source: PathLike, words: Sequence[str]) -> Matrix:
    table = SpacyVectors(strings=StringStore()).from_disk(_find_vocab_directory(source), exclude=["strings"])
    starts = range(0, len(words), _FLORET_BATCH_WORDS)
    return np.vstack([table.get_batch(words[start : start + _FLORET_BATCH_WORDS]) for start in starts])


def read_pipeline(source: PathLike, limit: int | None = None) -> Vectors:
    """Read all vectors of the pipeline `source`, or from a floret table those of the `limit` most frequent words."""
    try:
        if is_floret(source):
            return _read_floret_table(source, limit or _DEFAULT_FLORET_WORD_COUNT)
        return _read_keyed_table(source)
    except ClweError:
        raise
    except (ValueError, EOFError, KeyError, FileNotFoundError) as error:
        raise ClweError(f"the pipeline's vocab is damaged ({error}). Install it again.", source) from error


def _read_floret_table(source: PathLike, word_count: int) -> Vectors:
    lang = orjson.loads((_find_vocab_directory(source).parent / "meta.json").read_bytes())["lang"]
    if not (words := list_frequent_words(lang, word_count)):
        raise ClweError(
            f"this floret table lists no words, and wordfreq has no list for the language {lang!r}. "
            "Use the .vec file that floret wrote with the table.",
            source,
        )
    return Vectors(Vocabulary(words), compute_floret_vectors(source, words))


def _read_keyed_table(source: PathLike) -> Vectors:
    """Name each row by its first key, and make its other keys aliases."""
    directory = _find_vocab_directory(source)
    if not (key_rows := srsly.read_msgpack(directory / "key2row")):
        raise ClweError(
            "this pipeline has no word vectors, like all _sm and _trf pipelines. "
            "Use an _md or _lg pipeline, or a .vec file.",
            source,
        )
    matrix = np.load(directory / "vectors", mmap_mode="r")
    strings = StringStore().from_disk(directory / "strings.json")
    aliases = dict(zip(map(strings.__getitem__, key_rows), key_rows.values(), strict=True))
    names = {row: word for word, row in reversed(aliases.items())}
    words = [names.get(row, "") for row in range(len(matrix))]
    for word in names.values():
        del aliases[word]
    vectors = Vectors(Vocabulary(words, aliases), np.asarray(matrix, dtype=np.float32))
    return vectors if len(names) == len(matrix) else vectors.take(np.array(sorted(names)))
