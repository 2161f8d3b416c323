"""Types that every layer shares."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from flavormix_core.errors import InputError, quoted

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Progress: TypeAlias = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


def no_progress(stage: str, share: float) -> None:
    pass


class Settings(BaseModel):
    """A frozen, serialisable value that is checked when made, with one readable error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            if cause := first.get("ctx", {}).get("error"):
                raise InputError(str(cause)) from None
            name = ".".join(
                part
                for part in first["loc"]
                if isinstance(part, str) and part in type(self).model_fields
            )
            remedy = first["msg"].replace("Input should", "it should")
            raise InputError(
                f"{name or 'A setting'} is {quoted(first['input'])}: {remedy}."
            ) from None

    def changed(self, **changes: Any) -> Self:
        return type(self)(**{**dict(self), **changes})
