"""The sidebar of Your data: from uploaded files to the description of a run."""

from pathlib import Path
from typing import Any

import streamlit as st

from flavormix_core.data.columns import NONE
from flavormix_core.limits import MAX_BINS, MAX_JETS
from flavormix_core.model.priors import Prior
from flavormix_core.workflow.inspection import Contents, inspect_file
from flavormix_core.workflow.run import Run, file_run
from pages.parts import controls
from pages.parts.controls import numbers_in
from pages.parts.forms import Form
from pages.parts.remedies import BINS, CUTS, GUIDE, label
from pages.parts.session import EndOfPage
from pages.parts.uploads import chosen_tree
from pages.parts.waiting import compute, task

TRANSFORMS = ("auto", "none", "logit")
# These settings outlive a file, so that its replacement is fitted in the same way.
FORM = Form("file", kept=True)


def _contents(slot: str, path: Path) -> Contents:
    return compute(slot, task(inspect_file, str(path), chosen_tree(slot, path)))


def _columns(
    name: str, contents: Contents, proposed: list[str], help: str, **extra: Any
) -> list[str]:
    """The visitor's own choice stays for as long as the file, or its tree, has those columns."""
    chosen: dict[str, list[str]] = st.session_state.setdefault("chosen columns", {})
    own = chosen.get(name)
    start = own if own and set(own) <= set(contents.names) else proposed
    identity = FORM.identity(f"{name} of {hash((*contents.names, contents.tree))}")
    # Options and chips are plain text, not Markdown.
    columns: list[str] = st.multiselect(
        label(name),
        contents.names,
        start,
        help=help,
        **{"placeholder": "none", **identity, **extra},
    )
    if columns != start:
        chosen[name] = columns
    return columns


def _main_options(contents: Contents, guided: bool) -> dict[str, Any]:
    scores = _columns(
        "scores", contents, contents.scores, "One per-jet branch, or one column for each jet."
    )
    classes = FORM.text(
        "classes",
        label("classes"),
        "",
        "Such as llll,blll,bbll, with one letter for each jet; or all. Flavors that no class "
        "names count as l. List every class that can be there: no check can find a missing one.",
        placeholder="the guide's" if guided else "such as llll,blll,bbll",
    )
    points = FORM.text(
        "threshold",
        label("threshold"),
        "",
        "Scores on the file's own scale, with commas between them. Each may have a name.",
        placeholder="such as medium=0.277",
    )
    thresholds = [each for each in points.replace(";", ",").split(",") if each.strip()]
    return {"scores": scores, "classes": classes, "threshold": thresholds}


def _cuts(contents: Contents) -> dict[str, Any]:
    def number(
        name: str, bounds: tuple[float, float | None], step: float, help: str, **extra: Any
    ) -> Any:
        return FORM.number(name, label(name), None, bounds, step, help, **extra)

    like_scores = "Leave empty if they are named like the scores, as Jet_pt or pt_1."
    is_cut = any(st.session_state.get(FORM.key(name)) for name in ("min_pt", "max_eta"))
    with st.expander(CUTS, expanded=contents.per_jet or is_cut):
        return {
            "min_pt": number(
                "min_pt",
                (0, None),
                5.0,
                "In the file's units. The leading jets that pass are kept.",
            ),
            "max_eta": number(
                "max_eta", (0.1, None), 0.1, "Taggers need tracks: 2.4 or 2.5 is usual."
            ),
            "jets": number(
                "jets",
                (1, MAX_JETS),
                1,
                "The leading ones are kept. Needed only if the classes are all, or the guide's.",
                placeholder="from the classes",
            ),
            "flavors": _columns(
                "flavors",
                contents,
                contents.flavors,
                "Used only to score the result, never to fit.",
            )
            or [NONE] * bool(contents.flavors),
            "pt": _columns("pt", contents, [], like_scores, placeholder="found by name"),
            "eta": _columns("eta", contents, [], like_scores, placeholder="found by name"),
        }


def _guide_columns(contents: Contents, scores: list[str]) -> dict[str, Any]:
    help, usual = "Leave empty to take the sample's, or the usual names.", "found by name"
    is_plain = bool(contents.flavors) and set(scores) <= set(contents.names)
    with st.expander(GUIDE, expanded=not is_plain):
        return {
            "guide_tree": contents.tree,
            "guide_scores": _columns("guide_scores", contents, [], help, placeholder=usual),
            "guide_flavors": _columns("guide_flavors", contents, [], help, placeholder=usual),
            "guide_weight": st.selectbox(
                label("guide_weight"),
                [NONE, *contents.names],
                None,
                placeholder=usual,
                help="Such as weight or genWeight. Choose none to leave it out.",
                **FORM.identity("guide_weight"),
            ),
        }


def _bins() -> dict[str, Any]:
    with st.expander(BINS):
        return {
            "bins": FORM.number(
                "bins",
                label("bins"),
                None,
                (2, MAX_BINS),
                1,
                "Equal bins over the range.",
                placeholder="24",
            ),
            "range": FORM.text(
                "range",
                label("range"),
                "",
                "Two numbers, on the binned scale.",
                placeholder="from the scores",
            ),
            "edges": FORM.text(
                "edges",
                label("edges"),
                "",
                "Instead of bins and a range: working points, for example.",
                placeholder="none",
            ),
            "transform": FORM.choice(
                "transform",
                label("transform"),
                TRANSFORMS,
                "auto",
                "Auto bins probabilities in their logit.",
            ),
        }


def file_setup(path: Path, guide: Path | None) -> Run:
    """Every widget is drawn before any value is checked, so that a mistake can be mended."""
    contents = _contents("sample", path)
    guide_contents = _contents("guide", guide) if guide else None
    with st.sidebar:
        options = _main_options(contents, guide is not None)
        name = controls.prior_name(FORM, Prior())
        options |= _cuts(contents)
        options |= _guide_columns(guide_contents, options["scores"]) if guide_contents else {}
        options |= _bins()
        with st.expander("Settings of the prior"):
            prior = controls.prior_settings(FORM, Prior(), name)
            seed = FORM.seed(1, "The same seed gives the same draws.")
    if not options["scores"]:
        st.info("Choose the score columns in the sidebar: one for each jet, or one per-jet branch.")
        raise EndOfPage
    options["range"] = numbers_in(options["range"], "ends of the range") or None
    options["edges"] = numbers_in(options["edges"], "edges") or None
    return file_run(
        path, tree=contents.tree, guide=guide, prior=Prior(name=name, **prior), seed=seed, **options
    )
