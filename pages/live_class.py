"""Class: whose interval holds the truth?"""

import streamlit as st

from flavormix_core.teaching.rooms import CODE_LENGTH
from pages.classroom import board, seat
from pages.classroom.common import person
from pages.hosting.services import services
from pages.parts.address import address
from pages.parts.frame import heading


def show() -> None:
    heading("Class", "Whose interval holds the truth?")
    rooms = services().rooms
    code = (address().get("room") or rooms.led_by(person()) or "").strip().upper()
    if room := rooms.find(code, person()):
        return board.show(room) if room.is_lecturer else seat.show(room)
    if code:
        st.warning("That room has closed, or its code is mistyped. Ask the lecturer for the link.")
    left, right = st.columns(2)
    with left, st.form("code"):
        label, joined = "**Join a room** by the code on the board", rooms.joined_by(person())
        typed = st.text_input(label, joined or "", CODE_LENGTH)
        if st.form_submit_button("Find the room", type="primary"):
            address().update({"room": typed or None})
            st.rerun()
    with right:
        return board.offer_room()
