"""Uploads on disk, where workers can read them."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.runtime.uploaded_file_manager import UploadedFile

from flavormix_core.configuration import configuration
from flavormix_core.errors import InputError
from flavormix_core.exchange.inspection import trees_in
from pages.hosting.services import services
from pages.parts.address import address
from pages.parts.forms import Form
from pages.parts.frame import literal
from pages.parts.session import visitor
from pages.parts.waiting import compute, task

TABLE_TYPES = ["csv", "tsv", "txt", "gz", "bz2", "xz", "parquet", "root", "h5", "hdf5"]
MOST_UPLOADS = 4  # times the limit for one file, for all of a visitor's


def _remove(slot: str, kept: int = 0) -> None:
    paths = st.session_state.get(f"upload:{slot}", [])
    while len(paths) > kept:
        services().discard(paths.pop().parents[1])


def _store(slot: str, key: str) -> None:
    """A new batch replaces the last, unless it is to be added. The widget then starts empty."""
    held = st.session_state.get(key)
    # A batch that was stored comes once more, as deleted files, if another upload follows at once.
    files = [f for f in (held if isinstance(held, list) else [held]) if isinstance(f, UploadedFile)]
    if not files:
        return
    st.session_state[f"batches:{slot}"] = st.session_state.get(f"batches:{slot}", 0) + 1
    if not st.session_state.get(f"add:{slot}"):
        _remove(slot)
    paths: list[Path] = st.session_state.setdefault(f"upload:{slot}", [])
    earlier = len(paths)
    try:
        (own := services().folder_of(visitor())).mkdir(exist_ok=True)
        for file in files:
            name = re.sub(r"[/\\\x00]|^\.", "_", file.name).encode()[-200:].decode(errors="ignore")
            # In the repeat command, this folder tells a file from another of the same name.
            twins = sum(path.name == name for path in paths)
            paths.append(Path(tempfile.mkdtemp(dir=own), slot + str(twins or ""), name))
            paths[-1].parent.mkdir()
            paths[-1].write_bytes(file.getbuffer())
            runtime.get_instance().uploaded_file_mgr.remove_file(visitor(), file.file_id)  # type: ignore[attr-defined]
        held_bytes = sum(path.stat().st_size for path in own.rglob("*"))
        if held_bytes > MOST_UPLOADS * configuration().upload_mb * 2**20:
            raise OSError
    except OSError:
        _remove(slot, kept=earlier)
        st.session_state[f"upload failed:{slot}"] = True


def uploaded(
    slot: str, label: str, types: list[str], help: str, several: bool = False
) -> list[Path]:
    """The files outlive a page switch, which would empty Streamlit's own widget."""
    key = f"uploader:{slot}:{st.session_state.get(f'batches:{slot}', 0)}"
    uploader: Any = st.file_uploader
    uploader(label, types, several, key=key, help=help, on_change=_store, args=(slot, key))
    if st.session_state.pop(f"upload failed:{slot}", False):
        raise InputError(
            "The server has no room for these files. Try smaller ones, or tell its host."
        )
    paths: list[Path] = st.session_state.get(f"upload:{slot}", [])
    if paths:
        st.button(f"Remove {_named(paths)}", key=f"remove:{slot}", on_click=_remove, args=(slot,))
    if paths and several:
        st.toggle(
            "Add the next upload to it", key=f"add:{slot}", help="Otherwise that replaces it."
        )
    return paths


def _named(paths: Sequence[str | Path]) -> str:
    return literal(Path(paths[0]).name) + f" and {len(paths) - 1} more" * (len(paths) > 1)


def chosen_tree(slot: str, path: Path) -> str | None:
    """The picker comes before any tree is read, so it is there when one cannot be."""
    trees = compute(f"trees of {slot}", task(trees_in, str(path)))
    if len(trees) < 2:
        return None
    with st.sidebar:
        return Form(f"trees {trees}", kept=True).choice(
            slot, f"Tree of the {slot}", trees, trees[0], "This ROOT file has several."
        )


def name_files(
    sample: Sequence[str | Path], guide: Sequence[str | Path], bundle: Sequence[Path] = ()
) -> None:
    guided = f", guided by **{_named(guide)}**" if guide else ""
    saved = f", as saved in **{_named(bundle)}**" if bundle else ""
    st.caption(f"Result for **{_named(sample)}**{guided}{saved}")


def note_lost_uploads(has_uploads: bool) -> None:
    """The address outlives a reload, and the uploads do not."""
    if has_uploads or st.session_state.get("has uploaded"):
        st.session_state["has uploaded"] = True
        address().update({"uploads": "1" if has_uploads else None})
    elif address().get("uploads"):
        st.warning(
            "Uploads and their settings stay in the tab that made them, and a reload drops them. "
            "Upload your files again, or a zip that you saved under Export."
        )
