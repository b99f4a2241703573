"""The first Iceberg sync of a table with many files, and one after an append."""

import shutil
import sys
from pathlib import Path

import memory
import polars as pl
import pyarrow.parquet
from harness import ROUNDS, Bench
from pyiceberg.table import StaticTable

TITLE = "Iceberg sync of 100,000 files"
FILES, ROWS_EACH, PARTITIONS = 100_000, 10, 100


def prepare(bench: Bench, table: Path) -> None:
    """Give each file ten rows of lineitem, with zeros for its data pages, which a sync so cannot have read."""
    rows = pyarrow.parquet.read_table(bench.tools / "tpch/lineitem.parquet").slice(0, FILES * ROWS_EACH)
    for number in range(FILES):
        file = table / f"part={number % PARTITIONS}/{number}.parquet"
        file.parent.mkdir(parents=True, exist_ok=True)
        out = pyarrow.BufferOutputStream()
        pyarrow.parquet.write_table(rows.slice(number * ROWS_EACH, ROWS_EACH), out, store_schema=False)
        content = out.getvalue().to_pybytes()
        footer = int.from_bytes(content[-8:-4], "little") + 8
        file.write_bytes(content[:4] + bytes(len(content) - footer - 4) + content[-footer:])
    bench.tarn("convert", table, "--partition-by", "part INT")
    bench.tarn("checkpoint", table)


def sync(bench: Bench, table: Path) -> tuple[memory.Cost, int]:
    """Return the whole command's cost, and the bytes that it adds to the metadata."""

    def size() -> int:
        return sum(file.stat().st_size for file in table.glob("metadata/*"))

    before = size()
    return bench.timed("iceberg", "sync", table), size() - before


def report(bench: Bench, scratch: Path) -> None:
    table, row = scratch / "many_files", scratch / "one_row.parquet"
    prepare(bench, table)
    pl.read_parquet(bench.tools / "tpch/lineitem.parquet", n_rows=1).with_columns(part=0).write_parquet(row)
    runs: dict[str, list[tuple[memory.Cost, int]]] = {"The first sync": [], "After one append": []}
    for _ in range(ROUNDS):
        shutil.rmtree(table / "metadata", ignore_errors=True)
        runs["The first sync"].append(sync(bench, table))
        bench.tarn("write", table, row, "--mode", "append")
        runs["After one append"].append(sync(bench, table))
    counts = [task.file.record_count for task in StaticTable.from_metadata(str(table)).scan().plan_files()]
    if (len(counts), sum(counts)) != (FILES + ROUNDS, FILES * ROWS_EACH + ROUNDS):
        sys.exit(f"{TITLE}: PyIceberg finds {sum(counts)} rows in {len(counts)} files")
    print(f"\n### {TITLE}\n\n| Job | Median | Range | Peak memory | Metadata written |\n|---|--:|--:|--:|--:|")
    for job, results in runs.items():
        print(f"| {job} | {memory.cells([cost for cost, _ in results])} | {results[-1][1] / 1e3:,.0f} kB |", flush=True)
    shutil.rmtree(table)
