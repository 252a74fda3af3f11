"""Encoders convert texts to model inputs. To add one, subclass `TextEncoder` and register it here."""

from clwe_spacy.core.registry import Registry

ENCODERS = Registry(
    "encoder",
    {
        "aligned": "clwe_spacy.encoders.aligned:AlignedEncoder",
        "sentence": "clwe_spacy.encoders.sentence:SentenceEncoder",
        "plain text": "clwe_spacy.encoders.plain_text:PlainTextEncoder",
    },
)
