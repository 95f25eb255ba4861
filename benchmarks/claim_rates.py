"""``python benchmarks/claim_rates.py [STUDIES]``: is the battery of claims fair?

Each world has a known truth. A study simulates its trials, fits the paper's own model and prints
the table. The battery then sees only that table, as it does for the real papers.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from decisionbook.approach_avoid import STUDY
from decisionbook.approach_avoid.replay import Cohort
from decisionbook.evidence import Absence, Claim, Effect, claims, published
from decisionbook.evidence.battery import Evidence
from decisionbook.parallel import parallel_map
from decisionbook.stats import fit_mixed
from decisionbook.stats.ranks import rank_sum
from decisionbook.uncertainty.tables import FITGLME

REPLAY, PATIENTS = claims.of("approach-avoid"), claims.of("uncertainty")
SMALLEST_LOSS = 0.35


def replay(seed: int, model: int, effect: float, rho: float, sd: float) -> pd.DataFrame:
    """One of the replay study's models, with a row per lag and no random slopes."""
    cohort = Cohort(seed, replay_effect=effect, lag_correlation=rho, slope_sd=sd)
    return STUDY.model(model).coefficients(STUDY.fit(model, cohort))


def _choices(rng: np.random.Generator, log_odds: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    accepted = rng.binomial(25, expit(log_odds))
    return pd.DataFrame(columns | {"accepted": accepted, "rejected": 25 - accepted})


def _as_printed(rows: pd.DataFrame, formula: str) -> pd.DataFrame:
    options: dict[str, Any] = FITGLME
    return fit_mixed(rows, formula, "binomial", **options).coefficients


def two_tasks(seed: int, effect: float, sd: float, own: str = "1 + Reward") -> pd.DataFrame:
    """Table S12's model. People's slopes change between tasks by 0.78 on average, with this SD."""
    rng = np.random.default_rng(seed)
    grids = np.meshgrid(range(38), [0, 1], [-1.34, -0.45, 0.45, 1.34])
    person, task, reward = (each.ravel() for each in grids)
    group = person // 19
    level, slope, change = rng.normal([0, 0.4, 0.78], [0.6, 0.45, sd], (38, 3))[person].T
    log_odds = level + (slope + (change + effect * (group - 0.5)) * task) * reward
    rows = _choices(rng, log_odds, person=person, Group=group, Task=task, Reward=reward)
    formula = f"cbind(accepted, rejected) ~ Group * Task * Reward + ({own} | person)"
    return _as_printed(rows, formula)


def two_groups(seed: int, loss: float, sd: float = 0.75) -> pd.DataFrame:
    """Table S8's model for reward alone. Patients lose this share of a slope of 1.41."""
    rng = np.random.default_rng(seed)
    person, reward = (each.ravel() for each in np.meshgrid(range(38), [-1.34, -0.45, 0.45, 1.34]))
    group = person // 19
    level, slope = rng.normal([0, 1.41], [1, sd], (38, 2))[person].T
    log_odds = level + (slope - 1.41 * loss * group) * reward
    rows = _choices(rng, log_odds, person=person, ALE=group, R=reward)
    formula = "cbind(accepted, rejected) ~ ALE * R + (1 + R | person)"
    return _as_printed(rows, formula)


def correlation(seed: int, r: float, people: int) -> pd.DataFrame:
    x, y = np.random.default_rng(seed).multivariate_normal([0, 0], [[1, r], [r, 1]], people).T
    line = stats.linregress(x, y)
    return pd.DataFrame({"statistic": line.slope / line.stderr}, ["x"])


def ranks(seed: int, delta: float) -> pd.DataFrame:
    """Two groups of 19 whose true Cliff's δ is `delta`."""
    shift = np.sqrt(2) * stats.norm.ppf((1 + delta) / 2)
    first, second = np.random.default_rng(seed).normal([0, shift], size=(19, 2)).T
    return pd.DataFrame({"cliffs_delta": rank_sum(first, second).delta}, ["EE"])


@dataclass(frozen=True)
class World:
    """A claim's record, whether it is true, and the table that each seed's study prints."""

    evidence: Evidence
    is_true: bool
    table: Callable[[int], pd.DataFrame]


def standing(evidence: Evidence, table: pd.DataFrame) -> str:
    """The battery's verdict on a table, in place of the printed one."""
    cells = table.filter(["estimate", "se", "statistic", "p", "cliffs_delta"]).stack().dropna()
    numbers = cells.map("{:.4g}".format).rename_axis(["term", "quantity"])
    rows = numbers.reset_index(name="published").assign(item=evidence.item, column=evidence.column)
    with patch.object(published, "numbers", lambda *_: rows):
        return Claim("", "", "", (), evidence=(evidence,)).judged().standing


@dataclass(frozen=True, kw_only=True)
class _NoLoss(Absence):
    """The bound comes from another table, which the simulated study does not print."""

    def smallest_loss(self) -> float:
        return SMALLEST_LOSS


def worlds() -> dict[str, World]:
    main, trait = (REPLAY[name].evidence[0] for name in ("replay_and_choice", "risk_aversion"))
    specific, reward = (PATIENTS[name].evidence[0] for name in ("specific", "reward"))
    intact = _NoLoss(study="", item="", term="ALE:R", people=[19, 19], reference={"term": "R"})
    unrelated = Absence(study="", item="", term="x", people=[19])
    alike = PATIENTS["no_surer"].evidence[0]
    of_5, of_7 = partial(replay, model=5), partial(replay, model=7)
    return {
        "Replay: none": World(main, False, partial(of_5, effect=0, rho=0.45, sd=0)),
        "Replay: none, hardest": World(main, False, partial(of_5, effect=0, rho=0.51, sd=0.7)),
        "Replay: twice the published": World(main, True, partial(of_5, effect=2, rho=0.45, sd=0.7)),
        "Trait: none, hardest": World(trait, False, partial(of_7, effect=0, rho=0.51, sd=0.6)),
        "Group × task: none": World(specific, False, partial(two_tasks, effect=0, sd=0.4)),
        "Group × task: none, hardest": World(
            specific, False, partial(two_tasks, effect=0, sd=0.78)
        ),
        "Group × task: large": World(specific, True, partial(two_tasks, effect=1.2, sd=0.4)),
        "Group: none": World(reward, False, partial(two_groups, loss=0)),
        "Group: large": World(reward, True, partial(two_groups, loss=1)),
        "No loss: 35% is lost": World(intact, False, partial(two_groups, loss=SMALLEST_LOSS)),
        "No loss: none, people alike": World(intact, True, partial(two_groups, loss=0, sd=0.25)),
        "Unrelated: r = 0.5": World(unrelated, False, partial(correlation, r=0.5, people=19)),
        "Unrelated: r = 0, 60 people": World(
            replace(unrelated, people=[60]), True, partial(correlation, r=0, people=60)
        ),
        "Alike in ranks: δ = 0.5": World(alike, False, partial(ranks, delta=0.5)),
        "Beyond the range: no replay, SD 2": World(
            main, False, partial(of_5, effect=0, rho=0.45, sd=2)
        ),
    }


def study(world: World, seed: int) -> dict[str, float]:
    table = world.table(seed)
    row = table.loc[world.evidence.term]
    return {
        "withstands": standing(world.evidence, table) == "withstands",
        "printed p < 0.05": row.p < 0.05 if isinstance(world.evidence, Effect) else np.nan,
        "estimate": row.get("estimate", np.nan),
        "printed SE": row.get("se", np.nan),
    }


def run(world: World, studies: int) -> pd.DataFrame:
    return pd.DataFrame(parallel_map(partial(study, world), range(studies)), dtype=float)


def corrections(results: dict[str, pd.DataFrame], refits: int) -> pd.DataFrame:
    """The closed-form SE at the true unknowns, beside the SD of the estimates over studies."""
    added = {
        "Replay: none": (0.45, 0),
        "Replay: none, hardest": (0.51, 0.7**2 / 24),
        "Trait: none, hardest": (0.51, 0.6**2 / (23 * 1.548**2)),
        "Group × task: none": (0, 0.4**2 * 2 / 19),
        "Group × task: none, hardest": (0, 0.78**2 * 2 / 19),
    }
    rows = {}
    for name, (rho, variance) in added.items():
        se = results[name]["printed SE"].mean()
        closed = np.sqrt((1 + 7 * rho) * se**2 + variance)
        rows[name] = {"printed SE": se, "closed form": closed, "SD": results[name].estimate.std()}
    refit = partial(two_tasks, effect=0, sd=0.78, own="1 + Task * Reward")
    errors = [table.se["Group:Task:Reward"] for table in parallel_map(refit, range(refits))]
    rows["Group × task: none, hardest"]["SE with the slope"] = np.nanmean(errors)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    count, results = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, {}
    for name, world in worlds().items():
        found = results[name] = run(world, count)
        print(
            f"{name:36} claim {world.is_true!s:5}  withstands {found.withstands.mean():6.1%}"
            f"  printed p < 0.05 {found['printed p < 0.05'].mean():6.1%}",
            flush=True,
        )
    print(corrections(results, count // 10).round(3).to_string())
