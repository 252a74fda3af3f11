"""Map word vectors of several languages into one space. The first language is the pivot.

VECTORS is a .vec, GloVe, word2vec or fastText file, or a spaCy pipeline's name or directory.

examples:
  clwe align de=de_core_news_md fr=fr_core_news_md -o space
  clwe align de=wiki.de.vec fr=wiki.fr.vec --words 200000 --dictionary de-fr.txt -o space
  clwe align et=cc.et.300.vec.gz --words 200000 --extend bundled -o space
  clwe align --parallel en=text.en cy=text.cy --extend bundled -o space     (without word vectors)
  clwe align --words-from et=estonian.txt --extend bundled -o space        (without parallel text too)
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.alignment.settings import DEFAULT_TEACHER, METHODS, AlignSettings
from clwe_spacy.cli.options import (
    add_encoding,
    add_fitting,
    parse_key_value_pairs,
    parse_optional_pairs,
    select_arguments,
)
from clwe_spacy.core.errors import ClweError, log


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "methods:\n" + "\n".join(f"  {name:15}{summary}" for name, summary in METHODS.items())
    add = parser.add_argument
    add("vectors", nargs="*", metavar="LANG=VECTORS")
    add("-o", "--output", required=True, metavar="SPACE", help="the directory to write")
    add("--method", choices=METHODS, default="auto", metavar="M", help="see below (default: auto)")
    add(
        "--dictionary",
        action="append",
        metavar="[de-fr=]FILE",
        help="seed pairs; by default the pivot's words come first",
    )
    add(
        "--parallel",
        nargs="+",
        metavar="[LANG=]FILE",
        help="line-aligned sentences, for seeds or for a language without vectors",
    )
    add("--words-from", nargs="+", action="extend", metavar="LANG=FILE", help="plain text or a word list to build from")
    add("--teacher", default=DEFAULT_TEACHER, metavar="MODEL", help="the sentence encoder for --words-from")
    add("--extend", metavar="SPACE", help="add to this space, or to `bundled`; its tables do not change")
    add("--words", type=int, metavar="N", help="keep only the first N words per language")
    add("--rows", type=int, metavar="N", help="keep N vectors per language; further words share the nearest")
    add("--quantise", action="store_true", help="store one byte per value")
    add("--lenient", action="store_true", help="skip and report malformed lines of vector files")
    add("--report", metavar="FILE.html", help="write the verdict, sample translations and plots")
    add_encoding(parser)
    add_fitting(parser, AlignSettings)


def run(args: Namespace) -> None:
    vectors = parse_key_value_pairs(args.vectors, "LANG=VECTORS, such as de=cc.de.300.vec")
    dictionary = parse_optional_pairs(args.dictionary, "de-fr=FILE")
    if isinstance(dictionary, list) and len(dictionary) > 1:
        raise ClweError("name the languages of each dictionary, as in --dictionary de-fr=FILE.")
    if args.report:
        from clwe_spacy.reports.page import check_page_name

        check_page_name(args.report)
    from clwe_spacy.alignment.build import align

    space = align(
        vectors,
        args.output,
        dictionary=dictionary[0] if isinstance(dictionary, list) else dictionary,  # type: ignore[arg-type]
        parallel=parse_optional_pairs(args.parallel, "LANG=FILE"),
        words_from=parse_key_value_pairs(args.words_from, "LANG=FILE, such as et=estonian.txt"),
        settings=parse_key_value_pairs(args.set, "NAME=VALUE"),
        **select_arguments(
            args, "method", "teacher", "extend", "words", "rows", "quantise", "lenient", "seed", "device"
        ),
    )
    log.info("wrote %s to %s", space, args.output)
    if args.report:
        from clwe_spacy.reports.alignment import alignment_report

        alignment_report(space, args.report, original=vectors)
