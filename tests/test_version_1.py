"""What users saved with the first release, commit c1c5ba8, still opens whole.

The folder `version_1` has that release's files, cut short. Never update them. `version_2` has
the ledger and the claims of commit 44e216c, likewise.
"""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from decisionbook.cli import main
from decisionbook.evidence import claims, headline, ledger
from decisionbook.reading.folder import DataFolder
from decisionbook.site import builder
from decisionbook.studies import studies

SAVED = Path(__file__).with_name("version_1")


def test_the_exported_folder_is_read_whole_and_called_simulated():
    folder = DataFolder(SAVED / "export")
    schemas = {schema.name: schema for study in studies().values() for schema in study.files}
    assert len(folder.files) == 11
    for file in folder.files:
        saved = pd.read_csv(file)
        read = folder.read(schemas[file.stem]).reset_index(drop=True)[saved.columns]
        pd.testing.assert_frame_equal(read, saved, check_dtype=False)
        assert folder.is_simulated(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("command", "game"), [("strategies", "approach-avoid"), ("sampling", "circle-quest")]
)
def test_a_games_download(tmp_path, capsys, command, game, encoding):
    download = SAVED / f"{game}.csv"
    (tmp_path / "game.csv").write_text(download.read_text("utf-8"), encoding)
    assert main([command, str(tmp_path / "game.csv"), "--json"]) == 0
    result, saved = json.loads(capsys.readouterr().out), pd.read_csv(download)
    assert {fit["subject"] for fit in result["fits"]} == set(saved.iloc[:, 0])
    if command == "strategies":
        assert result["fits"][0]["n"] == len(saved)
    else:
        assert sum(trial["samples"] + 1 for trial in result["trials"]) == len(saved)


def test_a_built_site_is_replaced_and_its_owners_files_are_kept(tmp_path, monkeypatch):
    out, new = shutil.copytree(SAVED / "site", tmp_path / "out"), tmp_path / "new"
    new.mkdir()
    (new / "index.html").write_text("new")
    (out / "CNAME").write_text("mine")
    (out / ".new-k1ll3d_x").mkdir()
    monkeypatch.setattr(builder, "_run_jupyter_book", lambda *arguments: new)
    builder.build(out)
    found = {file.name: file.read_text() for file in out.iterdir()}
    assert found == {"index.html": "new", "CNAME": "mine", builder.MANIFEST: "index.html"}


def test_the_ledger_keeps_its_columns():
    saved = (SAVED / "site" / "ledger.csv").read_text("utf-8").splitlines()[0]
    assert ledger.to_csv(ledger.collect({})).startswith(saved)


def test_the_first_ledger_is_counted():
    counts = headline.verdicts(ledger.read_csv(SAVED / "site" / "ledger.csv"), "recomputed")
    assert (counts.agrees, counts.differs) == (2, 1)


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_an_older_ledger_opens_whole_and_its_coefficients_are_counted(version):
    file = SAVED.with_name(version) / "ledger.csv"
    rows, saved = ledger.read_csv(file), pd.read_csv(file, dtype=str, keep_default_na=False)
    assert list(rows.columns) == ledger.COLUMNS
    text = saved.columns.difference(["ours", "low", "high", "gap", "close_to_algebra"])
    assert rows[text].to_numpy().tolist() == saved[text].to_numpy().tolist()

    # Table S18, counted straight from the file.
    s18 = saved[saved["item"] == "Table S18"]
    estimates, errors = (s18[s18.quantity == q].set_index("term") for q in ("estimate", "se"))
    miss = (estimates.ours.astype(float) - estimates.published.astype(float)).abs()
    near = miss <= errors.published.astype(float)
    blind = (estimates.basis == "predicted") & ~estimates.note.str.startswith("Close to algebra")
    counts = headline.coefficients(rows[rows["item"] == "Table S18"])
    assert counts.loc["all", ["within", "of"]].tolist() == [near.sum(), 8]
    assert counts.loc["held out", ["within", "of"]].tolist() == [near[blind].sum(), blind.sum()]
    assert blind.any()
    assert headline.coefficients(rows).of["close to algebra"] > 0


def test_the_second_releases_claims_open():
    file = SAVED.with_name("version_2") / "claims.csv"
    rows = claims.read_csv(file)
    assert rows.standing.value_counts().to_dict() == {"withstands": 11, "fragile": 8, "untested": 6}
    pd.testing.assert_frame_equal(rows.drop(columns="holds_in"), pd.read_csv(file))
    assert rows.holds_in.isna().all()
