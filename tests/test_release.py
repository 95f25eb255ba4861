"""One version everywhere, and pins that every supported Python can install."""

import re
import tomllib
from importlib.metadata import distributions

import pytest
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from decisionbook import __version__
from decisionbook.paths import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def test_the_package_its_citation_and_the_changelog_give_one_version():
    cited = re.search(r"(?m)^version: (.*)", (ROOT / "CITATION.cff").read_text("utf-8"))[1]
    newest = re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1]
    assert {PROJECT["version"], cited, newest} == {__version__}


def test_every_pin_admits_the_oldest_and_the_newest_python_that_we_name():
    oldest, beyond = re.fullmatch(r">=3\.(\d+),<3\.(\d+)", PROJECT["requires-python"]).groups()
    newest = int(beyond) - 1
    assert f"Python 3.{oldest} to 3.{newest}" in (ROOT / "README.md").read_text("utf-8")
    lines = re.findall(r"(?m)^([\w.-]+)==(\S+)", (ROOT / "requirements.txt").read_text())
    pins = {(canonicalize_name(name), version) for name, version in lines}
    admitted = {
        (canonicalize_name(each.name), each.version): each.metadata.get("Requires-Python") or ""
        for each in distributions()
    }
    if not pins <= admitted.keys():
        pytest.skip("This environment was not installed from requirements.txt.")
    for python in (f"3.{oldest}.0", f"3.{newest}.0"):
        assert [pin for pin in pins if python not in SpecifierSet(admitted[pin])] == []
