"""Flavor fractions and tagger score curves, inferred together."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flavormix_core.api.functions import *  # noqa: F403

__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `flavormix --help` does not wait for NumPy.
    from importlib.util import find_spec

    if not name.startswith("_") and not find_spec(f"{__name__}.{name}"):
        from flavormix_core.api import functions as api

        if name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    from flavormix_core.api import functions

    return [*functions.__all__, "__version__"]
