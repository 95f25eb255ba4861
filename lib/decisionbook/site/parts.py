"""MyST for the parts of pages that the build fills in: claims, the ledger and the map."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

import pandas as pd

from decisionbook.evidence import Claim, headline, published
from decisionbook.evidence.ledger import PENDING
from decisionbook.evidence.verdicts import AGREES, DIFFERS
from decisionbook.evidence.views import KINDS, as_html, result
from decisionbook.site.coverage import Declared, pages_covering
from decisionbook.studies import studies


def raw(html: str) -> str:
    return f"```{{raw}} html\n{html}\n```\n"


def plain(text: str) -> str:
    """Text that Markdown will leave as it is."""
    return re.sub(r"([\\`*_{}\[\]<>|$&#])", r"\\\1", text)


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


def _badge(standing: str) -> str:
    return f'<span class="db-badge db-{standing}">{standing}</span>'


def claim_card(claim: Claim) -> str:
    """A claim, its standing and the reason, with links to the chapters that check it."""
    pages = links(check.chapter for check in [*claim.deciding, *claim.checks])
    sources = f"Rests on {plain(', '.join(claim.items))}." + (f" See {pages}." if pages else "")
    paragraphs = [f"{_badge(claim.standing)} **{plain(claim.text)}**", plain(claim.reason), sources]
    return "```{div} db-card db-claim\n" + "\n\n".join(paragraphs) + "\n```\n"


def claims_in_brief(claims: Sequence[Claim], count: int) -> str:
    """The first `count` claims in a line each, and how all of them stand."""
    lines = []
    for claim in claims[:count]:
        text = plain(claim.text)
        if claim.checks:
            text = f"[{text}](/{claim.deciding[0].chapter}.md)"
        lines.append(f"- {_badge(claim.standing)} {text}")
    standings = Counter(claim.standing for claim in claims).most_common()
    tally = ", ".join(f"{n} `{standing}`" for standing, n in standings)
    return (
        "```{div} db-findings\n"
        + "\n".join(lines)
        + f"\n\nAll {len(claims)} claims: {tally}.\n```\n"
    )


def overview(ledger: pd.DataFrame) -> str:
    """Counts that keep arithmetic, simulation and the unjudged apart."""
    checked = headline.verdicts(ledger, "recomputed").sum()
    arithmetic = _card(
        "What arithmetic confirms",
        "Worked out from printed numbers or the task's design alone. "
        f"{headline.software_checks(ledger)} of the {checked} are the t, df and p of software "
        "output, which seldom go wrong.",
        [
            _agreeing(study.title, ledger[ledger.study == name], "recomputed")
            for name, study in studies().items()
        ],
    )
    counts = headline.coefficients(ledger)
    simulation = _card(
        "What our simulation matches",
        "Coefficients within one published SE. Only the held-out ones test the papers. "
        "A match is not a replication, and a miss may be our fault.",
        [_bar(role, within, total) for role, (within, total) in counts.iterrows()],
    )
    reruns = headline.verdicts(ledger, "rerun")
    rest = (
        f"Running the papers' own simulations again gives <b>{reruns[AGREES]}</b> of their "
        f"{reruns.sum()} numbers. "
        if reruns.sum()
        else ""
    )
    unjudged = {
        "need data that we lack": ledger.basis == "unavailable",
        "hinge on an assumption": ledger.basis == "assumed",
        "are in no chapter": ledger.verdict == PENDING,
    }
    if said := [f"<b>{rows.sum():,}</b> {why}" for why, rows in unjudged.items() if rows.any()]:
        rest += (
            f"Of all {len(ledger):,} published numbers, {' and '.join(said)}, so get no verdict."
        )
    return raw(f'<div class="db-cards">{arithmetic}{simulation}</div><p>{rest}</p>')


def _card(title: str, meaning: str, bars: list[str]) -> str:
    return (
        f'<div class="db-card"><p class="db-title">{title}</p><p>{meaning}</p>{"".join(bars)}</div>'
    )


def _agreeing(label: str, rows: pd.DataFrame, basis: str) -> str:
    counts = headline.verdicts(rows, basis)
    return _bar(label, counts[AGREES], counts.sum())


def _bar(label: str, count: int, total: int) -> str:
    if not total:
        return ""
    return (
        f'<div class="db-tally"><span>{escape(label)}</span>'
        f"<span><b>{count}</b> of {total}</span></div>"
        f'<div class="db-bar"><div style="width:{count / total:.1%}"></div></div>'
    )


def differences(ledger: pd.DataFrame) -> str:
    """MyST for the numbers that differ, arithmetic apart from simulation."""
    differing = ledger[ledger.verdict == DIFFERS]
    kinds = {kind: differing[differing.basis == basis] for basis, kind in KINDS.items()}
    return "\n".join(
        raw(as_html(rows, summary=f"{kind}: {len(rows)} of the numbers"))
        for kind, rows in kinds.items()
        if len(rows)
    )


def filter_form(ledger: pd.DataFrame) -> str:
    """The form that ``ledger.js`` applies to `items`."""

    def menu(name: str, values: Iterable[str]) -> str:
        options = "".join(
            f"<option>{escape(each)}</option>" for each in dict.fromkeys(values) if each
        )
        return (
            f'<label>{name.capitalize()} <select name="{name}">'
            f'<option value="">any</option>{options}</select></label>'
        )

    menus = [menu(name, ledger[name]) for name in ("study", "item")]
    menus += [menu(name, sorted(ledger[name])) for name in ("basis", "verdict")]
    words = '<label>Words <input name="words" type="search"></label>'
    count = '<output name="count" aria-live="polite"></output>'
    return raw(f'<form id="ledger-filter" autocomplete="off">{"".join(menus)}{words}{count}</form>')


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
