"""Find the coefficients in a table as software or a journal prints it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from decisionbook.errors import InputError
from decisionbook.evidence.intervals import plain
from decisionbook.reading.files import WORKBOOKS, check_size, open_sheets, open_text, sheet_rows

MAX_ROWS = 20_000
MOST_COLUMNS = 100

_PERCENT = r"\d\d?(?:\.\d+)? ?%"
_LIMIT = rf"(?:{_PERCENT} ?)?(?:(?:ci|conf|asymp)[ .]?)?(?:{{}})(?:[ .](?:c[il]|bound|limit))?"
_STATISTIC = r"(?:[ .-]?(?:value|ratio|stat(?:istic)?))?"
# What a column holds, by its heading. Where two fit the same words, the earlier one counts.
_HEADINGS = {
    "term": r"terms?|parameters?|predictors?|variables?|name",
    "se": r"(?:robust )?(?:s\.?e\.?(?: ?\(?[bβ]\)?)?|st(?:andar)?d?\.? ?err(?:or|\.)?)",
    "p": r"pr? ?\(? ?> ?[tz]\)?|p(?:[ .-]?val(?:ue)?s?)?|sig\.?",
    "t": rf"t{_STATISTIC}(?: ?\([\d.]+\))?|statistic",
    "z": rf"(?:wald )?z{_STATISTIC}",
    "squared": r"wald(?: chi-?square)?|chisq|χ2|f(?: value)?",
    "df": r"d\.?f\.?(?:[ .]error)?",
    "low": _LIMIT.format("lower|low|ll(?:ci)?|lcl") + rf"|\[0\.0\d+|(?![89]){_PERCENT}(?! ?c)",
    "high": _LIMIT.format("upper|high|ul(?:ci)?|ucl") + rf"|0\.9\d+\]|{_PERCENT}(?! ?c)",
    "interval": rf"(?:{_PERCENT} ?)?(?:ci|conf(?:idence|\.)? ?int(?:erval|\.)?)(?: \(?{_PERCENT})?",
    "ratio": r"(?:odds|risk|hazard|(?:incidence )?rate) ratios?|a?or|irr|rr|hr|exp\((?:b|coef)\)",
    "estimate": r"estimates?|est\.?|coef(?:ficients?|f?\.?)|log-(?:odds|mean)|b",
    "beta": r"β|beta",
}
_ANY_HEADING = "|".join(f"(?P<{role}>{words})" for role, words in _HEADINGS.items())
_HEADING = re.compile(rf"(?i)(?<!\S)(?:[\[(]?(?:{_ANY_HEADING})[\])]?|\S+)(?!\S)")
_VALUE = re.compile(r"(?i)[<>≤≥=]?[-+]?[.,]?\d[-+.,\de]*|-?inf|na|nan|n\.?s\.?")
_WITH_BRACKET = re.compile(r"(.+?) ?[\[(](.+)[\])]")

Row = Sequence[str]
Roles = list[str | None]


@dataclass
class Printout:
    """One model's table.

    Attributes
    ----------
    level
        The level of its confidence intervals.
    rows
        Each maps ``term`` and the other keys of `_HEADINGS` to the text under that heading.
    """

    level: float
    rows: list[dict[str, str]]

    @property
    def roles(self) -> set[str]:
        return {role for row in self.rows for role in row}


def read_printouts(table: pd.DataFrame | Path) -> list[Printout]:
    """Every table of coefficients in a file or a data frame."""
    if isinstance(table, pd.DataFrame):
        if not pd.api.types.is_integer_dtype(table.index):
            table = table.reset_index()
        rows = [table.columns, *table.astype(object).to_numpy(na_value="")]
        found = _delimited([list(map(str, row)) for row in _limited(rows)])
    else:
        check_size(table)
        found = _from_workbook(table) if table.suffix.lower() in WORKBOOKS else _from_text(table)
    if not found:
        raise InputError(
            "no row of headings has two of estimate, SE, t, z, df, p and CI above numbers"
        )
    # MATLAB goes on to list the random effects' SDs, with intervals but no tests.
    tested = [printout for printout in found if printout.roles & {"se", "t", "z", "p"}]
    return tested or found


def _limited(rows: Iterable) -> list:
    rows = list(islice(rows, MAX_ROWS + 2))
    if len(rows) > MAX_ROWS + 1:
        raise InputError(f"the table has more rows than the limit of {MAX_ROWS:,}")
    return rows


def _from_workbook(file: Path) -> list[Printout]:
    with open_sheets(file) as sheets:
        tables = [_limited(filter(None, sheet_rows(sheet, MOST_COLUMNS))) for sheet in sheets]
    return [printout for rows in tables for printout in _delimited(rows)]


def _from_text(file: Path) -> list[Printout]:
    with open_text(file) as text:
        # The bars of Pr(>|t|) are no separators.
        lines = [re.sub(r"\|([tzTZ])\|", r"\1", line[:10_000].rstrip()) for line in _limited(text)]

    def cells(line: str, separator: str) -> Row:
        """A line at a time, so that a stray quote spoils only its own row."""
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])

    layouts = [_delimited([cells(line, mark) for line in lines]) for mark in ",;\t|"]
    layouts.append(_aligned(lines))
    return max(layouts, key=lambda found: max((len(each.roles) for each in found), default=0))


def _delimited(rows: Sequence[Row]) -> list[Printout]:
    """Tables whose cells are already apart."""
    found = []
    for start, end in _blocks([_is_header(row) for row in rows]):
        headings = list(rows[start])
        body = [row for row in rows[start + 1 : end] if re.search(r"\d", "".join(row))]
        if _roles(headings[0]) != ["term"] and all(len(row) > len(headings) for row in body):
            # R gives its row names no heading.
            headings.insert(0, "")
        header = [_roles(heading) for heading in headings]
        for at in range(1, len(header)):
            # APA style centres "95% CI" over two columns.
            is_spanned = header[at - 1] == ["interval"] and not headings[at].strip()
            if is_spanned and any("".join(row[at : at + 1]).strip() for row in body):
                header[at - 1], header[at] = ["low"], ["high"]
        roles = [role for column in header for role in column]
        cells = [_apart(row, header) for row in body]
        title = " ".join([*headings, *rows[max(start - 1, 0)]])
        found += _models(roles, [row for row in cells if "".join(row[1:]).strip()], title)
    return found


def _apart(row: Row, header: list[Roles]) -> list[str]:
    """A cell for each role, also where one column holds two, as in ``b (SE)``."""
    cells: list[str] = []
    for cell, roles in zip([*row, *[""] * len(header)], header, strict=False):
        pair = _WITH_BRACKET.fullmatch(plain(cell)) if len(roles) == 2 else None
        cells += pair.groups() if pair else [cell, ""][: len(roles)]
    return cells


def _aligned(lines: Sequence[str]) -> list[Printout]:
    """Tables that are lined up with spaces, in which names and headings may hold spaces too."""
    headings = [[m[0] for m in _HEADING.finditer(line.replace("_", "."))] for line in lines]
    found: list[Printout] = []
    for start, end in _blocks([_is_header(row, fewest=1) for row in headings]):
        roles: Roles = []
        for role, *_ in map(_roles, headings[start]):
            if roles or role not in {None, "term"}:
                roles += ["low", "high"] if role == "interval" else [role]
        body = list(_rows_under(lines[start + 1 : end], len(roles)))
        above = found[-1].rows if found and found[-1].roles.isdisjoint(roles) else []
        if above and [row["term"] for row in above] == [row[0] for row in body]:
            # R wraps the columns that do not fit its console.
            for row, (_, *cells) in zip(above, body, strict=True):
                row |= {role: cell for role, cell in zip(roles, cells, strict=True) if role}
        elif any(row[1] for row in body):
            found += _models(["term", *roles], body, f"{lines[start]} {lines[max(start - 1, 0)]}")
    return found


def _rows_under(lines: Iterable[str], count: int) -> Iterator[list[str]]:
    """Each line's name and its last `count` cells, down to the end of the table."""
    has_begun = False
    for line in lines:
        if has_begun and (line.startswith("Signif. codes") or not re.search(r"[^\W_]", line)):
            return
        if not re.search(r"\d", line):
            continue
        has_begun = True
        # Part an interval's limits, and take MATLAB's names out of their braces.
        spaced = re.sub(
            r"(\.\d+),|(?<=\d)(?:[,;]| to) |\{'|' *\}|(?<!\S)[\[(] ", r"\1 ", plain(line)
        )
        words = [word for word in spaced.split() if word.strip("|.")]
        cells = [word.strip("[]()") for word in words[-count:]]
        is_value = [bool(_VALUE.fullmatch(cell)) for cell in cells]
        if len(words) > count and is_value[0] and is_value.count(False) <= 1:
            yield [" ".join(words[:-count]), *cells]
        else:
            # With a cell blank or spoilt, there is no telling which number is which.
            yield [" ".join(words), *[""] * count]


