"""Bounds that a host sets through the environment, as FLAVORMIX_TIME_LIMIT and so on."""

import os

from pydantic import Field

from flavormix_core.errors import InputError
from flavormix_core.settings import Settings


class Configuration(Settings):
    cores: int | None = Field(default=None, ge=1)
    memory_mb: int | None = Field(default=None, ge=1)
    idle_seconds: float = Field(default=120, gt=0)  # after which a spare worker ends
    time_limit: float = Field(default=3600, gt=0)  # seconds, for one job
    queue_length: int = Field(default=200, ge=1)  # waiting requests; an ensemble is one
    job_memory_mb: int = Field(default=4000, ge=1)
    results_memory_mb: int = Field(default=200, ge=0)  # finished jobs kept by the server
    cache_mb: int = Field(default=1000, ge=0)
    # An absent visitor's uploads wait this long for a lost connection to come back. Streamlit
    # forgets a session after 120 s, without closing it.
    away_seconds: float = Field(default=90, gt=0, le=110)
    conda_mirror: str = "conda-forge"  # a channel's name or URL
    keep_toolchain: bool = False  # for whoever edits the Stan programs
    upload_mb: int = Field(default=500, ge=1)


def configuration() -> Configuration:
    given = {
        name: os.environ.get(f"FLAVORMIX_{name.upper()}") for name in Configuration.model_fields
    }
    try:
        return Configuration(**{name: value for name, value in given.items() if value})
    except InputError as error:
        name, problem = str(error).split(" ", 1)
        raise InputError(f"FLAVORMIX_{name.upper()} {problem}") from None
