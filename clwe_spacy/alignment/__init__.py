"""Mapping one language's word vectors onto another's."""
