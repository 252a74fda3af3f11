"""A model-written glossary of frequent aspect terms, in `glossary.tsv`.

A word has one vector for all its senses, so the space cannot translate "waiter" into French "serveur", whose vector
is that of a computer. Each row of the glossary is one sense, and each cell lists its synonyms, the usual one first.
A cell omits regular plurals, and words that would mostly have another sense in reviews.
"""

import csv
from functools import cache
from pathlib import Path

from labelling_rules.sentiment.shifters import get_plural_endings


def find_senses(term: str, source: str, target: str) -> list[list[str]]:
    """Return the `target` synonyms of each sense of `term`, which may be a regular plural of `source`."""
    forms = {term.lower().removesuffix(ending) for ending in ("", *get_plural_endings(source))}
    key_count = None if source == "en" else 1  # in other languages, the further synonyms are often ambiguous
    rows = (row for row in _load_glossary() if source in row and target in row)
    return [row[target] for row in rows if not forms.isdisjoint(row[source][:key_count])]


@cache
def _load_glossary() -> list[dict[str, list[str]]]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as file:
        return [{lang: cell.split(", ") for lang, cell in row.items()} for row in csv.DictReader(file, delimiter="\t")]
