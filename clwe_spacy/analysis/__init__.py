"""Corpus analysis: splitting, sampling, inspection, inter-rater agreement and semantic search."""
