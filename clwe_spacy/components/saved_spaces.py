"""A saved pipeline stores each space once, next to the directories of the pipes that use it."""

from hashlib import sha256
from pathlib import Path

from clwe_spacy.vectors.space import Space

_HASH_DIGITS = 12  # enough to distinguish a pipeline's spaces


def save_shared_space(space: Space | None, pipe_directory: Path | None) -> str | None:
    """Save `space` in the pipeline's directory, and return its path relative to `pipe_directory`.

    Return None for the bundled space, and for a pipe that is saved alone or as bytes and must embed its space.
    """
    if (
        space is None
        or space.is_bundled
        or pipe_directory is None
        or not (pipe_directory.parent / "config.cfg").is_file()
    ):
        return None
    name = f"clwe-space-{sha256(space.identity.encode()).hexdigest()[:_HASH_DIGITS]}"
    space.save(pipe_directory.parent / name)
    return f"../{name}"
