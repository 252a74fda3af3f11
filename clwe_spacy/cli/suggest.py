"""Select the unlabelled records to label next: uncertain, typical, and unlike each other.

examples:
  clwe suggest inbox.csv -n 20 -o first.csv
  clwe suggest inbox.csv first.csv --task subject -n 20 -o second.csv
  clwe suggest inbox.csv --model model -n 50 -o next.xlsx
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.active_learning.suggestion import suggest
from clwe_spacy.cli.encoders import add_encoder_arguments, get_encoder_options
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, get_read_options, write_output


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    add = parser.add_argument
    add("-n", type=int, default=20, help="the number of records (default: 20)")
    add(
        "--model",
        metavar="MODEL",
        help="the model whose uncertainty is used (default: one fitted on the labelled records)",
    )
    add("--task", help="the task to label; also names a table's label column (default: the model's)")
    add("--numeric", action="store_true", help="the labels are numbers")
    add("--seed", type=int, default=0, help="the random seed (default: 0)")
    add_encoder_arguments(parser)


def run(args: Namespace) -> None:
    options = {"task": args.task, "numeric": args.numeric, "seed": args.seed}
    selected_records = suggest(
        args.sources, args.model, args.n, **options, **get_encoder_options(args), **get_read_options(args)
    )
    write_output(selected_records, args)
