"""Conversion between a model's parts and its stored artifact, and resolution of its space."""

from pathlib import Path

from clwe_spacy.classification.models.manifest import Manifest
from clwe_spacy.classification.out_of_distribution import OutOfDistributionDetector
from clwe_spacy.core.errors import ClweError, PathLike
from clwe_spacy.records.record import BUILT_IN_LABELS
from clwe_spacy.storage.artifact import BUNDLED_DIRECTORY, Artifact, Files
from clwe_spacy.storage.migrations.models import migrate_model
from clwe_spacy.vectors.space import Space, get_shared_space

# The key `space` of model.json has one of these two values, or a path relative to the model's directory.
_BUNDLED_SPACE = "bundled"
_NESTED_SPACE = "space"


def resolve_model_directory(name: PathLike) -> Path:
    """Return the directory of the model `name`. A local directory takes precedence over a bundled model."""
    return BUNDLED_DIRECTORY / name if name in BUILT_IN_LABELS and not Path(name, "model.json").exists() else Path(name)


def get_subdirectory_files(files: Files, directory: str) -> Files:
    """Return those of `files` that are in `directory`, by their relative names."""
    return Artifact("model", {}, files).get_subdirectory_files(directory)


def build_artifact(manifest: Manifest, files: Files, space: Space | None, space_path: str | None) -> Artifact:
    """Build a model's artifact. A user's `space` is nested in it, unless `space_path` gives a relative location."""
    if space is None:
        return Artifact("model", manifest.to_json() | {"space": None}, files)
    location = _BUNDLED_SPACE if space.is_bundled else space_path or _NESTED_SPACE
    artifact = Artifact("model", manifest.to_json() | {"space": location}, files)
    return artifact.with_nested(space.stored) if location == _NESTED_SPACE else artifact


def unpack_artifact(
    artifact: Artifact, directory: PathLike | None, space: Space | PathLike | None
) -> tuple[Manifest, Space | None, Files]:
    """Return the parts of the model `artifact`, which was read from `directory`. `space` overrides its space."""
    try:
        artifact = migrate_model(artifact, OutOfDistributionDetector.fit)
        manifest = Manifest.from_json(artifact.info)
    except (KeyError, TypeError, AttributeError) as error:
        raise ClweError(f"the model is damaged ({error!r:.200}). Copy or train it again.", directory) from error
    files = artifact.files.copy()  # type: ignore[attr-defined]
    for name in list(files):
        if name.startswith(f"{_NESTED_SPACE}/"):
            del files[name]
        elif not name.startswith("lexical/"):
            files[name]  # the first access verifies the checksum, so a corrupt file fails at load time
    if manifest.pivot is None:
        return manifest, None, files
    if space is None:
        space = _open_stored_space(artifact, directory)
    return manifest, validate_space(space if isinstance(space, Space) else get_shared_space(space), manifest), files


def _open_stored_space(artifact: Artifact, directory: PathLike | None) -> Space:
    location = artifact.info.get("space")
    if location == _BUNDLED_SPACE:
        return get_shared_space(None)
    if location == _NESTED_SPACE:
        return get_shared_space(artifact.get_nested("space"))
    return get_shared_space((Path(directory or ".").resolve() / str(location)).resolve())


def validate_space(space: Space, manifest: Manifest) -> Space:
    """Check that `space` has the pivot of `manifest`, and return it with any compatible bundled languages."""
    if (pivot := manifest.pivot) is not None and space.fingerprint != pivot.fingerprint:
        raise ClweError(
            f"the {manifest.task.name} model was trained in a space with another pivot table "
            f"({pivot.lang} {pivot.fingerprint}, not {space.pivot} {space.fingerprint}). "
            "Extend the model's own space with `clwe align --extend`, or train again."
        )
    return space.with_bundled()
