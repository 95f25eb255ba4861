"""Maximum-likelihood fits, with flags for the estimates that are not measurements."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, minimize
from scipy.stats import qmc

from decisionbook.errors import InputError
from decisionbook.fitting.model import ChoiceModel
from decisionbook.fitting.task import count_missed, is_answered
from decisionbook.parallel import parallel_map

SCREENED = 512
# A peak that only one start found is narrow, and there may be a better one between the points.
SCREENED_AGAIN = 16 * SCREENED
STARTS = 8
# Fits that are this close, in NLL or in BIC, are equally good: rounding error never decides.
SAME_FIT = 1e-3
_STEP = 1e-6
_IMPOSSIBLE = 1e12

_NEAR_BOUND = 1e-5
# The next four are in units of a parameter's spread, the width of its prior's middle 80%.
_LARGEST_SE = 0.5
_SLOPE_STEP = 1e-6
_NEAR_UNUSABLE = 1e-3
_NOTICEABLE_MOVE = 0.02
# A rise in NLL that nobody would notice.
_AS_GOOD = 0.01


def bic(nll: float, k: int, n: int) -> float:
    """Return 2 NLL + k ln n, the Bayesian information criterion of `k` parameters on `n` trials."""
    return 2 * nll + k * float(np.log(n))


@dataclass(frozen=True)
class Fit:
    """One model's best fit to one person's trials.

    Attributes
    ----------
    n
        The number of trials in the BIC. Forced trials count, though they add nothing to ``nll``.
    at_bound
        The parameters that ended on a bound, or next to values at which the rule gives no
        likelihood. One with no bound is listed when doubling it fits at least as well. Such a value
        says only where the search stopped.
    starts_agreeing
        How many of the search's 8 starts reached this fit; ``None`` if the model has a solver. If
        only one does, the search is repeated more finely. If that is still 1, try another seed.
    undetermined
        The parameters that these choices do not pin down: other values fit as well, or the
        standard error is over half the width of the prior's middle 80%.
    n_dropped
        The number of missed trials, which are not scored and not in ``n``.
    """

    model: str | int
    parameters: dict[str, float]
    nll: float
    bic: float
    n: int
    at_bound: tuple[str, ...]
    starts_agreeing: int | None
    undetermined: tuple[str, ...]
    n_dropped: int


def fit(model: ChoiceModel, trials: pd.DataFrame, seed: int = 0) -> Fit:
    """Find the parameters under which one person's choices are most likely.

    >>> from decisionbook.fitting import Parameter, Task
    >>> bias = Parameter("bias", 0, 1)
    >>> coin = ChoiceModel("coin", Task(2), [bias], lambda p, memory, trial: (1 - p.bias, p.bias))
    >>> round(fit(coin, pd.DataFrame({"choice": [1, 1, 1, 0]})).parameters["bias"], 2)
    0.75
    """
    return _fit(model, model.task.encode(trials), seed, quick=False)


def fit_all(
    models: Iterable[ChoiceModel],
    trials: pd.DataFrame,
    by: str = "subject",
    seed: int = 0,
    quick: bool = False,
) -> pd.DataFrame:
    """Fit every model to every person, whom the column `by` identifies.

    `quick` suits simulation studies. It searches more coarsely, and leaves out the column
    ``undetermined``.

    Returns
    -------
    pandas.DataFrame
        A row per person and model: ``subject, model``, a :class:`Fit`'s ``nll, bic, n, n_dropped,
        at_bound, starts_agreeing, undetermined``, and a column for each parameter.
        ``n_parameters`` counts those, and so does ``k`` unless a parameter has that name.

        ``tied`` marks models that share a person's lowest BIC. ``best`` marks the lowest BIC: in a
        tie, all that share it, or just those that are declared ``wins_ties``.
    """
    models = comparable(models)
    people = models[0].task.encode_people(trials, by)

    def fit_person(subject: Any) -> list[dict[str, Any]]:
        fits = [_fit(model, people[subject], seed, quick) for model in models]
        best, tied = best_and_tied(models, np.array([each.bic for each in fits]))
        return [
            {"subject": subject, "model": each.model, "nll": each.nll, "bic": each.bic}
            | {"n_parameters": len(each.parameters), "n": each.n, "n_dropped": each.n_dropped}
            | {"best": best[number], "tied": tied[number], "at_bound": each.at_bound}
            | {"starts_agreeing": each.starts_agreeing}
            | ({} if quick else {"undetermined": each.undetermined})
            | each.parameters
            for number, each in enumerate(fits)
        ]

    done = parallel_map(fit_person, people, progress="Fitting", threads=True)
    table = pd.DataFrame([row for rows in done for row in rows])
    if "k" not in table:
        table.insert(table.columns.get_loc("n_parameters"), "k", table["n_parameters"])
    return table


def optimum(
    model: ChoiceModel, records: np.ndarray, seed: int, quick: bool
) -> tuple[np.ndarray, float, int | None]:
    """Return the best values, their cost and the starts that agree, for encoded trials."""
    if model.solver is not None:
        return (*model.solver(model, records[is_answered(records)], quick), None)
    point, nll, agreeing = _search(model, records, seed, SCREENED)
    if agreeing == 1 and not quick:
        finer = _search(model, records, seed, SCREENED_AGAIN)
        if finer[1] < nll + SAME_FIT:
            return finer
    return point, nll, agreeing


def best_and_tied(models: list[ChoiceModel], bics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mark the best models, and those that share the lowest BIC with another."""
    lowest = bics < bics.min() + SAME_FIT
    preferred = lowest & [model.wins_ties for model in models]
    return preferred if preferred.any() else lowest, lowest & (lowest.sum() > 1)


