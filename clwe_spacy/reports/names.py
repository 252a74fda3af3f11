"""Truncation of label, file and product names for plots, keeping distinct names distinct."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate, takewhile
from os.path import commonprefix
from unicodedata import combining, east_asian_width


def compute_display_width(text: str) -> int:
    """Return the width of `text` in Latin characters. A CJK character or an emoji counts as two."""
    return len(text) if text.isascii() else sum(map(_get_character_width, text))


def shorten_names(names: Iterable[str], max_width: int = 28) -> list[str]:
    """Return each of `names` as one line of at most `max_width` characters. Distinct names stay distinct.

    >>> shorten_names(["Kettle with a glass lid, 1.5 l", "Kettle with a glass lid, 1.7 l", "Toaster"], 20)
    ['Kettle wi…1.5 l', 'Kettle wi…1.7 l', 'Toaster']
    """
    names = list(names)
    lines = {name: " ".join(name.split()) for name in names}
    names_by_prefix = defaultdict(list)
    for name, line in lines.items():
        names_by_prefix[_truncate_end(line, max_width)].append(name)
    short_names = {}
    for prefix, group in names_by_prefix.items():
        common_prefix = commonprefix([lines[name] for name in group])
        for name in group:
            short_names[name] = prefix if len(group) == 1 else _truncate_middle(lines[name], common_prefix, max_width)
    total_counts, running_counts = Counter(short_names.values()), Counter[str]()
    for name, short_name in short_names.items():
        if total_counts[short_name] > 1:
            running_counts[short_name] += 1
            suffix = f" ({running_counts[short_name]})"
            short_names[name] = _truncate_end(short_name, max_width - len(suffix)) + suffix
    return [short_names[name] for name in names]


def format_subset_caption(caption: str, count: int, total: int, selection: str = "largest") -> str:
    """Return `caption`, with a note such as "(the 30 largest of 45)" if `count` is less than `total`."""
    return caption if count >= total else f"{caption} (the {count:,} {selection} of {total:,})"


def _get_character_width(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1


def _truncate_end(text: str, max_width: int) -> str:
    if compute_display_width(text) <= max_width:
        return text
    prefix_widths = takewhile(lambda width: width < max_width, accumulate(map(_get_character_width, text)))
    return text[: sum(1 for _ in prefix_widths)].rstrip() + "…"


def _truncate_middle(text: str, common_prefix: str, max_width: int) -> str:
    """Keep the start of `text`, and the word in which it first differs from `common_prefix`."""
    if compute_display_width(text) <= max_width:
        return text
    head = _truncate_end(text, max_width // 2)
    word_start = max(common_prefix.rfind(" "), common_prefix.rfind("/")) + 1
    tail_start = max(word_start, len(common_prefix) - max_width // 8)  # in a long word, skip to the difference
    return head + _truncate_end(text[tail_start:], max_width - compute_display_width(head))
