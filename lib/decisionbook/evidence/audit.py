"""Check that the numbers in each row of a coefficient table agree with each other.

A row is consistent if one set of unrounded values could have printed all its numbers.
`recompute_tests` gives ledger rows for a study's own tables, and `check_table` judges any table.
"""

import math
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import pandas as pd
from scipy.special import stdtrit

from decisionbook.errors import InputError
from decisionbook.evidence import published
from decisionbook.evidence.comparison import Cell, Comparison, recomputed
from decisionbook.evidence.intervals import (
    Estimate,
    Interval,
    face_value,
    p_interval,
    p_range,
    plain,
    ratio_range,
    rounding_interval,
    two_sided_p,
)
from decisionbook.evidence.printouts import Printout, read_printouts
from decisionbook.reading.files import naming

_NUMBERS = ["estimate", "se", "statistic", "df", "p"]
Z = Interval(math.inf, math.inf)
ANY_DF = Interval(1, math.inf)
# Equal steps in 1 / df, in which the t distribution changes evenly.
_BANDS_OF_DF = [Interval(b, a) for a, b in pairwise([math.inf, *(40 / n for n in range(1, 41))])]
# Profile and bootstrap intervals are not estimate ± t·SE. These say how far they may stray: t·SE
# lies between the two arms, give or take this share, and each arm is within these multiples of it.
SLACK = 0.1
ARMS = Interval(0.6, 1.7)

_POSSIBLE = {"se": Interval(0, math.inf), "df": Interval(0.5, math.inf), "p": Interval(0, 1)}
_EMPTY = {"", "na", "nan", "n/a", "-", "--", "–", "—", "."}
_NUMBER = r"[-+]?[.,]?\d[\d.,]*?(?:e[-+]?\d+)?"
_LIMITS = re.compile(rf"(?i)({_NUMBER})(?:[,;]? | to |;|-)({_NUMBER})|([^,]+),([^,]+)")


def recompute_tests(study: str, item: str | None = None) -> Comparison:
    """Work out the t, df and p of published coefficients, each from the other printed numbers.

    A coefficient whose SE prints as 0.00 is left out: rounding would let it agree with nearly any
    p. So are df that need the data, such as Satterthwaite's.
    """
    numbers = published.numbers(study, item)
    informative = numbers[(numbers.quantity == "se") & (numbers.published != "0.00")]
    tables = informative[["item", "column"]].drop_duplicates().to_numpy()
    return Comparison.join(*(_tests(study, *each) for each in tables))


def _tests(study: str, item: str, column: str) -> Comparison:
    table = published.table(study, item, column).reindex(columns=["term", *_NUMBERS], fill_value="")
    values: dict[Cell, float | Estimate] = {}
    for row in table.itertuples():
        if not (row.estimate and row.se) or row.se == "0.00":
            continue
        ratio = ratio_range(rounding_interval(row.estimate), rounding_interval(row.se))
        statistic, possible = face_value(row.estimate) / face_value(row.se), ratio
        if row.statistic:
            values[row.term, "statistic"] = Estimate(statistic, *ratio)
            statistic, possible = face_value(row.statistic), rounding_interval(row.statistic)
        df = face_value(row.df) if row.df else math.inf
        possible_df = Interval(df, df)
        if row.df and published.has_residual_df(study, item, column):
            n_obs = published.value(study, item, published.MODEL, "n_obs", column)
            values[row.term, "df"] = n_obs - len(table)
        elif row.df:
            possible_df = rounding_interval(row.df)
        if row.p:
            ends = p_range(possible, possible_df)
            values[row.term, "p"] = Estimate(two_sided_p(statistic, df), *ends)
    return recomputed(study, item, values, column)


def check_table(table: pd.DataFrame | str | Path, n_obs: int | None = None) -> pd.DataFrame:
    """Check each row of a coefficient table, allowing for the rounding of every number.

    Parameters
    ----------
    table
        A file or data frame with any two of an estimate or odds ratio, its SE, t or z, df, p and a
        confidence interval, under their usual headings. Give numbers as text to keep their
        trailing zeros. p-values are two-sided, and may be bounds such as ``<0.001``.
    n_obs
        If given, also check df against the number of observations.

    Returns
    -------
    DataFrame
        For each term, a ``verdict`` (``consistent``, ``inconsistent``, or ``unchecked`` if the row
        has too few numbers or an unreadable one), the ``reason``, and the ranges that the other
        numbers allow: ``statistic_low, statistic_high, p_low, p_high``.

    Examples
    --------
    >>> row = {"term": "x", "estimate": "0.50", "se": "0.20", "statistic": "2.50", "df": "30"}
    >>> check_table(pd.DataFrame([row | {"p": "0.018"}, row | {"p": "0.18"}])).verdict.tolist()
    ['consistent', 'inconsistent']
    """
    source = table if isinstance(table, pd.DataFrame) else Path(table)
    with naming(source) if isinstance(source, Path) else nullcontext():
        rows = [row for printout in read_printouts(source) for row in _verdicts(printout, n_obs)]
        if all(row["reason"] == "too few numbers" for row in rows):
            raise InputError("no row has enough numbers to check one against another")
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class _Row:
    """A row's cells by role: as `text`, and as the values that round to them."""

    text: dict[str, str]
    given: dict[str, Interval]
    impossible: list[str]
    unreadable: list[str]


