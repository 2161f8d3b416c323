"""Lessons 5 to 7: classifying, checking, and a blind analysis."""

import secrets

import numpy as np
import streamlit as st

from flavormix_core.analysis.classifiers import class_probabilities
from flavormix_core.data.curves import SCORE_RANGE
from flavormix_core.figures import checks, curves, roc, style
from flavormix_core.figures.fractions import intervals_figure
from flavormix_core.workflow import comparison, lessons
from flavormix_core.workflow.run import Run
from pages.lessons.layout import ask, conclude
from pages.parts import results
from pages.parts.frame import chart, table
from pages.parts.waiting import fitted

CLEAR_B_SCORES = (6.0, 8.5, 10.0)
METHODS = ("adaptive", "gp", "dirichlet", "fixed templates", "cut and count")


def soft_assignment() -> None:
    ask(
        "Three jets look like b, and the fourth is doubtful. Is the event signal?",
        "A cut asks every jet to pass, so the weakest decides alone. Soft assignment weighs all "
        "four by Bayes' theorem.",
        r"\Pr(k \mid x) = \frac{f_k\, p(x \mid k)}{\sum_j f_j\, p(x \mid j)}",
    )
    left, right = st.columns(2)
    fourth = left.slider("Score of the fourth jet", -6.0, 11.0, 2.0, 0.5)
    point = right.select_slider(
        "Working point of the cut", (60, 70, 77, 85), 77, lambda share: f"{share}%"
    )
    result = fitted("lesson", Run())
    if not result.converged:
        results.answer(result)
    scores, threshold = np.array([*CLEAR_B_SCORES, fourth]), result.threshold(point / 100)
    bins, _ = result.run.simulation_axis.assign(scores[:, None])
    probabilities = class_probabilities(
        result.problem.classes, *result.posterior.thinned(200), bins
    )[:, 0]
    by_class = {
        f"Pr({name})": f"{p:.2f}" for name, p in zip(result.run.classes, probabilities, strict=True)
    }
    table([{"The cut": "keeps it" if scores.min() >= threshold else "discards it", **by_class}])
    left, right = st.columns(2)
    with left:
        figure = curves.curves_figure(
            result.problem, result.sample, result.posterior.curves, sampled_jets=False
        )
        figure.add_trace(
            style.points(
                scores,
                np.zeros(4),
                style.TRUTH,
                "this event",
                marker={"color": style.TRUTH, "size": 13, "symbol": "triangle-up"},
                cliponaxis=False,
            )
        )
        figure.add_trace(style.line([threshold] * 2, [0, 0.15], style.INK, "cut"))
        chart(
            figure.update_xaxes(range=SCORE_RANGE),
            "The triangles are the event's four jets, on the fitted curves.",
            name="event",
        )
    with right:
        chart(roc.methods_figure(result.rocs, result.problem.classes), roc.READING, name="roc")
    conclude(
        "No class has exactly three b jets, so three clear ones vouch for the fourth. The cut "
        "ignores that, and at 77% it loses $1 - 0.77^4 = 65\\%$ of the signal. That is the gap "
        "between the dashed ROC curves. The cut's solid curve flatters it, because it believes the "
        "guides.",
        result.run,
    )


def break_the_model() -> None:
    ask(
        "Would you notice a wrong model, with no truth to compare with?",
        "The fit takes an event's scores as independent. If they rise and fall together, it reads "
        "four high scores as signal. A check simulates samples from the posterior, and asks how "
        "often they are as extreme as yours.",
        r"p = \Pr\big(\,T(\text{replica}) \geq T(\text{observed})\,\big)",
    )
    left, right = st.columns(2)
    correlation = left.slider(
        "Correlation within events", 0.0, 0.4, lessons.FIRST_CORRELATION, 0.05
    )
    unknown = right.slider("Share of a class that the fit does not know, llbb", 0.0, 0.5, 0.0, 0.1)
    run = lessons.broken_run(correlation, unknown)
    result = fitted("lesson", run)
    results.answer(result)
    assert result.verdict.checks
    figures = checks.check_figures(result.verdict.checks, result.problem, result.sample)[1:]
    for index, (column, figure) in enumerate(zip(st.columns(2), figures, strict=True)):
        with column:
            chart(*figure, name=f"check {index}")
    conclude(
        "The sampler converges happily on a wrong model: convergence is about the arithmetic. "
        "Predictive checks test the model itself. A failure is a reason to distrust the "
        "fractions; a pass is no proof, since free curves can absorb some faults, above all a "
        "missing class.",
        run,
    )


def blind_challenge() -> None:
    ask(
        "What is the bbbb fraction of your own sample?",
        "Your seed hides a truth: the fractions, and curves that differ from the guides. Look at "
        "any method, commit to an interval that you are 95% sure of, and then reveal.",
        r"\Pr(\text{low} \leq f_{bbbb} \leq \text{high}) = 0.95",
    )
    linked = st.query_params.get("seed", "")
    first = (
        int(linked)
        if linked.isascii() and linked.isdigit() and len(linked) < 7
        else st.session_state.setdefault("own seed", secrets.randbelow(10**6))
    )
    left, right = st.columns(2)
    seed = left.number_input("Your seed", 0, 10**6 - 1, first, key="challenge seed")
    method = right.selectbox("Method", METHODS)
    st.query_params["seed"] = str(seed)
    run = lessons.challenge_run(seed, method if method in METHODS[:3] else "adaptive")
    result = fitted("lesson", run)
    if not result.converged:
        st.error(result.warnings[0])
        st.stop()
    estimate = comparison.signal_estimates([result])[method]
    truth = run.simulation.true_fractions[-1]
    committed: dict[int, tuple[float, float]] = st.session_state.setdefault("committed", {})
    figure = intervals_figure(
        {method: estimate}, truth if seed in committed else None, "bbbb fraction", "Simulation"
    )
    chart(
        figure,
        f"{estimate}. The thick and thin bars are this method's 68% and 95% intervals.",
        name="challenge",
    )
    if seed not in committed:
        interval = st.slider(
            "Your interval",
            0.0,
            0.8,
            [round(min(end, 0.8), 2) for end in estimate.interval95],
            0.005,
            key=f"interval {seed} {method}",
        )
        st.button(
            "Commit and reveal",
            type="primary",
            on_click=committed.__setitem__,
            args=(seed, interval),
        )
        return
    low, high = committed[seed]
    held = low <= truth <= high
    (st.success if held else st.error)(
        f"The truth is {truth:.3f}. Your interval, {low:.3f} to {high:.3f}, "
        f"{'holds' if held else 'misses'} it."
    )
    conclude(
        "One hit or miss proves nothing: count hands across the class. Honest intervals hold the "
        "truth about 19 times in 20. Methods that trust the guides give shorter intervals, and "
        "miss far more often.",
        run,
    )
