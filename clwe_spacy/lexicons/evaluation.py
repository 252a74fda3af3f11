"""Evaluation of a lexicon on labelled texts and on labelled opinion targets."""

from collections.abc import Mapping
from typing import Any

from clwe_spacy.classification.evaluation.result import Evaluation
from clwe_spacy.classification.tasks import SingleLabelTask
from clwe_spacy.classification.tasks.prediction import Prediction
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.core.settings import override_settings
from clwe_spacy.corpus.sources import Records, as_records
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.finders import OpinionFinderCache
from clwe_spacy.records.record import Label
from labelling_rules.sentiment.lexicon import LexiconSource, read_lexicon
from labelling_rules.sentiment.opinions import POLARITIES, Scoring, classify_polarity, normalize_score_sum
from labelling_rules.sentiment.shifters import read_shifters
from parsers.reviews.semeval import get_polar_opinions

_Case = tuple[str, float | None, str | None]  # gold label, polarity or None if skipped, language


def evaluate_lexicon(
    records: Records,
    lexicon: LexiconSource,
    *,
    task: str = "sentiment",
    shifters: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, dict[str, Any]]:
    """Evaluate a lexicon on labelled records.

    A polarity of 0 predicts `neutral`, or counts as an abstention if no record is neutral.

    Args:
        records: Records, or any source that `read` accepts.
        lexicon: A `Lexicon`, or anything that `read_lexicon` accepts.
        task: The task whose labels are `positive`, `negative` or `neutral`.
        shifters: A TOML file of negators and other shifters.
        settings: Overrides of the scoring weights, such as `{"negation": False}`.
        **options: The options of `read`, such as `lang`, `split` and `text_column`.

    Returns:
        The metrics of `evaluate` under `texts`. For records with `meta.opinions`, also under `targets` and, as a
        baseline, `targets, by their whole text`.

    >>> records = [{"text": "Not dull at all.", "lang": "en", "sentiment": "positive"}]
    >>> evaluate_lexicon(records, {"dull": -2})["texts"]["accuracy"]
    1.0
    """
    evaluations = run_lexicon_evaluations(records, lexicon, task=task, shifters=shifters, settings=settings, **options)
    return {evaluation.task.name: evaluation.scores for evaluation in evaluations}


def run_lexicon_evaluations(
    records: Records,
    lexicon: LexiconSource,
    *,
    task: str,
    shifters: PathLike | None,
    settings: Mapping[str, Any] | None,
    **options: Any,
) -> list[Evaluation]:
    finders = OpinionFinderCache(read_lexicon(lexicon), override_settings(Scoring(), settings), read_shifters(shifters))
    text_cases: list[_Case] = []
    target_cases: list[_Case] = []
    baseline_cases: list[_Case] = []
    for record in finders.assign_languages(as_records(records, task=task, **options)):
        analysis = TextOpinions(record.own_text, finder) if (finder := finders.get_for_record(record)) else None
        polarity = analysis.polarity if analysis else None
        if (label := str(record.labels.get(task)).lower()) in POLARITIES:
            text_cases.append((label, polarity, record.lang))
        for opinion in get_polar_opinions(record):
            if {"start", "end"} <= opinion.keys() and opinion["polarity"] in POLARITIES:
                score = (
                    analysis.score_target(*analysis.tokens.find_token_range(opinion["start"], opinion["end"]))
                    if analysis
                    else None
                )
                target_cases.append((opinion["polarity"], score and normalize_score_sum([score]), record.lang))
                baseline_cases.append((opinion["polarity"], polarity, record.lang))
    if not text_cases and not target_cases:
        raise ClweError(
            f"no record's {task} is positive, negative or neutral. Name the column of labels with --task, "
            "and rename other labels with --label-map 0=negative,1=positive."
        )
    if all(polarity is None for _, polarity, _ in text_cases + target_cases):
        raise ClweError(finders.format_skipped_message())
    finders.warn_about_skipped()
    cases_by_name = {"texts": text_cases, "targets": target_cases, "targets, by their whole text": baseline_cases}
    return [_build_evaluation(name, cases) for name, cases in cases_by_name.items() if cases]


def _build_evaluation(name: str, cases: list[_Case]) -> Evaluation:
    gold_labels: list[Label] = [label for label, _, _ in cases]
    labels = sorted(POLARITIES) if "neutral" in gold_labels else ["negative", "positive"]
    return Evaluation(
        SingleLabelTask(name, labels),
        gold_labels,
        [_build_prediction(polarity, lang, labels) for _, polarity, lang in cases],
    )


def _build_prediction(polarity: float | None, lang: str | None, labels: list[str]) -> Prediction:
    """Return a prediction whose scores rank the texts, but are not calibrated probabilities."""
    label = None if polarity is None else classify_polarity(polarity)
    polarity = polarity or 0.0
    scores = {"negative": (1 - polarity) / 2, "positive": (1 + polarity) / 2, "neutral": 1 - abs(polarity)}
    total = sum(scores[name] for name in labels)
    return Prediction(label if label in labels else None, {name: scores[name] / total for name in labels}, lang=lang)
