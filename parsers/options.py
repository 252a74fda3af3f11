"""The options of `clwe_spacy.read`, and the state that readers share across the files of one run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from pathlib import PurePath
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.text.decoding import validate_encoding
from clwe_spacy.text.languages import normalize_language_code
from parsers.tables.cells import TIME_UNITS, as_text, normalize_name, parse_label, parse_literal

ROLES = ("text", "id", "lang", "label", "speaker", "dialogue", "start", "end")  # the keys of `columns`
CHOICES = {  # the first value of each option is its default
    "markup": ("auto", "duel", "jefferson", "switchboard", "santa-barbara", "chat", "messages", "plain", "none"),
    "text": ("verbatim", "fluent"),
    "unit": ("utterance", "turn"),
    "dialogue_per": ("file", "prefix", "folder"),
}
SPLITS = ("train", "dev", "valid", "validation", "test")  # as names of files, directories and JSON keys
EMPTY_CELL_READINGS = ("unlabelled", "no-label")
DEFAULT_PAUSE_SECONDS = 0.5  # ends an utterance; shorter silences between words are common within a clause

_DEFAULT_COLUMN_NAMES = {"lang": ("lang", "language"), "label": ("label", "labels"), "dialogue": ("dialogue", "dialog")}
_DIALOGUE_ROLES = {"speaker", "dialogue", "start", "end"}
_INTERNAL_OPTIONS = ("key", "reads_ratings", "fills_labels", "model_labels", "is_multi_label")


def as_names(value: str | Sequence[str] | None) -> list[str]:
    """Return `value` as a list, where a string is one name."""
    return [value] if isinstance(value, str) else list(value or ())


def split_names(value: str | Sequence[str] | None) -> list[str]:
    """Return `value` as a list, with each string split at commas."""
    return [name.strip() for names in as_names(value) for name in names.split(",") if name.strip()]


def _parse_label_map(label_map: Mapping[Any, Any] | str | None) -> dict[str, Any]:
    if isinstance(label_map, str) and isinstance(json_object := parse_literal(label_map), dict):
        label_map = json_object  # for names that contain a comma or an equals sign
    if isinstance(label_map, str):
        pairs = [pair.partition("=") for pair in split_names(label_map)]
        if not all(old_label.strip() and equals_sign for old_label, equals_sign, _ in pairs):
            raise ClweError(f"label_map must be written as 0=negative,1=positive, got {label_map!r}.")
        label_map = {old_label: new_label.strip() for old_label, _, new_label in pairs}
    return {as_text(parse_label(old_label)): new_label for old_label, new_label in (label_map or {}).items()}


@dataclass(kw_only=True)
class ReadOptions:
    """Validated reading options. `clwe_spacy.read` documents the public ones."""

    lang: str | Sequence[str] | None = None
    split: str | Sequence[str] | None = None
    task: str | None = None
    format: str | None = None
    encoding: str | None = None
    skip_bad: bool = False
    personal: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    header: Sequence[str] = ()
    label_separator: str | None = None
    empty_cells: str | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    time_unit: str | None = None
    speaker_tiers: Sequence[str] = ()
    laughter_tiers: Sequence[str] = ()
    label_tiers: Sequence[str] = ()
    laughter_marks: Sequence[str] = ()
    pause: float = DEFAULT_PAUSE_SECONDS
    dialogue_per: str = "file"
    markup: str = "auto"
    text: str = "verbatim"
    unit: str = "utterance"
    dialogue: bool = False
    key: str = "text"  # the role whose column is required: "id" for corrections
    reads_ratings: bool = False  # whether the files are raters' copies, to apply as corrections or to compare
    fills_labels: bool = False  # whether the caller labels the unlabelled rows, so that a blank cell is unlabelled
    model_labels: Sequence[str] = ()  # of the model that `task` is scored against; evidence for ambiguous cells
    is_multi_label: bool | None = None  # whether that model is multi-label

    def __post_init__(self) -> None:
        self._validate()
        self.separator = None if self.label_separator == "none" else self.label_separator
        self.label_map = _parse_label_map(self.label_map)
        self.text_columns = list(dict.fromkeys(as_names(self.columns.get("text"))))
        self.columns = {role: ",".join(as_names(names)) for role, names in self.columns.items()}
        self.full_paths: dict[str, str] = {}  # by requested column, its path before `strip_path_prefix`
        self.header = self.header.split(",") if isinstance(self.header, str) else self.header
        self.speaker_tiers = as_names(self.speaker_tiers)
        self.laughter_tiers = as_names(self.laughter_tiers)
        self.label_tiers = as_names(self.label_tiers)
        self.laughter_marks = tuple(mark.strip() for mark in as_names(self.laughter_marks) if mark.strip())
        self.changes_transcripts = bool(self.laughter_marks) or self.markup != "auto" or self.text == "fluent"
        self.expects_dialogue = bool(
            self.changes_transcripts or self.dialogue or self.time_unit or self.columns.keys() & _DIALOGUE_ROLES
        )
        self.splits = [name.lower() for name in split_names(self.split)]
        self.select_languages(self.lang)

        # State of the run.
        self.exclusion_counts: Counter[str] = Counter()  # excluded records and files, by a template for `format_count`
        self.headers: list[Any] = []  # of the tables read so far
        self.reader_state: dict[str, Any] = {}  # by format name, what a reader keeps from one file to the next
        self.tier_names: set[str] = set()
        self.matched_tier_patterns: set[str] = set()
        self.last_transcript: tuple[PurePath, Any] | None = None  # its path without the suffix, and its speech
        self.speakers_by_dialogue: dict[str, set[str]] = {}  # by dialogue, where one is read from several files
        self.single_speaker_files: dict[
            PurePath, tuple[str, str, str]
        ] = {}  # by directory, the last single-speaker file
        self.has_warned_of_speaker_files = False
        self._dialogue_owners: dict[str, object] = {}

    def _validate(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ClweError(f"{name} must be one of {', '.join(choices)}, got {getattr(self, name)!r}.")
        if self.time_unit not in (None, *TIME_UNITS):
            raise ClweError(f"time_unit must be one of {', '.join(TIME_UNITS)}, got {self.time_unit!r}.")
        if self.empty_cells not in (None, *EMPTY_CELL_READINGS):
            raise ClweError(f"empty_cells must be {' or '.join(EMPTY_CELL_READINGS)}, got {self.empty_cells!r}.")
        if unknown_roles := sorted(set(self.columns) - set(ROLES)):
            raise ClweError(f"the keys of columns must be among {', '.join(ROLES)}, got {', '.join(unknown_roles)}.")
        if not (isinstance(self.pause, int | float) and self.pause >= 0):
            raise ClweError(f"pause must be a number of seconds, 0 or more, got {self.pause!r}.")
        validate_encoding(self.encoding)

    @classmethod
    def from_keywords(cls, **options: Any) -> ReadOptions:
        """Return `ReadOptions(**options)`. An unknown keyword raises a ClweError that lists the valid ones."""
        valid_names = [option.name for option in fields(cls)]
        for name in sorted(options.keys() - valid_names):
            if (role := name.removesuffix("_column")) in ROLES:
                raise ClweError(f"there is no option {name!r}. Write columns={{{role!r}: {options[name]!r}}}.")
            public_names = ", ".join(option for option in valid_names if option not in _INTERNAL_OPTIONS)
            raise ClweError(f"there is no option {name!r}. The options for reading are: {public_names}.")
        return cls(**options)

    @property
    def requested_columns(self) -> list[str]:
        """The column names and dotted paths that `columns` and `task` refer to, the text columns first."""
        other_columns = [name for role, name in self.columns.items() if role != "text"]
        other_columns += split_names(self.columns.get("dialogue"))
        task_column = [self.task] if self.task and "label" not in self.columns else []
        return list(dict.fromkeys([*self.text_columns, *other_columns, *task_column]))

    def get_column_names(self, role: str) -> Sequence[str]:
        """Return the normalized names that the column of `role` may have. Corrections may also use the defaults."""
        default_names = _DEFAULT_COLUMN_NAMES.get(role, (role,))
        if role not in self.columns:
            return default_names
        names = self.text_columns if role == "text" else [self.columns[role]]
        return *map(normalize_name, names), *(default_names if self.key == "id" else ())

    def find_key_column(self, names: Iterable[Any]) -> Any:
        """Return the first of the column `names` that has the required role `key`, or else None."""
        required_names = self.get_column_names(self.key)
        return next((name for name in names if normalize_name(name) in required_names), None)

    def strip_path_prefix(self, prefix: str) -> ReadOptions:
        """Return a copy whose dotted paths are relative to the path `prefix`. It shares the state of the run."""

        def strip_prefix(path: str) -> str:
            return path[len(prefix) + 1 :] if path.lower().startswith(f"{prefix.lower()}.") else path

        options = copy(self)
        options.full_paths = {strip_prefix(path): path for path in self.requested_columns}
        options.text_columns = list(map(strip_prefix, self.text_columns))
        options.columns = {role: strip_prefix(path) for role, path in self.columns.items()}
        if self.task and strip_prefix(self.task) != self.task:
            options.columns.setdefault("label", strip_prefix(self.task))
        return options

    def select_languages(self, lang: str | Sequence[str] | None) -> None:
        self.languages = [normalize_language_code(name) for name in split_names(lang)]
        self.named_language = self.languages[0] if len(self.languages) == 1 else None

    def get_exclusion_reason(self, lang: str | None, split: object) -> str | None:
        """Return a `format_count` template if the options exclude records of `lang` and `split`, or else None."""
        if self.languages and lang and lang not in self.languages:
            return f"record[s] in language {lang}"
        if self.splits and split and str(split).strip().lower() not in self.splits:
            return f"record[s] of split {split}"
        return None

    def reserve_dialogue_name(self, names: Sequence[str], owner: object) -> str:
        """Return the first of `names` that no other `owner` has reserved, so that two dialogues are never merged."""
        for name in names:
            if self._dialogue_owners.setdefault(name, owner) == owner:
                return name
        return self.reserve_dialogue_name([f"{names[-1]}+"], owner)
