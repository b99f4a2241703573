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
import uuid
from importlib.metadata import version
from pathlib import Path

import both_engines
import iceberg_sync
import ingest
import memory
import pages
import peers
import pipelines
import polars as pl
import pyarrow.parquet
import remote
import tpch
from deltalake import DeltaTable, convert_to_deltalake, write_deltalake
from harness import TARN, TARN_MERGING, TARN_REUSING, WITH_VECTORS, Bench, Case, report, save_stream

SMALL_ROWS = 25_000
CHANGED_ROWS = 30_000
SMALL_FILES = 1000
APPENDS = 200
KEY = ["l_orderkey", "l_linenumber"]
DELETED = "l_partkey % 200 = 7"
ONE_PART = "l_partkey = 123456"
PLANNING = "Finding a row among a million files"
FROM_CSV = "CSV to table"
GROWTH = "24,612 one-row commits"


def prepare_changes(bench: Bench, scratch: Path, lineitem: Path) -> list[Case]:
    """Each engine starts from the table that it writes itself, except that Spark takes Tarn's."""
    ours, marked, theirs = scratch / "ours", scratch / "marked", scratch / "theirs"
    bench.tarn("write", marked, lineitem, "--deletion-vectors")
    tables = {TARN: ours, TARN + WITH_VECTORS: marked, peers.SPARK: ours, peers.SPARK + WITH_VECTORS: marked}
    tables |= {TARN_MERGING: marked} | dict.fromkeys(peers.MERGES, theirs)
    rows, schema = pl.read_parquet(lineitem), pyarrow.parquet.read_schema(lineitem)

    def change(title: str, name: str, job: str, ways: list[str], expected: pl.DataFrame) -> Case:
        expected.write_parquet(scratch / f"{name}.parquet", compression="lz4")
        ways = [TARN + WITH_VECTORS, *ways, peers.SPARK, peers.SPARK + WITH_VECTORS]
        return Case(title, job, ways, scratch / f"{name}.arrow", 1, scratch / f"{name}.parquet", tables, DELETED)

    def upsert(title: str, name: str, old: pl.DataFrame, new: pl.DataFrame) -> Case:
        source = pl.concat([old.with_columns(pl.col("l_comment") + "!"), new])
        save_stream(source.to_arrow().cast(schema), scratch / f"{name}.arrow")
        merged = pl.concat([rows.join(source, KEY, how="anti"), source])
        return change(title, name, "upsert", [TARN_MERGING, *peers.MERGES], merged)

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


