"""The language resolver of a space, whose tables supply the word frequencies."""

from functools import cache, cached_property
from weakref import WeakKeyDictionary, proxy

from clwe_spacy.text.resolver import LanguageResolver
from clwe_spacy.vectors.aligned import ALIAS_MATCH, EXACT_MATCH, NO_MATCH, AlignedTable
from clwe_spacy.vectors.index import ALIAS
from clwe_spacy.vectors.space import VARIANT_OF, Space, get_shared_space

_ALIAS_RANK = 200_000  # an alias has no stored rank; it is rarer than every word with a row of its own


class _TableRanks:
    """The `WordRanks` of the table `lang` of `space`, which is opened on first use."""

    def __init__(self, space: Space, lang: str) -> None:
        self._space, self._lang = space, lang

    @cached_property
    def _table(self) -> AlignedTable:
        return self._space[self._lang]

    def get_rank(self, word: str) -> int | None:
        table = self._table
        index = table.index
        if (key := index.trie.get(word)) is not None:  # most look-ups end at this probe, which saves four calls
            return _ALIAS_RANK if index.kind_view[key] == ALIAS else index.row_view[key]
        if table.orthography is None and word.isascii():
            return None
        row, match = table.find(word, repair=False)
        return row if match == EXACT_MATCH else _ALIAS_RANK if match == ALIAS_MATCH else None

    def is_readable(self, word: str) -> bool:
        return self._table.find(word)[1] != NO_MATCH

    def is_foreign(self, word: str) -> bool:
        return word in self._table.foreign

    def segment(self, run: str) -> list[str]:
        return self._table.segment(run)


_resolvers: WeakKeyDictionary[Space, LanguageResolver] = WeakKeyDictionary()


@cache
def _get_bundled_space() -> Space:
    """Keep the bundled space open, and with it the caches of its resolver."""
    return get_shared_space(None)


def get_resolver(space: Space | None = None) -> LanguageResolver:
    """Return the resolver over the tables of `space`, and the bundled ones of the languages that `space` lacks.

    >>> get_resolver().detect(["Pas mal du tout.", "Zeige alle Erinnerungen", "Bu kitap çok güzel.", "5/5 👍"])
    ['fr', 'de', 'tr', None]
    >>> get_resolver().resolve("The food was terrible and the waiter was rude.", "de").lang
    'en'
    """
    bundled = _get_bundled_space()
    space = bundled if space is None else space
    if (resolver := _resolvers.get(space)) is None:
        tables = {lang: _TableRanks(bundled, lang) for lang in bundled.languages}
        tables |= {lang: _TableRanks(proxy(space), lang) for lang in space.languages}
        variants = [lang for lang, notes in (bundled.notes | space.notes).items() if VARIANT_OF in notes]
        distinct_tables = {lang: ranks for lang, ranks in tables.items() if lang not in variants}
        resolver = _resolvers[space] = LanguageResolver(distinct_tables, variants)
    return resolver
