"""Lesson 7: a blind analysis. Its seed, interval and commitments stand in the address."""

import re
import secrets

import streamlit as st

from flavormix_core.figures.fractions import intervals_figure
from flavormix_core.teaching import comparison, lessons
from flavormix_core.teaching.lessons import Interval
from pages.lessons.layout import ask, conclude
from pages.parts.address import address
from pages.parts.forms import view
from pages.parts.frame import chart
from pages.parts.session import EndOfPage
from pages.parts.waiting import fitted

METHODS = ("adaptive", "gp", "dirichlet", "fixed templates", "cut and count")
LARGEST_SEED = 10**6 - 1
KEPT_INTERVALS = 10


def _intervals(name: str) -> dict[int, Interval]:
    """By seed, from entries such as 25_60_80, whose ends are in thousandths."""
    found = re.findall(r"([0-9]{1,6})_([0-9]{1,4})_([0-9]{1,4})", address().get(name) or "")
    return {int(seed): Interval(int(a), int(b)) for seed, a, b in found if int(a) <= int(b) <= 1000}


def _with_interval(name: str, seed: int, interval: Interval) -> dict[str, str]:
    kept = list((_intervals(name) | {seed: interval}).items())[-KEPT_INTERVALS:]
    return {name: ".".join(f"{each}_{ends.low}_{ends.high}" for each, ends in kept)}


def _own_seed() -> int:
    if not re.fullmatch("[0-9]{1,6}", address().get("seed") or ""):
        address().update({"seed": str(secrets.randbelow(LARGEST_SEED))})
    # No seed is the usual one, so each stays in the address.
    return view().number("seed", "Your seed", -1, (0, LARGEST_SEED), 1)


def _choose_interval(seed: int, method: str, offered: Interval) -> None:
    """Until it is moved, the slider follows the method's own interval."""
    start = _intervals("moved").get(seed, offered)
    ends = st.slider(
        "Your interval",
        0.0,
        1.0,
        start.ends,
        Interval.STEP / 1000,
        "%.3f",
        key=view().key(f"interval {seed} {method}"),
    )
    # Read in the click's own run, which carries the slider as the student left it.
    if st.button("Commit and reveal", type="primary"):
        address().update(_with_interval("committed", seed, Interval.of(ends)) | {"moved": None})
        st.rerun()
    if Interval.of(ends) != start:
        address().update(_with_interval("moved", seed, Interval.of(ends)))


def blind_challenge() -> None:
    ask(
        "What is the bbbb fraction of your own sample?",
        "Your seed hides a truth: the fractions, and curves that differ from the guides. Look at "
        "any method, commit to an interval that you are 95% sure of, and then reveal.",
        r"\Pr(\text{low} \leq f_{bbbb} \leq \text{high}) = 0.95",
    )
    left, right = st.columns(2)
    with left:
        seed = _own_seed()
    with right:
        method = view().choice("method", "Method", METHODS, METHODS[0])
    run = lessons.challenge_run(seed, method if method in METHODS[:3] else "adaptive")
    result = fitted("lesson", run)
    if not result.converged:
        st.error(f"{result.doubts[0]} Choose another method or seed.")
        raise EndOfPage
    estimate = comparison.signal_estimates([result])[method]
    truth, committed = run.true_fractions[-1], _intervals("committed").get(seed)
    figure = intervals_figure(
        {method: estimate},
        truth if committed else None,
        "bbbb fraction",
        "Simulation",
        {"yours": committed.ends} if committed else {},
    )
    chart(
        figure,
        f"{estimate}. The thick and thin bars are this method's 68% and 95% intervals.",
        name="challenge",
    )
    if not committed:
        _choose_interval(seed, method, Interval.around(estimate.interval95))
        return
    held, (low, high) = committed.holds(truth), committed.ends
    (st.success if held else st.error)(
        f"The truth is {truth:.3f}. Your interval, {low:.3f} to {high:.3f}, "
        f"{'holds' if held else 'misses'} it."
    )
    conclude(
        "One hit or miss proves nothing: the Class page draws a whole room's. Honest intervals "
        "hold the truth about 19 times in 20. Methods that trust the guides give shorter "
        "intervals, and miss far more often.",
        run,
    )
