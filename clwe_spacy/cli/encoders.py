"""The arguments of the commands that compare texts by meaning: suggest, audit, search and teach."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from clwe_spacy.classification.record_vectorizer import ENCODER_NAMES
from clwe_spacy.cli.options import add_space


def add_encoder_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--encoder", choices=ENCODER_NAMES, help="aligned words (default), or also a sentence encoder")
    add("--transformer", metavar="NAME", help="another sentence encoder: a Hugging Face name or a directory")
    add_space(parser)
    add(
        "--cache",
        action=BooleanOptionalAction,
        default=False,
        help="keep the texts' vectors in your cache directory, and reuse them (default: keep nothing)",
    )


def get_encoder_options(args: Namespace) -> dict[str, Any]:
    """Return the encoder arguments in `args` as keyword arguments."""
    options = {"transformer": args.transformer, "space": args.space, "cache": args.cache}
    return options | {"encoder": args.encoder} if args.encoder else options
