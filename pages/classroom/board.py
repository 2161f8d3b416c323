"""The lecturer's view, made to be projected."""

from urllib.parse import urlencode, urlsplit

import segno
import streamlit as st

from flavormix_core.teaching.rooms import HOURS, MAX_STUDENTS, Room
from flavormix_core.teaching.rounds import SCENARIOS, Outcome, outcomes_csv
from pages.classroom.common import person, rerun_if_changed, round_title, show_outcomes
from pages.hosting.access import is_loopback
from pages.hosting.services import services
from pages.parts.address import address
from pages.parts.frame import download, literal, url_of

WATCH_SECONDS = 1


def _scenario(label: str, index: int = 0) -> str:
    about = " ".join(f"*{name}:* {each.about}" for name, each in SCENARIOS.items())
    return st.selectbox(label, list(SCENARIOS), index % len(SCENARIOS), help=about, width=220)


def offer_room() -> None:
    if own := services().rooms.led_by(person()):
        st.button(f"Back to your room, {own}", on_click=address().update, args=[{"room": own}])
        return
    with st.form("open"):
        st.markdown(
            "**Open a room**, and project its link. Each student gets a blind sample, picks a "
            "method and commits. Then you reveal whose interval held the truth."
        )
        scenario = _scenario("First round")
        help = "So many samples are fitted at once. Further students wait a moment for theirs."
        size = st.number_input("Students expected", 1, MAX_STUDENTS, 30, help=help, width=220)
        if st.form_submit_button("Open a room", type="primary"):
            address().update({"room": services().rooms.open(person(), scenario, size)})
            st.rerun()


def show(room: Room) -> None:
    outcomes = services().rooms.outcomes(room.code)
    round_title(room)
    _controls(room, outcomes)
    if room.round.revealed:
        return show_outcomes(room, outcomes)
    left, right = st.columns([2, 3], gap="large")
    with left:
        _invitation(room)
    with right:
        return st.fragment(_who_has_committed, run_every=WATCH_SECONDS)(room)


def _controls(room: Room, outcomes: list[Outcome]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if room.round.revealed:
            _start(room, "Next round", "Start the next round")
        elif st.button("Reveal", key=f"reveal {room.round.id}", type="primary"):
            _reveal(room)
        if outcomes:
            download("Download the results", "class.csv", lambda: outcomes_csv(outcomes))
        if room.round.revealed:
            with st.popover(f"Link to room {room.code}"):
                _invitation(room)
        label = "Close" if room.round.revealed else "Reset or close"
        with st.popover(label, key=f"endings {room.round.id}"):
            _endings(room)


def _reveal(room: Room) -> None:
    """A reveal cannot be undone, so a stray click must not end a round that nobody has played."""
    if any(has for _, has in services().rooms.board(room)):
        services().rooms.reveal(room.code, person(), room.round.id)
        st.rerun()
    st.toast("Nobody has committed yet, so there is nothing to reveal.")


def _invitation(room: Room) -> None:
    query = {"room": room.code} | ({"token": services().token} if services().token else {})
    link = f"{url_of('class')}?{urlencode(query)}"
    st.markdown(f"## Room {room.code}")
    st.image(segno.make_qr(link).png_data_uri(scale=8, border=3), width=300)
    st.code(link, None, wrap_lines=True)
    if is_loopback(urlsplit(link).hostname or ""):
        st.warning(
            "Only this computer can open that link. Serve with `--host 0.0.0.0`, and open the "
            "dashboard by this computer's name on the network."
        )


def _who_has_committed(room: Room) -> None:
    rerun_if_changed(room)
    board = services().rooms.board(room)
    ready = sum(job.ended.is_set() for job in services().prepare(room))
    st.markdown(f"## {sum(has for _, has in board)} of {len(board)} have committed")
    st.caption(f"{ready} samples are ready.")
    st.markdown(
        " &nbsp; ".join(
            f":green[✓]&nbsp;**{literal(nickname)}**" if has else f"○&nbsp;{literal(nickname)}"
            for nickname, has in board
        )
    )


def _start(room: Room, label: str, button: str) -> None:
    revealed = room.round.revealed
    scenario = _scenario(label, [*SCENARIOS].index(room.round.scenario) + revealed)
    if st.button(button, key=f"start {room.round.id}", type="primary" if revealed else "secondary"):
        services().rooms.start_round(room.code, person(), room.round.id, scenario)
        st.rerun()


def _endings(room: Room) -> None:
    if not room.round.revealed:
        _start(room, "Begin this round again, as", "Drop its commitments and reset")
    st.caption(f"A room closes by itself {HOURS} hours after its last round began.")
    is_sure = st.checkbox("Delete all its rounds and results now")
    if st.button("Close the room", disabled=not is_sure):
        services().rooms.close(room.code, person())
        address().update({"room": None})
        st.rerun()
