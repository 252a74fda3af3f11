"""The registry of built-in rule sets, and the loader of rule set configurations."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from clwe_spacy.core.errors import ClweError, PathLike
from labelling_rules.rules import RuleSet
from parsers.toml import read_toml

RULE_SETS = {
    "thesis": "labelling_rules.dialogue.humour:THESIS",
    "thesis-by-tier": "labelling_rules.dialogue.humour:THESIS_BY_TIER",
    "timed": "labelling_rules.dialogue.humour:TIMED",
    "elicited": "labelling_rules.dialogue.humour:ELICITED",
    "lexicon": "clwe_spacy.lexicons.rule:LEXICON",
    "stars": "labelling_rules.sentiment.stars:STARS",
    "emoticons": "labelling_rules.sentiment.cues:EMOTICONS",
    "emoji": "labelling_rules.sentiment.cues:EMOJI",
    "hashtags": "labelling_rules.sentiment.cues:HASHTAGS",
    "cues": "labelling_rules.sentiment.cues:CUES",
    "none": "labelling_rules.corrections_only:NONE",
}


def rule_set(name: PathLike = "thesis", **parameters: Any) -> RuleSet:
    """Load a rule set.

    Args:
        name: The name of a built-in rule set, or a TOML file with `rules = "thesis"` and values for its parameters.
        **parameters: Values for the parameters of the rule set, such as `short_answer`. They override the file's.

    Returns:
        The rule set, which can be passed to `label` or extended by `with_rule`.

    >>> rule_set("thesis", short_answer=2).parameters["short_answer"]
    2
    """
    if name in RULE_SETS:
        return resolve_name(RULE_SETS[str(name)]).with_parameters(**parameters)
    if not Path(name).is_file():
        raise ClweError(f"rules must be one of {', '.join(RULE_SETS)}, or a TOML file; got {str(name)!r}.")
    config = read_toml(Path(name))
    try:
        if (base_name := config.pop("rules", "thesis")) not in list(RULE_SETS):
            raise ClweError(f"rules must be one of {', '.join(RULE_SETS)}, got {base_name!r}.")
        configured_rules = rule_set(base_name).with_parameters(**config)
    except ClweError as error:
        raise ClweError(str(error), name) from error
    return configured_rules.with_parameters(**parameters)
