"""The encoder interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.lookup import WordLookup, build_wordless_batch, get_shared_lookup
from clwe_spacy.records.dialogue_context import Context
from clwe_spacy.text.cleaning import clean_text
from clwe_spacy.vectors.space import Space

ADD_LANGUAGE_ADVICE = "Add one with `clwe align LANG=VECTORS --extend SPACE`, or train with --encoder sentence."

type Contexts = Sequence[Context | None] | None


@dataclass
class EncoderSpec:
    """The encoder section of a model's manifest."""

    name: str = "aligned"
    context: str = "none"  # one of CONTEXT_MODES
    bare: bool = False  # lower-case the text and drop its punctuation
    source: str | None = None  # the name or directory of a pretrained model
    identity: list[float] = field(default_factory=list)  # a probe embedding that detects a change of that model
    clean_text: bool = False  # apply `text.cleaning.clean_text` first

    @property
    def is_for_dialogue(self) -> bool:
        return self.context != "none"


class TextEncoder(ABC):
    """Encodes texts in two stages. `tokenize` depends only on the space, so the models of a job share its result.

    `space` is None if and only if `uses_space` is false.
    """

    uses_space: ClassVar[bool] = True
    reads_any_language: ClassVar[bool] = False

    def __init__(self, spec: EncoderSpec, space: Space | None, device: str = "cpu") -> None:
        self.spec, self.space, self.device = spec, space, device
        self._lookup = None if space is None else get_shared_lookup(space)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.spec, self.space, self.device)

    @property
    def lookup(self) -> WordLookup:
        if self._lookup is None:
            raise TypeError(f"the encoder {self.spec.name!r} has no word vectors")
        return self._lookup

    @property
    def sentence_dimensions(self) -> int:
        """The width of `EncodedBatch.sentences`; 0 if the encoder does not set it."""
        return 0

    def supports_language(self, lang: str) -> bool:
        return self.reads_any_language or lang in self.lookup.space.notes

    def encode(self, texts: Sequence[str], languages: Sequence[str | None], contexts: Contexts = None) -> EncodedBatch:
        """Encode `texts`, after cleaning them if `spec.clean_text` is set.

        Args:
            texts: The texts as the user gave them.
            languages: The language code of each text, or None.
            contexts: The dialogue context of each text, or None.
        """
        return self.encode_verbatim(
            list(map(clean_text, texts)) if self.spec.clean_text else texts, languages, contexts
        )

    def encode_verbatim(
        self, texts: Sequence[str], languages: Sequence[str | None], contexts: Contexts = None
    ) -> EncodedBatch:
        """Encode `texts` without cleaning them. The parameters are those of `encode`."""
        return self.add_features(self.tokenize(texts, languages), contexts)

    def tokenize(self, texts: Sequence[str], languages: Sequence[str | None]) -> EncodedBatch:
        """Return the tokens of `texts`. The result depends on `space` and `spec.bare` alone."""
        if self._lookup is None:
            return build_wordless_batch(texts, languages)
        return self._lookup.encode(texts, languages, bare=self.spec.bare)

    @abstractmethod
    def add_features(self, batch: EncodedBatch, contexts: Contexts) -> EncodedBatch:
        """Return `batch`, or a copy with this encoder's per-text features. `batch` must not be modified."""
