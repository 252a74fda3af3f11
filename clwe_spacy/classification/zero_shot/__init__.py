"""Classifiers from label names, with or without texts."""
