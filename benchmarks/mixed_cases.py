"""The models on which fit_mixed is held to lme4, for the benchmark and for the tests.

The six shapes are simulated, with the sizes and formulas of the papers' tables.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from decisionbook.datasets import fetch
from decisionbook.paths import EXAMPLES

EXAMPLE = EXAMPLES / "simulated_offers.csv"


@dataclass(frozen=True)
class Case:
    title: str
    data: Callable[[], pd.DataFrame]
    formula: str
    family: str = "gaussian"
    reml: bool | None = None
    marginal: dict[str, Any] = field(default_factory=dict)
    anova: bool = False


def simulated_offers() -> pd.DataFrame:
    """The example file: 24 people who rate, inspect and then accept or reject 6 to 60 offers."""
    rng = np.random.default_rng(1)
    counts = np.tile([6, 12, 30, 60], 6)
    person = np.repeat(np.arange(24), counts)
    n, patient = len(person), person >= 12
    reward = rng.normal(size=n).round(2)
    effort = rng.integers(3, size=n)

    def line(means: list[float], sds: list[float], patients_slope: float) -> np.ndarray:
        intercept, slope = rng.normal(means, sds, size=(24, 2))[person].T
        return intercept + (slope + patients_slope * patient) * reward

    rating = line([55, 10], [8, 4], -4) - 4 * effort + rng.normal(0, 12, n)
    acceptance = expit(line([0.8, 1.6], [0.9, 0.6], -0.7) - 0.6 * effort)
    seconds = rng.uniform(4, 12, n).round(1)
    return pd.DataFrame(
        {
            "participant": [f"P{number + 1:02}" for number in person],
            "group": np.where(patient, "patient", "control"),
            "trial": np.concatenate([np.arange(count) + 1 for count in counts]),
            "reward": reward,
            "effort": np.array(["low", "medium", "high"])[effort],
            "rating": rating.round(1),
            "choice": rng.binomial(1, acceptance),
            "seconds": seconds,
            "looks": rng.poisson(seconds * np.exp(line([-0.5, 0.2], [0.3, 0.1], 0))),
        }
    )


def example() -> pd.DataFrame:
    return pd.read_csv(EXAMPLE).drop(columns="origin")


def example_cells() -> pd.DataFrame:
    cells = example().groupby(["participant", "group", "effort"])["choice"].agg(["sum", "size"])
    return cells.assign(yes=cells["sum"], no=cells["size"] - cells["sum"]).reset_index()


def example_gaps() -> pd.DataFrame:
    """No patient has an offer of high effort, and some rewards and ratings are missing."""
    rows = example().query("group == 'control' or effort != 'high'").reset_index(drop=True)
    return rows.assign(
        reward=rows["reward"].mask(rows.index % 11 == 0),
        rating=rows["rating"].mask(rows["reward"] > 1),
    )


def example_bursts() -> pd.DataFrame:
    """Looks that vary more than Poisson counts do."""
    rows, rng = example(), np.random.default_rng(7)
    return rows.assign(looks=rng.poisson((rows["looks"] + 1) * rng.gamma(3, 1 / 3, len(rows))))


def generated_formulas(count: int = 400) -> list[str]:
    """Right-hand sides built at random from R's operators, for the example file."""
    rng = np.random.default_rng(8)
    variables = [
        ["group", "C(group, sum)", 'I(group == "control")'],
        ["effort", "C(effort, contr.sum)", "C(effort, helmert)", 'relevel(effort, ref = "low")'],
        ["reward", "poly(reward, 2)", "I(reward^2)", "I(reward>0)", "poly(reward,2,raw=TRUE)"],
        ["seconds", "log(seconds+1)", "scale(seconds, scale = FALSE)", "I(-10/seconds)"],
        ["choice", "as.factor(choice)", "factor(choice, levels = c(1, 0))", "I(2*choice - .5)"],
    ]

    def expression(names: list[str], depth: int) -> str:
        if depth == 0 or rng.random() < 0.25:
            return rng.choice(names)
        left, right = expression(names, depth - 1), expression(names, depth - 1)
        others = rng.choice(names, 2, replace=False)
        return rng.choice(
            [
                *(f"{left}{operator}{right}" for operator in (" + ", " + ", " * ", ":", "/")),
                f"({left} + {right})",
                f"({left} + {' + '.join(others)})^2",
                f"(0 + {left})",
                f"({left} - 1)",
                f"({left} + {others[0]} - {':'.join(others)})",
            ]
        )

    sides = (expression([rng.choice(each) for each in variables], 3) for _ in range(count))
    return list(dict.fromkeys(f"rating ~ {side} + (1 | participant)" for side in sides))


