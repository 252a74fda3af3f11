"""Rank labelled records by how likely their label is wrong, by cross-validation.

examples:
  clwe audit labelled.csv --task subject -o doubtful.jsonl
  clwe review doubtful.jsonl -o page.html
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.active_learning.label_errors import audit
from clwe_spacy.cli.encoders import add_encoder_arguments, get_encoder_options
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, get_read_options, write_output


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument("--task", default="label", help="the labels to check; also names a table's label column")
    parser.add_argument("--numeric", action="store_true", help="the labels are numbers")
    add_encoder_arguments(parser)


def run(args: Namespace) -> None:
    write_output(
        audit(args.sources, args.task, numeric=args.numeric, **get_encoder_options(args), **get_read_options(args)),
        args,
    )
