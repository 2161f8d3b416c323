"""Lessons 1 to 4: mixtures, priors, identifiability and label switching."""

import streamlit as st

from flavormix_core.figures import checks, curves
from flavormix_core.model.convergence import rhat_and_ess
from flavormix_core.model.priors.catalogue import KINDS, PRIOR_NAMES
from flavormix_core.quarks_and_gluons.run import run_quark_gluon
from flavormix_core.teaching import lessons
from pages.lessons.layout import ask, conclude
from pages.parts import results
from pages.parts.forecast import forecast_maps
from pages.parts.forms import view
from pages.parts.frame import chart, link_to, table
from pages.parts.terms import explained
from pages.parts.waiting import compute, fitted, task
from pages.quark_gluon import fit_view

MORE_JETS = (
    "The last column is the error that the events alone would give. One jet leaves a free "
    "direction for every bin, and two jets fix the difference of the curves but not its size: "
    "with either, the fractions are unconstrained. Three or four jets fix everything. For the one "
    "exception, switch on the blind line."
)
BLIND_LINE = (
    r"Near ccbb = 0.5 the third moment of the flavors, $\propto d\,(1 - 3r + 2d^2)$ with "
    r"$d = f_{bbbb} - f_{cccc}$ and $r = 1 - \tfrac{4}{3} f_{ccbb}$, stops depending on $d$. That "
    "is the dark ridge of the first map, and the paper's benchmark sits on it. As the table's last "
    "column shows, the events alone would say little there: the prior sets the quoted error."
)


def two_poissons() -> None:
    ask(
        "Can you count two kinds of jet when no jet carries a label?",
        "Suppose that each jet gives one count $n$, and that quarks and gluons are Poisson with "
        "different rates. You see only the sum.",
        r"p(n) = w\,\text{Poisson}(n \mid \lambda_q) + {(1 - w)\,\text{Poisson}(n \mid \lambda_g)}",
    )
    left, right = st.columns(2)
    with left:
        gluon_rate = view().number(
            "rate", "Gluon rate (the quark rate is 3)", 7.0, (3, 12), 0.5, slider=True
        )
    with right:
        jets = view().choice(
            "size", "Jets", (300, 1000, 3000, 10_000, 100_000), 3000, widget=st.select_slider
        )
    result = compute("lesson", task(run_quark_gluon, lessons.poisson_run(gluon_rate, jets), True))
    with st.container():
        if result.rows():
            table(result.rows())
        else:
            st.warning(result.warnings[0])
    fit_view(result, "Simulation")
    conclude(
        "Yes, because a Poisson's mean fixes its width: any extra width must come from mixing. The "
        "true weight is 0.5. As the rates close in, the weight blurs and is lost. All this rests "
        "on knowing the shapes, and for b-tag scores we do not."
    )
    link_to("quark-gluon", "Try it on Pythia jets")


def prior_beliefs() -> None:
    st.markdown(
        "**If the shapes are unknown, what may we still assume?** A prior is a recipe for curves "
        "$\\mu$. The way to know it is to draw from it."
    )
    name = view().choice(
        "belief", "Prior", PRIOR_NAMES, PRIOR_NAMES[0], widget=st.segmented_control
    )
    st.latex(KINDS[name].equation)
    run, sample, problem, draws = compute("lesson", task(lessons.prior_draws, name))
    top = curves.shared_top(draws, run.true_curves[None])
    for column, single, reading in zip(
        st.columns(2),
        (True, False),
        (
            KINDS[name].belief,
            "Where the dashed truth leaves the bands, this prior will resist the events.",
        ),
        strict=True,
    ):
        with column:
            figure = curves.curves_figure(problem, sample, draws, single, False, top=top)
            if not single:
                figure.update_yaxes(type="log", range=[-4, 0], dtick=1, exponentformat="power")
            chart(figure, reading, name=f"prior {single}")
    conclude(
        "A prior that rules out the truth gives a narrow interval in the wrong place. The "
        "dirichlet and gp priors do so in the tails here. The adaptive prior allows for its guide "
        "being wrong, and pays with wider intervals.",
        run,
    )


def more_jets() -> None:
    ask(
        "Why do four jets say what one cannot?",
        "With one jet, any fraction fits if the curves bend to suit it. With several, the jets of "
        "an event share a class, so their scores are correlated, and the correlations tell the "
        "curves apart.",
        r"p(x_1, \dots, x_D) = \sum_k f_k \; \Big\langle \prod_{d=1}^{D} \mu_{\text{flavor}(k, "
        r"d)}(x_d) \Big\rangle_{\text{orders}}",
    )
    left, right = st.columns(2)
    with left:
        jets = view().choice(
            "per_event", "Jets per event", (1, 2, 3, 4), 1, widget=st.segmented_control
        )
    with right:
        blind = view().toggle("blind", "Four jets with three classes, on the blind line")
    run = lessons.BLIND_LINE_RUN if blind else lessons.pure_classes_run(jets)
    result = fitted("lesson", run)
    results.answer(result)
    if blind:
        forecast_maps(run)
    else:
        left, right = st.columns(2)
        with left:
            results.curves_chart(result)
        with right:
            results.fractions_chart(result)
    conclude(BLIND_LINE if blind else MORE_JETS, run)


def label_switching() -> None:
    ask(
        "Which curve is b, if the prior treats the flavors alike?",
        "Swap the two curves, and swap cccc with bbbb: nothing changes. The posterior has two "
        "mirror modes, and a chain stays in the one that it finds. R-hat compares the variance "
        "$B$ between chains with the variance $W$ within them.",
        r"\hat R \approx \sqrt{1 + B / W}",
    )
    left, right = st.columns(2)
    with left:
        mirrored = view().number("mirrored", "Chains in the mirror mode", 2, (0, 4), 1, slider=True)
    with right:
        ordered = view().toggle("ordered", "Call the higher-scoring curve b")
    run = lessons.SWITCHING_RUN
    result = results.usable(fitted("lesson", run))
    chains = lessons.mirrored_chains(result, mirrored, ordered)
    rhat = rhat_and_ess(chains)[0][-1]
    reading = (
        "Real chains under the unimodal prior. The chosen ones are mirrored here, which is just "
        "what a start in the other mode gives."
    )
    mean = chains[..., -1].mean()
    found = f"R-hat = **{rhat:.3f}**, and the mean of bbbb is **{mean:.3f}**. The truth is 0.1."
    st.markdown(explained(found))
    chart(checks.traces_figure(chains[..., -1], "bbbb fraction"), reading, name="traces")
    conclude(
        "R-hat catches chains that disagree, but not four chains that all sit in the mirror mode. "
        "So flavormix does not rely on it: the order of the flavors' mean scores is part of the "
        "model.",
        run,
    )
