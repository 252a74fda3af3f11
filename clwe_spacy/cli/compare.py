"""Agreement between raters or rule sets: Krippendorff's alpha, Cohen's kappa, and the records that differ.

Each source is one rater; a Label Studio export, or a file with several label tiers, holds several.
If one source was labelled by rules and another is a corrections file, each rule's precision is printed too.
A table from `clwe sample` whose wrong labels you have edited is sufficient on its own.
With -o, each record gets the majority's label, and one without a majority is left open for `clwe review`.

examples:
  clwe compare thesis.jsonl timed.jsonl
  clwe compare labelled.jsonl corrections.jsonl
  clwe compare anna/ ben/ chris/ -o majority.jsonl
  clwe compare talk.eaf --label-tier funny-anna --label-tier funny-ben --task funny
"""

import shlex
from argparse import ArgumentParser, Namespace

from clwe_spacy.analysis.comparison import compare
from clwe_spacy.cli.options import add_json, print_json
from clwe_spacy.cli.sources import add_source_arguments, get_read_options, write_output
from clwe_spacy.core.errors import ClweError, log
from clwe_spacy.core.formatting import format_count
from parsers.formats import WRITABLE_FORMATS


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("--task", help="default: every task that two raters have")
    parser.add_argument("--unmarked", metavar="LABEL", help="the label of what a rater left without one")
    parser.add_argument("-o", "--output", metavar="OUT", help="write the records with the majority's labels")
    parser.add_argument("--format", choices=WRITABLE_FORMATS, metavar="F", help="of the output, whatever its extension")
    add_json(parser)


def run(args: Namespace) -> None:
    if args.output == "-" and args.json:
        raise ClweError("standard output takes the records or the JSON, not both. Name a file with -o.")
    results = compare(*args.sources, task=args.task, unmarked=args.unmarked, **get_read_options(args))
    if args.output:  # before printing, because a closed pipe ends the command
        write_output(results.majority(), args)
    if args.json:
        print_json({task: result.to_dict() for task, result in results.items()})
    else:
        (log.info if args.output == "-" else print)("\n\n".join(map(str, results.values())))
    if args.output and (open_count := sum(result.open for result in results.values())):
        phrase = "label[s] [has|have] no majority, and [is|are] left open"
        source = "FILE" if args.output == "-" else shlex.quote(args.output)
        log.info("%s. Decide with: clwe review %s -o review.html", format_count(open_count, phrase), source)
