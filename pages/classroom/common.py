"""What the board and the seats share."""

import streamlit as st

from flavormix_core.errors import FlavormixError
from flavormix_core.teaching.figures import outcomes_figure
from flavormix_core.teaching.rooms import Room
from flavormix_core.teaching.rounds import SCENARIOS, Outcome, coverage_rows
from pages.hosting.access import BROWSER_COOKIE
from pages.hosting.services import services
from pages.parts.frame import caption, chart, table


def person() -> str:
    """Not in the address, which a lecturer projects and a student may pass on."""
    if not (known := st.context.cookies.get(BROWSER_COOKIE)):
        raise FlavormixError("A class needs a cookie to keep your place. Allow cookies and reload.")
    return known


def rerun_if_changed(room: Room) -> None:
    if services().rooms.find(room.code, person()) != room:
        st.rerun()


def round_title(room: Room) -> None:
    scenario = room.round.scenario
    st.markdown(f"**Round {room.round.number}: {scenario}.** {SCENARIOS[scenario].about}")


def show_outcomes(room: Room, outcomes: list[Outcome]) -> None:
    if latest := [each for each in outcomes if each.round == room.round.number]:
        chart(
            outcomes_figure(latest, room.seat),
            "Each bar is one student's 95% interval, drawn against their own truth. A pale bar "
            "misses it.",
            name="outcomes",
        )
    else:
        st.info("Nobody committed in this round.")
    if outcomes:
        table(coverage_rows(outcomes))
        caption(
            "*Coverage* is the share of intervals that hold their truth. Honest ones do about 19 "
            "times in 20; only among those is the shorter the better."
        )
