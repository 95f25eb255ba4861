"""Turn a chapter into a plain notebook that needs nothing from MyST.

``python book/_ext/plain_notebooks.py FOLDER`` writes every chapter that is not there yet.
"""

import ast
import posixpath
import re
import sys
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path

import jupytext
import nbformat
import site_wheel
from myst_nb.ext.glue import GLUE_PREFIX
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import decisionbook
from decisionbook.paths import ROOT
from decisionbook.site.chapters import Chapter, chapters

OutputsOf = Callable[[Chapter], NotebookNode]

_SOLUTION_MARK = re.compile(r"(?ms)^```\{solution-(start|end)\}.*?^```$")
_BOOKKEEPING = {"quote", "ledger.enter"}
_INSTALL = """\
# This installs the book's library if it is missing, and checks that it is ready to use.
import sys
from importlib.metadata import distributions, version
from pathlib import Path

from packaging.version import Version

WHEEL = "{wheel}"
if not list(distributions(name="decisionbook")):
    if "://" not in WHEEL and not Path(WHEEL).exists():
        raise FileNotFoundError(
            f"Put {{WHEEL}} beside this notebook. It is Library in the chapter's download menu."
        )
    %pip install --quiet {{WHEEL}}
if not list(distributions(name="decisionbook")):
    raise ImportError(f"{{WHEEL}} could not be installed: see pip's message above.")
if Version(version("decisionbook")) < Version("{version}"):
    raise ImportError(
        f"This notebook needs decisionbook {version}, and you have {{version('decisionbook')}}. "
        f"Update your copy, or run %pip install {{WHEEL}}, and then restart the kernel."
    )
for name in "decisionbook joblib matplotlib numba numpy pandas scipy seaborn statsmodels".split():
    if name in sys.modules and getattr(sys.modules[name], "__version__", "") != version(name):
        raise ImportError(f"{{name}} has been upgraded. Restart the kernel and run again.")\
"""
_DIRECTIVE = re.compile(
    r"(?ms)^(`{3,}|:{3,})\{([\w:-]+)\} *([^\n]*)\n(?::[\w-]+:[^\n]*\n)*(.*?)^\1$"
)
_EQUATION_LABEL = re.compile(r"(?m)^\$\$ \((\S+)\)$")
_LABEL_OR_COMMENT = re.compile(r"(?m)^(\(\S+\)=|% .*)$\n?")
_BOOK_LINK = re.compile(r"\[([^\]]*)\]\((?!https?:)([^)\s#]*)(#[^)\s]*)?\)")
_ROLE = re.compile(r"\{[\w:]+\}`([^`]*?)( <[^`]*>)?`")


def plain_notebook(
    chapter: Chapter, outputs_of: OutputsOf, *, solutions: bool, address: str = ""
) -> NotebookNode:
    """The chapter without outputs, after a cell that installs the library.

    Its prose quotes the numbers in `outputs_of` a chapter. `address` is the site's, ending in a
    slash. Without one, the notebook looks for the site's wheel beside itself.
    """
    page = jupytext.read(chapter.source)
    prose = Prose(chapter, outputs_of, address)
    cells, in_solution = [], False
    for cell in page.cells:
        if cell.cell_type == "code":
            if solutions or not in_solution:
                cells.append(
                    new_code_cell(_without_bookkeeping(cell.source), metadata=cell.metadata)
                )
            continue
        for position, part in enumerate(_SOLUTION_MARK.split(cell.source)):
            if position % 2:
                in_solution = part == "start"
                if in_solution:
                    cells.append(new_markdown_cell("**Solution**") if solutions else _answer_cell())
            elif (solutions or not in_solution) and (text := prose.plain(part)):
                cells.append(new_markdown_cell(text))
    install = _INSTALL.format(wheel=address + site_wheel.NAME, version=decisionbook.__version__)
    cells = [new_code_cell(install), *_needed(cells)]
    for number, cell in enumerate(cells):
        cell.id, cell.metadata = f"cell-{number}", {}
    return new_notebook(cells=cells, metadata={"kernelspec": page.metadata.kernelspec})


def _answer_cell() -> NotebookNode:
    return new_code_cell("# Your answer")


