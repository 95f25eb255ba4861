"""How often each default errs where the usual method is known to, in simulated studies.

    python benchmarks/rates.py [--runs 1000] [CASE ...]

An error is a 95% interval that misses the truth, or p < 0.05 with no true effect. A fair method
makes 5%. mixed_rates.py covers few people and overdispersion.
"""

import argparse
import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from decisionbook.approach_avoid.replay import (
    permutation_test,
    sequenceness,
    simulate_reactivations,
)
from decisionbook.errors import InputError
from decisionbook.parallel import parallel_map
from decisionbook.stats import fit_mixed, likelihood_ratio_table
from decisionbook.stats.robust import robust_regression
from decisionbook.uncertainty.circle_quest import compare_measures, compare_weights, outliers

Generator = np.random.Generator
Errors = list[float]
"""Whether the default erred, and whether the usual method did. NaN if one gave no answer."""


def _trials(people: int, each: int) -> pd.DataFrame:
    """Neither x, within people, nor g, between them, will have any effect."""
    person, item = np.divmod(np.arange(people * each), each)
    x = (item + person // 2) % 2 - 0.5
    return pd.DataFrame({"person": person, "item": item, "x": x, "g": person % 2 - 0.5})


def _significant(p: float) -> float:
    return np.nan if np.isnan(p) else p < 0.05


def sparse(
    people: int,
    each: int,
    intercept: float,
    sd: float,
    rng: Generator,
    term: str = "(Intercept)",
    random: str = "(1 | person)",
    family: str = "binomial",
) -> Errors:
    rows = _trials(people, each)
    eta = intercept + rng.normal(0, sd, people)[rows.person]
    if "x" in random:
        eta += rng.normal(0, 1, people)[rows.person] * rows.x
    if "item" in random:
        eta += rng.normal(0, 0.3, each)[rows.item]
    rows["y"] = rng.binomial(1, expit(eta)) if family == "binomial" else rng.poisson(np.exp(eta))
    truth, errors = intercept if term == "(Intercept)" else 0, []
    for df in (None, "normal"):
        try:
            row = fit_mixed(rows, f"y ~ x + {random}", family, df=df).coefficients.loc[term]
        except InputError:  # no event at all
            return [np.nan, np.nan]
        errors.append(np.nan if np.isnan(row.low) else not row.low <= truth <= row.high)
    return errors


def likelihood_ratio(people: int, family: str, larger: str, rng: Generator) -> Errors:
    rows = _trials(people, 20)
    eta = rng.normal(0, 0.7, people)[rows.person]
    rows["y"] = {
        "gaussian": rng.normal(eta),
        "binomial": rng.binomial(1, expit(eta)),
        "poisson": rng.poisson(np.exp(rng.normal(2 + eta, 0.6))),
    }[family]
    smaller = "x + (1 | person)" if "x |" in larger else "(1 | person)"
    reml = False if family == "gaussian" else None
    fits = [fit_mixed(rows, f"y ~ {right}", family, reml=reml) for right in (smaller, larger)]
    if not all(fit.converged for fit in fits):
        return [np.nan, np.nan]
    row = likelihood_ratio_table(fits).iloc[1]
    return [_significant(row.p), _significant(row.p_chi2)]


def unequal_mixed(rng: Generator) -> Errors:
    """The default is to follow the note, if there is one."""
    rows = _trials(36, 40).assign(g=lambda rows: np.where(rows.person < 6, "patient", "control"))
    rows["y"] = rng.normal(rng.normal(0, np.repeat([2, 1], [6, 30]))[rows.person])
    pooled = mended = fit_mixed(rows, "y ~ g + (1 | person)")
    if note := pooled.notes.get("unequal_spread"):
        mended = fit_mixed(rows, note.rpartition(": ")[2])
    return [_significant(fit.coefficients.p["gpatient"]) for fit in (mended, pooled)]


def _two_groups(rng: Generator) -> pd.DataFrame:
    values = rng.normal(0, np.repeat([2, 1], [10, 30]))
    people = {"subject": range(40), "group": np.repeat(["patient", "control"], [10, 30])}
    return pd.DataFrame(people | {"w_e": values, "samples": values})


def unequal_weights(rng: Generator) -> Errors:
    fits = _two_groups(rng)
    tests = compare_weights(fits), compare_weights(fits[~outliers(fits)], test="student")
    return [_significant(each.p[0]) for each in tests]


def unequal_ranks(rng: Generator) -> Errors:
    people = _two_groups(rng)
    tests = compare_measures(people), compare_measures(people, test="rank_sum")
    return [_significant(each.p[0]) for each in tests]


def replay_directions(rng: Generator) -> Errors:
    forwards, people = [(0, 1, 2), (3, 4, 5)], []
    for step in rng.choice([1, -1], 12):
        trials = simulate_reactivations(4, 5, replayed=[p[::step] for p in forwards], seed=rng)
        people.append(sequenceness(trials, forwards, sampling_rate=100, max_lag=200))
    return [permutation_test(people, rule=rule).significant for rule in ("population", "exact")]


def robust(rng: Generator) -> Errors:
    rows = pd.DataFrame(rng.normal(size=(15, 2)), columns=["x", "y"])
    rows.loc[0, "y"] += 50
    fits = (robust_regression(rows, "y", ["x"], se=se) for se in ("winsorised", "robustfit"))
    return [_significant(fit.coefficients.p["x"]) for fit in fits]


_SLOPE, _CROSSED = "(1 + x | person)", "(1 | person) + (1 | item)"
CASES: dict[str, Callable[[Generator], Errors]] = {
    "100 × 2, log-odds −2, SD 2": partial(sparse, 100, 2, -2, 2),
    "200 × 2, log-odds −3, SD 1.5": partial(sparse, 200, 2, -3, 1.5),
    "The same, a null effect within people": partial(sparse, 200, 2, -3, 1.5, term="x"),
    "200 × 5, log-odds −4, SD 1": partial(sparse, 200, 5, -4, 1),
    "200 × 5, log-odds −5, SD 1": partial(sparse, 200, 5, -5, 1),
    "200 × 5, log-odds −5, SD 2": partial(sparse, 200, 5, -5, 2),
    "100 × 5 counts, log mean −4, SD 1.5": partial(sparse, 100, 5, -4, 1.5, family="poisson"),
    "100 × 4, log-odds −2, a random slope": partial(sparse, 100, 4, -2, 1.5, random=_SLOPE),
    "The same, its null mean": partial(sparse, 100, 4, -2, 1.5, term="x", random=_SLOPE),
    "200 × 6, log-odds −4, a random slope": partial(sparse, 200, 6, -4, 1, random=_SLOPE),
    "100 × 10 crossed items, log-odds −3": partial(sparse, 100, 10, -3, 1, random=_CROSSED),
    "200 × 5 crossed items, log-odds −4": partial(sparse, 200, 5, -4, 1, random=_CROSSED),
    "Overdispersed counts": partial(likelihood_ratio, 20, "poisson", "x + (1 | person)"),
    "The same, adding a random slope": partial(likelihood_ratio, 20, "poisson", f"x + {_SLOPE}"),
    "Choices, between 8 people": partial(likelihood_ratio, 8, "binomial", "g + (1 | person)"),
    "Ratings, between 8 people": partial(likelihood_ratio, 8, "gaussian", "g + (1 | person)"),
    "Mixed model, 6 against 30": unequal_mixed,
    "Weights, 10 against 30": unequal_weights,
    "Ranks, 10 against 30": unequal_ranks,
    "Replay in directions set by a coin": replay_directions,
    "Robust slope, one wild row in 15": robust,
}


def errors(case: str, runs: int, workers: int | None = None) -> pd.DataFrame:
    """A row per simulated study, with the columns ``default`` and ``usual``."""

    def one(run: int) -> Errors:
        return CASES[case](np.random.default_rng([zlib.crc32(case.encode()), run]))

    found = parallel_map(one, range(runs), workers)
    return pd.DataFrame(found, columns=["default", "usual"], dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="parts of their names; default: all")
    parser.add_argument("--runs", type=int, default=1000)
    args = parser.parse_args()
    print("| Per cent | Default errs | Gives no answer | Usual method errs |\n|---|--:|--:|--:|")
    for case in CASES:
        if not args.cases or any(part in case for part in args.cases):
            found = 100 * errors(case, args.runs)
            cells = found.default.mean(), 100 * found.default.isna().mean(), found.usual.mean()
            print(f"| {case} | {' | '.join(f'{cell:.1f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
