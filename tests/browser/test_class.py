"""A lecturer and two students, each in a browser profile of their own."""

import contextlib
import re
import sqlite3

import pandas as pd
from playwright.sync_api import expect

from flavormix_core.teaching.rounds import Round
from tests.support.browser import PHONE, finished, plotted, tab
from tests.support.processes import free_port, server

NICKNAME = "=**x** <b>:red[$y$]"


def press(page, name):
    page.get_by_role("button", name=name).click()


def join(page, nickname):
    page.get_by_label("Nickname").fill(nickname)
    press(page, "Join room")
    finished(page, "The 95% interval that you trust", charts=1)


def commit(page, method):
    page.get_by_test_id("stRadio").get_by_text(method, exact=True).click()
    press(page, "Commit")
    finished(page, f"by {method}")
    ends = re.search(r"committed to (\S+) to (\S+),", page.get_by_test_id("stMain").inner_text())
    return tuple(map(float, ends.groups()))


def test_a_round_with_a_restart_in_the_middle(browser, tmp_path):
    options = {"port": free_port(), "FLAVORMIX_TOKEN": "class", "FLAVORMIX_CACHE": tmp_path}
    with contextlib.ExitStack() as tabs:
        with server(**options) as running:
            lecturer = tabs.enter_context(tab(browser, f"{running.url}/class?token=class"))
            lecturer.get_by_label("Students expected", exact=True).last.fill("1")
            press(lecturer, "Open a room")
            finished(lecturer, "0 of 0 have committed")
            press(lecturer, "Reveal")
            finished(lecturer, "nothing to reveal")
            link = lecturer.get_by_test_id("stCode").inner_text().strip()
            first = tabs.enter_context(tab(browser, link, **PHONE))
            join(first, NICKNAME)
            # Even the lecturer's own address makes a student of anybody else.
            second = tabs.enter_context(tab(browser, f"{lecturer.url}&token=class"))
            join(second, "")
            assert plotted(first) != plotted(second)
            assert "truth" not in plotted(first)[0]
            intervals = [commit(first, "adaptive")]
            finished(lecturer, "1 of 2 have committed")
            assert NICKNAME in lecturer.inner_text("body").replace("\u2060", "")

        with server(**options):
            first.reload()
            finished(first, "by adaptive")
            expect(second.get_by_role("button", name="Commit")).to_be_enabled()
            intervals.append(commit(second, "fixed templates"))
            finished(lecturer, "2 of 2 have committed")
            for student in (first, second):
                expect(student.get_by_text("Your truth")).to_have_count(0)
                expect(
                    student.get_by_role("button", name=re.compile("Reveal|Reset"))
                ).to_have_count(0)

            press(lecturer, "Reveal")
            finished(lecturer, "Mean width", charts=1)
            with contextlib.closing(sqlite3.connect(tmp_path / "rooms/rooms.sqlite")) as stored:
                round_ = Round(*stored.execute("SELECT * FROM rounds").fetchone()[:5])
            truths = [round_.run(seat).true_fractions[-1].round(3) for seat in (1, 2)]
            for student, truth in zip((first, second), truths, strict=True):
                finished(student, f"Your truth is {truth:.3f}", charts=1)
            with lecturer.expect_download() as download:
                press(lecturer, "Download the results")
            results = pd.read_csv(download.value.path())
            assert results.nickname.tolist() == [f"'{NICKNAME}", "Seat 2"]
            assert list(zip(results.low, results.high, strict=True)) == intervals
            assert results.truth.tolist() == truths

            press(lecturer, "Start the next round")
            finished(first, "Round 2: Wrong guides")
            finished(first, "The 95% interval that you trust")
            press(lecturer, "Reset or close")
            press(lecturer, "Drop its commitments")
            finished(first, "has reset this round")
