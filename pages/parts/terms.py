"""The field's words, each explained where it first appears on a page."""

import re

import streamlit as st

from flavormix_core.reporting.tables import WITHOUT_PRIOR
from pages.parts.introduction import is_newcomer

TERMS = {
    "jet": "A spray of particles from one quark or gluon.",
    "score": "What a tagger makes of a jet. A b-tag score tends to be higher for b jets.",
    "class": "The flavors of an event's jets, in any order: ccbb has two c jets and two b jets.",
    "tagger": "A rule that tells one kind of jet from another.",
    "flavor": "A jet's origin: a bottom quark (b), a charm quark (c), or anything lighter (l).",
    "curve": "How the scores of one flavor's jets are distributed.",
    "guide": "A first guess at a curve, usually from simulation. It may be wrong.",
    "without prior": f"This {WITHOUT_PRIOR}",
    "prior": "What the fit believes before it sees the events, such as how far to trust a guide.",
    "posterior": "What the fit believes once it has seen the events.",
    "credible": "A 95% credible interval holds 95% of what the fit believes.",
    "upper limit": "The fit is 95% sure that the fraction is smaller.",
    "converged": "The sampler's independent chains agree, so the arithmetic can be trusted.",
    "effective draws": "How many independent answers the sampler's draws are worth. Also ESS.",
    "R-hat": "How much the sampler's chains differ. At 1 they agree.",
    "model checks": "Tests of whether samples simulated from the fit look like this one.",
    "blind line": "Fractions at which the events cannot tell signal from a change of the curves.",
    "fixed templates": "The classic fit, which takes the guides as exact.",
    "cut and count": "The classic estimate from how many of an event's jets pass a threshold.",
    "Cramér-Rao": "The smallest error that the events allow any unbiased fit.",
    "oracle": "A fit that is told the true curves. No method can do better.",
    "working point": "A threshold on the score, named by the share of b jets that pass.",
    "efficiency": "The share of a flavor's jets, or of a class's events, that pass a threshold.",
    "scale factor": "An efficiency in the events, over that of the guide.",
    "AUC": "The area under the ROC curve, of signal kept against background kept. 1 is perfect.",
    "toy": "A simulated sample whose truth is known.",
    "bias": "The mean of the fits' distances from the truth, with their signs.",
    "RMS error": "The typical distance of a fit from the truth: the root of its mean square.",
    "pull": "A distance from the truth or from the prediction, in units of its error.",
    "coverage": "How often an interval holds the truth.",
    "pT": "A jet's momentum across the beam.",
    "quark weight": "The share of the Poisson with the lower mean, which stands for quark jets.",
    "n_SD": "The soft-drop multiplicity: how often a jet splits into two energetic parts.",
    "quark rate": "The lower of the two Poissons' means of n_SD, a jet's hard splittings.",
    "gluon rate": "The higher of the two Poissons' means: gluons split more often than quarks.",
    "chi-squared": "The sum of the squared pulls. A good fit has about one per degree of freedom.",
    "degrees of freedom": "The number of bins, less the numbers that were fitted to them.",
    "Hellinger": "A distance between the fitted and the observed distribution, from 0 to 1.",
    "KL": "The Kullback-Leibler divergence of two distributions. At 0 they are equal.",
    "held-out accuracy": "The share of jets tagged rightly, among those that the fit did not see.",
}
IN_INTRODUCTION = ("jet", "score", "class")  # and on nearly every line, so they get no icon
_BY_LOWER_CASE = {term.lower(): meaning for term, meaning in TERMS.items()}
# A whole word in running text, so not a part of a file's or a column's name.
_WORDS = "|".join(term.replace("-", r"\\?-") for term in TERMS if term not in IN_INTRODUCTION)
_TERM = re.compile(rf"(?<!\S)({_WORDS})s?(?=(\\?[,.;:])?(\s|$))", re.IGNORECASE | re.ASCII)


def forget_terms() -> None:
    st.session_state["first appearances"] = {}


def explained(markdown: str) -> str:
    """With a help icon after each term that is new on this page. A regular gets none."""
    first: dict[str, str] = st.session_state["first appearances"]
    # A text is known by its first line, so a table that grows or is drawn again keeps its icons.
    own, meanings = markdown.partition("\n")[0], dict(_BY_LOWER_CASE)

    def with_help(found: re.Match[str]) -> str:
        term = found[1].lower().replace("\\", "")
        is_new = first.setdefault(term, own) == own and term in meanings
        return f"{found[0]}:help[{meanings.pop(term)}]" if is_new else found[0]

    return _TERM.sub(with_help, markdown) if is_newcomer() else markdown


def glossary() -> None:
    with st.popover("Terms", type="tertiary"):
        terms = sorted(TERMS, key=str.lower)
        st.markdown("\n".join(f"- **{term}:** {TERMS[term]}" for term in terms))
