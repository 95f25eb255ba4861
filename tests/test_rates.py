"""Quick, seeded versions of benchmarks/rates.py."""

import runpy

import pytest

from decisionbook.paths import ROOT

errors = runpy.run_path(str(ROOT / "benchmarks" / "rates.py"))["errors"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "runs"),
    [
        ("100 × 2, log-odds −2, SD 2", 300),
        ("Overdispersed counts", 300),
        ("Choices, between 8 people", 300),
        # Its rate is about 6.5%, which fewer runs could not tell from 7.5%.
        ("Mixed model, 6 against 30", 2000),
        ("Weights, 10 against 30", 300),
        ("Ranks, 10 against 30", 300),
    ],
)
def test_the_default_is_fair_where_the_usual_method_is_not(case, runs):
    found = errors(case, runs, workers=1)
    assert found.default.count() > 0.97 * runs
    assert 0.025 <= found.default.mean() <= 0.075 < found.usual.mean()
