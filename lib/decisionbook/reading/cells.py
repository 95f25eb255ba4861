"""Find the header and the rows in one file, and keep the cells of the wanted columns."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from decisionbook.errors import InputError
from decisionbook.reading.files import WORKBOOKS, check_size, open_sheets, open_text, sheet_rows
from decisionbook.reading.marks import may_mark

ROWS_SEARCHED_FOR_HEADER = 50
ROWS_AT_ONCE = 200
LONGEST_CELL = 10_000_000
SEPARATORS = ",;\t| "
# No column of a file has these names, as they start with a space.
WHOLE_ROW, FIRST_CELL, MARKS = " whole row", " first cell", " marks "
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_STRAY_QUOTE = 'has a quotation mark (") that swallows the rows below it; remove the mark'
_NUMBER = re.compile(r"\s*[-+−]?[\d.,]*\d([eE][-+]?\d+)?\s*")

Row = list[str]
Wanted = Mapping[str, Sequence[str]]


@dataclass
class Cells:
    """The wanted columns of a file as text, and what else the file says about them.

    Attributes
    ----------
    separator
        Empty for a workbook.
    sample
        The first rows, whole.
    headings
        The file's own name for each column of `table`.
    unused
        The other headings.
    table
        Indexed by the row's number in the file. It also has a hash of each `WHOLE_ROW`.
    left_out
        The numbers of the rows, and the names of the sheets, that hold something and are no data.
    """

    separator: str
    header: Row = field(default_factory=list)
    sample: list[Row] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    unused: Row = field(default_factory=list)
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @cached_property
    def width(self) -> int:
        return _width(self.header)


def read_cells(file: Path, wanted: Wanted, required: Sequence[str] = ()) -> Cells:
    """Read a file in one pass.

    `wanted` gives the headings that each column may have, the likeliest first. Columns that may
    mark rows as practice are kept too, with `MARKS` before their headings.
    """
    check_size(file)
    if file.suffix.lower() not in WORKBOOKS:
        csv.field_size_limit(LONGEST_CELL)
        with open_text(file) as text:
            top = list(islice(text, ROWS_SEARCHED_FOR_HEADER))
            separator = max(SEPARATORS, key=lambda each: _header(_split(top, each), wanted)[0])
            rows = _split(chain(top, text), separator)
            return _collect(Cells(separator), rows, wanted, required)
    with open_sheets(file) as sheets:
        tops = {s.title: list(islice(sheet_rows(s), ROWS_SEARCHED_FOR_HEADER)) for s in sheets}
        title, header = _sheet_with(tops, wanted)
        sheet = next(sheet for sheet in sheets if sheet.title == title)
        cells = _collect(Cells(""), sheet_rows(sheet, _width(header)), wanted, required)
    cells.left_out["Sheets not read"] = [name for name in tops if name != title and tops[name]]
    for name, heading in cells.headings.items():
        if not sheet.parent.data_only and cells.table[name].str.startswith("=").any():
            raise InputError(
                f"column {heading} has formulas that were never calculated; open the workbook in a "
                "spreadsheet and save it"
            )
    return cells


def tidy(cell: str) -> str:
    """A cell without the differences that nobody can see."""
    return unicodedata.normalize("NFC", " ".join(re.sub("[\0\ufeff\u200b]", "", cell).split()))


def fold(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return tidy(unicodedata.normalize("NFKC", name).casefold().replace("_", " "))


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Each file in a joined one may bring its own byte-order mark.
    lines = map(str.removeprefix, lines, repeat("\ufeff"))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error:
        limit = f"has a cell past the limit of {LONGEST_CELL:,} characters"
        raise InputError(f"a row above line {reader.line_num} {limit}, or {_STRAY_QUOTE}") from None


def _header(rows: Iterable[Row], wanted: Wanted) -> tuple[int, int]:
    """How many of the columns the best row names, and that row's position."""
    names = {fold(h) for name, headings in wanted.items() for h in headings if name[0] != " "}
    top = islice(rows, ROWS_SEARCHED_FOR_HEADER)
    counts = [len(names.intersection(map(fold, filter(None, row)))) for row in top]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _width(header: Row) -> int:
    return max((at for at, cell in enumerate(header) if cell.strip()), default=0) + 1


