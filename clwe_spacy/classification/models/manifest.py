"""The contents of model.json."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from clwe_spacy import __version__
from clwe_spacy.classification.models.calibration import OTHER_LANGUAGES, Calibration
from clwe_spacy.classification.models.settings import TrainSettings
from clwe_spacy.classification.tasks import TASKS, Task
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.dialogue import LAUGHTER_RATE_COLUMN
from clwe_spacy.encoders.encoder import EncoderSpec


def select_by_language(values: Mapping[str, float | list[float]], languages: np.ndarray) -> np.ndarray:
    """Return the entry of `values` for each of `languages`, or else that for OTHER_LANGUAGES."""
    default = values[OTHER_LANGUAGES]
    return np.array([values.get(lang, default) for lang in languages.tolist()])


@dataclass
class Pivot:
    """Identifies the coordinate system of a model's weights."""

    lang: str
    fingerprint: str
    dimensions: int


@dataclass
class TrainingData:
    sources: list[str] = field(default_factory=list)  # file names, without directories
    records: dict[str, int] = field(default_factory=dict)  # counts of labelled texts, by language and split
    labels: dict[str, int] = field(default_factory=dict)  # counts of labelled texts, by label
    adapted: dict[str, int] = field(default_factory=dict)  # counts of unlabelled texts, by language
    teacher: str | None = None  # the sentence encoder that pseudo-labelled them
    translated: dict[str, str] = field(default_factory=dict)  # the translator's name, by target language


@dataclass
class Cascade:
    """A fast word-vector model that predicts first, and escalates only its uncertain texts to the sentence encoder."""

    fraction: float  # of the held-out texts that were below `min_margins`
    min_margins: dict[str, float]  # a text with a lower margin is escalated; keyed as `Manifest.calibrations`
    fast_manifest: dict[str, Any]  # in JSON form


@dataclass
class Manifest:
    task: Task
    architecture: str
    settings: TrainSettings
    encoder: EncoderSpec
    pivot: Pivot | None  # None if the encoder uses no space
    calibrations: dict[str, Calibration] = field(default_factory=dict)  # by language, and for OTHER_LANGUAGES
    lexical_reads_negation: bool = True  # whether a negated stem is a separate feature
    reads_emoji_alone: bool = False  # whether a text with emoji and no words gets a label
    threshold_rate_exponent: float = 0.0  # the thresholds scale with this power of a dialogue's laughter rate
    data: TrainingData = field(default_factory=TrainingData)
    held_out: dict[str, Any] = field(default_factory=dict)  # metrics on texts excluded from fitting and calibration
    held_out_losses: list[float] = field(default_factory=list)  # the validation loss after each epoch
    target_precision: float | None = None
    # The threshold of each label for `target_precision`, keyed as `calibrations`.
    min_confidences: dict[str, list[float]] = field(default_factory=dict)
    cascade: Cascade | None = None
    seed: int = 0
    release: str = __version__

    def compute_threshold_scales(self, batch: EncodedBatch) -> np.ndarray:
        """Return the factor for the task's thresholds in each text. A dialogue model's is 0 outside a dialogue."""
        if batch.contexts is None or batch.in_dialogue is None:
            return np.full(len(batch), float(not self.encoder.is_for_dialogue))
        return batch.in_dialogue * np.exp(self.threshold_rate_exponent * batch.contexts[:, LAUGHTER_RATE_COLUMN])

    def to_json(self) -> dict[str, Any]:
        """Return a JSON object, with the task's fields at the top level."""
        values = asdict(self)
        task_values = values.pop("task")
        return {"task": task_values.pop("name"), "kind": self.task.kind, **task_values, **values}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Manifest:
        task_class = TASKS[values["kind"]]
        task_values = {
            item.name: values["task" if item.name == "name" else item.name]
            for item in fields(task_class)
            if item.name in values or not item.metadata.get("optional")
        }
        nested_objects: dict[str, Any] = {
            "task": task_class(**task_values),
            "settings": TrainSettings(**values["settings"]),
            "encoder": EncoderSpec(**values["encoder"]),
            "pivot": values["pivot"] and Pivot(**values["pivot"]),
            "calibrations": {lang: Calibration(**entry) for lang, entry in values["calibrations"].items()},
            "data": TrainingData(**values.get("data", {})),
            "cascade": values.get("cascade") and Cascade(**values["cascade"]),
        }
        return cls(**{item.name: values[item.name] for item in fields(cls) if item.name in values} | nested_objects)
