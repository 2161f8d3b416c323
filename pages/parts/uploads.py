"""Uploads on disk, where workers can read them, in folders that end with the visitor's session."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from flavormix_core.errors import InputError
from pages.hosting.services import services
from pages.parts.frame import literal

TABLE_TYPES = ["csv", "tsv", "txt", "parquet", "root"]


@dataclass(frozen=True)
class _Stored:
    folder: tempfile.TemporaryDirectory[str]  # removed when the session lets go of it
    path: Path


def _store(slot: str) -> None:
    file: Any = st.session_state[f"uploader:{slot}"]
    st.session_state.pop(f"upload:{slot}", None)
    if file is None:
        return
    try:
        folder = tempfile.TemporaryDirectory(dir=services().uploads)
        path = Path(
            folder.name,
            slot,  # in the repeat command, this tells a guide from a sample of the same name
            re.sub(r"[/\\\x00]|^\.", "_", file.name).encode()[-200:].decode(errors="ignore"),
        )
        path.parent.mkdir()
        path.write_bytes(file.getbuffer())
        st.session_state[f"upload:{slot}"] = _Stored(folder, path)
    except OSError:
        st.session_state[f"upload failed:{slot}"] = True


def uploaded(slot: str, label: str, types: list[str], help: str) -> Path | None:
    """The file outlives a page switch, which empties Streamlit's own widget."""
    in_widget = st.file_uploader(
        label, types, key=f"uploader:{slot}", help=help, on_change=_store, args=(slot,)
    )
    if st.session_state.pop(f"upload failed:{slot}", False):
        raise InputError(
            "The server has no room for this file. Try a smaller one, or tell its host."
        )
    stored: _Stored | None = st.session_state.get(f"upload:{slot}")
    if stored and in_widget is None:
        st.button(
            f"Remove {literal(stored.path.name)}",
            key=f"remove:{slot}",
            on_click=st.session_state.pop,
            args=(f"upload:{slot}",),
        )
    return stored.path if stored else None
