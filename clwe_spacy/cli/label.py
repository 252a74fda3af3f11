"""Label records by rule. Manual labels and corrections are never replaced.

examples:
  clwe label DUEL/de -o de.jsonl
  clwe label de.jsonl --rules timed --set max_gap=1.5 --corrections fixes.jsonl -o timed.csv
  clwe label fr=talk.TextGrid --speaker-tier Marie --speaker-tier Tom -o out.TextGrid
  clwe label en=talk.eaf --rules elicited -o labelled.eaf
  clwe label fr=avis.txt --lexicon lexique.tsv -o labelled.csv
  clwe label shop.csv --rules stars --set column=Note --set 'scale=[0, 10]' -o labelled.csv
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, get_read_options, write_output
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.labelling import label
from labelling_rules.catalogue import RULE_SETS
from parsers.toml import parse_toml


def add_rule_arguments(parser: ArgumentParser) -> None:
    """Add the options that select and configure the rules."""
    add = parser.add_argument
    add("--rules", metavar="NAME", help=f"{', '.join(RULE_SETS)}, or a TOML file (default: thesis)")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="change a parameter of the rules")
    add("--lexicon", action="append", metavar="[LANG=]FILE", help="label by this sentiment lexicon")
    add("--neutral-point", type=float, metavar="SCORE", help="of a lexicon with no score below 0, such as 0.5")
    add("--corrections", action="append", metavar="FILE", help="id, task, label, text; or edited tiers")


def build_label_options(args: Namespace, default: str | None = None) -> dict[str, Any]:
    """Return the arguments of `label` for the rule options in `args`. `default` names the rule set if they do not."""
    parameters = {}
    for assignment in args.set:
        name, _, value = assignment.partition("=")
        try:
            parameters[name.replace("-", "_")] = parse_toml(f"value = {value}")["value"]
        except ClweError:
            parameters[name.replace("-", "_")] = value
    if args.lexicon:
        parameters["lexicon"] = args.lexicon
    if args.neutral_point is not None:
        parameters["neutral_point"] = args.neutral_point
    rules = args.rules or ("lexicon" if args.lexicon else default)
    return {"rules": rules, "parameters": parameters, "corrections": args.corrections}


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser)
    add_rule_arguments(parser)
    parser.add_argument("--task", help="the name of the labels (default: the rules' own, such as humour)")


def run(args: Namespace) -> None:
    options = build_label_options(args, "thesis") | get_read_options(args)
    write_output(label(args.sources, task=args.task, **options), args)
