"""MyST for the parts of pages that the build fills in: the ledger's rows and the map."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from html import escape
from pathlib import Path

import pandas as pd
from supplement_map import Declared, pages_covering

from decisionbook.evidence import published
from decisionbook.evidence.views import as_html, result
from decisionbook.studies import studies


def raw(html: str) -> str:
    return f"```{{raw}} html\n{html}\n```\n"


def links(pages: Iterable[str]) -> str:
    """A link to each page, under its title."""
    return ", ".join(f"{{doc}}`/{page}`" for page in dict.fromkeys(pages) if page)


def image(png: bytes, caption: str, folder: Path, root: Path) -> str:
    """Keep a picture in `folder`, and show it in the book whose sources are in `root`."""
    file = folder / f"{hashlib.sha256(png).hexdigest()[:16]}.png"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_bytes(png)
    address = Path(os.path.relpath(file, root)).as_posix()
    return f"```{{image}} /{address}\n:alt: {json.dumps(caption, ensure_ascii=False)}\n```\n"


def items(ledger: pd.DataFrame, declared: dict[str, Declared]) -> str:
    """MyST for every item that prints numbers, with links to the chapters that cover it."""
    parts = []
    for name, study in studies().items():
        parts.append(f"## {study.title}\n")
        for item, rows in ledger[ledger.study == name].groupby("item", sort=False):
            title = published.titles(name)[item]
            pages = links([*pages_covering(declared, name, item), *rows.chapter])
            parts.append(f"### {item}: {title}\n\n{f'See {pages}.' if pages else ''}\n")
            marks = f'data-study="{escape(name)}" data-item="{escape(item)}"'
            parts.append(
                raw(f'<div class="db-item" {marks}>{as_html(rows, summary=result(rows))}</div>')
            )
    return "\n".join(parts)


def heading(declared: Declared, page: str) -> str:
    """MyST for the line under a chapter's title, and for its entries in the search index."""
    parts = [
        f"Covers <b>{escape(', '.join(items))}</b> of the "
        f"{escape(studies()[study].title.lower())} study."
        for study, items in declared.covers.items()
    ]
    address = f"{'../' * page.count('/')}book/evidence.html"
    parts.append(f'<a href="{address}">How to read the evidence</a>')
    line = raw(f'<p class="db-covers">{" ".join(parts)}</p>')
    items = [item for items in declared.covers.values() for item in items]
    # Readers also search for "S14" alone.
    short = re.findall(r"(?m) ([A-Z]\d+\w?|\d+[A-Z])$", "\n".join(items))
    entries = "".join(f".. index:: ! single: {e}\n" for e in [*items, *short, *declared.methods])
    return f"```{{eval-rst}}\n{entries}```\n\n{line}" if entries else line


def contents(declared: dict[str, Declared]) -> str:
    """MyST for a table per study, which leads from the supplement's outline to the chapters."""
    lines = []
    for study in studies().values():
        lines += [f"\n## {study.title}\n", f"{study.citation}.\n"]
        lines += ["| In the supplement | About | In this book |", "|---|---|---|"]
        for item, row in published.outline(study.name).iterrows():
            if published.parts_of(study.name, item) == [item]:
                pages = links(pages_covering(declared, study.name, item))
                lines.append(f"| {row.heading or item} | {row.title} | {pages} |")
    return "\n".join(lines)
