"""The arguments of every command that reads or writes records."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clwe_spacy.cli.options import add_encoding
from clwe_spacy.core.errors import log
from clwe_spacy.core.formatting import format_count
from clwe_spacy.corpus.outputs import check_output, is_directory_output, write
from clwe_spacy.corpus.sources import get_source_paths, read
from clwe_spacy.records.record import Record
from parsers.formats import FORMATS, WRITABLE_FORMATS
from parsers.options import CHOICES, DEFAULT_PAUSE_SECONDS, EMPTY_CELL_READINGS, ROLES
from parsers.tables.cells import TIME_UNITS

_DIRECT_OPTIONS = (  # these arguments have the names of their keywords in `read`
    *("lang", "split", "encoding", "skip_bad", "personal"),
    *("label_separator", "empty_cells", "label_map", "sheet", "time_unit"),
    *("speaker_tiers", "laughter_tiers", "label_tiers", "laughter_marks", "pause", "dialogue_per"),
    *("markup", "text", "unit"),
)
_COLUMN_HELP = {
    "text": "the text column, or a dotted path such as review.body; repeat it for several columns",
    "dialogue": "the dialogue column, or several that identify it together: episode,scene",
}


def add_source_arguments(parser: ArgumentParser, *, count: Any = "+") -> None:
    """Add the sources, whose `nargs` is `count`, and the reading options."""
    parser.add_argument(
        "sources", nargs=count, metavar="SOURCE", help="a file, directory, archive or -; fr=FILE states its language"
    )
    add_encoding(parser)
    add = parser.add_argument_group("input").add_argument
    add("--lang", action="append", help="keep these languages (de or de,fr), or state a file's language")
    add("--split", action="append", help="keep these splits: train, test, unlabeled")
    add("--input-format", choices=FORMATS, metavar="F", help=f"overrides the extension: {', '.join(FORMATS)}")
    add("--skip-bad", action="store_true", help="skip and list files that cannot be read")
    add("--label-map", metavar="OLD=NEW,...", help="rename labels: 0=negative,1=positive; OLD= removes one")
    add("--personal", action="store_true", help="keep CSD reviewers' names and locations")

    add = parser.add_argument_group("tables").add_argument
    for role in ROLES:
        summary = _COLUMN_HELP.get(role, f"the {role} column, if it has another name")
        add(f"--{role}-column", action="append" if role == "text" else "store", metavar="NAME", help=summary)
    add("--header", metavar="NAMES", help="column names for a table that has none: text,emotion")
    add("--label-separator", metavar="TEXT", help="separates several labels in a cell, or none; default: inferred")
    summary = "an empty label cell is not labelled yet, or means that no label applies; default: inferred"
    add("--empty-cells", choices=EMPTY_CELL_READINGS, help=summary)
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--time-unit", choices=TIME_UNITS, help="the unit of numbers in start and end; default: s")

    add = parser.add_argument_group("dialogue (repeat a tier or mark option for several)").add_argument
    for name, metavar, summary in (
        ("speaker-tier", "[SPEAKER=]TIER", "a tier that holds one speaker's utterances"),
        ("laughter-tier", "[SPEAKER=]TIER", "a tier whose labelled intervals are laughs"),
        ("label-tier", "[SPEAKER=]TIER", "a tier that holds a rater's labels"),
        ("laughter-mark", "MARK", "an additional notation for laughter: '@@', 'ha*', 're:g{3,}'"),
    ):
        add(f"--{name}", dest=f"{name.replace('-', '_')}s", action="append", metavar=metavar, help=summary)
    for name, summary in (
        ("markup", "the transcription convention (default: detected); none takes only the --laughter-mark notations"),
        ("text", "every word as spoken (default), or standard forms without disfluencies"),
        ("unit", "one record for each utterance (default), or for each turn"),
        ("dialogue_per", "each file (default), or the files that share a prefix (talk_a, talk_b) or a directory"),
    ):
        add(f"--{name.replace('_', '-')}", choices=CHOICES[name], default=CHOICES[name][0], help=summary)
    add(
        "--pause",
        type=float,
        default=DEFAULT_PAUSE_SECONDS,
        metavar="SECONDS",
        help=f"the silence that ends an utterance in a word tier; default: {DEFAULT_PAUSE_SECONDS}",
    )


def get_read_options(args: Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `read` from the command line."""
    options = {name: getattr(args, name) for name in _DIRECT_OPTIONS}
    options["columns"] = {role: name for role in ROLES if (name := getattr(args, f"{role}_column"))}
    options["header"] = args.header or ()
    return options | {"format": args.input_format}


def read_sources(args: Namespace, task: str | None = None) -> Iterator[Record]:
    return read(args.sources, task=task, **get_read_options(args))


def add_output_arguments(parser: ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "-o", "--output", required=required, metavar="OUT", help="its extension selects the format; - is stdout"
    )
    parser.add_argument(
        "--format",
        choices=WRITABLE_FORMATS,
        metavar="F",
        help=f"overrides the extension: {', '.join(WRITABLE_FORMATS)}",
    )


def check_output_is_not_source(output: str, args: Namespace) -> None:
    """Raise ClweError if `output` is a source, a corrections file or a rules file."""
    other_inputs = [*(getattr(args, "corrections", None) or ()), getattr(args, "rules", None)]
    check_output(output, get_source_paths(args.sources) + [Path(path) for path in other_inputs if path])


def write_output(records: Iterable[Record], args: Namespace) -> int:
    if not is_directory_output(args.output, args.format):
        check_output_is_not_source(args.output, args)
    count = write(records, args.output, format=args.format, task=getattr(args, "task", None))
    report_written(count, args)
    return count


def report_written(count: int, args: Namespace) -> None:
    log.info(
        "wrote %s to %s", format_count(count, "record[s]"), "standard output" if args.output == "-" else args.output
    )
