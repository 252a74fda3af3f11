"""Training data, weights and threshold of the bundled humour model for utterances. They come from DUEL alone."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

import clwe_spacy
from clwe_spacy import Model, Record
from clwe_spacy.classification.training.dataset import iter_chunks
from clwe_spacy.classification.training.linear import LinearModel, fit_linear
from clwe_spacy.classification.training.recipe import Texts
from clwe_spacy.encoders.dialogue import CONTEXT_FEATURE_COUNT, LAUGHTER_RATE_COLUMN
from clwe_spacy.records.dialogue_context import iter_with_context
from labelling_rules.dialogue.humour import HUMOROUS

TEST_SPEAKER_PAIRS = {"fr/r8", "fr/r9", "fr/r10"}
SCENARIOS = ("dream_apartment", "film_script", "border_control")  # each pair of speakers improvises all three
PENALTY = 20.0  # chosen with a language and a scenario left out
EARLIER_WORDS_PENALTY = 1e4  # removes their vector, which encodes the scenario and does not transfer
CANDIDATE_THRESHOLDS = np.arange(6, 61) / 200
MIN_PRECISION_RATIO = 2.0  # to the base rate
# Each utterance is trained on as it is, and as in a transcript without a laughter tier or without any times.
REMOVED_KEYS_BY_COPY = ((), ("laughs",), ("laughs", "start", "end"))
COPY_COUNT = len(REMOVED_KEYS_BY_COPY)


class DialogueData(NamedTuple):
    """One row for each copy of an utterance. The features lack the written block."""

    features: np.ndarray
    targets: np.ndarray
    languages: np.ndarray
    scenarios: np.ndarray


def split_duel(data: Path) -> tuple[list[Record], list[Record]]:
    """Return the training records and the test records."""
    records = list(clwe_spacy.label(clwe_spacy.read(data / "DUEL", lang=["de", "fr", "zh"])))
    test_records = [record for record in records if record.group in TEST_SPEAKER_PAIRS]
    return [record for record in records if record.group not in TEST_SPEAKER_PAIRS], test_records


def remove_meta_keys(record: Record, keys: tuple[str, ...]) -> Record:
    meta = {key: value for key, value in record.meta.items() if key not in keys}
    if record.parts:
        meta["parts"] = [remove_meta_keys(Record(**part), keys).to_dict() for part in record.parts]
    return replace(record, meta=meta)


def build_texts(records: list[Record]) -> Texts:
    """Return the texts of `records` with their contexts, once for each of `REMOVED_KEYS_BY_COPY`."""
    contexts = [
        context
        for keys in REMOVED_KEYS_BY_COPY
        for _, context in iter_with_context(remove_meta_keys(record, keys) for record in records)
    ]
    copies = records * COPY_COUNT
    return Texts([record.own_text for record in copies], [record.lang for record in copies], contexts)


def build_data(model: Model, records: list[Record], texts: Texts) -> DialogueData:
    batch, extractor = texts.encode_with(model), model.features
    return DialogueData(
        np.vstack([extractor(chunk)[:, extractor.written_width :].copy() for chunk in iter_chunks(batch)]),
        model.manifest.task.encode_targets([record.labels["humour"] for record in records] * COPY_COUNT),
        batch.languages,
        np.array([record.meta.get("task", "") for record in records] * COPY_COUNT),
    )


def fit_head(model: Model, data: DialogueData, mask: np.ndarray | slice = slice(None)) -> LinearModel:
    """Return the head that is fitted on the rows in `mask`. Its bias includes their label frequencies."""
    task, extractor = model.manifest.task, model.features
    penalties = PENALTY * extractor.build_penalties()[extractor.written_width :]
    penalties[-CONTEXT_FEATURE_COUNT - extractor.dimensions : -CONTEXT_FEATURE_COUNT] = EARLIER_WORDS_PENALTY
    targets = data.targets[mask]
    sample_weights = np.full(len(targets), 1 / COPY_COUNT)
    head = fit_linear(data.features[mask], targets, sample_weights, task, penalties)
    return LinearModel(head.weights, head.bias + task.compute_sample_logits(targets, sample_weights))


def compute_rate_exponent(model: Model, head: LinearModel) -> float:
    """Return the power of a dialogue's laughter rate to which `head` makes the odds of humour proportional."""
    return float(model.manifest.task.compute_log_odds(head.weights[None, :, LAUGHTER_RATE_COLUMN], HUMOROUS)[0])


def predict_out_of_fold(model: Model, data: DialogueData) -> np.ndarray:
    """Return each row's probability from a head that saw neither its language nor its scenario; NaN without one."""
    task, probabilities = model.manifest.task, np.full(len(data.features), np.nan)
    for lang, scenario in product(np.unique(data.languages), SCENARIOS):
        is_language, is_scenario = data.languages == lang, data.scenarios == scenario
        head, rows = fit_head(model, data, ~is_language & ~is_scenario), is_language & is_scenario
        outputs = task.apply_inverse_link(head.compute_logits(data.features[rows]))
        probabilities[rows] = outputs[:, task.labels.index(HUMOROUS)]
    return probabilities


def choose_threshold(model: Model, data: DialogueData, rate_exponent: float) -> float:
    """Return the lowest threshold that reaches `MIN_PRECISION_RATIO` in each left-out language.

    The threshold is multiplied by the power `rate_exponent` of the dialogue's relative laughter rate.
    """
    scales = np.exp(rate_exponent * data.features[:, LAUGHTER_RATE_COLUMN])
    probabilities, precision_ratios = predict_out_of_fold(model, data), []
    for lang in np.unique(data.languages):
        rows = (data.languages == lang) & ~np.isnan(probabilities)
        is_humorous = data.targets[rows, model.labels.index(HUMOROUS)] == 1
        print(f"DUEL, {lang} left out: ROC AUC {roc_auc_score(is_humorous, probabilities[rows]):.3f}", flush=True)
        is_flagged = probabilities[rows, None] >= np.outer(scales[rows], CANDIDATE_THRESHOLDS)
        precisions = is_flagged[is_humorous].sum(axis=0) / np.maximum(is_flagged.sum(axis=0), 1)
        precision_ratios.append(precisions / is_humorous.mean())
    return float(CANDIDATE_THRESHOLDS[np.min(precision_ratios, axis=0) >= MIN_PRECISION_RATIO][0])