@dataclass(frozen=True)
class _Reading:
    """One way to take a row: the estimate, SE and limits on the scale of its test, and its df."""

    estimate: Interval | None
    se: Interval | None
    limits: tuple[Interval, Interval] | None
    df: Interval
    remark: str = ""


def _verdicts(printout: Printout, n_obs: int | None) -> Iterator[dict]:
    cells = [cell for row in printout.rows for role, cell in row.items() if role != "term"]
    has_points = any(re.search(r"\.\d", cell) for cell in cells)
    rows = [_parsed(row, has_points) for row in printout.rows]
    all_positive = all(row.given["estimate"].high > 0 for row in rows if "estimate" in row.given)
    coefficients = [row for row in rows if len(row.given) > 1]
    for row in rows:
        results = [
            (_checks(row, each, printout.level), each) for each in _readings(row, all_positive)
        ]
        checks, reading = next((pair for pair in results if not any(pair[0])), results[0])
        if n_obs is not None and "df" in row.given:
            checks.append(_df_fault(row, coefficients, n_obs))
        if faults := [*row.impossible, *filter(None, checks)]:
            verdict, reason = "inconsistent", "; ".join(faults)
        elif row.unreadable or not checks:
            verdict, reason = "unchecked", "; ".join(row.unreadable) or "too few numbers"
        else:
            verdict, reason = "consistent", reading.remark
        unknown = (math.nan, math.nan)
        statistic = _statistic(row, reading)
        ranges = [
            *(_ratio(reading) or unknown),
            *(p_range(statistic, reading.df) if statistic else unknown),
        ]
        yield {
            "term": row.text["term"],
            "verdict": verdict,
            "reason": reason,
            **dict(
                zip(["statistic_low", "statistic_high", "p_low", "p_high"], ranges, strict=True)
            ),
        }


def _parsed(cells: dict[str, str], has_points: bool) -> _Row:
    text = {role: plain(cell).strip("()[] ") for role, cell in cells.items()}
    if limits := _LIMITS.fullmatch(text.get("interval", "")):
        del text["interval"]
        text["low"], text["high"] = filter(None, limits.groups())
    if "squared" in text:
        # The df of a χ² or F column are not those of a t.
        text = {role: cell for role, cell in text.items() if role not in {"squared", "df"}}
    if "beta" in text:
        # Beside another estimate, β is the standardised one.
        text.setdefault("estimate", text.pop("beta"))
    row = _Row(text | {"term": cells["term"]}, {}, [], [])
    for role, cell in text.items():
        if role == "term" or cell.lower() in _EMPTY:
            continue
        if role == "df" and cell.lower() in {"inf", "∞"}:
            row.given[role] = Z
            continue
        number = (re.sub(r"(?<=\d),(?=\d{3}\b)", "", cell) if has_points else cell).replace(
            ",", "."
        )
        possible = _POSSIBLE.get(role, Interval(-math.inf, math.inf))
        try:
            interval = (p_interval if role == "p" else rounding_interval)(number)
        except InputError:
            row.unreadable.append(f"{role} is {cells.get(role, cell).strip()[:40]!r}, not a number")
            continue
        if possible.low <= face_value(number) <= possible.high:
            row.given[role] = interval.within(possible)
        else:
            row.impossible.append(f"{cell} is not a possible {role}")
    return row


def _readings(row: _Row, all_positive: bool) -> Iterator[_Reading]:
    """The ways that software could have meant a row, the plainest first."""
    given = row.given
    estimate, se = given.get("estimate"), given.get("se")
    limits = (given["low"], given["high"]) if {"low", "high"} <= set(given) else None
    log_limits = (_log(limits[0]), _log(limits[1])) if limits else None
    df = given.get("df", Z if "z" in row.text else ANY_DF)
    if estimate or "ratio" not in given:
        yield _Reading(estimate, se, limits, df)
    if estimate and "ratio" in given:
        yield _Reading(estimate, se, log_limits, df)
        return
    # Odds ratios are often retyped under "estimate". A p alone is too little to go by.
    may_be_ratio = all_positive and (limits or {"t", "z"} & set(given))
    if ratio := given.get("ratio", estimate if may_be_ratio else None):
        remark = "" if "ratio" in given else "read as a ratio, such as an odds ratio"
        # By the delta method SE(log r) = SE(r) / r, but some programs leave the SE as the log's.
        for log_se in dict.fromkeys([ratio_range(se, ratio) if se else None, se]):
            yield _Reading(_log(ratio), log_se, log_limits, df, remark)


