"""Determines a transcript's language, and the name of the dialogue to which it belongs."""

import re
from collections.abc import Sequence
from typing import Any

from clwe_spacy.core.errors import ClweError, warn
from clwe_spacy.text.languages import parse_stated_language
from parsers.files import InputFile
from parsers.options import ReadOptions
from parsers.transcripts import duel
from parsers.transcripts.label_tiers import Metadata
from parsers.transcripts.tier_roles import TierRoles
from parsers.transcripts.tiers import UNNAMED_SPEAKER, Transcript

_PREFIX_AND_SUFFIX = re.compile(r"(.+)[-_. ]([^-_. ]+)|(.*\d)([A-Za-z])")  # talk_a, ES2002a.B, sw2001A
_GENERIC_TIER_NAME = re.compile(
    rf"{UNNAMED_SPEAKER}|words?|utterances?|transcript(?:ion)?|speech|text|ortho|default|ORT-MAU", re.IGNORECASE
)


def resolve_language(
    transcript: Transcript, file: InputFile, roles: TierRoles, metadata: Metadata | None, options: ReadOptions
) -> str | None:
    """Return the language of `transcript`. The user's statement takes precedence over the file's.

    `lang=` with a directory or archive is no such statement: it selects the files that state that language.
    """
    names = [metadata.lang] if metadata and metadata.lang else transcript.languages
    file_languages = list(filter(None, map(parse_stated_language, names)))
    if not file_languages:
        return (duel.find_directory_language(file) if roles.is_duel else None) or options.named_language
    if common_languages := [lang for lang in file_languages if lang in options.languages]:
        return common_languages[0]
    is_selection = bool(file.relative_parts and options.lang)
    return file_languages[0] if is_selection else options.named_language or file_languages[0]


def list_dialogue_names(lang: str | None, directories: Sequence[str], stem: str) -> list[str]:
    """Return the candidate names of a dialogue, each with one more of its parent `directories` than the previous."""
    prefix = f"{lang}/" if lang else ""
    return [prefix + "/".join((*directories[depth:], stem)) for depth in range(len(directories), -1, -1)]


def build_dialogue_fields(
    file: InputFile, lang: str | None, roles: TierRoles, metadata: Metadata | None, options: ReadOptions
) -> dict[str, Any]:
    """Return the `meta` values that all utterances of `file` share."""
    directories, stem = file.directories, file.name.stem
    is_joined = metadata.joined if metadata else options.dialogue_per != "file"
    if options.dialogue_per == "folder" and directories:
        directories, stem = directories[:-1], directories[-1]
    elif options.dialogue_per == "prefix":
        stem = _split_stem(stem)[0]
    if metadata and options.reads_ratings:  # all raters' copies belong to the same dialogue
        dialogue = metadata.dialogue
    else:
        names = list_dialogue_names(lang, directories, stem)
        owner = (directories, metadata.dialogue if metadata else stem) if is_joined else file.path
        dialogue = options.reserve_dialogue_name([metadata.dialogue, *names] if metadata else names, owner)
    fields: dict[str, Any] = {"dialogue": dialogue, "group": metadata.group if metadata else dialogue}
    fields["source"] = str(file.path)
    if is_joined:
        fields["joined"] = True
    return fields | duel.parse_pair_and_task(dialogue, file) if roles.is_duel else fields


def _split_stem(stem: str) -> tuple[str, str]:
    """Return the part of a file name that names the dialogue, and the part that names the speaker."""
    match = _PREFIX_AND_SUFFIX.fullmatch(stem)
    return (match[1] or match[3], match[2] or match[4]) if match else (stem, stem)


def name_speaker_after_file(roles: TierRoles, dialogue: str, file: InputFile, options: ReadOptions) -> None:
    """Rename the only speaker of `file` in `roles`, if the tier's name is generic or occurs elsewhere in `dialogue`."""
    speakers = {speaker for speaker, _ in roles.speech}
    used_names = options.speakers_by_dialogue.setdefault(dialogue, set())
    if len(speakers) == 1 and (speakers & used_names or _GENERIC_TIER_NAME.fullmatch(min(speakers))):
        old_name, new_name = min(speakers), _split_stem(file.name.stem)[1]
        new_name = file.name.stem if new_name in used_names else new_name
        roles.speech = [(new_name, tier) for _, tier in roles.speech]
        roles.laughter = [(new_name if speaker == old_name else speaker, tier) for speaker, tier in roles.laughter]
        roles.labels = [rater_tier._replace(speaker=new_name) for rater_tier in roles.labels]
        speakers = {new_name}
    if duplicates := speakers & used_names:
        message = f"another file of the dialogue {dialogue} also has the speaker {min(duplicates)}"
        raise ClweError(f"{message}. If the files are separate conversations, omit --dialogue-per.", file.path)
    used_names |= speakers


def warn_if_split_by_speaker(roles: TierRoles, file: InputFile, options: ReadOptions) -> None:
    """Warn once if consecutive single-speaker files in one directory appear to be one conversation."""
    if len(roles.speech) != 1 or roles.is_duel or options.has_warned_of_speaker_files:
        return
    directory, stem, speaker = file.path.parent, file.name.stem, roles.speech[0][0]
    prefix = _split_stem(stem)[0]
    previous_stem, previous_prefix, previous_speaker = options.single_speaker_files.get(
        directory, (stem, prefix, speaker)
    )
    options.single_speaker_files[directory] = (stem, prefix, speaker)
    has_same_prefix = previous_prefix == prefix and speaker != UNNAMED_SPEAKER
    if previous_stem != stem and (has_same_prefix or previous_speaker != speaker):
        options.has_warned_of_speaker_files = True
        warn(
            f"{previous_stem} and {stem} have one speaker each, and are read as two dialogues. If they are "
            f"one conversation, give --dialogue-per {'prefix' if has_same_prefix else 'folder'}.",
            directory,
        )
