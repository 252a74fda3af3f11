"""Command-line arguments that several commands share, and their parsing."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from clwe_spacy.core.errors import ClweError


def parse_key_value_pairs(arguments: Iterable[str] | None, metavar: str) -> dict[str, str]:
    """Parse `arguments` such as `["de=a.vec", "fr=b.vec"]`. Error messages show `metavar` as the expected form."""
    values: dict[str, str] = {}
    for argument in arguments or ():
        name, _, value = argument.partition("=")
        if not (name and value):
            raise ClweError(f"expected {metavar}, but found {argument!r}.")
        if name in values:
            raise ClweError(f"{name} is named twice.")
        values[name] = str(Path(value).expanduser()) if value.startswith("~") else value
    return values


def parse_optional_pairs(arguments: Sequence[str] | None, metavar: str) -> Sequence[str] | dict[str, str] | None:
    """Return `arguments` as a dict if each has the form NAME=VALUE and is not an existing path; else unchanged."""
    are_pairs = arguments and all(re.match(r"[\w-]+=", item) and not Path(item).exists() for item in arguments)
    return parse_key_value_pairs(arguments, metavar) if are_pairs else arguments


def select_arguments(args: Namespace, *names: str) -> dict[str, Any]:
    """Return the attributes `names` of `args` as keyword arguments."""
    return {name: getattr(args, name) for name in names}


def add_space(parser: ArgumentParser, help_text: str = "default: the bundled space") -> None:
    parser.add_argument("--space", metavar="SPACE", help=help_text)


def add_models(parser: ArgumentParser) -> None:
    """Add the arguments of `load_models`."""
    help_text = "a model directory, or topic, sentiment or humour; may be repeated (default: those three)"
    parser.add_argument("--model", action="append", metavar="MODEL", help=help_text)
    add_space(parser, "another space with the models' pivot, such as an extended one")
    help_text = "restrict predictions to these labels, such as negative,positive"
    parser.add_argument("--labels", type=lambda names: names.split(","), metavar="A,B", help=help_text)
    help_text = "abstain if the label's probability is below P"
    parser.add_argument("--min-confidence", type=float, default=0.0, metavar="P", help=help_text)
    add_device(parser)


def add_encoding(parser: ArgumentParser) -> None:
    """Add `--encoding`, which `main` applies to every text file that the command reads."""
    parser.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1252; default: detected")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="cpu (default), cuda, cuda:1, ...")


def add_direction(parser: ArgumentParser) -> None:
    """Add the source language, the target language and the space of a translation."""
    parser.add_argument("--from", dest="source", required=True, metavar="LANG")
    parser.add_argument("--to", dest="target", required=True, metavar="LANG")
    add_space(parser)


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same result (default: 0)")


def add_fitting(parser: ArgumentParser, settings_class: Any) -> None:
    """Add `--seed`, `--device`, and `--set` for the fields of the dataclass `settings_class`."""
    add_seed(parser)
    add_device(parser)
    names = ", ".join(field.name for field in fields(settings_class))
    parser.add_argument("--set", action="append", metavar="NAME=VALUE", help=f"change a setting: {names}")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def print_json(value: Any) -> None:
    import orjson

    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())
