"""Declare a choice model once; simulate, fit, compare and recover it."""

from decisionbook.fitting.importance import posterior
from decisionbook.fitting.maximum_likelihood import Fit, bic, fit, fit_all
from decisionbook.fitting.model import ChoiceModel, Parameter
from decisionbook.fitting.population import PopulationFit, compare_populations, fit_population
from decisionbook.fitting.predictive import predictive_check
from decisionbook.fitting.recovery import PopulationRecovery, Recovery, recover
from decisionbook.fitting.selection import (
    Selection,
    best_models,
    bic_table,
    compare,
    count_wins,
    random_effects,
)
from decisionbook.fitting.task import Task

__all__ = [
    "ChoiceModel",
    "Fit",
    "Parameter",
    "PopulationFit",
    "PopulationRecovery",
    "Recovery",
    "Selection",
    "Task",
    "best_models",
    "bic",
    "bic_table",
    "compare",
    "compare_populations",
    "count_wins",
    "fit",
    "fit_all",
    "fit_population",
    "posterior",
    "predictive_check",
    "random_effects",
    "recover",
]
