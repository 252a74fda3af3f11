"""Decoding, cleaning, normalisation, tokenization, negation and language resolution, without spaCy."""
