"""The result of `summarise`: counts of opinions and comparisons, with examples."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from clwe_spacy.core.errors import ClweError, PathLike, log
from clwe_spacy.core.text_tables import format_table
from clwe_spacy.lexicons.terms import Terms, Translation
from labelling_rules.sentiment.opinions import POLARITIES
from parsers.word_lists import check_word_list_path, save_rows

GENERAL = "GENERAL"  # the aspect of a text as a whole

_MAX_EXAMPLE_LENGTH = 300  # characters; more would not be readable in a table cell
_Z_95 = 1.96  # the normal quantile of a 95% interval


class Mention(NamedTuple):
    """One record's opinion of `aspect`. In a comparison, `positive` means that `aspect` is preferred to `other`."""

    aspect: str
    polarity: str
    clarity: float  # the mention with the highest value becomes the example
    context: tuple[int, int]  # character offsets of the example in the record's text
    highlight: tuple[int, int] | None = None  # character offsets of the aspect term
    other: str | None = None


class Example(NamedTuple):
    """An excerpt with normalised white space. `text[start:end]` is the aspect term, or empty."""

    clarity: float
    text: str
    start: int
    end: int


@dataclass
class Tally:
    """The number of records and the clearest example, by polarity."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Example] = field(default_factory=dict)

    def add_mention(self, mention: Mention, text: str) -> None:
        self.counts[mention.polarity] += 1
        if mention.polarity not in self.examples or mention.clarity > self.examples[mention.polarity].clarity:
            self.examples[mention.polarity] = _build_example(mention, text)

    def compute_interval(self, polarity: str) -> tuple[float, float]:
        """Return the 95% Wilson interval of the share of records that have `polarity`."""
        total, count = self.counts.total(), self.counts[polarity]
        center = count + _Z_95**2 / 2
        half_width = _Z_95 * (count * (total - count) / total + _Z_95**2 / 4) ** 0.5
        return max(center - half_width, 0) / (total + _Z_95**2), min((center + half_width) / (total + _Z_95**2), 1)


def _build_example(mention: Mention, text: str) -> Example:
    context_start, context_end = mention.context
    term_start, term_end = mention.highlight or (context_start, context_start)
    start = max(context_start, min(term_start - _MAX_EXAMPLE_LENGTH // 2, context_end - _MAX_EXAMPLE_LENGTH))
    end = min(context_end, start + _MAX_EXAMPLE_LENGTH)
    prefix, term_end = "…" * (start > context_start), min(term_end, end)
    excerpt, through_term, term = (
        " ".join(part.split())
        for part in (prefix + text[start:end], prefix + text[start:term_end], text[term_start:term_end])
    )
    suffix = "…" * (end < context_end)
    return Example(mention.clarity, excerpt + suffix, len(through_term) - len(term), len(through_term))


def rank_tallies(tallies: Mapping[str, Tally], polarity: str) -> dict[str, Tally]:
    """Sort `tallies` by the lower bound of the share of `polarity`, so that a few records cannot rank first."""
    return dict(sorted(tallies.items(), key=lambda item: -item[1].compute_interval(polarity)[0]))


@dataclass
class Counts:
    """The tallies of a set of records. A comparison is positive if the first aspect of its pair is preferred."""

    aspects: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    comparisons: dict[tuple[str, str], Tally] = field(default_factory=lambda: defaultdict(Tally))

    def add_mention(self, mention: Mention, text: str) -> None:
        tally = self.comparisons[mention.aspect, mention.other] if mention.other else self.aspects[mention.aspect]
        tally.add_mention(mention, text)

    def build_table(self, *, examples: bool, comparisons: bool) -> list[list[Any]]:
        """Return a header and a row per aspect. `comparisons` adds a column, and a row per compared pair."""
        example_polarities = POLARITIES if examples else ()
        header = ["aspect", "compared with", *POLARITIES, *(f"{name} example" for name in example_polarities)]
        rows: list[list[Any]] = [header]
        tallies = {(aspect, ""): tally for aspect, tally in self.aspects.items()}
        for names, tally in (tallies | self.comparisons if comparisons else tallies).items():
            texts = [tally.examples[name].text if name in tally.examples else "" for name in example_polarities]
            rows.append([*names, *(tally.counts[name] for name in POLARITIES), *texts])
        return rows if comparisons else [[row[0], *row[2:]] for row in rows]


@dataclass
class Summary:
    """Opinion counts by group and aspect.

    Attributes:
        by: The column that defines the groups, or None.
        groups: Each group's counts, the largest group first. Without `by`, the only group is named "".
        overall: The counts of all records. A record in several groups counts once.
        records: The number of records read.
        unread: The number of records that are in no count, by language.
        method: A description of what assigned the polarities.
        sources: The files of the records.
        paths: All files that were read.
        terms: The aspect of each listed, translated or selected term, by language.
        translations: The translations that were chosen for the listed terms.
    """

    by: str | None
    groups: dict[str, Counts]
    overall: Counts
    records: int
    unread: Counter[str | None]
    method: str
    sources: list[Path]
    paths: list[Path]
    terms: dict[str, Terms]
    translations: list[Translation]

    @property
    def tallies(self) -> dict[str, dict[str, Tally]]:
        """The tallies by group and aspect."""
        return {group: counts.aspects for group, counts in self.groups.items()}

    def table(self, *, examples: bool = True) -> list[list[Any]]:
        """Return a header, and a row for each group and aspect or compared pair. `examples` adds their columns."""
        options = {"examples": examples, "comparisons": bool(self.overall.comparisons)}
        [header] = Counts().build_table(**options)
        rows = [[f"by {self.by}" if self.by in header else self.by, *header]]
        for group, counts in self.groups.items():
            rows += [[group, *row] for row in counts.build_table(**options)[1:]]
        return rows if self.by else [row[1:] for row in rows]

    def __str__(self) -> str:
        rows = self.table(examples=False)
        return format_table(
            [[" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row] for row in rows]
        )

    def save(self, path: PathLike) -> None:
        """Write the table with its examples to `path`, a .csv, .tsv or .xlsx file."""
        self._save_rows(self.table(), path)

    def save_aspects(self, path: PathLike) -> None:
        """Write `terms` to `path`, as a table that can be edited and passed back as `aspects`."""
        if not self.terms:
            raise ClweError("the summary has no aspect terms to save. Pass aspects (--aspects) or nlp (--pipeline).")
        origins = {(item.lang, word): item.term for item in self.translations for word in item.words}
        rows = [
            [term, aspect, lang, origins.get((lang, term), "")]
            for lang, terms in self.terms.items()
            for term, aspect in terms.items()
        ]
        self._save_rows([["term", "aspect", "lang", "from"], *rows], path)

    def _save_rows(self, rows: list[list[Any]], path: PathLike) -> None:
        check_word_list_path(path, self.paths)
        save_rows(rows, path)
        log.info("wrote %s", path)
