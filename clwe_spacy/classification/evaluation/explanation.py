"""Per-word contributions to a prediction, by leave-one-out occlusion."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, batched, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clwe_spacy.classification.models.inputs import Languages, resolve_languages
from clwe_spacy.records.dialogue_context import Context
from clwe_spacy.text.cleaning import clean_text_with_offsets
from clwe_spacy.text.tokenization import find_word_spans
from clwe_spacy.text.word_evidence import UNSPACED_LANGUAGES
from clwe_spacy.vectors.space import Space, get_shared_space

if TYPE_CHECKING:
    from clwe_spacy.classification.models.model import Model

_WINDOW_TOKENS = 256  # a long text is explained in windows, which keeps the cost linear in its length


class WordContribution(NamedTuple):
    """A word with its character offsets in the text, and the drop in log odds when it is removed."""

    word: str
    start: int
    end: int
    contribution: float


def explain_texts(
    model: Model,
    texts: Iterable[Any],
    contexts: Sequence[Context | None] | None = None,
    *,
    label: str | None = None,
    lang: Languages = None,
) -> list[list[WordContribution]]:
    """Implement `Model.explain`, which documents the parameters."""
    strings, languages = resolve_languages(texts, lang, model.space)
    predictions = model.predict(strings, contexts, lang=languages)
    explanations = []
    for text, prediction, context in zip(strings, predictions, contexts or [None] * len(strings), strict=True):
        predicted_label = prediction.label if isinstance(prediction.label, str) else None
        target = label or predicted_label or max(prediction.scores, key=prediction.scores.__getitem__, default=None)
        explanations.append(explain_text(model, text, target, prediction.lang, context))
    return explanations


def explain_text(
    model: Model, text: str, label: str | None, lang: str | None, context: Context | None = None
) -> list[WordContribution]:
    """Tokenize `text` in the language `lang`, and return each word's contribution to `label`."""
    spans = find_segmented_spans(text, lang, model.space)
    contributions = compute_contributions(model, text, spans, label, lang, context)
    return [
        WordContribution(text[start:end], start, end, contribution)
        for (start, end), contribution in zip(spans, contributions, strict=True)
    ]


def find_segmented_spans(text: str, lang: str | None, space: Space | None) -> list[tuple[int, int]]:
    """Return the offsets of the tokens of `text`. An unspaced `lang` is segmented by `space`, or by the bundled one."""
    spans = find_word_spans(text)
    if lang not in UNSPACED_LANGUAGES:
        return spans
    segment = (space if space and lang in space.languages else get_shared_space(None))[lang].segment
    return [
        span for start, end in spans for span in pairwise(accumulate(map(len, segment(text[start:end])), initial=start))
    ]


def compute_contributions(
    model: Model,
    text: str,
    spans: Sequence[tuple[int, int]],
    label: str | None,
    lang: str | None,
    context: Context | None = None,
) -> list[float]:
    """Return the drop in the log odds of `label` when each of `spans` is removed from `text`.

    For a regression model, `label` is None and the drop is in the predicted value. `spans` are character offsets
    into the uncleaned `text`; a token that cleaning removes contributes 0.
    """
    if model.cascade and not model.predict([text], [context], lang=[lang])[0].escalated:
        model = model.cascade.fast_model
    if model.encoder.spec.clean_text:
        text, offsets = clean_text_with_offsets(text)
        spans = [(bisect_left(offsets, start), bisect_left(offsets, end)) for start, end in spans]
    nonempty_indices = [index for index, (start, end) in enumerate(spans) if start < end]
    contributions = np.zeros(len(spans))
    for indices in batched(nonempty_indices, _WINDOW_TOKENS, strict=False):
        window = [spans[index] for index in indices]
        start, end = window[0][0], window[-1][1]
        variants = [text[start:end], *(f"{text[start:left]} {text[right:end]}" for left, right in window)]
        batch = model.encoder.encode_verbatim(variants, [lang] * len(variants), [context] * len(variants))
        # The out-of-distribution cap on the confidence would flatten the differences between the variants.
        log_odds = model.output_task.compute_log_odds(model.compute_logits(batch, doubt=False), label)
        contributions[list(indices)] = log_odds[0] - log_odds[1:]
    return contributions.tolist()
