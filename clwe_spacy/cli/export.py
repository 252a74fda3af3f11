"""Write one language of a space for other tools.

examples:
  clwe export fr --space space -o fr.vec
  clwe export de --space space --form spacy -o vectors-de     (for spacy train --paths.vectors)
  clwe export de --to fr --space space -o de-fr.tsv           (the induced lexicon)
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.options import add_space
from clwe_spacy.core.errors import log
from clwe_spacy.vectors.export import FORMS, export


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lang", metavar="LANG")
    parser.add_argument("-o", "--output", required=True, metavar="OUT")
    add_space(parser)
    parser.add_argument("--form", choices=FORMS, help="default: lexicon with --to, else vec")
    parser.add_argument("--to", metavar="LANG", help="the lexicon's other language")


def run(args: Namespace) -> None:
    export(args.space, args.lang, args.output, form=args.form or ("lexicon" if args.to else "vec"), to=args.to)
    log.info("wrote %s", args.output)
