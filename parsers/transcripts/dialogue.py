"""Reads a transcript in any tier format as utterances in time order."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.records.record import Record
from clwe_spacy.records.utterance import Utterance
from clwe_spacy.text.languages import parse_stated_language
from parsers.files import InputFile
from parsers.formats import FORMATS, detect_format
from parsers.options import ReadOptions
from parsers.transcripts import duel, label_tiers, naming
from parsers.transcripts.chat_markup import find_language_precode
from parsers.transcripts.conventions import CHAT, DUEL, detect_convention
from parsers.transcripts.descriptions import split_words
from parsers.transcripts.laughter_tiers import attach_laughs, extract_audience_laughs
from parsers.transcripts.tier_roles import TierRoles, assign_tier_roles
from parsers.transcripts.tiers import UNNAMED_SPEAKER, Interval, Tier, Transcript, UntimedInterval
from parsers.transcripts.transcript import transcribe
from parsers.transcripts.turns import join_turns
from parsers.transcripts.word_tiers import join_word_intervals

# Of two utterances with the same start, the one with laughter is the response, regardless of the order of tiers.
_get_sort_key = itemgetter("start", "laughter", "end", "speaker")


def read_tiers(path: PathLike) -> Transcript:
    """Read all tiers of a transcript in any format.

    Args:
        path: The transcript file.

    Returns:
        A transcript whose `tiers` each have a `name`, `speaker`, `parent` and `entries`.

    >>> tier = read_tiers("examples/talk/lunch.eaf").tiers[0]
    >>> tier.speaker, tier.entries[0]
    ('Ada', Interval(start=0.4, end=2.6, label='my cat has started answering the door'))
    """
    return _load_transcript(InputFile.from_path(Path(path)), None)


def _load_transcript(file: InputFile, format_name: str | None) -> Transcript:
    file_format = FORMATS[format_name] if format_name else detect_format(file)
    if not file_format or not file_format.tier_loader:
        names = ", ".join(name for name, candidate in FORMATS.items() if candidate.tier_loader)
        raise ClweError(f"the file is in none of the transcript formats: {names}.", file.path)
    return file_format.load_function(file_format.tier_loader)(file)


def read_dialogue(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield the utterances of the transcript `file`, with the labels on its label tiers."""
    transcript = _load_transcript(file, options.format)
    metadata = label_tiers.read_metadata(transcript)
    roles = assign_tier_roles(transcript, metadata, options, file.path)
    if _is_duplicate(roles, file, options):
        options.exclusion_counts["file[s] with the name and the words of another"] += 1
        return
    lang = naming.resolve_language(transcript, file, roles, metadata, options)
    fields = naming.build_dialogue_fields(file, lang, roles, metadata, options)
    if not metadata and "joined" in fields:
        naming.name_speaker_after_file(roles, fields["dialogue"], file, options)
    elif not metadata:
        naming.warn_if_split_by_speaker(roles, file, options)
    if markup := _choose_markup(transcript, roles, metadata, options):
        fields["markup"] = markup

    records, untimed_records = _read_speech(roles, lang, fields, file, options)
    has_duel_laughter_tiers = roles.is_duel and not options.laughter_tiers
    as_marks = not has_duel_laughter_tiers or not any(record.laughter for record in records)
    for speaker, tier in roles.laughter:
        laughs = duel.filter_laughs(tier.list_labelled()) if has_duel_laughter_tiers else tier.list_labelled()
        records += attach_laughs(records, laughs, lang, {**fields, "speaker": speaker, "tier": tier.name}, as_marks)
    records.sort(key=lambda record: _get_sort_key(record.meta))
    if roles.is_duel:
        duel.set_tasks(records, transcript.tiers)
        if not options.speaker_tiers:
            options.exclusion_counts["utterance[s] of a third voice (tier O)"] += duel.count_third_voice(
                transcript.tiers
            )
    if markup == CHAT:
        _apply_language_precodes(records, lang)

    unmatched_labels = label_tiers.restore_labels(records, transcript, metadata) if metadata else []
    unmatched_labels += label_tiers.add_ratings(records, roles.labels) if roles.labels else []
    if options.reads_ratings or not roles.speech:
        records += label_tiers.convert_to_records(unmatched_labels, lang, fields)
    else:
        label_tiers.warn_unmatched(unmatched_labels, file.path)
    for record in untimed_records:
        record.start = record.end = None
    yield from records