def comparable(models: Iterable[ChoiceModel]) -> list[ChoiceModel]:
    """List models, refusing any that could not be told apart by name or scored on one task."""
    models = list(models)
    if not models:
        raise InputError("There is no model to fit.")
    if len({model.name for model in models}) < len(models):
        raise InputError("Each model needs a name of its own.")
    if any(model.task is not models[0].task for model in models):
        raise InputError("Models can be compared only if they share one Task.")
    return models


def _fit(model: ChoiceModel, records: np.ndarray, seed: int, quick: bool) -> Fit:
    point, nll, agreeing = optimum(model, records, seed, quick)
    n = int(is_answered(records).sum())
    return Fit(
        model=model.name,
        parameters=dict(zip(model.names, point.tolist(), strict=True)),
        nll=nll,
        bic=bic(nll, len(point), n),
        n=n,
        at_bound=_on_bounds(model, point, nll, records),
        starts_agreeing=agreeing,
        undetermined=() if quick else _undetermined(model, point, nll, records),
        n_dropped=count_missed(records),
    )


def _search(
    model: ChoiceModel, records: np.ndarray, seed: int, count: int
) -> tuple[np.ndarray, float, int]:
    """Screen many points that cover the prior, then descend from the best."""
    sobol = qmc.Sobol(len(model.parameters), rng=seed)
    points = model.quantiles(sobol.random(count if model.parameters else 1))
    screened = model.costs(points, records)
    if np.isinf(screened).all():
        model.chances(points[0], records)  # names the values, if the weights are at fault
        raise InputError(f"Model {model.name} finds these choices impossible at every value tried.")
    if not model.parameters:
        return points[0], float(screened[0]), STARTS

    # The optimisers work in units of each prior's spread, so that one step size suits all.
    unit = np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0)
    unit[unit == 0] = 1
    low, high = np.array([(each.low, each.high) for each in model.parameters]).T
    bounds = Bounds(low / unit, high / unit)
    steps = _STEP * np.eye(len(unit))

    def costs(scaled: np.ndarray) -> np.ndarray:
        return np.minimum(model.costs(np.atleast_2d(scaled) * unit, records), _IMPOSSIBLE)

    def cost_and_slope(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        up, down = (np.clip(scaled + sign * steps, bounds.lb, bounds.ub) for sign in (1, -1))
        around = costs(np.vstack([scaled, up, down]))
        above, below = around[1:].reshape(2, -1)
        return around[0], (above - below) / np.maximum(np.diag(up - down), _STEP)

    descents = [
        minimize(cost_and_slope, start / unit, jac=True, method="L-BFGS-B", bounds=bounds)
        for start in points[np.argsort(screened, kind="stable")[:STARTS]]
    ]
    # Slopes mislead where a likelihood has steps, so the last stretch uses none.
    best = minimize(
        lambda scaled: costs(scaled)[0],
        min(descents, key=lambda descent: descent.fun).x,
        method="Nelder-Mead",
        bounds=bounds,
    )
    agreeing = sum(descent.fun < best.fun + SAME_FIT for descent in descents)
    return np.clip(best.x * unit, low, high), float(best.fun), max(int(agreeing), 1)


def _on_bounds(
    model: ChoiceModel, point: np.ndarray, nll: float, records: np.ndarray
) -> tuple[str, ...]:
    """Name the parameters that ended on a bound, or that would fit as well if doubled."""
    names = []
    unbounded = [np.isinf(each.low) and np.isinf(each.high) for each in model.parameters]
    for number, (parameter, value) in enumerate(zip(model.parameters, point, strict=True)):
        gaps = value - parameter.low, parameter.high - value
        outward_bound = parameter.high if value > 0 else parameter.low
        nearby = _either_side(model, point, number, _NEAR_UNUSABLE)[0]
        is_hemmed_in = model.solver is None and np.isinf(model.costs(nearby, records)).any()
        if min(gaps) < _NEAR_BOUND * min(sum(gaps), 1) or is_hemmed_in:
            names.append(parameter.name)
        elif np.isinf(outward_bound) and abs(value) > 0.01:
            # Separation can run along one parameter, or along all the unbounded ones together.
            alone = np.arange(len(point)) == number
            doubled = np.where([alone, alone | unbounded], 2 * point, point)
            if model.costs(doubled, records, ceiling=nll).min() < nll + 1e-7:
                names.append(parameter.name)
    return tuple(names)


def _undetermined(
    model: ChoiceModel, point: np.ndarray, nll: float, records: np.ndarray
) -> tuple[str, ...]:
    """Name the parameters that the choices do not pin down.

    Standard errors come from the inverse of Fisher's information, so they are large for parameters
    that can make up for each other. Where the choice probabilities have no slope at all, the
    likelihood may be a plateau or a narrow step, and a small move either way tells which.
    """
    if not model.parameters:
        return ()
    information = _information(model, point, records)
    is_flat = np.diag(information) < _LARGEST_SE**-2
    is_loose = np.zeros(len(point), dtype=bool)

    sloping = information[np.ix_(~is_flat, ~is_flat)]
    scale = np.sqrt(np.diag(sloping))
    # SE² = diag(I⁻¹), found with I scaled to a diagonal of 1. The sliver added to that lets an
    # exact ridge be inverted.
    inverse = np.linalg.inv(sloping / np.outer(scale, scale) + 1e-12 * np.eye(len(scale)))
    is_loose[~is_flat] = np.diag(inverse) > (_LARGEST_SE * scale) ** 2

    for number in np.flatnonzero(is_flat).tolist():
        moved, distances = _either_side(model, point, number, _NOTICEABLE_MOVE)
        moved = moved[abs(distances) > _NOTICEABLE_MOVE / 2]
        is_loose[number] = (model.costs(moved, records, ceiling=nll) < nll + _AS_GOOD).any()
    return tuple(name for name, loose in zip(model.names, is_loose, strict=True) if loose)


def _information(model: ChoiceModel, point: np.ndarray, records: np.ndarray) -> np.ndarray:
    """Return I_jk = 4 Σ (∂√P/∂θ_j)(∂√P/∂θ_k), summed over the trials and their options."""
    free, slopes = model.task.is_free(records), []
    for number in range(len(point)):
        moved, (down, up) = _either_side(model, point, number, _SLOPE_STEP)
        below, above = (np.sqrt(model.chances(each, records, strict=False)[free]) for each in moved)
        slopes.append(np.nan_to_num(above - below).ravel() / max(up - down, _SLOPE_STEP))
    return 4 * np.inner(slopes, slopes)


def _either_side(
    model: ChoiceModel, point: np.ndarray, number: int, step: float
) -> tuple[np.ndarray, np.ndarray]:
    """Move one parameter down and up, within its bounds. Return the points and the distances."""
    parameter, moved = model.parameters[number], np.array([point, point])
    wanted = point[number] + np.array([-step, step]) * parameter.spread
    moved[:, number] = wanted.clip(parameter.low, parameter.high)
    return moved, (moved[:, number] - point[number]) / parameter.spread
