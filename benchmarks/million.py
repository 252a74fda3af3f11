"""A million reviews: the corpus's German and French ones, repeated, each with a distinct number appended."""

import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

from harness import Job, Setting, clwe

import clwe_spacy

SCHEDULER_ADDRESS = "tcp://127.0.0.1:18786"
MALLOC_SETTINGS = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}  # see docs/scale.md


def run_on_cluster(arguments: list) -> None:
    """Run `clwe` with `arguments` on a local scheduler with two workers, whose start-up is timed too."""
    loopback_options = ["--host", "127.0.0.1", "--no-dashboard"]
    scheduler = ["scheduler", *loopback_options, "--port", SCHEDULER_ADDRESS.rpartition(":")[2]]
    workers = ["worker", SCHEDULER_ADDRESS, *loopback_options, "--nworkers", "2", "--nthreads", "1"]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *dask_arguments], env=os.environ | MALLOC_SETTINGS, stderr=subprocess.DEVNULL
        )
        for dask_arguments in (workers, scheduler)
    ]
    try:
        clwe(*arguments, "--scheduler", SCHEDULER_ADDRESS)()
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def jobs(setting: Setting) -> Iterator[Job]:
    reviews = list(clwe_spacy.read(setting.data / "cls-acl10-unprocessed.tar.gz", lang=["de", "fr"]))
    for count in (100_000, 1_000_000):
        source = setting.scratch / "in.jsonl"
        numbered_reviews = zip(range(count), cycle(reviews))
        clwe_spacy.write((replace(r, id=str(n), text=f"{r.text} {n}", meta={}) for n, r in numbered_reviews), source)
        arguments = ["annotate", source, "-o", setting.scratch / "out.jsonl"]
        yield f"`clwe annotate`, {count:,} reviews", clwe(*arguments), "", None
        yield f"`clwe annotate --scheduler`, {count:,} reviews", lambda a=arguments: run_on_cluster(a), "", None
