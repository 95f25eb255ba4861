"""Run the chapters before Sphinx reads them, and add what is made from their outputs."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.logging import getLogger

from decisionbook.evidence import claims, ledger
from decisionbook.settings import Setting
from decisionbook.site.chapters import Outputs, chapters
from decisionbook.site.findings import PLACEHOLDER, Findings
from decisionbook.site.parts import heading

TITLE = re.compile(r"^# .*\n", re.MULTILINE)
logger = getLogger(__name__)


class ExecutedBook:
    def run_chapters(self, app: Sphinx, config: Config) -> None:
        root, site = Path(app.srcdir), Path(app.outdir)
        outputs = Outputs(root, site.parent)
        found = self.found = Findings(root, site.parent, outputs.of(chapters(root)))
        # A new path also makes Sphinx read every page again.
        config.nb_execution_cache_path = str(outputs.folder)
        site.mkdir(parents=True, exist_ok=True)
        if Setting.OWN_DATA.get():
            found.ledger = found.ledger[found.ledger.verdict != ledger.PENDING]
        else:
            write_if_changed(site / "claims.csv", claims.to_csv(found.claims))
        rows = ledger.to_csv(found.ledger)
        write_if_changed(site / "ledger.csv", rows)
        # Pages with placeholders depend on this file, so Sphinx reads them again when it changes.
        self.stamp = site.parent / "findings.txt"
        write_if_changed(self.stamp, repr((rows, found.claims, found.declared, found.figures)))

    def fill_in(self, app: Sphinx, page: str, source: list[str]) -> None:
        def part(match: re.Match[str]) -> str:
            try:
                return self.found.part(match[1], match[2].strip())
            except LookupError:
                logger.warning("the book has no %s named %r", match[1], match[2], location=page)
                return ""

        source[0], count = PLACEHOLDER.subn(part, source[0])
        if count:
            app.env.note_dependency(str(self.stamp))
        if declared := self.found.declared.get(page):
            covers = heading(declared, page)
            source[0] = TITLE.sub(lambda title: f"{title[0]}\n{covers}", source[0], count=1)

    def check_map(self, app: Sphinx, *_: Any) -> None:
        """A book that has a map must leave no gap in it."""
        sources = (Path(app.env.doc2path(page)).read_text("utf-8") for page in app.env.found_docs)
        if (gaps := self.found.gaps()) and any("% ledger: contents" in each for each in sources):
            logger.warning("no chapter's front matter covers %s", ", ".join(gaps))

    def offer_numbers(self, app: Sphinx, page: str, _: str, context: dict, doctree: Any) -> None:
        """A page of the ledger has none of its numbers in its source, so offer them instead."""
        if doctree and "% ledger: items" in Path(app.env.doc2path(page)).read_text("utf-8"):
            menu = next(b for b in context["header_buttons"] if b["label"] == "download-buttons")
            source = next(b for b in menu["buttons"] if b["label"] == "download-source-button")
            address = context["pathto"]("ledger.csv", 1)
            source.update(url=address, text=".csv", tooltip="Download every number")


def write_if_changed(file: Path, text: str) -> None:
    if not file.exists() or file.read_text("utf-8") != text:
        file.write_text(text, "utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    book = ExecutedBook()
    app.connect("config-inited", book.run_chapters)
    app.connect("source-read", book.fill_in)
    app.connect("env-before-read-docs", book.check_map)
    # After the theme has made the menu.
    app.connect("html-page-context", book.offer_numbers, priority=600)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