def _sheet_with(tops: dict[str, list[Row]], wanted: Wanted) -> tuple[str, Row]:
    """The sheet that has the columns, and its header. No other may hold more of the same table."""
    found = {title: _header(rows, wanted) for title, rows in tops.items() if rows}
    if not found:
        raise InputError("the file is empty")
    headers = {title: tops[title][start] for title, (_, start) in found.items()}
    names = {title: set(map(fold, filter(None, row))) for title, row in headers.items()}
    best = max(found, key=lambda title: found[title][0])
    for title in found:
        is_alike = 2 * len(names[title] & names[best]) >= len(names[title] | names[best])
        if title != best and found[title][0] and (is_alike or found[title][0] == found[best][0]):
            raise InputError(
                f"the sheets {best} and {title} have much the same columns; "
                "join them in one sheet, or keep one"
            )
    return best, headers[best]


def _positions(header: Row, wanted: Wanted) -> dict[str, int]:
    folded = list(map(fold, header))
    found = {}
    for name, headings in wanted.items():
        exact = [at for at, cell in enumerate(header) if cell.strip() == headings[0]]
        alike = ([at for at, cell in enumerate(folded) if cell == fold(h)] for h in headings)
        places = exact or next(filter(None, alike), [])
        if len(places) > 1 and not name.startswith(" "):
            raise InputError(f"more than one column is named {name!r}")
        if places:
            found[name] = places[0]
    return found


def _collect(cells: Cells, rows: Iterator[Row], wanted: Wanted, required: Sequence[str]) -> Cells:
    top = list(islice(rows, ROWS_AT_ONCE))
    if not any(map(any, top)):
        raise InputError("the file is empty")
    start = _header(top, wanted)[1]
    header = cells.header = top[start]
    if missing := [name for name in required if name not in _positions(header, wanted)]:
        seen = ", ".join(repr(cell.strip()[:30]) for cell in header[:30])
        seen += f"; if it has another name give --column {missing[0]}=THAT"
        if any("\0" in cell for cell in header):
            seen = "no readable names; save it as CSV in UTF-8"
        raise InputError(f"no column named {', '.join(missing)}; row {start + 1} has {seen}")

    body = top[start + 1 :]
    if len(body) > 1 and "".join(body[1]).startswith('{"ImportId"'):
        # Qualtrics puts each question's wording and its ID under the header.
        cells.left_out["Rows of headings left out"] += [str(start + 2), str(start + 3)]
        body[:2] = [], []
    cells.sample = [row for row in body if any(row) and row != header]
    if _has_row_names(cells.sample, header):
        header.insert(0, "")
    for number, row in enumerate(top[:start], 1):
        if any(_is_like(row, other) for other in cells.sample[:5]):
            raise InputError(f"row {number} looks like data, but the header is in row {start + 1}")
        cells.left_out["Rows above the header left out"] += [str(number)] * any(row)

    places = _positions(header, wanted)
    own = [name for name in places if not name.startswith(" ")]
    if len({places[name] for name in own}) < len(own):
        raise InputError(f"one column would have to stand for two of {', '.join(own)}")
    whole = [row for row in cells.sample if len(row) >= cells.width]
    for at, (heading, *first_cells) in enumerate(zip(map(tidy, header), *whole, strict=False)):
        if heading and at not in places.values():
            cells.unused.append(heading)
            places |= {MARKS + heading: at} if may_mark(heading, first_cells) else {}
    cells.headings = {name: tidy(header[at]) for name, at in places.items()}
    cells.table = _table(cells, chain(body, rows), start + 2, places | {FIRST_CELL: 0})
    if cells.table.empty:
        raise InputError("there are no rows under the header")
    first = cells.table.pop(FIRST_CELL)
    for number, cell in first.iloc[-3:].items():
        if (word := cell.lower().strip(" :")) in _SUMMARIES and cell not in first.iloc[:-3].array:
            raise InputError(f"row {number} ({word}) looks like a summary of the rest; remove it")
    return cells


