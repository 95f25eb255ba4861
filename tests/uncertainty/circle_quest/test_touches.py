import numpy as np
import pandas as pd
import pytest

from decisionbook.errors import InputError
from decisionbook.paths import EXAMPLES
from decisionbook.reading.folder import DataFolder
from decisionbook.uncertainty import STUDY
from decisionbook.uncertainty import circle_quest as cq
from decisionbook.uncertainty.circle_quest import observe


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": [0, 2, 1, 0]}, r"trial 1 \(row 4\), time runs backwards"),
        ({"trial": 1}, "time runs backwards"),
        ({"time": [0, 2000, 3000, 0]}, "time limit of 18"),
        ({"x": [960, 1060, 1460, 970]}, "pixels from the field's centre"),
        ({"inside": [1, 1, 0, 0]}, "trial 2 .* first dot is white"),
        ({"inside": [1, 1, 2, 1]}, "row 4, column inside: 2 is not allowed"),
        ({"inside": [1, None, 0, 1]}, "row 3, column inside: it is empty"),
        ({"cost": [5, 5, 1, 1]}, "cost changes"),
        ({"cost": -1}, "column cost: -1 is not allowed; use 0 or more"),
        ({"y": [0, np.inf, 0, 0]}, "column y: inf is not a number"),
        ({"hidden_x": 0}, "both hidden_x and hidden_y"),
        ({"hidden_x": -60, "hidden_y": 0}, r"row 3\), the dot's colour contradicts"),
        ({"group": ["a", "a", "a", "b"]}, "second group"),
        ({"time": [0, 0, 3, 0], "x": [0, 0, 500, 0]}, "rows 2 and 3 both have subject"),
    ],
)
def test_what_the_game_cannot_produce_is_refused(touches, columns, message):
    with pytest.raises(InputError, match=message):
        observe(touches.assign(**columns))


def test_a_missing_column_is_named(touches):
    with pytest.raises(InputError, match="no column named cost"):
        observe(touches.drop(columns="cost"))


def test_a_trial_past_the_limit_is_refused(touches):
    long = touches.loc[[2] * 501].assign(time=np.linspace(0, 18, 501))
    with pytest.raises(InputError, match="limit of 500"):
        observe(long)


@pytest.mark.parametrize(
    ("purple", "white"), [(True, False), ("TRUE", "False"), ("Purple", "white")]
)
def test_colours_may_be_words(touches, purple, white):
    worded = touches.assign(inside=[purple, purple, white, purple])
    pd.testing.assert_frame_equal(observe(worded), observe(touches))


def test_no_route_pools_the_observer_shown_with_the_observer_hidden(tmp_path):
    touches = cq.read_touches(EXAMPLES / "simulated_touches.csv")
    # An empty cell, as from a file that lacks the column, means hidden.
    place = (touches["time"] == 0).groupby(touches["subject"]).cumsum()
    touches["observer_shown"] = np.where(place > 12, 1, np.nan)
    trials = cq.measure(touches)
    fits = cq.UtilityModel().fit(trials)
    assert set(zip(fits["observer_shown"], fits["n_trials"], strict=True)) == {(0, 12), (1, 8)}
    for pools, table in [
        (cq.code_trials, trials),
        (cq.compare_measures, trials),
        (cq.compare_weights, fits),
    ]:
        with pytest.raises(InputError, match="both hidden and shown"):
            pools(table)

    touches.to_csv(tmp_path / "touches.csv", index=False)
    own = STUDY.own_data(DataFolder(tmp_path))
    assert len(own.experiment_1) == 8 * 12
    own.check()
    shown = f"{touches['observer_shown'].sum():.0f} rows"
    assert own.accounts["touches"].notes == {"Left out as the observer was shown": [shown]}
