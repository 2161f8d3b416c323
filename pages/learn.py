"""Learn: why does this work, and when does it fail?"""

import streamlit as st

from pages.lessons import foundations, practice
from pages.parts.frame import heading

LESSONS = (
    ("A mixture of two Poissons", foundations.two_poissons),
    ("What each prior believes", foundations.prior_beliefs),
    ("One jet fails, four succeed", foundations.more_jets),
    ("Label switching", foundations.label_switching),
    ("A cut, or a soft assignment", practice.soft_assignment),
    ("Break the model", practice.break_the_model),
    ("A blind challenge", practice.blind_challenge),
)


def show() -> None:
    numbers = [str(number) for number in range(1, len(LESSONS) + 1)]
    asked = st.query_params.get("lesson", "1")
    current = numbers.index(asked) if asked in numbers else 0

    def go_to(key: str) -> None:
        st.query_params.from_dict({"lesson": st.session_state[key]})

    key = f"lesson from {current}"
    st.sidebar.radio(
        "Lessons",
        numbers,
        current,
        lambda n: f"{n}\\. {LESSONS[int(n) - 1][0]}",
        key,
        on_change=go_to,
        args=(key,),
    )
    title, lesson = LESSONS[current]
    heading(title, f"Lesson {current + 1} of {len(LESSONS)}")
    lesson()
    if current + 1 < len(LESSONS):
        st.button(
            f"Next: {LESSONS[current + 1][0]}",
            on_click=st.query_params.from_dict,
            args=({"lesson": numbers[current + 1]},),
        )
