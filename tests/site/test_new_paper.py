"""A new author follows "Writing a chapter" to the letter, and never touches the library."""

import re

import pandas as pd
import pytest

BUILD = ["-c", "import sys; from decisionbook.cli import main; sys.exit(main(['build']))"]
# These stand for the rest of the book, whose chapters would take minutes to run.
CONTENTS = "format: jb-book\nroot: front\nparts:\n"
FRONT = "# Front\n\n% ledger: contents\n\n% ledger: picture\n\n% claims: caffeine\n"


@pytest.fixture
def with_the_paper(checkout):
    (checkout.root / "front.md").write_text(FRONT)
    page = (checkout.root / "book/manual/contributing.md").read_text("utf-8")
    blocks = re.findall(r"(?ms)^(`{3,})\{code-block\} \w+\n:caption: (.*?)\n\n(.*?)^\1$", page)
    for _, caption, text in blocks:
        file = checkout.root / caption.split()[-1]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(CONTENTS + text if file.name == "_toc.yml" else text, "utf-8")
    return checkout


@pytest.mark.slow
def test_the_manuals_paper_gets_its_page_its_ledger_rows_and_its_claim(with_the_paper):
    built = with_the_paper.python(*BUILD)
    assert built.returncode == 0, built.stderr
    site = with_the_paper.root / "_build" / "html"
    rows = pd.read_csv(site / "ledger.csv").query("study == 'caffeine'")
    assert len(rows) == 10 and set(rows.verdict) == {"agrees"}
    assert set(zip(rows.quantity, rows.basis, strict=True)) == {
        ("estimate", "calibrated"),
        ("se", "calibrated"),
        ("df", "predicted"),
        ("statistic", "recomputed"),
        ("p", "recomputed"),
        ("n_obs", "recomputed"),
    }
    claim = pd.read_csv(site / "claims.csv").set_index("study").loc["caffeine"]
    assert (claim.standing, claim.holds_in) == ("withstands", 1)
    assert "count people, p = 0.007." in claim.reason
    assert "12.4" in (site / "chapters/caffeine/response_times.html").read_text("utf-8")
    front = (site / "front.html").read_text("utf-8")
    for part in ("with and without caffeine", "respond faster", "times.html#claim-caffeine-faster"):
        assert part in front


@pytest.mark.slow
def test_its_cohorts_are_the_same_in_worker_processes(with_the_paper):
    code = (
        "from decisionbook.studies import studies; study = studies()['caffeine']\n"
        "assert study.replicate(['times'], 2, workers=2).equals(study.replicate(['times'], 2, 1))"
    )
    result = with_the_paper.python("-c", code)
    assert result.returncode == 0, result.stderr


def test_a_study_named_unlike_its_folder_is_refused(with_the_paper):
    with_the_paper.edit("chapters/caffeine/study.py", '"caffeine"', '"coffee"')
    result = with_the_paper.python("-c", "from decisionbook.studies import studies; studies()")
    assert "InputError: the study 'caffeine' needs both" in result.stderr
