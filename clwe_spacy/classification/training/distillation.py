"""Knowledge distillation (Hinton et al. 2015) from a sentence-encoder model into a word-vector model.

The teacher pseudo-labels the user's unlabelled text, and the student trains on that and on the labelled texts. Only
the student is stored, so prediction needs no transformer.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import numpy as np

from clwe_spacy.classification.models.model import Model
from clwe_spacy.classification.training.calibration import compute_member_logits
from clwe_spacy.classification.training.dataset import Dataset
from clwe_spacy.classification.training.self_training import build_pseudo_labels
from clwe_spacy.classification.training.trainer import Trainer
from clwe_spacy.core.errors import ClweError, log, warn
from clwe_spacy.core.formatting import format_counter
from clwe_spacy.encoders.batch import EncodedBatch
from clwe_spacy.encoders.encoder import ADD_LANGUAGE_ADVICE

if TYPE_CHECKING:
    from clwe_spacy.classification.training.recipe import Texts

_SINGLE_LABEL_LOGIT_SCALE = 2.0  # a penalised softmax head is underconfident
_PSEUDO_LABEL_WEIGHT = 0.3  # relative to a labelled text


def distil(teacher: Trainer, student: Trainer, unlabelled: Texts) -> None:
    """Fit the model of `student` on its labelled texts and on soft labels from `teacher` for `unlabelled`."""
    supplement = _SoftLabelSupplement(teacher, student, unlabelled)
    student.supplements.append(supplement)
    student.fit()
    data, source = student.model.manifest.data, str(teacher.model.manifest.encoder.source)
    data.teacher = Path(source).name if Path(source).is_dir() else source  # a stored model must not reveal local paths
    data.adapted = {lang: len(rows) for lang, rows in supplement.student_batch.by_language.items() if lang}
    data.translated = teacher.model.manifest.data.translated
    log.info("distilled the sentence encoder into a word-vector model, which predicts without it")


class _SoftLabelSupplement:
    """Maps a labelled subset to the unlabelled texts with soft targets.

    The targets average the teacher and an undistilled student, which is better on some tasks. Both are refitted on
    each subset, so that no held-out label leaks to the student.
    """

    def __init__(self, teacher: Trainer, student: Trainer, unlabelled: Texts) -> None:
        self._teacher, self._student = teacher, student
        student_batch = unlabelled.encode_with(student.model)
        rows = _select_readable_rows(student_batch, student.model)
        self.student_batch = student_batch.take(rows)
        self._teacher_batch = unlabelled.encode_with(teacher.model).take(rows)

    def __call__(self, subset: Dataset) -> Dataset:
        teacher_model, teacher_data = self._teacher.model.clone(), self._teacher.full_data
        held_out_texts = set(self._student.full_data.encoded.texts.tolist()) - set(subset.encoded.texts.tolist())
        is_train = np.array([text not in held_out_texts for text in teacher_data.encoded.texts])
        self._teacher.fit_members(teacher_model, teacher_data.take(is_train))
        student_model, task = self._student.model.clone(), teacher_model.manifest.task
        resolve_name(student_model.architecture.fit)(student_model, subset, self._student)
        teacher_logits = compute_member_logits(teacher_model, self._teacher_batch).mean(axis=0)
        student_logits = compute_member_logits(student_model, self.student_batch).mean(axis=0)
        scale = _SINGLE_LABEL_LOGIT_SCALE if task.is_exclusive else 1
        logits = scale * (teacher_logits + student_logits) / 2 + task.compute_prior_logits()
        data, _ = build_pseudo_labels(task, self.student_batch, logits)
        return replace(data, weights=_PSEUDO_LABEL_WEIGHT * data.weights)


def _select_readable_rows(batch: EncodedBatch, student: Model) -> np.ndarray:
    missing = Counter(lang for lang in batch.languages.tolist() if lang and not student.encoder.supports_language(lang))
    summary = format_counter(missing)
    if not batch.readable.any():
        raise ClweError(
            f"the distilled model supports none of the unlabelled texts{summary and f' ({summary})'}. Omit --adapt to "
            f"keep the sentence encoder, which supports any language. {ADD_LANGUAGE_ADVICE if missing else ''}"
        )
    if missing:
        warn(f"the space lacks the language of some unlabelled texts, so the model will not support it: {summary}.")
    return np.flatnonzero(batch.readable)
