"""Model and parameter recovery: simulate each model, fit them all, see what comes back."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from decisionbook.errors import InputError
from decisionbook.fitting.maximum_likelihood import best_and_tied, bic, comparable, optimum
from decisionbook.fitting.model import ChoiceModel
from decisionbook.fitting.selection import Families, family_labels
from decisionbook.parallel import parallel_map

MOST_RUNS = 10_000
# Data sets per job: on a cluster, every job carries the models with it.
_BATCH = 20


@dataclass(frozen=True)
class Recovery:
    """What a recovery study found.

    Attributes
    ----------
    outcomes
        A row per simulated data set: ``simulated`` and ``winner`` (models' names), ``run``, the
        ``design`` it used, and the share of its free trials that went to its ``commonest_choice``.
        ``winners`` names every best model. Where there are several, ``winner`` is drawn from them
        by lot, and the matrices and scores give each an equal part of the win.
    parameters
        A row per data set and parameter: its ``true`` value and the ``fitted`` one, under the
        model that was simulated.
    """

    outcomes: pd.DataFrame
    parameters: pd.DataFrame

    def confusion(self, families: Families | None = None) -> pd.DataFrame:
        """Return P(winner | simulated). A row is a simulated model or family, and sums to 1."""
        counts = self._counts(families)
        return counts.div(counts.sum(axis=1), axis=0)

    def inversion(self, families: Families | None = None) -> pd.DataFrame:
        """Return P(simulated | winner), if every model is equally common. Columns sum to 1.

        The column of a model that never wins is NaN.
        """
        counts = self._counts(families)
        return counts / counts.sum(axis=0)

    def scores(self) -> pd.DataFrame:
        """Return each model's sensitivity, specificity, accuracy and precision."""
        confusion = self.confusion()
        hits = pd.Series(np.diag(confusion), confusion.index)
        false_alarms = confusion.sum(axis=0) - hits
        others = len(confusion) - 1
        return pd.DataFrame(
            {
                "sensitivity": hits,
                "specificity": 1 - false_alarms / others,
                "accuracy": (hits + others - false_alarms) / len(confusion),
                "precision": hits / (hits + false_alarms),
            }
        ).rename_axis("model")

    def correlations(self) -> pd.DataFrame:
        """Return the rank correlation of true with fitted values, by model and parameter."""
        # Rounded so that estimates on a bound tie, whatever their last digits.
        pairs = self.parameters.round({"fitted": 6}).groupby(["simulated", "parameter"], sort=False)
        # Built row by row, as pandas 2's unstack(sort=False) puts values in the wrong columns.
        rho: dict[Hashable, dict[str, float]] = defaultdict(dict)
        for (model, name), rows in pairs:
            rho[model][name] = rows[["true", "fitted"]].corr("spearman").iloc[0, 1]
        return pd.DataFrame(list(rho.values()), pd.Index(list(rho), name="model"))

    def _counts(self, families: Families | None) -> pd.DataFrame:
        best = self.outcomes.get("winners", self.outcomes["winner"].map(lambda name: (name,)))
        sharing = best.map(len).to_numpy()
        simulated, winners = self.outcomes["simulated"].repeat(sharing), best.explode()
        if families is not None:
            simulated = family_labels(simulated, families)
            winners = family_labels(winners, families)
        truth, names = pd.factorize(simulated)
        counts = np.zeros((len(names), len(names)))
        cells = truth, pd.Index(names).get_indexer(winners)
        np.add.at(counts, cells, 1 / sharing.repeat(sharing))
        return pd.DataFrame(counts, names, names).rename_axis(index="simulated", columns="winner")


def recover(
    models: Iterable[ChoiceModel],
    designs: pd.DataFrame | Sequence[pd.DataFrame],
    runs: int = 100,
    seed: int = 0,
) -> Recovery:
    """Simulate `runs` data sets from each model, fit every model to each, and let BIC choose.

    Each data set takes its parameters from the priors and one of `designs` at random. The result
    depends on the seed, and not on the number of cores.
    """
    models = comparable(models)
    designs = [designs] if isinstance(designs, pd.DataFrame) else designs
    if not 1 <= runs <= MOST_RUNS:
        raise InputError(f"The number of runs must be from 1 to {MOST_RUNS:,}, not {runs}.")
    if not designs:
        raise InputError("Recovery needs at least one design.")
    task = models[0].task
    blanks = [task.encode(design, played=False) for design in designs]
    streams = np.random.default_rng(seed).spawn(len(models))
    truths = [
        model.quantiles(stream.random((runs, len(model.parameters))))
        for model, stream in zip(models, streams, strict=True)
    ]

    def one_data_set(number: int, run: int) -> tuple[tuple, list[tuple]]:
        model, truth = models[number], truths[number][run]
        rng = np.random.default_rng([seed, number, run, 1])
        design = int(rng.integers(len(blanks)))
        records = model.play(truth, blanks[design], rng)
        optima = [optimum(candidate, records, seed, quick=True) for candidate in models]
        bics = np.array([bic(nll, len(point), len(records)) for point, nll, _ in optima])
        choices = records[task.choice][task.is_free(records)]
        commonest = np.bincount(choices).max() / len(choices)
        estimates = zip(model.names, truth, optima[number][0], strict=True)
        winners = tuple(models[at].name for at in np.flatnonzero(best_and_tied(models, bics)[0]))
        return (
            (model.name, run, design, commonest, winners[rng.integers(len(winners))], winners),
            [(model.name, run, *estimate) for estimate in estimates],
        )

    jobs = list(np.ndindex(len(models), runs))
    batches = [jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH)]
    done = parallel_map(
        lambda batch: [one_data_set(*job) for job in batch],
        batches,
        progress="Recovering",
        threads=True,
    )
    results = [result for batch in done for result in batch]
    return Recovery(
        pd.DataFrame(
            [outcome for outcome, _ in results],
            columns=["simulated", "run", "design", "commonest_choice", "winner", "winners"],
        ),
        pd.DataFrame(
            [row for _, rows in results for row in rows],
            columns=["simulated", "run", "parameter", "true", "fitted"],
        ),
    )
