"""Make stratified training and test sets. Duplicates and a speaker pair's dialogues stay in the same set.

OUT is a directory that gets train.jsonl and test.jsonl, or one file whose records name their split.

examples:
  clwe split labelled.jsonl -o sets --test 0.2 --dev 0.1
  clwe split de=reviews.csv --task sentiment -o sets --format docbin
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.analysis.splitting import split
from clwe_spacy.cli.options import add_seed
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, read_sources
from clwe_spacy.corpus.outputs import write_splits
from clwe_spacy.corpus.sources import get_source_paths


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    add = parser.add_argument
    add("--test", type=float, default=0.2, metavar="SHARE", help="default: 0.2")
    add("--dev", type=float, default=0.0, metavar="SHARE", help="default: none")
    add_seed(parser)
    add("--task", help="stratify by this task alone")
    add("--group", metavar="COLUMN", help="also keep records with the same value here in the same set")


def run(args: Namespace) -> None:
    records = read_sources(args, args.task)
    splits = split(records, test=args.test, dev=args.dev, seed=args.seed, task=args.task, group=args.group)
    write_splits(splits, args.output, format=args.format, task=args.task, inputs=get_source_paths(records))