def _choose_markup(
    transcript: Transcript, roles: TierRoles, metadata: label_tiers.Metadata | None, options: ReadOptions
) -> str | None:
    if options.markup != "auto":
        return options.markup
    if roles.is_duel or transcript.markup:
        return DUEL if roles.is_duel else transcript.markup
    if metadata:
        return metadata.markup
    return detect_convention([entry.label for _, tier in roles.speech for entry in tier.list_labelled()])


def _is_duplicate(roles: TierRoles, file: InputFile, options: ReadOptions) -> bool:
    """Return whether `file` has the name and words of the previous file, as when a recogniser saves several formats."""
    stem_path, tiers = file.path.with_name(file.name.stem), [tier for _, tier in roles.speech]
    previous_path, previous_tiers = options.last_transcript or (None, [])
    has_ratings = roles.labels or options.reads_ratings
    if (
        file.relative_parts
        and stem_path == previous_path
        and not has_ratings
        and _sort_words(tiers) == _sort_words(previous_tiers)
    ):
        return True
    options.last_transcript = stem_path, tiers
    return False


def _sort_words(tiers: list[Tier]) -> list[str]:
    return sorted(word for tier in tiers for entry in tier.entries for word in split_words(entry[-1]))


def _read_speech(
    roles: TierRoles, lang: str | None, fields: dict[str, Any], file: InputFile, options: ReadOptions
) -> tuple[list[Record], list[Record]]:
    """Return the utterances of all speakers, and the subset whose times are only sort keys."""
    records, untimed_records = [], []
    for speaker, tier in roles.speech:
        entries = tier.list_labelled()
        if tier.name in roles.word_tier_names:
            entries = join_word_intervals(entries, options.pause)
        tier_records = _transcribe_entries(entries, lang, {**fields, "speaker": speaker, "tier": tier.name}, options)
        if UntimedInterval in set(map(type, entries)):
            pairs = zip(tier_records, entries, strict=True)
            untimed_records += [record for record, entry in pairs if isinstance(entry, UntimedInterval)]
        if speaker == tier.speaker == UNNAMED_SPEAKER:
            tier_records += extract_audience_laughs(tier_records)
        if options.unit == "turn":
            if speaker not in roles.turns:
                raise ClweError(f"there is no tier {speaker}-turns. Omit --unit turn.", file.path)
            tier_records = join_turns(tier_records, roles.turns[speaker])
        records += tier_records
    return records, untimed_records


def _transcribe_entries(
    entries: list[Interval], lang: str | None, fields: dict[str, Any], options: ReadOptions
) -> list[Record]:
    records = []
    template = fields | dict.fromkeys(("start", "end", "raw", "own_text", "laughter"))  # its copies need no resizing
    for start, end, raw in entries:
        meta = template.copy()
        meta["start"], meta["end"] = start, end
        try:
            text = transcribe(raw, meta, options)
        except ClweError as error:
            raise ClweError(f"tier {fields['tier']}, {start:.3f} s: {error}", fields["source"]) from error
        records.append(Record(text, "", lang, {}, {}, {}, {}, meta, False, {}, None, {}, {}))  # avoids the factories
    return records


def _apply_language_precodes(records: list[Record], dialogue_lang: str | None) -> None:
    for record in records:
        lang = parse_stated_language(find_language_precode(record.raw or ""))
        if lang and dialogue_lang and lang != dialogue_lang:
            record.lang, Utterance(record.meta).dialogue_lang = lang, dialogue_lang
