"""Merging of the predictions for a text whose language is ambiguous."""

from collections.abc import Sequence
from dataclasses import replace

from clwe_spacy.classification.models.inputs import TextBatch
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.encoders.encoder import TextEncoder

_MAX_DISSENTING_SHARE = 0.05  # of the votes; on development words, a greater share began to admit reversed labels
_MIN_ERROR_PROBABILITY = 1e-3  # bounds the odds of a label


def merge_candidate_languages(
    predictions: list[Prediction], batch: TextBatch, encoder: TextEncoder, decimals: int | None
) -> list[Prediction]:
    """Return one prediction per text of `batch`. `predictions` has one for each row of `batch.encode(encoder)`."""
    text_count = len(batch.texts)
    merged = predictions[:text_count]
    if len(predictions) > text_count and predictions[0].scores:
        by_index: dict[int, dict[str | None, Prediction]] = {}
        for (index, lang), prediction in zip(batch.list_alternatives(encoder), predictions[text_count:], strict=True):
            by_index.setdefault(index, {merged[index].lang: merged[index]})[lang] = prediction
        for index, by_language in by_index.items():
            weighted = [(by_language[lang], weight) for lang, weight in batch.resolutions[index].candidates]
            merged[index] = _merge_candidate_predictions(merged[index], weighted, decimals)
    return merged


def _merge_candidate_predictions(
    best: Prediction, candidates: Sequence[tuple[Prediction, float]], decimals: int | None
) -> Prediction:
    """Return `best` unless the other `candidates` for its text dissent; then their mean scores, with no label.

    A candidate's vote is the weight of its language times the odds of its label, so a language in which the text says
    little cannot veto one in which it is plain.
    """
    labelled = [(prediction, weight) for prediction, weight in candidates if prediction.label is not None]
    votes = [(prediction.label, weight * _compute_odds(prediction)) for prediction, weight in labelled]
    dissent = sum(vote for label, vote in votes if label != best.label)
    if best.label is None or dissent <= _MAX_DISSENTING_SHARE * sum(vote for _, vote in votes):
        return best
    total_weight = sum(weight for _, weight in labelled)
    scores = {
        label: sum(prediction.scores[label] * weight for prediction, weight in labelled) / total_weight
        for label in best.scores
    }
    if decimals is not None:
        scores = {label: round(score, decimals) for label, score in scores.items()}
    return replace(best, label=None, scores=scores, abstain_reason="ambiguous_language")


def _compute_odds(prediction: Prediction) -> float:
    confidence = prediction.confidence or 0.0
    return confidence / max(1 - confidence, _MIN_ERROR_PROBABILITY)
