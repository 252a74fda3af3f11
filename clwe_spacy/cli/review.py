"""Write one self-contained page for checking labels. It saves what `clwe label --corrections` takes.

examples:
  clwe review labelled.jsonl -o page.html
  clwe review DUEL/de --rules timed --corrections corrections.jsonl -o page.html
  clwe review fr=reviews.csv --task urgency --labels low,high -o page.html
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.label import add_rule_arguments, build_label_options
from clwe_spacy.cli.sources import add_source_arguments, get_read_options
from clwe_spacy.reviewing.page import review
from parsers.options import split_names


def add_choice_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--labels", default="", metavar="A,B", help="the choices, in the order of their keys")
    parser.add_argument("--several", "--multi-label", action="store_true", help="a text may get more than one label")


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="PAGE.html")
    parser.add_argument("--task", help="show this task alone; also names a table's label column")
    add_choice_arguments(parser)
    add_rule_arguments(parser)


def run(args: Namespace) -> None:
    choices = {"task": args.task, "labels": split_names(args.labels), "several": args.several}
    options = build_label_options(args) | get_read_options(args)
    review(args.sources, args.output, arguments=_format_label_arguments(args), **choices, **options)


def _format_label_arguments(args: Namespace) -> list[str]:
    """Return the command-line arguments of `args` that `clwe label` also takes."""
    parser = ArgumentParser(add_help=False)
    add_source_arguments(parser)
    add_rule_arguments(parser)
    arguments = list(args.sources)
    for action in parser._actions:
        value = getattr(args, action.dest)
        if not action.option_strings or action.dest == "corrections" or value == action.default:
            continue
        option = action.option_strings[0]
        if action.nargs == 0:
            arguments.append(option)
            continue
        for text in map(str, value if isinstance(value, list) else [value]):
            arguments += [f"{option}={text}"] if text.startswith("-") else [option, text]
    return arguments
