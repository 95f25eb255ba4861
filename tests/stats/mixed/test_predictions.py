import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

from decisionbook.plots import predictions_plot, residuals_plot
from decisionbook.stats import fit_mixed

PEOPLE = "(1 + reward | participant)"


def choices(seed, people=40, curve=0):
    rng, who = np.random.default_rng(seed), np.repeat(range(people), 30)
    x = np.resize(np.linspace(-1, 1, 6), len(who))
    eta = 3 + x + curve * x**2 + rng.normal(0, 3, people)[who]
    return pd.DataFrame({"who": who, "x": x, "y": rng.binomial(1, special.expit(eta))})


@pytest.mark.parametrize(
    ("outcome", "family", "undo"),
    [("choice", "binomial", abs), ("looks", "poisson", abs), ("log(seconds)", "gaussian", np.exp)],
)
def test_an_average_prediction_is_the_mean_of_many_simulated_people(offers, outcome, family, undo):
    fit = fit_mixed(offers, f"{outcome} ~ group * reward + effort + {PEOPLE}", family)
    patients = offers[offers.group == "patient"].assign(reward=1)
    # Every row is a new person.
    crowd = pd.concat([patients] * 400).assign(participant=range(400 * len(patients)))
    found = fit.average_predictions("group", at={"reward": [0, 1]}).iloc[-1]
    assert (found.group, found.reward) == ("patient", 1)
    assert found.estimate == approx(undo(fit.simulate(crowd, seed=0)).mean(), rel=0.01)


def test_in_a_balanced_linear_model_it_is_the_marginal_mean(balanced):
    fit = fit_mixed(balanced, "y ~ group + (1 | person)")
    pd.testing.assert_frame_equal(fit.average_predictions("group"), fit.marginal_means("group"))


@pytest.mark.slow
def test_its_interval_covers_the_populations_share_where_a_typical_person_is_far_above_it():
    z = stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000))
    truth = special.expit(3 + np.linspace(-1, 1, 6)[:, None] + 3 * z).mean()
    fits = [fit_mixed(choices(seed), "y ~ x + (1 | who)", "binomial") for seed in range(150)]
    found = pd.concat(fit.average_predictions() for fit in fits)
    assert 0.92 < ((found.low < truth) & (truth < found.high)).mean() < 0.985
    assert fits[0].marginal_means().estimate[0] > truth + 0.1


def test_residuals_are_uniform_under_the_model_and_show_a_curve_that_it_lacks():
    straight, curved = (
        fit_mixed(choices(0, 200, curve), "y ~ x + (1 | who)", "binomial") for curve in (0, -3)
    )
    assert stats.kstest(straight.simulated_residuals(), "uniform").statistic < 0.02
    for fit, is_outside in ((straight, False), (curved, True)):
        figure = residuals_plot(fit)
        means = figure.axes[1].lines[0].get_ydata()
        assert (abs(means - 0.5).max() > 2.5 / np.sqrt(12 * 1000)) == is_outside
        plt.close(figure)


def test_a_linear_models_residuals_are_its_normal_quantiles(balanced):
    fit = fit_mixed(balanced, "y ~ group + (1 | person)")
    expected = stats.norm.cdf(fit.residuals / fit.sigma)
    assert fit.simulated_residuals().tolist() == approx(expected, abs=0.1)


def test_the_plot_draws_each_groups_average_over_its_data(offers):
    fit = fit_mixed(offers, f"choice ~ group * reward + effort + {PEOPLE}", "binomial")
    ax = predictions_plot(fit, "reward", by="group")
    x, y = ax.lines[-1].get_data()
    expected = fit.average_predictions("group", {"reward": x}).query("group == 'patient'")
    assert y == approx(expected.estimate.to_numpy())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["control", "patient"]
    bands = predictions_plot(fit, "effort").collections[-1].get_segments()
    assert len(bands) == 3
    plt.close("all")


def test_a_table_for_a_paper_names_its_terms_and_its_method(offers):
    fit = fit_mixed(offers, f"choice ~ group * reward + {PEOPLE}", "binomial")
    table = fit.table()
    terms = ["Intercept", "group (patient)", "reward", "group (patient) × reward"]
    assert table.frame.index.tolist() == terms
    assert table.frame.loc["reward", "p"] == "<0.001"
    assert all(fact in table.caption for fact in ("648 rows", "group = control", "small-sample t"))
    assert r"group (patient) {\texttimes} reward" in table.to_latex()
