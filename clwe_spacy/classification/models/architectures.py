"""The registry of architectures. To add one, write its network or feature extractor and add an entry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.core.errors import ClweError
from clwe_spacy.core.settings import override_settings

_MODELS = "clwe_spacy.classification.models"
_TRAINING = "clwe_spacy.classification.training"
_BASELINES = "clwe_spacy.classification.baselines"


@dataclass(frozen=True)
class Architecture:
    """The components are `module:name` references, so that prediction imports no training code."""

    network: str | None  # a `Network`, trained by gradient descent
    predictor: str = f"{_TRAINING}.torch_predictor:TorchPredictor"
    fit: str = f"{_TRAINING}.gradient_descent:fit_network"
    trainer: str = f"{_TRAINING}.trainer:Trainer"
    features: str | None = None  # the `FeatureExtractor` of a linear head
    encoder: str | None = None  # the encoder that it requires
    needs_torch: bool = True  # for training
    max_cross_validation_texts: int = 500  # a larger set gets a held-out split
    has_detector: bool = False  # whether it fits an `OutOfDistributionDetector`
    uses_context: bool = True  # of a dialogue
    uses_unlabelled: bool = False  # whether its own loss uses unlabelled text, in place of self-training
    supports_emoji: bool = False  # whether it classifies emoji-only texts without training examples of them
    is_multithreaded: bool = False  # whether its training is faster with several threads
    settings: Mapping[str, Any] = field(default_factory=dict)  # overrides of the `TrainSettings` defaults


_FULL_TEXT_SETTINGS: dict[str, Any] = {"word_dropout": 0.0, "crop": 10**9}
_BASELINE_SETTINGS = _FULL_TEXT_SETTINGS | {"switch": 0.0, "lexical": False, "batch": 32}
_THESIS_SETTINGS = {"bare": True, "class_weights": True, "decay": False, "learning_rate": 1e-3, "weight_decay": 0.0}
_FINE_TUNING_SETTINGS = {"epochs": 2, "fewest_steps": 30, "batch": 16, "learning_rate": 2e-5, "weight_decay": 0.01}
_TRANSFORMER_SETTINGS = {"length": 128, "dropout": 0.0, "penalty": 0.06, "label_names": True}

_LINEAR_HEAD = Architecture(
    f"{_TRAINING}.networks:LinearHeadNetwork",
    predictor=f"{_MODELS}.head:LinearHead",
    fit=f"{_TRAINING}.head:fit_head",
    needs_torch=False,
    max_cross_validation_texts=2000,
    has_detector=True,
    settings=_FULL_TEXT_SETTINGS | {"weight_decay": 0.0},
)


def _define_scikit_learn_baseline(function_name: str) -> Architecture:
    return replace(
        _LINEAR_HEAD,
        network=None,
        fit=f"{_BASELINES}.scikit_learn:{function_name}",
        features=f"{_MODELS}.features:Quadratic",
        has_detector=False,
        uses_context=False,
        settings=_BASELINE_SETTINGS,
    )


def _define_thesis_baseline(class_name: str, **settings: Any) -> Architecture:
    return Architecture(
        f"{_BASELINES}.sequence_networks:{class_name}",
        uses_context=False,
        is_multithreaded=True,
        settings=_BASELINE_SETTINGS | _THESIS_SETTINGS | settings,
    )


ARCHITECTURES = {
    "features": replace(
        _LINEAR_HEAD,
        features=f"{_MODELS}.pretrained:PretrainedFeatures",
        supports_emoji=True,
        settings={**_LINEAR_HEAD.settings, "penalty": 0.3, "label_names": True, "switch": 0.0},
    ),
    "cnn": Architecture(f"{_TRAINING}.networks:Cnn", f"{_MODELS}.numpy_cnn:NumpyCnn"),
    "words": Architecture(f"{_TRAINING}.networks:WordAttention", f"{_MODELS}.numpy_cnn:NumpyWordAttention"),
    "opinion": Architecture(
        f"{_TRAINING}.opinion:OpinionNetwork",
        f"{_MODELS}.numpy_opinion:NumpyOpinion",
        uses_context=False,
        settings={"projection": 32, "filters": 48, "word_units": 192, "dropout": 0.15, "word_dropout": 0.08},
    ),
    "linear": replace(_LINEAR_HEAD, features=f"{_MODELS}.features:MeanAndShape"),
    "dual": replace(_LINEAR_HEAD, features=f"{_MODELS}.dual:DualFeatures", has_detector=False),
    "bilstm": Architecture(
        f"{_BASELINES}.sequence_networks:BiLstm", is_multithreaded=True, settings={"filters": 64, "epochs": 6}
    ),
    "thesis-cnn": _define_thesis_baseline("ThesisCnn", filters=32, length=256, epochs=5, patience=2),
    "thesis-lstm": _define_thesis_baseline("ThesisLstm", filters=64, length=83, dropout=0.5, epochs=4, patience=2),
    "blse": Architecture(
        f"{_BASELINES}.aligning_networks:Blse", settings=_BASELINE_SETTINGS | {"learning_rate": 1e-3, "alignment": 0.1}
    ),
    "adan": Architecture(
        f"{_BASELINES}.aligning_networks:Adan",
        uses_unlabelled=True,
        settings=_BASELINE_SETTINGS | {"learning_rate": 1e-3},
    ),
    "logistic": _define_scikit_learn_baseline("fit_logistic"),
    "svm": _define_scikit_learn_baseline("fit_svm"),
    "naive-bayes": _define_scikit_learn_baseline("fit_naive_bayes"),
    "transformer": Architecture(
        f"{_TRAINING}.transformer:Transformer",
        trainer=f"{_TRAINING}.fine_tuning:FineTuningTrainer",
        encoder="plain text",
        max_cross_validation_texts=0,
        uses_context=False,
        is_multithreaded=True,
        settings=_BASELINE_SETTINGS | _FINE_TUNING_SETTINGS | _TRANSFORMER_SETTINGS,
    ),
}


def get_architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise ClweError(f"architecture must be one of auto, {', '.join(ARCHITECTURES)}; got {name!r}.")
    return ARCHITECTURES[name]


def resolve_settings(architecture: str, overrides: Mapping[str, Any] | None = None) -> TrainSettings:
    """Return the default settings of `architecture`, with the user's `overrides` validated and applied."""
    return override_settings(replace(TrainSettings(), **get_architecture(architecture).settings), overrides)
