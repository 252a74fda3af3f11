"""The model-written templates in pipelines/courtesy."""

import re
import tomllib
from collections.abc import Iterator
from itertools import product
from pathlib import Path

MATERIAL_DIRECTORY = Path(__file__).parents[2] / "courtesy"
CHOICE = re.compile(r"\{([^{}]*)\}")
SLOT = re.compile(r"<(\w+)>")

type Templates = dict[str, list[str]]  # by key


def read_material() -> tuple[dict[str, Templates], Templates]:
    """Return the templates of each language, and those that all languages share."""
    material = {
        lang: {key: re.split(r" ; |\n", source.strip()) for key, source in table.items()}
        for path in sorted(MATERIAL_DIRECTORY.glob("*.toml"))
        for lang, table in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }
    shared = material.pop("shared")
    return material, shared


def expand_choices(template: str) -> Iterator[str]:
    """Yield `template` once for each combination of its choices, without its slots."""
    for pieces in product(*(piece.split("|") for piece in CHOICE.split(SLOT.sub("", template)))):
        yield " ".join("".join(pieces).split())
