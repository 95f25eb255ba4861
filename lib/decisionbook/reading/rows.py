"""Split a file's lines into cells.

pandas does it, a block at a time. But it pads a short row, and lets a stray quote swallow others.
So a block that is not plainly regular is first vetted, row by row, and written out again.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd

from decisionbook.errors import InputError

CELLS_AT_ONCE = 200_000
LONGEST_CELL = 10_000_000
WHOLE_ROW = " whole row"
_GORILLAS_END = "END OF FILE"
_STRAY_QUOTE = 'has a quotation mark (") that swallows the rows below it; remove the mark'

Row = list[str]


def tidy(cell: str) -> str:
    """A cell without the differences that nobody can see."""
    return unicodedata.normalize("NFC", " ".join(re.sub("[\0\ufeff\u200b]", "", cell).split()))


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A column's name, whatever its letter case and spacing."""
    return tidy(unicodedata.normalize("NFKC", name).casefold().replace("_", " "))


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows, taking no more lines than each needs."""
    csv.field_size_limit(LONGEST_CELL)
    # Each file in a joined one may bring its own byte-order mark.
    lines = (line.removeprefix("\ufeff") for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error:
        limit = f"has a cell past the limit of {LONGEST_CELL:,} characters"
        raise InputError(f"a row {limit}, or {_STRAY_QUOTE}") from None


def width_of(header: Row) -> int:
    """How many cells a row needs."""
    return max((at for at, cell in enumerate(header) if cell.strip()), default=0) + 1


@dataclass
class Body:
    """The rows under a header. `number` is the last one taken; `repeats` are rows of headings."""

    header: Row
    separator: str
    number: int
    repeats: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width, self.mark = width_of(self.header), self.separator or ","
        self.names = list(filter(None, map(fold, self.header)))
        self.spellings = {f(cell) for cell in self.header for f in (str, str.lower, str.upper)}

    def table(self, top: list[Row], rest: Iterator, places: dict[str, int]) -> pd.DataFrame:
        """Some columns as text. `rest` gives the lines after `top` or, of a workbook, the rows."""
        parts = [self._parsed(*self._vetted(top), places)]
        while block := list(islice(rest, CELLS_AT_ONCE // self.width)):
            if not self.separator:
                numbers, text = self._vetted(block)
            elif self._is_regular(block, text := "".join(block)):
                numbers = self.number + 1 + np.arange(len(block))
                self.number += len(block)
            else:
                # A quoted cell may run on past the block's last line.
                numbers, text = self._vetted(
                    islice(split(chain(block, rest), self.mark), len(block))
                )
            parts.append(self._parsed(numbers, text, places))
        return pd.concat(parts).rename_axis("row")

    def _is_regular(self, lines: list[str], text: str) -> bool:
        gaps, quoted, small = (
            len(self.header) - 1,
            "".join(f"{text}\n".split('"')[1::2]),
            text.lower(),
        )
        return (
            set(map(str.count, lines, repeat(self.mark))) == {gaps}
            and not ({self.mark, "\n"} & set(quoted) or self.mark == " " or _GORILLAS_END in text)
            and f"\n{self.mark * gaps}\n" not in _bare(f"\n{text}\n")
            and not all(heading.strip().lower() in small for heading in self.header)
        )

    def _vetted(self, rows: Iterable[Row]) -> tuple[np.ndarray, str]:
        """The numbers of the rows that hold data, and those rows as regular lines."""
        numbers, text = [], io.StringIO()
        writer = csv.writer(text, delimiter=self.mark, lineterminator="\n")
        for row in rows:
            self.number += 1
            if self._is_data(row, joined := "".join(row)):
                numbers.append(self.number)
                writer.writerow(
                    map(tidy, row[: self.width])
                    if "\n" in joined or "\r" in joined
                    else row[: self.width]
                )
        return np.array(numbers, dtype=int), text.getvalue()

    def _is_data(self, row: Row, joined: str) -> bool:
        """False for an empty row or a repeat of the header. An error for one that is broken."""
        if not joined.strip():
            return False
        if joined == _GORILLAS_END or self.spellings.issuperset(filter(None, row[:2])):
            names = list(filter(None, map(fold, row)))
            if joined == _GORILLAS_END or names == self.names:
                self.repeats.append(self.number)
                return False
            if sorted(names) == sorted(self.names):
                raise InputError(
                    f"row {self.number} is a header in another order; give the files apart"
                )
        if self.separator and "\n" in joined:
            parts = filter(str.strip, self.mark.join(row).splitlines())
            if (
                sum(p.count(self.mark) >= self.width - 1 for p in parts) > 1
                or len(row) < self.width
            ):
                raise InputError(f"row {self.number} {_STRAY_QUOTE}")
        if len(row) < self.width or "".join(row[len(self.header) :]).strip():
            raise InputError(
                f"row {self.number} has {len(row)} cells, but the header has {self.width}"
            )
        return True

    def _parsed(self, numbers: np.ndarray, text: str, places: dict[str, int]) -> pd.DataFrame:
        if not text:
            return pd.DataFrame()
        options = {"header": None, "dtype": object, "na_filter": False, "skip_blank_lines": False}
        content = io.BytesIO(text.replace("\0", "").encode())
        cells = pd.read_csv(
            content,
            sep=self.mark,
            usecols=set(places.values()),
            skipinitialspace=self.mark != " ",
            **options,
        )
        lines = _bare(text).removesuffix("\n").split("\n")
        if not self.header[0]:
            # A column with no name holds R's or pandas' row numbers, which differ even in a copy.
            lines = [line.partition(self.mark)[2] for line in lines]
        cells[WHOLE_ROW] = np.fromiter(map(hash, lines), int, len(lines))
        names = [*places, WHOLE_ROW]
        return cells[[*places.values(), WHOLE_ROW]].set_axis(names, axis=1).set_axis(numbers)


def _bare(text: str) -> str:
    return text.replace('"', "").replace(" ", "")
