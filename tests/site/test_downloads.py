"""The notebooks and the wheel that a site carries."""

import os
import re
import subprocess
import sys
from importlib.metadata import PathDistribution, requires
from zipfile import Path as ZipPath
from zipfile import ZipFile

import nbformat
import pytest
import site_wheel
from packaging.requirements import Requirement

from decisionbook.paths import ROOT
from decisionbook.settings import Setting

HEAD = """---
jupytext: {text_representation: {extension: .md, format_name: myst}}
kernelspec: {display_name: Python 3, language: python, name: python3}
---
# A page

```{code-cell} ipython3
1 + 1
```
"""
EXERCISE = "\n```{{exercise}}\n:label: {0}\nDo {0}.\n```\n"
TOC = "format: jb-book\nroot: notes\nchapters:\n  - file: first\n  - file: second\n"
CONFIG = f"""
execute: {{execute_notebooks: cache, cache: _build/cache}}
sphinx:
  extra_extensions: [sphinx_exercise]
  local_extensions: {{notebook_downloads: "{ROOT / "book/_ext"}"}}
"""


def test_bounds_admit_colabs_versions_and_the_pinned_ones():
    bounds = {each.name: each.specifier for each in map(Requirement, requires("decisionbook"))}
    for file in ("benchmarks/colab.txt", "requirements.txt"):
        pins = dict(re.findall(r"(?m)^([\w-]+)==([\w.]+)", (ROOT / file).read_text()))
        assert {"ipykernel", "numba", "numpy", "pandas"} <= pins.keys() & bounds.keys()
        assert [name for name in pins.keys() & bounds if pins[name] not in bounds[name]] == []


def test_the_wheel_holds_no_file_of_the_users_and_asks_for_no_site_tool(tmp_path, monkeypatch):
    for name in ("mine.csv", "examples/mine.csv", "examples/simulated_offers.csv"):
        (tmp_path / "data" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "data" / name).touch()
    monkeypatch.setattr(site_wheel, "ROOT", tmp_path)
    site_wheel.write_wheel(tmp_path)
    packed = ZipFile(tmp_path / site_wheel.NAME)
    data = [name for name in packed.namelist() if "/_book/" in name]
    assert data == ["decisionbook/_book/data/examples/simulated_offers.csv"]
    info = next(each for each in ZipPath(packed).iterdir() if each.name.endswith(".dist-info"))
    needs = " ".join(PathDistribution(info).requires)
    assert "glmm" in needs
    assert not re.findall("sphinx|jupyter-book", needs)


@pytest.mark.site
def test_the_wheel_holds_all_the_books_data(tmp_path):
    site_wheel.write_wheel(tmp_path)
    packed = set(ZipFile(tmp_path / site_wheel.NAME).namelist())
    tracked = subprocess.check_output(["git", "ls-files", "data"], cwd=ROOT, text=True).splitlines()
    data = {f"decisionbook/_book/{name}" for name in tracked if not name.endswith((".md", ".R"))}
    assert data
    assert data <= packed


@pytest.mark.site
def test_a_sites_notebooks_follow_its_address_and_its_exercise_numbers(tmp_path):
    files = {"_toc.yml": TOC, "_config.yml": CONFIG, "notes.md": HEAD}
    for page in ("first", "second"):
        files[f"{page}.md"] = HEAD + EXERCISE.format(f"{page}-a") + EXERCISE.format(f"{page}-b")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    site = tmp_path / "_build" / "html"

    def build(address, repository=""):
        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]
        settings = {Setting.SITE_ADDRESS: address, "GITHUB_REPOSITORY": repository}
        options = {"cwd": tmp_path, "env": os.environ | settings}
        return subprocess.run([*command, "build", "."], capture_output=True, text=True, **options)

    colab = "https://colab.research.google.com"
    for address, link in {
        "": site_wheel.NAME,
        "https://ada.github.io/book/": (
            f"{colab}/github/ada/book/blob/colab-notebooks/notebooks/second_student.ipynb"
        ),
        "https://example.org/": f"{colab}/#upload=true",
    }.items():
        assert build(address.rstrip("/")).returncode == 0
        page = (site / "second.html").read_text("utf-8")
        notebook = nbformat.read(site / "notebooks/second_student.ipynb", as_version=4)
        assert f'href="{link}"' in page
        assert f'"{address}{site_wheel.NAME}"' in notebook.cells[0].source
        in_notebook = re.findall(r"Exercise (\d+)", str(notebook.cells))
        assert re.findall(r"Exercise (\d+)", page) == in_notebook == ["1", "2"]
    build("https://example.org/book", repository="ada/fork")
    assert f"{colab}/github/ada/fork/blob/" in (site / "second.html").read_text("utf-8")
    assert (site / site_wheel.NAME).is_file()
    assert "Student notebook" not in (site / "notes.html").read_text("utf-8")
    assert "must look like https://" in build("example.org/my book").stderr


@pytest.mark.site
def test_student_notebooks_run_with_colabs_versions():
    pages = ["chapters/approach_avoid/strategies.md", "chapters/uncertainty/ideal_observer.md"]
    subprocess.run([sys.executable, ROOT / "benchmarks/student_notebooks.py", *pages], check=True)
