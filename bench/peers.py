"""The peers' side of the benchmarks: one way of doing one job, in a process of its own.

It runs the job once to warm up and then --repeats times, and prints the timed
runs' seconds and the process's peak memory as JSON.
"""

import argparse
import json
import re
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from deltalake import DeltaTable, QueryBuilder, write_deltalake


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

SCANS: dict[str, Callable[[str], Iterable[Any]]] = {
    "delta-rs scan": lambda table: DeltaTable(table).scan(),
    "delta-rs query": lambda table: QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t"),
    "Polars read_delta": lambda table: [as_arrow(pl.read_delta(table))],
    "Polars collect_batches": lambda table: map(as_arrow, pl.scan_delta(table).collect_batches(maintain_order=False)),
}

OVERWRITES = ["delta-rs"]


def scan(way: str, table: str, dump: str) -> None:
    writer = None
    for batch in SCANS[way](table):
        if dump:
            rows = pa.table(batch)
            writer = writer or pa.ipc.new_stream(dump, rows.schema)
            writer.write_table(rows)
    if writer:
        writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", required=True, help="the file or table to read")
    parser.add_argument("--target", default="", help="the table to write, or the file for a scan's rows")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("job", choices=["load", "scan", "overwrite"])
    parser.add_argument("way")
    args = parser.parse_args()

    rows = pa.ipc.open_stream(args.source).read_all() if args.job == "overwrite" else None
    seconds = []
    for _ in range(1 + args.repeats):
        if args.job == "load":
            shutil.rmtree(args.target, ignore_errors=True)
        start = time.perf_counter()
        if rows is not None:
            write_deltalake(args.target, rows, mode="overwrite")
        elif args.job == "load":
            LOADS[args.way](args.source, args.target)
        else:
            scan(args.way, args.source, args.target)
        seconds.append(time.perf_counter() - start)
    peak_kib = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(json.dumps({"seconds": seconds[1:], "peak_bytes": 1024 * int(peak_kib)}))


if __name__ == "__main__":
    main()
