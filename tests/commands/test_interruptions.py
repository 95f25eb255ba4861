"""The installed command, stopped as people stop it."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from decisionbook.errors import BuildError
from decisionbook.paths import EXAMPLES, ROOT
from decisionbook.site import builder
from decisionbook.site.chapters import Chapter, Outputs

PROGRAM = Path(sys.executable).with_name("decisionbook")
PERSON = "Zebedee"
FIGURE = """\
---
jupytext: {text_representation: {format_name: myst}}
kernelspec: {name: python3, display_name: Python 3}
---
```{code-cell}
import matplotlib.pyplot as plt
plt.plot([0, 1])
plt.show()
```
"""

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]


def test_a_closed_pipe_prints_no_traceback():
    table = ROOT / "data/published/uncertainty/table_s8.csv"
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([PROGRAM, "check", table], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_servers_plotting_backend_loses_no_figure(tmp_path):
    (tmp_path / "page.md").write_text(FIGURE)
    notebook = Chapter(tmp_path, "page").run({**os.environ, "MPLBACKEND": "Agg"})
    assert "image/png" in notebook.cells[0].outputs[0].data


def test_a_failure_stops_the_other_chapters(tmp_path, monkeypatch):
    monkeypatch.setattr("decisionbook.site.chapters.cpu_count", lambda: 2)
    started, finished = tmp_path / "started", tmp_path / "finished"
    cells = {
        "slow": f"open(r'{started}', 'w').close(); time.sleep(60); open(r'{finished}', 'w')",
        "failing": f"while not os.path.exists(r'{started}'): time.sleep(0.1)\n1 / 0",
    }
    for name, code in cells.items():
        page = FIGURE.replace("plt.plot([0, 1])", f"import os, time\n{code}")
        (tmp_path / f"{name}.md").write_text(page)
    with pytest.raises(BuildError, match="ZeroDivisionError"):
        Outputs(tmp_path, tmp_path).of([Chapter(tmp_path, name) for name in cells])
    assert not finished.exists()


def test_a_kernel_that_starts_after_the_stop_runs_nothing_and_leaves_no_traceback(tmp_path):
    (tmp_path / "page.md").write_text(FIGURE)
    code = """
import pathlib
from decisionbook.site import builder
from decisionbook.site.chapters import Chapter, Kernels
kernels = Kernels()
kernels.stop()
try:
    Chapter(pathlib.Path.cwd(), "page").run(kernels=kernels)
except RuntimeError:
    print("stopped")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"stopped\n" and b"Traceback" not in done.stderr


def stopped_build(folder, number):
    """Send the signal to a build and its children, once a page has the user's data on disk."""
    trials = pd.read_csv(EXAMPLES / "simulated_approach_avoid.csv").query("Subject == 'sim01'")
    for name in ("data", "temporary"):
        (folder / name).mkdir(exist_ok=True)
    trials.assign(Subject=PERSON).to_csv(folder / "data/approach_avoid.csv", index=False)
    earlier = set(folder.glob("site/.new-*"))
    build = subprocess.Popen(
        [PROGRAM, "build", "site", "--data", "data"],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(folder / "temporary")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background ignores both, and the command would respect that.
        preexec_fn=lambda: [
            signal.signal(s, signal.SIG_DFL) for s in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    while not any(any(new.rglob("*.ipynb")) for new in set(folder.glob("site/.new-*")) - earlier):
        assert build.poll() is None, build.stderr.read()
        time.sleep(0.1)
    os.killpg(build.pid, number)
    return build.communicate()[1], build.returncode


@pytest.mark.site
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP"])
def test_a_stopped_build_clears_up_after_itself_and_after_a_killed_one(tmp_path, name):
    stopped_build(tmp_path, signal.SIGKILL)
    assert len(list(tmp_path.glob("site/.new-*"))) == 1
    # A kill can leave a kernel's list of ports and its empty folder.
    outside = set(tmp_path.glob("temporary/**/*"))
    assert not any(PERSON in file.read_text() for file in outside if file.is_file())

    log, status = stopped_build(tmp_path, signal.Signals[name])
    assert status == 128 + signal.Signals[name]
    assert "Traceback" not in log
    assert not list(tmp_path.glob("site/*"))
    assert set(tmp_path.glob("temporary/**/*")) <= outside


def test_a_pipe_in_a_windows_code_page_gets_greek_letters():
    command = [PROGRAM, "strategies", EXAMPLES / "simulated_approach_avoid.csv"]
    result = subprocess.run(
        command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert "ΔBIC" in result.stdout.decode()


def test_a_second_build_into_one_folder_waits_for_the_first(tmp_path, monkeypatch, capsys):
    first_has_begun, order = threading.Event(), []

    def run(root, work, environment, out):
        (scratch,) = out.glob(".new-*")
        order.append("begun")
        first_has_begun.set()
        while order == ["begun"] and "Waiting" not in capsys.readouterr().err:
            time.sleep(0.01)
        (scratch / "html").mkdir()
        (scratch / "html/index.html").write_text(str(len(order)))
        order.append("done")
        return scratch / "html"

    monkeypatch.setattr(builder, "_run_jupyter_book", run)
    monkeypatch.setattr(builder, "WORK", tmp_path / "work")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(builder.build, tmp_path / "site")
        assert first_has_begun.wait(60)
        assert builder.build(tmp_path / "site") == first.result()
    assert order == ["begun", "done"] * 2
    assert (tmp_path / "site/index.html").read_text() == "3"


def test_accents_in_paths_where_the_locale_is_ascii(tmp_path):
    file = shutil.copy(ROOT / "data/published/uncertainty/table_s8.csv", tmp_path / "déjà.csv")
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = subprocess.run([PROGRAM, "mixed", file, "y ~ (1 | a)"], env=plain, capture_output=True)
    assert result.stderr.decode().startswith("decisionbook: déjà.csv: no column named y")
