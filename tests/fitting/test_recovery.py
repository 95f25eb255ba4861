from dataclasses import replace

import pandas as pd
import pytest

from decisionbook.errors import InputError
from decisionbook.fitting import Recovery, recover


def test_matrices_and_scores_by_hand():
    outcomes = pd.DataFrame({"simulated": list("aaaabbbbcccc"), "winner": list("aaabbbbbaabb")})
    recovery = Recovery(outcomes, pd.DataFrame())
    assert recovery.confusion().loc["a"].tolist() == [0.75, 0.25, 0]
    assert recovery.inversion()["a"].tolist() == [0.6, 0, 0.4]
    assert recovery.inversion()["c"].isna().all()
    assert recovery.scores().loc["a"].tolist() == pytest.approx([3 / 4, 6 / 8, 9 / 12, 3 / 5])
    assert recovery.confusion({"a": "x", "b": "x", "c": "y"}).to_numpy().tolist() == [[1, 0]] * 2


def test_correlations_keep_their_names_when_models_have_different_parameters():
    # Of four ranks, ρ = 1 − Σd² / 10.
    fitted = {
        (2, "gamma"): [1, 2, 3, 4],
        (2, "tau"): [2, 1, 3, 4],
        ("mine", "up"): [2, 1, 4, 3],
        ("mine", "down"): [3, 2, 1, 4],
        ("mine", "tau"): [4, 3, 2, 1],
    }
    pairs = pd.DataFrame(
        [(*key, *pair) for key, values in fitted.items() for pair in enumerate(values)],
        columns=["simulated", "parameter", "true", "fitted"],
    )
    rho = Recovery(pd.DataFrame(), pairs).correlations()
    assert list(rho.index) == [2, "mine"] and list(rho) == ["gamma", "tau", "up", "down"]
    assert rho.loc[2].dropna().to_dict() == pytest.approx({"gamma": 1, "tau": 0.8})
    assert rho.loc["mine"].dropna().to_dict() == pytest.approx({"tau": -1, "up": 0.6, "down": 0.2})


def test_distinct_models_and_their_parameters_come_back(learner, coin, design):
    recovery = recover([learner, coin], design, runs=12)
    assert recovery.scores().sensitivity.min() > 0.7
    assert recovery.correlations().loc["coin", "bias"] > 0.9
    with pytest.raises(InputError, match="from 1 to"):
        recover([coin], design, runs=0)


def test_the_seed_fixes_the_result(coin, design):
    first, again, other = (recover([coin], design, 3, seed).parameters for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_models_that_cannot_be_told_apart_share_their_wins(coin, design):
    recovery = recover([coin, replace(coin, name="twin")], design, runs=6)
    assert recovery.confusion().to_numpy().tolist() == [[0.5, 0.5]] * 2
    assert set(recovery.outcomes.winner) == {"coin", "twin"}
