"""Rows as HTML and as LaTeX."""

import re
from html import escape

from flavormix_core.pipeline.result import FitResult
from flavormix_core.reporting import tables

LATEX = {
    **{sign: f"\\{sign}" for sign in "%&_#${}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    "±": r"$\pm$",
    "≥": r"$\geq$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
}


def as_html(rows: tables.Rows) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in rows[0])
    body = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row.values()) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{cells}</tr>' for cells in body)}</table>"


def as_latex(rows: tables.Rows, footnote: str) -> str:
    def cell(text: object) -> str:
        return re.sub(r"(?<![\w}])-(?=\d)", "$-$", str(text).translate(str.maketrans(LATEX)))

    head, *body = (
        " & ".join(map(cell, line)) + r" \\" for line in (rows[0], *(row.values() for row in rows))
    )
    start = r"\begin{tabular}{" + "l" * len(rows[0]) + "}"
    foot = [rf"\multicolumn{{{len(rows[0])}}}{{l}}{{{cell(footnote)}}} \\"] * bool(footnote)
    return "\n".join([start, r"\hline", head, r"\hline", *body, r"\hline", *foot, r"\end{tabular}"])


def verdict_html(result: FitResult) -> str:
    color = "#2e9e5b" if result.verdict.good else "#e69f00" if result.converged else "#d33"
    verdict = [tables.headline(result)] if result.converged else []
    of_table = tables.efficiency_notes(result) if result.quotes_efficiencies else []
    notes = "".join(f"<li>{escape(note)}</li>" for note in (*result.notes, *of_table))
    return (
        f'<p style="border-left: 4px solid {color}; padding-left: .8em">'
        f"{escape(' '.join([*verdict, *result.doubts]))}</p><ul>{notes}</ul>"
    )


def result_html(result: FitResult) -> str:
    """For a notebook, whose MathJax must not read a user's dollar signs."""
    first, *others = [*map(as_html, tables.printed(result))] if result.converged else [""]
    body = "".join([first, verdict_html(result), *others])
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
