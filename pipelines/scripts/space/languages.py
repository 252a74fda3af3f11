"""The entries of languages.toml."""

import tomllib
from pathlib import Path

LANGUAGES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
# The languages that build.py maps from word vectors: those of release 0.1.0, and the others.
RELEASED_LANGUAGES = [lang for lang, entry in LANGUAGES.items() if entry.get("released")]
MAPPED_LANGUAGES = [lang for lang, entry in LANGUAGES.items() if "pipeline" in entry and not entry.get("released")]
