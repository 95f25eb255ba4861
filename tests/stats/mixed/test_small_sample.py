"""The default test of models that are not Gaussian. benchmarks/mixed_rates.py has more rates."""

import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special, stats

from decisionbook.paths import ROOT
from decisionbook.stats import fit_mixed

p_values = runpy.run_path(str(ROOT / "benchmarks" / "mixed_rates.py"))["p_values"]
ENGINES = ["glmm", pytest.param("pymer4", marks=pytest.mark.lme4)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "layout"),
    [
        ("Choices", "Between people"),
        ("Counts", "Between items"),
        ("Out of 20", "Within people, who differ"),
        ("Counts, overdispersed", "Within people"),
    ],
)
def test_one_null_study_in_twenty_finds_an_effect_among_eight_units(outcome, layout):
    p = p_values(outcome, layout, units=8, runs=400, tests=1, workers=1)
    assert 0.025 <= (p < 0.05).mean() <= 0.075


@pytest.mark.parametrize("engine", ENGINES)
def test_with_many_trials_a_group_effect_is_the_t_test_on_peoples_log_odds(engine):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"who": np.repeat(range(8), 3)}).eval("arm = who % 2")
    rows["yes"] = rng.binomial(2000, special.expit(rng.normal(size=8)[rows.who]))
    fit = fit_mixed(rows, "cbind(yes, 2000 - yes) ~ arm + (1 | who)", "binomial", engine=engine)
    own = special.logit(rows.groupby("who").yes.mean() / 2000)
    test = stats.ttest_ind(own[1::2], own[::2])
    ours = fit.coefficients.loc["arm", ["statistic", "df", "p", "low", "high"]]
    expected = [test.statistic, 6, test.pvalue, *test.confidence_interval()]
    assert ours.tolist() == approx(expected, rel=0.01)
    assert "small-sample t" in repr(fit)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_effect_within_a_few_units_keeps_the_z_test(engine):
    """The log of a ratio of Poisson totals has the variance 1/a + 1/b."""
    rows = pd.DataFrame({"who": [0, 0, 1, 1, 2, 2], "x": [0, 1] * 3})
    rows["y"] = [100, 118, 200, 245, 400, 476]
    row = fit_mixed(rows, "y ~ x + (1 | who)", "poisson", engine=engine).coefficients.loc["x"]
    assert row.se == approx(np.sqrt(1 / 700 + 1 / 839), rel=0.005)
    assert row.high - row.estimate == approx(1.96 * row.se, rel=0.005)
    assert row.df == np.inf


def test_the_df_do_not_pass_the_number_of_rows():
    rows = pd.DataFrame({"who": np.repeat(range(30), 4), "x": [0, 1] * 60})
    rows["y"] = [0, 1, 1, 0] * 20 + [0, 1, 0, 1] * 10
    assert fit_mixed(rows, "y ~ x + (1 | who)", "binomial").coefficients.df["x"] == 118


def test_overdispersed_counts_get_the_quasi_poisson_test():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"who": np.repeat(range(10), 12), "x": [0, 1] * 60})
    y = rng.gamma(3, 10, 120)
    # Equal totals in every person and condition leave all rows with about the same weight.
    rows["y"] = np.round(30 * y / rows.assign(y=y).groupby("who").y.transform("mean"))
    ours = fit_mixed(rows, "y ~ x + (1 | who)", "poisson").coefficients.loc["x"]
    x = pd.get_dummies(rows.who, dtype=float).assign(x=rows.x)
    theirs = sm.GLM(rows.y, x, sm.families.Poisson()).fit(scale="X2")
    assert theirs.scale > 5
    assert ours.se == approx(theirs.bse["x"], rel=0.05)


def test_one_lapse_on_an_easy_choice_does_not_widen_every_interval():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"who": np.repeat(range(20), 100), "x": rng.normal(size=2000)})
    rows["y"] = rng.logistic(4 * rows.x + rng.normal(size=20)[rows.who]) > 0
    rows.loc[rows.x.idxmax(), "y"] = False
    ours, wald = (fit_mixed(rows, "y ~ x + (1 | who)", "binomial", df=d) for d in (None, "normal"))
    np.testing.assert_allclose(ours.coefficients.se, wald.coefficients.se, rtol=0.05)
    assert ours.coefficients.estimate.equals(wald.coefficients.estimate)
    assert ours.coefficients.df["(Intercept)"] == approx(19, abs=1)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_random_effect_for_every_row_leaves_no_residual(engine, offers):
    rows = offers[::8].reset_index()
    fit = fit_mixed(rows, "looks ~ group + (1 | index)", "poisson", engine=engine)
    assert fit.coefficients.df.between(70, 90).all()


def test_the_order_of_rows_and_the_reference_level_do_not_matter(cases):
    rows, formula = cases.example_bursts(), "looks ~ group * reward + (reward | participant)"
    first = fit_mixed(rows, formula, "poisson")
    second = fit_mixed(rows[::-1], formula, "poisson", reference={"group": "patient"})
    patients = first.contrast({"reward": 1, "grouppatient:reward": 1})
    assert patients.tolist() == approx(second.coefficients.loc["reward"].tolist(), rel=2e-3)


@pytest.mark.parametrize(("seed", "by_lme4"), [(16, [4.99, 1.82]), (286, [2.65, 1.81])])
def test_people_who_differ_hugely_get_the_ses_that_lme4_gives(seed, by_lme4):
    """From its usual start, glmm's search of the linear model sticks on a boundary here."""
    rng, (who, item) = np.random.default_rng(seed), np.divmod(np.arange(150), 30)
    x = rng.normal(size=150)
    eta = rng.normal(0, 6, 5)[who] + 5 * x + rng.normal(0, 1, 30)[item]
    rows = pd.DataFrame(
        {"who": who, "item": item, "x": x, "y": rng.random(150) < special.expit(eta)}
    )
    fit = fit_mixed(rows, "y ~ x + (1 | who) + (1 | item)", "binomial")
    assert fit.coefficients.se.tolist() == pytest.approx(by_lme4, abs=0.01)
