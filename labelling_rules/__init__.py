"""Rules that label records. The public API is in `clwe_spacy`."""
