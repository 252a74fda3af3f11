"""The factories that spaCy finds through entry points.

spaCy imports this module for every pipeline, so it imports the rest of the package only when a pipe is created.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

_WordList = str | list[str] | dict[str, Any] | None

_PREDICTION_DEFAULTS = {"labels": None, "min_confidence": 0.0}
_TRAINING_DEFAULTS: dict[str, Any] = {
    "architecture": None,
    "encoder": "aligned",
    "transformer": None,
    "numeric": False,
    "context": "none",
    "settings": {},
}
_LEXICON_DEFAULTS: dict[str, Any] = {
    "lexicon": None,
    "neutral_point": None,
    "shifters": None,
    "margin": 0.0,
    "settings": {},
}
_TARGET_DEFAULTS = {"terms": None, "terms_lang": None, "space": None, "targets": None}


@Language.factory("clwe_vectors", default_config={"space": None}, assigns=["doc._.aligned_vector"])
def make_vectors(nlp: Language, name: str, space: str | None) -> Any:
    from clwe_spacy.components.vectors import AlignedVectors

    return AlignedVectors(nlp.vocab, name, space=space)


def _register_classifier_factory(
    factory: str, default_task: str | None, **default_overrides: Any
) -> Callable[..., Any]:
    assigns = ["doc.cats", "doc._.predicted", *([f"doc._.{default_task}"] if default_task else [])]
    config = {
        "model": None,
        "space": None,
        "task": default_task,
        "candidate_labels": None,
        **_PREDICTION_DEFAULTS,
        **_TRAINING_DEFAULTS,
        **default_overrides,
    }
    score_weights: dict[str, float | None] = {f"{default_task}_score" if default_task else "clwe_score": 1.0}

    @Language.factory(factory, default_config=config, assigns=assigns, default_score_weights=score_weights)
    def make_classifier(
        nlp: Language,
        name: str,
        model: str | None,
        space: str | None,
        task: str | None,
        candidate_labels: _WordList,
        labels: list[str] | None,
        min_confidence: float,
        architecture: str | None,
        encoder: str,
        transformer: str | None,
        numeric: bool,
        context: str,
        settings: dict[str, Any],
    ) -> Any:
        from clwe_spacy.components.classifier import Classifier

        prediction_options = {"labels": labels, "min_confidence": min_confidence}
        training_options = {
            "architecture": architecture or ("cnn" if encoder == "aligned" and not transformer else "auto"),
            "encoder": encoder,
            "transformer": transformer,
            "numeric": numeric,
            "context": context,
            "settings": settings,
        }
        sources = {"model": model, "space": space, "task": task}
        return Classifier(
            nlp.vocab,
            name,
            **sources,
            candidate_labels=candidate_labels,
            score_key=next(iter(score_weights)),
            prediction_options=prediction_options,
            training_options=training_options,
        )

    return make_classifier


make_topic = _register_classifier_factory("clwe_topic", "topic")
make_sentiment = _register_classifier_factory("clwe_sentiment", "sentiment")
make_humour = _register_classifier_factory("clwe_humour", "humour", architecture="linear", context="words")
make_classifier = _register_classifier_factory("clwe_classifier", None)


@Language.factory(
    "clwe_lexicon",
    default_config={**_LEXICON_DEFAULTS, "task": "lexicon"},
    assigns=["doc.cats", "doc.spans", "doc._.predicted", "doc._.polarity"],
)
def make_lexicon(
    nlp: Language,
    name: str,
    lexicon: _WordList,
    neutral_point: float | None,
    shifters: str | None,
    margin: float,
    settings: dict[str, Any],
    task: str,
) -> Any:
    from clwe_spacy.components.lexicon import LexiconSentiment

    scoring = {"shifters": shifters, "margin": margin, "settings": settings}
    return LexiconSentiment(nlp, name, task, lexicon=lexicon, neutral_point=neutral_point, **scoring)


@Language.factory(
    "clwe_aspects",
    default_config={**_LEXICON_DEFAULTS, "spans_key": "aspects", **_TARGET_DEFAULTS},
    assigns=["doc.spans"],
)
def make_aspects(
    nlp: Language,
    name: str,
    lexicon: _WordList,
    neutral_point: float | None,
    shifters: str | None,
    margin: float,
    settings: dict[str, Any],
    spans_key: str,
    terms: _WordList,
    terms_lang: str | None,
    space: str | None,
    targets: str | None,
) -> Any:
    from clwe_spacy.components.aspects import AspectSentiment
    from clwe_spacy.components.targets import TargetFinder

    finder = TargetFinder(terms, terms_lang, space, targets)
    scoring = {"neutral_point": neutral_point, "shifters": shifters, "margin": margin, "settings": settings}
    return AspectSentiment(nlp, name, spans_key, targets=finder, lexicon=lexicon, **scoring)


@Language.factory(
    "clwe_comparisons",
    default_config={"spans_key": "comparisons", **_TARGET_DEFAULTS},
    assigns=["doc.spans", "doc._.comparisons"],
)
def make_comparisons(
    nlp: Language,
    name: str,
    spans_key: str,
    terms: _WordList,
    terms_lang: str | None,
    space: str | None,
    targets: str | None,
) -> Any:
    from clwe_spacy.components.comparisons import Comparisons
    from clwe_spacy.components.targets import TargetFinder

    return Comparisons(nlp, name, spans_key, targets=TargetFinder(terms, terms_lang, space, targets))


@registry.readers("clwe_spacy.Corpus.v1")
def make_corpus(
    path: str | list[str] | None,
    task: str | None = None,
    lang: str | None = None,
    split: str | None = None,
    numeric: bool = False,
    options: dict[str, Any] | None = None,
) -> Any:
    from clwe_spacy.components.corpus import Corpus

    return Corpus(path, numeric, task=task, lang=lang, split=split, **(options or {}))
