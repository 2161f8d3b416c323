"""How long work reports on itself."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


def no_progress(stage: str, share: float) -> None:
    pass
