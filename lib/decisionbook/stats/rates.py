"""Error rates: holding a family of tests to 5%, and counting how often studies find an effect."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
Z_95 = 1.96


def holm_adjusted(p: ArrayLike) -> np.ndarray:
    """Holm's adjustment of a family of p-values, in the order given.

    The smallest is multiplied by their number, the next by one less, and so on. None may end below
    a smaller one.
    """
    family = np.asarray(p, dtype=float)
    order, adjusted = np.argsort(family), np.empty(len(family))
    adjusted[order] = np.maximum.accumulate(family[order] * np.arange(len(family), 0, -1))
    return adjusted.clip(max=1)


def rates(significant: pd.DataFrame) -> pd.DataFrame:
    """For each column of yes or no: its ``runs``, and its ``rate`` with a 95% Wilson interval."""
    rows = {}
    for name, column in significant.items():
        found, ends = column.dropna().astype(bool), (np.nan, np.nan)
        if len(found):
            ends = stats.binomtest(found.sum(), len(found)).proportion_ci(method="wilson")
        rows[name] = {"runs": len(found), "rate": found.mean(), "low": ends[0], "high": ends[1]}
    return pd.DataFrame.from_dict(rows, orient="index")


def rejection_rates(p: pd.DataFrame) -> pd.DataFrame:
    """`rates` of p below 0.05. Failed fits are not counted as runs."""
    return rates((p < ALPHA).astype("boolean").mask(p.isna()))