def _people(rng: np.random.Generator, trials: int, **levels: list[float]) -> pd.DataFrame:
    """19 controls and 19 patients, who all see the same offers."""
    offers = pd.DataFrame({name: rng.choice(values, trials) for name, values in levels.items()})
    people = pd.DataFrame(
        {"participant": range(38), "group": np.repeat(["control", "patient"], 19)}
    )
    return people.merge(offers.reset_index(names="trial"), how="cross")


def _varying(
    rng: np.random.Generator, data: pd.DataFrame, columns: list[Any], means: list, sds: list
) -> np.ndarray:
    effects = rng.normal(means, sds, size=(38, len(means)))[data["participant"]]
    return (effects * np.column_stack(np.broadcast_arrays(*columns))).sum(axis=1)


_FIVE = [-1.4, -0.7, 0, 0.7, 1.4]


def passive_choices(trial_sd: float = 0) -> pd.DataFrame:
    rng = np.random.default_rng(2)
    data = _people(rng, 100, R=_FIVE, EE=_FIVE)
    r, ee = data["R"], data["EE"]
    eta = _varying(rng, data, [1, r, ee, r * ee], [-0.5, 1.4, -2.7, 0], [1.3, 0.7, 0.9, 0.15])
    eta += (data["group"] == "patient") * (0.6 - r + 0.3 * ee)
    eta += rng.normal(0, trial_sd, 100)[data["trial"]]
    return data.assign(choice=rng.binomial(1, expit(eta)))


def effort_choices() -> pd.DataFrame:
    rng = np.random.default_rng(3)
    data = _people(rng, 100, U=[0, 1], R=_FIVE, E=_FIVE)
    u, r, e = data["U"], data["R"], data["E"]
    eta = _varying(
        rng,
        data,
        [1, u, r, e, u * r, u * e, r * e, u * r * e],
        [2, -1, 2.5, -1.8, -0.5, 0.3, 0.2, 0],
        [1.5, 0.7, 0.8, 0.8, 0.3, 0.2, 0.3, 0.1],
    )
    eta += (data["group"] == "patient") * (0.5 * u - 0.8 * r)
    return data.assign(choice=rng.binomial(1, expit(eta)))


def sample_counts() -> pd.DataFrame:
    rng = np.random.default_rng(4)
    data = _people(rng, 60, cost=[-1, 1], R0=[-1, 1])
    cost, r0 = data["cost"], data["R0"]
    eta = _varying(
        rng, data, [1, cost, r0, cost * r0], [2.2, -0.12, 0.04, 0], [0.35, 0.1, 0.06, 0.05]
    )
    return data.assign(samples=rng.poisson(np.exp(eta + 0.2 * (data["group"] == "patient"))))


