"""The size of a difference between two groups, from a printed t."""

import math


def cohens_d(t: float, n_first: float, n_second: float) -> float:
    """The standardised difference that Student's t implies."""
    return t * math.sqrt(1 / n_first + 1 / n_second)


def hedges_g(t: float, n_first: float, n_second: float) -> float:
    """Cohen's d with the usual correction for small samples, 1 − 3 / (4 df − 1)."""
    return cohens_d(t, n_first, n_second) * (1 - 3 / (4 * (n_first + n_second - 2) - 1))
