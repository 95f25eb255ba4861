"""Find the files that hold tables, and open them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from warnings import catch_warnings
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import ftfy

from decisionbook.errors import InputError

Source = str | Path | Sequence[str | Path]

MAX_MEGABYTES = 200
MAX_XLSX_MEGABYTES = 20
MAX_UNPACKED_MEGABYTES = 400
MOST_FILES = 10_000
ROWS_OF_A_SHEET = 2**20
WORKBOOKS = {".xlsx", ".xlsm"}
READABLE = {".csv", ".tsv", ".txt", *WORKBOOKS}
SPREADSHEETS = {
    ".xls": "an old Excel workbook",
    ".xlsb": "a binary Excel workbook",
    ".ods": "an OpenDocument spreadsheet",
    ".numbers": "a Numbers spreadsheet",
    ".sav": "an SPSS file",
}
OTHER_FORMATS = {
    **SPREADSHEETS,
    ".mat": "a MATLAB file",
    ".dta": "a Stata file",
    ".psydat": "a PsychoPy archive",
    ".json": "a JSON file",
    ".parquet": "a Parquet file",
    ".pdf": "a PDF document",
    ".docx": "a Word document",
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R data file"),
    **dict.fromkeys([".gz", ".zip", ".bz2", ".xz", ".7z"], "a compressed file"),
}
_BIDS_TRIALS = ("_events", "_beh")


def tables_in(folder: Path) -> list[Path]:
    """The tables in a folder and below it, with numbers in their names in numerical order."""
    found = []
    for parent, folders, names in os.walk(folder):
        # Names that start with these are hidden files, and the locks of open spreadsheets.
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = [Path(parent, name) for name in names if not name.startswith((".", "~"))]
        readable = [file for file in files if file.suffix.lower() in READABLE]
        converted = {file.stem for file in readable}
        # A spreadsheet that we cannot read is listed so that it is refused, not left out.
        unconverted = [
            file
            for file in files
            if file.suffix.lower() in SPREADSHEETS and file.stem not in converted
        ]
        found += readable + unconverted
        if len(found) > MOST_FILES:
            raise InputError(f"{folder} holds more than the limit of {MOST_FILES:,} tables")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def trial_files(source: Source, people: str | Path | None = None) -> list[Path]:
    """The files that `source` names, with each folder replaced by its tables of trials."""
    files = []
    for path in map(Path, [source] if isinstance(source, str | Path) else source):
        files += _trial_files_in(path) if path.is_dir() else [path]
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("a file is named twice, or named beside its folder")
    if people is not None and len(files) > 1:
        files = [file for file in files if file.resolve() != Path(people).resolve()]
    if not 0 < len(files) <= MOST_FILES:
        raise InputError(f"give from 1 to {MOST_FILES:,} files, not {len(files):,}")
    if sum(file.stat().st_size for file in files if file.is_file()) > MAX_MEGABYTES * 1e6:
        what = f"{files[0].name} is" if len(files) == 1 else "the files together are"
        raise InputError(f"{what} larger than the limit of {MAX_MEGABYTES} MB")
    return files


def _trial_files_in(folder: Path) -> list[Path]:
    tables = [f for f in tables_in(folder) if f.stem.lower() not in {"participants", "readme"}]
    bids = [f for f in tables if f.name.startswith("sub-") and f.stem.endswith(_BIDS_TRIALS)]
    tasks = sorted({task for file in bids for task in re.findall(r"_task-(\w+?)_", file.name)})
    if len(tasks) > 1:
        raise InputError(f"{folder} holds the tasks {', '.join(tasks)}; name the files of one")
    if not tables:
        raise InputError(f"{folder} holds no CSV, TSV or xlsx file")
    return bids or tables


def short_names(files: Sequence[Path]) -> list[str]:
    """Each file's path from the folder that holds them all."""
    whole = [file.absolute() for file in files]
    # Files on two Windows drives have nothing in common, which commonpath would refuse.
    shared = len(os.path.commonprefix([file.parent.parts for file in whole]))
    return [type(file)(*file.parts[shared:]).as_posix() for file in whole]


@contextmanager
def naming(file: Path, name: str = "") -> Iterator[None]:
    """Put the file's name before any complaint, and name a format that we do not read."""
    try:
        yield
    except InputError as error:
        kind = OTHER_FORMATS.get(file.suffix.lower()) if file.is_file() else None
        cause = f"this is {kind}, which we do not read; save it as CSV or xlsx" if kind else error
        raise InputError(f"{name or file.name}: {cause}") from None


def check_size(file: Path) -> None:
    """Refuse a file that is absent, empty or past its limit."""
    if not file.is_file():
        raise InputError("there is no such file")
    if not file.stat().st_size:
        raise InputError("the file is empty")
    limit = MAX_XLSX_MEGABYTES if file.suffix.lower() in WORKBOOKS else MAX_MEGABYTES
    if file.stat().st_size > limit * 1e6:
        raise InputError(f"the file is larger than the limit of {limit} MB")


@contextmanager
def open_text(file: Path) -> Iterator[TextIO]:
    """A text file, to be read a line at a time."""
    with file.open("rb") as raw:
        # ASCII says nothing about the encoding, and the whole file need not fit in memory.
        sample = b"".join(islice((line for line in raw if not line.isascii()), 1000))
    # UTF-16 has two bytes to a character.
    _, encoding = ftfy.guess_bytes(sample + b" " * (len(sample) % 2))
    try:
        with file.open(encoding=encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise InputError("this is not text in one encoding; save it as CSV in UTF-8") from None


@contextmanager
def open_sheets(file: Path) -> Iterator[list[Any]]:
    """A workbook's sheets, to be read a row at a time with `sheet_rows`."""
    # Slow to import, and most files are text.
    import openpyxl

    try:
        with ZipFile(file) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > MAX_UNPACKED_MEGABYTES * 1e6:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_MEGABYTES} MB")
        # openpyxl warns about styles, which do not concern us.
        with (
            catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            yield book.worksheets
    except InputError:
        raise
    except (BadZipFile, KeyError, ParseError, TypeError, ValueError, ZlibError):
        raise InputError("this is not an xlsx workbook, or it is damaged") from None


def sheet_rows(sheet: Any, width: int | None = None) -> Iterator[list[str]]:
    """A sheet's rows as text, cut to `width`. An empty row has no cells."""
    # The size that a sheet declares may be wrong, or stretched by one far-off cell.
    sheet.reset_dimensions()
    for row in islice(sheet.iter_rows(max_col=width, values_only=True), ROWS_OF_A_SHEET):
        is_empty = row.count(None) == len(row)
        yield [] if is_empty else ["" if cell is None else str(cell) for cell in row]
