"""Training hyperparameters. The manifest stores them, because they also determine a network's shape."""

from dataclasses import dataclass, field


def _define_setting[T](default: T, description: str, **bounds: float) -> T:
    """Return a dataclass field. The manual shows `description`, and `override_settings` enforces `bounds`."""
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class TrainSettings:
    """The defaults are those of `cnn`. Other architectures override some."""

    penalty: float = _define_setting(5.0, "L2 penalty of a linear head and of the dialogue context weights.", ge=0)
    label_names: bool = _define_setting(False, "Use each label's name as a training text.")
    class_weights: bool = _define_setting(False, "Give all labels equal total weight.")
    held_out: float = _define_setting(0.08, "Held-out fraction; 0 disables scoring and calibration.", ge=0, lt=1)
    lexical: bool = _define_setting(True, "Fit a lexical model for each training language.")
    lexical_features: int = _define_setting(50_000, "Maximum features per lexical model.", ge=1)
    clean_text: bool = _define_setting(True, "Remove quoted replies, mark-up, greetings and signatures.")
    bare: bool = _define_setting(False, "Lower-case the text and remove punctuation.")
    epochs: int = _define_setting(14, "Passes over the training set.", ge=1)
    fewest_steps: int = _define_setting(300, "Minimum optimiser steps; adds epochs on a small set.", ge=0)
    patience: int = _define_setting(4, "Epochs without improvement before early stopping.", ge=1)
    batch: int = _define_setting(64, "Texts per step.", ge=1)
    learning_rate: float = _define_setting(3e-3, "Peak learning rate of AdamW.", gt=0)
    weight_decay: float = _define_setting(0.2, "Weight decay of AdamW.", ge=0)
    decay: bool = _define_setting(True, "Warm up the learning rate, then decay it to 0.")
    switch: float = _define_setting(0.4, "Fraction of words replaced by translations.", ge=0, le=1)
    word_dropout: float = _define_setting(0.25, "Fraction of words dropped.", ge=0, lt=1)
    crop: int = _define_setting(64, "Tokens per text in a training step.", ge=1)
    projection: int = _define_setting(48, "Input channels of the convolution.", ge=1)
    width: int = _define_setting(5, "Kernel width of the convolution.", ge=1)
    filters: int = _define_setting(96, "Convolution filters, or LSTM units.", ge=1)
    word_units: int = _define_setting(160, "Units of the per-word layer.", ge=1)
    dropout: float = _define_setting(0.2, "Dropout probability.", ge=0, lt=1)
    length: int = _define_setting(256, "Maximum tokens of the LSTMs, `thesis-cnn` and `transformer`.", ge=1)
    alignment: float = _define_setting(1.0, "Weight of the alignment loss of `blse` and `adan`.", ge=0)
