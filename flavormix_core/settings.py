"""Frozen, checked values that describe work."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from flavormix_core.errors import InputError, quoted

# By the start of pydantic's name for a fault. The braces take the bound that it broke.
REMEDIES = {
    "greater_than_equal": "Give {ge} or more",
    "greater_than": "Give more than {gt}",
    "less_than_equal": "Give {le} or less",
    "less_than": "Give less than {lt}",
    "too_short": "Give {min_length} or more values",
    "too_long": "Give {max_length} values at most",
    "missing": "Give it in full",
    "literal": "Choose {expected}",
    "int": "Give a whole number",
    "float": "Give a number",
    "finite": "Give a finite number",
    "bool": "Give true or false",
    "string": "Give text",
    "tuple": "Give a list",
    "dict": "Give a dict",
    "model_type": "Give a {class_name}",
}


def _in_plain_words(fault: Mapping[str, Any], settings: type[BaseModel]) -> str:
    details, name = fault.get("ctx", {}), next(iter(fault["loc"]), "")
    if cause := details.get("error"):
        return str(cause)
    if fault["type"] == "extra_forbidden":
        return (
            f"There is no setting {quoted(name)}. Choose from {', '.join(settings.model_fields)}."
        )
    remedy = next((r for kind, r in REMEDIES.items() if fault["type"].startswith(kind)), None)
    bounds = {k: f"{v:g}" if isinstance(v, float) else v for k, v in details.items()}
    advice = remedy.format(**bounds) if remedy else "Give a value of the kind that the manual shows"
    return f"The setting {name} is {quoted(fault['input'])}. {advice}."


class Settings(BaseModel):
    """A frozen, serialisable value that is checked when made, with one readable error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_in_plain_words(error.errors()[0], type(self))) from None

    def changed(self, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})

    @classmethod
    def bounds(cls, field: str) -> tuple[Any, Any]:
        rules = cls.model_fields[field].metadata
        low, high = (
            next((getattr(r, end) for r in rules if hasattr(r, end)), None) for end in ("ge", "le")
        )
        return low, high


def as_list(values: Any) -> Any:
    """What is no collection goes on, to be refused with its setting's name."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else values
