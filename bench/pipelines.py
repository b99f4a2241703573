"""A pipeline's update after 0.1% of its bronze table changes, beside a full refresh and an overwrite script."""

import functools
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import duckdb
import memory
import polars as pl
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from harness import ROUNDS, Bench, digest

TITLE = "A pipeline over 10 million rows"
ROWS, CHANGED_ROWS = 10_000_000, 10_000
BRONZE = f"""SELECT i AS id, hash(i, 1) % 1000000 AS customer, DATE '2022-01-01' + (i * 1095 // {ROWS})::INT AS day,
  ['north', 'south', 'east', 'west'][1 + i % 4] AS region, (hash(i, 2) % 50000 / 100)::DECIMAL(10,2) AS price,
  1 + i % 9 AS quantity, md5(i::VARCHAR) AS reference FROM range({ROWS}) t(i)"""
SILVER = (
    "SELECT id, customer, day, upper(region) AS region, price * quantity AS amount, reference FROM {} WHERE price > 0"
)
GOLD = "SELECT day, region, count(*) AS orders, sum(amount) AS total FROM silver GROUP BY day, region"
PIPELINE = f"""CREATE MATERIALIZED VIEW silver (PRIMARY KEY (id)) AS {SILVER.format("delta.`bronze`")};
CREATE MATERIALIZED VIEW gold AS {GOLD};"""
CHANGES = {"Recent rows": f"id >= {ROWS - 10 * CHANGED_ROWS} AND id % 10 = 3", "Scattered rows": "id % 1000 = 3"}
UPDATE, FULL, SCRIPT, IDLE = "Update", "Full refresh", "delta-rs and DuckDB overwrite", "Nothing to do"


def rows_of(table: Path) -> pa.RecordBatchReader:
    stream = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t")
    return pa.RecordBatchReader.from_stream(stream)


def overwrite(folder: Path) -> None:
    """Do the whole job as one would without a pipeline. Only delta-rs can read bronze's deletion vectors."""
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")  # it would print into the table
        db.register("bronze", rows_of(folder / "bronze"))
        write_deltalake(folder / "script/silver", db.sql(SILVER.format("bronze")), mode="overwrite")
        db.read_parquet(DeltaTable(folder / "script/silver").file_uris()).create_view("silver")
        write_deltalake(folder / "script/gold", db.sql(GOLD), mode="overwrite")


def check(folder: Path) -> None:
    for name in ("silver", "gold"):
        ours, theirs = (pl.DataFrame(rows_of(folder / side / name).read_all()) for side in ("lake", "script"))
        if digest(ours) != digest(theirs.cast(ours.schema)):
            sys.exit(f"{TITLE}: {name} has other rows")


def generate(source: Path) -> None:
    duckdb.sql(f"SELECT * REPLACE (customer::BIGINT AS customer) FROM ({BRONZE})").write_parquet(str(source))


def create(bench: Bench, folder: Path, source: Path) -> None:
    bench.tarn("write", folder / "bronze", source, "--deletion-vectors", "--change-feed")
    (folder / "pipeline.yml").write_text("name: bench\nstorage: lake\ndeletion_vectors: true\n")
    (folder / "pipeline.sql").write_text(PIPELINE)


def change(bench: Bench, folder: Path, where: str) -> None:
    bench.tarn("update", folder / "bronze", "--set", "quantity = quantity + 1", "--where", where)


def measure(bench: Bench, folder: Path, where: str) -> dict[str, list[memory.Cost]]:
    ways: dict[str, Callable[[], memory.Cost]] = {
        UPDATE: lambda: bench.timed("pipeline", "run", folder),
        IDLE: lambda: bench.timed("pipeline", "run", folder),
        SCRIPT: lambda: memory.apart(functools.partial(overwrite, folder)),
        FULL: lambda: bench.timed("pipeline", "run", folder, "--full-refresh", "silver,gold"),
    }
    costs: dict[str, list[memory.Cost]] = {way: [] for way in ways}
    ways[UPDATE]()
    for round_number in range(ROUNDS):
        change(bench, folder, where)
        for way, work in ways.items():
            costs[way].append(work())
            if way == SCRIPT and round_number == 0:
                check(folder)
    return costs


def report(bench: Bench, scratch: Path) -> None:
    source, folder = scratch / "bronze.parquet", scratch / "pipeline"
    generate(source)
    print(f"\n### {TITLE}\n\n| Change | Run | Median | Range | Peak memory | Times the update's |")
    print("|---|---|--:|--:|--:|--:|")
    for kind, where in CHANGES.items():
        create(bench, folder, source)
        costs = measure(bench, folder, where)
        for way, runs in costs.items():
            ratio = memory.median_seconds(runs) / memory.median_seconds(costs[UPDATE])
            print(f"| {kind} | {way} | {memory.cells(runs)} | {ratio:.1f} |", flush=True)
        shutil.rmtree(folder)
