"""Sentiment with no training data: making lexicons, and opinions about aspects."""

import clwe_spacy.corpus  # noqa: F401 (raises a clear error if a user's module shadows the packages below)
from labelling_rules.sentiment.lexicon import Lexicon, LexiconSource, read_lexicon

__all__ = ["Lexicon", "LexiconSource", "read_lexicon"]
