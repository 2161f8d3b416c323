"""A newcomer's first minute."""

import streamlit as st

from flavormix_core.teaching.figures import event_svg

FOLDED_COOKIE, YEAR = "flavormix-introduction-folded", 365 * 24 * 3600
TERMS = {
    "b, c, l": "The *flavor* of a jet: from a bottom quark, a charm quark, or anything lighter.",
    "Curve": "How the scores of one flavor's jets are distributed.",
    "Guide": "A first guess at a curve, usually from simulation. It may be wrong.",
    "Prior": "What the fit believes before it sees the events, such as how far to trust a guide.",
    "Posterior": "What it believes afterwards. A 95% *credible interval* holds 95% of that.",
    "Converged": "The sampler's independent chains agree, so the arithmetic can be trusted.",
    "Working point": "A threshold on the score, named by the *efficiency*: the b jets that pass.",
    "Scale factor": "An efficiency in the events, over that of the guide.",
    "ROC, AUC": "The signal kept against the background kept, and the area under that curve.",
    "Toy, pull": "A simulated sample, and its fit's distance from the truth, in errors.",
    "pT": "A jet's momentum across the beam.",
}


def introduction() -> None:
    """It stays folded in a browser that has folded it."""
    begins_open = st.session_state.setdefault(
        "introduction is open", st.context.cookies.get(FOLDED_COOKIE) != "1"
    )
    title = "New here? What cccc, ccbb and bbbb are"
    with (folder := st.expander(title, begins_open, key="introduction", on_change="rerun")):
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


def terms() -> None:
    with st.popover("Terms", type="tertiary"):
        st.markdown("\n".join(f"- **{term}.** {meaning}" for term, meaning in TERMS.items()))
