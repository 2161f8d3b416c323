"""A student's view: join, choose a method, commit once, and see the truth at the reveal."""

import streamlit as st

from flavormix_core.figures.fractions import intervals_figure
from flavormix_core.teaching.lessons import Interval
from flavormix_core.teaching.rooms import MAX_NICKNAME, Commitment, Room
from flavormix_core.teaching.rounds import METHODS
from pages.classroom.common import person, rerun_if_changed, round_title, show_outcomes
from pages.hosting.services import services
from pages.parts.frame import chart
from pages.parts.waiting import compute

WATCH_SECONDS = 3


def show(room: Room) -> None:
    if not room.seat:
        return _join(room)
    round_title(room)
    first_seen = st.session_state.setdefault(
        f"round {room.code} {room.round.number}", room.round.id
    )
    if first_seen != room.round.id and not (room.commitment or room.round.revealed):
        st.warning("The lecturer has reset this round. You have a new sample, so commit again.")
    if room.round.revealed:
        _verdict(room, room.seat)
    elif own := room.commitment:
        st.info(
            f"You have committed to {own.low:.3f} to {own.high:.3f}, by {own.method}. The truth "
            "comes here when the lecturer reveals it."
        )
    else:
        _choose(room, room.seat)
    st.fragment(rerun_if_changed, run_every=WATCH_SECONDS)(room)
    return None


def _join(room: Room) -> None:
    with st.form("join", width=420):
        nickname = st.text_input("Nickname (optional)", max_chars=MAX_NICKNAME)
        st.caption("The board shows it. It need not be your name.")
        if st.form_submit_button(f"Join room {room.code}", type="primary"):
            services().rooms.join(room.code, person(), nickname)
            st.rerun()


def _choose(room: Room, seat: int) -> None:
    estimates = compute("seat", room.round.task(seat))
    st.markdown("What share of your own sample's events has four b jets (*bbbb*)?")
    chart(
        intervals_figure(estimates, None, "bbbb fraction", "Simulation"),
        "Thick and thin bars are each method's 68% and 95% intervals.",
        name="seat",
    )
    if missing := METHODS.keys() - estimates.keys():
        st.warning(f"The {missing.pop()} fit of your sample did not converge. Choose another.")
    # Judged on the digits that are shown.
    offered = {name: Interval.around(e.interval95, step=1).ends for name, e in estimates.items()}
    with st.form(f"commit {room.round.id}", border=False):
        method = st.radio(
            "The 95% interval that you trust",
            list(offered),
            None,
            lambda name: f"**{name}**: {offered[name][0]:.3f} to {offered[name][1]:.3f}",
            captions=[METHODS[name] for name in offered],
        )
        if not st.form_submit_button("Commit", type="primary"):
            return
    if method:
        commitment = Commitment(method, *offered[method])
        services().rooms.commit(room.code, person(), room.round.id, commitment)
        st.rerun()
    st.warning("Choose a method first.")


def _verdict(room: Room, seat: int) -> None:
    outcomes = services().rooms.outcomes(room.code)
    own = next((o for o in outcomes if (o.round, o.seat) == (room.round.number, seat)), None)
    if own:
        (st.success if own.holds else st.warning)(
            f"Your truth is {own.truth:.3f}. Your interval, {own.low:.3f} to {own.high:.3f}, "
            f"{'holds' if own.holds else 'misses'} it."
        )
    else:
        st.info("This round was revealed before you committed. The next one will open here.")
    show_outcomes(room, outcomes)
