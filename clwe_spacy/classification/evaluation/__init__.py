"""Evaluation of predictions against true labels, and per-word explanations."""
