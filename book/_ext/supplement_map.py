"""Which chapters cover which parts of the supplements, from each page's front matter."""

from dataclasses import dataclass
from pathlib import Path

from myst_parser.config.main import read_topmatter
from sphinx_external_toc.parsing import parse_toc_yaml

from decisionbook.errors import BuildError, InputError
from decisionbook.evidence import published


@dataclass(frozen=True)
class Declared:
    """What a page says that it `covers`, by study, and the `methods` that it teaches."""

    covers: dict[str, list[str]]
    methods: list[str]


def declarations(root: Path) -> dict[str, Declared]:
    """Each chapter's declaration, in reading order."""
    pages = [page for page in parse_toc_yaml(root / "_toc.yml") if page.startswith("chapters/")]
    return {page: _declared(root / f"{page}.md") for page in pages}


def _declared(file: Path) -> Declared:
    matter = read_topmatter(file.read_text("utf-8")) or {}
    covers, methods = matter.get("covers", {}), matter.get("methods", [])
    if not isinstance(covers, dict) or not all(
        isinstance(names, list) for names in [*covers.values(), methods]
    ):
        raise BuildError(f"{file}: write covers: {{STUDY: [ITEM, ...]}} and methods: [NAME, ...]")
    try:
        for study, items in covers.items():
            for item in items:
                published.parts_of(study, item)
    except InputError as error:
        raise BuildError(f"{file} cannot cover that: {error}") from None
    return Declared(covers, methods)


def pages_covering(declared: dict[str, Declared], study: str, item: str) -> list[str]:
    """The pages that cover an item, or any of its panels."""
    wanted = set(published.parts_of(study, item))
    return [
        page
        for page, each in declared.items()
        if any(wanted & set(published.parts_of(study, name)) for name in each.covers.get(study, []))
    ]


def gaps(declared: dict[str, Declared], study: str) -> list[str]:
    """A study's headings, figures, panels and tables that no chapter covers."""
    items = published.outline(study).index
    return [item for item in items if not pages_covering(declared, study, item)]
