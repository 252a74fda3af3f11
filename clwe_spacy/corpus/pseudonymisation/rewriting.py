"""Applies a `PseudonymTable` to every string of a record, and keeps its offsets and copies consistent."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from clwe_spacy.corpus.pseudonymisation.contacts import INTERNATIONAL_PHONE_NUMBER, PHONE_NUMBER
from clwe_spacy.corpus.pseudonymisation.pseudonyms import PseudonymTable, Replacement, apply_replacements
from clwe_spacy.records.meta_fields import META_FIELDS
from clwe_spacy.records.record import Record

# In these, a run of digits is a time or a serial number, and a lower-case name is never an ordinary word.
_IDENTIFIER_KEYS = frozenset(("id", "dialogue", "group", "speaker", "tier", "source", "cause_of"))
_STRUCTURAL_KEYS = frozenset((*META_FIELDS, *_IDENTIFIER_KEYS, "own_text"))
_ENUM_KEYS = frozenset(("markup", "dialogue_lang"))
_PHONE_KEY = re.compile(r"(?i)phone|tel[eé]f|mobil|handy|fax|(?<![a-z])(?:tel|cell)(?![a-z])")
_OFFSET_KEY_PAIRS = (("start", "end"), ("from", "to"))
_MARKUP_IN_WORD = r"[\W\d_]{0,4}"  # as in `An[na]` or `A:nna`
_NON_BRACKET = re.compile(r"[^][()<>{}°]")
_MAX_CACHED_STRINGS = 1024  # a string repeats within a record and among its neighbours


class _OffsetMap:
    """Maps the offsets of a text to those after `replacements`. An offset inside one moves to its end."""

    def __init__(self, replacements: Sequence[Replacement]) -> None:
        self._replacements = replacements
        self._shifts = list(accumulate(len(pseudonym) - (end - start) for start, end, pseudonym in replacements))

    def __call__(self, offset: int) -> int:
        index = bisect_left(self._replacements, offset, key=lambda replacement: replacement.start) - 1
        return offset if index < 0 else max(offset, self._replacements[index].end) + self._shifts[index]


class RecordRewriter:
    """Makes pseudonymised copies of records. `counts` has each pseudonym's occurrences in their texts."""

    def __init__(self, table: PseudonymTable) -> None:
        self._table = table
        self.counts: Counter[str] = Counter()
        self.used_pseudonyms: set[str] = set()
        self._find = lru_cache(_MAX_CACHED_STRINGS)(self._find_uncached)
        self._rewrite_string = lru_cache(_MAX_CACHED_STRINGS)(self._rewrite_string_uncached)

    def rewrite_record(self, record: Record, *, is_part: bool = False) -> Record:
        """Return a copy of `record` without an origin, since a writer would restore the input row from that."""
        result, replacements = record.copy(), self._find_in_text(record)
        result.origin, result.text = None, apply_replacements(record.text, replacements)
        result.id = self._rewrite_value(record.id, "id")
        for name in ("labels", "predicted", "scores", "raters"):
            setattr(result, name, {task: self._rewrite_label(value) for task, value in getattr(record, name).items()})
        if not is_part:
            self.counts.update(replacement.pseudonym for replacement in replacements)
        result.meta, map_offset = {}, _OffsetMap(replacements)
        for key, value in record.meta.items():
            if key == "parts" and record.parts:
                value = [self.rewrite_record(Record(**part), is_part=True).to_dict() for part in value]
            elif key == "spans" and record.spans:
                value = [[map_offset(start), map_offset(end), kind] for start, end, kind in value]
            elif key == "raw" and record.raw:
                value = self._rewrite_transcript(value, record.text, replacements)
            elif key not in _ENUM_KEYS:
                value = self._rewrite_value(_map_annotation_offsets(value, map_offset), key)
            result.meta[self._rewrite_key(key)] = value
        if result.tier:
            result.transcript_edited = True  # or a writer would copy the tiers of the source file
        return result

    def _find_uncached(self, text: str, is_prose: bool) -> list[Replacement]:
        pattern = PHONE_NUMBER if is_prose else INTERNATIONAL_PHONE_NUMBER
        replacements = self._table.find_replacements(text, pattern, is_prose=is_prose)
        self.used_pseudonyms.update(replacement.pseudonym for replacement in replacements)
        return replacements

    def _find_in_text(self, record: Record) -> list[Replacement]:
        """Search a merged answer separately, so that no replacement spans two utterances."""
        if not (record.parts and record.text.startswith(own_text := record.own_text)):
            return self._find(record.text, True)
        offset = len(own_text)
        in_answer = self._find(record.text[offset:], True)
        shifted = [Replacement(start + offset, end + offset, new) for start, end, new in in_answer]
        return self._find(own_text, True) + shifted

    def _rewrite_transcript(self, raw: str, text: str, in_text: Sequence[Replacement]) -> str:
        """Return `raw` pseudonymised, including the names of `text` that mark-up interrupts in `raw`."""
        raw = apply_replacements(raw, self._find(raw, True))
        for original, pseudonym in {text[start:end]: pseudonym for start, end, pseudonym in in_text}.items():
            letters = _MARKUP_IN_WORD.join(re.escape(character) for character in original if character.isalnum())
            pattern = re.compile(rf"(?<![^\W\d_]){letters}(?![^\W\d_])")
            in_raw = [
                Replacement(*match.span(), pseudonym + _NON_BRACKET.sub("", match[0]))
                for match in pattern.finditer(raw)
            ]
            raw = apply_replacements(raw, in_raw)
        return raw

    def _rewrite_key(self, key: Any) -> Any:
        return key if key in _STRUCTURAL_KEYS else self._rewrite_value(key, "")

    def _rewrite_value(self, value: Any, key: Any) -> Any:
        """Return the JSON `value` of the column `key`, with all its strings pseudonymised."""
        if isinstance(value, str):
            return self._rewrite_string(value, key)
        if isinstance(value, dict):
            return {self._rewrite_key(name): self._rewrite_value(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._rewrite_value(item, key) for item in value]
        if key not in _STRUCTURAL_KEYS and _is_phone_cell(digits := str(value).removesuffix(".0"), key):
            return self._rewrite_string(digits, key)
        return value

    def _rewrite_string_uncached(self, text: str, key: Any) -> str:
        is_serial_number = text.isdigit() and not _is_phone_cell(text, key)
        is_prose = key in ("own_text", "raw") or not (is_serial_number or key in _IDENTIFIER_KEYS)
        return apply_replacements(text, self._find(text, is_prose))

    def _rewrite_label(self, value: Any) -> Any:
        """Replace a label or a rater only if it is a name as a whole, as in a task that predicts the speaker."""
        if isinstance(value, dict):
            return {self._rewrite_label(key): self._rewrite_label(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._rewrite_label, value))
        if isinstance(value, str) and not value.isdigit():
            replacements = self._find(value, True)
            if replacements and replacements[0][:2] == (0, len(value)):
                return replacements[0].pseudonym
        return value


def _is_phone_cell(digits: str, key: Any) -> bool:
    """Return whether `digits` are a phone number in a column whose name `key` says so."""
    return bool(_PHONE_KEY.search(str(key)) and PHONE_NUMBER.fullmatch(digits))


def _map_annotation_offsets(value: Any, map_offset: _OffsetMap) -> Any:
    """Return `value` with mapped offsets, if it is a list of annotations such as `{"start": 0, "end": 4}`."""
    if not isinstance(value, list):
        return value
    annotations = []
    for item in value:
        for keys in _OFFSET_KEY_PAIRS if isinstance(item, dict) else ():
            if all(isinstance(item.get(key), int) for key in keys):
                item = item | {key: map_offset(item[key]) for key in keys}
        annotations.append(item)
    return annotations
