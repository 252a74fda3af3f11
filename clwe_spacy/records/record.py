"""The record type that all readers, rules, models and writers exchange."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import DIALOGUE, META_FIELDS, MetaField
from clwe_spacy.records.model_text import compute_model_text
from clwe_spacy.records.utterance import Utterance
from clwe_spacy.text.numbers import format_number, parse_finite_number

Label = str | list[str] | float

BUILT_IN_LABELS = {
    "topic": ("books", "dvd", "music"),
    "sentiment": ("negative", "neutral", "positive"),
    "humour": ("humorous", "non-humorous"),
}
CORRECTION = "correction"  # the value in `rules` for a label with which a person replaced a rule's label

_MARKUP_KEYS = (DIALOGUE, "own_text")  # mark-up can also be parsed in a text outside any dialogue
_TIER_KEYS = ("tier",)


class TopScores(dict[str, float]):
    """The scores of a task's likeliest labels only, in descending order. A table has two columns for each rank."""


class Origin(NamedTuple):
    """The location from which a record was read. A table row keeps its original `cells` for writing them back."""

    path: PurePath | None
    line: int | None = None
    header: Any = None  # a `parsers.tables.header.Header`
    cells: Sequence[Any] = ()
    row_index: int = 0  # among the records under `header`
    empty_before: int = 0  # number of empty rows between the previous record and this one
    as_read: tuple[dict[str, Any], dict[str, Any]] | None = None  # snapshot of fields and `meta`, to detect changes


