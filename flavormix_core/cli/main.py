"""Exit codes: 0 for a result, 2 for bad input, 1 for a fit that failed or did not converge."""

import os
import signal
import sys

from flavormix_core.cli.parser import build_parser
from flavormix_core.errors import FlavormixError, InputError

OF_SERVE = ("--host", "--port", "--base-path", "--open-access", "--no-browser")


def _stop(number: int, _: object) -> None:
    from flavormix_core.engine.processes import kill_descendants

    kill_descendants()
    # Unwinding, unlike the signal's default, removes the temporary folders.
    raise SystemExit(128 + number)


def main(arguments: list[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    if not words or words[0].split("=")[0] in OF_SERVE:
        words = ["serve", *words]
    try:
        options = build_parser().parse_args(words)
        if arguments is None:  # the process is this command's own
            # NumPy's work here is small; its threads would only slow its start.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                if signal.getsignal(number) is not signal.SIG_IGN:
                    signal.signal(number, _stop)
        from flavormix_core.cli.commands import COMMANDS

        return COMMANDS[options.command](options)
    except FlavormixError as error:
        print(f"flavormix: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
