"""The affine map from a model's member logits to calibrated logits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

OTHER_LANGUAGES = "other"  # the key for all languages that have no calibration of their own


@dataclass
class Calibration:
    """`scales` has a weight for each member, then one for the lexical model, if any. `bias` has a value per output."""

    scales: list[float]
    bias: list[float]

    def apply(self, logits: Sequence[np.ndarray]) -> np.ndarray:
        """Return the calibrated logits. `logits` has a texts x outputs matrix for each of `scales`."""
        calibrated: Any = self.bias
        for scale, matrix in zip(self.scales, logits, strict=True):
            calibrated = scale * matrix + calibrated
        return calibrated

    def apply_temperature(self, factor: float, prior_logits: np.ndarray) -> Calibration:
        """Return a calibration whose difference from `prior_logits` is multiplied by `factor`."""
        bias = prior_logits + factor * (self.bias - prior_logits)
        return Calibration([factor * scale for scale in self.scales], bias.tolist())
