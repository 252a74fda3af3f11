"""The entry point: dispatches to a subcommand, and reports an expected error as one line without a traceback."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from clwe_spacy import __version__
from clwe_spacy.core.errors import ClweError, ClweWarning, log
from clwe_spacy.text.decoding import assume_code_page

# With Python's default of 700, up to a sixth of a run is spent in the cyclic garbage collector.
_GC_THRESHOLD = 100_000
atexit.register(gc.freeze)  # at shutdown, the collector would traverse every loaded module

# Each name is a module in this package with a docstring (its --help), `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "convert": "read corpora and tables, write them in another format",
    "label": "label records by rule",
    "compare": "agreement between raters or rule sets",
    "split": "make leak-free training and test sets",
    "sample": "draw a stratified sample to check",
    "pseudonymise": "replace names, mail addresses and phone numbers",
    "inspect": "counts, languages, label balance, mark-up faults and shared texts",
    "review": "write a page for checking and correcting labels",
    "teach": "label in the browser, with a model that learns",
    "suggest": "pick the records to label next",
    "audit": "rank labels by how likely they are wrong",
    "search": "find records by meaning, in any language",
    "cluster": "group records by meaning, with keywords",
    "align": "map word vectors of several languages into one space",
    "translate": "look up words across a space",
    "assess": "measure a space against a dictionary",
    "export": "write a space as .vec, spaCy vectors or a word list",
    "train": "train a classifier or regressor",
    "annotate": "classify records",
    "evaluate": "score a model against labelled records",
    "lexicon": "carry, grow or induce a sentiment lexicon",
    "summarise": "count opinions per aspect",
}


def _build_parser(command_name: str | None) -> argparse.ArgumentParser:
    """Build the parser. Only the module of `command_name` is imported, which keeps start-up fast."""
    parser = argparse.ArgumentParser(
        prog="clwe",
        description="Train a text classifier in one language and use it in another.",
        epilog="example: clwe annotate fr=reviews.csv -o labelled.csv",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, help_text in COMMANDS.items():
        command = commands.add_parser(name, help=help_text, formatter_class=argparse.RawDescriptionHelpFormatter)
        if name == command_name:
            module = import_module(f"clwe_spacy.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: `sys.argv`), and return the exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8")
    gc.set_threshold(_GC_THRESHOLD)
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", ClweWarning)
            warnings.showwarning = lambda message, *_, **__: log.warning("warning: %s", message)
            args = _build_parser(arguments[0] if arguments else None).parse_args(arguments)
            args.command_arguments = arguments[1:]
            with assume_code_page(getattr(args, "encoding", None)):
                args.run(args)
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ClweError, OSError) as error:
        log.error("error: %s", error)
        return 1
    except KeyboardInterrupt:
        log.error("interrupted")
        return 130
    finally:
        log.removeHandler(handler)
    return 0
