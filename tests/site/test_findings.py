import re
from base64 import b64encode

import nbformat
import page_parts
import pytest
import supplement_map
from executed_book import ExecutedBook
from findings import Findings

from decisionbook.errors import BuildError
from decisionbook.evidence import published
from decisionbook.site.chapters import Chapter

PAGE = """---
jupytext:
  text_representation: {extension: .md, format_name: myst}
kernelspec: {display_name: Python 3, language: python, name: python3}
DECLARED
---

# A page

```{code-cell} ipython3
---
figure: best
mystnb: {image: {alt: "Two lines: one flat"}}
---
draw()
```
"""


def book(root, **pages):
    (root / "chapters").mkdir()
    listed = "".join(f"- file: chapters/{name}\n" for name in pages)
    (root / "_toc.yml").write_text(f"format: jb-book\nroot: first\nchapters:\n{listed}")
    for name, declared in pages.items():
        (root / f"chapters/{name}.md").write_text(PAGE.replace("DECLARED", declared))
    return root


def executed(root, *names):
    notebooks = {f"chapters/{name}": Chapter(root, f"chapters/{name}").code() for name in names}
    for notebook in notebooks.values():
        picture = {"image/png": b64encode(b"a picture").decode()}
        notebook.cells[0].outputs = [nbformat.v4.new_output("display_data", picture)]
    return notebooks


def test_a_figure_covers_its_panels_but_a_panel_only_itself(tmp_path):
    root = book(tmp_path, a="covers: {uncertainty: [Figure S3, Figure S8a]}")
    declared = supplement_map.declarations(root)
    gaps = supplement_map.gaps(declared, "uncertainty")
    assert [item for item in gaps if re.match("Figure S[38]", item)] == ["Figure S8b", "Figure S8c"]
    assert "Table S1" in gaps
    assert "| Figure S3c | Pace of sampling | {doc}`/chapters/a` |" in page_parts.contents(declared)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ("covers: {uncertainty: [Table S26]}", "no item 'Table S26'"),
        ("covers: {certainty: [Table S1]}", "no study is named"),
        ("covers: [Table S1]", "write covers"),
        ("methods: TDLM", "write covers"),
    ],
)
def test_a_wrong_declaration_names_its_page(tmp_path, declared, message):
    with pytest.raises(BuildError, match=rf"a\.md.*{message}"):
        supplement_map.declarations(book(tmp_path, a=declared))


@pytest.mark.parametrize(
    ("file", "study"),
    [("mcfadyen2023", "approach-avoid"), ("attaallah2024", "uncertainty")],
)
def test_the_outline_has_all_that_the_supplement_has(papers, file, study):
    text = (papers / f"{file}-supplement.txt").read_text("utf-8").replace("*", "")
    headings = set(re.findall(r"(?m)^#{2,} (?:\d+ )?([^:\n]+)$", text))
    containers = r"(?i)supplementary|results|references|fixed effect|comparison of models"
    named = set(re.findall(r"(?:Table|Figure) S\d+|Model \d(?=:)|Fig\. 5[A-Z]", text))
    for figure, caption in re.findall(r"(?m)^(Figure S\d+):(.*)", text):
        named |= {figure + panel for panel in re.findall(r"\. ([a-h])\. ", caption)}
    named |= {each for each in headings if not re.match(containers, each)}
    outline = published.outline(study)
    ours = {*outline.index.str.removeprefix("Extended Data "), *outline.heading}
    assert len(named) > 15
    assert named - ours == set()


def test_a_page_shows_another_chapters_figure(tmp_path):
    root = book(tmp_path, a="")
    found = Findings(root, tmp_path / "work", executed(root, "a"))
    shown = found.part("figure", "best")
    assert (root / re.search(r"\{image\} /(.*)", shown)[1]).read_bytes() == b"a picture"
    assert "Two lines: one flat" in shown
    pages = ExecutedBook()
    pages.found = found
    for kind in ("figure", "claim", "claims", "standings", "ledger"):
        with pytest.raises(LookupError):
            pages.part(kind, "nothing", "")


def test_only_a_study_with_a_chapter_has_gaps(tmp_path):
    items = published.outline("uncertainty").index.drop("Table S7")
    root = book(tmp_path, a=f"covers: {{uncertainty: [{', '.join(items)}]}}")
    assert Findings(root, tmp_path / "work", {}).gaps() == ["Table S7 of the uncertainty study"]


def test_two_figures_cannot_share_a_name(tmp_path):
    root = book(tmp_path, a="", b="")
    with pytest.raises(BuildError, match="name of its own"):
        Findings(root, tmp_path / "work", executed(root, "a", "b"))
