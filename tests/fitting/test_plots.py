import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from decisionbook.display import Table
from decisionbook.errors import InputError
from decisionbook.fitting import Recovery, fit_all
from decisionbook.plots import confusion_plot, estimates_plot, predictive_plot, recovery_plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def points(collection):
    return np.round(collection.get_offsets(), 2).tolist()


def test_an_estimate_on_a_bound_is_drawn_apart(coin, learner):
    trials = pd.DataFrame({"subject": np.repeat([1, 2], 40), "best": 0, "reward": 0})
    fits = fit_all([coin], trials.assign(choice=[1] * 50 + [0] * 30))
    measured, flagged = estimates_plot(coin, fits).axes[0].collections
    assert (points(measured), points(flagged)) == ([[1, 0.25]], [[2, 1]])
    with pytest.raises(InputError, match="no estimates of model learner"):
        estimates_plot(learner, fits)


def test_recovery_is_drawn_with_the_truth_along_the_bottom(coin):
    pairs = {"simulated": "coin", "parameter": "bias", "true": [0.1, 0.5], "fitted": [0.2, 0.7]}
    outcomes = pd.DataFrame({"simulated": ["coin", "$_$"], "winner": "coin"})
    recovery = Recovery(outcomes, pd.DataFrame(pairs))
    assert points(recovery_plot(recovery, coin).axes[0].collections[0]) == [[0.1, 0.2], [0.5, 0.7]]
    ax = confusion_plot(recovery.confusion())
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == ["1.00", "0.00", "1.00", "0.00"]


@pytest.mark.parametrize(("along", "places"), [([3, 5], [3, 5]), (["low", "high"], [0, 1])])
def test_a_predictive_check_gets_a_colour_for_each_second_label(along, places):
    index = pd.MultiIndex.from_product([along, ["a", "b"]], names=["effort", "group"])
    check = pd.DataFrame({"observed": [1, 2, 3, 4], "low": 0, "high": 5}, index)
    drawn = {each.get_label(): points(each) for each in predictive_plot(check).collections}
    assert drawn["b"] == [[places[0], 2], [places[1], 4]]


def test_a_result_table_exports_to_latex_with_its_text_escaped():
    effects = pd.DataFrame({"term_name": ["R&D_1"], "estimate": [0.126]}).set_index("term_name")
    latex = Table(effects, "95% intervals", simulated=True).to_latex().splitlines()
    assert r"\caption{Simulated data. 95\% intervals}" in latex
    assert {r"\begin{tabular}{lr}", r"term\_name & estimate \\", r"R\&D\_1 & 0.13 \\"} < set(latex)


def test_whole_numbers_stay_whole_beside_a_missing_one():
    frame = pd.DataFrame({"df": pd.array([None, 2], "Int64"), "chi2": [None, 2.0]})
    assert repr(Table(frame)).split() == ["df", "chi2", "2", "2.00"]
