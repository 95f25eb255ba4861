"""CPU time to read a million rows, as a multiple of ``pandas.read_csv``'s on the same file."""

import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from decisionbook.reading import read_table

ROWS, PEOPLE, REPEATS = 1_000_000, 2_000, 3
USED = ["subject", "condition", "rt"]


def trials() -> pd.DataFrame:
    """Simulated trials, with nine columns."""
    rng = np.random.default_rng(0)
    person, trial = np.divmod(np.arange(ROWS), ROWS // PEOPLE)
    return pd.DataFrame(
        {
            "subject": pd.Series(person).map("P{:04}".format),
            "group": np.where(person % 2, "patient", "control"),
            "trial": trial + 1,
            "condition": rng.choice(["easy", "medium", "hard"], ROWS),
            "reward": rng.normal(size=ROWS).round(2),
            "rating": rng.normal(50, 15, ROWS).round(1),
            "choice": rng.integers(2, size=ROWS),
            "looks": rng.poisson(8, ROWS),
            "rt": rng.lognormal(0, 0.4, ROWS),
        }
    )


def seconds(action: Callable[[], object]) -> float:
    """The quickest of a few runs."""
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def compare(name: str, files: list[Path], columns: list[str], layout: dict[str, Any]) -> None:
    options = {key: value for key, value in layout.items() if key != "quoting"}
    theirs = seconds(lambda: pd.concat([pd.read_csv(file, **options) for file in files]))
    ours = seconds(lambda: read_table(files, columns, text=["subject"]))
    print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f}× |", flush=True)


def main() -> None:
    precise = trials()
    usual = precise.round({"rt": 3})
    cases: dict[str, tuple[pd.DataFrame, list[str], dict[str, Any]]] = {
        "3 of 9 columns": (usual, USED, {}),
        "All 9 columns": (usual, list(usual), {}),
        "All of 3 columns": (usual[USED], USED, {}),
        "3 of 9, every time different": (precise, USED, {}),
        "3 of 9, with decimal commas": (usual, USED, {"sep": ";", "decimal": ","}),
        "3 of 9, every word in quotes": (usual, USED, {"quoting": csv.QUOTE_NONNUMERIC}),
    }
    print("| Columns read | pandas, s | Ours, s | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "simulated.csv")
        for name, (table, columns, layout) in cases.items():
            table.to_csv(file, index=False, **layout)
            compare(name, [file], columns, layout)
        files = [Path(scratch, f"{who}.csv") for who in usual.subject.unique()]
        for file, (_, rows) in zip(files, usual.groupby("subject"), strict=True):
            rows.to_csv(file, index=False)
        compare(f"3 of 9, in {PEOPLE:,} files", files, USED, {})


if __name__ == "__main__":
    main()
