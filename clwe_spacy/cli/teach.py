"""Label records in the browser, with a model that learns as you go. It listens on 127.0.0.1 only.

examples:
  clwe teach inbox.csv --task subject --labels delivery,payment,account -o subject-labels
  clwe teach inbox.csv --task subject --candidate-labels delivery,payment,account -o subject-labels
  clwe train subject-labels --task subject -o model
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.candidate_labels import add_candidate_labels
from clwe_spacy.cli.encoders import add_encoder_arguments, get_encoder_options
from clwe_spacy.cli.review import add_choice_arguments
from clwe_spacy.cli.sources import add_source_arguments, get_read_options
from clwe_spacy.reviewing.server import teach
from parsers.options import split_names


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="DIRECTORY", help="stores the labels; an existing one is resumed")
    add("--task", default="label", help="the task to label; also names a table's label column")
    add_choice_arguments(parser)
    add_candidate_labels(parser, "like --labels, with proposals from the first text on")
    add("--port", type=int, default=0, help="default: any free port")
    add_encoder_arguments(parser)


def run(args: Namespace) -> None:
    choices = {"task": args.task, "labels": split_names(args.labels), "several": args.several}
    choices["candidate_labels"] = args.candidate_labels
    teach(args.sources, args.output, port=args.port, **choices, **get_encoder_options(args), **get_read_options(args))
