"""Replace speakers, their names in the text, listed names, mail addresses and phone numbers with pseudonyms.

Each gets the same pseudonym in every field. Other names are found only with --names or --pipeline.

examples:
  clwe pseudonymise labelled.jsonl -o shared.jsonl
  clwe pseudonymise chat.txt --names names.txt --mapping key.csv -o shared.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, read_sources, write_output
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.pseudonymisation.records import pseudonymise_records
from clwe_spacy.corpus.streams import Inputs, RecordStream, get_source_paths


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    add = parser.add_argument
    add("--names", metavar="FILE", help="further names to replace, one on each line")
    add("--mapping", metavar="FILE", help="a .csv or .json file for the originals; an existing one is extended")
    add("--pipeline", metavar="NAME", help="a spaCy pipeline whose NER finds further names")
    add("--task", help="a table's label column")


def run(args: Namespace) -> None:
    for option, path in (("--names", args.names), ("--mapping", args.mapping)):
        if path and Path(path).resolve().is_relative_to(Path(args.output).resolve()):
            raise ClweError(f"the file of {option} must be outside the output {args.output}.", path)
    records = read_sources(args, args.task)
    results = pseudonymise_records(records, names=args.names or (), mapping=args.mapping, pipeline=args.pipeline)
    # Without the input's headers, since a column name can contain a name.
    write_output(RecordStream(iter(results), Inputs(get_source_paths(records))), args)
