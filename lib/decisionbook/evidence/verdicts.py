"""The rules that turn a published number and ours into a verdict, a gap and a role."""

import math
from typing import Any

import pandas as pd

from decisionbook.errors import InputError
from decisionbook.evidence import published
from decisionbook.evidence.intervals import (
    Estimate,
    Interval,
    face_value,
    p_interval,
    rounding_interval,
)

AGREES, DIFFERS, INCONCLUSIVE = "agrees", "differs", "inconclusive"
HELD_OUT, SEEN, IMPLIED, PUT_IN, ASSUMED = ROLES = (
    "held out",
    "seen while building",
    "close to algebra",
    "put in",
    "assumed",
)
COUNTS = {"n", "n_obs"}
WIDEST_IN_SES = 2
WIDEST_RATIO = 2


def printed_interval(quantity: str, printed: str) -> Interval:
    """The values that a printed number stands for. A count is exact."""
    if quantity in COUNTS and printed.isdigit():
        return Interval(int(printed), int(printed))
    return (p_interval if quantity == "p" else rounding_interval)(printed)


def published_se(row: Any) -> float:
    """The SE printed beside a coefficient. NaN for other numbers, or if it prints as zero."""
    if row.quantity != "estimate":
        return math.nan
    numbers = published.numbers(row.study, row.item, row.column)
    printed = numbers.published[(numbers.term == row.term) & (numbers.quantity == "se")]
    return next(map(face_value, printed), 0) or math.nan


def gap(row: Any, ours: float) -> float:
    """Our coefficient minus the published one, in published SEs."""
    se = published_se(row)
    return se if math.isnan(se) else (ours - face_value(row.published)) / se


def within_one_se(rows: pd.DataFrame) -> pd.Series:
    return rows.gap.abs() <= 1


def roles(rows: pd.DataFrame) -> pd.Series:
    """How free each simulated number was to miss: one of `ROLES`. Other numbers have none."""
    if "role" in rows:
        return rows.role
    role = rows.basis.map({"predicted": HELD_OUT, "calibrated": PUT_IN, "assumed": ASSUMED})
    role = role.mask((role == HELD_OUT) & (rows.close_to_algebra | (rows.repeats != "")), IMPLIED)
    return role.mask((role == HELD_OUT) & rows.seen, SEEN).fillna("")


def verdict(row: Any, theirs: Interval, ours: Estimate, se: float = math.nan) -> str:
    """Whether the intervals meet and, if ours is simulated, whether they could have failed to."""
    if math.isnan(ours.low) or math.isnan(ours.high):
        raise InputError(f"{row.item}: our {row.quantity} of {row.term} is missing")
    if not theirs.meets(Interval(ours.low, ours.high)):
        return DIFFERS
    return INCONCLUSIVE if ours.replicates and _too_wide(theirs, ours, se) else AGREES


def _too_wide(theirs: Interval, ours: Estimate, se: float) -> bool:
    if not math.isnan(se):
        return max(ours.high - ours.ours, ours.ours - ours.low) > WIDEST_IN_SES * se
    # A range with both signs has sizes down to zero, and so spans more than any ratio.
    sizes = Interval(min(theirs.low, ours.low), max(theirs.high, ours.high)).magnitude()
    return sizes.high > WIDEST_RATIO * sizes.low
