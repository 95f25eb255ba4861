"""Rules that overflow, against the same models written with logarithms."""

import math
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

from decisionbook.errors import InputError
from decisionbook.fitting import ChoiceModel, Parameter, Task, fit, posterior, recover

TASK = Task(2, design={"a": float, "b": float})


def against_a_constant(p, memory, trial):
    return 1.0, np.exp(p.tau * (trial.b - trial.a))


def normalised_array(p, memory, trial):
    weights = np.exp(p.tau * np.array([trial.a, trial.b]))
    return weights / weights.sum()


def strength(p, value):
    return math.exp(p.tau * value)


def through_a_helper(p, memory, trial):
    return strength(p, trial.a), strength(p, trial.b)


def model_of(rule):
    return ChoiceModel(rule.__name__, TASK, [Parameter("tau", 0, 30)], rule)


def exact_nll(trials, tau):
    logs = log_softmax(tau * trials[["a", "b"]].to_numpy(), axis=1)
    return -logs[np.arange(len(trials)), trials.choice].sum()


@pytest.mark.parametrize("rule", [against_a_constant, normalised_array, through_a_helper])
def test_the_likelihood_is_exact_however_large_the_exponents(rule):
    rng = np.random.default_rng(0)
    a = rng.normal(size=300) * 10.0 ** rng.integers(0, 5, 300)
    b = a + rng.normal(size=300) * 10.0 ** rng.integers(-2, 4, 300)
    trials = pd.DataFrame({"a": a, "b": b, "choice": rng.integers(0, 2, 300)})
    trials.loc[0, "b"] = trials.a[0]
    model = model_of(rule)
    for tau in (0.01, 1, 30):
        assert model.nll(trials, tau=tau) == pytest.approx(exact_nll(trials, tau), rel=1e-9)
        expected = np.exp(log_softmax(tau * trials[["a", "b"]].to_numpy(), axis=1))
        assert model.probabilities(trials, tau=tau) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("size", [1e7, 1e15])
def test_a_mixture_of_logistics_is_exact_at_any_size(size):
    def mixture(p, memory, trial):
        second = sum([1 / (1 + np.exp(-p.tau * value)) for value in (trial.a, trial.b)])
        first = sum([1 / (1 + np.exp(p.tau * value)) for value in (trial.a, trial.b)])
        return first, second

    def nll(a, b):
        trials = pd.DataFrame({"a": [a * size], "b": b * size, "choice": 1})
        return model_of(mixture).nll(trials, tau=1)

    assert nll(1.37, -2.91) == pytest.approx(np.log(2))
    assert nll(-1.37, -2.91) == pytest.approx(1.37 * size + np.log(2), rel=1e-9)


def test_a_fit_passes_the_point_of_overflow_to_reach_its_bound():
    trials = pd.DataFrame({"a": 0, "b": [32, -0.1, 0.1, 0.2], "choice": [1, 0, 1, 1]})
    found = fit(model_of(against_a_constant), trials)
    assert (found.parameters["tau"], found.at_bound) == (pytest.approx(30), ("tau",))


def test_fits_posteriors_and_recovery_work_where_both_weights_overflow():
    model = model_of(through_a_helper)
    design = pd.DataFrame({"a": 500, "b": 500 + np.linspace(-0.3, 0.3, 200)})
    trials = model.simulate(design, tau=12).assign(subject=1)
    grid = np.linspace(0, 30, 3001)
    costs = np.array([exact_nll(trials, tau) for tau in grid])
    assert fit(model, trials).parameters["tau"] == pytest.approx(grid[costs.argmin()], abs=0.01)
    median = np.quantile(grid, 0.5, weights=np.exp(-costs), method="inverted_cdf")
    assert posterior(model, trials).tau[1] == pytest.approx(median, abs=0.05)
    assert recover([model], design, runs=10).correlations().tau.iloc[0] > 0.8


def softplus(p, memory, trial):
    return np.log(1 + np.exp(p.tau * trial.a)), np.log(1 + np.exp(p.tau * trial.b))


