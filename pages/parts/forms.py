"""Families of widgets, and where their values are kept."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import streamlit as st

from flavormix_core.settings import Settings
from pages.parts.address import address

Value = TypeVar("Value")


@dataclass(frozen=True)
class Form:
    """A new prefix makes its widgets start again from their given values."""

    prefix: str
    kept: bool = False  # over a page switch; needless where the given values are the current ones
    hidden: bool = False  # nothing is drawn, but a value that has just arrived still counts

    def key(self, name: str) -> str:
        return f"{self.prefix}:{name}"

    def identity(self, name: str) -> dict[str, Any]:
        return {"key": self.key(name), "persist_state": "session" if self.kept else None}

    def part(self, name: str, hidden: bool = False) -> Self:
        return replace(self, prefix=self.key(name), hidden=hidden)

    def _widget(
        self, name: str, given: Value, draw: Callable[[Value], Value], read: Callable[[str], Value]
    ) -> Value:
        """`read` turns text into an allowed value, or raises ValueError."""
        return st.session_state.get(self.key(name), given) if self.hidden else draw(given)

    def number(
        self,
        name: str,
        label: str,
        given: Any,
        bounds: tuple[Any, Any],
        step: float,
        help: str | None = None,
        slider: bool = False,
        **extra: Any,
    ) -> Any:
        """Whole if the step is."""
        widget: Any = st.slider if slider else st.number_input
        low, high = (None if end is None else type(step)(end) for end in bounds)
        shown = "%d" if isinstance(step, int) else "%g"

        def read(text: str) -> float:
            value = type(step)(text)
            if not (-1e300 if low is None else low) <= value <= (1e300 if high is None else high):
                raise ValueError
            return value

        def draw(start: Any) -> Any:
            return widget(
                label, low, high, start, step, shown, help=help, **self.identity(name), **extra
            )

        return self._widget(name, given, draw, read)

    def setting(
        self, settings: Settings, field: str, label: str, step: float, help: str, **extra: Any
    ) -> Any:
        """A number with the bounds of its field."""
        bounds = settings.bounds(field)
        return self.number(field, label, getattr(settings, field), bounds, step, help, **extra)

    def seed(self, given: int, help: str, name: str = "seed") -> int:
        return self.number(name, "Seed", given, (0, 2**32 - 1), 1, help)

    def choice(
        self,
        name: str,
        label: str,
        options: Sequence[Value],
        given: Value,
        help: str | None = None,
        widget: Callable[..., Any] | None = None,
        **extra: Any,
    ) -> Value:
        """In place of st.selectbox, `widget` may be a radio, segmented control or select slider."""

        def draw(start: Value) -> Value:
            first: dict[str, Any] = {"index": list(options).index(start)}
            if widget == st.segmented_control:
                first = {"default": start, "required": True}
            elif widget == st.select_slider:
                first = {"value": start}
            drawn: Any = widget or st.selectbox
            chosen = drawn(label, options, help=help, **first, **self.identity(name), **extra)
            return start if chosen is None else chosen

        return self._widget(
            name, given, draw, lambda text: options[[*map(str, options)].index(text)]
        )

    def toggle(self, name: str, label: str, given: bool = False, help: str | None = None) -> bool:
        def draw(start: bool) -> bool:
            return st.toggle(label, start, help=help, **self.identity(name))

        return self._widget(name, given, draw, lambda text: text == str(True))

    def text(self, name: str, label: str, given: str, help: str, **extra: Any) -> str:
        def draw(start: str) -> str:
            return st.text_input(label, start, help=help, **self.identity(name), **extra).strip()

        return self._widget(name, given, draw, str)


@dataclass(frozen=True)
class _InAddress(Form):
    def _widget(
        self, name: str, given: Value, draw: Callable[[Value], Value], read: Callable[[str], Value]
    ) -> Value:
        start = given
        with contextlib.suppress(ValueError):
            start = given if (text := address().get(name)) is None else read(text)
        value = draw(start)
        address().update({name: None if value == given else str(value)})
        return value


def view() -> Form:
    """Widgets whose values stand in the address by name, unless they are the given ones."""
    return _InAddress(f"view{address().epoch}")
