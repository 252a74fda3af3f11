"""Base class for pipes that process Docs in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spacy.tokens import Doc
from spacy.util import minibatch, raise_error


class BatchedPipe:
    """Implements `pipe` and calls the error handler, which spaCy does only for pipes without a `pipe` method."""

    name: str
    error_handler: Callable[..., Any] = staticmethod(raise_error)

    def process_batch(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError

    def __call__(self, doc: Doc) -> Doc:
        self.process_batch([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        for docs in minibatch(stream, size=batch_size):
            try:
                self.process_batch(docs)
            except Exception as error:
                self.error_handler(self.name, self, docs, error)
            else:
                yield from docs

    def set_error_handler(self, error_handler: Callable[..., Any]) -> None:
        self.error_handler = error_handler

    def get_error_handler(self) -> Callable[..., Any]:
        return self.error_handler
