"""Fit one model to many people at once, so that each person's estimate draws on the others'."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from decisionbook.display import Displayed, Note, Table
from decisionbook.errors import InputError
from decisionbook.fitting.importance import MEDIAN_AND_ENDS, interval_columns
from decisionbook.fitting.model import ChoiceModel
from decisionbook.fitting.task import count_missed
from decisionbook.stats import model_matrix
from decisionbook.stats.mixed.design import INTERCEPT
from decisionbook.stats.mixed.formula import parse_fixed

# Above this Pareto k, importance sampling cannot stand in for a refit (Vehtari et al., 2017,
# doi:10.1007/s11222-016-9696-4).
_LARGEST_K = 0.7
SD = "(SD)"
FEWEST_DRAWS = 100
# Draws that serve predictive checks and held-out predictions.
_KEPT = 400
# Beyond this score lies the outermost 1% of a prior.
_FAR_SCORE = 2.576


@dataclass(frozen=True, eq=False, repr=False)
class PopulationFit(Displayed):
    """What :func:`fit_population` found.

    An ``estimate`` is a posterior median, and ``low`` and ``high`` bound its 95% interval.

    Attributes
    ----------
    effects
        ``parameter, term, estimate, low, high``: the regression, in normal scores.
    spread
        The SD of people around that regression, for each parameter, in normal scores.
    typical
        Each ``group``'s median person, in the parameters' own units, with the other predictors
        averaged over everybody. A ``predictor`` makes groups if it is categorical or has two
        values. If none does, there is one group, ``all``.
    differences
        Each ``contrast`` of two groups' typical values.
    people
        A row per person, as from :func:`posterior`. Here ``log_evidence`` is the log probability
        of the person's choices, given everybody else's.
    converged
        Whether the chains agreed, with enough effective draws.
    notes
        What is wrong, if anything, in sentences.
    diagnostics
        ``r_hat`` and ``effective_draws`` of each coefficient and SD.
    draws
        Their draws, by chain.
    held_out
        Each person's ``elpd`` (their log evidence), ``complexity`` and ``pareto_k``.
    """

    model: ChoiceModel
    effects: pd.DataFrame
    spread: pd.DataFrame
    typical: pd.DataFrame
    differences: pd.DataFrame
    people: pd.DataFrame
    converged: bool
    notes: tuple[str, ...]
    diagnostics: pd.DataFrame
    draws: pd.DataFrame
    held_out: pd.DataFrame
    _scores: np.ndarray
    _new_scores: np.ndarray
    _choices: dict[Any, bytes]

    def sample_people(self, new: bool = False) -> np.ndarray:
        """Return joint draws of everybody's parameters, by draw, person and parameter.

        If `new`, each person is replaced by a stranger from the population, with their predictors.
        """
        return self.model.at_scores(self._new_scores if new else self._scores)

    def _parts(self) -> list[Note | Table]:
        state = "The chains have converged." if self.converged else "NOT CONVERGED."
        title = f"Model {self.model.name}, {len(self.people)} people."
        groups = pd.concat([self.typical, self.differences.rename(columns={"contrast": "group"})])
        groups = groups.sort_values("parameter", key=_order(self.model.names), kind="stable")
        if groups["predictor"].nunique() == 1:
            groups = groups.drop(columns="predictor")
        effects = pd.concat([self.effects, self.spread.assign(term="SD between people")])
        effects = effects.sort_values("parameter", key=_order(self.model.names), kind="stable")
        return [
            Note(" ".join([title, state, *self.notes])),
            Table(effects, "Effects in normal scores, with 95% intervals."),
            Table(groups, "Typical values in the parameters' own units."),
        ]


def compare_populations(
    fits: Iterable[PopulationFit] | Mapping[Any, PopulationFit],
) -> pd.DataFrame:
    """Rank fits to the same choices by how well they predict people whom they have not seen.

    A model gains nothing here from fitting noise, so its complexity is allowed for. Pass a
    dictionary to name the fits, such as one model with and without a predictor.

    Returns
    -------
    pandas.DataFrame
        A row per fit, best first. ``elpd`` is the sum of the people's log evidence. ``behind`` is
        the gap to the best, and ``se`` its standard error over people: a gap under two of those
        is not a clear one. ``complexity`` is the effective number of population values.
        ``unreliable`` counts people so influential that their term is a poor approximation.
    """
    if not isinstance(fits, Mapping):
        listed = list(fits)
        fits = {each.model.name: each for each in listed}
        if len(fits) < len(listed):
            raise InputError("Two fits are of one model. Pass a dictionary that names each.")
    if not fits:
        raise InputError("There is no fit to compare.")
    if any(each._choices != next(iter(fits.values()))._choices for each in fits.values()):
        raise InputError("Every model must be fitted to the same trials of every subject.")
    elpd = pd.DataFrame({name: each.held_out["elpd"] for name, each in fits.items()})
    gaps = elpd.rsub(elpd[elpd.sum().idxmax()], axis=0)
    table = pd.DataFrame(
        {
            "elpd": elpd.sum(),
            "behind": gaps.sum(),
            "se": gaps.std() * np.sqrt(len(gaps)),
            "complexity": [each.held_out["complexity"].sum() for each in fits.values()],
            "unreliable": [
                (each.held_out["pareto_k"] > _LARGEST_K).sum() for each in fits.values()
            ],
            "converged": [each.converged for each in fits.values()],
        }
    )
    return table.rename_axis("model").sort_values("behind", kind="stable")


def _order(names: list[str]) -> Any:
    return lambda column: column.map(names.index)


def fit_population(
    model: ChoiceModel,
    trials: pd.DataFrame,
    predictors: str | None = None,
    by: str = "subject",
    reference: Mapping[str, Any] | None = None,
    effective_draws: int = 1000,
    max_draws: int = 20_000,
    seed: int = 0,
) -> PopulationFit:
    """Fit a hierarchical version of any declared model, by Markov chain Monte Carlo.

    A parameter's *normal score* is Φ⁻¹ of the share of its prior that lies below it. Each person's
    score is a regression on their predictors, plus a normal deviation. With the predictors
    z-scored, every coefficient has a standard normal prior, and each deviation's SD a half-normal.

    Parameters
    ----------
    predictors
        Such as ``"group + anxiety"``, written as the fixed effects of ``fit_mixed``. They are
        columns of `trials` that do not change within a person.
    by
        The column that identifies people.
    reference
        A categorical predictor's reference level, such as ``{"group": "control"}``.
    effective_draws
        Four chains run until they agree and are worth this many independent draws of every
        population value, and a quarter as many of every person's.
    max_draws
        After this many draws they stop anyway, with a warning that the fit has not converged.
    """
    # These load ArviZ, which nothing else needs.
    from decisionbook.fitting.population_likelihood import Likelihood
    from decisionbook.fitting.population_sampler import CHAINS, Chains, diagnostics, sample

    if not model.parameters:
        raise InputError(f"Model {model.name} has no parameters, so it has no population.")
    if min(effective_draws, max_draws) < FEWEST_DRAWS:
        raise InputError(f"effective_draws and max_draws must be at least {FEWEST_DRAWS}.")
    people = model.task.encode_people(trials, by)
    if len(people) < 2:
        raise InputError("A population needs at least two people. For one, use posterior().")
    known = Predictors.of(trials, by, predictors, reference or {})
    if len(people) <= known.matrix.shape[1]:
        raise InputError(f"{len(people)} people are too few for the terms of {predictors}.")
    x, rng = known.matrix.to_numpy() @ known.standardiser, np.random.default_rng(seed)

    likelihood = Likelihood(model, people)
    chains = Chains(likelihood.of_many, x, likelihood.starts(by, rng), rng)
    draws, peoples_worth, trouble = sample(chains, effective_draws, max_draws // CHAINS)

    # From here on, the first axis runs over the draws of one chain after another.
    population = np.concatenate(draws.population.transpose(2, 0, 1, 3))
    scores = np.concatenate(draws.scores.transpose(2, 0, 3, 1))
    coefficients, sds = population[..., :-1] @ known.standardiser.T, population[..., -1]
    kept = np.linspace(0, len(scores) - 1, min(_KEPT, len(scores))).astype(int)
    means = x @ population[kept, :, :-1].mT
    held_out = likelihood.held_out(scores, means, sds[kept], draws.costs.max(), rng)

    table = _people(model, scores).set_axis(held_out.index)
    table["log_evidence"] = held_out["elpd"]
    table["effective_draws"] = peoples_worth
    table["n_dropped"] = [count_missed(own) for own in people.values()]
    terms = pd.MultiIndex.from_product(
        [model.names, [*known.matrix, SD]], names=["parameter", "term"]
    )
    rows = pd.MultiIndex.from_tuples(np.ndindex(CHAINS, len(draws.costs)), names=["chain", "draw"])
    all_draws = pd.DataFrame(np.dstack([coefficients, sds]).reshape(len(rows), -1), rows, terms)
    summary = _summarise(all_draws)
    typical, differences = _groups(model, known, coefficients)
    if trouble:
        warnings.warn(f"Model {model.name} has not converged. {trouble}", stacklevel=2)
    return PopulationFit(
        model=model,
        effects=summary[summary["term"] != SD].reset_index(drop=True),
        spread=summary[summary["term"] == SD].drop(columns="term").reset_index(drop=True),
        typical=typical,
        differences=differences,
        people=table,
        converged=not trouble,
        notes=(*filter(None, [trouble]), *_strained_priors(model, population[..., 0])),
        diagnostics=diagnostics(draws.population).set_axis(terms).reset_index(),
        draws=all_draws,
        held_out=held_out,
        _scores=scores[kept],
        _new_scores=means + sds[kept, None] * rng.standard_normal(means.shape),
        _choices={subject: own[model.task.choice].tobytes() for subject, own in people.items()},
    )


def _summarise(draws: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each column of draws, with its labels, its median and its 95% interval."""
    ends = np.quantile(draws.to_numpy(float), MEDIAN_AND_ENDS, axis=0)
    return pd.DataFrame(ends.T, draws.columns, ["estimate", "low", "high"]).reset_index()


