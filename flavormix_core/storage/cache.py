"""Results on disk. Any read may miss and any write may fail: the cache only ever saves time."""

import contextlib
import functools
import hashlib
import logging
import sqlite3
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import diskcache

from flavormix_core.configuration import configuration
from flavormix_core.paths import PACKAGE, STAN, cache_folder, models_folder

DIGEST_SIZE = 32
LOCK_SECONDS = 0.5
_WRITING_PRESETS = ContextVar("writing_presets", default=False)


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """diskcache would unpickle a row that says it is a pickle (CVE-2025-69872)."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        if mode != diskcache.core.MODE_RAW:
            return None
        return super().fetch(mode, filename, value, read)


@functools.cache
def _code_digest() -> bytes:
    files = sorted([*STAN.rglob("*.stan"), *PACKAGE.rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


def key_of(*parts: str | bytes) -> str:
    """Changes with the parts, and with any of the Stan programs or the core's code."""
    digests = (hashlib.sha256(p.encode() if isinstance(p, str) else p).digest() for p in parts)
    return hashlib.sha256(_code_digest() + b"".join(digests)).hexdigest()


@contextlib.contextmanager
def _opened() -> Iterator[Any]:
    folder = cache_folder() / "results"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Opening a Cache would wait a whole minute for a lock, whatever its timeout.
    with contextlib.closing(
        sqlite3.connect(folder / "cache.db", LOCK_SECONDS, isolation_level=None)
    ) as probe:
        probe.execute("BEGIN EXCLUSIVE")
    with diskcache.Cache(
        folder,
        timeout=LOCK_SECONDS,
        # A write-ahead log and mapped files need shared memory, which network folders lack.
        sqlite_journal_mode="delete",
        sqlite_mmap_size=0,
        disk=_BytesOnly,
        disk_min_file_size=2**30,  # in SQLite, a write that fails leaves no half file behind
        size_limit=configuration().cache_mb * 2**20,
        eviction_policy="least-recently-used",
    ) as cache:
        yield cache


_TROUBLE = (OSError, OverflowError, sqlite3.Error, diskcache.Timeout)


def _preset_file(key: str) -> Path:
    return models_folder() / "presets" / key


def _sealed(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest() + value


def read(key: str) -> bytes | None:
    for fetch in (_read_preset,) if _WRITING_PRESETS.get() else (_read_preset, _read_result):
        with contextlib.suppress(*_TROUBLE):
            stored = fetch(key)
            if isinstance(stored, bytes) and stored == _sealed(key, stored[DIGEST_SIZE:]):
                return stored[DIGEST_SIZE:]
    return None


def _read_preset(key: str) -> bytes:
    return _preset_file(key).read_bytes()


def _read_result(key: str) -> object:
    with _opened() as cache:
        return cache.get(key)


def write(key: str, value: bytes) -> None:
    if _WRITING_PRESETS.get():
        _preset_file(key).write_bytes(_sealed(key, value))
        return
    try:
        with _opened() as cache:
            cache.set(key, _sealed(key, value))
    except _TROUBLE as error:
        logging.getLogger(__name__).warning(
            "The result is fine, but it could not be cached (%s). If that lasts, free some space, "
            "delete the cache's results folder, or set FLAVORMIX_CACHE to a writable folder.",
            error,
        )


@contextlib.contextmanager
def writing_presets() -> Iterator[None]:
    """Results go beside the models, where eviction and a container's volume do not reach."""
    _preset_file("any").parent.mkdir(parents=True, exist_ok=True)
    restore = _WRITING_PRESETS.set(True)
    try:
        yield
    finally:
        _WRITING_PRESETS.reset(restore)
