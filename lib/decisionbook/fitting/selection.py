"""Compare models across people, from the table that :func:`fit_all` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from decisionbook.errors import InputError

Families: TypeAlias = Mapping[Any, Any] | pd.Series


def bic_table(fits: pd.DataFrame) -> pd.DataFrame:
    """Arrange BICs with a row per person and a column per model."""
    if fits.duplicated(["subject", "model"]).any():
        raise InputError("A model appears twice for one subject.")
    table = fits.pivot(index="subject", columns="model", values="bic")
    sizes = fits.groupby("subject", observed=True)["n"].nunique()
    if table.isna().any(axis=None) or (sizes > 1).any():
        raise InputError("Every model must be fitted to the same trials of every subject.")
    return table.loc[fits["subject"].unique(), fits["model"].unique()]


def compare(fits: pd.DataFrame) -> pd.DataFrame:
    """Rank models by ``delta_bic``, the sum over people of how far each is above their best BIC.

    ``wins`` and ``ties`` are those of :func:`count_wins`.
    """
    table = bic_table(fits)
    excess = table.sub(table.min(axis=1), axis=0).sum().to_frame("delta_bic")
    return excess.join(count_wins(fits)).sort_values("delta_bic", kind="stable")


def count_wins(fits: pd.DataFrame, families: Families | None = None) -> pd.DataFrame:
    """Count the people whom each model, or each of the `families` of models, fits best.

    Returns
    -------
    pandas.DataFrame
        ``wins``: the people for whom it alone is best. ``ties``: those for whom it fits as well
        as any other, and does not win.
    """
    if not fits.groupby("subject", observed=True)["best"].any().all():
        raise InputError("Compare the whole table that one call of fit_all returns.")
    label = fits["model"] if families is None else family_labels(fits["model"], families)
    marks = pd.DataFrame({"best": fits["best"], "tied": fits.get("tied", fits["best"])})
    marks = marks.groupby([fits["subject"], label], sort=False, observed=True).any()
    wins = marks["best"] & (marks["best"].groupby(level=0, observed=True).transform("sum") == 1)
    counts = pd.DataFrame({"wins": wins, "ties": marks.any(axis=1) & ~wins})
    return counts.groupby(level=1, sort=False).sum()


def best_models(fits: pd.DataFrame) -> pd.DataFrame:
    """List each person's best fits, from the table that :func:`fit_all` returns.

    Returns
    -------
    pandas.DataFrame
        The rows that are ``best``, so several for somebody with a tie. ``tied_with`` names the
        other models that fit as well, and ``lead`` is the gap in BIC to the nearest other.
    """
    people = dict(list(fits.groupby("subject", observed=True)))
    rows = fits[fits["best"]]
    pairs = zip(map(people.__getitem__, rows["subject"]), rows["model"], strict=True)
    rivals = [own[own["model"] != model] for own, model in pairs]
    nearest = [others["bic"].min() for others in rivals]
    return rows.assign(
        tied_with=[tuple(others["model"][others["tied"]]) for others in rivals],
        lead=(nearest - rows["bic"]).mask(rows["tied"], 0.0),
    )


@dataclass(frozen=True)
class Selection:
    """The result of random-effects model selection.

    Attributes
    ----------
    table
        For each model or family: ``frequency``, its expected share of the population;
        ``exceedance``, the probability that it is the most common; and ``protected_exceedance``,
        which also allows that all are equally common.
    omnibus_risk
        The probability that all are equally common.
    """

    table: pd.DataFrame
    omnibus_risk: float


def random_effects(
    log_evidence: pd.DataFrame,
    families: Families | None = None,
    draws: int = 20_000,
    seed: int = 0,
) -> Selection:
    """Estimate how common each model is, when people may differ in the model they use.

    The prior on the models' frequencies is flat. The posterior is sampled one person at a time
    (sequential Monte Carlo), which also gives the evidence that the omnibus risk needs. The model
    is that of Rigoux et al. (2014), doi:10.1016/j.neuroimage.2013.08.065.

    Parameters
    ----------
    log_evidence
        A row per person and a column per model, such as ``-bic_table(fits) / 2``.
    families
        Each model's family, to compare families instead. A family's evidence is the mean of its
        members', so size gives it no advantage.
    """
    if log_evidence.empty or not np.isfinite(log_evidence.to_numpy(float)).all():
        raise InputError("Every model needs a finite log evidence for every subject.")
    if (log_evidence >= 0).all(axis=None) and (log_evidence > 0).any(axis=None):
        raise InputError(
            "These look like BICs or costs, for which lower is better: the log evidence of choices "
            "is never above 0. Pass -bic / 2. If higher is better, subtract each row's maximum."
        )
    if families is not None:
        members = log_evidence.T.groupby(family_labels(log_evidence.columns, families), sort=False)
        log_evidence = pd.DataFrame(
            {name: logsumexp(rows.to_numpy(), axis=0) - np.log(len(rows)) for name, rows in members}
        )
    values = log_evidence.to_numpy(float)
    evidence = np.exp(values - values.max(axis=1, keepdims=True))
    size = evidence.shape[1]
    rng = np.random.default_rng(seed)

    # A draw assigns a model to each person so far, and keeps only the counts c, starting from 1.
    # The next person uses model m with probability c_m / Σc (Pólya's urn), so (draw, m) has the
    # weight c_m / Σc × evidence_m. Summed over m and averaged over draws, that is p(this person |
    # those before); were all models equally common it would be the mean evidence. The draws are
    # then renewed by stratified resampling, as in Fearnhead (2004),
    # doi:10.1023/B:STCO.0000009418.04621.cd.
    counts = np.ones((draws, size))
    log_odds_of_difference = 0.0
    for seen, person in enumerate(evidence):
        joint = counts * person / (size + seen)
        log_odds_of_difference += np.log(joint.sum() / draws / person.mean())
        cumulative = joint.cumsum()
        marks = (np.arange(draws) + rng.random(draws)) / draws * cumulative[-1]
        parent, model = np.divmod(np.searchsorted(cumulative, marks), size)
        counts = counts[parent]
        counts[np.arange(draws), model] += 1

    # Given the counts, the frequencies are Dirichlet(c): gamma variables over their sum.
    exceedance = np.bincount(rng.gamma(counts).argmax(axis=1), minlength=size) / draws
    risk = float(expit(-log_odds_of_difference))
    table = pd.DataFrame(
        {
            "frequency": counts.mean(axis=0) / (size + len(evidence)),
            "exceedance": exceedance,
            "protected_exceedance": exceedance * (1 - risk) + risk / size,
        },
        index=log_evidence.columns,
    )
    return Selection(table, risk)


def family_labels(models: pd.Index, families: Families) -> np.ndarray:
    """Look up each model's family."""
    if missing := [str(model) for model in models if model not in families]:
        raise InputError(f"No family is given for model {', '.join(missing)}.")
    return np.array([families[model] for model in models], dtype=object)
