"""Benchmarks for reading, comparing and inspecting conversations, beside pympi, whatstk and lxml."""

from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from datetime import datetime, timedelta
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from harness import Job, Prepared, Run, Setting, clwe
from lxml import etree
from lxml.builder import E
from pympi.Elan import Eaf

from clwe_spacy import Record, label, read, read_tiers, write

BYTES_PER_MEGABYTE = 10**6
ELAN_REPEAT_COUNT = 20  # one file takes a few milliseconds


def write_long_elan(source: Path, target: Path) -> Path:
    """Write the ELAN file `source` to `target`, with its annotations repeated until it has a megabyte."""
    tree = etree.parse(source)
    time_order, tiers = tree.find("TIME_ORDER"), tree.findall("TIER")
    duration = max(int(slot.get("TIME_VALUE")) for slot in time_order)
    originals = [(parent, list(parent)) for parent in (time_order, *tiers)]
    for number in range(1, BYTES_PER_MEGABYTE // source.stat().st_size + 1):
        for parent, children in originals:
            for copy in map(deepcopy, children):
                for element in copy.iter("TIME_SLOT", "ALIGNABLE_ANNOTATION"):
                    for name, value in element.items():
                        is_time = name == "TIME_VALUE"
                        element.set(name, str(int(value) + number * duration) if is_time else f"{value}_{number}")
                parent.append(copy)
    tree.write(target, encoding="UTF-8", xml_declaration=True)
    return target


def write_text_formats(records: Sequence[Record], directory: Path) -> None:
    """Write `records`, one a minute, as whatsapp.txt, zoom.txt and talk.trn."""
    whatsapp_lines, zoom_lines, trn_lines = [], [], []
    for index, record in enumerate(records):
        time = datetime(2025, 1, 1) + timedelta(minutes=index)
        whatsapp_lines.append(f"{time:%d/%m/%Y, %H:%M} - {record.speaker}: {record.text}\n")
        zoom_lines.append(f"{time:%H:%M:%S} From {record.speaker} to Everyone:\n\t{record.text}\n")
        trn_lines.append(f"{index}.00 {index + 1}.00\t{record.speaker}:\t{record.text}\n")
    for name, lines in {"whatsapp.txt": whatsapp_lines, "zoom.txt": zoom_lines, "talk.trn": trn_lines}.items():
        (directory / name).write_text("".join(lines), encoding="utf-8")


def write_xml_formats(records: Sequence[Record], directory: Path) -> None:
    """Write `records`, one a second, as talk.trs and talk.exb."""
    turns = [
        E.Turn(
            E.Sync(time=str(index)), record.text, speaker=record.speaker, startTime=str(index), endTime=str(index + 1)
        )
        for index, record in enumerate(records)
    ]
    (directory / "talk.trs").write_bytes(etree.tostring(E.Trans(E.Episode(*turns))))
    timeline = E("common-timeline", *(E.tli(id=f"T{index}", time=str(index)) for index in range(len(records) + 1)))
    tiers = {record.speaker: E.tier(type="t", category=record.speaker) for record in records}
    for index, record in enumerate(records):
        tiers[record.speaker].append(E.event(f"{record.text}.", start=f"T{index}", end=f"T{index + 1}"))
    root = E("basic-transcription", E("basic-body", timeline, *tiers.values()))
    (directory / "talk.exb").write_bytes(etree.tostring(root))


def read_with_pympi(path: Path) -> None:
    file = Eaf(str(path), suppress_version_warning=True)
    for name in file.get_tier_names():
        file.get_annotation_data_for_tier(name)


def read_with_whatstk(path: Path) -> None:
    import_module("whatstk").df_from_whatsapp(str(path))


def consume_records(path: Path) -> None:
    deque(read(path), 0)


def prepare_repeats(run: Run, repeat_count: int = 1) -> Prepared:
    """Return a job that calls `run` once untimed, for its imports, and then `repeat_count` times."""

    def prepare() -> Run:
        run()
        return lambda: deque((run() for _ in range(repeat_count)), 0)

    return Prepared(prepare)


def iter_reader_jobs(setting: Setting) -> Iterator[Job]:
    records = [record for record in read(setting.data / "DUEL" / "de") if record.text]
    write_text_formats(records, setting.scratch)
    write_xml_formats(records, setting.scratch)
    peers = {"talk.trs": ("bare lxml", etree.parse), "talk.exb": ("bare lxml", etree.parse)}
    if find_spec("whatstk"):
        peers["whatsapp.txt"] = "whatstk", read_with_whatstk
    for name in ("whatsapp.txt", "zoom.txt", "talk.trn", "talk.trs", "talk.exb"):
        path, (peer_name, peer) = setting.scratch / name, peers.get(name, ("", None))
        title = f"`read`, {len(records):,} utterances as `{name}`"
        yield (
            title,
            prepare_repeats(partial(consume_records, path)),
            peer_name,
            peer and prepare_repeats(partial(peer, path)),
        )


def jobs(setting: Setting) -> Iterator[Job]:
    elan = write_long_elan(setting.data / "conversation" / "DVA13U.eaf", setting.scratch / "long.eaf")
    size = f"an ELAN file of {elan.stat().st_size / BYTES_PER_MEGABYTE:.1f} MB, {ELAN_REPEAT_COUNT} times"
    peer = prepare_repeats(partial(read_with_pympi, elan), ELAN_REPEAT_COUNT)
    yield f"`read_tiers`, {size}", prepare_repeats(partial(read_tiers, elan), ELAN_REPEAT_COUNT), "pympi", peer
    yield (
        f"`read`, {size}",
        prepare_repeats(partial(consume_records, elan), ELAN_REPEAT_COUNT),
        "pympi, tiers alone",
        peer,
    )
    yield from iter_reader_jobs(setting)

    paths = [setting.scratch / f"{rules}.jsonl" for rules in ("thesis", "timed", "elicited")]
    for path in paths:
        write(label(setting.data / "DUEL" / "de", path.stem), path)
    yield "`clwe compare`, three labellings of German DUEL", clwe("compare", *paths), "", None
    yield "`clwe inspect --by speaker`, German DUEL", clwe("inspect", paths[0], "--by", "speaker"), "", None
    output_path = setting.scratch / "out.jsonl"
    yield "`clwe sample`, German DUEL", clwe("sample", paths[0], "-n", 200, "-o", output_path), "", None
    yield "`clwe pseudonymise`, German DUEL", clwe("pseudonymise", paths[0], "-o", output_path), "", None
