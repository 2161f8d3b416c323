"""Learn: why does this work, and when does it fail?"""

import streamlit as st

from pages.lessons import challenge, foundations, practice, real_samples
from pages.parts.address import address
from pages.parts.forms import view
from pages.parts.frame import heading, scroll_to_top_of
from pages.parts.session import this_run

LESSONS = (
    ("A mixture of two Poissons", foundations.two_poissons),
    ("What each prior believes", foundations.prior_beliefs),
    ("One jet fails, four succeed", foundations.more_jets),
    ("Label switching", foundations.label_switching),
    ("A cut, or a soft assignment", practice.soft_assignment),
    ("Break the model", practice.break_the_model),
    ("A blind challenge", challenge.blind_challenge),
    ("Why a control region helps", real_samples.control_region),
    ("Summed probabilities are no spectrum", real_samples.summed_probabilities),
)


def show() -> None:
    this_run().sidebar = "lessons"
    with st.sidebar:
        number = view().choice(
            "lesson",
            "Lessons",
            range(1, len(LESSONS) + 1),
            1,
            widget=st.radio,
            format_func=lambda n: f"{n}\\. {LESSONS[n - 1][0]}",
        )
    title, lesson = LESSONS[number - 1]
    heading(title, f"Lesson {number} of {len(LESSONS)}")
    scroll_to_top_of(f"lesson {number}")
    lesson()
    if number < len(LESSONS):
        st.button(
            f"Next: {LESSONS[number][0]}",
            on_click=lambda: address().replace({"lesson": str(number + 1)}),
        )
