"""Find the records nearest in meaning to a text or to a record, in any language.

examples:
  clwe search 'my parcel is late' inbox.csv
  clwe search 'my parcel is late' inbox.csv -k 100 -o late.csv
  clwe search --by-id m07 inbox.csv
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.analysis.search import search
from clwe_spacy.cli.encoders import add_encoder_arguments, get_encoder_options
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, get_read_options, write_output

_MAX_PRINTED_CHARACTERS = 200  # per text; -o writes the full text


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("query", metavar="QUERY", help="a few words, or a whole text")
    add_source_arguments(parser)
    add_output_arguments(parser, required=False)
    add("-k", type=int, default=10, help="how many records (default: 10); without -o, they are printed")
    add("--by-id", action="store_true", help="QUERY is the id of a record: find others like it")
    add("--query-lang", metavar="LANG", help="the language of QUERY (default: detected)")
    add_encoder_arguments(parser)


def run(args: Namespace) -> None:
    options = {"by_id": args.by_id, "query_lang": args.query_lang}
    matches = search(args.query, args.sources, args.k, **options, **get_encoder_options(args), **get_read_options(args))
    if args.output:
        write_output(matches, args)
        return
    for record in matches:
        text = "".join(char if char.isprintable() else " " for char in record.text[:_MAX_PRINTED_CHARACTERS])
        ellipsis = "…" * (len(record.text) > _MAX_PRINTED_CHARACTERS)
        print(f"{record.meta['similarity']:5.2f}  {record.lang or '':3} {record.id}  {text}{ellipsis}")
