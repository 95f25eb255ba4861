"""Quick, seeded versions of benchmarks/rates.py."""

import runpy

import pytest

from decisionbook.paths import ROOT

errors = runpy.run_path(str(ROOT / "benchmarks" / "rates.py"))["errors"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        "100 × 2, log-odds −2, SD 2",
        "Overdispersed counts",
        "Choices, between 8 people",
        "Mixed model, 6 against 30",
        "Weights, 10 against 30",
        "Ranks, 10 against 30",
    ],
)
def test_the_default_is_fair_where_the_usual_method_is_not(case):
    found = errors(case, runs=300, workers=1)
    assert found.default.count() > 290
    assert 0.025 <= found.default.mean() <= 0.075 < found.usual.mean()
