"""Find the coefficients in a table as software or a journal prints it."""

import csv
import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from decisionbook.errors import InputError
from decisionbook.evidence.headings import (
    HEADING,
    NO_TEST,
    VALUE,
    WITH_BRACKET,
    Roles,
    Row,
    interval_level,
    is_header,
    roles_of,
)
from decisionbook.evidence.intervals import plain
from decisionbook.reading.files import WORKBOOKS, check_size, open_sheets, open_text, sheet_rows

MAX_ROWS = 20_000
MOST_COLUMNS = 100
LINES_OF_NOTES = 5
UNNAMED = "?"
"""In a row's keys, it comes before a heading that we do not know."""

# A bar that is no separator.
_BAR = "¦"
_LATEX_SIGNS = {"textless": "<", "textgreater": ">", "beta": "β", "times": "×"}
_MARKUP = [
    (re.compile(markup), meaning)
    for markup, meaning in [
        (r"\\multicolumn\{2\}\{[^}]*\}\{(.*?)\}(?=\s*(&|\\\\))", r"\1 &"),
        *((rf"\\{name}\b", sign) for name, sign in _LATEX_SIGNS.items()),
        (r"&#124;|\\\|", _BAR),
        (r"\\\\.*|\\[a-zA-Z]+|\^(?=\{\*)|[${}]|\\(?=[%_*])", ""),
        (r"(?<![\w*])(\*{1,3}|_{1,2}|`)([^\s*|][^|\t]{0,80}?)\1(?![\w])", r"\2"),
        (r"[|¦]([tzTZ])[|¦](?<=>...)", r"\1"),
    ]
]
_OTHER_LAYOUTS = {
    r"\n[\s&|]*\(\d*[.,]\d+\)[\s&|]": "each SE is in brackets under its estimate, as stargazer and "
    "esttab print it, which leaves nothing to check it against; print the t or p as columns too",
    r"(?i)<t[dr]\b": "this is HTML, which we do not read; copy the table from a browser",
}
_NUMBERS = re.compile(r"\d*[.,]\d|\b\d+\b.*\b\d+\b")


@dataclass
class Printout:
    """One model's table.

    Attributes
    ----------
    columns
        The heading that each role was found under.
    rows
        By line, counted from 0: the text of ``term`` and of each other role.
    title
        Its headings and the line above them.
    notes
        Those, and the lines just above and below it.
    """

    start: int
    columns: dict[str, str]
    rows: dict[int, dict[str, str]]
    title: str
    notes: str = ""

    @property
    def level(self) -> float:
        return interval_level(self.title)


def read_printouts(table: pd.DataFrame | Path) -> tuple[list[Printout], dict[int, str]]:
    """Every table of coefficients in a file or a data frame, and the other lines of numbers."""
    if isinstance(table, pd.DataFrame):
        if not pd.api.types.is_integer_dtype(table.index):
            table = table.reset_index()
        cells = [table.columns, *table.astype(object).to_numpy(na_value="")]
        rows = [list(map(str, row)) for row in _limited(cells)]
    else:
        check_size(table)
        rows = _from_workbook(table) if table.suffix.lower() in WORKBOOKS else []
    lines = ["  ".join(row).rstrip() for row in rows] or _from_text(table)
    layouts = (
        [_delimited(rows)]
        if rows
        else [*(_delimited(_split(lines, m)) for m in ",;\t|&"), _aligned(lines)]
    )

    # Where two layouts read the same lines, the one that names more columns is right.
    found: list[Printout] = []
    used: dict[int, int] = {}
    candidates = [(number, each) for number, layout in enumerate(layouts) for each in layout]
    most = Counter((number, each.start) for number, each in candidates for _ in _roles(each))
    for number, each in sorted(candidates, key=lambda pair: -most[pair[0], pair[1].start]):
        if all(used.get(line, number) == number for line in [each.start, *each.rows]):
            used |= dict.fromkeys([each.start, *each.rows], number)
            found.append(each)
    if not found:
        layout = (
            why for looks, why in _OTHER_LAYOUTS.items() if re.search(looks, "\n".join(lines))
        )
        raise InputError(
            next(
                layout,
                "no row of headings has two of estimate, SE, t, z, df, p and CI above numbers",
            )
        )
    # MATLAB goes on to list the random effects' SDs, with intervals but no tests.
    found = [each for each in found if _roles(each) & {"se", "t", "z", "p"}] or found
    for each in found:
        above, below = max(each.start - LINES_OF_NOTES, 0), max(each.rows) + LINES_OF_NOTES
        each.notes = " ".join(
            [*lines[above : each.start + 1], *lines[max(each.rows) + 1 : below + 1]]
        )
    read = {line for each in found for line in [each.start, *each.rows]}
    passed = {n: line for n, line in enumerate(lines) if n not in read and _NUMBERS.search(line)}
    return sorted(found, key=lambda each: each.start), passed


