"""Errors, size limits, settings validation and terminal output. Imports no other package of this project."""
