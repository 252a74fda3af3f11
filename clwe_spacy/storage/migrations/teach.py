"""Recognition of the `clwe teach` directories of release 0.2.0, whose records have no marker."""

from pathlib import Path, PurePath


def is_unmarked_teach_file(path: PurePath | None) -> bool:
    """Return whether `path` is the labels of a `teach` directory, which the lock file beside it identifies."""
    return path is not None and path.name == "labels.jsonl" and Path(path).with_name(".teach.lock").is_file()
