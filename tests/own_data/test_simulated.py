"""Simulated rows are never shown as the user's, whichever release exported them.

`version_1/export` and `version_2/export` hold those releases' files, cut short. Never update them.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from decisionbook.evidence import own_data
from decisionbook.paths import EXAMPLES
from decisionbook.reading import Account
from decisionbook.reading.folder import DataFolder
from decisionbook.studies import studies
from decisionbook.uncertainty import STUDY

SCHEMAS = {schema.name: schema for study in studies().values() for schema in study.files}


@pytest.fixture(params=["version_1", "version_2", "today"])
def template(request, exported):
    is_old = request.param != "today"
    return Path(__file__).parents[1] / request.param / "export" if is_old else exported


@pytest.fixture
def real(exported):
    rows = pd.read_csv(exported / "experiment_3.csv").drop(columns="origin")
    return rows.assign(rt=rows.rt + 0.01)


def test_an_export_opens_whole_and_is_called_simulated(template):
    folder = DataFolder(template)
    assert len(folder.files) == 11
    for file in folder.files:
        saved, account = pd.read_csv(file).drop(columns="origin", errors="ignore"), Account()
        read = folder.read(SCHEMAS[file.stem], account).reset_index(drop=True)[saved.columns]
        labels = read.columns.intersection(["Practice", "Block"])
        pd.testing.assert_frame_equal(
            read.astype(dict.fromkeys(labels, int)), saved, check_dtype=False
        )
        assert account.simulated and folder.is_simulated(file) and not account.notes


RESAVED = {
    "line ends": lambda rows, file: rows.to_csv(file, index=False, lineterminator="\r\n"),
    "German": lambda rows, file: rows.round(8).to_csv(file, index=False, sep=";", decimal=","),
    "sorted": lambda rows, file: rows[::-1].rename(columns=str.upper).to_csv(file),
    "workbook": lambda rows, file: rows.to_excel(file.with_suffix(".xlsx")),
}


@pytest.mark.parametrize("resave", RESAVED)
def test_a_copy_that_was_saved_again_is_still_simulated(template, tmp_path, resave):
    for file in template.glob("*.csv"):
        RESAVED[resave](pd.read_csv(file, nrows=50), tmp_path / file.name)
    assert list(map(DataFolder.is_simulated, tmp_path.iterdir())) == [True] * 11


def test_the_examples_are_marked():
    assert list(map(DataFolder.is_simulated, EXAMPLES.iterdir())) == [True] * 3


@pytest.mark.parametrize("name", ["experiment_3.csv", "experiment_3/all.csv"])
def test_templates_beside_a_real_file_are_left_out(template, real, tmp_path, name):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    real.replace({"ALE": "PD", "Control": "HC"}).to_csv(tmp_path / name, index=False)
    data = STUDY.own_data(tmp_path)
    assert (data.found, data.groups) == ({"experiment_3": [tmp_path / name]}, ["HC", "PD"])
    assert not data.accounts["experiment_3"].simulated


def test_rows_added_under_the_templates_are_used_alone(exported, real, tmp_path):
    mine = real.assign(participant="my " + real.participant)
    pd.concat([pd.read_csv(exported / "experiment_3.csv"), mine]).to_csv(
        tmp_path / "experiment_3.csv"
    )
    data = STUDY.own_data(tmp_path)
    assert set(data.experiment_3.participant) == set(mine.participant)
    assert "Left out as simulated: 4,747 rows" in str(data.accounts["experiment_3"])


def test_the_ledger_calls_only_real_rows_own_data(exported, real, tmp_path, monkeypatch):
    entered = []
    monkeypatch.setattr(own_data.ledger, "enter", lambda each, quietly: entered.append(each.rows))
    real.to_csv(tmp_path / "experiment_3.csv")
    for folder in (exported, tmp_path):
        STUDY.refit("S10", STUDY.own_data(folder))
    assert [set(rows.basis) for rows in entered] == [{"simulated data"}, {"own data"}]
