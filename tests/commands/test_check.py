import json

import pandas as pd
import pytest

from decisionbook import __version__
from decisionbook.cli import main

TABLE = """Model 1
Term;Estimate;SE;Statistic;DF;P
age;1,00;0,50;2,00;30;0,055
sex;1,00;0,50;2,00;30;< 0,01
N;32;;;;
"""


def test_json_is_all_that_is_printed(tmp_path, capsys):
    (tmp_path / "table.csv").write_text(TABLE)
    assert main(["check", str(tmp_path / "table.csv"), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["term"], row["verdict"]) for row in rows] == [
        ("age", "consistent"),
        ("sex", "inconsistent"),
        ("N", "unchecked"),
    ]


def test_bad_input_exits_2_with_one_line(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("Term;Height\nage;1\n")
    assert main(["check", str(tmp_path / "table.csv"), "--json"]) == 2
    assert capsys.readouterr() == (
        "",
        "decisionbook: table.csv: no row of headings has two of estimate, SE, t, z, df, p and CI "
        "above numbers\n",
    )


def test_the_text_says_how_the_columns_were_read(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("R2 = 0.31\nterm,B,SE,t,Wert\nage,1.0,0.5,2.0,0.3\n")
    assert main(["check", str(tmp_path / "table.csv")]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Line 2: B as estimate, SE as se, t as t, Wert as unknown")
    assert text.endswith("Lines of numbers passed over:\n    1  R2 = 0.31\n")
    assert main(["check", str(tmp_path / "table.csv"), "--n-obs", "30"]) == 2


def test_a_workbook_with_a_table_on_each_sheet(tmp_path, capsys):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"term": ["a"], "t": [2.0], "df": [30], "p": [0.5]}).to_excel(book)
        pd.DataFrame({"who": ["x"], "n": [3], "Wert": [1.5]}).to_excel(book, sheet_name="People")
    assert main(["check", str(tmp_path / "book.xlsx"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [(row["term"], row["verdict"]) for row in result["rows"]] == [("a", "inconsistent")]
    assert list(result["passed_over"].values()) == ["0  x  3  1.5"]


def test_the_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"decisionbook {__version__}\n"
