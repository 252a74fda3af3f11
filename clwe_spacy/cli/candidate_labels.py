"""The `--candidate-labels` argument."""

from argparse import ArgumentParser, Namespace
from typing import Any

from clwe_spacy.core.errors import ClweError


def add_candidate_labels(parser: ArgumentParser, purpose: str) -> None:
    """Add `--candidate-labels`. Its help text starts with `purpose`."""
    help_text = f'{purpose}; or a .toml file of label = "description"'
    parser.add_argument("--candidate-labels", metavar="A,B,C", help=help_text)


def add_annotation_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `get_models`, apart from those of `add_models`."""
    add_candidate_labels(parser, "classify by these names, with no trained model")
    parser.add_argument("--task", metavar="T", help="the task name for --candidate-labels (default: label)")


def get_models(args: Namespace) -> list[Any] | None:
    """Return the models of `--model`, followed by one for `--candidate-labels` if that is given."""
    if args.candidate_labels is None:
        if args.task:
            raise ClweError(f"--task {args.task} requires --candidate-labels. To select a model, use --model.")
        return args.model
    from clwe_spacy.classification.models.model import Model

    return [*(args.model or ()), Model.from_labels(args.candidate_labels, task=args.task or "label", space=args.space)]
