import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats

from decisionbook.errors import InputError
from decisionbook.stats import fit_mixed, likelihood_ratio_table

ENGINES = ["glmm", pytest.param("pymer4", marks=pytest.mark.lme4)]
FORMULA = "y ~ x + (1 | who)"


def rare_outcomes(family="binomial", intercept=-3.5):
    rng, (who, item) = np.random.default_rng(0), np.divmod(np.arange(800), 4)
    eta = rng.normal(intercept, 1.5, 200)[who]
    y = rng.binomial(1, special.expit(eta)) if family == "binomial" else rng.poisson(np.exp(eta))
    return pd.DataFrame({"who": who, "item": item, "x": item % 2 - 0.5, "y": y})


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_rare_outcome_gets_the_optimum_of_the_integral_on_a_fine_grid(engine, family):
    rows, grid = rare_outcomes(family), np.linspace(-7, 7, 141)
    x, y = (rows[name].to_numpy().reshape(200, 4, 1) for name in "xy")

    def nll(values):
        eta = values[0] + values[1] * x + values[2] * grid
        logs = y * eta - (np.logaddexp(0, eta) if family == "binomial" else np.exp(eta))
        logs = (logs - special.gammaln(y + 1)).sum(axis=1) + stats.norm.logpdf(grid)
        return -special.logsumexp(logs, axis=1, b=grid[1] - grid[0]).sum()

    best = optimize.minimize(nll, [-3, 0, 1])
    fit = fit_mixed(rows, FORMULA, family, engine=engine)
    assert fit.estimator == "ML (quadrature)"
    assert [*fit.coefficients.estimate, *fit.random_sd] == approx(best.x, abs=0.01)
    assert fit.loglik == approx(-best.fun, abs=0.01)


def test_the_z_test_keeps_laplaces_estimates_and_the_two_are_not_compared():
    rows = rare_outcomes()
    ours, lme4 = (fit_mixed(rows, FORMULA, "binomial", df=df) for df in (None, "normal"))
    assert lme4.estimator == "ML (Laplace)"
    assert lme4.coefficients.estimate.iloc[0] < ours.coefficients.low.iloc[0]
    with pytest.raises(InputError, match="differ in kind"):
        likelihood_ratio_table([ours, lme4])


def test_a_model_that_quadrature_cannot_fit_gets_no_interval_if_laplace_is_biased():
    fit = fit_mixed(rare_outcomes(), FORMULA + " + (1 | item)", "binomial")
    assert fit.coefficients[["se", "p", "low", "high"]].isna().all(axis=None)
    assert "(1 | who)" in fit.notes["sparse"] and fit.notes["sparse"] in repr(fit)
    common = fit_mixed(rare_outcomes(intercept=-1), FORMULA + " + (1 | item)", "binomial")
    assert common.coefficients.p.notna().all()


def test_a_variance_estimated_at_zero_still_widens_a_rare_counts_intercept():
    """n people with a mean of m have nm²/2 · exp(σ²) repeats, and β moves by −σ²/2."""
    rows = pd.DataFrame({"who": np.repeat(range(200), 4), "y": 0})
    rows.loc[::40, "y"] = 1
    fit = fit_mixed(rows, "y ~ 1 + (1 | who)", "poisson")
    limit = optimize.brentq(lambda v: 200 * 0.1**2 / 2 * (np.expm1(v) - v) - 1.96**2 / 2, 0, 9)
    assert fit.singular
    assert fit.coefficients.se.item() == approx(np.hypot(20**-0.5, limit / 2 / 1.96), rel=0.06)
