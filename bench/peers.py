"""The peers' side of the benchmarks: one way of doing one job, in a process of its own.

It runs the job once to warm up and then --repeats times, and prints the timed
runs' seconds and the process's peak memory as JSON.
"""

import argparse
import functools
import itertools
import json
import os
import shutil
import time
import urllib.request
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import memory
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from deltalake import DeltaTable, QueryBuilder, WriterProperties, write_deltalake


def as_arrow(frame: pl.DataFrame) -> Any:
    """Hand over Polars' own buffers, which converting to older Arrow layouts would copy."""
    return frame.to_arrow(compat_level=pl.CompatLevel.newest())


LOADS: dict[str, Callable[[str, str], object]] = {
    "delta-rs from a pyarrow stream": lambda source, target: write_deltalake(
        target, pyarrow.dataset.dataset(source).scanner().to_reader()
    ),
    "delta-rs from a pyarrow table": lambda source, target: write_deltalake(target, pyarrow.parquet.read_table(source)),
    "Polars sink_delta": lambda source, target: pl.scan_parquet(source).sink_delta(target),
}


def duckdb_rows(source: str) -> Any:
    import duckdb  # here, since it would add to the other peers' memory

    connection = duckdb.connect(config={"preserve_insertion_order": False})
    return connection.read_csv(source).to_arrow_reader()


def polars_rows(source: str) -> Any:
    return pl.scan_csv(source, try_parse_dates=True)


def polars_stream(source: str) -> Any:
    rows = polars_rows(source)
    batches = (batch for frame in rows.collect_batches(maintain_order=False) for batch in as_arrow(frame).to_batches())
    return pa.RecordBatchReader.from_batches(as_arrow(rows.head(0).collect()).schema, batches)


CSV_LOADS: dict[str, Callable[[str, str], object]] = {
    "Polars sink_delta from CSV": lambda source, target: polars_rows(source).sink_delta(target),
    "delta-rs from a Polars stream": lambda source, target: write_deltalake(target, polars_stream(source)),
    "delta-rs from a Polars frame": lambda source, target: write_deltalake(
        target, as_arrow(polars_rows(source).collect())
    ),
    "delta-rs from a DuckDB stream": lambda source, target: write_deltalake(target, duckdb_rows(source)),
}

SCANS: dict[str, Callable[[str], Iterable[Any]]] = {
    "delta-rs scan": lambda table: DeltaTable(table).scan(),
    "delta-rs query": lambda table: QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t"),
    "Polars read_delta": lambda table: [as_arrow(pl.read_delta(table))],
    "Polars collect_batches": lambda table: map(as_arrow, pl.scan_delta(table).collect_batches(maintain_order=False)),
}

OVERWRITES = ["delta-rs"]
OPTIMIZES = ["delta-rs", "delta-rs with Snappy"]
Z_ORDER = ["l_partkey", "l_shipdate"]

SAME_KEY = "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
MERGES = ["delta-rs", "delta-rs with the source held, for its statistics"]
SPARK = "Spark"