@cache
def recorded(chapter: Chapter) -> NotebookNode:
    """The outputs that the tests expect of a chapter."""
    return nbformat.read(chapter.recording, as_version=4)


def _without_bookkeeping(code: str) -> str:
    """Drop the statements that only feed the site's prose and ledger."""
    lines, tree = code.splitlines(), ast.parse(code)
    calls = [
        statement
        for statement in ast.walk(tree)
        if isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Call)
        and ast.unparse(statement.value.func) in _BOOKKEEPING
    ]
    for call in sorted(calls, key=lambda each: -each.lineno):
        # A block must keep a statement.
        rest = [] if call in tree.body else [" " * call.col_offset + "pass"]
        lines[call.lineno - 1 : call.end_lineno] = rest
    return "\n".join(lines).strip()


def _needed(cells: list[NotebookNode]) -> list[NotebookNode]:
    """Drop empty cells, and those that the page hides unless a later cell uses their names."""
    kept: list[NotebookNode] = []
    used: set[str] = set()
    for cell in reversed(cells):
        if cell.cell_type == "code":
            nodes = list(ast.walk(ast.parse(cell.source)))
            mentioned = {getattr(node, "id", None) or getattr(node, "name", "") for node in nodes}
            defined = {_bound_name(node) for node in nodes}
            if not cell.source or (
                "remove-cell" in cell.metadata.get("tags", []) and not defined & used
            ):
                continue
            used |= mentioned - {""}
        kept.append(cell)
    return kept[::-1]


def _bound_name(node: ast.AST) -> str:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return getattr(node, "asname", None) or getattr(node, "name", "")


class Prose:
    """Converts the parts of one chapter, in order. Links lead to the site at `address`, if any."""

    def __init__(self, chapter: Chapter, outputs_of: OutputsOf, address: str) -> None:
        self.chapter, self.outputs_of, self.address = chapter, outputs_of, address
        labels = _EQUATION_LABEL.findall(chapter.source.read_text("utf-8"))
        self.equations = dict(zip(labels, count(1)))
        self.exercises = count(1)

    def plain(self, text: str) -> str:
        text = re.sub(r"\{glue:text\}`(?:(\S+?)::)?(\w+)`", self._quoted, text)
        text = re.sub(r"\{eq\}`(\S+?)`", lambda m: f"({self.equations[m[1]]})", text)
        text = _EQUATION_LABEL.sub(lambda m: rf"\tag{{{self.equations[m[1]]}}}$$", text)
        text = _BOOK_LINK.sub(self._link, _LABEL_OR_COMMENT.sub("", text))
        return _ROLE.sub(r"\1", _DIRECTIVE.sub(self._directive, text)).strip()

    def _page(self, path: str | None) -> Chapter:
        """The page that a relative path names, or this one."""
        if not path:
            return self.chapter
        name = posixpath.normpath(f"{self.chapter.name}/../{path.removesuffix('.md')}")
        return Chapter(self.chapter.root, name)

    def _quoted(self, match: re.Match[str]) -> str:
        values = {
            output.metadata.scrapbook.name: output.data[f"{GLUE_PREFIX}text/plain"]
            for cell in self.outputs_of(self._page(match[1])).cells
            for output in cell.outputs
            if "scrapbook" in output.get("metadata", {})
        }
        return str(ast.literal_eval(values[match[2]]))

    def _link(self, match: re.Match[str]) -> str:
        words, path, section = match.groups("")
        page = self._page(path)
        if not page.source.is_file():
            return words or path
        words = words or page.title
        return f"[{words}]({self.address}{page.name}.html{section})" if self.address else words

    def _directive(self, match: re.Match[str]) -> str:
        _, kind, title, body = match.groups()
        body = _DIRECTIVE.sub(self._directive, body).strip()
        if kind == "exercise":
            return f"### Exercise {next(self.exercises)} {title and f'({title})'}\n\n{body}"
        lines = [f"**{title or kind.capitalize()}**", "", *body.splitlines()]
        return "\n".join(f"> {line}".rstrip() for line in lines)


if __name__ == "__main__":
    for each in chapters(ROOT):
        file = Path(sys.argv[1]) / f"{each.name.removeprefix('chapters/')}.ipynb"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(plain_notebook(each, recorded, solutions=True), file)
