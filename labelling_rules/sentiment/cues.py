"""Distant supervision: labels from emoticons, emoji or hashtags, which are then hidden from models."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from clwe_spacy.core.errors import ClweError
from clwe_spacy.records.model_text import CUE_SEPARATOR, CUES_SUFFIX, remove_cues
from clwe_spacy.records.record import Record
from clwe_spacy.text.token_offsets import normalize_token
from labelling_rules.interface import Item, Verdict
from labelling_rules.ledger import Ledger
from labelling_rules.per_record import apply_weak_rules
from labelling_rules.rules import RuleSet
from parsers.toml import read_toml

# The context that each kind of cue requires. Group 1 is the cue, and the whole match is removed from the text.
_PATTERN_TEMPLATES = {
    "emoticons": (
        r"(?:(?<![\d:;=<(])(?=[:;=^<-])|(?<!\S))({})"  # an emoticon that starts with eyes may directly follow a word
        r"(?:(?<=\))\)*|(?<=\()\(*|(?<=\^)\^*|(?<=d)d*|)(?![\w/])"  # the mouth character may be repeated
    ),
    "emoji": "({})(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d[^\\w\\s])*",
    "hashtags": r"(?<![&/])#({})(?!\w)",
}


def make_cue_verdict(label: str, item: Item, cues: list[str]) -> Verdict:
    """Return a verdict that removes `cues` from `own_text`, which models read, and lists them in `meta`."""
    if not cues:
        return Verdict(label)
    cue_list = CUE_SEPARATOR.join(dict.fromkeys(cues))
    return Verdict(label, {"own_text": remove_cues(item.record.own_text, cues), item.task + CUES_SUFFIX: cue_list})


class CueRule:
    """Labels a text by its cues, and abstains if they disagree."""

    def __init__(self, kinds: Mapping[str, Any]) -> None:
        self._matchers = []
        for kind, table in kinds.items():
            if labels := _index_labels_by_cue(kind, table):
                spellings = {normalize(form, cue) for cue in labels for form in ("NFC", "NFD")}
                alternatives = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
                pattern = re.compile(_PATTERN_TEMPLATES[kind].format(alternatives), re.IGNORECASE)
                self._matchers.append((pattern, {_normalize_cue(cue): label for cue, label in labels.items()}))

    def __call__(self, item: Item) -> Verdict | None:
        text = item.record.text
        labels_by_match = {
            match[0]: labels[_normalize_cue(match[1])]
            for pattern, labels in self._matchers
            for match in pattern.finditer(text)
        }
        labels = set(labels_by_match.values())
        return make_cue_verdict(labels.pop(), item, list(labels_by_match)) if len(labels) == 1 else None


def _normalize_cue(cue: str) -> str:
    return normalize_token(cue.upper().replace("İ", "I"))


def _index_labels_by_cue(kind: str, table: Any) -> dict[str, str]:
    if not isinstance(table, Mapping) or not all(isinstance(cues, str | list | tuple) for cues in table.values()):
        raise ClweError(f'{kind} must map labels to cues, such as {{joy = "yay happy"}}, got {table!r}.')
    labels: dict[str, str] = {}
    for label, cues in table.items():
        for cue in cues.split() if isinstance(cues, str) else map(str, cues):
            cue = cue.replace("\ufe0f", "").removeprefix("#" if kind == "hashtags" else "")
            if cue and labels.setdefault(cue, label) != label:
                raise ClweError(f"the cue {cue} is listed under both {labels[cue]} and {label}. Remove one.")
    return labels


def _apply_cue_rule(records: Iterable[Record], rules: RuleSet, ledger: Ledger) -> Iterator[Record]:
    built_in = read_toml(Path(__file__).with_suffix(".toml"))
    tables = {kind: table for kind, table in rules.parameters.items() if kind in _PATTERN_TEMPLATES}
    user_tables = {kind: table for kind, table in tables.items() if table is not None}
    cues = CueRule(user_tables or {kind: built_in[kind] for kind in tables})
    return apply_weak_rules(records, replace(rules, parameters={**rules.parameters, "cue_rule": cues}), ledger)


def _make_rule_set(name: str, *kinds: str) -> RuleSet:
    def apply_rule(item: Item) -> Verdict | None:
        return item.parameters["cue_rule"](item)

    apply_rule.__name__ = name
    return RuleSet(
        name, "sentiment", [apply_rule], _apply_cue_rule, dict.fromkeys(kinds or [name]), stores_label_in_name=True
    )


EMOTICONS, EMOJI, HASHTAGS = map(_make_rule_set, _PATTERN_TEMPLATES)
CUES = _make_rule_set("cues", *_PATTERN_TEMPLATES)
