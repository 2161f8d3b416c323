"""A newcomer's first minute."""

import streamlit as st

from flavormix_core.teaching.figures import event_svg

FOLDED_COOKIE, YEAR = "flavormix-introduction-folded", 365 * 24 * 3600


def is_newcomer() -> bool:
    """Until the introduction is folded, which the browser remembers."""
    return st.session_state.setdefault(
        "introduction is open", st.context.cookies.get(FOLDED_COOKIE) != "1"
    )


def introduction() -> None:
    title = "New here? What cccc, ccbb and bbbb are"
    with (folder := st.expander(title, is_newcomer(), key="introduction", on_change="rerun")):
        left, right = st.columns([5, 2], vertical_alignment="center")
        left.markdown(
            "A collision gives four sprays of particles, or **jets**, each from a charm (**c**) or "
            "a bottom (**b**) quark, and their letters name the event's **class**. We see only "
            "each jet's **score**, which tends to be higher for b, and from those alone the fit "
            "finds each class's **fraction** and each flavor's **curve** of scores."
        )
        right.image(event_svg())
    st.session_state["introduction is open"] = folder.open
    cookie = f"{FOLDED_COOKIE}={int(not folder.open)}; path=/; max-age={YEAR}; samesite=lax"
    st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)
