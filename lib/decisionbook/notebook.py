"""What every chapter needs from its notebook."""

import re
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from matplotlib.figure import Figure

from decisionbook.display import Displayed, Download, Note, Simulated, Table
from decisionbook.evidence import Study
from decisionbook.evidence.own_data import if_possible, needs
from decisionbook.plots import mark_simulated, use_style
from decisionbook.reading.folder import DataFolder

__all__ = [
    "Download",
    "Note",
    "OwnPage",
    "Simulated",
    "Table",
    "if_possible",
    "needs",
    "quote",
    "use_style",
]

MOST_LISTED = 12


def quote(spec: str = "", /, **values: object) -> None:
    """Let the prose quote computed values.

    After ``quote(".2f", slope=slope)``, the role ``{glue:text}`slope``` shows the value with two
    decimals. It is stored as formatted, so the tests compare just the digits that readers see.
    """
    # Only the site needs MyST-NB, and students' notebooks run without it.
    from myst_nb import glue

    for name, value in values.items():
        text = format(value, spec)
        glue(name, re.sub(r"^-", "−", text), display=False)


def alternatives(need: str | tuple[str, ...]) -> tuple[str, ...]:
    return (need,) if isinstance(need, str) else need


def _mark_tables_as_simulated() -> None:
    shell: Any = InteractiveShell.instance()
    html = shell.display_formatter.formatters["text/html"]
    for kind in (Table, Displayed):
        html.for_type(kind, lambda shown: Simulated(shown)._repr_html_())


class OwnPage:
    """Begin a page of somebody's own data, by saying which of a study's files it shows.

    The build runs the page only if the folder has all that is `required`: each is a file's name,
    or a tuple of names of which any will do. `also` names files that it shows if they are there.
    The attribute ``data`` holds the tables.
    """

    def __init__(
        self, study: Study, *required: str | tuple[str, ...], also: Sequence[str] = ()
    ) -> None:
        use_style()
        # A dollar sign in a group's name is text.
        plt.rcParams["text.parse_math"] = False
        folder = DataFolder.chosen()
        self.data = study.own_data(folder)
        names = [*(name for need in required for name in alternatives(need)), *also]
        files = [file for name in names for file in self.data.found.get(name, [])]
        simulated = [file.name for file in files if folder.is_simulated(file)]
        self._label = "Simulated data" if simulated else "Your data"
        listed = ", ".join(file.name for file in files[:MOST_LISTED])
        if len(files) > MOST_LISTED:
            listed += " and others"
        text = f"From the folder “{folder.path.name}”: {listed}."
        if simulated:
            text += f" Simulated data, as exported from the book: {', '.join(simulated)}."
            _mark_tables_as_simulated()
        display(Note(text))

    def show(self, figure: Figure) -> None:
        """Show a figure, with whose data it holds on its face."""
        mark_simulated(figure, self._label)
        plt.show()
