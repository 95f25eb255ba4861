"""Coefficients: one table with its intervals, or all of ours against the published ones."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisionbook.errors import InputError
from decisionbook.evidence import Comparison, headline
from decisionbook.evidence.intervals import face_value
from decisionbook.evidence.verdicts import published_se
from decisionbook.plots.style import BLUE, GREY, OURS, PUBLISHED, PURPLE, RED, WIDTH, mark_simulated
from decisionbook.stats import MixedFit

Z_95 = 1.96
LABEL_LENGTH = 34
_COLOURS = dict(zip(headline.ROLES, [RED, BLUE, GREY, PURPLE], strict=True))
_MARKERS = dict(zip(headline.ROLES, "o^sD", strict=True))
LINEAR_UP_TO = 5


def forest_plot(
    comparison: Comparison | MixedFit, xlabel: str = "Coefficient", ax: Axes | None = None
) -> Axes:
    """Draw a fit's coefficients with their 95% intervals, or a table's beside the published ones.

    In a comparison the published ones, with ±1.96 SE, are above our simulated ones. Ours have two
    ranges. The thin line is ±1.96 SE, like the paper's. The thick bar is the prediction interval,
    from which the verdict comes.
    """
    if isinstance(comparison, MixedFit):
        return _of_fit(comparison, xlabel, ax)
    estimates = comparison.select(quantity="estimate").rows.set_index("term")
    errors = comparison.select(quantity="se").rows.set_index("term").loc[estimates.index]
    labels = [
        f"{term} (differs)" if verdict == "differs" else term
        for term, verdict in estimates.verdict.items()
    ]
    ax = _with_rows(labels, xlabel, ax)
    above, below = (np.arange(len(estimates)) + shift for shift in (-0.17, 0.17))
    handles: list[Any] = [
        ax.errorbar(
            estimates.published.map(face_value),
            above,
            xerr=Z_95 * errors.published.map(face_value),
            fmt="s",
            color=PUBLISHED,
            markersize=4,
            linewidth=1,
        ),
        ax.errorbar(
            estimates.ours, below, xerr=Z_95 * errors.ours, fmt="o", color=OURS, ms=4, linewidth=1
        ),
        ax.hlines(below, estimates.low, estimates.high, color=OURS, alpha=0.35, linewidth=7),
    ]
    figure = ax.get_figure(root=True)
    assert figure is not None
    if not figure.legends:
        names = ["Published ± 1.96 SE", "Ours ± 1.96 SE", "Our 95% prediction interval"]
        figure.legend(handles, names, loc="outside lower center", ncols=2)
        bases = " and ".join(estimates.basis.unique())
        mark_simulated(figure, f"Ours: simulated data, {bases}")
    return ax


def _of_fit(fit: MixedFit, xlabel: str, ax: Axes | None) -> Axes:
    if not fit.converged:
        raise InputError(" ".join(fit.notes.values()))
    table = fit.coefficients
    ax, rows = _with_rows(table.index, xlabel, ax), np.arange(len(table))
    ax.hlines(rows, table.low, table.high, color=OURS)
    ax.plot(table.estimate, rows, "o", color=OURS)
    return ax


def _with_rows(terms: Sequence[str], xlabel: str, ax: Axes | None) -> Axes:
    """Axes with a row for each term, from the top down, and a line at zero."""
    if ax is None:
        ax = plt.subplots(figsize=(WIDTH, 1.6 + 0.42 * len(terms)))[1]
    ax.axvline(0, color=GREY, linewidth=0.8)
    labels = [fill(term, LABEL_LENGTH) for term in terms]
    ax.set_yticks(np.arange(len(terms)), labels, parse_math=False)
    ax.set(xlabel=xlabel, ylim=(len(terms) - 0.5, -0.5))
    return ax


def agreement_plot(rows: pd.DataFrame) -> Figure:
    """Draw ledger rows' coefficients, published against ours, both in published SEs."""
    points = headline.simulated_coefficients(rows)
    theirs = [face_value(row.published) / published_se(row) for row in points.itertuples()]
    points = points.assign(theirs=theirs, ours=theirs + points.gap)
    counts = headline.coefficients(rows).drop(headline.ALL).query("of > 0")
    figure, ax = plt.subplots(figsize=(WIDTH - 0.6, 5))
    both = points[["theirs", "ours"]].to_numpy()
    ends = min(both.min(), 0) * 1.2 - 1, max(both.max(), 0) * 1.2 + 1
    line = np.linspace(*ends, 1000)
    ax.fill_between(line, line - 1, line + 1, color=GREY, alpha=0.18, lw=0, label="Within one SE")
    # The held-out ones go on top.
    for role in reversed(counts.index):
        sns.scatterplot(
            points[points.role == role],
            x="theirs",
            y="ours",
            color=_COLOURS[role],
            marker=_MARKERS[role],
            s=26,
            linewidth=0.4,
            label=f"{role}: {counts.within[role]} of {counts.of[role]}",
            ax=ax,
        )
    ticks = [-50, -20, -10, -5, -2, 0, 2, 5, 10, 20, 50]
    for axis, set_scale in ((ax.xaxis, ax.set_xscale), (ax.yaxis, ax.set_yscale)):
        set_scale("asinh", linear_width=LINEAR_UP_TO)
        axis.set_ticks(ticks, [str(tick).replace("-", "−") for tick in ticks])
    ax.minorticks_off()
    ax.set(xlim=ends, ylim=ends)
    ax.set(xlabel="Published coefficient ÷ its SE", ylabel="Our coefficient ÷ the published SE")
    ax.legend(loc="upper left", reverse=True, handletextpad=0.3, borderaxespad=0)
    mark_simulated(figure, "Ours: simulated data")
    return figure
