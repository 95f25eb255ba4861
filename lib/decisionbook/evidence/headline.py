"""The ledger in a few counts, with arithmetic apart from simulation."""

import pandas as pd

from decisionbook.evidence.verdicts import AGREES, DIFFERS, INCONCLUSIVE, within_one_se

HELD_OUT, IMPLIED, PUT_IN, ASSUMED = (
    "Held out",
    "Close to algebra, or a repeat",
    "Put in",
    "Assumed",
)
ROLES = [HELD_OUT, IMPLIED, PUT_IN, ASSUMED]
ALL = "All"
SOFTWARE_OUTPUT = ["statistic", "df", "p"]


def simulated_coefficients(rows: pd.DataFrame) -> pd.DataFrame:
    """The simulated coefficients that have a ``gap``, each with its ``role``, one of `ROLES`."""
    role = rows.basis.map({"predicted": HELD_OUT, "calibrated": PUT_IN, "assumed": ASSUMED})
    role = role.mask((role == HELD_OUT) & (rows.close_to_algebra | (rows.repeats != "")), IMPLIED)
    return rows.assign(role=role)[rows.gap.notna() & role.notna()]


def coefficients(rows: pd.DataFrame) -> pd.DataFrame:
    """How many coefficients lie ``within`` one published SE, ``of`` how many: by role, and all."""
    chosen = simulated_coefficients(rows)
    parts = {role: chosen[chosen.role == role] for role in ROLES} | {ALL: chosen}
    counts = {role: (within_one_se(part).sum(), len(part)) for role, part in parts.items()}
    return pd.DataFrame(counts, ["within", "of"]).T


def verdicts(rows: pd.DataFrame, basis: str) -> pd.Series:
    """How many numbers of one basis have each verdict. One that repeats another is not counted."""
    chosen = rows[(rows.basis == basis) & (rows.repeats == "")]
    return chosen.verdict.value_counts().reindex([AGREES, DIFFERS, INCONCLUSIVE], fill_value=0)


def software_checks(rows: pd.DataFrame) -> int:
    """How many of the arithmetic checks are of the t, df or p in a table of coefficients."""
    coefficient = ["study", "item", "column", "term"]
    in_tables = rows.merge(rows.loc[rows.quantity == "se", coefficient])
    return int(verdicts(in_tables[in_tables.quantity.isin(SOFTWARE_OUTPUT)], "recomputed").sum())
