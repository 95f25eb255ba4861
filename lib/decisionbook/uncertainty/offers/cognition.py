"""Table S20: do the patients' cognitive scores explain their sensitivities?"""

import numpy as np
import pandas as pd

from decisionbook.evidence import Assumption, Comparison, Estimate, simulated
from decisionbook.evidence.published import INTERCEPT, MODEL
from decisionbook.stats import MixedFit
from decisionbook.stats.robust import robust_regression
from decisionbook.uncertainty.calibration import CALIBRATION, SUBSCORES

SENSITIVITIES = ["Reward Sensitivity", "Uncertainty Sensitivity"]
# Points added to every subscore. The shifted variants also use plain residuals.
_VARIANTS = {"ours": 0, "lower": -1, "higher": 1}
_HOW_ASSUMED = {
    INTERCEPT: (
        "Depends on the subscores' means, which are not published. The range moves each of ours "
        "by a point either way."
    ),
    MODEL: (
        "A robust fit has no single definition of these. Ours uses its robust SD, and the range "
        "reaches to its plain residuals."
    ),
}


def sensitivities(fit: MixedFit, cognition: pd.DataFrame) -> pd.DataFrame:
    """The people of `cognition`, with their ``ACE-III`` total and their slopes in Table S8's fit.

    Uncertainty sensitivity is minus the slope on expected error, so larger means more sensitive.
    """
    slopes = fit.slopes("R", "participant"), -fit.slopes("EE", "participant")
    people = cognition.set_index("participant")
    people["ACE-III"] = people[SUBSCORES].sum(axis=1, skipna=False)
    return people.assign(**dict(zip(SENSITIVITIES, slopes, strict=True)))


def measure(people: pd.DataFrame) -> pd.Series:
    """Table S20's numbers for one cohort, by column, variant, term and quantity."""
    values = {
        (column, variant): _regress(people, column, shift)
        for column in SENSITIVITIES
        for variant, shift in _VARIANTS.items()
    }
    return pd.concat(values).sort_index()


def _regress(people: pd.DataFrame, column: str, shift: int) -> pd.Series:
    shifted = people.assign(**{name: people[name] + shift for name in SUBSCORES})
    fit = robust_regression(shifted, column, SUBSCORES, se="robustfit")
    beta, n, p = fit.coefficients.estimate, len(people), len(fit.coefficients)
    fitted = beta[INTERCEPT] + shifted[SUBSCORES] @ beta[SUBSCORES]
    # R² and AIC as for least squares, from a sum of squared errors.
    error = ((people[column] - fitted) ** 2).sum() if shift else fit.sigma**2 * (n - p)
    unexplained = error / (error + n * fitted.var(ddof=0))
    footer = {
        (MODEL, "adj_r2"): 1 - unexplained * (n - 1) / (n - p),
        (MODEL, "aic"): n * (np.log(2 * np.pi * error / n) + 1) + 2 * p,
        (MODEL, "n_obs"): n,
    }
    return pd.Series(fit.coefficients[["estimate", "se"]].stack().to_dict() | footer)


def compare(column: str, replicates: pd.DataFrame) -> Comparison:
    """One column beside the published one. `replicates` has a row of `measure` per cohort."""
    means = replicates[column].mean().unstack(0)

    def over_variants(values: pd.Series) -> Estimate:
        each = means.loc[values.name]
        return Estimate(each["ours"], each.min(), each.max(), len(values))

    assumptions = [
        Assumption(note, {"term": term}, over_variants) for term, note in _HOW_ASSUMED.items()
    ]
    ours = replicates[column]["ours"]
    return simulated(CALIBRATION, "Table S20", ours, column, assumptions=assumptions)
