"""Time every feature beside its peer, and print a Markdown table. Linux only.

python benchmarks/run.py DATA [--pipelines '/models/{}'] [--only corpora vectors]
"""

import argparse
import tempfile
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path

from harness import Measurement, Scaled, Setting, measure

COLUMNS = ("job", "seconds", "CPU", "MB", "peer", "its seconds", "its CPU", "its MB", "peer's time / ours")
GROUPS = (
    "prediction",
    "corpora",
    "tables",
    "conversation",
    "detection",
    "vectors",
    "classifiers",
    "sentences",
    "no_labels",
    "lexicons",
    "labelling_loop",
)


def format_seconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_measurement(measurement: Measurement, factor: float = 1) -> list[str]:
    wall_seconds, cpu_seconds, megabytes = measurement
    return [format_seconds(factor * wall_seconds), format_seconds(factor * cpu_seconds), f"{megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of real corpora")
    parser.add_argument("--pipelines", default="{}", help="the path of a spaCy pipeline, with {} for its name")
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, "million"], default=GROUPS)
    parser.add_argument("--match", default="", help="run only the jobs whose name contains this")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for group in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            setting, measure_once = Setting(args.data, args.pipelines, Path(scratch)), cache(measure)
            for name, run, peer_name, peer in import_module(group).jobs(setting):
                if args.match not in name:
                    continue
                measurement = measure(run)
                cells = [name, *format_measurement(measurement), peer_name, "", "", "", ""]
                if peer is not None:
                    peer_run, factor = (peer.run, peer.factor) if isinstance(peer, Scaled) else (peer, 1)
                    peer_measurement = measure_once(peer_run)
                    ratio = factor * peer_measurement.wall_seconds / measurement.wall_seconds
                    cells[5:] = *format_measurement(peer_measurement, factor), format_seconds(ratio)
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
