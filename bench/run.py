"""Run Tarn and its peers in turn on the same data, check that they agree, and print a table.

Usage: run.py TOOLS [REGEX], as `make bench RUN=REGEX` does. docs/performance.md gives the method.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import peers
import polars as pl
import pyarrow as pa
import pyarrow.parquet
from deltalake import DeltaTable

ROUNDS = 5
SMALL_ROWS = 25_000
TARN = "Tarn"
TARN_REUSING = "Tarn with ReuseBuffers"


@dataclass
class Case:
    title: str
    job: str
    ways: list[str]
    source: Path
    repeats: int
    """How many timed runs each process makes."""
    expected: Path
    """A Parquet file of the rows that must come out."""


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    stored_bytes: int = 0


def digest(rows: pl.DataFrame) -> tuple[object, int, object]:
    """Summarise every value of every row, in any order of the rows."""
    return rows.schema, rows.height, rows.hash_rows().sum()


class Bench:
    def __init__(self, tools: Path, scratch: Path) -> None:
        self.tools = tools
        self.target = scratch / "target"

    def work(self, job: str, way: str, source: Path, target: Path | None, repeats: int) -> tuple[list[float], int]:
        program: list[str | Path] = [sys.executable, Path(peers.__file__)]
        if way.startswith(TARN):
            program = [self.tools / "bin/worker"]
        os.sync()  # so that nobody pays for what the last process left unwritten
        arguments = [f"--source={source}", f"--target={target or ''}", f"--repeats={repeats}", job, way]
        result = json.loads(subprocess.run([*program, *arguments], check=True, stdout=subprocess.PIPE).stdout)
        return result["seconds"], result["peak_bytes"]

    def check(self, case: Case, way: str, into: Measurement) -> None:
        """Stop unless what a way has just written, or would scan, is the expected rows."""
        if case.job == "scan":
            self.work(case.job, way, case.source, self.target, 0)
            rows = pl.read_ipc_stream(self.target)
            self.target.unlink()
        else:
            rows = pl.read_delta(str(self.target))
            files = DeltaTable(self.target).file_uris()
            into.stored_bytes = sum(Path(file.removeprefix("file://")).stat().st_size for file in files)
        if digest(rows) != digest(pl.read_parquet(case.expected)):
            sys.exit(f"{case.title}: {way} gave other rows")

    def measure(self, case: Case) -> dict[str, Measurement]:
        results = {way: Measurement() for way in [TARN, *case.ways]}
        for round_number in range(ROUNDS):
            for way, result in results.items():
                target = None if case.job == "scan" else self.target
                seconds, peak_bytes = self.work(case.job, way, case.source, target, case.repeats)
                result.seconds += seconds
                result.peak_bytes = max(result.peak_bytes, peak_bytes)
                if round_number == ROUNDS - 1:
                    self.check(case, way, result)
                shutil.rmtree(self.target, ignore_errors=True)
        return results


def report(case: Case, results: dict[str, Measurement]) -> None:
    medians = {way: statistics.median(result.seconds) for way, result in results.items()}
    best_peer = min((way for way in case.ways if not way.startswith(TARN)), key=medians.__getitem__)
    print(f"\n### {case.title}\n")
    print("| Engine | Median | Range | Times Tarn's | Peak memory | Files |\n|---|--:|--:|--:|--:|--:|")
    for way, result in results.items():
        ratio = f"{medians[way] / medians[TARN]:.2f}"
        cells = [
            way,
            f"{1000 * medians[way]:,.0f} ms",
            f"{1000 * min(result.seconds):,.0f} to {1000 * max(result.seconds):,.0f}",
            f"**{ratio}**" if way == best_peer else ratio,
            f"{result.peak_bytes / 1e6:,.0f} MB",
            f"{result.stored_bytes / 1e6:.2f} MB" if result.stored_bytes else "",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)


def prepare(bench: Bench, scratch: Path) -> list[Case]:
    lineitem = bench.tools / "tpch/lineitem.parquet"
    small = pyarrow.parquet.ParquetFile(lineitem).read_row_group(0).slice(0, SMALL_ROWS)
    pyarrow.parquet.write_table(small, scratch / "small.parquet")
    with pa.ipc.new_stream(scratch / "small.arrow", small.schema) as writer:
        writer.write_table(small)
    bench.work("load", TARN, lineitem, scratch / "ours", 0)
    bench.work("load", next(iter(peers.LOADS)), lineitem, scratch / "theirs", 0)
    scans = [TARN_REUSING, *peers.SCANS]
    return [
        Case("Parquet to table", "load", list(peers.LOADS), lineitem, 1, lineitem),
        Case("Full scan of the table that Tarn wrote", "scan", scans, scratch / "ours", 3, lineitem),
        Case("Full scan of the table that delta-rs wrote", "scan", scans, scratch / "theirs", 3, lineitem),
        Case(
            "25,000-row overwrite",
            "overwrite",
            peers.OVERWRITES,
            scratch / "small.arrow",
            10,
            scratch / "small.parquet",
        ),
    ]


def main() -> None:
    tools, pattern = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else ""
    print(
        ", ".join(f"{name} {version(name)}" for name in ["deltalake", "polars", "pyarrow"]),
        f"on {os.cpu_count()} cores",
    )
    with tempfile.TemporaryDirectory(dir=tools) as scratch:
        bench = Bench(tools, Path(scratch))
        for case in prepare(bench, Path(scratch)):
            if re.search(pattern, case.title):
                report(case, bench.measure(case))


if __name__ == "__main__":
    main()
