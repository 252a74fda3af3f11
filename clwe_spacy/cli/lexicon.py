"""Make a sentiment lexicon, or measure one. `clwe label --lexicon` and `clwe summarise` use it.

examples:
  clwe lexicon carry AFINN-en-165.txt --from en --to fr,de -o lexicon.tsv
  clwe lexicon grow --lang de --positive gut,toll,schön --negative schlecht,langweilig -o de.tsv
  clwe lexicon induce fr=avis.txt --positive excellent,superbe --negative mauvais,nul -o fr.tsv
  clwe lexicon evaluate cls-acl10-unprocessed --lang fr --split test --lexicon fr.tsv
"""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from typing import Any

from clwe_spacy.cli.evaluate import print_evaluations
from clwe_spacy.cli.options import add_encoding, add_json, add_space, parse_key_value_pairs
from clwe_spacy.cli.sources import add_source_arguments, check_output_is_not_source, get_read_options
from clwe_spacy.core.errors import ClweError
from clwe_spacy.corpus.sources import get_source_paths
from parsers.options import split_names
from parsers.word_lists import check_word_list_path

_ACTIONS = {
    "carry": "translate a lexicon through a space",
    "grow": "grow a lexicon from a few seed words, through a space",
    "induce": "find the words of a corpus that go with seed words, or with labels",
    "evaluate": "score a lexicon against labelled texts, or against the targets of SemEval files",
}


def add_lexicon_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--neutral-point", type=float, metavar="SCORE", help="the neutral score of a lexicon with none below 0")
    add("--shifters", metavar="FILE.toml", help="custom negators, intensifiers and contrast words")


def read_lexicon_files(files: list[str] | None, args: Namespace) -> Any:
    from clwe_spacy.lexicons import read_lexicon

    return files and read_lexicon(files, neutral_point=args.neutral_point)


def add_scoring_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", default="sentiment", help="the labels that are positive or negative (default: sentiment)")
    add("--set", action="append", metavar="NAME=VALUE", help="change a weight, such as negation=false")
    add_lexicon_arguments(parser)


def get_scoring_options(args: Namespace) -> dict[str, Any]:
    return {"task": args.task, "shifters": args.shifters, "settings": parse_key_value_pairs(args.set, "NAME=VALUE")}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    examples = dict(zip(_ACTIONS, str(__doc__).splitlines()[3:], strict=False))
    carry, grow, induce, evaluate = (
        actions.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}.\n\nexample:\n{examples[name]}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        for name, summary in _ACTIONS.items()
    )
    carry.add_argument("lexicon", nargs="+", metavar="LEXICON", help="word and score on each line, or a table")
    carry.add_argument("--from", dest="source", metavar="LANG", help="its language, if it states none")
    carry.add_argument("--to", dest="target", required=True, metavar="LANG", help="one, or several: fr,de")
    for action_parser in (grow, induce):
        for polarity in ("positive", "negative"):
            action_parser.add_argument(
                f"--{polarity}", action="append", default=[], metavar="A,B", help=f"{polarity} seeds"
            )
        action_parser.add_argument("--seeds", action="append", metavar="FILE", help="or a lexicon of seeds")
    grow.add_argument("--lang", help="the seeds' language")
    grow.add_argument("--size", type=int, default=1000, metavar="N", help="words to add (default: 1000)")
    induce.add_argument("--task", help="or labels that are positive and negative")
    induce.add_argument("--min-count", type=int, default=5, metavar="N", help="minimum texts per word (default: 5)")
    induce.add_argument("--phrases", action="store_true", help="score pairs of words too")
    for action_parser in (carry, grow, induce):
        action_parser.add_argument("-o", "--output", required=True, metavar="OUT.tsv", help="the lexicon to write")
        add_lexicon_arguments(action_parser)
    evaluate.add_argument("--lexicon", action="append", required=True, metavar="[LANG=]FILE")
    add_scoring_arguments(evaluate)
    add_json(evaluate)
    for action_parser in (carry, grow):
        add_space(action_parser)
        add_encoding(action_parser)
    for action_parser in (induce, evaluate):
        add_source_arguments(action_parser)


def _read_seeds(args: Namespace) -> Any:
    positive, negative = split_names(args.positive), split_names(args.negative)
    if conflicts := set(positive) & set(negative):
        raise ClweError(f"{', '.join(sorted(conflicts))} is in both --positive and --negative.")
    words = dict.fromkeys(positive, 1.0) | dict.fromkeys(negative, -1.0)
    if bool(words) == bool(args.seeds) and (words or args.action == "grow"):
        raise ClweError("pass the seeds either with --positive and --negative, or with --seeds FILE.")
    return words or read_lexicon_files(args.seeds, args)


def _run_evaluation(args: Namespace) -> None:
    from clwe_spacy.lexicons.evaluation import run_lexicon_evaluations

    options = get_scoring_options(args) | get_read_options(args)
    print_evaluations(
        run_lexicon_evaluations(args.sources, read_lexicon_files(args.lexicon, args), **options), as_json=args.json
    )


def run(args: Namespace) -> None:
    import clwe_spacy

    if args.action == "evaluate":
        _run_evaluation(args)
        return
    lexicons = args.lexicon if args.action == "carry" else args.seeds
    check_word_list_path(args.output, get_source_paths(lexicons) + get_source_paths(args.shifters))
    if args.action == "carry":
        options = {"source": args.source, "target": args.target, "space": args.space}
        lexicon = clwe_spacy.carry_lexicon(read_lexicon_files(args.lexicon, args), shifters=args.shifters, **options)
    elif args.action == "grow":
        options = {"lang": args.lang, "size": args.size, "space": args.space}
        lexicon = clwe_spacy.grow_lexicon(_read_seeds(args), shifters=args.shifters, **options)
    else:
        check_output_is_not_source(args.output, args)
        options = {"task": args.task, "min_count": args.min_count, "phrases": args.phrases} | get_read_options(args)
        lexicon = clwe_spacy.induce_lexicon(args.sources, _read_seeds(args), shifters=args.shifters, **options)
    lexicon.save(args.output)
