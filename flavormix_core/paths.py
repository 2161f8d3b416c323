"""Where the bundled sources and the cache are, in a checkout and in an installed package."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent
# An editable install also holds a stale bundled copy, so go by this file's own place.
IS_INSTALLED = (PACKAGE / "_bundled").is_dir()
SOURCES = PACKAGE / "_bundled" if IS_INSTALLED else PACKAGE.parent
STAN = SOURCES / "stan"


def users_path(name: str | Path) -> Path:
    """With ~ spelled out. Path.expanduser would raise on a file named like ~data.csv."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def cache_folder() -> Path:
    default = user_cache_path("flavormix") if IS_INSTALLED else SOURCES / "cache"
    return Path(os.environ.get("FLAVORMIX_CACHE") or default).expanduser().absolute()


def models_folder() -> Path:
    """Toolchain and compiled models. A container keeps them apart from its cache volume."""
    return Path(os.environ.get("FLAVORMIX_MODELS") or cache_folder() / "models").absolute()
