"""Train a model that works in every language of its space.

examples:
  clwe train de=bewertungen.csv --task urteil -o model
  clwe train export.csv --task team --candidate-labels billing,delivery -o model
  clwe train cls-acl10-unprocessed --lang de --task sentiment --adapt fr=avis.txt -o model
"""

from argparse import ArgumentParser, Namespace

from clwe_spacy.classification.models.architectures import ARCHITECTURES
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.cli.candidate_labels import add_candidate_labels
from clwe_spacy.cli.options import add_fitting, add_space, parse_key_value_pairs, select_arguments
from clwe_spacy.cli.sources import add_source_arguments, get_read_options
from clwe_spacy.core.errors import log
from clwe_spacy.encoders.dialogue import CONTEXT_MODES


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", required=True, metavar="T", help="the task name, or a table's label column")
    add("-o", "--output", required=True, metavar="MODEL", help="the output directory")
    add_candidate_labels(parser, "also learn from these names and from unlabelled texts")
    add("--numeric", action="store_true", help="predict a number, such as stars")
    add(
        "--encoder",
        default="aligned",
        metavar="E",
        help="aligned (default), or sentence: adds a frozen sentence encoder",
    )
    add_space(parser)
    names = ["auto", *ARCHITECTURES]
    add("--architecture", choices=names, default="auto", metavar="A", help=", ".join(names))
    add(
        "--transformer",
        metavar="NAME",
        help="a Hugging Face name or directory: the sentence encoder, or the one to fine-tune",
    )
    add("--adapt", action="append", metavar="SOURCE", help="unlabelled text in the target language; may be repeated")
    add("--adapt-split", metavar="SPLIT", help="read only this split of it: train, test, unlabeled")
    add("--adapt-text-column", metavar="NAME", help="its text column (default: text)")
    add("--translator", metavar="NAME", help="a Hugging Face translation model: also train on its translations")
    add("--translate-to", default=(), metavar="LANGS", help="the languages to translate into, such as de,fr")
    add("--context", choices=CONTEXT_MODES, default="words", help="the dialogue context of an utterance")
    add("--target-precision", type=float, metavar="P", help="abstain as needed for this precision, such as 0.95")
    help_text = "with --encoder sentence: run it on only this fraction of the texts, the least certain; such as 0.33"
    add("--cascade-fraction", type=float, metavar="F", help=help_text)
    add_fitting(parser, TrainSettings)
    add_source_arguments(parser, count="*")


def run(args: Namespace) -> None:
    from clwe_spacy.classification.training.train import train
    from clwe_spacy.corpus.sources import read

    columns = {"text": args.adapt_text_column} if args.adapt_text_column else {}
    model = train(
        args.sources or None,
        args.output,
        adapt=args.adapt and read(args.adapt, split=args.adapt_split, columns=columns),
        settings=parse_key_value_pairs(args.set, "NAME=VALUE"),
        **select_arguments(args, "task", "numeric", "encoder", "space", "architecture", "transformer", "context"),
        **select_arguments(args, "candidate_labels", "translator", "translate_to", "seed", "device"),
        **select_arguments(args, "target_precision", "cascade_fraction"),
        **get_read_options(args),
    )
    log.info("wrote %s to %s", model, args.output)
