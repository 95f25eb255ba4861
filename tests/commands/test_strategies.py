import json
import math

import pandas as pd
import pytest

from decisionbook.approach_avoid.protocol import generate_protocol
from decisionbook.approach_avoid.strategies import STRATEGIES
from decisionbook.cli import main
from decisionbook.paths import EXAMPLES

EXAMPLE = str(EXAMPLES / "simulated_approach_avoid.csv")


def test_strategies_finds_the_models_that_made_the_example(capsys):
    assert main(["strategies", EXAMPLE, "--json"]) == 0
    fits = pd.DataFrame(json.loads(capsys.readouterr().out)["fits"])
    assert len(fits) == 5 * 32
    assert fits[fits.best].model.tolist()[:4] == [1, 1, 10, 19]
    assert list(fits.parameters[13]) == ["gamma_pos", "gamma_neg", "alpha", "tau"]
    expected = 2 * fits.nll + fits.parameters.map(len) * math.log(192)
    assert fits.bic.tolist() == pytest.approx(expected.tolist())


def test_strategies_shows_each_persons_group_if_there_is_one(tmp_path, capsys):
    trials = pd.read_csv(EXAMPLE).groupby("Subject").head(30)[:60]
    trials.to_csv(tmp_path / "two.csv", index=False)
    groups = dict(zip(trials.Subject.unique()[::-1], ["anxious", "calm"], strict=True))
    pd.Series(groups, name="group").rename_axis("Subject").to_csv(tmp_path / "people.csv")
    command = ["strategies", str(tmp_path / "two.csv"), "--people", str(tmp_path / "people.csv")]
    assert main([*command, "--json"]) == 0
    fits = json.loads(capsys.readouterr().out)["fits"]
    assert {(fit["subject"], fit["group"]) for fit in fits} == set(groups.items())
    assert main(command) == 0
    assert set(groups.items()) <= {
        tuple(x.split()[:2]) for x in capsys.readouterr().out.split("\n")
    }
    assert main([*command[:2], "--json"]) == 0
    assert "group" not in json.loads(capsys.readouterr().out)["fits"][0]


def test_one_person_moves_the_flat_prior_by_their_schwarz_weights(tmp_path, capsys):
    pd.read_csv(EXAMPLE)[:30].to_csv(tmp_path / "one.csv")
    assert main(["strategies", str(tmp_path / "one.csv"), "--json"]) == 0
    models = pd.DataFrame(json.loads(capsys.readouterr().out)["models"])
    weights = math.e ** (-models.delta_bic / 2)
    expected = (1 + weights / weights.sum()) / (32 + 1)
    # Four Monte Carlo SEs of a share of 20,000 draws.
    assert models.frequency.tolist() == pytest.approx(expected.tolist(), abs=4 * 0.0035 / 33)


def test_strategies_names_every_model_in_a_tie(tmp_path, capsys):
    trials = pd.read_csv(EXAMPLE)[:60]
    # With one path paying nothing, a player who ignores it is the same as one who does not.
    trials = STRATEGIES[3].simulate(trials.assign(nV_2=0), gamma=0, tau=2)
    trials.to_csv(tmp_path / "one.csv")
    assert main(["strategies", str(tmp_path / "one.csv"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [each["model"] for each in found["fits"] if each["best"]] == [1, 3]
    counts = {each["paths"]: (each["wins"], each["ties"]) for each in found["paths"]}
    assert counts["both paths"] == counts["path 1"] == (0, 1)
    assert found["families"][0]["wins"] == 1
    assert main(["strategies", str(tmp_path / "one.csv")]) == 0
    assert "People: 1." in capsys.readouterr().out


def test_strategies_reports_missed_trials(tmp_path, capsys):
    trials = pd.read_csv(EXAMPLE)[:60].astype({"Choice": float})
    trials.loc[10, ["Choice", "Transition"]] = [math.nan, 0]
    trials.to_csv(tmp_path / "one.csv")
    assert main(["strategies", str(tmp_path / "one.csv")]) == 0
    assert "Trials: 59. Missed trials left out: 1." in capsys.readouterr().out


def test_recover_uses_the_protocol_given(tmp_path, capsys):
    generate_protocol()[:7].to_csv(tmp_path / "one_choice.csv")
    results = []
    for protocol in ([], ["--protocol", str(tmp_path / "one_choice.csv")]):
        assert main(["recover", "--runs", "2", "--json", *protocol]) == 0
        results.append(json.loads(capsys.readouterr().out))
    whole, tiny = results
    assert [sum(row) for row in whole["confusion"]] == pytest.approx([1] * 32)
    diagonal = [row[at] for at, row in enumerate(whole["confusion"])]
    assert whole["sensitivity"]["mean"] == pytest.approx(sum(diagonal) / 32)
    assert whole["accuracy"]["mean"] < whole["usual_definitions"]["accuracy"]["mean"]
    assert tiny["sensitivity"]["mean"] < 0.1 < 0.5 < whole["sensitivity"]["mean"]


def test_recover_says_that_its_data_are_simulated(capsys):
    assert main(["recover", "--runs", "1"]) == 0
    assert capsys.readouterr().out.startswith("Simulated data")


@pytest.mark.parametrize("option", [["--runs", "0"], ["--runs", "99999"], ["--seed", "-1"]])
def test_recover_refuses_bad_options(option):
    assert main(["recover", *option]) == 2


def test_recover_takes_the_options_for_files(capsys):
    command = ["recover", "--runs", "1", "--where", "Subject=sim01"]
    assert main(command) == 2
    assert main([*command, "--protocol", EXAMPLE]) == 0
    text = capsys.readouterr().out
    assert "Left out by --where Subject=sim01: 768 rows" in text and "Protocols given: 1." in text
