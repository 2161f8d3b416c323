"""A class of 30 on one server, over loopback: `python -m benchmarks.load`.

Each visitor makes a fixed number of requests, and each request times out after three minutes.
"""

import contextlib
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

import flavormix_core as fm
from benchmarks.timing import report, timed, with_empty_cache
from tests.support.processes import descendants, server
from tests.support.visitors import visitor

VISITORS = 30
PAGES = ("your-data", "quark-gluon", "learn", "compare", "ensembles")


@contextlib.contextmanager
def watching(pid):
    """The samplers that ran under this process, and the peak memory of all its processes."""
    seen, stop = {"samplers": set(), "megabytes": 0}, threading.Event()

    def watch():
        while not stop.wait(0.25):
            with contextlib.suppress(psutil.Error):
                family = [psutil.Process(pid), *descendants(pid)]
                seen["samplers"] |= {
                    each.ppid() for each in family if each.name().startswith("mixture")
                }
                seen["megabytes"] = max(
                    seen["megabytes"], sum(each.memory_info().rss for each in family) // 2**20
                )

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        stop.set()
        watcher.join()


def all_at_once(guests, page, runs):
    with ThreadPoolExecutor(len(guests)) as pool:
        seconds, seen = timed(
            lambda: list(pool.map(lambda guest, run: guest.open(page, run), guests, runs))
        )
    assert not [error for each in seen for error in each.errors]
    return seconds, seen


def main():
    runs = [fm.Run().with_seed(600 + number) for number in range(VISITORS)]
    fm.execute(fm.Run(), use_cache=False)
    back_to_back, results = timed(lambda: [fm.execute(run, use_cache=False) for run in runs])
    with (
        server() as running,
        watching(running.process.pid) as watched,
        contextlib.ExitStack() as stack,
    ):
        guests = [stack.enter_context(visitor(running)) for _ in range(VISITORS)]
        time.sleep(3)  # the workers are still starting
        _, seen = all_at_once(guests, "", [None] * VISITORS)
        fitted = len({each.text.replace(", from the cache", "") for each in seen})
        print(
            f"| one preset for all | {len(watched['samplers'])} worker sampled, {fitted} result | "
            "| 1 |"
        )

        seconds, seen = all_at_once(guests, "", runs)
        for each, result in zip(seen, results, strict=True):
            assert all(str(estimate) in each.text for estimate in result.fractions.values())
        assert any("in line" in text for each in seen for text in each.progress)
        report(f"{VISITORS} different fits", seconds, back_to_back, "back to back", "1.3")

        singles = [fm.Run().with_seed(700 + number) for number in range(5)]
        idle = [guests[0].open(run=run).seconds for run in singles]
        guests[1].ask("ensembles", fm.Run(seed=9).simulating(events=5000))
        time.sleep(3)
        # The same fits under another key: a setting that has hardly changed.
        busy = [
            guests[0].open(run=run.changed(prior=fm.Prior(scale_median=0.3001))).seconds
            for run in singles
        ]
        report(
            "a fit beside an ensemble", statistics.mean(busy), statistics.mean(idle), "idle", "3"
        )
        guests[1].read()

        for page in PAGES:
            seconds, seen = all_at_once(guests, page, [fm.Run()] * VISITORS)
            assert all(each.charts for each in seen)
            print(f"| all open {page} | {seconds:.1f} s | | no error |", flush=True)
        print(f"| peak memory, all processes | {watched['megabytes']} MB | | 2 GB |")


if __name__ == "__main__":
    with with_empty_cache():
        print("| what | time | ratio | target |")
        main()
