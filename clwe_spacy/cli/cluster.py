"""Group records by meaning, in any languages. The printed summary is a file for --candidate-labels.

examples:
  clwe cluster export.csv -o clustered.csv --report clusters.html
  clwe cluster export.csv -k 8 --keyword-lang en > labels.toml
"""

import sys
from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.encoders import add_encoder_arguments, get_encoder_options
from clwe_spacy.cli.options import add_seed, select_arguments
from clwe_spacy.cli.sources import (
    add_output_arguments,
    add_source_arguments,
    check_output_is_not_source,
    get_read_options,
    write_output,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_output_arguments(parser, required=False)
    add = parser.add_argument
    add("-k", type=int, metavar="N", help="the number of clusters (default: chosen, up to 40)")
    add("--keyword-lang", metavar="LANG", help="the language of the keywords (default: the texts' most frequent)")
    add("--report", metavar="FILE", help="write an HTML page with a map of the clusters")
    add_seed(parser)
    add_encoder_arguments(parser)


def run(args: Namespace) -> None:
    from clwe_spacy.analysis.clustering import compute_clustering
    from clwe_spacy.reports.cluster_summary import format_clusters

    if args.report:
        from clwe_spacy.reports.page import check_page_name

        check_page_name(args.report)
        check_output_is_not_source(args.report, args)
    options = select_arguments(args, "k", "keyword_lang", "seed") | get_encoder_options(args) | get_read_options(args)
    clustering = compute_clustering(args.sources, **options)
    if args.output:
        write_output(clustering.records, args)
    print(format_clusters(clustering.clusters), file=sys.stderr if args.output == "-" else sys.stdout)
    if args.report:
        from clwe_spacy.reports.clusters import write_cluster_report

        write_cluster_report(clustering, args.report, args.sources)
