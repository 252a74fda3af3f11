"""Read corpora, TextGrids and tables, and write their records in another format.

examples:
  clwe convert cls-acl10-unprocessed.tar.gz --lang de --split train -o de.jsonl
  clwe convert fr=reviews.xlsx --text-column Avis --task sentiment -o train.spacy
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, read_sources, write_output
from clwe_spacy.corpus.sources import require_task_labels


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument("--task", help="a table's label column; a DocBin gets this task's cats alone")


def run(args: Namespace) -> None:
    write_output(require_task_labels(args.task, read_sources(args, args.task)), args)
