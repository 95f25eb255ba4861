import numpy as np
import pandas as pd
import pytest

from decisionbook.errors import InputError
from decisionbook.evidence import (
    Calibration,
    Estimate,
    Reads,
    assumed,
    prediction_interval,
    recomputed,
    simulated,
)

CALIBRATION = Calibration("uncertainty", [Reads("Table S8", ["estimate"], terms=["R"])], {})


def test_the_prediction_interval_by_hand():
    # The SD of 1 to 10 is 3.0277, and t(9) at 97.5% is 2.2622.
    reach = 2.2622 * 3.0277 * 1.1**0.5
    interval = prediction_interval([*range(1, 11), np.nan])
    assert interval == pytest.approx((5.5, 5.5 - reach, 5.5 + reach, 10), abs=1e-3)


def test_the_prediction_interval_covers_one_more_draw_95_times_in_100():
    draws = np.exp(np.random.default_rng(0).normal(size=(3000, 11)))
    intervals = np.array([prediction_interval(row[1:], "log") for row in draws])
    covered = (intervals[:, 1] < draws[:, 0]) & (draws[:, 0] < intervals[:, 2])
    assert covered.mean() == pytest.approx(0.95, abs=0.012)


def test_the_interval_of_a_share_stops_at_1():
    # The mean is 0.95 and s = 0.0527, so the reach is 2.262 × 0.0527 × √1.1 = 0.125.
    found = prediction_interval([0.9, 1.0] * 5, "up to 1")
    assert found[:3] == pytest.approx((0.95, 0.825, 1), abs=0.001)


def test_too_few_replicates_are_refused():
    with pytest.raises(InputError, match="at least 10"):
        prediction_interval(range(9))


def test_the_basis_follows_from_the_declaration():
    noise = np.linspace(-0.1, 0.1, 10)
    replicates = pd.DataFrame({("R", "estimate"): 1.4 + noise, ("EE", "estimate"): noise})
    rows = simulated(CALIBRATION, "Table S8", replicates, close_to_algebra=True).rows
    assert rows[["term", "basis", "verdict", "close_to_algebra"]].to_numpy().tolist() == [
        ["EE", "predicted", "differs", True],
        ["R", "calibrated", "agrees", False],
    ]


def test_a_cohort_cannot_read_what_it_has_not_declared():
    assert CALIBRATION.values("Table S8", "estimate").to_dict() == {"R": 1.41}
    with pytest.raises(LookupError):
        CALIBRATION.values("Table S8", "se")


@pytest.mark.parametrize(("ours", "verdict"), [(1.4149, "agrees"), (1.4151, "differs")])
def test_the_verdict_allows_for_rounding_and_no_more(ours, verdict):
    assert recomputed("uncertainty", "Table S8", {("R", "estimate"): ours}).row().verdict == verdict


def test_a_missing_value_or_an_unprinted_number_is_an_error():
    with pytest.raises(InputError, match="missing"):
        recomputed("uncertainty", "Table S8", {("R", "estimate"): np.nan})
    with pytest.raises(InputError, match="does not print"):
        recomputed("uncertainty", "Table S8", {("Effort", "estimate"): 1})


def test_an_assumed_number_has_no_verdict():
    row = assumed("uncertainty", "Table S11", {("Reward", "mean"): Estimate(2.8, 2, 3)}, "Priors")
    assert (row.row().basis, row.row().verdict) == ("assumed", "")


def test_simulated_tables_say_so_and_notes_stay_text():
    replicates = pd.DataFrame({("R", "estimate"): np.linspace(1, 2, 12)})
    page = simulated(CALIBRATION, "Table S8", replicates).explain("<b>")._repr_html_()
    assert "Simulated data" in page
    assert "from 12 replicates" in page
    assert "&lt;b&gt;" in page
    plain = recomputed("uncertainty", "Table S8", {("R", "df"): 3748})
    assert "Simulated" not in plain._repr_html_()
