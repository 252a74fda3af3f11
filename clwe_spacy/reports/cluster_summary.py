"""The printed summary of `clwe cluster`, which is also a file of candidate labels."""

from collections.abc import Mapping, Sequence
from itertools import islice

import orjson

from clwe_spacy.analysis.clustering import Cluster
from clwe_spacy.core.formatting import format_count
from clwe_spacy.text.label_names import normalize_label

_MAX_LISTED_LANGUAGES = 6  # keeps a cluster's heading on one line
_MAX_TEXT_CHARACTERS = 110  # of a typical text, so that it fits on one line


def format_languages(counts: Mapping[str, int]) -> str:
    """Format the first entries of `counts`, and the number of the others."""
    listed = ", ".join(f"{lang} {count:,}" for lang, count in islice(counts.items(), _MAX_LISTED_LANGUAGES))
    omitted_count = len(counts) - _MAX_LISTED_LANGUAGES
    return f"{listed} and {omitted_count} more" if omitted_count > 0 else listed


def shorten_text(text: str) -> str:
    """Return the start of `text` as one line without control characters."""
    line = " ".join("".join(char if char.isprintable() else " " for char in text[:_MAX_TEXT_CHARACTERS]).split())
    return line + "…" * (len(text) > _MAX_TEXT_CHARACTERS)


def name_clusters(clusters: Sequence[Cluster]) -> list[str]:
    """Return a distinct name for each of `clusters`: its first keyword that no earlier cluster has as its name."""
    names_by_key: dict[str, str] = {}
    for cluster in clusters:
        unused_words = (word for word in cluster.keywords if normalize_label(word) not in names_by_key)
        name = next(unused_words, f"cluster_{cluster.id}")
        names_by_key[normalize_label(name)] = name
    return list(names_by_key.values())


def format_clusters(clusters: Sequence[Cluster]) -> str:
    """Return TOML with `name = "keywords"` for each of `clusters`, under its size, languages and typical texts."""
    paragraphs = []
    for cluster, name in zip(clusters, name_clusters(clusters), strict=True):
        size = format_count(cluster.size, "record[s]")
        lines = [f"# cluster {cluster.id}: {size} ({format_languages(cluster.languages)})"]
        lines += [f"#   {shorten_text(text)}" for text in cluster.typical_texts]
        key = name if name.isascii() else orjson.dumps(name).decode()  # a JSON string is a valid TOML string
        lines.append(f"{key} = {orjson.dumps(', '.join(cluster.keywords)).decode()}")
        paragraphs.append("\n".join(lines))
    return "\n\n".join(paragraphs)
