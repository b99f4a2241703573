"""The time and peak memory of a process."""

import multiprocessing
import os
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def size_of(pid: int, measure: str = "VmHWM") -> int:
    """Return 0 for a process that has ended."""
    try:
        found = re.findall(measure + r":\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return 1024 * int(found[0]) if found else 0


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def median_seconds(runs: list[Cost]) -> float:
    return statistics.median(cost.seconds for cost in runs)


def cells(runs: list[Cost]) -> str:
    """Return a table's cells for the median, the range and the peak."""
    spread = f"{1000 * min(runs).seconds:,.0f} to {1000 * max(runs).seconds:,.0f}"
    return f"{1000 * median_seconds(runs):,.0f} ms | {spread} | {megabytes(max(cost.peak_bytes for cost in runs))}"


def run(command: Sequence[str | Path], given: bytes = b"") -> tuple[Cost, bytes]:
    """Return its output too. What the system reports at its end starts from this process's peak, so it is watched."""
    peak, ended = 0, threading.Event()

    def watch(pid: int) -> None:
        nonlocal peak
        while not ended.wait(0.01):
            peak = max(peak, size_of(pid))

    os.sync()
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
        output, _ = process.communicate(given)
    seconds = time.perf_counter() - start
    ended.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(seconds, peak), output


def _measure(work: Callable[[], float | None]) -> Cost:
    start = time.perf_counter()
    return Cost(work() or time.perf_counter() - start, size_of(os.getpid()))


def apart(work: Callable[[], float | None]) -> Cost:
    """Run a function in a new process, once its imports are done. It may return the seconds that count."""
    os.sync()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (work,))
