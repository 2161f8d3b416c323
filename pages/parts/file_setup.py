"""The sidebar of Your data: from uploaded files to the description of a run."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from flavormix_core.data.files.columns import NONE
from flavormix_core.exchange.inspection import Contents, inspect_file
from flavormix_core.model.priors.catalogue import Prior
from flavormix_core.options import BINS, BY_NAME, CUTS, GUIDE, MAIN, MODEL, OPTIONS, Option
from flavormix_core.pipeline.file_run import bounds_of, file_run
from flavormix_core.pipeline.run import Run
from pages.parts import controls
from pages.parts.forms import Form
from pages.parts.session import EndOfPage, this_run
from pages.parts.uploads import TABLE_TYPES, chosen_tree, uploaded
from pages.parts.waiting import compute, task

# These settings outlive a file, so that its replacement is fitted in the same way.
FORM = Form("file", kept=True)


def _contents(slot: str, paths: list[Path]) -> Contents:
    """With the names that the visitor has defined."""
    path = max(paths, key=lambda each: each.stat().st_size)  # a skim may leave others empty
    contents = compute(slot, task(inspect_file, str(path), chosen_tree(slot, path)))
    defined = re.findall(r"(?m)^\s*([\w.]+)\s*=(?!=)", st.session_state.get(FORM.key("define"), ""))
    # Where the file has no score of its own, the last definition is likely to be it.
    scores = contents.proposed.get("scores") or defined[-1:]
    names = list(dict.fromkeys([*defined, *contents.names])) if contents.names else []
    return replace(contents, names=names, proposed=contents.proposed | {"scores": scores})


def _columns(option: Option, contents: Contents) -> list[str]:
    """The visitor's own choice stays for as long as the file, or its tree, has those columns."""
    chosen: dict[str, list[str]] = st.session_state.setdefault("chosen columns", {})
    own, proposed = chosen.get(option.name), contents.proposed.get(option.name, [])
    start = own if own and set(own) <= set(contents.names) else proposed
    identity = FORM.identity(f"{option.name} of {hash((*contents.names, contents.tree))}")
    # Options and chips are plain text, not Markdown.
    columns: list[str] = st.multiselect(
        option.label,
        contents.names,
        start,
        help=option.help,
        placeholder=option.placeholder,
        **identity,
    )
    if columns != start:
        chosen[option.name] = columns
    # Cleared, the truth must not be found again by its name.
    return columns or [NONE] * bool(proposed and option.name == "flavors")


def _control(option: Option, contents: Contents) -> Any:
    name, label, help = option.name, option.label, option.help
    hint: dict[str, Any] = {"placeholder": option.placeholder}
    match option.kind:
        case "tree":
            return contents.tree
        case "columns":
            return _columns(option, contents)
        case "column":
            choices = [NONE, *contents.names]
            return st.selectbox(label, choices, None, help=help, **hint | FORM.identity(name))
        case "number" | "integer":
            bounds = bounds_of(option)
            step = 1 if option.kind == "integer" else 0.01 if bounds[1] else 1.0
            return FORM.number(name, label, None, bounds, step, help, False, **hint)
        case "choice":
            return FORM.choice(name, label, option.choices, option.choices[0], help)
        case "lines":
            typed = st.text_area(
                label, height=68, help=f"{help} One on each line.", **hint | FORM.identity(name)
            )
            return [line for line in typed.splitlines() if line.strip()]
        case "repeated":
            typed = FORM.text(name, label, "", f"{help} Put commas between several.", **hint)
            return [each for each in typed.replace(";", ",").split(",") if each.strip()]
        case "pair" | "numbers" | "words":
            return (
                FORM.text(name, label, "", help, **hint).replace(",", " ").replace(";", " ").split()
            )
    return FORM.text(name, label, "", help, **hint)


def _group(title: str, contents: Contents) -> dict[str, Any]:
    shown = (option for option in OPTIONS if option.group == title and option.kind != "files")
    return {option.name: _control(option, contents) for option in shown}


def file_setup(paths: list[Path], guides: list[Path]) -> Run:
    """Every widget is drawn before any value is checked, so that a mistake can be mended."""
    this_run().sidebar = "files"
    contents = _contents("sample", paths)
    of_guide = _contents("guide", guides) if guides else None
    is_cut = any(st.session_state.get(FORM.key(option.name)) for option in OPTIONS if option.shared)
    with st.sidebar:
        options = _group(MAIN, contents)
        name = controls.prior_name(FORM, Prior())
        with st.expander(CUTS, expanded=contents.per_jet or is_cut or not options["scores"]):
            options |= _group(CUTS, contents)
        with st.expander(MODEL, key="model of the files"):
            options |= _group(MODEL, contents)
        if of_guide:
            has_scores = set(options["scores"]) <= set(of_guide.names)
            is_plain = not of_guide.names or (of_guide.proposed["flavors"] and has_scores)
            with st.expander(GUIDE, expanded=not is_plain):
                options |= _group(GUIDE, of_guide) if of_guide.names else {}
                other = BY_NAME["other_guides"]
                help = "Each gives a shift, and is read like the guide."
                options[other.name] = uploaded(
                    "other", other.label, [*TABLE_TYPES, "zip"], help, True
                )
        with st.expander(BINS):
            options |= _group(BINS, contents)
        with st.expander("Settings of the prior"):
            prior = controls.prior_settings(FORM, Prior(), name)
            seed = FORM.seed(1, "The same seed gives the same draws.")
    if not options["scores"]:
        st.info(
            "Choose the score columns in the sidebar: one for each jet, or one per-jet branch. To "
            "make the score from other columns, add a definition."
        )
        raise EndOfPage
    return file_run(paths, guide=guides, prior=Prior(name=name, **prior), seed=seed, **options)
