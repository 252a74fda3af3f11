"""Formatting of counts in messages."""

import re
from collections import Counter
from collections.abc import Sequence


def format_count(count: int, phrase: str) -> str:
    """Return `count` followed by `phrase`, with each `[plural]` or `[singular|plural]` inflected for `count`.

    >>> format_count(1, "record[s] [has|have] no text")
    '1 record has no text'
    """
    return f"{count:,} " + re.sub(r"\[(?:([a-z ]*)\|)?([a-z ]*)]", r"\1" if count == 1 else r"\2", phrase)


def format_list(items: Sequence[str], max_items: int) -> str:
    """Return the first `max_items` of `items` and the number of the others, in the form `a, b and 3 more`."""
    omitted_count = len(items) - max_items
    return ", ".join(items[:max_items]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def format_counter(counts: Counter[str]) -> str:
    """Return `counts` in descending order, in the form `de 1,200, fr 3`."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
