"""Score models against labelled records, with a baseline, intervals, and precision against coverage.

Two models of the same task are compared on the same texts, with a paired interval.

examples:
  clwe evaluate cls-acl10-unprocessed --lang fr --split test
  clwe evaluate avis.csv --model model --report report.html
  clwe evaluate avis.csv --model old-model --model new-model
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from clwe_spacy.cli.options import add_json, add_models, print_json, select_arguments
from clwe_spacy.cli.sources import add_source_arguments, check_output_is_not_source, get_read_options

if TYPE_CHECKING:
    from clwe_spacy.classification.evaluation.result import Evaluation


def add_arguments(parser: ArgumentParser) -> None:
    _add_evaluation_arguments(parser)
    add_source_arguments(parser)


def _add_evaluation_arguments(parser: ArgumentParser) -> None:
    add_models(parser)
    add_json(parser)
    parser.add_argument("--report", metavar="FILE.html", help="write a page with findings, plots and mistakes")


def _get_source_arguments(args: Namespace) -> list[str]:
    """Return the command-line arguments that select the data, or none if the data cannot be read again."""
    parser = ArgumentParser(add_help=False)
    _add_evaluation_arguments(parser)
    return [] if "-" in args.sources else parser.parse_known_args(args.command_arguments)[1]


def print_evaluations(evaluations: Sequence[Evaluation], *, as_json: bool) -> None:
    from clwe_spacy.classification.evaluation.summary import format_summary

    if as_json:
        print_json({evaluation.name: evaluation.scores for evaluation in evaluations})
    else:
        print("\n\n".join(map(format_summary, evaluations)))


def run(args: Namespace) -> None:
    from clwe_spacy.classification.evaluation.evaluator import evaluate_models

    if args.report:
        from clwe_spacy.reports.evaluation import write_evaluation_report
        from clwe_spacy.reports.page import check_page_name

        check_page_name(args.report)
        check_output_is_not_source(args.report, args)
    model_options = select_arguments(args, "model", "space", "device", "labels", "min_confidence")
    evaluations = evaluate_models(args.sources, **model_options, **get_read_options(args))
    if args.report:
        model_arguments = ["--space", args.space] if args.space else []
        model_arguments += ["--labels", ",".join(args.labels)] if args.labels else []
        write_evaluation_report(evaluations, args.report, _get_source_arguments(args), model_arguments)
    # Printing comes last, because a closed pipe ends the command.
    print_evaluations(evaluations, as_json=args.json)
