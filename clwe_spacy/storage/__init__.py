"""Stored spaces and models: atomic writes and format migrations."""