def _people(model: ChoiceModel, scores: np.ndarray) -> pd.DataFrame:
    values = model.at_scores(np.quantile(scores, MEDIAN_AND_ENDS, axis=0))
    rows = values.transpose(1, 2, 0).reshape(scores.shape[1], -1)
    return pd.DataFrame(rows, columns=interval_columns(model))


def _groups(
    model: ChoiceModel, known: "Predictors", coefficients: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Summarise each group's median person, and the gaps between groups, in the model's units."""
    values = {group: model.at_scores(coefficients @ row) for group, row in known.groups.items()}
    gaps = {
        (first[0], f"{second[1]} - {first[1]}"): values[second] - values[first]
        for first, second in combinations(values, 2)
        if first[0] == second[0]
    }

    def table(draws: dict, label: str) -> pd.DataFrame:
        rows = [
            (name, *key, *np.quantile(each[:, number], MEDIAN_AND_ENDS))
            for number, name in enumerate(model.names)
            for key, each in draws.items()
        ]
        columns = ["parameter", "predictor", label, "estimate", "low", "high"]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[-3:], float))

    return table(values, "group"), table(gaps, "contrast")


def _strained_priors(model: ChoiceModel, mean_scores: np.ndarray) -> list[str]:
    return [
        f"The typical {name} is in the outermost 1% of its prior, which holds the estimates back. "
        "Widen its prior or its bounds."
        for name, score in zip(model.names, np.median(mean_scores, axis=0), strict=True)
        if abs(score) > _FAR_SCORE
    ]


@dataclass(frozen=True)
class Predictors:
    """People's predictors.

    Attributes
    ----------
    matrix
        A row per person and a column per term.
    groups
        By predictor and group: the mean row of `matrix`, had everybody been in that group.
    """

    matrix: pd.DataFrame
    groups: dict[tuple[str, Any], np.ndarray]

    @classmethod
    def of(
        cls, trials: pd.DataFrame, by: str, formula: str | None, reference: Mapping[str, Any]
    ) -> "Predictors":
        """Read the columns that `formula` names. People come in order of first appearance."""
        if not formula or formula.strip() == "1":
            matrix = pd.DataFrame({INTERCEPT: np.ones(trials[by].nunique())})
            return cls(matrix, {("", "all"): np.ones(1)})

        parsed = parse_fixed(formula)
        people = _one_row_each(trials, by, parsed.columns)
        matrix = model_matrix(people, formula, reference)
        if matrix.columns[0] != INTERCEPT:
            raise InputError("The predictors must keep their intercept.")

        groups = {}
        for name in parsed.columns:
            is_label = name in parsed.labels or name in reference
            levels = people[name].drop_duplicates().sort_values().tolist()
            if is_numeric_dtype(people[name]) and not is_label and len(levels) > 2:
                continue
            for level in sorted(levels, key=lambda level: level != reference.get(name)):
                moved = people.assign(**{name: level}).astype({name: people[name].dtype})
                both = pd.concat([people, moved], ignore_index=True)
                real, imagined = np.split(model_matrix(both, formula, reference).to_numpy(), 2)
                # The extra rows shift terms such as scale(age), so map back to the real columns.
                groups[name, level] = imagined.mean(0) @ np.linalg.lstsq(real, matrix)[0]
        return cls(matrix, groups or {("", "all"): matrix.mean().to_numpy()})

    @property
    def standardiser(self) -> np.ndarray:
        """The matrix A for which ``matrix @ A`` has z-scores in every column but the first."""
        means, sds = (each.to_numpy()[1:] for each in (self.matrix.mean(), self.matrix.std(ddof=0)))
        result = np.diag(np.append(1, 1 / sds))
        result[0, 1:] = -means / sds
        return result


def _one_row_each(trials: pd.DataFrame, by: str, names: list[str]) -> pd.DataFrame:
    if missing := [name for name in names if name not in trials]:
        raise InputError(f"The trials have no column named {', '.join(missing)}.")
    people = trials[names].groupby(trials[by].to_numpy(), sort=False)
    for name, values in people.nunique().items():
        if (values == 0).any():
            raise InputError(f"{name} is empty for {by} {values.idxmin()}.")
        if (values > 1).any():
            raise InputError(
                f"{name} changes within {by} {values.idxmax()}, so it cannot describe people. "
                "What changes between trials belongs in the model's rule."
            )
    return people.first()
