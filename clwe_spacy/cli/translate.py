"""Print each word's translations as word<TAB>translation<TAB>score, best first by CSLS.

With no WORD, words are read from standard input, one per line.

example:
  clwe translate Katze langweilig --from de --to fr -k 3
"""

import sys
from argparse import ArgumentParser, Namespace
from itertools import batched

from clwe_spacy.cli.options import add_direction
from clwe_spacy.core.errors import ClweError, log

_BATCH_WORDS = 10_000  # searched at once; input from a terminal is translated word by word


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD")
    add_direction(parser)
    parser.add_argument("-k", type=int, default=1, metavar="N", help="translations per word (default: 1)")
    parser.add_argument("--subwords", metavar="FILE.bin", help="the source's fastText model, for unknown words")


def run(args: Namespace) -> None:
    from clwe_spacy.vectors.space import Space

    space = Space(args.space, subwords={args.source: args.subwords} if args.subwords else None)
    space.translate([], args.source, args.target, k=args.k)  # checks the arguments before waiting for input
    words = iter(args.words or filter(None, (line.strip(" \t\r\n\ufeff") for line in sys.stdin)))
    try:
        for batch in batched(words, 1 if not args.words and sys.stdin.isatty() else _BATCH_WORDS, strict=False):
            translations = space.translate(batch, args.source, args.target, k=args.k)
            for word in batch:
                if not translations[word]:
                    log.warning("unknown %s word: %s", args.source, word)
                for translation, score in translations[word]:
                    print(f"{word}\t{translation}\t{score:.4f}")
    except UnicodeError as error:
        raise ClweError(f"standard input and output must be UTF-8 ({error}).") from error
