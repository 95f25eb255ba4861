"""The simulated people behind Models 1 to 8 and A to I."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import expit, ndtr
from scipy.stats import zscore
from statsmodels.discrete.discrete_model import Logit

from decisionbook.approach_avoid.protocol import generate_protocols
from decisionbook.approach_avoid.replay.calibration import (
    CALIBRATION,
    ROLES,
    choice_terms,
    intercept_sd,
    mean_replay,
    replay_sd,
    replay_terms,
)
from decisionbook.approach_avoid.replay.rows import LAGS, TRAITS, is_analysed, offer_parts
from decisionbook.errors import InputError
from decisionbook.evidence import matched_scores, random_stream

_OFFER = ["Practice", "Block", "Trial", "Forced", "ExpTrial", "P", "nV_1", "nV_2", "EV"]
# A person's scores: two traits, readiness to approach, and replay's baseline overall and by lag.
_TRAITS, _READINESS, _LEVEL, _PROFILE = slice(0, 2), 2, 3, slice(4, 4 + len(LAGS))
_MATCHING_STEPS = 12


@dataclass(frozen=True)
class Cohort:
    """24 simulated people, built from Models 1, 3 and 8. The same arguments give the same data.

    The arguments after `replicate` are for asking "what if".

    Attributes
    ----------
    replicate
        Which cohort to draw.
    replay_effect
        A multiple of Model 8's replay terms: 0 leaves replay with no bearing on choice. Above 1,
        fits return the three-way terms a little smaller than asked.
    lag_correlation
        The correlation of a path's replay between any two lags of a trial, baselines aside.
    carry_over
        The correlation of the chance part of choices, and of replay, from one trial to the next.
    slope_sd
        The SD between people of the slope of differential replay, unrelated to their traits.
    haste
        The correlation of expected value with quickness to choose.
    matched
        Take out of the sample whatever luck would move its estimates from those that it is built
        from, as befits a stand-in for the published sample. Leave it off to study errors or power.
    protocols
        Versions A and B, in place of two generated ones.
    """

    replicate: int = 0
    replay_effect: float = 1
    lag_correlation: float = CALIBRATION.constant("lag_correlation")
    carry_over: float = CALIBRATION.constant("carry_over")
    slope_sd: float = CALIBRATION.constant("slope_sd")
    haste: float = CALIBRATION.constant("haste")
    matched: bool = False
    protocols: Sequence[pd.DataFrame] = ()

    def __post_init__(self) -> None:
        for name in ("lag_correlation", "carry_over", "haste"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)}.")

    @cached_property
    def people(self) -> pd.DataFrame:
        """A row per person: ``Subject, Protocol, Risk_aversion, Anxiety``."""
        protocol = np.repeat(["A", "B"], CALIBRATION.constant("people_per_protocol"))
        # The traits' SDs divide by n - 1, and those of matched scores by n.
        spreads = np.multiply(CALIBRATION.constant("trait_spreads"), (1 - 1 / len(protocol)) ** 0.5)
        traits = dict(zip(TRAITS, (self._scores[:, _TRAITS] * spreads).T, strict=True))
        return pd.DataFrame({"Subject": range(1, len(protocol) + 1), "Protocol": protocol} | traits)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row per trial played, forced ones too.

        ``Subject, Practice, Block, Trial, Forced, ExpTrial, P, nV_1, nV_2, EV`` give the offer.
        ``Choice`` is 1 for approach and 0 for avoid, ``Transition`` the path travelled (or 0) and
        ``RT`` in seconds. ``RewPathRecency_block`` and ``LossPathRecency_block`` count the trials
        since the path with the larger, or smaller, total was travelled in this block (0 if not).
        """
        trials = self._designs[["Subject", *_OFFER]].copy()
        rng = random_stream(self.replicate, "trials")
        free, approach = trials.Forced == 0, self._approaches(ndtr(self._noise(rng, len(trials))))
        drawn = np.where(rng.random(len(trials)) < trials.P, 1, 2)
        trials["Choice"] = (approach | ~free).astype(int)
        trials["Transition"] = np.where(free, drawn * approach, trials.Forced)
        trials["RT"] = self._designs.RT
        first, second = (trials_since(trials, path) for path in (1, 2))
        first_is_better = trials.nV_1 > trials.nV_2
        trials["RewPathRecency_block"] = np.where(first_is_better, first, second)
        trials["LossPathRecency_block"] = np.where(first_is_better, second, first)
        return trials

    @cached_property
    def replay(self) -> pd.DataFrame:
        """A row per analysed trial and ``Lag`` (ms), with the columns of :attr:`trials`.

        ``Replay_rewarding`` and ``Replay_aversive`` are each path's sequenceness, forward minus
        backward.
        """
        trials, offers = self.trials[self._kept], self._offers[self._kept]
        rng, sd = random_stream(self.replicate, "replay"), self.spreads["replay"]
        person, chance = trials.Subject.to_numpy() - 1, self._chance_without_replay
        model_3, weights, baseline_sd = mean_replay(trials, sd)

        share = CALIBRATION.constant("lag_profile_share")
        level, profile = self._scores[:, [_LEVEL]], self._scores[:, _PROFILE]
        baselines = baseline_sd * (np.sqrt(1 - share) * level + np.sqrt(share) * profile)
        noise = self._noise(rng, len(trials), 2, 1 + len(LAGS)).swapaxes(0, 1)
        shared, own = np.sqrt([self.lag_correlation, 1 - self.lag_correlation])
        # The lag profile already supplies part of the variance within a person.
        rest = np.sqrt(sd**2 - share * baseline_sd**2)
        luck = rest * (shared * noise[:, :, :1] + own * noise[:, :, 1:])

        # Replay's mean follows Model 3's terms, and leans with the surprise y - chance along
        # Model 8's. A linear fit returns b when Xᵀreplay = XᵀX b. A logistic one returns the
        # slopes β when Xᵀ(surprise · replay) = SD² XᵀWX β, with W = chance · (1 - chance).
        surprise = trials.Choice.to_numpy() - chance
        model_8 = [replay_terms(offers, role) for role in ROLES]
        terms = np.hstack([model_3, block_diag(*(x * surprise[:, None] for x, _ in model_8))])
        scale = self.replay_effect * sd**2 * chance * (1 - chance)
        sums = np.hstack(
            [model_3.T @ (model_3 @ weights), *(x.T @ (x @ b * scale) for x, b in model_8)]
        )
        if self.matched:
            sums -= terms.T @ luck.mean(axis=2).ravel()
        means = (terms @ np.linalg.solve(terms.T @ terms, sums)).reshape(2, -1)
        own_slopes = self.slope_sd * rng.standard_normal(len(self.people))[person]
        means += np.outer([1, -1], sd**2 * own_slopes * surprise)
        values = means[:, :, None] + baselines[person] + luck
        return (
            trials.iloc[np.repeat(np.arange(len(trials)), len(LAGS))]
            .reset_index(drop=True)
            .assign(
                Lag=np.tile(LAGS, len(trials)),
                Replay_rewarding=values[0].ravel(),
                Replay_aversive=values[1].ravel(),
            )
        )

    @cached_property
    def spreads(self) -> dict[str, float]:
        """SDs from Model 8's SEs: of ``replay`` within people, and of their ``intercept``."""
        offers = self._offers[self._kept]
        replay = replay_sd(offers, self._chance_without_replay)
        return {"replay": replay, "intercept": intercept_sd(offers)}

    @cached_property
    def _scores(self) -> np.ndarray:
        """A row of standard scores for each person."""
        count = sum(CALIBRATION.constant("people_per_protocol"))
        return matched_scores(random_stream(self.replicate, "people"), count, _PROFILE.stop)

    @cached_property
    def _designs(self) -> pd.DataFrame:
        """Everyone's protocol, with their traits and the time that they take on each trial."""
        drawn = self.protocols or generate_protocols(2, random_stream(self.replicate, "protocols"))
        protocols = pd.concat(
            protocol[_OFFER].assign(Protocol=name)
            for name, protocol in zip("AB", drawn, strict=True)
        )
        rows, constant = self.people.merge(protocols, on="Protocol"), CALIBRATION.constant
        own = random_stream(self.replicate, "times").standard_normal(len(rows))
        slowness = np.sqrt(1 - self.haste**2) * own - self.haste * zscore(rows.EV)
        wait = constant("median_wait") * np.exp(constant("spread_of_log_wait") * slowness)
        earliest, latest = constant("rt_limits")
        return rows.assign(RT=np.minimum(earliest + wait, latest))

    @cached_property
    def _kept(self) -> np.ndarray:
        return is_analysed(self._designs).to_numpy()

    @cached_property
    def _offers(self) -> pd.DataFrame:
        """Every trial's predictors of choice, centred as on the analysed trials."""
        offers = self._designs.assign(**offer_parts(self._designs))
        centred = ["EV", "Reward", "Loss", "Probability", "RT"]
        offers[centred] -= offers.loc[self._kept, centred].mean()
        return offers

    def _approaches(self, luck: np.ndarray) -> np.ndarray:
        """Who approaches when, given a uniform draw for each trial."""
        x, weights = choice_terms(self._offers)
        readiness = self._scores[self._offers.Subject - 1, _READINESS]
        log_odds = x @ weights + intercept_sd(self._offers[self._kept]) * readiness
        chance, kept = expit(log_odds), x * self._kept[:, None]
        information = (kept.T * chance * (1 - chance)) @ kept
        # A fit returns the weights when Xᵀ(y - chance) = 0. Halved Newton steps bring it close.
        for _ in range(_MATCHING_STEPS if self.matched else 0):
            excess = kept.T @ ((luck < expit(log_odds)) - chance)
            log_odds -= x @ np.linalg.solve(information, excess) / 2
        return np.asarray(luck < expit(log_odds))

    @cached_property
    def _chance_without_replay(self) -> np.ndarray:
        """The chance of approaching on each analysed trial, by the rest of Model 8's formula."""
        offers = self._offers[self._kept]
        by_trait = offers[list(TRAITS)].mul(offers.EV, axis=0)
        x = np.hstack([offers[["EV", "Certainty"]], by_trait, pd.get_dummies(offers.Subject)])
        return np.asarray(Logit(self.trials.Choice[self._kept], x).fit(disp=False).predict())

    def _noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Standard normal noise that carries over along its first axis."""
        noise = rng.standard_normal(shape)
        if self.carry_over:
            for at in range(1, len(noise)):
                fresh = np.sqrt(1 - self.carry_over**2) * noise[at]
                noise[at] = self.carry_over * noise[at - 1] + fresh
        return noise


def trials_since(trials: pd.DataFrame, path: int) -> pd.Series:
    """How many trials ago `path` was last travelled in this block, or 0 if it has not been."""
    block = [trials.Subject, trials.Practice, trials.Block]
    travelled = trials.Trial.where(trials.Transition == path)
    last = travelled.groupby(block).ffill().groupby(block).shift()
    return (trials.Trial - last).fillna(0).astype(int)
