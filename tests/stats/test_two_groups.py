import numpy as np
import pytest
from scipy import stats

from decisionbook.evidence.intervals import t_test_from_printed
from decisionbook.stats.two_groups import cohens_d, hedges_g

# Student's sleep data, which R's manual uses for t.test.
FIRST = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
SECOND = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])


@pytest.mark.parametrize(("pooled", "from_r"), [(True, 0.07919), (False, 0.07939)])
def test_summaries_give_the_p_that_r_gives_for_the_raw_data(pooled, from_r):
    groups = [(f"{x.mean():.6f}", f"{x.std(ddof=1):.6f}", len(x)) for x in (FIRST, SECOND)]
    assert t_test_from_printed(*groups, pooled=pooled).ours == pytest.approx(from_r, abs=5e-6)


def test_d_is_the_difference_over_the_pooled_sd():
    fewer = FIRST[:6]
    pooled_sd = np.sqrt((5 * fewer.var(ddof=1) + 9 * SECOND.var(ddof=1)) / 14)
    t = stats.ttest_ind(fewer, SECOND).statistic
    assert cohens_d(t, 6, 10) == pytest.approx((fewer.mean() - SECOND.mean()) / pooled_sd)
    assert hedges_g(-2.24, 18, 19) == pytest.approx(-0.721, abs=5e-4)
