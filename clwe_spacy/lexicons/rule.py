"""The rule set `lexicon`, which labels a text by the sum of its opinion words."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace

from clwe_spacy.core.settings import override_settings
from clwe_spacy.lexicons.aspects import TextOpinions
from clwe_spacy.lexicons.finders import OpinionFinderCache
from clwe_spacy.records.record import Record
from labelling_rules.interface import Item, Verdict
from labelling_rules.ledger import Ledger
from labelling_rules.per_record import apply_weak_rules
from labelling_rules.rules import RuleSet
from labelling_rules.sentiment.lexicon import read_lexicon
from labelling_rules.sentiment.opinions import Scoring, classify_polarity
from labelling_rules.sentiment.shifters import read_shifters

_MAX_LISTED_OPINIONS = 12  # more would not be readable in a table cell
_DEFAULT_MARGIN = 0.2  # texts with a polarity closer to 0 make poor training labels
_DEFAULT_SCORING = asdict(Scoring())


def lexicon(item: Item) -> Verdict | None:
    """Label `item` by its polarity. The function's name is stored in `Record.rules`."""
    if (finder := item.parameters["finders"].get_for_record(item.record)) is None:
        return None
    analysis = TextOpinions(item.record.own_text, finder)
    label = classify_polarity(analysis.polarity, item.parameters["margin"])
    if label == "neutral" and not item.parameters["neutral"]:
        return None
    weighted_opinions = sorted(zip(analysis.opinions, analysis.weights, strict=True), key=lambda pair: -abs(pair[1]))
    words = ", ".join(
        f"{analysis.tokens.get_text(opinion.start, opinion.end)} ({weight:+.1f})"
        for opinion, weight in weighted_opinions[:_MAX_LISTED_OPINIONS]
    )
    return Verdict(label, {f"{item.task}_lexicon_score": analysis.polarity, f"{item.task}_lexicon_words": words})


def _apply_lexicon(records: Iterable[Record], rules: RuleSet, ledger: Ledger) -> Iterator[Record]:
    parameters = rules.parameters
    overrides = {name: parameters[name] for name, default in _DEFAULT_SCORING.items() if parameters[name] != default}
    scoring = override_settings(Scoring(), overrides)
    entries = read_lexicon(parameters["lexicon"], neutral_point=parameters["neutral_point"])
    finders = OpinionFinderCache(entries, scoring, read_shifters(parameters["shifters"]))
    rules = replace(rules, parameters={**parameters, "finders": finders})
    yield from apply_weak_rules(finders.assign_languages(records), rules, ledger)
    finders.warn_about_skipped()


_PARAMETERS = {"lexicon": None, "neutral_point": None, "shifters": None, "margin": _DEFAULT_MARGIN, "neutral": False}
LEXICON = RuleSet(
    "lexicon", "sentiment", [lexicon], _apply_lexicon, _PARAMETERS | _DEFAULT_SCORING, stores_label_in_name=True
)
