"""The shape that every lesson has."""

import streamlit as st

from flavormix_core.exchange.links import to_query
from flavormix_core.pipeline.run import Run
from pages.parts.frame import link_to
from pages.parts.terms import explained


def ask(question: str, background: str, equation: str) -> None:
    st.markdown(f"**{question}** {explained(background)}")
    st.latex(equation)


def conclude(conclusion: str, run: Run | None = None) -> None:
    st.info(f"**Conclusion.** {explained(conclusion)}")
    if run:
        link_to("explore", "Take this set-up to Explore", to_query(run))
