"""Converts an utterance's transcript to its text and to the fields that rules read: laughter, spans and faults."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from clwe_spacy.core import limits
from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import Utterance
from parsers.options import ReadOptions
from parsers.transcripts.chat_markup import parse_chat
from parsers.transcripts.conventions import CHAT, DUEL, PLAIN, load_conventions
from parsers.transcripts.duel_markup import parse_duel
from parsers.transcripts.marks import find_marks
from parsers.transcripts.spans import EVENT, FILLER, LAUGHTER_KINDS, ParsedText
from parsers.transcripts.user_marks import REGEX_PREFIX

DERIVED_META_KEYS = ("spans", "faults", "words", "fillers", "laughter_marks")

# The parser for each value of `Utterance.markup`. Its arguments are `raw`, `user_marks` and `fluent`.
MARKUPS: dict[str | None, Callable[[str, tuple[str, ...], bool], ParsedText]] = {
    **{name: partial(find_marks, convention=name) for name in load_conventions()},
    None: partial(find_marks, convention=PLAIN),
    DUEL: parse_duel,
    CHAT: parse_chat,
}

_WORD = re.compile(r"[^\W_]\S*")
_SPACE_BEFORE_NON_WORD = re.compile(r" (?![^\W_])")
_KANA_OR_HAN = r"[\u3040-\u30ff\u3400-\u9fff]"
_MIN_UNSPACED_RUN_LENGTH = 5  # characters; too long for one word
_UNSPACED_RUN = re.compile(f"{_KANA_OR_HAN * 2}{{{_MIN_UNSPACED_RUN_LENGTH - 1},}}")  # a leading set speeds up the scan


def check_length(text: str) -> None:
    """Raise `ClweError` if `text` exceeds the length limit of one record."""
    if len(text) > limits.MAX_TEXT_CHARACTERS:
        raise ClweError(f"the text is over the limit of {limits.MAX_TEXT_CHARACTERS:,} characters. Split it.")


def transcribe(raw: str, meta: dict[str, Any], options: ReadOptions, lang: str | None = None) -> str:
    """Parse `raw` by the convention `meta["markup"]`, set the mark-up fields in `meta`, and return the text.

    `lang` enables the convention's laughter spellings for that language.
    """
    check_length(raw)
    markup, fluent = meta.get("markup"), options.text == "fluent"
    parse = MARKUPS.get(markup) or MARKUPS[None]
    user_marks = (
        (*options.laughter_marks, *_get_language_marks(markup, lang)) if lang else tuple(options.laughter_marks)
    )
    text, spans, faults, marks = parse(raw, user_marks, fluent)
    if fluent:  # rules count the words that were spoken, including those that the text omits
        meta["words"], meta["fillers"] = count_words_and_fillers(*parse(raw, user_marks, False)[:2])
    meta["raw"], meta["own_text"], meta["laughter"] = raw, text, False
    if spans:
        meta["spans"] = span_lists = []
        for start, end, kind in spans:
            span_lists.append([start, end, kind])
            if kind in LAUGHTER_KINDS:
                meta["laughter"] = True
    if faults:
        meta["faults"] = list(faults)
    if marks:
        meta["laughter_marks"] = list(marks)
    return text


def _get_language_marks(markup: str | None, lang: str) -> tuple[str, ...]:
    pattern = load_conventions().get(markup or PLAIN, {}).get("laughs_by_language", {}).get(lang)
    return (rf"{REGEX_PREFIX}(?<!\w)(?:{pattern})(?!\w)[.,!]*",) if pattern else ()


def parse_verbatim_marks(record: Record) -> None:
    """Parse the mark-up of `record` in place, if its reader left the text verbatim, as for a table or a chat."""
    utterance = Utterance(record.meta)
    if utterance.raw is not None or utterance.parts or record.text != record.own_text:
        return
    raw = record.text
    fields: dict[str, Any] = {"markup": utterance.markup}
    text = transcribe(raw, fields, _get_default_options(), record.lang)
    if "spans" not in fields and (not utterance.markup or text == " ".join(raw.split())):
        return
    del fields["markup"]
    fields["laughter"] = fields["laughter"] or bool(utterance.laughter)
    record.text = text
    record.meta |= fields
    if (origin := record.origin) and origin.as_read and origin.as_read[0]["text"] == raw:
        cells, meta = origin.as_read  # removing the marks is not an edit, so the user's cell keeps them
        record.origin = origin._replace(as_read=(cells | {"text": text}, meta))


@cache
def _get_default_options() -> ReadOptions:
    return ReadOptions()


def copy_with_parsed_marks(record: Record) -> Record:
    """Return a copy of an utterance after `parse_verbatim_marks`. Any other record is returned unchanged."""
    if record.in_dialogue and record.raw is None:
        parse_verbatim_marks(record := record.copy())
    return record


def retranscribe(record: Record, options: ReadOptions) -> None:
    """Apply the mark-up `options` in place to a `record` from a table, a chat or an earlier conversion."""
    meta = record.meta
    utterance = Utterance(meta)
    if options.markup != "auto":
        utterance.markup = options.markup
    elif not options.laughter_marks and not (options.text == "fluent" and utterance.markup):
        return
    has_tier_laughter = bool(utterance.laughter and utterance.laughs)
    own_text, parts = record.own_text, record.utterances()
    answer_text = record.text[len(own_text) :].strip()
    for key in DERIVED_META_KEYS:
        meta.pop(key, None)
    record.text = transcribe(own_text if utterance.raw is None else utterance.raw, meta, options, record.lang)
    utterance.laughter = utterance.laughter or has_tier_laughter
    if utterance.parts:
        answers = [part for part in parts if part.id != record.id and answer_text and part.text == answer_text]
        for part in parts:
            retranscribe(part, options)
        utterance.parts = [part.to_dict() for part in parts]
        append_text(record, answers[:1])


def append_text(record: Record, others: Sequence[Record]) -> None:
    """Append the texts and spans of `others` to those of `record`."""
    if not others:
        return
    spans = list(record.meta.get("spans", ()))
    for other in others:
        record.text += " " if record.text and other.text else ""
        offset = len(record.text)
        spans += [[start + offset, end + offset, kind] for start, end, kind in other.meta.get("spans", ())]
        record.text += other.text
    if spans:
        record.meta["spans"] = spans


def count_words_and_fillers(text: str, spans: Sequence[Sequence[Any]]) -> tuple[int, int]:
    """Return the number of words in `text`, and the number of fillers among them. Event spans count as neither."""
    filler_count, events = 0, []
    for start, end, kind in spans:
        if kind == FILLER:
            filler_count += count_words(text[start:end])
        elif kind == EVENT:
            events.append((start, end))
    if events:
        events.sort()
        starts, ends = [0, *(end for _, end in events)], [*(start for start, _ in events), len(text)]
        text = " ".join(text[start:end] for start, end in zip(starts, ends, strict=True))
    word_count = count_words(text)
    return word_count, min(word_count, filler_count)


def count_words(text: str) -> int:
    """Return the number of space-separated words. Two characters of unspaced Chinese or Japanese count as one."""
    if text.isalpha() and (text.isascii() or len(text) < _MIN_UNSPACED_RUN_LENGTH):  # most fillers and short answers
        return 1
    has_simple_spacing = text.isprintable() and not _SPACE_BEFORE_NON_WORD.search(" " + text)
    word_count = text.count(" ") + 1 if has_simple_spacing else len(_WORD.findall(text))
    if not text.isascii():
        for run in _UNSPACED_RUN.findall(text):
            word_count += (len(run) - 1) // 2
    return word_count
