"""Readers and writers of file formats. Users import from `clwe_spacy`; `parsers.formats` is the registry."""
