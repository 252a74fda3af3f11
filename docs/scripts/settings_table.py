"""The table of training settings in docs/train.md, generated from `TrainSettings`."""

from dataclasses import fields

from clwe_spacy.classification.models.architectures import resolve_settings
from clwe_spacy.classification.models.settings import TrainSettings

TABLE_HEADER = "| Setting | Default | Description |\n|---|---|---|\n"


def render_settings_table() -> str:
    """Return a Markdown table with the defaults of `cnn`, and those of `features` where they differ."""
    features_settings, rows = resolve_settings("features"), []
    for setting in fields(TrainSettings):
        default, features_default = str(setting.default).lower(), str(getattr(features_settings, setting.name)).lower()
        if features_default != default and setting.name not in ("crop", "weight_decay"):  # a linear head ignores these
            default += f"; `features`: {features_default}"
        rows.append(f"| `{setting.name}` | {default} | {setting.metadata['description']} |\n")
    return TABLE_HEADER + "".join(rows)
