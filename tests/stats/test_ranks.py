from dataclasses import astuple

import numpy as np
import pytest

from decisionbook.errors import InputError
from decisionbook.stats.ranks import brunner_munzel, rank_sum, rank_sum_from_u


def test_delta_counts_pairs_and_z_allows_for_ties():
    rng = np.random.default_rng(0)
    for _ in range(20):
        first, second = rng.integers(0, 6, 12), rng.integers(1, 7, 9)
        test = rank_sum(first, second)
        assert test.delta == pytest.approx(np.sign(first[:, None] - second).mean())
        ties = np.unique([*first, *second], return_counts=True)[1]
        variance = 12 * 9 / 12 * (22 - (ties**3 - ties).sum() / (21 * 20))
        excess = max(abs(test.u - 54) - 0.5, 0) * np.sign(test.delta)
        assert test.z == pytest.approx(excess / np.sqrt(variance))
        assert rank_sum(second, first).z == pytest.approx(-test.z)


def test_u_alone_gives_the_same_test_without_ties():
    first, second = np.random.default_rng(1).normal(size=(2, 19))
    test = rank_sum(first, second)
    assert astuple(rank_sum_from_u(test.u, 19, 19)) == pytest.approx(astuple(test))


def test_a_published_result_comes_from_a_whole_u():
    # Figure S3c of Attaallah et al. (2024) prints these with the further digits cut off.
    test = rank_sum_from_u(93, 19, 19)
    assert (int(test.z * 100), int(test.p * 1000), int(test.delta * 100)) == (-253, 11, -48)


def test_identical_values_are_no_evidence():
    assert astuple(rank_sum([3, 3], [3, 3, 3])) == (3, 0, 1, 0)


def test_bad_input_is_refused():
    for first in ([], [1, np.nan], [[1, 2]]):
        with pytest.raises(InputError, match="two lists of numbers"):
            rank_sum(first, [1, 2])
    with pytest.raises(InputError, match="cannot give"):
        rank_sum_from_u(10, 3, 3)


def test_brunner_munzel_gives_the_documented_result():
    """The pain scores that SciPy's documentation of the test also uses."""
    result = brunner_munzel([3, 3, 4, 3, 1, 2, 3, 1, 1, 5, 4], [1] * 11 + [2, 2, 4])
    assert (result.p, (result.delta + 1) / 2) == pytest.approx((0.0058, 0.789), abs=5e-4)
    assert result.z > 0


def test_groups_that_do_not_overlap_get_the_exact_p():
    assert brunner_munzel([1, 2, 3], [4, 5, 6]).p == pytest.approx(2 / 20)
    assert brunner_munzel([1, 1], [1, 1]).p == 1
