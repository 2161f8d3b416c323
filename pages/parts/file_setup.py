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
from pages.parts.controls import Form, numbers_in
from pages.parts.waiting import compute, task

TRANSFORMS = ("auto", "none", "logit")


def _contents(form: Form, slot: str, path: Path) -> Contents:
    contents = compute(slot, task(inspect_file, str(path), st.session_state.get(form.key("tree"))))
    if len(contents.trees) > 1:
        with st.sidebar:
            form.choice(
                "tree",
                f"Tree of the {slot}",
                contents.trees,
                contents.tree,
                "This ROOT file has several.",
            )
    return contents


def _columns(
    form: Form, name: str, label: str, contents: Contents, proposed: list[str], help: str
) -> list[str]:
    # Options and chips are plain text, not Markdown.
    return st.multiselect(
        label, contents.names, proposed, help=help, placeholder="none", **form.identity(name)
    )


def file_setup(path: Path, guide: Path | None) -> Run:
    # Each upload has its own folder, so a new file starts from its own proposals.
    form = Form(f"file {path.parents[1].name}", kept=True)
    guide_form = Form(f"guide {guide and guide.parents[1].name}", kept=True)
    contents = _contents(form, "sample", path)
    guide_contents = _contents(guide_form, "guide", guide) if guide else None
    options: dict[str, Any] = {"tree": contents.tree, "guide": guide}
    with st.sidebar:
        options["scores"] = _columns(
            form,
            "scores",
            "Score columns",
            contents,
            contents.scores,
            "One per-jet branch, or one column for each jet.",
        )
        options["classes"] = form.text(
            "classes",
            "Classes",
            "",
            "Such as llll,blll,bbll, with one letter for each jet; or all. Flavors that no class "
            "names count as l. List every class that can be there: no check can find a missing "
            "one.",
            placeholder="the guide's" if guide else "such as llll,blll,bbll",
        )
        options["threshold"] = (
            form.text(
                "thresholds",
                "Working points",
                "",
                "Scores on the file's own scale, with commas between them. Each may have a name.",
                placeholder="such as medium=0.277",
            )
            .replace(";", ",")
            .split(",")
        )
        options["threshold"] = [each for each in options["threshold"] if each.strip()]
        name = controls.prior_name(form, Prior())
        with st.expander("Cuts and other columns", expanded=contents.per_jet):
            options["min_pt"] = st.number_input(
                "Lowest pT",
                0.0,
                value=None,
                step=5.0,
                format="%g",
                help="In the file's units. The leading jets that pass are kept.",
                **form.identity("min_pt"),
            )
            options["max_eta"] = st.number_input(
                "Largest |eta|",
                0.1,
                value=None,
                step=0.1,
                format="%g",
                help="Taggers need tracks: 2.4 or 2.5 is usual.",
                **form.identity("max_eta"),
            )
            options["jets"] = st.number_input(
                "Jets per event",
                1,
                MAX_JETS,
                None,
                placeholder="from the classes",
                help="The leading ones are kept. Needed only if the classes are all, or the "
                "guide's.",
                **form.identity("jets"),
            )
            options["flavors"] = _columns(
                form,
                "flavors",
                "True flavors",
                contents,
                contents.flavors,
                "Used only to score the result, never to fit.",
            ) or [NONE] * bool(contents.flavors)
            for quantity in ("pt", "eta"):
                options[quantity] = _columns(
                    form,
                    quantity,
                    f"Columns of {quantity}",
                    contents,
                    [],
                    "Leave empty if they are named like the scores, as Jet_pt or pt_1.",
                )
        if guide_contents:
            with st.expander("Columns of the guide", expanded=not guide_contents.flavors):
                help = "Leave empty to take the sample's, or the usual names."
                options["guide_tree"] = guide_contents.tree
                options["guide_scores"] = _columns(
                    guide_form, "scores", "Its scores", guide_contents, [], help
                )
                options["guide_flavors"] = _columns(
                    guide_form, "flavors", "Its true flavors", guide_contents, [], help
                )
                options["guide_weight"] = st.selectbox(
                    "Its event weight",
                    [NONE, *guide_contents.names],
                    None,
                    placeholder="found by its name",
                    help="Only a guide may be weighted.",
                    **guide_form.identity("weight"),
                )
        with st.expander("Bins"):
            options["bins"] = st.number_input(
                "Bins",
                2,
                MAX_BINS,
                None,
                placeholder="24",
                help="Equal bins over the range.",
                **form.identity("bins"),
            )
            span = form.text(
                "range",
                "Range",
                "",
                "Two numbers, on the binned scale.",
                placeholder="from the scores",
            )
            edges = form.text(
                "edges",
                "Uneven edges",
                "",
                "Instead of bins and a range: working points, for example.",
                placeholder="none",
            )
            options["transform"] = form.choice(
                "transform",
                "Transform",
                TRANSFORMS,
                "auto",
                "Auto bins probabilities in their logit.",
            )
        with st.expander("Settings of the prior"):
            prior = controls.prior_settings(form, Prior(), name)
            options["seed"] = st.number_input(
                "Seed",
                0,
                2**32 - 1,
                1,
                help="The same seed gives the same draws.",
                **form.identity("seed"),
            )
    if not options["scores"]:
        st.info("Choose the score columns in the sidebar: one for each jet, or one per-jet branch.")
        st.stop()
    return file_run(
        path,
        prior=Prior(**prior),
        range=numbers_in(span, "ends of the range") or None,
        edges=numbers_in(edges, "edges") or None,
        **options,
    )