def _roles(printout: Printout) -> set[str]:
    return {role for role in printout.columns if not role.startswith(UNNAMED)}


def _limited(rows: Iterable) -> list:
    rows = list(islice(rows, MAX_ROWS + 2))
    if len(rows) > MAX_ROWS + 1:
        raise InputError(f"the table has more rows than the limit of {MAX_ROWS:,}")
    return rows


def _from_workbook(file: Path) -> list[list[str]]:
    """The sheets' rows, one sheet below another."""
    with open_sheets(file) as sheets:
        rows = [row for sheet in sheets for row in [*sheet_rows(sheet, MOST_COLUMNS), [], [""]]]
    return _limited(rows)


def _from_text(file: Any) -> list[str]:
    """The lines, without the markup of Markdown and LaTeX."""
    with open_text(file) as text:
        lines = [line[:10_000].rstrip("\r\n ") for line in _limited(text)]
    for markup, meaning in _MARKUP:
        lines = [markup.sub(meaning, line) for line in lines]
    return list(map(html.unescape, lines))


def _split(lines: Sequence[str], separator: str) -> list[Row]:
    """A line at a time, so that a stray quote spoils only its own row."""
    # Where the bars between columns have spaces round them, the one in the term 1|2 is none.
    lines = [re.sub(r"\b\|\b", _BAR, n) if " | " in n and n[0] != "|" else n for n in lines]
    return [next(csv.reader([n], delimiter=separator, skipinitialspace=True), []) for n in lines]


def _delimited(rows: Sequence[Row]) -> list[Printout]:
    """Tables whose cells are already apart."""
    found = []
    # Two rows of headings start one table.
    for start, end in _blocks([b > a for a, b in pairwise([False, *map(is_header, rows)])]):
        headings, is_collapsed = list(rows[start]), False
        title = " ".join([*headings, *rows[max(start - 1, 0)]])
        if start + 1 < len(rows) and _is_second_header(rows[start + 1]):
            start += 1
            headings, is_collapsed = _joined(headings, rows[start])
        body = dict(_rows_of_numbers(rows, start, end))
        if is_collapsed:
            body = {line: row[-len(headings) :] for line, row in body.items()}
        elif roles_of(headings[0]) != ["term"] and all(
            len(r) > len(headings) for r in body.values()
        ):
            # R gives its row names no heading.
            headings.insert(0, "")
        header = [roles_of(heading) for heading in headings]
        for at in range(1, len(header)):
            # APA style centres "95% CI" over two columns.
            is_spanned = header[at - 1] == ["interval"] and not headings[at].strip()
            if is_spanned and any("".join(row[at : at + 1]).strip() for row in body.values()):
                header[at - 1], header[at], headings[at] = ["low"], ["high"], headings[at - 1]
        columns = [
            (role, name) for roles, name in zip(header, headings, strict=True) for role in roles
        ]
        cells = {line: _apart(row, header) for line, row in body.items()}
        found += _models(
            start, columns, {n: r for n, r in cells.items() if "".join(r[1:]).strip()}, title
        )
    return found