def _table(cells: Cells, rows: Iterator[Row], start: int, places: dict[str, int]) -> pd.DataFrame:
    """The chosen columns. Only a row that is unusual at a glance is looked at more closely."""
    header, width = cells.header, len(cells.header)
    unusual = {spell(cell) for cell in header for spell in (str, str.lower, str.upper)}
    unusual |= {"", "END OF FILE"}
    columns: dict[str, list] = {name: [] for name in [*places, WHOLE_ROW]}
    numbers: list[int] = []
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        kept, start = range(start, start + len(chunk)), start + len(chunk)
        lines = list(map("\t".join, chunk))
        text = "".join(lines)
        is_plain = set(map(len, chunk)) == {width} and "\n" not in text and "\r" not in text
        if not (is_plain and unusual.isdisjoint(map(itemgetter(0), chunk))):
            data = {
                n: row
                for n, row in zip(kept, chunk, strict=True)
                if _is_data(cells, n, row, unusual)
            }
            kept, chunk = list(data), list(data.values())
            lines = list(map("\t".join, chunk))
        if not header[0]:
            # A column with no name holds R's or pandas' row numbers, which differ even in a copy.
            lines = [line.partition("\t")[2] for line in lines]
        numbers += kept
        columns[WHOLE_ROW] += map(hash, lines)
        for name, at in places.items():
            columns[name] += map(itemgetter(at), chunk)
    index = pd.Index(np.array(numbers), name="row")
    hashes = np.array(columns.pop(WHOLE_ROW))
    return pd.DataFrame(columns, index, dtype=object).assign(**{WHOLE_ROW: hashes})


def _is_data(cells: Cells, number: int, row: Row, unusual: set[str]) -> bool:
    """False for an empty row or a repeat of the header. An error for one that is broken."""
    header, width = cells.header, cells.width
    text = "".join(row)
    if not text.strip():
        return False
    if unusual.issuperset(row[:2]):
        names, found = (list(filter(None, map(fold, each))) for each in (header, row))
        # Gorilla ends its files with a line of its own.
        if found in (names, ["end of file"]):
            cells.left_out["Rows of headings left out"].append(str(number))
            return False
        if sorted(found) == sorted(names):
            raise InputError(f"row {number} is a header in another order; give the files apart")
    if cells.separator and ("\n" in text or "\r" in text):
        parts = cells.separator.join(row).splitlines()
        full_rows = sum(part.count(cells.separator) >= width - 1 for part in parts if part.strip())
        if full_rows > 1 or len(row) < width:
            raise InputError(f"row {number} {_STRAY_QUOTE}")
    if len(row) < width or "".join(row[len(header) :]).strip():
        raise InputError(f"row {number} has {len(row)} cells, but the header has {width}")
    return True


def _is_like(row: Row, other: Row) -> bool:
    """Whether two rows have numbers, words and blanks in the same places, and some numbers."""
    kinds = [[cell and bool(_NUMBER.fullmatch(cell)) for cell in each] for each in (row, other)]
    return kinds[0] == kinds[1] and True in kinds[0]


def _has_row_names(sample: list[Row], header: Row) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R writes them."""
    is_longer = all(len(row) == len(header) + 1 for row in sample)
    if not is_longer or not 1 < len(sample) == len({row[0] for row in sample}):
        return False
    if not any(row[-1].strip() for row in sample):
        raise InputError(
            "each row has one cell more than the header: either R's row names at the start or a "
            "spare separator at the end; name every column, or save with row.names = FALSE"
        )
    return True
