"""Show counts, languages, label balance, lengths, laughter, mark-up faults, and what splits share.

With --by, also label shares, durations, laughs a minute, latency and shared laughter for each value of a column,
with 95% intervals.

examples:
  clwe inspect cls-acl10-unprocessed.tar.gz --lang fr
  clwe inspect train.csv test.csv --task urgency --report report.html
  clwe inspect labelled.jsonl --by speaker -o speakers.csv --report speakers.html
"""

import warnings
from argparse import ArgumentParser, Namespace

from clwe_spacy.analysis.inspection import inspect
from clwe_spacy.cli.options import add_json, print_json
from clwe_spacy.cli.sources import add_source_arguments, check_output_is_not_source, read_sources
from clwe_spacy.core.errors import log


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--task", help="a table's label column")
    help_text = "speaker, task, dialogue or any column; several are crossed"
    parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help=help_text)
    parser.add_argument("-o", "--output", metavar="TABLE.csv", help="write the statistics of --by")
    add_json(parser)
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with plots")


def run(args: Namespace) -> None:
    for output in filter(None, (args.report, args.output)):
        check_output_is_not_source(output, args)
    warnings.filterwarnings("ignore", ".* broken mark-up")  # all are listed below
    inspection = inspect(read_sources(args, args.task), by=args.by)
    if args.output:
        inspection.save(args.output)
        log.info("wrote %s", args.output)
    if args.report:
        from clwe_spacy.reports.inspection import inspection_report

        inspection_report(inspection, args.report)
    # Printing comes last, because a closed pipe ends the command.
    if args.json:
        print_json(inspection.to_dict())
    else:
        print(inspection)
