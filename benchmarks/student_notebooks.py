"""Run chapters' notebooks in a new environment with Colab's versions, from a site on loopback.

It fails if a cell fails or warns, or if the install changes a package that was there.
"""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_notebook

from decisionbook.paths import ROOT
from decisionbook.site.chapters import INLINE_FIGURES, Chapter, chapters

sys.path.append(str(ROOT / "book" / "_ext"))
from plain_notebooks import plain_notebook, recorded
from site_wheel import write_wheel


class Environment:
    def __init__(self, folder: Path, python: str) -> None:
        self.folder, self.python = folder, str(folder / "bin" / "python")
        subprocess.run([python, "-m", "venv", folder], check=True)
        self.pip("install", "--no-compile", "-r", str(Path(__file__).with_name("colab.txt")))

    def pip(self, *arguments: str) -> list[str]:
        command = [self.python, "-m", "pip", *arguments]
        return subprocess.check_output(command, text=True).splitlines()

    def megabytes(self) -> float:
        return sum(file.lstat().st_size for file in self.folder.rglob("*")) / 1e6

    def run(self, notebook: NotebookNode) -> str:
        """The error or the warnings, if there were any."""
        kernel = AsyncKernelManager()
        launch = [
            self.python,
            "-Xfrozen_modules=off",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
        ]
        kernel._kernel_spec = KernelSpec(argv=launch, language="python")
        try:
            NotebookClient(notebook, kernel).execute(
                cwd=self.folder, env=os.environ | {"MPLBACKEND": INLINE_FIGURES}, cleanup_kc=True
            )
        except CellExecutionError as error:
            return str(error)
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return "".join(output.text for output in outputs if output.get("name") == "stderr")


def check(pages: list[Chapter], colab: Environment, address: str, solutions: bool) -> bool:
    notebooks = [plain_notebook(p, recorded, solutions=solutions, address=address) for p in pages]
    before, size, start = set(colab.pip("freeze")), colab.megabytes(), time.perf_counter()
    faults = [colab.run(new_notebook(cells=notebooks[0].cells[:1]))]
    print(f"Install: {time.perf_counter() - start:.0f} s, {colab.megabytes() - size:.0f} MB")
    after = set(colab.pip("freeze"))
    print(f"Added: {', '.join(sorted(after - before))}\nChanged: {sorted(before - after)}", *faults)
    for page, notebook in zip(pages, notebooks, strict=True):
        start = time.perf_counter()
        faults.append(colab.run(notebook))
        print(f"{page.name}: {time.perf_counter() - start:.0f} s", faults[-1], flush=True)
    return before < after and not any(faults)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", help="such as chapters/methods/power.md; default: all")
    parser.add_argument("--python", default=sys.executable, help="Colab has Python 3.13")
    parser.add_argument("--solutions", action="store_true", help="run the solutions too")
    args = parser.parse_args()
    pages = [Chapter(ROOT, page.removesuffix(".md")) for page in args.pages] or chapters(ROOT)
    with TemporaryDirectory() as site, TemporaryDirectory() as home:
        write_wheel(Path(site))
        handler = partial(SimpleHTTPRequestHandler, directory=site)
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        sys.exit(not check(pages, Environment(Path(home), args.python), address, args.solutions))
