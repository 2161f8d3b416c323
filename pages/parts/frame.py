"""What surrounds every page: its layout, its links to other pages, and its errors."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from flavormix_core.errors import FlavormixError

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding-top: 4.2rem; max-width: 1500px; }
[data-testid="stSidebarHeader"] { height: 2.2rem; margin-bottom: 0; }
[data-testid="stMarkdownContainer"]:has(> table) { overflow-x: auto; }
@media (min-width: 640px) {
  [data-testid="stMainBlockContainer"] { padding-inline: 2.5rem; }
  th, td { white-space: nowrap; }
}
@media (max-width: 639px) {
  [data-testid="stMarkdownContainer"] > table :is(th, td) {
    font-size: 0.75rem; padding: 0.25rem; overflow-wrap: normal; word-break: normal;
  }
  .katex-display > .katex { white-space: normal; }
}
@media (max-width: 1000px) {
  h3 span span:has(> span) { display: block; }
  [data-testid="stMain"] [data-testid="stColumn"]:has([data-testid="stPlotlyChart"]) {
    min-width: 100%;
  }
}
</style>"""
CHART = {
    "displaylogo": False,
    "toImageButtonOptions": {"format": "svg"},
    "modeBarButtonsToRemove": ["lasso2d", "select2d"],
}


@contextlib.contextmanager
def frame(pages: Sequence[Any]) -> Iterator[None]:
    st.set_page_config("flavormix", layout="wide", initial_sidebar_state="auto")
    st.html(STYLE)
    st.session_state["pages"] = {page.url_path: page for page in pages}
    try:
        yield
    except FlavormixError as error:
        st.error(literal(str(error)))


def literal(text: str) -> str:
    """Text that Markdown shows as it is. The word joiner breaks up bare links and emoji codes."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def heading(title: str, question: str) -> None:
    st.markdown(f"### {title} &nbsp; :gray[:small[{question}]]")


def link_to(path: str, label: str, query: Mapping[str, str] | None = None) -> None:
    st.page_link(
        st.session_state["pages"][path], label=f"{label} →", query_params=dict(query or {})
    )


def chart(figure: go.Figure, reading: str = "", *, name: str, **selection: Any) -> None:
    """`name` identifies the chart, so the browser redraws it in place."""
    st.plotly_chart(figure, config=CHART, key=f"chart:{name}", **selection)
    if reading:
        st.caption(reading)


def table(rows: Sequence[Mapping[str, Any]]) -> None:
    """For a few rows. Markdown is far lighter than Streamlit's tables."""
    lines = [list(rows[0]), *(row.values() for row in rows)]
    cells = (" | ".join(literal(str(cell)) for cell in line) for line in lines)
    header, *body = (f"| {line} |" for line in cells)
    st.markdown("\n".join([header, "|---" * len(rows[0]) + "|", *body]))


def tabs(name: str, *labels: str) -> str:
    """The chosen one of several views; only that view is computed."""
    return (
        st.segmented_control(
            name,
            labels,
            default=labels[0],
            required=True,
            key=f"tabs:{name}",
            label_visibility="collapsed",
            persist_state="session",
        )
        or labels[0]
    )
