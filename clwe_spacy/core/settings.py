"""Validation of settings from Python, from a pipe's config or from `--set NAME=VALUE`."""

from collections.abc import Mapping
from dataclasses import field, fields, replace
from functools import cache
from typing import Annotated, Any, get_type_hints

from clwe_spacy.core.errors import ClweError


def make_bounded_field[T](default: T, **bounds: float) -> T:
    """Return a dataclass field with `default` and pydantic's `bounds`: any of `ge`, `gt`, `le` and `lt`."""
    return field(default=default, metadata=bounds)


def override_settings[S](defaults: S, changes: Mapping[str, Any] | None) -> S:
    """Return a copy of the dataclass `defaults` with `changes` applied.

    Each value is converted to its field's type and checked against its bounds. Numbers must be finite.
    """
    values = {name: _validate_setting(defaults, name, value) for name, value in (changes or {}).items()}
    return replace(defaults, **values)  # type: ignore[type-var]


def _validate_setting(defaults: Any, name: str, value: Any) -> Any:
    names = [setting.name for setting in fields(defaults) if setting.init]
    if name not in names:
        raise ClweError(f"there is no setting {name!r}. The settings are: {', '.join(names) or 'none'}.")
    from pydantic import ValidationError

    settings_class: type = type(defaults)
    try:
        return _get_type_adapter(settings_class, name).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input should", "It should").partition(", unable")[0]
        default = getattr(defaults, name)
        raise ClweError(f"the setting {name} cannot be {value!r}. {reason}; its default is {default!r}.") from None


@cache
def _get_type_adapter(settings_class: type, name: str) -> Any:
    """Return the validator of the field `name`. pydantic is imported lazily, since that takes 0.1 s."""
    from pydantic import ConfigDict, Field, TypeAdapter

    bounds = next(setting.metadata for setting in fields(settings_class) if setting.name == name)
    annotation: Any = Annotated[get_type_hints(settings_class, include_extras=True)[name], Field(**bounds)]
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))
