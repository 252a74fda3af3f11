"""The stored model: its manifest, and prediction. Needs no torch."""
