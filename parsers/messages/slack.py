"""Slack's export: `users.json`, and a list of messages in `CHANNEL/DATE.json`. Each channel is a dialogue."""

import datetime
import re
from collections.abc import Iterator, Mapping
from typing import Any

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.meta_fields import META_FIELDS, make_user_column_key
from clwe_spacy.records.record import Origin, Record
from parsers.files import InputFile, find_input_file
from parsers.options import ReadOptions
from parsers.tables.json_text import parse_json
from parsers.transcripts.conventions import MESSAGES
from parsers.transcripts.marks import find_marks

type Profiles = Mapping[str, Mapping[str, Any]]  # by user id

_REFERENCE = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")  # a mention, channel, broadcast or link, and its label
_EVENT_SUBTYPE = re.compile(r"(channel|group)_\w+|bot_(add|remove|enable|disable)|(un)?pinned_item|tombstone")
_TEXT_KEYS = ("text", "blocks")  # `blocks` repeats the text with its formatting
_PROFILE_KEY = "user_profile"  # omitted, since its avatar identifies the speaker even under a pseudonym
_NAME_KEYS = ("real_name", "display_name")  # of a profile
_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError)


def read_slack(file: InputFile, options: ReadOptions) -> Iterator[Record]:
    """Yield a record for each message of one day. Events, such as joining a channel, are counted and skipped."""
    profiles = _load_profiles(file, options)
    channel = file.directories[-1] if file.directories else "slack"
    dialogue = options.reserve_dialogue_name([channel], file.path.parent)
    messages = parse_json(file.read_text(), file.path)
    previous_threads = options.reader_state.setdefault("slack threads", {})  # by dialogue; see `_get_threads`
    for number, message in enumerate(messages if isinstance(messages, list) else [messages], 1):
        try:
            is_event = bool(_EVENT_SUBTYPE.fullmatch(message.get("subtype") or ""))
            record = _build_record(message, dialogue, profiles)
        except _SHAPE_ERRORS as error:
            raise ClweError(f"item {number} is not a Slack message ({error!r}).", file.path) from error
        if is_event:
            options.exclusion_counts["Slack event[s], such as joining a channel"] += 1
        else:
            record.origin = Origin(file.path)
            reply_to, threads = _get_threads(message)
            if not record.text or reply_to not in previous_threads.get(dialogue, {None}):
                record.starts_sequence = True
            previous_threads[dialogue] = threads
            yield record


def _get_threads(message: Mapping[str, Any]) -> tuple[str | None, set[str | None]]:
    """Return the thread in which `message` was posted, and the threads in which it is visible. None is the channel."""
    thread = str(message.get("thread_ts") or message["ts"])
    return (None, {None, thread}) if thread == str(message["ts"]) else (thread, {thread})


def _load_profiles(file: InputFile, options: ReadOptions) -> Profiles:
    """Return the profile of each user id, from the `users.json` beside the channel's directory."""
    path = file.path.parent.parent / "users.json"
    profiles_by_path = options.reader_state.setdefault("slack", {})
    if path not in profiles_by_path:
        users_file = find_input_file(path)
        users = parse_json(users_file.read_text(), path) if users_file else []
        try:
            profiles_by_path[path] = {user["id"]: user | (user.get("profile") or {}) for user in users}
        except _SHAPE_ERRORS as error:
            raise ClweError(f"this is not a list of Slack users ({error!r}).", path) from error
    return profiles_by_path[path]


def _build_record(message: Mapping[str, Any], dialogue: str, profiles: Profiles) -> Record:
    user_id = message.get("user")
    profile = profiles.get(user_id or "") or message.get(_PROFILE_KEY) or {}
    speaker = profile.get("name") or message.get("username") or user_id
    start = float(message["ts"])
    date = datetime.datetime.fromtimestamp(start, datetime.UTC).isoformat(timespec="seconds")
    meta = {"dialogue": dialogue, **({"speaker": str(speaker)} if speaker else {}), "start": start, "date": date}
    meta |= {"markup": MESSAGES} | {key: profile[key] for key in _NAME_KEYS if profile.get(key)}
    laughs = [r for r in message.get("reactions") or () if find_marks(f":{r['name']}:", convention=MESSAGES).marks]
    if laugher_ids := {other_id for reaction in laughs for other_id in reaction.get("users", ())} - {user_id}:
        meta["laughing_reactions"] = len(laugher_ids)
    for key, value in message.items():
        if key not in (*_TEXT_KEYS, _PROFILE_KEY):
            meta[make_user_column_key(key) if key in meta or key in META_FIELDS else key] = value
    return Record(_decode_text(message.get("text") or "", profiles), f"{dialogue}/{message['ts']}", meta=meta)


def _decode_text(text: str, profiles: Profiles) -> str:
    """Return `text` as Slack displays it. Slack escapes only `&`, `<` and `>`."""

    def replace_reference(match: re.Match[str]) -> str:
        sigil, target, label = match.groups()
        name = str(profiles.get(target, {}).get("name") or label or target)
        return f"{sigil.replace('!', '@')}{name.removeprefix('@')}" if sigil else name

    return _REFERENCE.sub(replace_reference, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
