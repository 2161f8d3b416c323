"""100 students through two rounds, over loopback: `python -m benchmarks.classroom`.

In the first they arrive as the room opens, and in the second once their samples are ready. Each
makes a fixed number of requests besides a browser's own polling, and all ends within ten minutes.
"""

import contextlib
import re
import time
from concurrent.futures import ThreadPoolExecutor

import flavormix_core as fm
from benchmarks.load import watching
from benchmarks.timing import report, timed, with_empty_cache
from flavormix_core.paths import cache_folder
from flavormix_core.teaching.lessons import Interval
from flavormix_core.teaching.rooms import Rooms
from flavormix_core.teaching.rounds import METHODS
from pages.hosting.access import BROWSER_COOKIE
from pages.hosting.services import ROOMS
from tests.support.processes import server
from tests.support.visitors import visitor

STUDENTS, COMMITTING_SECONDS = 100, 10
CHOICE = "The 95% interval that you trust"
DEADLINE = time.monotonic() + 600


def poll(guest, until):
    """As a browser does, at the interval that the page has asked for."""
    seen = None
    while not until(seen):
        assert time.monotonic() < DEADLINE
        time.sleep(guest.poll_seconds)
        seen = guest.poll()
    return seen


def commit(student, number, began):
    """Returns when the click was, and the verdict."""
    moment = began + COMMITTING_SECONDS * number / STUDENTS
    poll(student, lambda _: time.perf_counter() + student.poll_seconds > moment)
    time.sleep(max(moment - time.perf_counter(), 0))
    clicked = time.perf_counter()
    # A fit that did not converge is not on offer.
    seen = student.press("Commit", {CHOICE: number % len(student.widgets[CHOICE].options)})
    assert "You have committed" in seen.text
    return clicked, poll(student, lambda seen: seen and "Your truth" in seen.text).text


def commit_and_reveal(pool, lecturer, students):
    """Returns the longest way of a commitment to the board, and each student's verdict."""
    shown, began = {}, time.perf_counter()
    work = [pool.submit(commit, each, number, began) for number, each in enumerate(students)]

    def all_shown(seen):
        for number in re.findall(r"\*\*student (\d+)\*\*", seen.text if seen else ""):
            shown.setdefault(int(number), time.perf_counter())
        return len(shown) == STUDENTS

    poll(lecturer, all_shown)
    assert lecturer.press("Reveal").charts == 1
    clicks, verdicts = zip(*(each.result() for each in work), strict=True)
    return max(shown[number] - click for number, click in enumerate(clicks)), verdicts


def check(rooms, verdicts):
    """Against the same fits, made here one after another. Returns their time."""

    def one(number):
        result = fm.execute(run := rooms[number].round.run(rooms[number].seat), use_cache=False)
        offered = [method for method in METHODS if result.converged or method != "adaptive"]
        method = offered[number % len(offered)]
        own = {"adaptive": list(result.fractions.values()), **result.baselines}[method][-1]
        low, high = Interval.around(own.interval95, step=1).ends
        expected = f"truth is {run.true_fractions[-1]:.3f}. Your interval, {low:.3f} to {high:.3f}"
        assert expected in verdicts[number], (run, method, expected, verdicts[number])

    fm.execute(fm.Run(), use_cache=False)
    return timed(lambda: list(map(one, range(STUDENTS))))[0]


def main():
    with (
        server() as running,
        watching(running.process.pid) as watched,
        ThreadPoolExecutor(STUDENTS) as pool,
        contextlib.ExitStack() as stack,
    ):
        people = ["lecturer", *map(str, range(STUDENTS))]
        lecturer, *students = (
            stack.enter_context(visitor(running, Cookie=f"{BROWSER_COOKIE}={person}"))
            for person in people
        )
        lecturer.open("class")
        time.sleep(3)  # the workers are still starting
        opened, stored = time.perf_counter(), Rooms(cache_folder() / ROOMS)
        lecturer.press("Open a room", {"Students expected": STUDENTS})
        code = stored.led_by("lecturer")

        def arrive(number):
            students[number].open("class", room=code)
            return students[number].press("Join room", {"Nickname (optional)": f"student {number}"})

        assert all(seen.charts == 1 for seen in pool.map(arrive, range(STUDENTS)))
        last_fit = time.perf_counter() - opened
        first, verdicts = commit_and_reveal(pool, lecturer, students)
        rooms = [stored.find(code, person) for person in people[1:]]

        lecturer.press("Start the next round")
        poll(lecturer, lambda seen: seen and f"{STUDENTS} samples are ready" in seen.text)
        pages = list(pool.map(lambda student: student.poll(), students))
        assert all(seen.charts == 1 for seen in pages)
        second, _ = commit_and_reveal(pool, lecturer, students)
    report("the last student's fit", last_fit, check(rooms, verdicts), "back to back", "1.2")
    print(
        f"| students who waited for a prepared fit | {sum(bool(s.progress) for s in pages)} | | 0 |"
    )
    print(f"| slowest commitment to the board | {max(first, second):.1f} s | | 2 s |")
    print(f"| peak memory, all processes | {watched['megabytes']} MB | | 2 GB |")


if __name__ == "__main__":
    with with_empty_cache():
        print("| what | time | ratio | target |")
        main()
