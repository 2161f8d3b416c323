"""A result as one HTML file that needs no network."""

from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from flavormix_core import __version__
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import plots, tables
from flavormix_core.reporting.markup import as_html, verdict_html
from flavormix_core.reporting.repeat_command import fit_command

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ccc; text-align: left; }
pre { white-space: pre-wrap; background: #f3f3f3; padding: .8rem; }
"""


def _figure(figure: go.Figure, reading: str) -> str:
    plot = figure.to_html(full_html=False, include_plotlyjs=False, config={"displaylogo": False})
    return f"{plot}<p>{escape(reading)}</p>"


def report_html(result: FitResult) -> str:
    sections = {"Unusable fit": verdict_html(result)}
    if result.converged:
        shown = {name: as_html(rows) for name, rows in tables.by_name(result).items()}
        sections = {
            "Fractions": shown["fractions"]
            + verdict_html(result)
            + _figure(*plots.of_fractions(result)),
            "Score curves": _figure(*plots.of_curves(result)),
            "Efficiencies": shown["efficiencies"]
            + f"<p>{escape(' '.join(tables.efficiency_notes(result)))}</p>",
            "Classifiers": _figure(*plots.of_roc(result)),
            "Model checks": "".join(_figure(*each) for each in plots.of_checks(result).values()),
        }
        if result.spectrum:
            figures = (
                plots.of_spectrum(result, name) for name in result.run.region_names or [None]
            )
            sections["Spectrum"] = "".join(_figure(*each) for each in figures) + shown["spectrum"]
        if result.problem.grid.pt_bins > 1:
            by_pt = plots.of_pt_curves(result), plots.of_scale_factors(result)
            sections["By pT"] = "".join(_figure(*each) for each in by_pt)
        if result.variations:
            sections["Shifts"] = "<br>".join(shown[name] for name in shown if "variations" in name)
    sections["Cut flow"] = as_html(tables.cut_flow_rows(result.sample.cut_flow))
    if command := fit_command(result.run):
        sections["To repeat this run"] = f"<pre>{escape(command)}</pre>"
    body = "".join(f"<h2>{title}</h2>{content}" for title, content in sections.items())
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>flavormix report</title>'
        f"<style>{STYLE}</style><script>{get_plotlyjs()}</script>"
        f"<h1>flavormix report</h1>{body}<p>Made by flavormix {__version__}.</p></html>"
    )
