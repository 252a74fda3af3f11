"""Writes tiers as an ELAN file. A document that was read from ELAN keeps all its content and gains the new tiers."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from operator import itemgetter
from typing import Any

from lxml import etree

from clwe_spacy.core.errors import ClweError
from parsers.transcripts.elan import MILLISECONDS_PER_SECOND, ROOT_TAG, UNDETERMINED_LANGUAGE, load_elan
from parsers.transcripts.tiers import Tier, Transcript
from parsers.transcripts.writing import LabelChoices, TierWriter

_VERSION = "3.0"
_MIN_VOCABULARY_VERSION = "2.8"  # older versions use another syntax for controlled vocabularies, and get none
_SCHEMA_LOCATION = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_ROOT_CHILD_ORDER = (  # as the schema requires
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT"),
    *("CONTROLLED_VOCABULARY", "LEXICON_REF", "REF_LINK_SET", "EXTERNAL_REF"),
)
_ID_PREFIX = "clwe"  # of the generated linguistic types and vocabulary entries
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def format_elan(transcript: Transcript, new_tiers: Sequence[Tier], choices: LabelChoices) -> bytes:
    """Serialise `transcript` and `new_tiers`. `choices` become controlled vocabularies."""
    root = transcript.document
    if getattr(root, "tag", None) == ROOT_TAG:
        _remove_other_tiers(root, {tier.name for tier in transcript.tiers})
    else:
        root, new_tiers = etree.Element(ROOT_TAG), [*transcript.tiers, *new_tiers]
        root.set(_SCHEMA_LOCATION, f"http://www.mpi.nl/tools/elan/EAFv{_VERSION}.xsd")
    editor = _DocumentEditor(root)
    for tier in new_tiers:
        editor.add_tier(tier, choices.get(tier.name, ()))
    editor.finalize()
    etree.indent(root, "    ")
    return etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True) + b"\n"


def _remove_other_tiers(root: Any, retained_names: set[str]) -> None:
    """Remove the tiers that are not in `retained_names`, and the time slots that only they use."""
    unused_slots = set()
    for tier in root.findall("TIER"):
        name, parent = tier.get("TIER_ID"), tier.get("PARENT_REF")
        if name not in retained_names:
            unused_slots.update(tier.xpath("*/*/@TIME_SLOT_REF1 | */*/@TIME_SLOT_REF2"))
            root.remove(tier)
        elif parent and parent not in retained_names:
            raise ClweError(
                f"the tier {name!r} depends on {parent!r}, which is regenerated. Change its parent in ELAN."
            )
    if unused_slots:
        unused_slots.difference_update(root.xpath("TIER/*/*/@TIME_SLOT_REF1"), root.xpath("TIER/*/*/@TIME_SLOT_REF2"))
        for slot in root.findall("TIME_ORDER/TIME_SLOT"):
            if slot.get("TIME_SLOT_ID") in unused_slots:
                slot.getparent().remove(slot)


class _DocumentEditor:
    def __init__(self, root: Any) -> None:
        self.root = root
        date = datetime.now(UTC).isoformat(timespec="seconds")
        for name, default in {"AUTHOR": "", "DATE": date, "FORMAT": _VERSION, "VERSION": _VERSION}.items():
            root.set(name, root.get(name, default))
        header = self.get_or_create_child("HEADER")
        header.set("TIME_UNITS", header.get("TIME_UNITS", "milliseconds"))
        self.time_order = self.get_or_create_child("TIME_ORDER")
        self.slot_ids = _generate_ids("ts", root.xpath("TIME_ORDER/*/@TIME_SLOT_ID"))
        self.last_id_property = header.find("PROPERTY[@NAME='lastUsedAnnotationId']")
        reserved_ids = [] if self.last_id_property is None else [f"a{self.last_id_property.text}"]
        self.annotation_ids = _generate_ids("a", [*root.xpath("TIER/*/*/@ANNOTATION_ID"), *reserved_ids])
        self.new_slots: list[tuple[int, Any]] = []  # milliseconds and element

    def get_or_create_child(self, tag: str, **attributes: str) -> Any:
        for element in self.root.iterchildren(tag):
            if all(element.get(name) == value for name, value in attributes.items()):
                return element
        return self.insert_child(tag, attributes)

    def insert_child(self, tag: str, attributes: dict[str, str]) -> Any:
        preceding_tags = _ROOT_CHILD_ORDER[: _ROOT_CHILD_ORDER.index(tag) + 1]
        index = max((index + 1 for index, child in enumerate(self.root) if child.tag in preceding_tags), default=0)
        self.root.insert(index, etree.Element(tag, attributes))
        return self.root[index]

    def add_tier(self, tier: Tier, choices: Sequence[str]) -> None:
        name = _INVALID_XML_CHARACTER.sub(" ", tier.name)
        if name in self.root.xpath("TIER/@TIER_ID"):
            raise ClweError(f"two tiers are named {name!r}, and ELAN requires unique names. Rename one.")
        choices = choices if self.root.get("VERSION") >= _MIN_VOCABULARY_VERSION else ()
        element = self.insert_child("TIER", {"LINGUISTIC_TYPE_REF": self.add_linguistic_type(choices), "TIER_ID": name})
        if tier.speaker:
            element.set("PARTICIPANT", _INVALID_XML_CHARACTER.sub(" ", tier.speaker))
        for start, end, label in tier.list_labelled():
            start_ms = max(round(start * MILLISECONDS_PER_SECOND), 0)
            end_ms = max(round(end * MILLISECONDS_PER_SECOND), start_ms + 1)  # ELAN has no points
            attributes = {"ANNOTATION_ID": next(self.annotation_ids)}
            attributes |= {"TIME_SLOT_REF1": self.add_slot(start_ms), "TIME_SLOT_REF2": self.add_slot(end_ms)}
            if label in choices:
                attributes["CVE_REF"] = f"{_ID_PREFIX}-{label}"
            annotation = etree.SubElement(etree.SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
            etree.SubElement(annotation, "ANNOTATION_VALUE").text = _INVALID_XML_CHARACTER.sub(" ", label)

    def add_linguistic_type(self, choices: Sequence[str]) -> str:
        """Return the id of the type whose controlled vocabulary is `choices`, creating it if necessary."""
        type_id = "-".join([_ID_PREFIX, *choices])
        element = self.get_or_create_child("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=type_id)
        element.attrib.update({"GRAPHIC_REFERENCES": "false", "TIME_ALIGNABLE": "true"})
        if choices:
            element.set("CONTROLLED_VOCABULARY_REF", type_id)
            self.get_or_create_child("LANGUAGE", LANG_ID=UNDETERMINED_LANGUAGE)
            vocabulary = self.get_or_create_child("CONTROLLED_VOCABULARY", CV_ID=type_id)
            for label in () if len(vocabulary) else choices:
                entry = etree.SubElement(vocabulary, "CV_ENTRY_ML", CVE_ID=f"{_ID_PREFIX}-{label}")
                etree.SubElement(entry, "CVE_VALUE", LANG_REF=UNDETERMINED_LANGUAGE).text = label
        return type_id

    def add_slot(self, time_ms: int) -> str:
        slot_id = next(self.slot_ids)
        self.new_slots.append((time_ms, etree.Element("TIME_SLOT", TIME_SLOT_ID=slot_id, TIME_VALUE=str(time_ms))))
        return slot_id

    def finalize(self) -> None:
        """Merge the new time slots into the existing ones, whose order defines the position of unaligned slots."""
        pending_slots = sorted(self.new_slots, key=itemgetter(0), reverse=True)
        for old_slot in self.time_order.findall("TIME_SLOT[@TIME_VALUE]"):
            while pending_slots and pending_slots[-1][0] < int(old_slot.get("TIME_VALUE") or 0):
                old_slot.addprevious(pending_slots.pop()[1])
        self.time_order.extend(slot for _, slot in reversed(pending_slots))
        if self.last_id_property is not None:
            self.last_id_property.text = str(int(next(self.annotation_ids)[1:]) - 1)


def _generate_ids(prefix: str, used_ids: Sequence[str]) -> Iterator[str]:
    numbers = [int(digits) for used_id in used_ids if (digits := used_id.removeprefix(prefix)).isdecimal()]
    return (f"{prefix}{number}" for number in count(max(numbers, default=0) + 1))


_WRITER = TierWriter("elan", ".eaf", load_elan, format_elan)
write, files, check_replaceable = _WRITER.write_file, _WRITER.iter_files, _WRITER.check_replaceable
