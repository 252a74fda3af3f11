"""Readers of word vectors and dictionaries, and `Space`, which holds the aligned tables."""
