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
from deltalake import DeltaTable, QueryBuilder

ROUNDS = 5
SMALL_ROWS = 25_000
TARN = "Tarn"
TARN_REUSING = "Tarn with ReuseBuffers"
WITH_VECTORS = " with deletion vectors"
CHANGED_ROWS = 30_000
KEY = ["l_orderkey", "l_linenumber"]
DELETED = "l_partkey % 200 = 7"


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

    def work(
        self, job: str, way: str, source: Path, target: Path | None, repeats: int, table: Path | None = None
    ) -> tuple[list[float], int]:
        program: list[str | Path] = [sys.executable, Path(peers.__file__)]
        if way.startswith(TARN):
            program = [self.tools / "bin/worker"]
        os.sync()  # so that nobody pays for what the last process left unwritten
        options = {"source": source, "target": target, "table": table, "where": DELETED, "repeats": str(repeats)}
        arguments = [*(f"--{name}={value or ''}" for name, value in options.items()), job, way]
        result = json.loads(subprocess.run([*program, *arguments], check=True, stdout=subprocess.PIPE).stdout)
        return result["seconds"], result["peak_bytes"]

    def check(self, case: Case, way: str, into: Measurement) -> None:
        """Stop unless what a way has just written, or would scan, is the expected rows."""
        if case.job == "scan":
            self.work(case.job, way, case.tables.get(way, case.source), self.target, 0)
            rows = pl.read_ipc_stream(self.target)
            self.target.unlink()
        else:
            table = DeltaTable(self.target)
            rows = pl.DataFrame(pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all()))
            files = [Path(file.removeprefix("file://")) for file in table.file_uris()]
            if way in case.tables:  # the others are links to the files that were there
                files = [file for file in self.target.glob("[!_.]*") if file.stat().st_nlink == 1]
            into.stored_bytes = sum(file.stat().st_size for file in files)
        if digest(rows) != digest(pl.read_parquet(case.expected)):
            sys.exit(f"{case.title}: {way} gave other rows")

    def measure(self, case: Case) -> dict[str, Measurement]:
        results = {way: Measurement() for way in [TARN, *case.ways]}
        for round_number in range(ROUNDS):
            for way, result in results.items():
                is_spark, is_last = way.startswith(peers.SPARK), round_number == ROUNDS - 1
                if is_spark and not is_last:  # it takes a minute to get warm
                    continue
                table, repeats = case.tables.get(way), 3 if is_spark else case.repeats
                source, target = (table or case.source, None) if case.job == "scan" else (case.source, self.target)
                seconds, peak_bytes = self.work(case.job, way, source, target, repeats, table)
                result.seconds += seconds
                result.peak_bytes = max(result.peak_bytes, 0 if is_spark else peak_bytes)
                if is_last:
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
            f"{result.peak_bytes / 1e6:,.0f} MB" if result.peak_bytes else "",
            f"{result.stored_bytes / 1e6:.2f} MB" if result.stored_bytes else "",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    if case.job != "scan" and TARN + WITH_VECTORS in medians:
        lead = medians[best_peer] / medians[TARN + WITH_VECTORS]
        print(f"\nWith deletion vectors Tarn is **{lead:.1f}** times as fast as the fastest peer.")


def save_stream(rows: pa.Table, path: Path) -> Path:
    with pa.ipc.new_stream(path, rows.schema) as writer:
        writer.write_table(rows)
    return path


def prepare_changes(bench: Bench, scratch: Path, lineitem: Path) -> list[Case]:
    """Each engine starts from the table that it writes itself, except that Spark takes Tarn's."""
    ours, marked, theirs = scratch / "ours", scratch / "marked", scratch / "theirs"
    tarn = bench.tools / "bin/tarn"
    subprocess.run([tarn, "write", marked, lineitem, "--deletion-vectors", "--quiet"], check=True)
    tables = {TARN: ours, TARN + WITH_VECTORS: marked, peers.SPARK: ours, peers.SPARK + WITH_VECTORS: marked}
    tables |= dict.fromkeys(peers.MERGES, theirs)
    rows, schema = pl.read_parquet(lineitem), pyarrow.parquet.read_schema(lineitem)

    def change(title: str, name: str, job: str, ways: list[str], expected: pl.DataFrame) -> Case:
        expected.write_parquet(scratch / f"{name}.parquet", compression="lz4")
        ways = [TARN + WITH_VECTORS, *ways, peers.SPARK, peers.SPARK + WITH_VECTORS]
        return Case(title, job, ways, scratch / f"{name}.arrow", 1, scratch / f"{name}.parquet", tables)

    def upsert(title: str, name: str, old: pl.DataFrame, new: pl.DataFrame) -> Case:
        source = pl.concat([old.with_columns(pl.col("l_comment") + "!"), new])
        save_stream(source.to_arrow().cast(schema), scratch / f"{name}.arrow")
        return change(title, name, "upsert", peers.MERGES, pl.concat([rows.join(source, KEY, how="anti"), source]))

    newer = rows.tail(CHANGED_ROWS // 2).with_columns(pl.col("l_orderkey") + 1_000_000)
    scattered = upsert("Scattered 0.5% upsert", "scattered", rows.sample(CHANGED_ROWS, seed=1, shuffle=True), newer[:0])
    scans = {way: scratch / f"after {way}" for way in [TARN, TARN + WITH_VECTORS, peers.MERGES[0]]}
    for way, after in scans.items():
        bench.work("upsert", way, scattered.source, after, 0, tables[way])
    scans |= dict.fromkeys(peers.SCANS, scans[peers.MERGES[0]])
    return [
        scattered,
        Case("Full scan after it", "scan", [TARN + WITH_VECTORS, *peers.SCANS], ours, 3, scattered.expected, scans),
        upsert("Upsert of recent keys", "recent", rows.tail(CHANGED_ROWS // 2), newer),
        change("Scattered 0.5% delete", "delete", "delete", peers.MERGES[:1], rows.remove(pl.sql_expr(DELETED))),
    ]


def prepare(bench: Bench, scratch: Path) -> list[Case]:
    lineitem = bench.tools / "tpch/lineitem.parquet"
    small = pyarrow.parquet.ParquetFile(lineitem).read_row_group(0).slice(0, SMALL_ROWS)
    pyarrow.parquet.write_table(small, scratch / "small.parquet")
    save_stream(small, scratch / "small.arrow")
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
        *prepare_changes(bench, scratch, lineitem),
    ]


def main() -> None:
    tools, pattern = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else ""
    print(
        ", ".join(f"{name} {version(name)}" for name in ["deltalake", "polars", "pyarrow", "pyspark"]),
        f"on {os.cpu_count()} cores",
    )
    with tempfile.TemporaryDirectory(dir=tools) as scratch:
        bench = Bench(tools, Path(scratch))
        for case in prepare(bench, Path(scratch)):
            if re.search(pattern, case.title):
                report(case, bench.measure(case))


if __name__ == "__main__":
    main()
