"""The README's and the manual's examples work as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import columns_page
import pytest

from decisionbook.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/manual/*.md"))]


def examples(language):
    found = {
        page.name: re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))
        for page in PAGES
    }
    return [pytest.param("\n".join(blocks), id=name) for name, blocks in found.items() if blocks]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "MPLBACKEND": "agg"}

    def run(*command):
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        assert "Warning" not in result.stderr

    return run


@pytest.mark.slow
@pytest.mark.parametrize("script", examples("sh"))
def test_commands(run, script):
    # CI itself runs the lines that install and build.
    lines = [line for line in script.splitlines() if not re.match("make |source |pip ", line)]
    run("bash", "-euc", "\n".join(lines))


@pytest.mark.slow
@pytest.mark.parametrize("script", examples("python"))
def test_python(run, script):
    run(sys.executable, "-c", script)


def test_the_tables_of_columns_are_the_schemas():
    """After changing a schema, run tools/columns_page.py."""
    assert columns_page.PAGE.read_text("utf-8") == columns_page.page()
