"""Classify records, each in its stated or detected language. An interrupted run resumes from its checkpoints.

examples:
  clwe annotate export.csv -o labelled.csv
  clwe annotate export.csv --task team --candidate-labels billing,delivery -o labelled.csv
  clwe annotate reviews.jsonl --model model --scheduler tcp://127.0.0.1:8786 -o labelled.parquet
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.cli.candidate_labels import add_annotation_arguments, get_models
from clwe_spacy.cli.options import add_models, select_arguments
from clwe_spacy.cli.sources import add_output_arguments, add_source_arguments, read_sources, report_written


def add_arguments(parser: ArgumentParser) -> None:
    add_output_arguments(parser)
    add_models(parser)
    add_annotation_arguments(parser)
    parser.add_argument("--top-k", type=int, metavar="K", help="write the scores of only the K likeliest labels")
    parser.add_argument("--workers", type=int, metavar="N", help="local processes (default: all cores)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add_source_arguments(parser)


def run(args: Namespace) -> None:
    records = read_sources(args)
    from clwe_spacy.inference.annotation import annotate_to

    options = select_arguments(args, "format", "space", "labels", "min_confidence", "workers", "scheduler", "device")
    count = annotate_to(records, args.output, get_models(args), top_k=args.top_k, **options)
    report_written(count, args)
