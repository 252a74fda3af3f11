"""Carry an edit of a record's text into its transcript, its spans and the utterances that were merged into it."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import itemgetter

from clwe_spacy.records.model_text import CUES_SUFFIX
from clwe_spacy.records.record import Record
from parsers.options import ReadOptions
from parsers.transcripts.transcript import DERIVED_META_KEYS, MARKUPS, append_text, count_words_and_fillers, transcribe

WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\w+|\S")
_MARKUP_CHARACTER = re.compile(r"[\[<{(&+@*]")
_TRANSCRIPT_KEYS = (*DERIVED_META_KEYS, "raw", "laughter")


class _Alignment:
    """A token-level alignment of a text before and after an edit."""

    def __init__(self, old_text: str, new_text: str) -> None:
        from rapidfuzz.distance import LCSseq

        old_tokens, new_tokens = list(_TOKEN.finditer(old_text)), list(_TOKEN.finditer(new_text))
        opcodes = LCSseq.opcodes([token[0] for token in old_tokens], [token[0] for token in new_tokens])
        # The old start, old end and new start of each unchanged token, between two empty sentinels.
        self._anchors = [(0, 0, 0)]
        for block in opcodes.as_matching_blocks():
            for index in range(block.size):
                self._anchors.append((*old_tokens[block.a + index].span(), new_tokens[block.b + index].start()))
        self._anchors.append((len(old_text), len(old_text), len(new_text)))
        self.replacements: dict[str, str] = {}  # of each word that was replaced or deleted
        for (start, end, new_start), (next_start, _, next_new_start) in pairwise(self._anchors):
            replacement = new_text[new_start + end - start : next_new_start].strip()
            for word in WORD.findall(old_text, end, next_start):
                self.replacements[word], replacement = replacement, ""

    def map_offset(self, offset: int) -> int:
        """Return the offset in the new text that corresponds to `offset` in the old one."""
        index = bisect_right(self._anchors, offset, key=itemgetter(0)) - 1
        start, end, new_start = self._anchors[index]
        if offset <= end:
            return new_start + offset - start
        next_start, _, next_new_start = self._anchors[index + 1]
        if offset == end + 1:  # the start of a replaced range, after a space
            return min(new_start + offset - start, next_new_start)
        return max(next_new_start - (next_start - offset), new_start + end - start)


def replace_words(text: str, replacements: Mapping[str, str]) -> str:
    """Return `text` with each whole word, or else the whole text, replaced if it is a key of `replacements`."""
    if text in replacements:
        return replacements[text]
    return WORD.sub(lambda word: replacements.get(word[0], word[0]), text)


def adopt_text_edit(record: Record, parts: Sequence[Record], primary_part: Record | None) -> dict[str, str]:
    """Update `record` and `parts` in place if `record.text` was edited, and return the replaced words."""
    if primary_part is None:
        old_text = _find_unedited_text(record)
        return {} if old_text is None else _set_text(record, old_text, record.text)
    answers = _find_merged_answers(record, [part for part in parts if part is not primary_part and part.text])
    merged = [primary_part, *answers]
    old_text = " ".join(part.text for part in merged if part.text)
    if record.text in (old_text, primary_part.raw):
        return {}
    replacements: dict[str, str] = {}
    for part, new_text in zip(merged, _split_edited_text(record.text, old_text, merged), strict=True):
        if new_text != part.text:
            replacements |= _set_text(part, part.text, new_text)
    for key in _TRANSCRIPT_KEYS:
        if key in primary_part.meta:
            record.meta[key] = primary_part.meta[key]
        elif key != "laughter":
            record.meta.pop(key, None)
    record.text = record.meta["own_text"] = primary_part.text
    record.transcript_edited = bool(record.tier) or None
    append_text(record, answers)
    return replacements


def replace_in_transcript(utterance: Record, replacements: Mapping[str, str]) -> None:
    """Apply `replacements` to the text of `utterance`, and to what only its transcript has, such as `[Ana laughs]`."""
    if (text := replace_words(utterance.text, replacements)) != utterance.text:
        _set_text(utterance, utterance.text, text)
    if utterance.raw is not None and (raw := replace_words(utterance.raw, replacements)) != utterance.raw:
        utterance.raw = raw
        utterance.laughter_marks = [replace_words(mark, replacements) for mark in utterance.laughter_marks] or None
        utterance.faults = [replace_words(fault, replacements) for fault in utterance.faults] or None


def _find_unedited_text(record: Record) -> str | None:
    """Return the text that `record.raw` was transcribed to, if `record.text` differs from it."""
    raw, stored_text = record.raw, record.meta.get("own_text")
    if raw is None or raw == record.text:
        return None
    if stored_text == record.text and _MARKUP_CHARACTER.search(raw):
        # Both copies may have been edited. If words are only missing, other reading options may have dropped them.
        remaining_raw = iter(raw)
        if all(character in remaining_raw for character in record.text if character.isalnum()):
            return None
    parse = MARKUPS.get(record.markup, MARKUPS[None])
    marks = dict.fromkeys([(), tuple(record.laughter_marks)])
    texts = [parse(raw, named_marks, is_fluent)[0] for named_marks in marks for is_fluent in (False, True)]
    if any(text.split() == record.text.split() for text in texts):
        return None
    has_cues = any(task + CUES_SUFFIX in record.meta for task in record.rules)
    return stored_text if isinstance(stored_text, str) and stored_text != record.text and not has_cues else texts[0]


def _find_merged_answers(record: Record, absorbed: Sequence[Record]) -> list[Record]:
    """Return those of the `absorbed` utterances whose text was appended to the record's."""
    cause_id, text, answers = (record.cause or {}).get("id"), record.text, []
    is_edited = not text.startswith(record.meta.get("own_text") or "")
    for part in reversed(absorbed):
        word_count, filler_count = count_words_and_fillers(part.text, part.spans)
        is_answer = part.id == cause_id or (cause_id is None and is_edited)
        is_suffix = f" {text}".endswith(f" {part.text}") and text != record.meta.get("own_text")
        if is_suffix or (is_answer and word_count > filler_count):
            answers.append(part)
            text = text.removesuffix(f" {part.text}")
    return answers[::-1]


