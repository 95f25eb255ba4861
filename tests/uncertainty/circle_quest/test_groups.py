import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.weightstats import ttest_ind

from decisionbook.errors import InputError
from decisionbook.uncertainty.circle_quest import (
    UtilityModel,
    analyse_searches,
    code_trials,
    compare_measures,
    compare_weights,
    outliers,
)


@pytest.fixture
def fits():
    rng = np.random.default_rng(0)
    group = ["ALE"] * 18 + ["Controls"] * 19
    return pd.DataFrame({"group": group, "w_e": rng.random(37), "w_s": rng.random(37)})


def test_an_outlier_is_marked_and_kept_in_the_test_of_weights(fits, monkeypatch):
    fits.loc[0, "w_s"] = 50
    monkeypatch.setattr(UtilityModel, "fit", lambda model, trials: fits)
    results = analyse_searches(fits.assign(subject=fits.index, samples=fits.w_e))
    assert results["fits"].outlier.tolist() == [True] + [False] * 36
    row = results["group_weights"].set_index("weight").loc["w_s"]
    assert (row.n, row["mean"]) == (18, pytest.approx(fits.w_s[:18].mean()))
    assert results["group_measures"].n.tolist() == [18]


def test_the_default_is_statsmodels_welch_test(fits):
    fits = fits[10:].assign(w_s=fits.w_s * np.where(fits.group == "ALE", 3, 1))
    row = compare_weights(fits).set_index("weight").loc["w_s"]
    theirs = ttest_ind(*(rows.w_s for _, rows in fits.groupby("group")), usevar="unequal")
    assert (row.statistic, row.p, row.df) == pytest.approx(theirs)


def test_students_test_is_a_regression_on_group(fits):
    row = compare_weights(fits, test="student").set_index("weight").loc["w_s"]
    ols = smf.ols("w_s ~ patient", fits.assign(patient=1 * (fits.group == "ALE"))).fit()
    assert (row.group, row.reference, row.df) == ("ALE", "Controls", 35)
    assert (row.statistic, row.p) == pytest.approx((ols.tvalues.patient, ols.pvalues.patient))
    assert [row.low, row.high] == pytest.approx(ols.conf_int().loc["patient"].tolist())
    assert row.hedges_g == pytest.approx(ols.params.patient / ols.scale**0.5 * (1 - 3 / 139))
    assert compare_weights(fits, "ALE", test="student").statistic[1] == pytest.approx(
        -row.statistic
    )


def test_one_extreme_weight_makes_an_outlier(fits):
    assert not outliers(fits).any()
    fits.loc[5, "w_e"], fits.loc[6, "w_s"] = -3, np.nan
    assert list(fits.index[outliers(fits)]) == [5]


def test_rank_tests_count_people_and_not_trials():
    people = pd.DataFrame(
        {"subject": list("abcdef"), "group": list("xxyyyz"), "samples": [1, 4, 3, 5, 6, 9]}
    )
    tests = compare_measures(people.loc[[0] * 50 + [1, 2, 3, 4, 5]], "x")
    assert tests[["group", "reference", "n", "n_reference"]].to_numpy().tolist() == [
        ["y", "x", 3, 2]
    ]
    assert (tests.mean_reference[0], tests.cliffs_delta[0]) == pytest.approx((2.5, 4 / 6))


def test_groups_must_exist(fits):
    with pytest.raises(InputError, match="No group is named 'x'"):
        compare_weights(fits, "x")
    with pytest.raises(InputError, match="column named group"):
        compare_measures(fits.drop(columns="group"))


def test_conditions_are_named_by_reserve_and_then_cost():
    trials = pd.DataFrame({"reserve": [130, 95], "cost": [1, 5], "error": [0, np.e]})
    coded = code_trials(trials)
    assert coded.condition.tolist() == ["High/Low", "Low/High"]
    assert (coded.R0.tolist(), coded.eta.tolist()) == ([1, -1], [-1, 1])
    assert coded.log_error.tolist() == pytest.approx([np.log(0.5), 1])
    with pytest.raises(InputError, match="two reserves and two costs"):
        code_trials(trials.assign(cost=1))
