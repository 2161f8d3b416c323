"""The commands and their options. Nothing heavy is imported, so that --help is instant."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from flavormix_core import __version__
from flavormix_core.errors import InputError, quoted
from flavormix_core.options import BY_NAME, OPTIONS


def _one_of_several(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"{quoted(text)} is not a number; put spaces between several"
        ) from None


PRIORS = "adaptive (the default), dirichlet, gp, unimodal or point"
PARSING: dict[str, dict[str, Any]] = {
    "number": {"type": float},
    "integer": {"type": int},
    "pair": {"type": _one_of_several, "nargs": 2},
    "numbers": {"type": _one_of_several, "nargs": "+"},
    "words": {"nargs": "+"},
    "repeated": {"action": "append"},
    "lines": {"action": "append"},
    "files": {"action": "extend", "nargs": "+"},
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message += ", before --guide and other options" * message.endswith("required: FILE")
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _list_of(kind: Callable[[str], Any], example: str) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        try:
            return [kind(part) for part in text.split(",")]
        except ValueError:
            raise argparse.ArgumentTypeError(
                f"{quoted(text)} is not a list such as {example}"
            ) from None

    return parse


def _add_simulation(add: Callable[..., Any]) -> None:
    add("--events", type=int, default=500, metavar="N", help="10 to 1,000,000 (default 500)")
    add(
        "--fractions",
        type=_list_of(float, "0.3,0.6,0.1"),
        default=[0.3, 0.6, 0.1],
        help="one for each class (default 0.3,0.6,0.1)",
    )
    add(
        "--correlation",
        type=float,
        default=0.0,
        help="correlate the scores of an event",
    )


def _add_effects(add: Callable[..., Any]) -> None:
    add(
        "--pt-dependence",
        type=float,
        default=0.0,
        help="add pT, and let scores rise with it; try 1",
    )
    add("--control-events", type=int, default=0, metavar="N", help="add a region without signal")
    add("--mass-peak", action="store_true", help="add a mass, in which the signal peaks")
    add("--pretag", nargs=2, metavar=("COUNT", "SCORE"), help="keep only events that pass")


def _add_model(add: Callable[..., Any]) -> None:
    add("--prior", default="adaptive", metavar="NAME", help=PRIORS)
    add(
        "--modes",
        type=_list_of(int, "8,21"),
        help="for point: each flavor's peak bin, from 1, in the order l, c, b",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of the prior, such as concentration=100",
    )
    add("--no-cache", action="store_true", help="neither read nor store results")


def _add_file_options(fit: argparse.ArgumentParser) -> None:
    groups = dict.fromkeys(option.group for option in OPTIONS)
    adders = {title: fit.add_argument_group(title.lower()).add_argument for title in groups}
    for option in OPTIONS:
        parsing = {"metavar": option.metavar or option.kind.upper(), **PARSING.get(option.kind, {})}
        if option.kind == "words":
            parsing["metavar"] = tuple(parsing["metavar"].split())
            parsing["nargs"] = 2 if option.name == "pretag" else "+"
        if option.choices:
            parsing = {"choices": option.choices}
        adders[option.group](option.flag, help=option.help.replace("%", "%%"), **parsing)
    add = fit.add_argument_group("output").add_argument
    add("--out", metavar="RUN.zip", help="save tables, draws and a report")
    add("--calibration", metavar="FILE.json.gz", help="save the scale factors for correctionlib")
    add("--variations", action="store_true", help="refit under other priors, classes and binnings")
    add("--forecast", action="store_true", help="only forecast the errors, without fitting")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="flavormix",
        description=(
            "Infer flavor fractions and tagger score curves together. With no command, serve the "
            "dashboard."
        ),
    )
    parser.add_argument("--version", action="version", version=f"flavormix {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )

    add = command("serve", "open the dashboard").add_argument
    add("--host", default="127.0.0.1", help="any but a loopback address asks visitors for a token")
    add("--port", type=int, default=8501)
    add("--base-path", default="", metavar="/PREFIX", help="for a proxy that keeps its prefix")
    add("--open-access", action="store_true", help="ask for no token, for a public demo")
    add("--no-browser", action="store_true", help="do not open a browser window")

    add = command("setup", "fetch the toolchain and compile the models ahead of time").add_argument
    add("--presets", action="store_true", help="also fit the presets and the lessons")

    simulate = command("simulate", "write simulated events with their true flavors")
    _add_simulation(simulate.add_argument)
    _add_effects(simulate.add_argument)
    simulate.add_argument(
        "--out", required=True, metavar="EVENTS.csv", help="a .csv, .tsv or .parquet file"
    )

    fit = command("fit", "fit the events of text, Parquet, ROOT or HDF5 files")
    fit.add_argument("file", nargs="+", metavar="FILE", help="also folders, globs and FILE:TREE")
    _add_model(fit.add_argument)
    _add_file_options(fit)

    show = command("show", "print a saved run")
    show.add_argument("bundle", metavar="RUN.zip")

    toys = command("toys", "simulate and fit over many seeds, and report bias and coverage")
    toys.add_argument("--count", type=int, default=200, help="default 200")
    toys.add_argument(
        "--like",
        metavar="RUN.zip",
        help="with a saved run's size, classes, curves, guides and prior",
    )
    _add_simulation(toys.add_argument)
    _add_model(toys.add_argument)
    correlation = BY_NAME["jet_correlation"]
    toys.add_argument(
        correlation.flag, choices=correlation.choices, default="auto", help=correlation.help
    )
    toys.add_argument("--bins", type=int, help="default 24")
    toys.add_argument(
        "--guide-error",
        type=float,
        default=1.0,
        help="0 for the true curves as guides, 1 for the paper's (the default)",
    )
    toys.add_argument(
        "--scheduler", metavar="ADDRESS", help="of a Dask cluster (default: local cores)"
    )

    jets = command("quark-gluon", "tag quark and gluon jets without labels")
    jets.add_argument(
        "file", nargs="?", help="a table with n_sd (default: the shipped Pythia jets)"
    )
    jets.add_argument(
        "--guide",
        metavar="FILE",
        help="a table with n_sd and is_quark, needed for the quark fraction",
    )
    for name, default in (("z-cut", 0.007), ("beta", -1), ("theta-cut", 0), ("smearing", 0)):
        jets.add_argument(f"--{name}", type=float, help=f"for the shipped jets (default {default})")

    jets.add_argument("--tree", help="of a ROOT file that has several")
    jets.add_argument("--guide-tree", metavar="TREE", help="the same for the guide")

    for each in (simulate, toys):
        each.add_argument("--classes", default="cccc,ccbb,bbbb", help="default cccc,ccbb,bbbb")
    for each in (simulate, fit, toys, jets):
        each.add_argument("--seed", type=int, default=1, help="default 1")
    for each in (fit, show, toys, jets):
        each.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(toy_defaults=vars(toys.parse_args([])))
    return parser