def _split_edited_text(text: str, old_text: str, merged: Sequence[Record]) -> list[str]:
    """Return the new text of each of the `merged` utterances. The first takes a text that shares no word."""
    if set(WORD.findall(text)).isdisjoint(WORD.findall(old_text)):
        return [text, *[""] * len(merged[1:])]
    texts: list[str] = []
    for answer in reversed(merged[1:]):
        old_start = len(old_text) - len(answer.text)
        is_unedited = text.endswith(f" {answer.text}")
        start = len(text) - len(answer.text) if is_unedited else _Alignment(old_text, text).map_offset(old_start)
        start = text.rfind(" ", 0, start) + 1 if start < len(text) and " " in text[:start] else start  # a whole word
        texts.append(text[start:].strip())
        text, old_text = text[:start].rstrip(), old_text[:old_start].rstrip()
    return [text, *reversed(texts)]


def _set_text(utterance: Record, old_text: str, new_text: str) -> dict[str, str]:
    """Give `utterance` the edited text, keep its laughter and other spans, and return the replaced words."""
    alignment, meta, old_spans = _Alignment(old_text, new_text), utterance.meta, utterance.spans
    utterance.text = new_text
    utterance.transcript_edited = bool(utterance.tier) or None
    if "own_text" in meta:
        meta["own_text"] = new_text
    if (old_raw := utterance.raw) is None:
        return alignment.replacements
    for key in DERIVED_META_KEYS:
        meta.pop(key, None)
    had_laughter = utterance.laughter
    for raw in (new_text, replace_words(old_raw, alignment.replacements)):
        fields = {"markup": utterance.markup} if utterance.markup else {}
        text = transcribe(raw, fields, ReadOptions())
        is_typed_with_marks = raw is new_text and fields["laughter"]
        if is_typed_with_marks or (text == new_text and len(fields.get("spans", ())) == len(old_spans)):
            utterance.text = text
            meta |= fields
            utterance.laughter = had_laughter or utterance.laughter
            return _Alignment(old_text, text).replacements
    meta["raw"] = new_text
    spans = [[alignment.map_offset(start), alignment.map_offset(end), kind] for start, end, kind in old_spans]
    utterance.spans = spans or None
    return alignment.replacements
