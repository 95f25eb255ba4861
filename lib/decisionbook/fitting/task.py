"""What a task's trials look like, and how the task answers a choice."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from decisionbook.errors import InputError

# Encoded trials have this extra column: 0 on an answered trial, and from 1 up on the stand-ins for
# a missed one. Those have each choice twice, with the trial's other empty cells low and then high.
STAND_IN = "stand_in_"
STAND_INS_PER_OPTION = 2


def _no_response(trial: Any, luck: float) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Task:
    """A task in which somebody picks one of several options on each trial.

    Parameters
    ----------
    options
        How many options there are. Choices are coded 0, 1, ...
    design
        The columns that are set before the choice, each with its type, ``int`` or ``float``.
    outcomes
        The columns that follow from the choice, likewise.
    respond
        ``respond(trial, luck)`` sets a simulated trial's outcomes. ``luck`` is a random number
        from 0 to 1.
    choice
        The name of the column of choices. A trial on which it is empty was missed: fits count it
        and do not score it. It changes memory only as it would whatever the choice and its outcome,
        so a block's reset still happens.
    forced
        A design column that is not 0 on trials with no free choice. Those are learnt from but not
        scored. In a simulation, ``respond`` sets their choice.
    ranges
        The lowest and highest values that a column may hold.
    """

    options: int
    design: Mapping[str, type] = field(default_factory=dict)
    outcomes: Mapping[str, type] = field(default_factory=dict)
    respond: Callable[..., None] = _no_response
    choice: str = "choice"
    forced: str | None = None
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def encode(self, trials: pd.DataFrame, played: bool = True) -> np.ndarray:
        """Check the trials and pack them for compiled code.

        If not `played`, read only the design, of every trial.
        """
        types = {**self.design, self.choice: int, **self.outcomes}
        wanted = types if played else self.design
        if missing := [name for name in wanted if name not in trials]:
            raise InputError(f"The trials have no column named {', '.join(missing)}.")
        missed = self.is_missed(trials) if played else np.zeros(len(trials), bool)
        ranges = {**self.ranges, self.choice: (0, self.options - 1)}
        copies = np.where(missed, STAND_INS_PER_OPTION * self.options, 1)
        records = np.zeros(copies.sum(), dtype=[*types.items(), (STAND_IN, int)])
        stand_ins = np.repeat(missed, copies)
        number = np.arange(stand_ins.sum()) % (STAND_INS_PER_OPTION * self.options)
        records[STAND_IN][stand_ins] = number + 1
        for name in wanted:
            values = pd.to_numeric(trials[name], errors="coerce").to_numpy(float, na_value=np.nan)
            usable, kind = abs(values) < 2**53, "a number"
            if types[name] is int:
                usable, kind = usable & (values == values.round()), "a whole number"
            if name in ranges:
                low, high = ranges[name]
                usable &= (low <= values) & (values <= high)
                kind += f" from {low} to {high}"
            if not (usable | missed).all():
                row = (usable | missed).argmin()
                found = "nothing" if pd.isna(trials[name].iloc[row]) else trials[name].iloc[row]
                raise InputError(f"{name} must be {kind}, but row {trials.index[row]} has {found}.")
            known = usable & ~missed if name in self.outcomes else usable
            ends = np.sort(values[known])[[0, -1]] if known.any() else np.zeros(2)
            guesses = ends[records[STAND_IN] % 2]
            records[name] = np.where(np.repeat(known, copies), np.repeat(values, copies), guesses)
        records[self.choice][stand_ins] = number // STAND_INS_PER_OPTION
        if not self.is_free(records).any():
            raise InputError("There is no trial with a free choice.")
        return records

    def encode_people(self, trials: pd.DataFrame, by: str) -> dict[Any, np.ndarray]:
        """Encode each person's trials, in order of first appearance."""
        if by not in trials:
            raise InputError(f"The trials have no column named {by}.")
        if trials.empty:
            raise InputError("There are no trials.")
        if trials[by].isna().any():
            raise InputError(f"{by} is empty in row {trials[by].isna().idxmax()}.")
        people = {}
        for subject, own in trials.groupby(by, sort=False, observed=True):
            try:
                people[subject] = self.encode(own)
            except InputError as error:
                raise InputError(f"{by} {subject}: {error}") from None
        return people

    def is_missed(self, trials: pd.DataFrame) -> np.ndarray:
        """Mark the trials that have no choice."""
        return trials[self.choice].isna().to_numpy()

    def is_free(self, records: np.ndarray) -> np.ndarray:
        """Mark the trials whose choice counts."""
        answered = is_answered(records)
        return answered & (records[self.forced] == 0) if self.forced else answered


def is_answered(records: np.ndarray) -> np.ndarray:
    """Mark the encoded trials that are not stand-ins for a missed one."""
    return records[STAND_IN] == 0


def count_missed(records: np.ndarray) -> int:
    """Count the missed trials among encoded ones."""
    return int((records[STAND_IN] == 1).sum())


def joined(people: Collection[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return people's encoded trials end to end, and where each person's start and end."""
    edges = np.cumsum([0, *map(len, people)])
    return np.concatenate(list(people)), np.column_stack([edges[:-1], edges[1:]])
