"""``python tools/headline.py ledger.csv`` prints its counts, and the coefficients that miss."""

import sys

import pandas as pd

from decisionbook.evidence import ledger
from decisionbook.evidence.headline import coefficients, simulated_coefficients, verdicts
from decisionbook.evidence.verdicts import within_one_se


def report(rows: pd.DataFrame) -> str:
    """The counts, and each coefficient that is more than one SE away."""
    bases = ["recomputed", "rerun", "predicted", "held out", "calibrated"]
    judged = pd.DataFrame({basis: verdicts(rows, basis) for basis in bases}).T
    chosen = simulated_coefficients(rows)
    misses = chosen[~within_one_se(chosen)].sort_values("gap", key=abs, ascending=False)
    columns = ["item", "column", "term", "published", "ours", "gap", "role"]
    tables = {
        "Coefficients within one published SE": coefficients(rows).to_string(),
        "Verdicts": judged.rename_axis(columns=None).to_string(),
        "Misses": misses[columns].round(2).to_string(index=False) if len(misses) else "None.",
    }
    return "\n\n".join(f"{title}\n{table}" for title, table in tables.items())


if __name__ == "__main__":
    print(report(ledger.read_csv(sys.argv[1])))
