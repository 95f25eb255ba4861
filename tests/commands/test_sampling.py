import json

import pandas as pd
import pytest

from decisionbook.cli import main
from decisionbook.paths import EXAMPLES

EXAMPLE = EXAMPLES / "simulated_touches.csv"
HEADER = "subject,trial,reserve,cost,time,x,y,inside\n"


@pytest.fixture
def run(tmp_path, capsys):
    def command(content, *options):
        file = tmp_path / "touches.csv"
        file.write_text(content)
        status = main(["sampling", str(file), *options])
        return status, *capsys.readouterr()

    return command


def test_the_example_gives_trials_fits_and_group_tests(run):
    status, out, _ = run(EXAMPLE.read_text(), "--json")
    result = {n: pd.DataFrame(r) for n, r in json.loads(out).items() if isinstance(r, list)}
    touches = pd.read_csv(EXAMPLE)
    counts = touches.groupby(["subject", "trial"], sort=False).size() - 1
    assert status == 0
    assert result["trials"].samples.tolist() == counts.tolist()
    assert result["trials"][["expected_error", "alpha", "isi", "score"]].notna().all(axis=None)
    assert result["fits"].subject.tolist() == list(touches.subject.unique())
    assert result["fits"].converged.all()
    assert "score" in set(result["group_measures"].measure)
    assert set(result["group_weights"].reference) == {"Control"}
    assert "ALE against Control: Brunner-Munzel" in run(EXAMPLE.read_text())[1]


def test_options_reach_the_observer_and_ids_stay_text(run):
    content = HEADER + "007,1,95,1,0,0,0,1\n007,2,95,1,0,900,0,1\n007,2,95,1,25,600,0,0\n"
    options = ["--radius", "60", "--field-radius", "1000", "--time-limit", "30", "--json"]
    lone, touched = json.loads(run(content, *options)[1])["trials"]
    assert (lone["subject"], lone["samples"], lone["isi"], lone["alpha"]) == ("007", 0, None, None)
    assert (touched["expected_error"], touched["isi"]) == pytest.approx((40, 25))


def test_missing_weights_are_explained(run):
    status, out, _ = run(HEADER + "a,1,95,1,0,0,0,1\n")
    assert status == 0
    assert "Weights are missing for a: no trial has a touch." in out


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,7,95,1,0,0,0,1\na,7,95,1,1,300,0,1\n", [], "trial 7 (row 3), dot 2 contradicts"),
        ("a,1,95,1,0,zero,0,1\n", [], "row 2, column x"),
        ("a,1,95,1,0,0,0,1\n", ["--radius", "0"], "radius must be a positive number"),
    ],
)
def test_bad_input_is_one_plain_message(run, rows, options, message):
    status, out, err = run(HEADER + rows, *options)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_trials_with_the_observer_shown_are_analysed_as_if_alone(run):
    touches = pd.read_csv(EXAMPLE).assign(observer_shown=lambda rows: 1 * (rows.trial % 3 == 0))
    together = json.loads(run(touches.to_csv(index=False), "--json")[1])
    for shown, rows in touches.groupby("observer_shown"):
        alone = json.loads(run(rows.iloc[:, :-1].to_csv(index=False), "--json")[1])
        for name in ("trials", "fits", "group_measures", "group_weights"):
            kept = [row for row in together[name] if row["observer_shown"] == shown]
            assert kept == [row | {"observer_shown": shown} for row in alone[name]]
    hidden, shown = run(touches.to_csv(index=False))[1].split("Played with the observer")[1:]
    counts = touches.drop_duplicates(["subject", "trial"]).observer_shown.value_counts()
    assert hidden.startswith(f" hidden. Trials: {counts[0]}.")
    assert shown.startswith(f" shown. Trials: {counts[1]}.")


def test_printed_means_keep_the_costs_apart(run):
    content = HEADER + "a,1,95,1,0,0,0,1\na,1,95,1,1,99,0,1\na,2,95,5,0,0,0,1\n"
    rows = [line.split()[:3] for line in run(content)[1].splitlines() if line.split()[:1] == ["a"]]
    assert [[float(cell) for cell in row[1:]] for row in rows[:2]] == [[1, 1], [5, 0]]


def test_the_reference_group_is_named_or_asked_for(run):
    content = EXAMPLE.read_text().replace(",Control,", ",young,")
    status, _, error = run(content)
    assert status == 2 and "--reference" in error
    assert "ALE against young" in run(content, "--reference", "Young")[1]
    assert run(HEADER + "a,1,95,1,0,0,0,1\n", "--reference", "young")[0] == 2


def test_trial_numbers_may_start_again_in_each_block(run):
    touches = pd.read_csv(EXAMPLE)
    touches["trial"] = touches.groupby("subject").trial.rank(method="dense").astype(int)
    blocks = touches.assign(block=(touches.trial - 1) // 5, trial=(touches.trial - 1) % 5 + 1)
    whole, by_block = (run(rows.to_csv(index=False), "--json")[1] for rows in (touches, blocks))
    assert json.loads(by_block) == json.loads(whole)
