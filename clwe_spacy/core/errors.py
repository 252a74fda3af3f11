"""Exception and warning classes, and the package logger."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

PathLike = str | os.PathLike[str]

log = logging.getLogger("clwe_spacy")


class ClweError(ValueError):
    """Raised for invalid input or an invalid setting. The message gives the location, the cause and the remedy.

    Args:
        message: The cause and the remedy.
        path: The file that has the problem, if any. It is prefixed to the message.
        line: The line number in `path`, if known.

    >>> from clwe_spacy import read
    >>> try:
    ...     list(read("examples/guests/export.csv"))
    ... except ClweError as error:
    ...     print(error)  # doctest: +ELLIPSIS
    examples/guests/export.csv, line 1: there is no column 'text'. The columns are: Ticket, Received, Message. ...
    """

    def __init__(self, message: str, path: PathLike | None = None, line: int | None = None) -> None:
        super().__init__(_prefix_location(message, path, line))


class ClweWarning(UserWarning):
    """Issued when a job completes but its input or result should be checked, for example when rows were skipped.

    >>> import warnings
    >>> from clwe_spacy import train
    >>> with warnings.catch_warnings(record=True, action="always", category=ClweWarning) as caught:
    ...     model = train([{"text": "Great.", "mood": "good"}, {"text": "Awful.", "mood": "bad"}], task="mood")
    >>> print(caught[0].message)
    no texts are held out, so the model's probabilities are not calibrated.
    """


def warn(message: str, path: PathLike | None = None, line: int | None = None) -> None:
    """Issue `message` as a ClweWarning, prefixed with `path` and `line` if they are given."""
    warnings.warn(_prefix_location(message, path, line), ClweWarning, stacklevel=2)


@contextmanager
def suppress_messages() -> Iterator[None]:
    """Disable the logger and ClweWarning within the context, for a pass over input that will be read again."""
    was_disabled, log.disabled = log.disabled, True
    try:
        with warnings.catch_warnings(action="ignore", category=ClweWarning):
            yield
    finally:
        log.disabled = was_disabled


def import_optional(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise ClweError naming the `extra` that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        is_missing = isinstance(error, ModuleNotFoundError) and (error.name or package).partition(".")[0] == package
        reason = str(error).strip().partition("\n")[0]
        detail = "" if is_missing else f", which fails to load ({reason})"
        advice = f"In the clwe-spacy directory, run: pip install '.[{extra}]'"
        raise ClweError(f"this needs the package {package}{detail}. {advice}") from error


def _prefix_location(message: str, path: PathLike | None, line: int | None) -> str:
    if path is None:
        return message
    return f"{path}: {message}" if line is None else f"{path}, line {line}: {message}"
