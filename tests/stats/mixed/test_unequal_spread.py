import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from decisionbook.stats import fit_mixed


def study(sds, sizes=(8, 30)):
    rng, who = np.random.default_rng(0), np.repeat(range(sum(sizes)), 20)
    group = np.repeat(["patient", "control"], sizes)[who]
    y = rng.normal(rng.normal(0, np.repeat(sds, sizes))[who])
    return pd.DataFrame({"my id": who, "group": group, "x": rng.normal(size=len(y)), "y": y})


def advised(fit):
    return fit.notes["unequal_spread"].rpartition(": ")[2]


@pytest.mark.parametrize("engine", ["glmm", pytest.param("pymer4", marks=pytest.mark.lme4)])
@pytest.mark.parametrize("column", ["group", "`ill (0/1)`"])
def test_the_formula_that_the_note_names_gives_welchs_test(column, engine):
    rows = study([4, 1])
    rows["ill (0/1)"] = 1 * (rows.group == "patient")
    pooled = fit_mixed(rows, f"y ~ {column} + (1 | my id)", engine=engine)
    mended = fit_mixed(rows, advised(pooled), engine=engine)
    means = rows.groupby("my id").y.mean()
    welch = stats.ttest_ind(means[:8], means[8:], equal_var=False)
    row = mended.coefficients.iloc[1]
    assert (row.statistic, row.df) == approx((welch.statistic, welch.df), rel=0.01)
    assert set(mended.notes) <= {"singular"}
    assert mended.random_correlation.isna().all()


def test_the_formula_keeps_the_rest_of_the_model():
    fit = fit_mixed(study([4, 1]), "I(y + 1) ~ group * x + offset(x) + (x | my id)")
    assert advised(fit) == (
        "I(y+1) ~ group + x + group:x + offset(x) + (0 + group + group:x | `my id`)"
    )


@pytest.mark.parametrize(
    ("sds", "sizes"), [([1, 1], (8, 30)), ([1, 4], (8, 30)), ([4, 1], (19, 19))]
)
def test_a_spread_that_cannot_make_the_test_lenient_gets_no_note(sds, sizes):
    assert "unequal_spread" not in fit_mixed(study(sds, sizes), "y ~ group + (1 | my id)").notes