def _lags(rng: np.random.Generator, trials: int, sds: list[float], *names: str) -> pd.DataFrame:
    """24 people at 8 lags, with a nested random intercept in ``level``."""
    cell = np.repeat(np.arange(24 * 8), trials)
    level = rng.normal(0, sds[0], 24)[cell // 8] + rng.normal(0, sds[1], 24 * 8)[cell]
    predictors = {name: rng.normal(size=len(cell)).round(3) for name in names}
    return pd.DataFrame({"Subject": cell // 8, "Lag": cell % 8, "level": level, **predictors})


def sequenceness() -> pd.DataFrame:
    rng = np.random.default_rng(5)
    data = _lags(rng, 300, [0.01, 0.005], "RT")
    data["Path"] = rng.choice(["punishing", "rewarding"], len(data))
    data["Choice"] = rng.choice(["approach", "avoid"], len(data))
    effect = 0.01 * ((data["Path"] == "rewarding") & (data["Choice"] == "avoid"))
    return data.assign(Sequenceness=rng.normal(data["level"] + effect, 0.1).round(5))


def replay_choices() -> pd.DataFrame:
    rng = np.random.default_rng(6)
    data = _lags(rng, 150, [0.6, 0.2], "EV", "Replay", "Certainty", "RT")
    data[["Risk", "Anxiety"]] = rng.normal(size=(24, 2)).round(3)[data["Subject"]]
    eta = data["level"] + data["EV"] * (1 + 0.1 * data["Replay"]) - 0.2 * data["Replay"]
    return data.assign(Choice=rng.binomial(1, expit(eta + 0.2 * data["Certainty"])))


def tom() -> pd.DataFrame:
    files = sorted(fetch("tom2007").glob("sub-*/func/*_events.tsv"))
    data = pd.concat(pd.read_csv(file, sep="\t").assign(subject=file.name[:6]) for file in files)
    answered = data["respcat"] >= 0
    return data.loc[answered, ["subject", "gain", "loss", "respcat"]].reset_index(drop=True)


def mehrhof() -> pd.DataFrame:
    folder: Path = fetch("tom2007").parent / "mehrhof2025"
    return pd.read_csv(folder / "trials.csv", usecols=["subject", "effort", "reward", "choice"])


def many_items(size: int = 1000) -> pd.DataFrame:
    """Each of `size` people chooses on 30 of as many items."""
    rng = np.random.default_rng(7)
    person = np.repeat(np.arange(size), 30)
    item = rng.random((size, size)).argsort(axis=1)[:, :30].ravel()
    x = rng.normal(size=len(person)).round(2)
    eta = rng.normal(0, 1, size)[person] + rng.normal(0, 0.7, size)[item] + 0.3 * x
    rows = pd.DataFrame({"person": person, "item": item, "x": x, "kind": item % 2})
    return rows.assign(y=rng.binomial(1, expit(eta)))


_S8 = "choice ~ group * R * EE + (1 + R * EE | participant)"
SHAPES = {
    "a": Case("Logistic, 4 random terms", passive_choices, _S8, "binomial"),
    "b": Case(
        "Logistic, 8 random terms",
        effort_choices,
        "choice ~ group * U * R * E + (1 + U * R * E | participant)",
        "binomial",
    ),
    "c": Case(
        "Logistic, crossed", lambda: passive_choices(0.5), _S8 + " + (1 | trial)", "binomial"
    ),
    "d": Case(
        "Gaussian, nested", sequenceness, "Sequenceness ~ Path * Choice + RT + (1 | Subject/Lag)"
    ),
    "e": Case(
        "Logistic, nested",
        replay_choices,
        "Choice ~ EV * Replay * (Risk + Anxiety) + Certainty + RT + (1 | Subject/Lag)",
        "binomial",
    ),
    "f": Case(
        "Poisson, 4 random terms",
        sample_counts,
        "samples ~ group * cost * R0 + (1 + cost * R0 | participant)",
        "poisson",
    ),
    "g": Case(
        "Logistic, 1,000 by 1,000",
        many_items,
        "y ~ x + kind + (1 | person) + (1 | item)",
        "binomial",
    ),
}
PUBLIC = {
    "tom": Case(
        "Tom et al. 2007", tom, "respcat ~ gain + loss + (1 + gain + loss | subject)", "binomial"
    ),
    "mehrhof": Case(
        "Mehrhof and Nord",
        mehrhof,
        "choice ~ scale(effort) + scale(reward) + (1 + scale(effort) + scale(reward) | subject)",
        "binomial",
    ),
}
_SLOPES = "group * reward + effort + (1 + reward | participant)"
_BY_GROUP = {"by": ["group"], "at": {"reward": [-1, 1]}}
SMALL = {
    "rating": Case("REML", example, f"rating ~ {_SLOPES}", marginal=_BY_GROUP),
    "rating_ml": Case("ML", example, f"rating ~ {_SLOPES}", reml=False),
    "choice": Case("Logistic", example, f"choice ~ {_SLOPES}", "binomial", marginal=_BY_GROUP),
    "offset": Case(
        "Poisson with an offset",
        example,
        "looks ~ group + reward + offset(log(seconds)) + (1 | participant)",
        "poisson",
        marginal={"by": ["group"], "at": {"seconds": [8]}},
    ),
    "cbind": Case(
        "Counts of successes",
        example_cells,
        "cbind(yes, size - yes) ~ group + effort + (1 | participant)",
        "binomial",
    ),
    "cell_means": Case(
        "Cell means", example, "rating ~ 0 + effort + group:reward + (effort | participant)"
    ),
    "transformed": Case(
        "Functions and operators",
        example,
        "log(seconds) ~ (group + effort + scale(rating))^2 - group:effort + I(reward^2)"
        " + factor(choice)/sqrt(trial) + (1 | participant) + (1 | trial)",
    ),
    "terms": Case(
        "Whole terms, and a slope per level",
        example,
        "rating ~ C(group, sum) * effort * reward + (0 + effort | participant)",
        anova=True,
    ),
    "calls": Case(
        "Arithmetic in calls",
        example,
        "log(looks + 1) ~ effort * group + poly(reward, 2) + choice + (1 + reward | participant)",
        marginal={"by": ["effort"], "at": {"reward": [-1, 1]}},
        anova=True,
    ),
    "gaps": Case(
        "An empty cell and missing values",
        example_gaps,
        "sqrt(rating + 20) ~ group * effort + scale(reward) + (1 | participant)",
        marginal={"by": ["group", "effort"], "at": {"reward": [0]}},
    ),
    "bursts": Case(
        "Negative binomial",
        example_bursts,
        "looks ~ group + reward + (1 | participant)",
        "negative_binomial",
    ),
    "uncorrelated": Case(
        "Uncorrelated terms", example, "rating ~ group * reward + (1 + reward || participant)"
    ),
}
CASES = SHAPES | PUBLIC | SMALL
