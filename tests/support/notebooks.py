"""A real Jupyter kernel."""

import nbformat
from nbclient import NotebookClient

from tests.support.processes import environment


def run_cells(folder, *sources, **changes):
    """What each cell shows, by media type."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=900).execute(cwd=folder, env=environment(**changes))
    return [
        {kind: shown for output in cell.outputs for kind, shown in output.get("data", {}).items()}
        for cell in notebook.cells
    ]
