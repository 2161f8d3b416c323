"""One visitor's run of a page: how it ends, and what it hands out afterwards."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import streamlit as st
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx

from flavormix_core.errors import FlavormixError

# An edit that is sent just before a click has started its run by then.
EDIT_SECONDS = 0.3
LONGEST_WAIT = 150  # the browser gives a download three minutes


class EndOfPage(Exception):  # noqa: N818
    """Unlike st.stop, this cannot be mistaken for a run that a newer one has interrupted."""


def script_context() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context
    return context


def visitor() -> str:
    return script_context().session_id


@dataclass
class PageRun:
    slots: set[str] = field(default_factory=set)  # of the queue, claimed so far
    reused: bool = False  # its fit was finished before it asked
    sidebar: Literal["simulation", "files", "lessons"] = "simulation"  # what it holds
    downloads: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    ended: threading.Event = field(default_factory=threading.Event)


_this_thread = threading.local()


def start_run() -> PageRun:
    _this_thread.run = run = PageRun()
    st.session_state.setdefault("latest run", [run])[0] = run
    return run


def this_run() -> PageRun:
    return _this_thread.run


def current_download(name: str, make: Callable[[], bytes]) -> Callable[[], bytes]:
    """A click during a refit waits for the new result, and never gets the old one."""
    this_run().downloads[name] = make
    latest: list[PageRun] = st.session_state["latest run"]

    def download() -> bytes:
        time.sleep(EDIT_SECONDS)
        deadline = time.monotonic() + LONGEST_WAIT
        while not latest[0].ended.wait(0.1) and time.monotonic() < deadline:
            pass
        if name not in latest[0].downloads:
            raise FlavormixError("The result to download is no longer on the page.")
        return latest[0].downloads[name]()

    return download