def prepare_maintenance(bench: Bench, scratch: Path, lineitem: Path) -> list[Case]:
    rows, pieces = pyarrow.parquet.read_table(lineitem), scratch / "pieces"
    pieces.mkdir()
    size = -(-rows.num_rows // SMALL_FILES)
    for i in range(SMALL_FILES):
        pyarrow.parquet.write_table(rows.slice(i * size, size), pieces / f"{i:04}.parquet")
    convert_to_deltalake(pieces)
    appended = {way: scratch / f"appended by {way}" for way in (TARN, "delta-rs")}
    for i in range(APPENDS):
        piece = rows.slice(i * -(-rows.num_rows // APPENDS), -(-rows.num_rows // APPENDS))
        write_deltalake(appended["delta-rs"], piece, mode="append")
        stream = save_stream(piece, scratch / "piece.arrow")
        bench.tarn("write", appended[TARN], stream, "--mode=append", "--property=delta.autoOptimize.autoCompact=false")
    numbers = range(peers.SMALL_COMMITS)
    pl.DataFrame({"id": numbers, "text": [f"event {n}" for n in numbers]}).write_parquet(scratch / "events.parquet")
    ways, both = peers.OPTIMIZES, [TARN, *peers.OPTIMIZES]
    appended |= dict.fromkeys(ways, appended["delta-rs"])
    probes = ["l_partkey = 123456", "l_shipdate = '1996-03-13'"]
    return [
        Case("300 one-row commits", "commits", ["delta-rs"], lineitem, 1, scratch / "events.parquet"),
        Case("Compaction of each engine's own 200 appends", "compact", ways, lineitem, 1, lineitem, appended),
        Case(
            "Compaction of 1,000 files of pyarrow's",
            "compact",
            ways,
            lineitem,
            1,
            lineitem,
            dict.fromkeys(both, pieces),
        ),
        Case("Z-order", "zorder", ways, lineitem, 1, lineitem, dict.fromkeys(both, scratch / "theirs"), probes=probes),
    ]


def prepare_planning(scratch: Path) -> Case:
    """Have delta-rs checkpoint a log of a million files, of which only the one that is looked for exists."""
    table, wanted = scratch / "million", 654_321
    columns = ["id", *(f"c{i}" for i in range(4))]
    rows = pl.DataFrame({name: [1000 * wanted + 5] for name in columns}).with_columns(
        day=pl.lit(wanted % 1000, pl.Int64)
    )
    write_deltalake(table, rows.to_arrow(), partition_by=["day"])
    rows.write_parquet(scratch / "found.parquet")
    with (table / f"_delta_log/{1:020}.json").open("w") as commit:
        for n in (n for n in range(1_000_000) if n != wanted):
            lowest, highest = (dict.fromkeys(columns, 1000 * n + end) for end in (0, 999))
            stats = {
                "numRecords": 1000,
                "minValues": lowest,
                "maxValues": highest,
                "nullCount": dict.fromkeys(columns, 0),
            }
            add: dict[str, object] = {
                "path": f"day={n % 1000}/part-{uuid.uuid4()}.parquet",
                "partitionValues": {"day": str(n % 1000)},
            }
            add |= {
                "size": 1 << 20,
                "modificationTime": n,
                "dataChange": True,
                "stats": json.dumps(stats, separators=(",", ":")),
            }
            commit.write(json.dumps({"add": add}) + "\n")
    DeltaTable(table).create_checkpoint()
    where = f"id = {1000 * wanted + 5}"
    return Case(PLANNING, "scan", list(peers.LOOKUPS), table, 1, scratch / "found.parquet", where=where)


def generate_csv(bench: Bench, scratch: Path, scale: int) -> Path:
    options = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={scratch / str(scale)}"]
    subprocess.run([bench.tools / "venv/bin/tpchgen-cli", "csv", *options], check=True)
    return scratch / f"{scale}/lineitem.csv"


def report_csv(bench: Bench, scratch: Path) -> None:
    source, expected = generate_csv(bench, scratch, 1), bench.tools / "tpch/lineitem.parquet"
    case = Case(FROM_CSV, "load", list(peers.CSV_LOADS), source, 1, expected)
    report(case, bench.measure(case))
    source = generate_csv(bench, scratch, 10)
    (seconds,), peak_bytes = bench.work("load", TARN, source, bench.target, 1)
    rows, wanted = DeltaTable(bench.target).count(), pl.scan_csv(source).select(pl.len()).collect().item()
    if rows != wanted:
        sys.exit(f"{FROM_CSV}: Tarn loaded {rows} of {wanted} rows")
    print(f"\nAt scale 10 Tarn takes {seconds:.1f} s and {peak_bytes / 1e6:,.0f} MB.")
    shutil.rmtree(bench.target)
    source.unlink()


def report_growth(bench: Bench) -> None:
    runs = []
    for _ in range(3):
        cost, output = memory.run([bench.tools / "bin/worker", f"--target={bench.target}", "growth"])
        runs.append(json.loads(output) | {"peak_bytes": cost.peak_bytes})
        shutil.rmtree(bench.target)
    median = statistics.median
    measures = {
        "Live files at the end": [run["files"] for run in runs],
        "Seconds for the last thousand commits": [sum(run["commits"][-1000:]) for run in runs],
        "Times the first thousand": [sum(run["commits"][-1000:]) / sum(run["commits"][:1000]) for run in runs],
        "Milliseconds more to open and scan than if written at once": [
            1000 * (median(run["scans_grown"]) - median(run["scans_once"])) for run in runs
        ],
        "Peak memory in MB": [run["peak_bytes"] / 1e6 for run in runs],
    }
    print(f"\n### {GROWTH}\n\n| Measure | Median | Range |\n|---|--:|--:|")
    for name, values in measures.items():
        print(f"| {name} | {median(values):.3g} | {min(values):.3g} to {max(values):.3g} |")


def prepare(bench: Bench, scratch: Path) -> list[Case]:
    lineitem = bench.tools / "tpch/lineitem.parquet"
    small = pyarrow.parquet.ParquetFile(lineitem).read_row_group(0).slice(0, SMALL_ROWS)
    pyarrow.parquet.write_table(small, scratch / "small.parquet")
    save_stream(small, scratch / "small.arrow")
    bench.work("load", TARN, lineitem, scratch / "ours", 0)
    bench.work("load", next(iter(peers.LOADS)), lineitem, scratch / "theirs", 0)
    pl.read_parquet(lineitem).filter(pl.sql_expr(ONE_PART)).write_parquet(scratch / "part.parquet")
    scans, sieves = [TARN_REUSING, *peers.SCANS], [*list(peers.LOOKUPS)[1:], *peers.SIEVES]
    return [
        Case("Parquet to table", "load", list(peers.LOADS), lineitem, 1, lineitem),
        Case("Full scan of the table that Tarn wrote", "scan", scans, scratch / "ours", 3, lineitem),
        Case("Full scan of the table that delta-rs wrote", "scan", scans, scratch / "theirs", 3, lineitem),
        Case(
            "A condition that skips no file",
            "scan",
            sieves,
            scratch / "ours",
            3,
            scratch / "part.parquet",
            where=ONE_PART,
        ),
        Case(
            "25,000-row overwrite",
            "overwrite",
            peers.OVERWRITES,
            scratch / "small.arrow",
            10,
            scratch / "small.parquet",
        ),
        *prepare_changes(bench, scratch, lineitem),
        *prepare_maintenance(bench, scratch, lineitem),
    ]


def main() -> None:
    tools, pattern = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else ""
    print(
        ", ".join(
            f"{name} {version(name)}"
            for name in ["deltalake", "polars", "pyarrow", "pyspark", "duckdb", "confluent-kafka"]
        ),
        f"on {os.cpu_count()} cores",
    )
    with tempfile.TemporaryDirectory(dir=tools) as scratch:
        bench = Bench(tools, Path(scratch))
        for case in prepare(bench, Path(scratch)):
            if re.search(pattern, case.title):
                report(case, bench.measure(case))
        if re.search(pattern, FROM_CSV):
            report_csv(bench, Path(scratch))
        if re.search(pattern, PLANNING):
            case = prepare_planning(Path(scratch))
            report(case, bench.measure(case))
        if re.search(pattern, GROWTH):
            report_growth(bench)
        if re.search(pattern, tpch.TITLE):
            tpch.report(tools, Path(scratch))
        if re.search(pattern, pipelines.TITLE):
            pipelines.report(bench, Path(scratch))
        if re.search(pattern, both_engines.TITLE):
            both_engines.report(bench, Path(scratch))
        if any(re.search(pattern, title) for title in ingest.TITLES):
            ingest.report(bench, Path(scratch), pattern)
        if re.search(pattern, iceberg_sync.TITLE):
            iceberg_sync.report(bench, Path(scratch))
        if re.search(pattern, pages.TITLE):
            pages.report(bench, Path(scratch))
        if re.search(pattern, remote.TITLE):
            remote.report(bench, Path(scratch))


if __name__ == "__main__":
    main()
