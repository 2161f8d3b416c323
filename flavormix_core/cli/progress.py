"""Progress on standard error."""

import sys
import time

QUIET_SECONDS = 1.5


class ProgressLine:
    """Silent through quick work; then one line that updates, or a line now and then in a log."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._next = time.monotonic() + QUIET_SECONDS

    def __call__(self, stage: str, share: float) -> None:
        if time.monotonic() >= self._next or (share == 0 and "first run" in stage):
            self._next = time.monotonic() + (0.2 if self._in_place else 5)
            line = f"{stage}: {share:.0%}" if share else stage
            print(
                f"\033[K{line}\r" if self._in_place else f"{line}\n",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_place:
            print("\033[K", end="", file=sys.stderr, flush=True)
