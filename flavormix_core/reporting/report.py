"""A result as one HTML file that needs no network."""

from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from flavormix_core import __version__
from flavormix_core.figures import checks, curves, fractions, roc
from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import tables
from flavormix_core.reporting.repeat_command import fit_command

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ccc; text-align: left; }
pre { white-space: pre-wrap; background: #f3f3f3; padding: .8rem; }
.warning { border-left: 4px solid #e69f00; padding-left: .8rem; }
"""


def _table(rows: tables.Rows) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
    body = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row.values()) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{cells}</tr>' for cells in body)}</table>"


def _figure(figure: go.Figure, reading: str) -> str:
    plot = figure.to_html(full_html=False, include_plotlyjs=False, config={"displaylogo": False})
    return f"{plot}<p>{escape(reading)}</p>"


def report_html(result: FitResult) -> str:
    sample, problem = result.sample, result.problem
    warnings = "".join(f'<p class="warning">{escape(text)}</p>' for text in result.warnings)
    sections = {"Unusable fit": warnings}
    if result.verdict.checks:
        sections = {
            "Fractions": _table(tables.fraction_rows(result))
            + f"<p>{escape(tables.headline(result))}</p>{warnings}"
            + _figure(
                *fractions.fractions_figure(
                    problem.classes, result.posterior.fractions, result.regions, sample.truth
                )
            ),
            "Score curves": _figure(
                curves.curves_figure(problem, sample, result.posterior.curves), curves.READING
            ),
            "Efficiencies": _table(tables.efficiency_rows(result))
            + f"<p>{escape(' '.join(tables.efficiency_notes(result)))}</p>",
            "Classifiers": _figure(roc.methods_figure(result.rocs, problem.classes), roc.READING),
            "Model checks": "".join(
                _figure(*each)
                for each in checks.check_figures(result.verdict.checks, problem, sample)
            ),
        }
        if result.variations:
            sections["Shifts under other priors, classes and binnings"] = _table(
                tables.variation_rows(result)
            )
    sections["Cut flow"] = _table(tables.cut_flow_rows(sample.cut_flow))
    if command := fit_command(result.run):
        sections["To repeat this run"] = f"<pre>{escape(command)}</pre>"
    body = "".join(f"<h2>{title}</h2>{content}" for title, content in sections.items())
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>flavormix report</title>'
        f"<style>{STYLE}</style><script>{get_plotlyjs()}</script>"
        f"<h1>flavormix report</h1>{body}<p>Made by flavormix {__version__}.</p></html>"
    )
