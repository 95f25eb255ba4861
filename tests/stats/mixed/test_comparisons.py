"""The expected values are from emmeans, on the same fit by lmerTest."""

import numpy as np
import pytest
from pytest import approx

from decisionbook.errors import InputError
from decisionbook.stats import fit_mixed

NUMBERS = ["estimate", "se", "df", "low", "high"]


@pytest.fixture
def fit(offers):
    return fit_mixed(offers, "rating ~ effort * reward + group + (1 + reward | participant)")


def test_differences_in_means_get_tukeys_test_at_each_value(fit):
    table = fit.pairwise("effort", at={"reward": [-1, 1]})
    assert table.contrast.tolist() == ["high - low", "high - medium", "low - medium"] * 2
    assert table.reward.tolist() == [-1] * 3 + [1] * 3
    assert table.p.tolist() == approx([0.0001, 0.0569, 0.1651, 0, 0.0692, 0.0202], abs=6e-5)
    assert table.loc[5, NUMBERS].tolist() == approx(
        [5.43806, 2.02296, 616.25, 0.68534, 10.19077], rel=1e-4
    )


def test_slopes_and_their_differences_are_those_of_emtrends(fit):
    low = fit.simple_slopes("reward", "effort").set_index("effort").loc["low", NUMBERS]
    assert low.tolist() == approx([9.48197, 1.28975, 48.10, 6.88888, 12.07505], rel=1e-4)
    tukey, holm = (fit.pairwise("effort", "reward", adjust=each) for each in ("tukey", "holm"))
    assert tukey.p.tolist() == approx([0.6625, 0.9972, 0.7416], abs=6e-5)
    assert tukey.low.tolist() == approx([-4.21821, -3.18740, -2.27707], rel=1e-4)
    assert holm.low.tolist() == approx([-4.28533, -3.25473, -2.34930], rel=1e-4)


@pytest.mark.parametrize("adjust", ["holm", "bonferroni"])
def test_the_other_adjustments_are_statsmodels(fit, adjust):
    from statsmodels.stats.multitest import multipletests

    plain = fit.pairwise("effort", adjust="none").p
    assert fit.pairwise("effort", adjust=adjust).p.tolist() == approx(
        multipletests(plain, method=adjust)[1]
    )


def test_two_levels_of_a_logistic_model_differ_by_its_coefficient(offers):
    fit = fit_mixed(offers, "choice ~ group * reward + (1 + reward | participant)", "binomial")
    row, term = fit.pairwise("group", "reward").iloc[0], fit.coefficients.iloc[-1]
    assert [-row.estimate, row.df, row.p] == approx([term.estimate, term.df, term.p])


def test_a_curves_slope_is_taken_where_it_is_asked_for(offers):
    fit = fit_mixed(offers, "rating ~ reward + I(reward^2) + (1 | participant)")
    _, linear, square = fit.coefficients.estimate
    slopes = fit.simple_slopes("reward", at={"reward": [0, 2]})
    assert slopes.estimate.tolist() == approx([linear, linear + 4 * square])


def test_an_empty_cell_is_left_out_of_its_family(cases):
    fit = fit_mixed(cases.example_gaps(), "rating ~ group * effort + (1 | participant)")
    at = {"group": "patient"}
    tukey, plain = (fit.pairwise("effort", at=at, adjust=each).p for each in ("tukey", "none"))
    assert tukey.isna().tolist() == [True, True, False]
    np.testing.assert_allclose(tukey, plain)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"factor": "reward"}, "is numeric"),
        ({"factor": "effort", "slope": "group"}, "numeric predictor"),
        ({"factor": "effort", "adjust": "sidak"}, "adjustment"),
        ({"factor": "effort", "at": {"effort": "low"}}, "at least two"),
    ],
)
def test_what_cannot_be_compared_is_named(fit, arguments, cause):
    with pytest.raises(InputError, match=cause):
        fit.pairwise(**arguments)
