"""Stopwatches that both sides of a comparison use."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

# The kernel counts a parent's memory in a child's peak, so a small process does the starting.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def median_ms(function: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    for item in inputs[:3]:
        function(item)
    seconds = []
    for item in inputs:
        start = time.perf_counter()
        function(item)
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def in_turn(
    ours: Callable[[], float], theirs: Callable[[], float], rounds: int = 6
) -> tuple[float, float]:
    """Each side's best time. A shared machine's speed drifts, so the sides alternate."""
    own, others = zip(*((ours(), theirs()) for _ in range(rounds)), strict=True)
    return min(own), min(others)


def whole_process(*command: str | os.PathLike[str]) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    seconds, memory = subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]).split()
    return float(seconds), float(memory)
