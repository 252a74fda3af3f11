"""Loads ELAN's annotation format (`.eaf`)."""

import math
from collections import defaultdict
from itertools import accumulate
from operator import gt, itemgetter
from typing import Any

from clwe_spacy.core.errors import ClweError
from parsers.files import InputFile
from parsers.safe_xml import parse_document
from parsers.transcripts.tiers import INTERVALS, Interval, Tier, Transcript, UntimedInterval, make_interval

ROOT_TAG = "ANNOTATION_DOCUMENT"
MILLISECONDS_PER_SECOND = 1000  # ELAN stores milliseconds, regardless of the header's TIME_UNITS
UNDETERMINED_LANGUAGE = "und"


def load_elan(file: InputFile) -> Transcript:
    root = parse_document(file, ROOT_TAG, what="an ELAN file")
    try:
        reader = _Reader(root)
        tiers = reader.read_tiers()
    except (KeyError, ValueError) as error:
        cause = f"it refers to {error}, which it does not define" if isinstance(error, KeyError) else error
        raise ClweError(f"this ELAN file is damaged: {cause}. Open it in ELAN and save it again.", file.path) from error
    end = max(filter(None, reader.slot_times.values()), default=0.0)
    for tier in tiers:
        tier.end = end
    languages = {tier.get("LANG_REF") for tier in root.iterchildren("TIER") if not tier.get("PARENT_REF")}
    languages -= {None, UNDETERMINED_LANGUAGE}
    return Transcript(0.0, end, tiers, tuple(languages) if len(languages) == 1 else (), None, True, root)


class _Reader:
    def __init__(self, root: Any) -> None:
        self.root = root
        self.slot_times: dict[str, float | None] = {
            slot.get("TIME_SLOT_ID"): int(value) / MILLISECONDS_PER_SECOND
            if (value := slot.get("TIME_VALUE"))
            else None
            for time_order in root.iterchildren("TIME_ORDER")
            for slot in time_order.iterchildren("TIME_SLOT")
        }
        self.parent_entries: dict[str, Interval] = {}  # by annotation id, for tiers that have dependent tiers
        self.slot_sort_keys: dict[str, float] = {}

    def read_tiers(self) -> list[Tier]:
        elements = list(self.root.iterchildren("TIER"))
        children = defaultdict(list)
        for element in elements:
            children[element.get("PARENT_REF") or None].append(element)
        coded_types = set(self.root.xpath("LINGUISTIC_TYPE[@CONTROLLED_VOCABULARY_REF]/@LINGUISTIC_TYPE_ID"))
        tiers = {}
        queue = children.pop(None, [])
        for element in queue:  # breadth-first, so that parents are read before their children
            name = element.get("TIER_ID", "")
            entries = self.read_entries(element, is_parent=name in children)
            queue += children.pop(name, [])
            speaker, parent = element.get("PARTICIPANT", "").strip(), element.get("PARENT_REF", "")
            is_speech = False if element.get("LINGUISTIC_TYPE_REF") in coded_types else None
            tiers[element] = Tier(name, INTERVALS, 0.0, 0.0, entries, speaker, parent, is_speech)
        if children:
            raise KeyError(next(iter(children)))
        return [tiers[element] for element in elements]

    def read_entries(self, tier: Any, *, is_parent: bool) -> list[Interval]:
        annotations = list(tier.iter("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"))
        labels = [value.text or "" for value in tier.iter("ANNOTATION_VALUE")]
        if len(labels) != len(annotations):
            raise ValueError(f"an annotation of the tier {tier.get('TIER_ID')!r} has no value")

        def get_values(attribute: str) -> list[Any]:
            return [annotation.get(attribute) for annotation in annotations]

        if annotations and annotations[0].tag == "REF_ANNOTATION":
            ids, parent_ids, previous_ids = map(get_values, ("ANNOTATION_ID", "ANNOTATION_REF", "PREVIOUS_ANNOTATION"))
            entries = self.build_dependent_entries(ids, parent_ids, previous_ids, labels)
        else:
            entries = self.build_aligned_entries(get_values("TIME_SLOT_REF1"), get_values("TIME_SLOT_REF2"), labels)
        if is_parent:
            self.parent_entries.update(zip(get_values("ANNOTATION_ID"), entries, strict=True))
        return sorted(entries, key=itemgetter(0))

    def build_aligned_entries(self, start_slots: list[str], end_slots: list[str], labels: list[str]) -> list[Interval]:
        starts: list[Any] = list(map(self.slot_times.__getitem__, start_slots))
        ends: list[Any] = list(map(self.slot_times.__getitem__, end_slots))
        if None in starts or None in ends:
            self.interpolate_slots(dict(zip(start_slots, end_slots, strict=True)))
            entries = list(map(self.build_entry, start_slots, end_slots, labels, strict=True))
            starts, ends = [entry.start for entry in entries], [entry.end for entry in entries]
        else:
            entries = list(map(make_interval, zip(starts, ends, labels, strict=True)))
        if any(map(gt, starts, ends, strict=True)):
            entry = next(entry for entry in entries if entry.start > entry.end)
            raise ValueError(f"the annotation {entry.label[:30]!r} at {entry.start:.3f} s ends before it starts")
        return entries

    def interpolate_slots(self, next_slots: dict[str, str]) -> None:
        """Space the unaligned slots in each chain of annotations evenly between its aligned ends, as ELAN does."""
        times = self.slot_times
        for first_slot in [slot for slot in next_slots if times[slot] is not None]:
            chain = [next_slots.pop(first_slot)]
            while times[chain[-1]] is None and chain[-1] in next_slots:
                chain.append(next_slots.pop(chain[-1]))
            start, end = times[first_slot], times[chain[-1]]
            if start is not None and end is not None:
                for step, slot in enumerate(chain[:-1], 1):
                    times[slot] = round(start + (end - start) * step / len(chain), 3)

    def build_entry(self, start_slot: str, end_slot: str, label: str) -> Interval:
        start, end = self.slot_times[start_slot], self.slot_times[end_slot]
        if start is not None and end is not None:
            return Interval(start, end, label)
        if not self.slot_sort_keys:
            keys = accumulate(self.slot_times.values(), lambda last, time: time or math.nextafter(last or 0, math.inf))
            self.slot_sort_keys = {slot: key or 0.0 for slot, key in zip(self.slot_times, keys, strict=True)}
        return UntimedInterval(self.slot_sort_keys[start_slot], self.slot_sort_keys[start_slot], label)

    def build_dependent_entries(
        self, ids: list[str], parent_ids: list[str], previous_ids: list[Any], labels: list[str]
    ) -> list[Interval]:
        """Divide each parent's interval evenly among its children, in the order that `previous_ids` defines."""
        siblings = defaultdict(list)
        for index, parent_id in enumerate(parent_ids):
            siblings[parent_id].append(index)
        next_indices = {previous_id: index for index, previous_id in enumerate(previous_ids) if previous_id}
        entries: list[Any] = [None] * len(ids)
        for parent_id, indices in siblings.items():
            chain = [index for index in indices if not previous_ids[index]][:1]
            while chain and ids[chain[-1]] in next_indices:
                chain.append(next_indices.pop(ids[chain[-1]]))
            start, end, _ = parent = self.parent_entries[parent_id]
            inner_bounds = (round(start + (end - start) * step / len(indices), 3) for step in range(1, len(indices)))
            bounds = [start, *inner_bounds, end]
            for step, index in enumerate(chain if sorted(chain) == indices else indices):
                entries[index] = type(parent)(bounds[step], bounds[step + 1], labels[index])
        return entries