def _is_second_header(row: Row) -> bool:
    roles = {role for cell in row for role in roles_of(cell)} - NO_TEST
    return len(roles) > 1 and not any(VALUE.fullmatch(cell.strip()) for cell in row)


def _joined(upper: Row, lower: Row) -> tuple[list[str], bool]:
    """One row of headings from two, and whether pasting has collapsed their merged cells."""
    if not lower[0].strip() or roles_of(lower[0])[0] in NO_TEST:
        return [b if b.strip() else a for a, b in zip_longest(upper, lower, fillvalue="")], False
    # SPSS has B, its SE and Beta, then the upper row's t and Sig., then the interval.
    tests = [cell for cell in upper if roles_of(cell)[0] in {"t", "p"}]
    first = [cell for cell in lower if roles_of(cell)[0] in {"estimate", "se", "beta"}]
    return ["", *first, *tests, *filter(str.strip, lower[len(first) :])], True


def _rows_of_numbers(rows: Sequence[Row], start: int, end: int) -> Iterator[tuple[int, Row]]:
    """The rows under a header, down to other headings, or to a gap and then another layout."""
    for line in range(start + 1, end):
        row = rows[line]
        words = {cell.strip() for cell in row[1:] if re.search(r"[^\W\d_]", cell)}
        has_values = any(
            VALUE.match(plain(cell).lstrip("[(")) for cell in row[1:] if re.search(r"\d", cell)
        )
        if (len(words) > 1 and not has_values) or (len(row) == 1 and not rows[line - 1]):
            return
        if re.search(r"\d", "".join(row)):
            yield line, row


def _apart(row: Row, header: list[Roles]) -> list[str]:
    """A cell for each role, also where one column holds two, as in ``b (SE)``."""
    cells: list[str] = []
    for cell, roles in zip([*row, *[""] * len(header)], header, strict=False):
        pair = WITH_BRACKET.fullmatch(plain(cell)) if len(roles) == 2 else None
        cells += pair.groups() if pair else [cell, ""][: len(roles)]
    return cells


def _aligned(lines: Sequence[str]) -> list[Printout]:
    """Tables that are lined up with spaces, in which names and headings may hold spaces too."""
    words = [re.sub(r"(?<!\S)\|(?!\S)", " ", line).replace("_", ".") for line in lines]
    headings = [[match[0] for match in HEADING.finditer(line)] for line in words]
    found: list[Printout] = []
    for start, end in _blocks([is_header(row, fewest=1) for row in headings]):
        columns: list[tuple[str | None, str]] = []
        for heading in headings[start]:
            role = roles_of(heading)[0]
            if columns or role not in NO_TEST:
                columns += [
                    (r, heading) for r in (["low", "high"] if role == "interval" else [role])
                ]
        body = dict(_rows_under(lines, start, end, len(columns)))
        title = f"{lines[start]} {lines[max(start - 1, 0)]}"
        above = found[-1] if found and _roles(found[-1]).isdisjoint(dict(columns)) else None
        if above and [row["term"] for row in above.rows.values()] == [
            row[0] for row in body.values()
        ]:
            # R wraps the columns that do not fit its console.
            roles = [role or UNNAMED + heading for role, heading in columns]
            above.columns |= dict(zip(roles, (heading for _, heading in columns), strict=True))
            for row, (line, (_, *cells)) in zip(
                list(above.rows.values()), body.items(), strict=True
            ):
                row |= dict(zip(roles, cells, strict=True))
                above.rows[line] = {}
        elif any(row[1] for row in body.values()):
            # Numbers at the end of every name are a column, under a heading that we do not know.
            ends = {line: row[0].rpartition(" ") for line, row in body.items()}
            if all(re.fullmatch(r"-?\d*\.\d+", ends[n][2]) for n, row in body.items() if row[1]):
                body = {line: [*ends[line][::2], *row[1:]] for line, row in body.items()}
                columns.insert(0, (None, " ".join(headings[start]).split(columns[0][1])[0].strip()))
            found += _models(start, [("term", ""), *columns], body, title)
    return found


