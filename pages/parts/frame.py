"""What surrounds every page: its layout, its links to other pages, and its errors."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from flavormix_core.errors import FlavormixError
from pages.hosting.services import services
from pages.parts.address import address
from pages.parts.forms import view
from pages.parts.remedies import in_the_pages_words
from pages.parts.session import EndOfPage, current_download, start_run, visitor
from pages.parts.terms import explained, forget_terms, glossary

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding-top: 4.2rem; max-width: 1500px; }
[data-testid="stSidebarHeader"] { height: 2.2rem; margin-bottom: 0; }
[data-testid="stMarkdownContainer"]:has(> table) { overflow-x: auto; }
[data-stale="true"] [data-testid="stDownloadButton"] { pointer-events: none; }
/* The server hears of an upload only when it has arrived. */
.stApp:has([data-testid="stFileChipIconSpinner"]) [data-testid="stMainBlockContainer"] {
  opacity: 0.33; pointer-events: none;
}
/* Nor does it hear of a number that is out of range. */
.stApp:has(input[aria-invalid="true"]) :is(table, .stAlert, .stPlotlyChart) { opacity: 0.33; }
[data-testid="stElementContainer"]:has(> [data-testid="stHtml"] > script) { display: none; }
@media (pointer: coarse), (max-width: 639px) {
  .modebar-container, [data-testid="stElementToolbar"] { display: none !important; }
}
@media (min-width: 640px) {
  [data-testid="stMainBlockContainer"] { padding-inline: 2.5rem; }
  td { white-space: nowrap; }
  th { overflow-wrap: normal; word-break: normal; }
}
@media (max-width: 639px) {
  [data-testid="stMarkdownContainer"] > table :is(th, td) {
    font-size: 0.75rem; padding: 0.25rem; overflow-wrap: normal; word-break: normal;
  }
  .katex-display > .katex { white-space: normal; }
}
@media (max-width: 1000px) {
  h3 span span:has(> span) { display: block; line-height: 0.8; }
  [data-testid="stMain"] [data-testid="stColumn"]:has([data-testid="stPlotlyChart"]) {
    min-width: 100%;
  }
}
</style>"""
# Plotly would zoom on a swipe. Without touches it still gets a tap, as a click.
SWIPES_SCROLL = """<script>
window.keepTouchFromCharts ??= event => {
  if (event.target.closest?.(".js-plotly-plot")) event.stopPropagation();
};
for (const kind of ["touchstart", "touchmove", "touchend"])
  document.addEventListener(kind, window.keepTouchFromCharts, {capture: true, passive: true});
</script>"""
# Streamlit keeps a focused widget on the page, beside its successor, until the fit ends.
HIDE_OLD_WIDGETS = (
    "<style>[class*=st-key-view]:not([class*=st-key-{current}-]) {{ display: none; }}</style>"
)
CHART = {
    "displaylogo": False,
    "toImageButtonOptions": {"format": "svg"},
    "modeBarButtonsToRemove": ["lasso2d", "select2d"],
}


@contextlib.contextmanager
def frame(pages: Sequence[Any]) -> Iterator[None]:
    st.set_page_config("flavormix", layout="wide", initial_sidebar_state="auto")
    services().last_seen[visitor()] = time.monotonic()
    run = start_run()
    forget_terms()
    address().follow_browser()
    st.html(STYLE + HIDE_OLD_WIDGETS.format(current=view().prefix))
    st.html(SWIPES_SCROLL, unsafe_allow_javascript=True)
    st.session_state["pages"] = {page.url_path: page for page in pages}
    try:
        yield
    except FlavormixError as error:
        st.error(literal(in_the_pages_words(str(error))))
    except EndOfPage:
        pass
    # A run that a newer one has interrupted does not come here, and leaves the claims to that one.
    services().queue.release_all(visitor(), but=run.slots)
    run.ended.set()


def scroll_to_top_of(content: str) -> None:
    """The script runs again whenever the name of the content changes."""
    scroll = "document.querySelector('[data-testid=stMain]')?.scrollTo(0, 0)"
    st.html(f"<script>{scroll}; // {content}</script>", unsafe_allow_javascript=True)


def literal(text: str) -> str:
    """Text that Markdown shows as it is. The word joiner breaks up bare links and emoji codes."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def heading(title: str, question: str) -> None:
    with st.container(horizontal=True, wrap=False):
        st.markdown(f"### {title} &nbsp; :gray[:small[{question}]]", width="stretch")
        glossary()


def url_of(path: str) -> str:
    """As the browser would spell it, behind whatever proxy."""
    here = (st.context.url or "").rstrip("/")
    root, _, last = here.rpartition("/")
    return f"{root if last in st.session_state['pages'] and root.count('/') > 1 else here}/{path}"


def link_to(path: str, label: str, changes: Mapping[str, str] | None = None) -> None:
    query = {**address().entries, **changes} if changes else None
    st.page_link(st.session_state["pages"][path], label=f"{label} →", query_params=query)


def go_to(path: str) -> None:
    st.switch_page(st.session_state["pages"][path], query_params=address().entries)


def download(label: str, name: str, make: Callable[[], bytes], **extra: Any) -> None:
    st.download_button(label, current_download(name, make), name, on_click="ignore", **extra)


def chart(figure: go.Figure, reading: str = "", *, name: str, **selection: Any) -> None:
    """`name` identifies the chart, so the browser redraws it in place."""
    st.plotly_chart(figure, config=CHART, key=f"chart:{name}", **selection)
    if reading:
        caption(reading)


def caption(text: str) -> None:
    st.caption(explained(text))


def table(rows: Sequence[Mapping[str, Any]]) -> None:
    """For a few rows. Markdown is far lighter than Streamlit's tables."""
    lines = [list(rows[0]), *(row.values() for row in rows)]
    cells = (" | ".join(literal(str(cell)) for cell in line) for line in lines)
    header, *body = (f"| {line} |" for line in cells)
    st.markdown(explained("\n".join([header, "|---" * len(rows[0]) + "|", *body])))


def tabs(name: str, *labels: str) -> str:
    """The chosen one of several views; only that view is computed."""
    return view().choice(
        name, "View", labels, labels[0], widget=st.segmented_control, label_visibility="collapsed"
    )
