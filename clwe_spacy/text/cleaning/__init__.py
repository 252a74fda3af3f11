"""Remove mark-up, invisible characters, quoted replies, greetings and signatures from what a model reads.

Each stage returns edits to the output of the previous stage. No stage needs the text's language, and each begins
with a cheap test that ordinary text fails.
"""

from clwe_spacy.text.cleaning.courtesy import find_courtesy_edits
from clwe_spacy.text.cleaning.edits import apply_edits, apply_edits_to_offsets
from clwe_spacy.text.cleaning.markup import find_entity_edits, find_html_edits, find_invisible_edits, find_markup_edits
from clwe_spacy.text.cleaning.quotes import find_quote_edits

_STAGES = (
    find_entity_edits,  # first, since entities can spell tags, quote prefixes and invisible characters
    find_invisible_edits,
    find_html_edits,
    find_markup_edits,
    find_quote_edits,
    find_courtesy_edits,
)


def clean_text(text: str) -> str:
    """Return the content of `text`. A text that consists only of a quotation, a greeting or thanks keeps it.

    >>> clean_text("Hi team,<br>I don&#39;t have my card yet.<br>Kind regards,<br>Ana Ruiz")
    "I don't have my card yet."
    """
    for find_edits in _STAGES:
        if edits := find_edits(text):
            text = apply_edits(text, edits)
    return text


def clean_text_with_offsets(text: str) -> tuple[str, list[int]]:
    """Return `clean_text(text)` and, for each of its characters, the offset in `text`. Offsets never decrease."""
    offsets = list(range(len(text)))
    for find_edits in _STAGES:
        if edits := find_edits(text):
            text, offsets = apply_edits(text, edits), apply_edits_to_offsets(offsets, edits)
    return text, offsets
