"""The dashboard's navigation. Start it with `flavormix serve`."""

import streamlit as st

from pages import compare, ensembles, explore, learn, live_class, quark_gluon, your_data
from pages.parts.frame import frame


def main() -> None:
    pages = [
        st.Page(explore.show, title="Explore", default=True),
        st.Page(your_data.show, title="Your data", url_path="your-data"),
        st.Page(compare.show, title="Compare", url_path="compare"),
        st.Page(ensembles.show, title="Ensembles", url_path="ensembles"),
        st.Page(quark_gluon.show, title="Quark/gluon", url_path="quark-gluon"),
        st.Page(learn.show, title="Learn", url_path="learn"),
        st.Page(live_class.show, title="Class", url_path="class"),
        # The default page has no path of its own.
        st.Page(explore.show, title="Explore", url_path="explore", visibility="hidden"),
        st.Page(explore.show_toy, title="Explore a toy", url_path="toy", visibility="hidden"),
    ]
    with frame(pages):
        st.navigation(pages, position="top").run()
