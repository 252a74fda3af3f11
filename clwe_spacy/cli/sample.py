"""Draw a seeded, stratified sample, to check with `clwe review` or in a spreadsheet.

If rules labelled the records, each rule gets an equal share. `clwe compare` then estimates each rule's precision
from the corrections, or from the edited table.

examples:
  clwe sample labelled.jsonl -n 100 -o sample.jsonl
  clwe sample reviews.csv -n 50 --by shop --by lang -o sample.csv
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.analysis.sampling import sample_records
from clwe_spacy.cli.options import add_seed, select_arguments
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, read_sources, write_output
from clwe_spacy.corpus.sources import RecordStream, get_source_paths


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    add = parser.add_argument
    add("-n", type=int, required=True, help="the sample size")
    help_text = "stratify by this column; may be repeated (default: language and labels)"
    add("--by", action="append", default=[], metavar="COLUMN", help=help_text)
    add("--task", help="use only this task's rules and labels; also names a table's label column")
    add("--proportional", action="store_true", help="sample the rules in proportion to their sizes, not equally")
    add_seed(parser)


def run(args: Namespace) -> None:
    records = read_sources(args, args.task)
    sample = sample_records(records, **select_arguments(args, "n", "by", "task", "proportional", "seed"))
    write_output(RecordStream(iter(sample), get_source_paths(records)), args)
