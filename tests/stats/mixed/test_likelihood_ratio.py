import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

from decisionbook.errors import InputError
from decisionbook.stats import fit_mixed, likelihood_ratio_table

PERSON = " + (1 | participant)"


def compare(data, small, large, reml=False):
    fits = [fit_mixed(data, f"rating ~ {right}", reml=reml) for right in (small, large)]
    return likelihood_ratio_table(fits).iloc[1]


def test_nested_models_are_tested_in_order_of_size(offers):
    rights = {"large": "reward + effort", "small": "reward"}
    table = likelihood_ratio_table(
        {k: fit_mixed(offers, f"rating ~ {r}{PERSON}", reml=False) for k, r in rights.items()}
    )
    large, small = (
        smf.mixedlm(f"rating ~ {right}", offers, groups="participant").fit(reml=False).llf
        for right in rights.values()
    )
    row = table.loc["large"]
    assert list(table.index) == ["small", "large"]
    assert (row.against, row.df, row.nested, row.note) == ("small", 2, True, "")
    assert row.chi2 == approx(2 * (large - small), abs=1e-3)
    assert row.p_chi2 == approx(stats.chi2.sf(row.chi2, 2))


def test_a_group_effect_gets_the_t_test_on_peoples_means_unless_z_was_asked_for(balanced):
    def row(df):
        fits = [
            fit_mixed(balanced, f"y ~ {fixed} + (1 | person)", reml=False, df=df)
            for fixed in ("1", "group")
        ]
        return likelihood_ratio_table(fits).iloc[1]

    means = balanced.groupby("person").y.mean()
    assert row(None).p == approx(stats.ttest_ind(means[:5], means[5:]).pvalue, rel=1e-3)
    assert row(None).test.startswith("F(1, 8.0)")
    assert row("normal").p == row(None).p_chi2 < row(None).p


def test_an_offset_is_the_value_that_the_added_slope_is_tested_against(offers):
    offers["expected"] = 8 * offers.reward
    slope = fit_mixed(offers, "rating ~ reward" + PERSON).coefficients.loc["reward"]
    row = compare(offers, "offset(expected)" + PERSON, "reward" + PERSON)
    assert row.p == approx(2 * stats.t.sf(abs(slope.estimate - 8) / slope.se, slope.df), rel=1e-3)


@pytest.mark.parametrize(
    ("small", "large", "nested"),
    [
        ("reward" + PERSON, "scale(reward) + effort" + PERSON, True),
        ("offset(reward)" + PERSON, "reward" + PERSON, True),
        ("offset(reward)" + PERSON, "effort" + PERSON, False),
        ("reward" + PERSON, "effort" + PERSON, False),
        ("reward" + PERSON, "trial" + PERSON, False),
        ("reward" + PERSON, "reward + effort + (1 | trial)", False),
        ("reward + (reward | participant)", "reward * effort" + PERSON, False),
    ],
)
def test_nesting_is_judged_by_the_columns_and_not_their_names(offers, small, large, nested):
    row = compare(offers, small, large)
    assert row.nested == nested
    assert np.isnan(row.p) != nested
    assert ("Not nested" in row.note) != nested


def test_reml_fits_may_differ_only_in_their_random_terms(offers):
    row = compare(offers, "reward" + PERSON, "reward + (reward | participant)", reml=True)
    assert row.df == 2 and row.chi2 > 0 and "conservative" in row.note
    with pytest.raises(InputError, match="reml=False"):
        compare(offers, "1" + PERSON, "reward" + PERSON, reml=True)


def test_fits_to_different_rows_are_refused(offers):
    offers.loc[0, "reward"] = offers.loc[1, "seconds"] = np.nan
    with pytest.raises(InputError, match=r"different rows \(648 and 647\)"):
        compare(offers, "1" + PERSON, "reward" + PERSON)
    with pytest.raises(InputError, match="different rows"):
        compare(offers, "seconds" + PERSON, "reward + effort" + PERSON)


def test_other_fits_that_cannot_be_compared(offers):
    counts = fit_mixed(offers, "looks ~ 1" + PERSON, "poisson")
    separated = offers.assign(looks=offers.looks * (offers.group == "control"))
    for others, cause in [
        ([], "at least two"),
        ([fit_mixed(offers, "looks ~ 1" + PERSON, reml=False)], "different families"),
        ([fit_mixed(offers, "trial ~ 1" + PERSON, "poisson")], "outcomes"),
        ([fit_mixed(separated, "looks ~ group" + PERSON, "poisson")], "did not converge"),
    ]:
        with pytest.raises(InputError, match=cause):
            likelihood_ratio_table([counts, *others])


def test_a_random_slope_is_not_tested_on_overdispersed_counts(cases):
    fits = [
        fit_mixed(cases.example_bursts(), f"looks ~ reward + ({own} | participant)", "poisson")
        for own in ("1", "reward")
    ]
    row = likelihood_ratio_table(fits).iloc[1]
    assert np.isnan(row.p) and "overdispersion" in row.note
