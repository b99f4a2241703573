"""Run the ways of one job in turn, check that they agree, and print a table."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import memory
import peers
import polars as pl
import pyarrow as pa
import pyarrow.parquet
from deltalake import DeltaTable, QueryBuilder

ROUNDS = 5
TARN = "Tarn"
TARN_REUSING = "Tarn with ReuseBuffers"
WITH_VECTORS = " with deletion vectors"
TARN_MERGING = "Tarn's MERGE" + WITH_VECTORS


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
    tables: dict[str, Path] = field(default_factory=dict)
    """The table that a way changes or scans, if it has one of its own."""
    where: str = ""
    """The rows to delete or scan."""
    probes: list[str] = field(default_factory=list)
    """Conditions for which to report how much of the result must be read."""


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    stored_bytes: int = 0
    shares_read: list[float] = field(default_factory=list)


def digest(rows: pl.DataFrame) -> tuple[object, int, object]:
    """Summarise every value of every row, in any order of the rows."""
    return rows.schema, rows.height, rows.hash_rows().sum()


def save_stream(rows: pa.Table, path: Path) -> Path:
    with pa.ipc.new_stream(path, rows.schema) as writer:
        writer.write_table(rows)
    return path


class Bench:
    def __init__(self, tools: Path, scratch: Path) -> None:
        self.tools = tools
        self.target = scratch / "target"

    def tarn(self, *arguments: str | Path) -> bytes:
        return subprocess.run([self.tools / "bin/tarn", *arguments], check=True, stdout=subprocess.PIPE).stdout

    def timed(self, *arguments: str | Path) -> memory.Cost:
        return memory.run([self.tools / "bin/tarn", *arguments, "--quiet"])[0]

    def work(
        self,
        job: str,
        way: str,
        source: Path | str,
        target: Path | str | None,
        repeats: int,
        table: Path | None = None,
        where: str = "",
        proxy: str = "",
    ) -> tuple[list[float], int]:
        program: list[str | Path] = [sys.executable, Path(peers.__file__)]
        if way.startswith(TARN):
            program = [self.tools / "bin/worker"]
        os.sync()  # so that nobody pays for what the last process left unwritten
        options = {"source": source, "target": target, "table": table, "where": where, "proxy": proxy}
        arguments = [*(f"--{name}={value or ''}" for name, value in options.items()), f"--repeats={repeats}", job, way]
        result = json.loads(subprocess.run([*program, *arguments], check=True, stdout=subprocess.PIPE).stdout)
        return result["seconds"], result["peak_bytes"]

    def check(self, case: Case, way: str, into: Measurement) -> None:
        """Stop unless what a way has just written, or would scan, is the expected rows."""
        if case.job == "scan":
            self.work(case.job, way, case.tables.get(way, case.source), self.target, 0, None, case.where)
            rows = pl.read_ipc_stream(self.target)
            self.target.unlink()
        else:
            table = DeltaTable(self.target)
            rows = pl.DataFrame(pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()))
            files = [Path(file.removeprefix("file://")) for file in table.file_uris()]
            if way in case.tables:  # the others are links to the files that were there
                files = [file for file in self.target.glob("[!_.]*") if file.stat().st_nlink == 1]
            into.stored_bytes = sum(file.stat().st_size for file in files)
            for probe in case.probes:
                explain = ["read", str(self.target), "--where", probe, "--explain", "--format", "json"]
                into.shares_read.append(json.loads(self.tarn(*explain))["rows_read"] / rows.height)
        expected = pl.read_parquet(case.expected)
        if case.source.suffix == ".csv":  # from which each engine infers types of its own
            rows = rows.cast(expected.schema)
        if digest(rows) != digest(expected):
            sys.exit(f"{case.title}: {way} gave other rows")

    def measure(self, case: Case) -> dict[str, Measurement]:
        results = {way: Measurement() for way in [TARN, *case.ways]}
        for round_number in range(ROUNDS):
            for way, result in results.items():
                is_spark, is_first = way.startswith(peers.SPARK), round_number == 0
                if is_spark and not is_first:  # it takes a minute to get warm
                    continue
                table, repeats = case.tables.get(way), 2 if is_spark else case.repeats
                source, target = (table or case.source, None) if case.job == "scan" else (case.source, self.target)
                seconds, peak_bytes = self.work(case.job, way, source, target, repeats, table, case.where)
                result.seconds += seconds
                result.peak_bytes = max(result.peak_bytes, peak_bytes)
                if is_first:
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
            memory.megabytes(result.peak_bytes),
            f"{result.stored_bytes / 1e6:.2f} MB" if result.stored_bytes else "",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    for i, probe in enumerate(case.probes):
        shares = ", ".join(f"{result.shares_read[i]:.0%} of the rows after {way}" for way, result in results.items())
        print(f"\n`{probe}` reads {shares}.")
    for way in medians:
        if way.startswith(TARN) and way != TARN:
            print(f"\n{way} is **{medians[best_peer] / medians[way]:.2f}** times as fast as the fastest peer.")
