"""Run independent jobs on all local cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

from decisionbook.errors import InputError
from decisionbook.settings import Setting

Item = TypeVar("Item")
Result = TypeVar("Result")

SECONDS_TO_CONNECT = 10
# Each task costs a cluster some milliseconds, so jobs go in batches: just enough to share evenly.
BATCHES_PER_THREAD = 4


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Inside this block, recovery, power and replicates run on the Dask scheduler at `address`.

    Its workers need the same version of decisionbook. Results are those of a local run.
    """
    before = Setting.CLUSTER.get()
    os.environ[Setting.CLUSTER] = address or before
    try:
        yield
    finally:
        os.environ[Setting.CLUSTER] = before


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int | None = None,
    progress: str | None = None,
    threads: bool = False,
) -> list[Result]:
    """``[function(item) for item in items]``, in `workers` processes (default: one per core).

    `progress` labels a progress bar. It is drawn on a terminal only, so none is left in a
    notebook's output or a log. `threads` replace the processes, for work that is mostly compiled
    code: they share it, where each process would compile its own.
    """
    items = list(items)
    if Setting.CLUSTER.get() and workers is None:
        results = _from_cluster(function, items)
    else:
        pool = Parallel(workers or -1, "threading" if threads else None, return_as="generator")
        results = pool(map(delayed(function), items))
    hidden = None if progress else True
    return list(tqdm(results, progress, total=len(items), leave=False, disable=hidden))


def _from_cluster(function: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
    if find_spec("distributed") is None:
        raise InputError('a cluster needs Dask: in the project\'s folder, pip install ".[dask]"')
    from distributed import Client

    address = Setting.CLUSTER.get()
    try:
        client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot use the Dask scheduler at {address}: {error}") from None
    with client:
        # The function, with all the data that it holds, goes to each worker once. As a task's
        # result, it can be made again if a worker dies.
        shared = client.submit(_Parcel.open, _Parcel(function), pure=False)
        size = max(len(items) // (BATCHES_PER_THREAD * (sum(client.nthreads().values()) or 1)), 1)
        batches = [_Parcel(items[start : start + size]) for start in range(0, len(items), size)]
        for future in client.map(_call, batches, function=shared, pure=False):
            yield from future.result()


class _Parcel:
    """Hides a value from Dask, which would look for tasks of its own inside tuples and lists."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    def open(self) -> Any:
        return self.contents


def _call(batch: _Parcel, function: Callable) -> list:
    # Dask limits its workers' BLAS threads, but not glmm's, which would spin against each other.
    os.environ.setdefault("RAYON_NUM_THREADS", "1")
    return [function(item) for item in batch.open()]
