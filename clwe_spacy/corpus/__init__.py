"""Reading, labelling and writing corpora: the facade of `parsers` and `labelling_rules`."""

from importlib.util import find_spec
from pathlib import Path

from clwe_spacy.core.errors import ClweError


def _check_not_shadowed(name: str) -> None:
    spec = find_spec(name)
    if spec is None:
        raise ClweError(f"the package {name!r}, a part of clwe-spacy, is missing. Install clwe-spacy again.")
    package_path = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), name)).resolve()
    if package_path != Path(__file__).resolve().parents[2] / name / "__init__.py":
        raise ClweError(
            f"this shadows clwe-spacy's package {name!r}, which reading and labelling corpora need. "
            "Rename it, or run from another directory.",
            package_path,
        )


_check_not_shadowed("parsers")
_check_not_shadowed("labelling_rules")
