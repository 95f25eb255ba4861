"""The ledger in a few counts, with arithmetic apart from simulation."""

import pandas as pd

from decisionbook.evidence.intervals import Interval, face_value
from decisionbook.evidence.verdicts import (
    AGREES,
    DIFFERS,
    INCONCLUSIVE,
    ROLES,
    printed_interval,
    roles,
    within_one_se,
)

ALL = "all"
SOFTWARE_OUTPUT = ["statistic", "df", "p"]
_COEFFICIENT = ["study", "item", "column", "term"]


def printed_se(rows: pd.DataFrame) -> pd.Series:
    """For each coefficient, the SE in its row of the same ledger. NaN if that prints as zero."""
    errors = rows[rows.quantity == "se"].set_index(_COEFFICIENT).published.map(face_value)
    se = rows.join(errors.astype(float).rename("se"), on=_COEFFICIENT).se
    return se.where((rows.quantity == "estimate") & (se > 0))


def simulated_coefficients(rows: pd.DataFrame) -> pd.DataFrame:
    """The simulated coefficients that have a ``gap``, each with its ``role``.

    ``gap_of_zero`` is the gap that a prediction of zero would have had.
    """
    chosen = rows.assign(role=roles(rows), se=printed_se(rows)).query("gap.notna() and role != ''")
    return chosen.assign(gap_of_zero=-chosen.published.map(face_value).astype(float) / chosen.se)


def coefficients(rows: pd.DataFrame) -> pd.DataFrame:
    """How many coefficients lie ``within`` one published SE, ``of`` how many: by role, and all.

    ``by_zero`` is how many would, had we predicted zero for each.
    """
    chosen = simulated_coefficients(rows)
    parts = {role: chosen[chosen.role == role] for role in ROLES} | {ALL: chosen}
    counts = {
        role: (within_one_se(part).sum(), len(part), (part.gap_of_zero.abs() <= 1).sum())
        for role, part in parts.items()
    }
    return pd.DataFrame(counts, ["within", "of", "by_zero"]).T


def verdicts(rows: pd.DataFrame, basis: str) -> pd.Series:
    """How many numbers of one basis, or of one role, have each verdict."""
    chosen = rows[(rows.basis == basis) | (roles(rows) == basis)]
    return chosen.verdict.value_counts().reindex([AGREES, DIFFERS, INCONCLUSIVE], fill_value=0)


def beyond_assumptions(rows: pd.DataFrame) -> pd.DataFrame:
    """The assumed numbers that lie outside the whole range that we tried."""
    ranged = rows[(rows.basis == "assumed") & (rows.low < rows.high)]
    met = [
        printed_interval(row.quantity, row.published).meets(Interval(row.low, row.high))
        for row in ranged.itertuples()
    ]
    return ranged.loc[[not each for each in met]]


def software_checks(rows: pd.DataFrame) -> int:
    """How many of the arithmetic checks are of the t, df or p in a table of coefficients."""
    in_tables = rows.merge(rows.loc[rows.quantity == "se", _COEFFICIENT])
    return int(verdicts(in_tables[in_tables.quantity.isin(SOFTWARE_OUTPUT)], "recomputed").sum())
