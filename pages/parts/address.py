"""The browser's address, which holds the view of every page.

The session has the current copy. The browser's may lag behind it, and is followed only when it is
news: on arrival, after Back or Forward, and from a link.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import streamlit as st

from pages.parts.session import script_context


@dataclass
class Address:
    entries: dict[str, str] = field(default_factory=dict)
    epoch: int = 0  # part of the keys of widgets, so a new one starts them again from the entries
    superseded: list[dict[str, str]] = field(default_factory=list)
    """Earlier entries that a browser on a slow link may still report."""

    def get(self, name: str) -> str | None:
        return self.entries.get(name)

    def update(self, changes: Mapping[str, str | None]) -> None:
        """None removes an entry. Each call that changes something is one step of the history."""
        entries = {k: text for k, text in {**self.entries, **changes}.items() if text is not None}
        if entries != self.entries:
            self.superseded.append(self.entries)
            self.entries = entries
            st.query_params.from_dict(entries)

    def replace(self, changes: Mapping[str, str | None]) -> None:
        """For a change that the widgets have not made themselves."""
        self.update(changes)
        self.epoch += 1

    def follow_browser(self) -> None:
        """Before the navigation, so that a page switch and its address are one step."""
        reported, went_back = st.query_params.to_dict(), script_context().is_history_navigation
        lags = reported in self.superseded and bool(reported)
        if reported != self.entries and (went_back or (reported and not lags)):
            self.entries, self.epoch = reported, self.epoch + 1
        if reported == self.entries:
            self.superseded.clear()
        else:
            st.query_params.from_dict(self.entries)


def address() -> Address:
    return st.session_state.setdefault("address", Address())