def spark_session(target: str) -> Any:
    """Spark on all cores, with the few settings that suit one machine."""
    from pyspark.sql import SparkSession  # here, since it would add to the other peers' memory

    settings = {
        "spark.driver.extraClassPath": str(Path(__file__).resolve().parent.parent / ".tools/jars/*"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": target + "-warehouse",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.databricks.delta.autoCompact.enabled": "false",  # which Tarn's tables would turn on
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def restore(table: str, target: str) -> None:
    """Make the target the table again. Links are enough, since no file of a table ever changes."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(table, target, copy_function=os.link)
    os.sync()


def upsert(way: str, target: str, rows: Any) -> None:
    merge = DeltaTable(target).merge(rows, SAME_KEY, "s", "t", streamed_exec=way == MERGES[0])
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


SMALL_COMMITS = 300


def append_one_by_one(target: str) -> None:
    def event(number: int) -> Any:
        return pa.table({"id": [number], "text": [f"event {number}"]})

    write_deltalake(target, event(0))
    table = DeltaTable(target)
    for number in range(1, SMALL_COMMITS):
        write_deltalake(table, event(number), mode="append")


def read_listed(table: str, where: str) -> Iterable[Any]:
    for uri in DeltaTable(table).file_uris(file_pruning_predicate=where):
        path = Path(uri.removeprefix("file://"))
        rows, (column, value) = pyarrow.parquet.ParquetFile(path).read(), path.parent.name.split("=")
        yield rows.append_column(column, [[int(value)] * rows.num_rows])


LOOKUPS: dict[str, Callable[[str, str], Iterable[Any]]] = {
    "delta-rs file_uris with a predicate": read_listed,
    "delta-rs scan with a predicate": lambda table, where: DeltaTable(table).scan(predicate=where),
    "delta-rs query with a condition": lambda table, where: (
        QueryBuilder().register("t", DeltaTable(table)).execute(f"SELECT * FROM t WHERE {where}")
    ),
}


SIEVES: dict[str, Callable[[str, str], Iterable[Any]]] = {
    "Polars scan_delta with a filter": lambda table, where: [
        as_arrow(pl.scan_delta(table).filter(pl.sql_expr(where)).collect())
    ]
}


def with_spark(args: argparse.Namespace, rows: Any) -> tuple[Callable[[], object], Callable[[], object]]:
    spark, table = spark_session(args.target), f"delta.`{args.target}`"
    statement = f"DELETE FROM {table} WHERE {args.where}"
    if args.job == "upsert":
        pyarrow.parquet.write_table(rows, args.source + ".parquet")
        spark.read.parquet(args.source + ".parquet").cache().createOrReplaceTempView("s")
        statement = f"MERGE INTO {table} t USING s ON {SAME_KEY}"
        statement += " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"

    def prepare() -> None:
        restore(args.table, args.target)
        spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        spark.sql(f"DESCRIBE DETAIL {table}").collect()  # a warm session has the table open

    return prepare, lambda: spark.sql(statement).collect()


def scan(way: str, table: str, where: str, dump: str) -> None:
    writer = None
    for batch in (LOOKUPS | SIEVES)[way](table, where) if where else SCANS[way](table):
        if dump:
            rows = pa.table(batch)
            writer = writer or pa.ipc.new_stream(dump, rows.schema)
            writer.write_table(rows)
    if writer:
        writer.close()


TAKE_ROWS = ("overwrite", "upsert", "upsert-copies", "append", "append-again")


def plan(args: argparse.Namespace) -> tuple[Callable[[], object], Callable[[], object]]:
    """Return what comes before each run, and the run."""
    rows: Any = pa.ipc.open_stream(args.source).read_all() if args.job in TAKE_ROWS else None
    if args.way.startswith(SPARK):
        return with_spark(args, rows)
    codec = WriterProperties(compression="SNAPPY") if args.way == OPTIMIZES[1] else None
    again = functools.partial(restore, args.table, args.target)
    held, runs = functools.cache(lambda: DeltaTable(args.target)), itertools.count(1)
    jobs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "load": (
            lambda: shutil.rmtree(args.target, ignore_errors=True),
            lambda: (LOADS | CSV_LOADS)[args.way](args.source, args.target),
        ),
        "scan": (lambda: None, lambda: scan(args.way, args.source, args.where, args.target)),
        "overwrite": (lambda: None, lambda: write_deltalake(args.target, rows, mode="overwrite")),
        "upsert": (again, lambda: upsert(args.way, args.target, rows)),
        "open": (lambda: None, lambda: DeltaTable(args.source).file_uris()),
        "append": (lambda: None, lambda: write_deltalake(args.target, rows, mode="append")),
        "append-again": (lambda: None, lambda: write_deltalake(held(), rows, mode="append")),
        "upsert-copies": (lambda: None, lambda: upsert(args.way, f"{args.target}{next(runs)}", rows)),
        "commits": (lambda: shutil.rmtree(args.target, ignore_errors=True), lambda: append_one_by_one(args.target)),
        "compact": (again, lambda: DeltaTable(args.target).optimize.compact(writer_properties=codec)),
        "zorder": (again, lambda: DeltaTable(args.target).optimize.z_order(Z_ORDER, writer_properties=codec)),
        "delete": (again, lambda: DeltaTable(args.target).delete(args.where)),
    }
    return jobs[args.job]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="", help="the file or table to read")
    parser.add_argument("--target", default="", help="the table to write, or the file for a scan's rows")
    parser.add_argument("--table", default="", help="the table that each run of a change starts from")
    parser.add_argument("--where", default="", help="the rows to delete or scan")
    parser.add_argument("--proxy", default="", help="bench/latency, whose counts are reset after the warm-up")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("job")
    parser.add_argument("way")
    args = parser.parse_args()

    prepare, work = plan(args)
    seconds = []
    for run in range(1 + args.repeats):
        prepare()
        if run == 1 and args.proxy:
            urllib.request.urlopen(args.proxy).close()
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    pid = spark_session(args.target).sparkContext._gateway.proc.pid if args.way.startswith(SPARK) else os.getpid()
    print(json.dumps({"seconds": seconds[1:], "peak_bytes": memory.size_of(pid)}))


if __name__ == "__main__":
    main()
