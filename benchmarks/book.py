"""Time a cold build of the book, each chapter in it, and a rebuild after a prose edit.

It works on a copy of the checkout, in which nothing is compiled or cached yet. With --dask it then
builds another copy on two local workers, and times fit_all both ways.
"""

import os
import re
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from distributed import LocalCluster

from decisionbook.fitting import ChoiceModel, Parameter, Task, fit_all
from decisionbook.parallel import on_cluster
from decisionbook.paths import ROOT


def build(root: Path) -> tuple[float, float, str]:
    """Seconds, the peak gigabytes of all processes together, and the build's log."""
    code = "from decisionbook.site import build; build()"
    environment = {**os.environ, "PYTHONPATH": str(root / "lib")}
    start, peak, log = time.perf_counter(), 0, root.with_suffix(".log")
    with log.open("w") as file:
        process = psutil.Popen([sys.executable, "-c", code], cwd=root, env=environment, stderr=file)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in process.children(recursive=True)))
            time.sleep(0.5)
    if process.returncode:
        raise SystemExit(log.read_text())
    return time.perf_counter() - start, peak / 2**30, log.read_text()


def copy_of_book(folder: Path) -> Path:
    ignored = shutil.ignore_patterns(".*", "_build", "__pycache__", "notebooks")
    return shutil.copytree(ROOT, folder, ignore=ignored)


def seconds_to_fit_everybody(scale: float) -> float:
    """300 people, on a rule that nobody has compiled if the `scale` is new."""

    def choose(p: Any, memory: np.ndarray, trial: Any) -> tuple[float, float]:
        return 1.0, np.exp(scale * p.tau * (trial.gain - p.aversion * trial.loss))

    parameters = [Parameter("aversion", 0, 5), Parameter("tau", 0, 3)]
    model = ChoiceModel("gambles", Task(2, {"gain": float, "loss": float}), parameters, choose)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(1, 10, (300 * 256, 2)), columns=["gain", "loss"])
    rows["subject"] = rows.index // 256
    rows["choice"] = 1 * (rng.logistic(rows.gain - 1.5 * rows.loss) > 0)
    start = time.perf_counter()
    fit_all([model], rows)
    return time.perf_counter() - start


def on_two_workers(local: Path, local_seconds: float) -> None:
    root, alone = copy_of_book(local.with_name("on_cluster")), seconds_to_fit_everybody(1.0)
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        on_cluster(cluster.scheduler_address),
    ):
        print(f"fit_all: {seconds_to_fit_everybody(1.001) / alone:.2f} times its {alone:.1f} s.")
        ratio = build(root)[0] / local_seconds
        workers = cluster.get_client().run(lambda: psutil.Process().memory_info().rss / 2**30)
    ledgers = [(each / "_build/html/ledger.csv").read_text("utf-8") for each in (local, root)]
    print(f"Build: {ratio:.2f} times as long. Same ledger: {ledgers[0] == ledgers[1]}.")
    print(f"The larger worker ends at {max(workers.values()):.1f} GB.\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = copy_of_book(Path(scratch, "book"))
        cold, memory, log = build(root)
        page = root / "chapters/uncertainty/patients.md"
        page.write_text(page.read_text("utf-8") + "\nOne more sentence.\n", "utf-8")
        print(f"Cold: {cold:.0f} s, {memory:.1f} GB. After a prose edit: {build(root)[0]:.0f} s.\n")
        if "--dask" in sys.argv:
            on_two_workers(root, cold)
    print("| Chapter | Seconds |\n|---|--:|")
    times = re.findall(r"Ran (\S+) in (\d+) s", log)
    for name, seconds in sorted(times, key=lambda each: -int(each[1])):
        print(f"| [](/{name}.md) | {seconds} |")


if __name__ == "__main__":
    main()
