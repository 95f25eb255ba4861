import io

import nbformat
import numpy as np
import pandas as pd
import pytest

from decisionbook.errors import InputError
from decisionbook.evidence import Check, claims, published
from decisionbook.site import parts

ROWS = [
    ("one", "Reward *counts* <b>less</b>", "Table S8; Figure S3a"),
    ("two", "Other", "Table S9"),
]


@pytest.fixture
def chapter(monkeypatch):
    """A notebook that enters checks of a claim of ours."""
    listed = pd.DataFrame(ROWS, columns=["name", "claim", "items"])
    monkeypatch.setattr(published, "claims", lambda s: listed if s == "uncertainty" else listed[:0])

    def enter(*checks, name="one"):
        cell = nbformat.v4.new_code_cell()

        def display(data, raw, metadata):
            cell.outputs.append(nbformat.v4.new_output("display_data", data, metadata=metadata))

        monkeypatch.setattr(claims, "display", display)
        claims.enter("uncertainty", name, *checks)
        return nbformat.v4.new_notebook(cells=[cell])

    return enter


@pytest.mark.parametrize(
    ("first", "second", "standing", "reason", "page"),
    [
        (True, np.True_, "withstands", "A. B.", "a"),
        (True, None, "untested", "B.", "b"),
        (None, np.False_, "fragile", "B.", "b"),
        (False, True, "fragile", "A.", "a"),
    ],
)
def test_the_standing_follows_from_every_chapter(chapter, first, second, standing, reason, page):
    found = claims.collect({"a": chapter(Check("A.", first)), "b": chapter(Check("B.", second))})
    rows = pd.read_csv(io.StringIO(claims.to_csv(found)), keep_default_na=False)
    assert ",".join(rows.columns) == "study,claim,items,standing,reason,chapter"
    assert rows.iloc[0].tolist() == ["uncertainty", *ROWS[0][1:], standing, reason, page]
    assert rows.standing[1] == "pending"


def test_a_claim_stays_text(chapter):
    notebook = chapter(Check("p < 0.05 <i>", True))
    html = notebook.cells[0].outputs[0].data["text/html"]
    assert "<b>" not in html
    assert "<i>" not in html
    assert r"\*counts\* \<b\>" in parts.claim_card(claims.collect({"a": notebook})[0])


def test_mistakes_are_refused(chapter):
    with pytest.raises(InputError, match="True, False or None"):
        Check("A p-value is no result.", 0.03)
    with pytest.raises(InputError, match="choose from one, two"):
        chapter(Check("A.", True), name="three")
    with pytest.raises(InputError, match="at least one"):
        chapter()
