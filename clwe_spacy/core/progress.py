"""Progress bars, shown on a terminal only."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, Self


class _NullProgressBar:
    """A no-op replacement for tqdm, whose import takes a tenth of a short command's run time."""

    def __init__(self, items: Iterable[Any] | None) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return iter(() if self._items is None else self._items)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        return None

    def update(self, count: int = 1) -> None:
        return None


def track_progress(items: Iterable[Any] | None, description: str, **tqdm_options: Any) -> Any:
    """Return a tqdm progress bar over `items` if standard error is a terminal, and a no-op one otherwise."""
    if sys.stderr is None or not sys.stderr.isatty():
        return _NullProgressBar(items)
    from tqdm import tqdm

    return tqdm(items, desc=description, leave=False, **tqdm_options)
