"""Count positive, negative and neutral opinions by aspect, and by product or any other column.

Without --lexicon, the records' own labels or predictions are counted.

examples:
  clwe summarise fr=avis.csv --lexicon fr.tsv --aspects en=aspects.csv --by produit -o counts.csv
  clwe summarise fr=avis.csv --lexicon fr.tsv --pipeline fr_core_news_md --report summary.html
  clwe summarise posts.csv --aspect Canon --aspect Nikon --aspect Sony --comparisons
  clwe summarise annotated.jsonl --by title
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from clwe_spacy.cli.lexicon import add_scoring_arguments, get_scoring_options, read_lexicon_files
from clwe_spacy.cli.options import add_space, select_arguments
from clwe_spacy.cli.sources import add_source_arguments, check_output_is_not_source, get_read_options
from clwe_spacy.core.errors import ClweError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--lexicon", action="append", metavar="[LANG=]FILE", help="the opinion words; may be repeated")
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    add_exclusive("--aspects", metavar="[LANG=]FILE", help="a list of terms, or a table of term and aspect")
    add_exclusive("--aspect", action="append", metavar="TERM", help="one term; may be repeated")
    add_exclusive("--pipeline", metavar="NAME", help="a spaCy pipeline with a tagger; the top nouns become the aspects")
    add("--aspects-lang", metavar="LANG", help="the terms' language; they are translated into that of the texts")
    add("--save-aspects", metavar="TERMS.csv", help="write the terms that were counted, to edit for --aspects")
    add("--comparisons", action="store_true", help="count the texts that prefer one aspect to another")
    add("--top", type=int, default=20, metavar="N", help="how many nouns to keep (default: 20)")
    add("--by", metavar="COLUMN", help="count for each value of this column")
    add("-o", "--output", metavar="TABLE.csv", help="also write the table, with example sentences")
    add("--report", metavar="FILE.html", help="also write a page with charts and example sentences")
    add_scoring_arguments(parser)
    add_space(parser)
    add_source_arguments(parser)


def run(args: Namespace) -> None:
    from clwe_spacy.lexicons.summarising import summarise
    from parsers.word_lists import check_word_list_path

    for path in filter(None, (args.output, args.save_aspects)):
        check_word_list_path(path, ())
        check_output_is_not_source(path, args)
    if args.output and args.save_aspects and Path(args.output).resolve() == Path(args.save_aspects).resolve():
        raise ClweError("--output and --save-aspects must be different files.", args.output)
    if args.report:
        from clwe_spacy.reports.page import check_page_name

        check_page_name(args.report)
    summary = summarise(
        args.sources,
        read_lexicon_files(args.lexicon, args),
        aspects=args.aspects or args.aspect,
        nlp=args.pipeline,
        **select_arguments(args, "aspects_lang", "comparisons", "by", "top", "space"),
        **get_scoring_options(args),
        **get_read_options(args),
    )
    if args.output:
        summary.save(args.output)
    if args.save_aspects:
        summary.save_aspects(args.save_aspects)
    if args.report:
        from clwe_spacy.reports.summary import summary_report

        summary_report(summary, args.report)
    print(summary)
