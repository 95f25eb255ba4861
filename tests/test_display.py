import shutil
import subprocess

import pandas as pd
import pytest

from decisionbook.display import Table

NAMES = [
    "[x] a",
    "*b",
    "<b>x</b>",
    r"\input{secret}",
    "50% & $5 #1",
    "a|b",
    "1--2",
    "β × χ²",
    "Zoé",
]


def test_a_p_value_is_never_rounded_to_zero():
    frame = pd.DataFrame({"estimate": [1.0, 2.0], "p": [2e-9, 0.008]})
    assert repr(Table(frame)).split()[2:] == ["1.00", "<0.001", "2.00", "0.008"]
    assert "0.008" in Table(frame, formats=".2f").to_latex()
    assert "2e-09" in repr(Table(frame, formats=".2g"))


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX"
)
def test_latex_compiles_and_prints_the_text_that_it_was_given(tmp_path):
    frame = pd.DataFrame({"[who]": NAMES, "p": [1e-5, *[0.008] * 8]}).set_index("[who]")
    table = Table(frame, "[All] 95% > none").to_latex()
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "table.tex").write_text(document % table, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "table.tex"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(["pdftotext", "-layout", tmp_path / "table.pdf", "-"])
    letters = "".join(printed.decode().split())
    # Accents and superscripts are set as separate pieces, so those two are only compiled.
    for text in [*NAMES[:-2], "[who]", "[All] 95% > none", "<0.001", "0.008", "β"]:
        assert text.replace(" ", "") in letters
