"""Lessons 5 and 6: classifying and checking."""

import numpy as np
import streamlit as st

from flavormix_core.analysis.classifiers import class_probabilities
from flavormix_core.data.curves import SCORE_RANGE
from flavormix_core.data.patterns import count_patterns
from flavormix_core.figures import curves, roc, style
from flavormix_core.pipeline.run import Run
from flavormix_core.reporting import plots
from flavormix_core.teaching import lessons
from pages.lessons.layout import ask, conclude
from pages.parts import results
from pages.parts.forms import view
from pages.parts.frame import chart, table
from pages.parts.waiting import fitted

CLEAR_B_SCORES = (6.0, 8.5, 10.0)


def soft_assignment() -> None:
    ask(
        "Three jets look like b, and the fourth is doubtful. Is the event signal?",
        "A cut asks every jet to pass, so the weakest decides alone. Soft assignment weighs all "
        "four by Bayes' theorem.",
        r"\Pr(k \mid x) = \frac{f_k\, p(x \mid k)}{\sum_j f_j\, p(x \mid j)}",
    )
    left, right = st.columns(2)
    with left:
        fourth = view().number("fourth", "Score of the fourth jet", 2.0, (-6, 11), 0.5, slider=True)
    with right:
        point = view().choice(
            "point",
            "Working point of the cut",
            (60, 70, 77, 85),
            77,
            widget=st.select_slider,
            format_func=lambda share: f"near {share}%",
        )
    result = results.usable(fitted("lesson", Run()))
    scores, threshold = np.array([*CLEAR_B_SCORES, fourth]), result.threshold(point / 100)
    bins, _ = result.run.simulation_axis.assign(scores[:, None])
    event, _ = count_patterns(bins, result.sample.patterns.n_bins)
    draws = result.posterior.thinned(200)
    probabilities = class_probabilities(result.problem.likelihood, draws, event)[:, 0]
    edge = int(np.searchsorted(result.sample.edges, threshold))
    background, signal = lessons.cut_point(result, edge)
    per_jet = result.true_curves[-1, edge:].sum()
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
        figure = roc.methods_figure(result.rocs, result.problem.classes)
        marker = {"color": style.TRUTH, "size": 12, "symbol": "star"}
        figure.add_trace(
            style.points([background], [signal], style.TRUTH, "this cut", marker=marker)
        )
        chart(figure, roc.READING, name="roc")
    conclude(
        "No class has exactly three b jets, so three clear ones vouch for the fourth. The cut "
        f"ignores that. Each b jet passes it {per_jet:.0%} of the time, so it is expected to lose "
        f"$1 - {per_jet:.2f}^4 = {100 * (1 - per_jet**4):.0f}\\%$ of the signal; the star marks "
        f"the {signal:.0%} that it keeps of this sample. The height of the dashed Bayesian curve "
        "above the star is what soft assignment wins back at the same background. The cut's solid "
        "curve flatters it, because it believes the guides.",
        result.run,
    )


def break_the_model() -> None:
    ask(
        "Would you notice a wrong model, with no truth to compare with?",
        "Here the fit takes an event's scores as independent. If they rise and fall together, it "
        "reads four high scores as signal. A check simulates samples from the posterior, and asks "
        "how often they are as extreme as yours.",
        r"p = \Pr\big(\,T(\text{replica}) \geq T(\text{observed})\,\big)",
    )
    left, right = st.columns(2)
    with left:
        correlation = view().number(
            "correlation",
            "Correlation within events",
            lessons.FIRST_CORRELATION,
            (0, 0.4),
            0.05,
            slider=True,
        )
    with right:
        unknown = view().number(
            "unknown",
            "Share of a class that the fit does not know, llbb",
            0.0,
            (0, 0.5),
            0.1,
            slider=True,
        )
    modelled = view().toggle("modelled", "Let the fit model the correlation, as it usually does")
    run = lessons.broken_run(correlation, unknown, modelled)
    result = fitted("lesson", run)
    results.answer(result)
    figures = list(plots.of_checks(result).values())[1:]
    for index, (column, figure) in enumerate(zip(st.columns(2), figures, strict=True)):
        with column:
            chart(*figure, name=f"check {index}")
    conclude(
        "The sampler converges happily on a wrong model: convergence is about the arithmetic. "
        "Predictive checks test the model itself. A failure is a reason to distrust the "
        "fractions; a pass is no proof, since free curves can absorb some faults, above all a "
        "missing class. The remedy is a better model: with the correlation in it, the fraction "
        "comes back, with an honest error.",
        run,
    )
