"""The output of a model for one text."""

from dataclasses import dataclass
from typing import Literal

from clwe_spacy.records.record import Label

type AbstainReason = Literal["unsupported_language", "no_known_words", "ambiguous_language", "low_confidence"]


@dataclass(slots=True)
class Prediction:
    """The output of a model for one text.

    Attributes:
        label: A label, a list of labels or a number; None if the model abstains.
        scores: The probability of each label; empty for a number.
        coverage: The fraction of the text's words that are in the model's vocabulary.
        lang: The language in which the text was encoded.
        abstain_reason: Why `label` is None: `unsupported_language`, `no_known_words`, `ambiguous_language` or
            `low_confidence`.
        escalated: Whether a model with `cascade_fraction` sent the text to its sentence encoder.
    """

    label: Label | None
    scores: dict[str, float]
    coverage: float = 1.0
    lang: str | None = None
    abstain_reason: AbstainReason | None = None
    escalated: bool = False

    @property
    def confidence(self) -> float | None:
        """The probability of `label`, or the highest score if the model abstains; None for a number.

        For a list of labels it is the lowest of their probabilities, and for an empty list 1 minus the highest score.
        """
        if not self.scores:
            return None
        if isinstance(self.label, str):
            return self.scores.get(self.label)
        if isinstance(self.label, list) and self.label:
            return min(self.scores[label] for label in self.label)
        max_score = max(self.scores.values())
        return max_score if self.label is None else round(1 - max_score, 12)
