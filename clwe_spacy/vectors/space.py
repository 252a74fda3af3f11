"""A space: the word vectors of several languages in shared coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact
from clwe_spacy.storage.migrations.spaces import migrate_table
from clwe_spacy.text.languages import normalize_language_code
from clwe_spacy.vectors.aligned import FREQUENT_WORD_COUNT, AlignedTable
from clwe_spacy.vectors.fasttext import FastText
from clwe_spacy.vectors.index import build_index_files
from clwe_spacy.vectors.neighbours import compute_hubness, find_nearest
from clwe_spacy.vectors.table import UNKNOWN_ROW, Matrix, Vocabulary, l2_normalize

_WITH_BUNDLED = "with_bundled"  # manifest key: the space also has every bundled language that it does not store
# Keys of a language's notes. Each names another table of the same stored space.
BLEND_OF = "blend_of"  # the table whose rows this one blends
VARIANT_OF = "variant_of"  # the table that supplies every file that this one lacks


class Space:
    """Aligned word vector tables by language. `space[lang]` is one language's table.

    Args:
        source: The directory of a saved space. None or "bundled" is the bundled space.
        subwords: A fastText .bin file by language, which gives vectors to words outside that language's table.

    >>> space = Space()
    >>> space.translate("Katze", "de", "fr")["Katze"][0][0]
    'chat'
    >>> space.vectors(["cat", "dog"], "en").shape
    (2, 300)
    """

    def __init__(
        self, source: PathLike | Artifact | None = None, *, subwords: Mapping[str, PathLike] | None = None
    ) -> None:
        if not isinstance(source, Artifact):
            source = _open_bundled() if source in (None, "bundled") else Artifact.open(str(source), "space")
        self.stored = source
        artifacts = [_open_bundled(), source] if source.info.get(_WITH_BUNDLED) else [source]
        # The artifact and subdirectory of each table. A subdirectory may be named by an alias code, such as "no".
        self._locations = {
            normalize_language_code(name): (artifact, name)
            for artifact in artifacts
            for name in artifact.info["languages"]
        }
        # The metadata of each table: source, method, preprocessing, verdict and fingerprint.
        self.notes: dict[str, dict[str, Any]] = {
            lang: artifact.info["languages"][name] for lang, (artifact, name) in self._locations.items()
        }
        self._tables: dict[str, AlignedTable] = {}
        self._subwords = {normalize_language_code(lang): FastText(path) for lang, path in (subwords or {}).items()}

    @classmethod
    def from_tables(
        cls, tables: Mapping[str, AlignedTable], notes: Mapping[str, dict[str, Any]], base: Space | None = None
    ) -> Space:
        """Return a space of `tables`, with the first as its pivot, or `base` with `tables` added or replaced.

        `notes` holds each table's metadata. Bundled tables are referenced, not copied.
        """
        info: dict[str, Any] = {"pivot": base.pivot if base else next(iter(tables))}
        all_tables, all_notes = {}, {}
        if base is not None:
            info[_WITH_BUNDLED] = base.stored is _open_bundled() or base.stored.info.get(_WITH_BUNDLED, False)
            all_tables = {lang: base[lang] for lang in base.stored_languages}
            all_notes = {lang: base.notes[lang] for lang in all_tables}
        all_tables |= tables
        all_notes |= {
            lang: notes[lang] | {"fingerprint": table.compute_fingerprint()} for lang, table in tables.items()
        }
        files = {f"{lang}/{name}": file for lang, table in all_tables.items() for name, file in table.files.items()}
        return cls(Artifact("space", info | {"languages": all_notes}, files))

    def __reduce__(self) -> tuple[Any, tuple[Artifact | None]]:
        return get_shared_space, (None if self.stored is _open_bundled() else self.stored,)

    def __repr__(self) -> str:
        return f"Space({', '.join(self.languages)}; {self.dimensions} dimensions)"

    def __contains__(self, lang: str) -> bool:
        return normalize_language_code(lang) in self.notes

    @property
    def languages(self) -> list[str]:
        """The language codes of the space. `lang in space` also accepts language names."""
        return list(self.notes)

    @property
    def stored_languages(self) -> list[str]:
        """The languages whose tables `save` writes. The others' tables are bundled."""
        return [lang for lang, (artifact, _) in self._locations.items() if artifact is not _open_bundled()]

    @property
    def pivot(self) -> str:
        """The language that the others were mapped onto."""
        return normalize_language_code(self.stored.info["pivot"])

    @property
    def fingerprint(self) -> str:
        """The pivot table's fingerprint, which identifies the coordinates that models are bound to."""
        return self.notes[self.pivot]["fingerprint"]

    @cached_property
    def identity(self) -> str:
        """The fingerprints of all tables. A bundled table that gains words keeps its fingerprint, with a revision."""
        return "+".join(
            f"{lang}:{notes['fingerprint']}" + (f".{notes['revision']}" if "revision" in notes else "")
            for lang, notes in self.notes.items()
        )

    @property
    def is_bundled(self) -> bool:
        """Whether this is the bundled space of this release, or a copy of it."""
        return self.identity == get_shared_space(None).identity

    def with_bundled(self) -> Space:
        """Return this space with the missing bundled languages added if it has the bundled pivot; else return it."""
        bundled = get_shared_space(None)
        if self.fingerprint != bundled.fingerprint or bundled.notes.keys() <= self.notes.keys():
            return self
        return get_shared_space(replace(self.stored, info=self.stored.info | {_WITH_BUNDLED: True}))

    @cached_property
    def dimensions(self) -> int:
        return self.notes[self.pivot].get("dimensions") or self[self.pivot].files["vectors.npy"].shape[1]

    def __getitem__(self, lang: str) -> AlignedTable:
        code = normalize_language_code(lang)
        if code not in self.notes:
            raise ClweError(
                f"the space has no language {lang!r}, only {', '.join(self.languages)}. Add it with "
                f"`clwe align {code}=VECTORS --extend SPACE -o NEW`, where SPACE is this space's directory or the "
                f"word bundled; without vectors, use `--words-from {code}=TEXT`."
                ' Then pass `--space NEW`, or {"space": "NEW"} in the config of a pipe.'
            )
        if code not in self._tables:
            self._tables[code] = self._open_table(code)
        return self._tables[code]

    def _open_table(self, code: str) -> AlignedTable:
        (artifact, name), notes = self._locations[code], self.notes[code]
        files = migrate_table(
            artifact.get_subdirectory_files(name),
            notes["fingerprint"],
            lambda words, aliases: build_index_files(Vocabulary(words, aliases)),
        )
        if VARIANT_OF in notes:
            files = artifact.get_subdirectory_files(notes[VARIANT_OF]) | files  # type: ignore[operator]
        return AlignedTable(files, artifact.get_subdirectory_files(notes[BLEND_OF]) if BLEND_OF in notes else None)

    def save(self, folder: PathLike) -> None:
        """Save the space, so that `Space(folder)` opens it.

        Args:
            folder: The directory to write. A space that is already there is replaced.
        """
        self.stored.save(folder)

    def vectors(self, words: Sequence[str], lang: str) -> Matrix:
        """Look up aligned word vectors. Misspellings are not repaired.

        Args:
            words: The words to look up.
            lang: Their language.

        Returns:
            A float32 matrix with one row per word: a unit vector, or zeros for an unknown word.
        """
        table = self[lang]
        rows = table.find_all(words, repair=False)
        vectors = table.vectors(rows)
        if (model := self._subwords.get(normalize_language_code(lang))) is not None:
            for index in np.flatnonzero(rows == UNKNOWN_ROW).tolist():
                [vectors[index]] = table.project(model.compute_vectors([words[index]]))
        return l2_normalize(vectors)

    def get_hubness(self, lang: str, among: str) -> Matrix:
        """Return the CSLS penalty of each row of `lang` against the language `among`."""
        return self[lang].get_hubness(normalize_language_code(among), self[among])

    def search(
        self, vectors: Matrix, source: str, target: str, *, k: int, csls: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the cosines and indices of the `k` best `target` rows for `source` vectors, by CSLS or by cosine."""
        matrix = self[target].matrix
        penalty = self.get_hubness(target, source) / 2 if csls else np.zeros(len(matrix), dtype=np.float32)
        penalty = np.where(matrix.any(axis=1), penalty, np.float32(np.inf))
        scores, rows = find_nearest(vectors, matrix, min(k, int(np.isfinite(penalty).sum())), penalty)
        return scores + penalty[rows], rows

    def translate(
        self, words: str | Sequence[str], source: str, target: str, *, k: int = 1
    ) -> dict[str, list[tuple[str, float]]]:
        """Translate single words by CSLS.

        Args:
            words: One word, or several.
            source: The language of `words`.
            target: The language to translate into.
            k: The number of translations per word.

        Returns:
            For each word, its (translation, CSLS score) pairs, best first. An unknown word has an empty list.
        """
        if k < 1:
            raise ClweError(f"k, the number of translations, must be at least 1, got {k}.")
        words = [words] if isinstance(words, str) else list(words)
        target_words, vectors = self[target].words, self.vectors(words, source)
        known_indices = np.flatnonzero(vectors.any(axis=1))
        translations: dict[str, list[tuple[str, float]]] = {word: [] for word in words}
        if len(known_indices):
            cosines, rows = self.search(vectors[known_indices], source, target, k=k)
            query_hubness = compute_hubness(vectors[known_indices], self[target].matrix[:FREQUENT_WORD_COUNT])
            scores = 2 * cosines - query_hubness[:, None] - self.get_hubness(target, source)[rows]
            for index, word_rows, word_scores in zip(known_indices, rows.tolist(), scores.tolist(), strict=True):
                translations[words[index]] = list(
                    zip(map(target_words.__getitem__, word_rows), word_scores, strict=True)
                )
        return translations


@cache
def _open_bundled() -> Artifact:
    return Artifact.open(BUNDLED_DIRECTORY / "space", "space")


def is_bundled_identity(identity: str) -> bool:
    """Return whether `identity` is the `Space.identity` of the bundled space in this or an earlier release."""
    tables = {table.partition(".")[0] for table in identity.split("+")}
    return tables <= {f"{lang}:{notes['fingerprint']}" for lang, notes in _open_bundled().info["languages"].items()}


OPEN_SPACES: WeakValueDictionary[str, Space] = WeakValueDictionary()


def get_shared_space(source: PathLike | Artifact | None) -> Space:
    """Return one instance for equal spaces, so that pipes and models share its tables and lookup caches."""
    space = Space(source)
    return OPEN_SPACES.setdefault(space.identity, space)


def as_space(space: Space | PathLike | None) -> Space:
    return space if isinstance(space, Space) else Space(space)
