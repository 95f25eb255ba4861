import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.stattools import durbin_watson

from decisionbook.errors import InputError
from decisionbook.stats import fit_mixed

SLOPES = "group * reward + (1 + reward | participant)"


@pytest.fixture
def rating(offers):
    return fit_mixed(offers, f"rating ~ {SLOPES}")


@pytest.fixture
def choice(offers):
    return fit_mixed(offers, f"choice ~ {SLOPES}", "binomial")


def test_the_summary_names_its_conventions(offers):
    fit = fit_mixed(offers, "rating ~ group + scale(trial) + (1 | participant)", df="residual")
    for text in (repr(fit), fit._repr_html_()):
        for part in ("REML", "glmm", "group = control", "residual df", "scale(trial) subtracts"):
            assert part in text


def test_without_group_variance_adjusted_r2_is_that_of_least_squares(balanced):
    x = np.tile(np.arange(8.0), 10)
    y = x + balanced.y - balanced.groupby("person").y.transform("mean")
    fit = fit_mixed(balanced.assign(x=x, y=y), "y ~ x + (1 | person)", reml=False)
    assert fit.adj_r2 == approx(1 - (1 - np.corrcoef(x, y)[0, 1] ** 2) * 79 / 78)


@pytest.mark.parametrize(
    ("family", "off", "on", "expected"),
    [
        # Rates .5 and .8 weigh 4 and 6.25. SSE = 40, SSR = 20 × .3² / (1/4 + 1/6.25) = 4.3902.
        ("binomial", [0, 1] * 5, [0, 1, 1, 1, 1] * 2, 1 - 40 / 44.3902 * 39 / 38),
        # Means 1 and 4 weigh 1 and 1/4. SSE = 20 + 20, SSR = 20 × 3² / (1 + 4) = 36.
        ("poisson", [0, 2] * 5, [2, 6] * 5, 1 - 40 / 76 * 39 / 38),
    ],
)
def test_adjusted_r2_of_two_identical_people_worked_by_hand(family, off, on, expected):
    rows = pd.DataFrame({"y": (off + on) * 2, "x": np.repeat([0, 1, 0, 1], 10)})
    fit = fit_mixed(rows.assign(who=rows.index // 20), "y ~ x + (1 | who)", family)
    assert fit.adj_r2 == approx(expected, abs=1e-4)


def test_durbin_watson(offers, rating):
    assert rating.durbin_watson == approx(durbin_watson(offers.rating - rating.fitted))


def test_a_persons_slope_is_that_of_their_fitted_line(offers, rating):
    lines = offers.assign(fitted=rating.fitted).groupby("participant")
    expected = lines.apply(lambda rows: np.polyfit(rows.reward, rows.fitted, 1)[0])
    pd.testing.assert_series_equal(
        rating.slopes("reward", "participant"), expected.rename("reward")
    )


def test_a_contrast_is_the_coefficient_under_another_reference(offers, rating):
    patients = fit_mixed(offers, f"rating ~ {SLOPES}", reference={"group": "patient"})
    contrast = rating.contrast({"reward": 1, "grouppatient:reward": 1})
    assert contrast.tolist() == approx(patients.coefficients.loc["reward"].tolist(), rel=1e-3)


def test_balanced_marginal_means_are_the_group_means(balanced):
    fit = fit_mixed(balanced, "y ~ group + (1 | person)")
    means = fit.marginal_means("group").set_index("group")
    np.testing.assert_allclose(means.estimate, balanced.groupby("group").y.mean())
    np.testing.assert_allclose(means.df, 8, rtol=1e-4)
    assert fit.marginal_means().estimate.item() == approx(balanced.y.mean())


@pytest.mark.parametrize("left", ["log(exp(y))", "scale(y)", "I(y + 3)"])
def test_marginal_means_are_in_the_units_of_the_column(balanced, left):
    plain, other = (fit_mixed(balanced, f"{y} ~ group + (1 | person)") for y in ("y", left))
    expected = plain.marginal_means("group")
    pd.testing.assert_frame_equal(other.marginal_means("group"), expected, rtol=1e-4)


def test_a_terms_f_is_that_of_a_repeated_measures_anova(balanced):
    rows = balanced.assign(when=np.tile(list("stuvwxyz"), 10))
    ours = fit_mixed(rows, "y ~ when + (1 | person)").anova.loc["when"]
    theirs = AnovaRM(rows, "y", "person", ["when"]).fit().anova_table.loc["when"]
    assert ours.tolist() == approx(theirs.tolist(), rel=1e-4)


@pytest.mark.parametrize("df", [None, "normal"])
def test_no_coding_changes_a_logistic_models_tests_of_terms(offers, df):
    plain, other = (
        fit_mixed(offers, f"choice ~ {fixed} + (1 | participant)", "binomial", df=df).anova
        for fixed in ("group * effort", "relevel(group, 'patient') * C(effort, helmert)")
    )
    np.testing.assert_allclose(plain, other, rtol=0.02)
    if df:
        chi2 = plain.statistic * plain.df_term
        np.testing.assert_allclose(plain.p, stats.chi2.sf(chi2, plain.df_term))


def test_with_an_empty_cell_the_terms_get_lmertests_tests_and_the_cell_is_named(cases):
    rows = cases.example_gaps()
    for reference in ({}, {"group": "patient", "effort": "low"}):
        fit = fit_mixed(rows, "rating ~ group * effort + (1 | participant)", reference=reference)
        assert fit.anova.statistic.tolist() == approx([0.668938, 14.248972, 0.0258407], rel=1e-4)
        assert fit.anova.df_term.tolist() == [1, 2, 1]
        assert fit.anova.df.tolist() == approx([19.579, 442.37, 442.97], rel=1e-3)
        assert "no row has group = patient with effort = high" in fit.notes["aliased"]


def test_leaving_out_the_intercept_changes_no_test_of_a_term(offers):
    without, usual = (
        fit_mixed(offers, f"rating ~ {first} + effort * group + reward + (1 | participant)").anova
        for first in "01"
    )
    pd.testing.assert_frame_equal(without, usual, rtol=1e-3)


def test_a_nested_factor_is_averaged_as_emmeans_does_it(offers):
    """Two clinics see the controls, and three the patients."""
    number = offers.participant.factorize(sort=True)[0] % 5 % (2 + (offers.group == "patient"))
    rows = offers.assign(clinic=offers.group.astype(str) + number.astype(str))
    fit = fit_mixed(rows, "rating ~ group + clinic + effort + (1 | participant)")
    groups, efforts = fit.marginal_means("group"), fit.marginal_means("effort").set_index("effort")
    assert groups.estimate.tolist() == approx([51.709316, 48.689654], rel=1e-6)
    assert groups.se.tolist() == approx([3.1413812, 3.1941007], rel=1e-4)
    assert efforts.estimate["low"] == approx(54.495968, rel=1e-6)
    assert fit.marginal_means(["group", "clinic"]).estimate.count() == 5


def test_a_confounded_term_has_no_covariance_and_no_vif(offers):
    fit = fit_mixed(offers, "rating ~ effort + reward + (1 | participant) + (1 | effort)")
    assert np.sqrt(np.diag(fit.vcov)) == approx(fit.coefficients.se.to_numpy(), nan_ok=True)
    assert fit.vcov.count().tolist() == [0, 0, 0, 1]
    assert fit.vif.isna().all()


def test_a_ratios_interval_ends_where_its_contrast_has_p_of_five_per_cent(offers):
    fit = fit_mixed(offers, "rating ~ reward + effort + (1 | participant)", df="residual")
    ratio, beta = fit.ratio({"effortlow": -1}, "reward"), fit.coefficients.estimate
    assert ratio.low < ratio.estimate == approx(-beta["effortlow"] / beta["reward"])
    assert ratio.estimate < ratio.high
    for end in (ratio.low, ratio.high):
        assert fit.contrast({"effortlow": -1, "reward": -end}).p == approx(0.05)


def test_a_ratio_to_a_doubtful_coefficient_is_unbounded(rating):
    assert rating.coefficients.p["grouppatient"] > 0.05
    assert rating.ratio("reward", "grouppatient")[["low", "high"]].tolist() == [-np.inf, np.inf]


def test_the_summary_shows_correlations_and_tiny_sds(offers):
    fit = fit_mixed(offers.assign(reward=offers.reward * 1e7), f"rating ~ {SLOPES}")
    assert f"(Intercept) with reward {fit.random_correlation.item():.2f}" in repr(fit)
    assert "e-07" in repr(fit)


def test_prediction_keeps_the_coding_of_the_fitted_data(offers):
    fit = fit_mixed(offers, "choice ~ group + scale(reward) + (1 | participant)", "binomial")
    z = (2 - offers.reward.mean()) / offers.reward.std()
    row = pd.DataFrame({"group": ["patient"], "reward": [2]})
    assert fit.predict(row).item() == approx(expit(fit.coefficients.estimate @ [1, 1, z]))


@pytest.mark.parametrize(
    ("outcome", "family"),
    [
        ("rating", "gaussian"),
        ("choice", "binomial"),
        ("looks", "poisson"),
        ("bursts", "negative_binomial"),
        ("wait", "gamma"),
    ],
)
def test_refitting_a_large_simulation_returns_the_model(cases, offers, outcome, family):
    offers = offers.assign(bursts=cases.example_bursts().looks, wait=np.exp(offers.rating / 30))
    formula = f"{outcome} ~ {SLOPES}"
    fit = fit_mixed(offers, formula, family)
    person = np.repeat(np.arange(600), 40)
    reward = np.random.default_rng(0).normal(size=len(person))
    group = np.where(person % 2, "control", "patient")
    large = pd.DataFrame({"participant": person, "group": group, "reward": reward})
    large[outcome] = fit.simulate(large, seed=1, coefficients={"grouppatient": 1.0})
    refit = fit_mixed(large, formula, family, df="normal")
    truth = fit.coefficients.estimate.copy()
    truth["grouppatient"] = 1.0
    assert ((refit.coefficients.estimate - truth) / refit.coefficients.se).abs().max() < 3.5
    np.testing.assert_allclose(refit.random_sd, fit.random_sd, rtol=0.2)
    assert refit.dispersion == approx(fit.dispersion, rel=0.04)


def test_simulation_follows_its_seed(choice):
    assert choice.simulate(seed=1).equals(choice.simulate(seed=1))
    assert not choice.simulate(seed=1).equals(choice.simulate(seed=2))


def test_simulated_successes_use_each_rows_number_of_trials(cases):
    cells = cases.example_cells()
    fit = fit_mixed(cells, "cbind(yes, no) ~ effort + (1 | participant)", "binomial")
    for draw in (fit.simulate(seed=0), fit.simulate(cells, seed=0)):
        assert (draw <= cells["size"]).all() and draw.max() > 5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit, _: fit.per_group("subject"), "no group 'subject'"),
        (lambda fit, _: fit.slopes("group", "participant"), "no numeric predictor"),
        (lambda fit, _: fit.contrast({"Reward": 1}), "Did you mean 'reward'"),
        (lambda fit, _: fit.simulate(coefficients={"gain": 0}), "no coefficient 'gain'"),
        (lambda fit, _: fit.marginal_means("reward"), "Give its values"),
        (lambda fit, _: fit.marginal_means("effort"), "no fixed predictor"),
        (lambda fit, data: fit.predict(data.assign(group="new")), "fitted levels"),
        (lambda fit, data: fit.simulate(data.drop(columns="participant")), "no column"),
    ],
)
def test_unknown_names_are_refused(offers, rating, call, cause):
    with pytest.raises(InputError, match=cause):
        call(rating, offers)
