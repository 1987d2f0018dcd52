"""Timing whole processes."""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
# A child's peak memory starts from its parent's, so a small Python stands between.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{seconds} {peak}")
sys.exit(code)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    last_line: str


def measure(command):
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-c", LAUNCHER, figures.name, *map(str, command)],
            cwd=ROOT,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"{command} exited {done.returncode}:\n{done.stderr[-2000:]}")
        seconds, kilobytes = map(float, figures.read().split())
    return Timing(seconds, kilobytes * 1024 / 1e6, done.stdout.strip().rpartition("\n")[2])


def side_by_side(*commands, runs=3):
    """The commands take turns."""
    return median_of([[measure(command) for command in commands] for _ in range(runs)])


def median_of(rounds):
    """For each command, its median time and its highest peak of memory."""
    return [
        Timing(
            statistics.median(timing.seconds for timing in timings),
            max(timing.megabytes for timing in timings),
            timings[-1].last_line,
        )
        for timings in zip(*rounds, strict=True)
    ]
