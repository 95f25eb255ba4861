import io

import ledger_summary
import nbformat
import page_parts
import pandas as pd
import pytest

from decisionbook.evidence import ledger, published, recomputed


@pytest.fixture
def chapter(monkeypatch):
    """A notebook whose one cell enters these values of Model 1."""

    def enter(values):
        cell = nbformat.v4.new_code_cell()

        def display(data, raw, metadata):
            cell.outputs.append(nbformat.v4.new_output("display_data", data, metadata=metadata))

        monkeypatch.setattr(ledger, "display", display)
        ledger.enter(recomputed("approach-avoid", "Model 1", values))
        return nbformat.v4.new_notebook(cells=[cell])

    return enter


def test_every_published_number_has_one_row(chapter):
    entered = chapter({("Transition probability", "p"): 1.187e-145, ("RT", "p"): 0.9})
    rows = ledger.collect({"chapters/one": entered})
    csv = pd.read_csv(io.StringIO(ledger.to_csv(rows)), dtype=str, keep_default_na=False)
    assert ",".join(csv.columns) == (
        "study,item,column,term,quantity,published,ours,low,high,basis,verdict,note,chapter"
        ",gap,close_to_algebra,repeats,role,cause"
    )
    assert len(csv) == sum(len(published.numbers(study)) for study in published.folders())
    assert not csv.duplicated(published.KEY).any()
    done = csv[csv.verdict != "pending"]
    assert done[["ours", "verdict", "note", "chapter"]].to_numpy().tolist() == [
        ["1.187e-145", "agrees", "", "chapters/one"],
        ["0.9", "differs", "The cause is unknown.", "chapters/one"],
    ]
    overview = ledger_summary.overview(rows, "")
    assert "<b>1</b> of 2" in overview
    assert done.cause.tolist() == ["", "The cause is unknown"]
    assert "1 discrepancy" in overview and "changes a result" not in overview
    assert "Does it change a result? Not known." in ledger_summary.discrepancies(rows)
    assert "{doc}`/chapters/one`" in page_parts.items(rows, {})


def test_a_number_cannot_be_entered_twice(chapter):
    entered = chapter({("RT", "p"): 0.477})
    with pytest.raises(ValueError, match="entered twice"):
        ledger.collect({"one": entered, "two": entered})


def test_every_table_and_figure_is_there():
    items = {study: set(published.numbers(study)["item"]) for study in published.folders()}
    assert items["approach-avoid"] >= {"Models A-I", *(f"Model {n}" for n in range(1, 9))}
    assert items["uncertainty"] >= {f"Table S{n}" for n in range(1, 26)}
    assert items["uncertainty"] >= {f"Figure S{n}" for n in range(1, 9)}
