"""A person who was filtered out of a categorical column stays out, though pandas 2 keeps them."""

import pandas as pd
import pytest

from decisionbook.approach_avoid.strategies import STRATEGIES, read_trials
from decisionbook.fitting import compare, fit_all
from decisionbook.paths import EXAMPLES
from decisionbook.uncertainty.circle_quest import analyse_searches, measure, read_touches

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")


def without_the_first_person(rows):
    """The same rows twice: with plain IDs, and with categories that still list that person."""
    kept = rows.subject != rows.subject.iloc[0]
    return rows[kept], rows.astype({"subject": "category"})[kept]


def test_searches():
    touches = read_touches(EXAMPLES / "simulated_touches.csv")
    plain, categorical = map(measure, without_the_first_person(touches))
    assert categorical.to_csv() == plain.to_csv()
    expected = analyse_searches(plain)
    for name, table in analyse_searches(categorical).items():
        assert table.to_csv() == expected[name].to_csv()


def test_comparing_models():
    trials, _ = read_trials(EXAMPLES / "simulated_approach_avoid.csv")
    fits = fit_all([STRATEGIES[1], STRATEGIES[32]], trials, by="Subject")
    pd.testing.assert_frame_equal(*map(compare, without_the_first_person(fits)))