@dataclass(slots=True)
class Record:
    """A text with its labels. A label is a name, a list of names or a number.

    An utterance has typed fields such as `dialogue`, `speaker`, `start`, `end`, `laughter` and `parts`. They are
    attributes of the record and of `utterance`. Outside a dialogue they have their defaults, whatever the columns
    are named. `columns` has the rest of `meta`.

    Args:
        text: The text.
        id: A unique identifier. Readers derive one from the content if the input has none.
        lang: The language code.
        labels: By task, the label from a person or from the rule named in `rules`.
        rules: By task, the name of the rule that made the label.
        predicted: By task, a model's label; None if the model abstained.
        scores: By task, a model's probability for each label.
        meta: A table's other columns, a corpus's metadata, and the fields of an utterance.
        lang_detected: Whether `lang` was detected and not stated.
        raters: By task, each rater's label, if several people labelled the text.
        origin: The file and row from which the record was read.
        confidence: By task, the model's estimate of the probability that `predicted` is correct.
        abstain_reason: By task, why the model predicted no label.

    >>> record = Record("Bonjour", meta={"dialogue": "d1", "speaker": "A", "town": "Lyon"})
    >>> record.speaker, record.utterance, record.columns
    ('A', Utterance(dialogue='d1', speaker='A'), {'town': 'Lyon'})
    >>> print(Record("Friends, Romans", meta={"speaker": "Antony"}).speaker)
    None
    """

    text: str
    id: str = ""
    lang: str | None = None
    labels: dict[str, Label] = field(default_factory=dict)
    rules: dict[str, str] = field(default_factory=dict)
    predicted: dict[str, Label | None] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)
    lang_detected: bool = False
    raters: dict[str, dict[str, Label]] = field(default_factory=dict)
    origin: Origin | None = field(default=None, compare=False, repr=False)
    confidence: dict[str, float] = field(default_factory=dict)
    abstain_reason: dict[str, str] = field(default_factory=dict)

    # `Utterance` defines and documents these fields.
    dialogue = MetaField[str | None]()
    speaker = MetaField[str | None]()
    start = MetaField[float | None]()
    end = MetaField[float | None]()
    tier = MetaField[str | None]()
    source = MetaField[str | None](_TIER_KEYS)
    joined = MetaField[bool](_TIER_KEYS)
    dialogue_lang = MetaField[str | None]()
    laughs = MetaField[Sequence[Sequence[float]]]()
    laughing_reactions = MetaField[int]()
    starts_sequence = MetaField[bool]()
    raw = MetaField[str | None](_MARKUP_KEYS)
    markup = MetaField[str | None](_MARKUP_KEYS)
    spans = MetaField[Sequence[Sequence[Any]]](_MARKUP_KEYS)
    faults = MetaField[Sequence[str]](_MARKUP_KEYS)
    laughter = MetaField[bool](_MARKUP_KEYS)
    laughter_marks = MetaField[Sequence[str]](_MARKUP_KEYS)
    words = MetaField[int | None](_MARKUP_KEYS)
    fillers = MetaField[int | None](_MARKUP_KEYS)
    transcript_edited = MetaField[bool](_TIER_KEYS)
    position = MetaField[int | None]()
    parts = MetaField[Sequence[dict[str, Any]]](_MARKUP_KEYS)
    cause = MetaField[dict[str, Any] | None]()
    cause_of = MetaField[str | None]()
    elicited_laughter = MetaField[bool | None]()
    own_laughter = MetaField[bool | None]()

    @property
    def utterance(self) -> Utterance | None:
        """The typed dialogue fields, or None outside a dialogue."""
        return Utterance(self.meta) if DIALOGUE in self.meta else None

    @property
    def columns(self) -> dict[str, Any]:
        """A copy of `meta` without `own_text` and the fields of an utterance."""
        field_keys = {key for key in self.meta.keys() & META_FIELDS if META_FIELDS[key].is_applicable(self.meta)}
        return {key: value for key, value in self.meta.items() if key not in field_keys and key != "own_text"}

    @property
    def own_text(self) -> str:
        """The model input: the text without a merged answer or the cue by which a rule labelled it."""
        if "own_text" not in self.meta:
            return self.text
        return compute_model_text(self.text, self.id, self.rules, self.meta)

    @property
    def location(self) -> tuple[PurePath | None, int | None]:
        """The path and line number from which the record was read; None where unknown."""
        return (self.origin.path, self.origin.line) if self.origin else (None, None)

    @property
    def in_dialogue(self) -> bool:
        """Whether the record is an utterance."""
        return DIALOGUE in self.meta

    @property
    def dialogue_key(self) -> tuple[Any, ...]:
        """A key that is equal for the records of one dialogue, and differs between transcripts of the same name."""
        meta = self.meta
        lang = meta.get("dialogue_lang") or (None if self.lang_detected else self.lang)
        return lang, meta.get(DIALOGUE), meta.get("source") if "tier" in meta and not meta.get("joined") else None

    @property
    def group(self) -> str | None:
        """A key that is equal for dependent records: a speaker pair's utterances, or one review's sentences."""
        if not self.in_dialogue and "opinions" not in self.meta:
            return None
        group = self.meta.get("group", self.dialogue)
        return None if group is None else str(group)

    def utterances(self) -> list[Record]:
        """Return the records as they were before rules labelled them and merged them into this one."""
        if self.parts:
            parts = [Record(**part) for part in self.parts]
            for part in parts:
                part.lang = part.lang or self.lang
            return parts
        if not self.rules:
            return [self]
        labels = {task: label for task, label in self.labels.items() if self.is_given(task)}
        rules = {task: rule for task, rule in self.rules.items() if rule == CORRECTION}
        return [replace(self, labels=labels, rules=rules)]

    def find_primary_index(self, utterances: list[Record]) -> int | None:
        """Return the index of the utterance that absorbed the others in `utterances`, or None if it is missing."""
        key, *part_keys = [(part.id, part.start, part.position) for part in (self, *utterances)]
        return part_keys.index(key) if key in part_keys else None

    def is_given(self, task: str) -> bool:
        """Return whether a person gave the label for `task`, in the data or as a correction."""
        return task in self.labels and self.rules.get(task, CORRECTION) == CORRECTION

    def number(self, task: str) -> float:
        """Return the label for `task` as a number. A decimal comma is accepted."""
        number = parse_finite_number(self.labels[task])
        if number is None:
            message = f"the {task} of {self.text[:40]!r} is {self.labels[task]!r}, which is not a number."
            raise ClweError(f"{message} Correct it, or give its value with --label-map NAME=NUMBER.", *self.location)
        return number

    def copy(self) -> Record:
        """Return a copy that has its own dicts. Their values are shared."""
        return Record(
            self.text,
            self.id,
            self.lang,
            self.labels.copy(),
            self.rules.copy(),
            self.predicted.copy(),
            self.scores.copy(),
            self.meta.copy(),
            self.lang_detected,
            self.raters.copy(),
            self.origin,
            self.confidence.copy(),
            self.abstain_reason.copy(),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON Lines form, which `Record(**form)` reverses. Empty optional fields are omitted."""
        form: dict[str, Any] = {"id": self.id, "lang": self.lang, "text": self.text, "labels": self.labels}
        if self.lang_detected:
            form["lang_detected"] = True
        if self.rules:
            form["rules"] = self.rules
        if self.raters:
            form["raters"] = self.raters
        if self.predicted:
            form["predicted"] = self.predicted
        if self.scores:
            form["scores"] = self.scores
        if self.confidence:
            form["confidence"] = self.confidence
        if self.abstain_reason:
            form["abstain_reason"] = self.abstain_reason
        if self.meta:
            form["meta"] = self.meta
        return form


def as_label_list(label: Label | None) -> list[str]:
    """Return the names in `label`. A number is formatted as one name."""
    if isinstance(label, int | float):
        return [format_number(label)]
    return [label] if isinstance(label, str) else list(label or ())


def make_missing_task_error(task: str, available_names: Iterable[str]) -> ClweError:
    """Return the error for a `task` that no record has. `available_names` are the input's tasks and columns."""
    names = ", ".join(sorted(available_names)) or "none"
    return ClweError(
        f"no record has a label for the task {task!r}. Tasks or columns found: {names}. "
        "If a table's column has another name, give --label-column."
    )
