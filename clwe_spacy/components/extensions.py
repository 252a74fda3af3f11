"""The `._.` attributes. Their values are stored by `doc_annotations`."""

from functools import partial
from typing import Any

from spacy.tokens import Doc, Span, Token

from clwe_spacy.components.doc_text import get_language, get_text, get_words, set_language
from clwe_spacy.core.errors import ClweError
from clwe_spacy.doc_annotations import (
    Annotations,
    get_doc_language,
    read_annotations,
    read_predictions,
    write_annotation,
    write_prediction,
)
from clwe_spacy.encoders.lookup import WordLookup, get_shared_lookup
from clwe_spacy.records.record import BUILT_IN_LABELS, Label
from clwe_spacy.vectors.space import OPEN_SPACES, Space, get_shared_space, is_bundled_identity
from clwe_spacy.vectors.table import Matrix

_LOOKUP_KEY = "clwe"  # in `vocab.cfg`; keeps the space open for the lifetime of the Vocab
_BUNDLED_SPACE_NAME = "bundled"  # stored instead of the long identity

TextLike = Doc | Span | Token


def _get_space_name(lookup: WordLookup) -> str:
    return _BUNDLED_SPACE_NAME if lookup.is_bundled else lookup.space.identity


def record_space(doc: Doc, annotations: Annotations, lookup: WordLookup) -> None:
    """Store the space of the aligned vectors of `doc` in `annotations`."""
    annotations["space"] = _get_space_name(lookup)
    doc.vocab.cfg[_LOOKUP_KEY] = lookup


def _get_lookup(doc: Doc) -> WordLookup:
    cached_lookup, identity = doc.vocab.cfg.get(_LOOKUP_KEY), read_annotations(doc).get("space")
    if cached_lookup is not None and identity in (None, _get_space_name(cached_lookup)):
        return cached_lookup
    if identity is None:
        raise ClweError('this Doc has no aligned vectors. Add the pipe first: nlp.add_pipe("clwe_vectors").')
    space = _find_open_space(identity)
    if space is None:
        raise ClweError("this Doc was made with a space that is not open. Load the pipeline that made it.")
    lookup = get_shared_lookup(space)
    doc.vocab.cfg.setdefault(_LOOKUP_KEY, lookup)
    return lookup


def _find_open_space(identity: str) -> Space | None:
    """Return an open space with all tables of `identity`. It may have gained languages since the Doc was stored."""
    if identity == _BUNDLED_SPACE_NAME or is_bundled_identity(identity):
        return OPEN_SPACES.get(identity) or get_shared_space(None)
    tables = set(identity.split("+"))
    return next((space for space in OPEN_SPACES.values() if tables <= set(space.identity.split("+"))), None)


def _get_doc(text: TextLike) -> Doc:
    return text if isinstance(text, Doc) else text.doc


def compute_aligned_vector(text: TextLike) -> Matrix:
    """Return the weighted mean of the word vectors of `text`, with length 1, or zero if no word is known."""
    if isinstance(text, Doc):
        words = get_words(text)
    else:
        words = [text.text] if isinstance(text, Token) else [token.text for token in text]
    return _get_lookup(_get_doc(text)).compute_mean_of_words(words, get_language(_get_doc(text)))


def similarity(first: TextLike, second: TextLike) -> float:
    """Compare two texts by their aligned vectors.

    Args:
        first: A Doc, Span or Token from a pipeline with one of this package's vector or classifier pipes.
        second: Another, in any language of the same space.

    Returns:
        The cosine similarity, or 0 if either has no known word.

    >>> import spacy
    >>> nlp = spacy.blank("xx")
    >>> _ = nlp.add_pipe("clwe_vectors")
    >>> similarity(nlp("Der Hund schläft im Garten."), nlp("The dog sleeps in the garden.")) > 0.5
    True
    """
    if len({_get_lookup(_get_doc(text)).space.fingerprint for text in (first, second)}) > 1:
        raise ClweError("first and second come from spaces with different pivots. Give both pipelines the same space.")
    return float(compute_aligned_vector(first) @ compute_aligned_vector(second))


def _compute_coverage(doc: Doc) -> float | None:
    if "space" not in read_annotations(doc):
        return None
    return float(_get_lookup(doc).encode([get_text(doc)], [get_language(doc)]).coverage[0])


class _PredictionDict(dict[str, Label | None]):
    """`doc._.predicted`. A missing task gives None, and changes are written to the Doc."""

    def __init__(self, doc: Doc) -> None:
        super().__init__(read_predictions(doc))
        self._doc = doc

    def __missing__(self, task: str) -> None:
        return None

    def __setitem__(self, task: str, label: Label | None) -> None:
        super().__setitem__(task, label)
        write_prediction(self._doc, task, label)

    def __delitem__(self, task: str) -> None:
        super().__delitem__(task)
        _set_predicted(self._doc, self)

    def update(self, *labels: Any, **keyword_labels: Label | None) -> None:
        super().update(*labels, **keyword_labels)
        _set_predicted(self._doc, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _set_predicted(doc: Doc, labels: dict[str, Label | None]) -> None:
    write_annotation(doc, "predicted", dict(labels))


def _get_label(task: str, doc: Doc) -> Label | None:
    return read_predictions(doc).get(task)


def _set_label(task: str, doc: Doc, label: Label | None) -> None:
    write_prediction(doc, task, label)


def register_extensions(task: str | None = None) -> None:
    """Register the attributes. A user's attribute with a generic name is replaced only by the pipe for `task`."""
    for container_class in (Doc, Span, Token):
        container_class.set_extension("aligned_vector", getter=compute_aligned_vector, force=True)
    Doc.set_extension("predicted", getter=_PredictionDict, setter=_set_predicted, force=True)
    optional_extensions: dict[str, dict[str, Any]] = {
        "coverage": {"getter": _compute_coverage},
        "context": {"default": None},
        "language": {"getter": get_doc_language, "setter": set_language},
        **{
            name: {"getter": partial(_get_label, name), "setter": partial(_set_label, name)} for name in BUILT_IN_LABELS
        },
    }
    for name, accessors in optional_extensions.items():
        if not Doc.has_extension(name) or (name == task and task in BUILT_IN_LABELS):
            Doc.set_extension(name, force=True, **accessors)
