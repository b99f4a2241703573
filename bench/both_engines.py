"""The same pipeline and the same merge on the embedded engine and on a Spark cluster, with the client's memory."""

import contextlib
import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import memory
import pipelines
import polars as pl
from harness import Bench, digest

TITLE = "Both engines"
ROUNDS = 2
CLUSTER = Path(__file__).resolve().parent.parent / "interop/spark_cluster.py"
FULL, UPDATE, IDLE = "Pipeline: full refresh", "Pipeline: update of recent rows", "Pipeline: nothing to do"
MERGE = "Merge of all of lineitem, 0.5% of it changed"

Runs = dict[str, list[memory.Cost]]


@contextlib.contextmanager
def cluster(folder: Path) -> Iterator[str]:
    """Yield the flag for one."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    folder.mkdir()
    script = subprocess.Popen([sys.executable, CLUSTER, str(port), folder, "--memory=4g"], start_new_session=True)
    try:
        while script.poll() is None:
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"--engine=sc://127.0.0.1:{port}"
    finally:
        os.killpg(script.pid, signal.SIGKILL)
        script.wait()


def digest_of(table: Path) -> object:
    return digest(pl.DataFrame(pipelines.rows_of(table).read_all()))


def measure(bench: Bench, scratch: Path, engine: list[str]) -> tuple[Runs, list[object]]:
    """Return the runs of each job, and digests of the tables that they leave."""
    folder, table, runs = scratch / "pipeline", scratch / "lineitem", Runs()
    pipelines.create(bench, folder, scratch / "bronze.parquet")
    bench.timed("pipeline", "run", folder, *engine)
    for _ in range(ROUNDS):
        refresh = bench.timed("pipeline", "run", folder, "--full-refresh", "silver,gold", *engine)
        runs.setdefault(FULL, []).append(refresh)
        pipelines.change(bench, folder, pipelines.CHANGES["Recent rows"])
        for job in (UPDATE, IDLE):
            runs.setdefault(job, []).append(bench.timed("pipeline", "run", folder, *engine))
        shutil.rmtree(table, ignore_errors=True)
        bench.tarn("write", table, bench.tools / "tpch/lineitem.parquet", "--deletion-vectors")
        merge = bench.timed("merge", table, scratch / "changed.parquet", "--key=l_orderkey,l_linenumber", *engine)
        runs.setdefault(MERGE, []).append(merge)
    digests = [digest_of(path) for path in (folder / "lake/silver", folder / "lake/gold", table)]
    shutil.rmtree(folder)
    return runs, digests


def report(bench: Bench, scratch: Path) -> None:
    pipelines.generate(scratch / "bronze.parquet")
    comment = pl.when(pl.col("l_partkey") % 200 == 7).then(pl.col("l_comment") + "!").otherwise("l_comment")
    changed = pl.scan_parquet(bench.tools / "tpch/lineitem.parquet").with_columns(l_comment=comment)
    changed.sink_parquet(scratch / "changed.parquet", compression="snappy")
    here, expected = measure(bench, scratch, [])
    with cluster(scratch / "cluster") as flag:
        there, digests = measure(bench, scratch, [flag])
    if digests != expected:
        sys.exit(f"{TITLE}: they leave other rows")
    print(f"\n### {TITLE}\n\n| Job | Embedded | Its peak | On Spark | The client's peak | Times the embedded |")
    print("|---|--:|--:|--:|--:|--:|")
    for job in here:
        seconds = [statistics.median(run[0] for run in runs[job]) for runs in (here, there)]
        peaks = [max(run[1] for run in runs[job]) / 1e6 for runs in (here, there)]
        cells = " | ".join(f"{s:.2f} s | {peak:,.0f} MB" for s, peak in zip(seconds, peaks, strict=True))
        print(f"| {job} | {cells} | {seconds[1] / seconds[0]:.1f} |", flush=True)
