"""Conversion of data in formats 1 and 2 to the current format, on load. No other package knows those formats."""