def _rows_under(
    lines: Sequence[str], start: int, end: int, count: int
) -> Iterator[tuple[int, Row]]:
    """Each line's name and its last `count` cells, down to the end of the table."""
    has_begun = is_below_rule = False
    for number, line in enumerate(lines[start + 1 : end], start + 1):
        if not re.search(r"\d", line):
            # Stata parts its rows with rules and bars. A gap, or other headings, ends a table.
            if has_begun and (not line.strip() or len(re.findall(r"[^\W_]+", line)) >= count):
                return
            is_below_rule |= has_begun and line.startswith(("--", "=="))
            continue
        has_begun = True
        # Part an interval's limits, and take MATLAB's names out of their braces.
        spaced = re.sub(
            r"(\.\d+),|(?<=\d)(?:[,;]| to) |'(?= |$)|(?<!\S)(?:'|[\[(] )", r"\1 ", plain(line)
        )
        words = [word for word in spaced.split() if word.strip("|.")]
        cells = [word.strip("[]()") for word in words[-count:]]
        is_value = [bool(VALUE.fullmatch(cell)) for cell in cells]
        if line.startswith("Signif. codes"):
            return
        if len(words) > count and is_value[0] and is_value.count(False) <= 1:
            yield number, [" ".join(words[:-count]), *cells]
        elif not is_below_rule:
            # With a cell blank or spoilt, there is no telling which number is which.
            yield number, [" ".join(words), *[""] * count]


def _blocks(is_header: Sequence[bool]) -> Iterator[tuple[int, int]]:
    starts = [at for at, flag in enumerate(is_header) if flag]
    return zip(starts, [*starts[1:], len(is_header)], strict=False)


def _models(
    start: int, columns: list[tuple[str | None, str]], body: dict[int, Any], title: str
) -> list[Printout]:
    """A printout for each model. Where a heading comes again, another model stands alongside."""
    roles, headings = [role for role, _ in columns], [name.strip() for _, name in columns]
    models: list[dict[str, int]] = [{}]
    for at, role in enumerate(roles):
        if role in models[-1]:
            # An estimate of another kind just before it, such as an odds ratio, is the new model's.
            last = str(roles[at - 1])
            is_new = last in {"estimate", "ratio"} and len(models[-1]) > 2
            models.append({last: models[-1].pop(last)} if is_new else {})
        if role and role not in NO_TEST:
            models[-1][role] = at
    models = [model for model in models if len(model) > 1]
    spare = [at for at in range(len(roles)) if all(at not in m.values() for m in models)]

    def words_in(at: int) -> tuple[bool, int]:
        return roles[at] == "term", len(
            {r[at] for r in body.values() if not VALUE.fullmatch(r[at].strip() or "0")}
        )

    def holds_numbers(at: int) -> bool:
        # With no heading, whole numbers only count the rows.
        cells = [plain(row[at]).strip("[()]") for row in body.values()]
        return any(
            re.match(r"[<>]?[-+]?\d*" + (r"[.,]?\d+(?![^\W\de])" if headings[at] else r"[.,]\d"), c)
            for c in cells
        )

    names = max(spare, key=words_in, default=None)
    names = None if names is None or (not any(words_in(names)) and holds_numbers(names)) else names
    others = [at for at in spare if at != names and roles[at] not in {"term", "aside"}]
    unnamed = {
        UNNAMED + (headings[at] or f"column {at + 1}"): at for at in others if holds_numbers(at)
    }
    # easystats prints t(174) as a heading.
    df = {"df": match[1]} if (match := re.search(r"\bt ?\(([\d.]+)\)", title)) else {}

    def record(line: int, row: Row, model: dict[str, int]) -> dict[str, str]:
        term = f"row {line - start}" if names is None else " ".join(row[names].split())
        return {
            "term": term.replace(_BAR, "|"),
            **df,
            **{role: row[at] for role, at in model.items()},
        }

    return [
        Printout(
            start,
            {role: headings[at] for role, at in model.items()},
            {line: record(line, row, model) for line, row in body.items()},
            title,
        )
        for model in (each | unnamed for each in models)
        if body
    ]
