"""Migration of a space's tables. A space of any format that extends one of format 1 may hold tables of format 1."""

import gzip
from collections.abc import Callable

import orjson

from clwe_spacy.core.errors import ClweError
from clwe_spacy.storage.artifact import Files, hash_arrays

_WORDS = "words.json.gz"  # each row's word, then the aliases
_ALIAS_ROWS = "alias_rows.npy"


def migrate_table(files: Files, fingerprint: str, build_index: Callable[[list[str], dict[str, int]], Files]) -> Files:
    """Return the `files` of one language in the current format.

    Format 1 has no checksums, so its files are verified against the table's `fingerprint`. `build_index` takes the
    rows' words and the row of each alias, and returns the files of the word index.
    """
    if _WORDS not in files:
        return files
    if (actual := hash_arrays(files[_WORDS], files["vectors.npy"])) != fingerprint:
        raise ClweError(
            f"{_WORDS} or vectors.npy of the space is damaged: expected the fingerprint {fingerprint}, got {actual}. "
            "Copy or build the space again."
        )
    migrated = files.copy()  # type: ignore[attr-defined]
    words, row_count = orjson.loads(gzip.decompress(migrated.pop(_WORDS).data)), len(files["vectors.npy"])
    aliases = dict(zip(words[row_count:], migrated.pop(_ALIAS_ROWS).tolist(), strict=True))
    migrated.update(build_index(words[:row_count], aliases))
    return migrated