def _blocks(is_header: Sequence[bool]) -> Iterator[tuple[int, int]]:
    starts = [at for at, flag in enumerate(is_header) if flag]
    return zip(starts, [*starts[1:], len(is_header)], strict=False)


def _is_header(row: Row, fewest: int = 2) -> bool:
    if any(_VALUE.fullmatch(cell.strip()) for cell in row):
        return False
    roles = {role for cell in row for role in _roles(cell)} - {None, "term"}
    # LL and UL alone are the second line of an APA header.
    is_enough = len(roles) >= 2 or len(roles) == len(row) == fewest
    return is_enough and not roles <= {"low", "high"}


def _roles(heading: str) -> Roles:
    """What a column holds: one thing, or two as in ``OR (95% CI)``."""
    heading = " ".join(heading[:100].replace("_", ".").replace("|", "").split())
    if (match := _HEADING.fullmatch(heading)) and match.lastgroup:
        return [match.lastgroup]
    if pair := _WITH_BRACKET.fullmatch(heading):
        first, second = (_roles(part)[0] for part in pair.groups())
        return [first, second] if first and second else [first]
    return [None]


def _models(roles: Roles, body: Sequence[Row], title: str) -> list[Printout]:
    """A printout for each model. Where a heading comes again, another model stands alongside."""
    models: list[dict[str, int]] = [{}]
    for at, role in enumerate(roles):
        if role in models[-1]:
            # An estimate of another kind just before it, such as an odds ratio, is the new model's.
            last = str(roles[at - 1])
            is_new = last in {"estimate", "ratio"} and len(models[-1]) > 2
            models.append({last: models[-1].pop(last)} if is_new else {})
        if role and role != "term":
            models[-1][role] = at
    models = [model for model in models if len(model) > 1]
    spare = [at for at in range(len(roles)) if all(at not in m.values() for m in models)]
    named = [at for at in spare if roles[at] == "term"] or spare
    # easystats prints t(174) as a heading.
    df = {"df": match[1]} if (match := re.search(r"\bt ?\(([\d.]+)\)", title)) else {}

    def record(number: int, row: Row, model: dict[str, int]) -> dict[str, str]:
        term = " ".join(row[named[0]].split()) if named else f"row {number}"
        return {"term": term, **df, **{role: row[at] for role, at in model.items()}}

    return [
        Printout(_level(title), [record(n, row, model) for n, row in enumerate(body, 1)])
        for model in models
        if body
    ]


def _level(title: str) -> float:
    """The level that the headings or the line above them state, or else 95%."""
    if level := re.search(
        r"(?<![\d.])([89]\d(?:\.\d)?) ?% ?(?:ci|conf)|ci \(?([89]\d) ?%", title.lower()
    ):
        return float(level[1] or level[2]) / 100
    if tail := re.search(r"\[(0\.0\d+)|(?<![\d.])(\d(?:\.\d+)?) ?%", title):
        return 1 - 2 * (float(tail[1]) if tail[1] else float(tail[2]) / 100)
    return 0.95