def test_the_log_of_an_overflow_is_refused_and_never_wins_a_fit():
    model = model_of(softplus)
    with pytest.raises(InputError, match="logaddexp"):
        model.nll(pd.DataFrame({"a": [40], "b": [100], "choice": [1]}), tau=20)
    design = pd.DataFrame(np.random.default_rng(0).uniform(1, 100, (200, 2)), columns=["a", "b"])
    trials = model.simulate(design, tau=1)
    found = fit(model, trials)
    strengths = np.logaddexp(0, found.parameters["tau"] * design.to_numpy())
    exact = -np.log(strengths[np.arange(200), trials.choice] / strengths.sum(axis=1)).sum()
    assert found.nll == pytest.approx(exact)


def test_a_fit_that_the_refused_values_stop_is_flagged():
    def sharpened(p, memory, trial):
        return 1.0, np.log(1 + np.exp(p.tau * trial.a))

    found = fit(model_of(sharpened), pd.DataFrame({"a": [100], "b": 0, "choice": 1}))
    assert found.at_bound == ("tau",)


def test_an_overflow_in_learning_is_refused_unless_it_cannot_matter():
    def remembered(p, memory, trial):
        return 1.0, 1 / (1 + memory[0])

    def squash(p, memory, trial):
        memory[0] = 1 / (1 + np.exp(p.tau * trial.a))

    def soften(p, memory, trial):
        memory[0] = np.log(1 + np.exp(p.tau * trial.a))

    trials = pd.DataFrame({"a": 100, "b": 0, "choice": [0, 0]})
    model = replace(model_of(remembered), memory=[0.0], learn=squash)
    assert model.nll(trials, tau=20) == pytest.approx(2 * np.log(2))
    with pytest.raises(InputError, match="trial 2"):
        replace(model, learn=soften).nll(trials, tau=20)


def generated_weight(rng, depth):
    """A positive expression in the exponents a, b and c, with no subtraction to lose digits."""
    if depth == 0:
        return rng.choice(["exp(a)", "exp(b)", "exp(c)", "exp(-a)", "exp(b - c)", "K(3)"])
    x, y = (generated_weight(rng, rng.integers(depth)) for _ in range(2))
    forms = [
        *(f"({x} + {y})", f"({x} * {y})", f"({x} / {y})", f"({x} / ({x} + {y}))"),
        *(f"(K(0.1) + {x} / ({x} + {y}))", f"max({x}, {y})", f"{x} ** K(0.5)"),
        *(f"log(K(2) + {x})", f"(K(1) / log(K(2) + {x}))", f"exp(log({x} + {y}) / K(4))"),
    ]
    return rng.choice(forms)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_generated_rule_is_right_or_refused(seed, rules=10, cases=150):
    """Python's decimals give the right answers: 60 digits, and exponents that never overflow."""
    rng = np.random.default_rng(seed)
    pairs = [f"{generated_weight(rng, 3)}, {generated_weight(rng, 2)}" for _ in range(rules)]
    # One function holds all the rules, so that they are compiled once.
    source = "def rule(p, memory, trial):\n    a, b, c = trial.a, trial.b, trial.c\n"
    source += "".join(f"    if trial.n == {n}: return {pair}\n" for n, pair in enumerate(pairs))
    floats = {"__name__": "generated", "exp": np.exp, "log": np.log, "K": float}
    exec(source + "    return 1.0, 1.0", floats)
    task = Task(2, design=dict.fromkeys("abcn", float))
    model = ChoiceModel("generated", task, [], floats["rule"])
    decimals = {"exp": Decimal.exp, "log": Decimal.ln, "K": Decimal}

    overflows = answered = 0
    for n, pair in enumerate(pairs):
        for _ in range(cases):
            values = rng.normal(size=3) * 10.0 ** rng.uniform(0, 3.7, 3)
            if rng.random() < 0.3:
                values[1] = values[0] + rng.normal()
            exponents, choice = dict(zip("abc", values, strict=True)), rng.integers(2)
            with localcontext(prec=60):
                weights = eval(pair, decimals | {k: Decimal(v) for k, v in exponents.items()})
                exact = -float((weights[choice] / sum(weights)).ln())
            overflows += abs(values).max() > 710
            with suppress(InputError):
                nll = model.nll(pd.DataFrame([exponents | {"n": n, "choice": choice}]))
                assert nll == pytest.approx(exact, rel=1e-6, abs=1e-6), (pair, exponents, choice)
                answered += abs(values).max() > 710
    assert answered > overflows / 4 > 50