def _log(values: Interval) -> Interval:
    return Interval(*(math.log(end) if end > 0 else -math.inf for end in values))


def _ratio(reading: _Reading) -> Interval | None:
    return ratio_range(reading.estimate, reading.se) if reading.estimate and reading.se else None


def _statistic(row: _Row, reading: _Reading) -> Interval | None:
    printed, ratio = row.given.get("t", row.given.get("z")), _ratio(reading)
    return ratio.within(printed) if ratio and printed and ratio.meets(printed) else printed or ratio


def _checks(row: _Row, reading: _Reading, level: float) -> list[str]:
    """What each possible check finds wrong. One that passes gives an empty string."""
    given, text, checks = row.given, row.text, []
    name = "t" if "t" in given else "z"
    if (ratio := _ratio(reading)) and name in given:
        fault = f"estimate / SE is {_span(ratio)}, not {text[name]}"
        checks.append("" if ratio.meets(given[name]) else fault)
    if "estimate" in given and "ratio" in given:
        fault = f"the ratio {text['ratio']} is not exp({text['estimate']})"
        checks.append("" if _log(given["ratio"]).meets(given["estimate"]) else fault)
    if (statistic := _statistic(row, reading)) and "p" in given:
        p = p_range(statistic, reading.df)
        test = "z" if reading.df == Z else f"t on {text['df'] if 'df' in given else 'any'} df"
        checks.append(
            "" if p.meets(given["p"]) else f"{test} gives p of {_span(p)}, not {text['p']}"
        )
    if reading.limits and (reading.estimate or reading.se or "p" in given):
        # Unknown df must be the same for the interval and for p.
        bands = _BANDS_OF_DF if reading.df == ANY_DF else [reading.df]
        faults = (_interval_fault(row, replace(reading, df=df), level) for df in bands)
        first = next(faults)
        checks.append(first if first and all(faults) else "")
    return checks


def _interval_fault(row: _Row, reading: _Reading, level: float) -> str:
    assert reading.limits
    low, high = reading.limits
    estimate = reading.estimate or Interval(low.low, high.high)
    interval = f"the {level:.0%} interval {row.text['low']} to {row.text['high']}"
    if low.low > high.high:
        return f"{interval} runs backwards"
    if not estimate.meets(Interval(low.low, high.high)):
        return f"{interval} leaves out the estimate"
    if not math.isfinite(low.low + high.high + estimate.low):
        return ""
    below = Interval(estimate.low - low.high, estimate.high - low.low)
    above = Interval(high.low - estimate.high, high.high - estimate.low)
    short, long = (Interval(*map(pick, below, above)) for pick in (min, max))
    half_width = Interval(max(short.low, 0) * (1 - SLACK), long.high * (1 + SLACK))
    z, fewest, most = (stdtrit(df, (1 + level) / 2) for df in (math.inf, *reading.df))
    # A program that tests with t may still build its interval with z.
    critical = Interval(z if reading.se or "df" in row.given else most, fewest)
    statistic = _statistic(row, reading)
    if reading.se:
        wald = Interval(critical.low * reading.se.low, critical.high * reading.se.high)
        is_lopsided = short.high < ARMS.low * wald.low or long.low > ARMS.high * wald.high
        if is_lopsided or not wald.meets(half_width):
            return f"{interval} is not estimate ± {_span(critical, 3)} × SE"
    else:
        # SE = half-width / critical value
        implied = ratio_range(estimate, ratio_range(half_width, critical))
        if statistic and not implied.meets(statistic):
            return f"{interval} gives a statistic of {_span(implied, 3)}"
        statistic = statistic or implied
    if statistic and "p" in row.given and not p_range(statistic, reading.df).meets(row.given["p"]):
        return f"{interval} does not go with p of {row.text['p']}"
    return ""


def _df_fault(row: _Row, coefficients: list[_Row], n_obs: int) -> str:
    """Residual df are N - p. They are whole, near N and shared, which Satterthwaite's are not."""
    df, text = row.given["df"], row.text["df"]
    if df == Z:
        return ""
    shared = [other.text.get("df") for other in coefficients].count(text) > len(coefficients) / 2
    residual = n_obs - len(coefficients)
    if shared and "." not in text and df.low > n_obs / 2:
        return "" if df.meets(Interval(residual, residual)) else f"N - p is {residual}, not {text}"
    return f"df of {text} are more than N" if df.low > n_obs else ""


def _span(interval: Interval, digits: int = 4) -> str:
    return " to ".join(dict.fromkeys(f"{end:.{digits}g}" for end in interval))
