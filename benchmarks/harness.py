"""Timing of one job in its own process, so that no cache is warm and the peak memory is the job's."""

import multiprocessing
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

Run = Callable[[], object]

_MAX_RUN_COUNT = 3
_REPEAT_BUDGET_SECONDS = 6  # no further run starts after this time, which includes preparation


@dataclass(frozen=True)
class Prepared:
    """A run with untimed set-up: `prepare()` loads what is needed and returns the function to time."""

    prepare: Callable[[], Run]


@dataclass
class Scaled:
    """A peer that is too slow for the whole job. Its time is that of `run` on a part, times `factor`."""

    run: Prepared
    factor: float


@dataclass
class Setting:
    data: Path  # the directory of the real corpora
    pipelines: str  # the path of a spaCy pipeline, with {} for its name
    scratch: Path  # a temporary directory

    def reviews(self) -> Path:
        """Unpack the review corpus, and return its directory."""
        shutil.unpack_archive(self.data / "cls-acl10-unprocessed.tar.gz", self.scratch, filter="data")
        return self.scratch / "cls-acl10-unprocessed"

    def vectors(self, name: str) -> str:
        """Return the path of the spaCy pipeline `name`."""
        return self.pipelines.format(name)


class Measurement(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # of all threads and child processes
    peak_megabytes: float  # of the largest process


Job = tuple[str, Run | Prepared, str, Run | Prepared | Scaled | None]  # name, our run, the peer's name, its run


def python(*arguments: object) -> Run:
    """Return a run of the Python interpreter with `arguments`."""
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def clwe(*arguments: object) -> Run:
    """Return a run of the `clwe` command with `arguments`."""
    return python("-m", "clwe_spacy", *arguments)


def _get_usages() -> list[resource.struct_rusage]:
    return [resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)]


def _get_cpu_seconds() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in _get_usages())


def _measure_in_child(run: Run | Prepared, connection: Connection) -> None:
    function = run.prepare() if isinstance(run, Prepared) else run
    wall_start, cpu_start = time.perf_counter(), _get_cpu_seconds()
    function()
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, _get_cpu_seconds() - cpu_start
    connection.send(Measurement(wall_seconds, cpu_seconds, max(usage.ru_maxrss for usage in _get_usages()) / 1024))


def measure(run: Run | Prepared) -> Measurement:
    """Return the fastest of up to three runs, each in a new process."""
    context, measurements = multiprocessing.get_context("fork"), []
    start = time.perf_counter()
    while len(measurements) < _MAX_RUN_COUNT and time.perf_counter() - start < _REPEAT_BUDGET_SECONDS:
        receiver, sender = context.Pipe()
        child = context.Process(target=_measure_in_child, args=(run, sender))
        child.start()
        sender.close()
        measurements.append(receiver.recv())
        child.join()
    return min(measurements)
