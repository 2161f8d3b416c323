"""Uploads on disk, where workers can read them."""

import re
import tempfile
from pathlib import Path
from typing import Any

import streamlit as st

from flavormix_core.errors import InputError
from flavormix_core.exchange.inspection import trees_in
from pages.hosting.services import services
from pages.parts.forms import Form
from pages.parts.frame import literal
from pages.parts.session import visitor
from pages.parts.waiting import compute, task

TABLE_TYPES = ["csv", "tsv", "txt", "parquet", "root"]


def _remove(slot: str) -> None:
    if path := st.session_state.pop(f"upload:{slot}", None):
        services().discard(path.parents[1])


def _store(slot: str) -> None:
    file: Any = st.session_state[f"uploader:{slot}"]
    _remove(slot)
    if file is None:
        return
    name = re.sub(r"[/\\\x00]|^\.", "_", file.name).encode()[-200:].decode(errors="ignore")
    try:
        own = services().folder_of(visitor())
        own.mkdir(exist_ok=True)
        # In the repeat command, the slot tells a guide from a sample of the same name.
        path = Path(tempfile.mkdtemp(dir=own), slot, name)
        path.parent.mkdir()
        st.session_state[f"upload:{slot}"] = path
        path.write_bytes(file.getbuffer())
    except OSError:
        _remove(slot)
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
    path: Path | None = st.session_state.get(f"upload:{slot}")
    if path and in_widget is None:
        st.button(
            f"Remove {literal(path.name)}", key=f"remove:{slot}", on_click=_remove, args=(slot,)
        )
    return path


def chosen_tree(slot: str, path: Path) -> str | None:
    """The picker comes before any tree is read, so it is there when one cannot be."""
    trees = compute(f"trees of {slot}", task(trees_in, str(path)))
    if len(trees) < 2:
        return None
    with st.sidebar:
        return Form(f"trees {trees}", kept=True).choice(
            slot, f"Tree of the {slot}", trees, trees[0], "This ROOT file has several."
        )


def name_files(sample: str, guide: str | None) -> None:
    guided = f", guided by **{literal(Path(guide).name)}**" if guide else ""
    st.caption(f"Result for **{literal(Path(sample).name)}**{guided}")
