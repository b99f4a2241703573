"""Tarn and delta-rs on MinIO, through a proxy that adds 30 ms to every request."""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import memory
import peers
import polars as pl
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from harness import ROUNDS, TARN, WITH_VECTORS, Bench, digest, save_stream

TITLE = "S3 with 30 ms a request"
KEY, SECRET = "bench", "not-a-secret"
COMMITS, APPENDED_ROWS, CHANGED_ROWS = 130, 100, 30_000
ONE_ORDER = "l_orderkey = 3000001"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextlib.contextmanager
def serving(port: int, command: list[str], variables: dict[str, str]) -> Iterator[None]:
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@dataclass
class Job:
    title: str
    name: str
    tables: dict[str, Path]
    """The table of each way, which is copied to the bucket afresh if the job changes it."""
    repeats: int
    expected: pl.DataFrame | None = None
    rows: Path | None = None
    where: str = ""


class Lake:
    def __init__(self, bench: Bench, direct: str, proxy: str) -> None:
        self.bench, self.proxy = bench, proxy
        self.files = pyarrow.fs.S3FileSystem(
            access_key=KEY, secret_key=SECRET, endpoint_override=direct, region="us-east-1", allow_bucket_creation=True
        )
        self.files.create_dir("bench")

    def upload(self, table: Path, name: str) -> str:
        self.files.delete_dir_contents(f"bench/{name}", missing_dir_ok=True)
        for file in sorted(path for path in table.rglob("*") if path.is_file()):
            with self.files.open_output_stream(f"bench/{name}/{file.relative_to(table)}") as out:
                out.write(file.read_bytes())
        return f"s3://bench/{name}"

    def run(self, job: Job, way: str, check: bool) -> tuple[list[float], dict[str, int]]:
        table = result = self.upload(job.tables[way], "table")
        if job.name == "upsert-copies":
            _, result = (self.upload(job.tables[way], f"table{run}") for run in (1, 2))
        source, target = (job.rows, table) if job.rows else (table, None)
        seconds, peak_bytes = self.bench.work(job.name, way, source, target, job.repeats, None, job.where, self.proxy)
        counts = json.load(urllib.request.urlopen(self.proxy)) | {"peak_bytes": peak_bytes}
        if check and job.expected is not None:
            if job.rows:
                query = QueryBuilder().register("t", DeltaTable(result)).execute("SELECT * FROM t")
                rows = pl.DataFrame(pa.table(query.read_all()))
            else:
                self.bench.work(job.name, way, table, self.bench.target, 0, None, job.where)
                rows = pl.read_ipc_stream(self.bench.target)
                self.bench.target.unlink()
            if digest(rows) != digest(job.expected):
                sys.exit(f"{job.title}: {way} gave other rows")
        return seconds, counts

    def report(self, job: Job) -> None:
        seconds: dict[str, list[float]] = {way: [] for way in job.tables}
        counts = {}
        for round_number in range(ROUNDS):
            for way in job.tables:
                more, counts[way] = self.run(job, way, round_number == 0)
                seconds[way] += more
        for way, times in seconds.items():
            median, count = statistics.median(times), counts[way]
            cells = [
                job.title,
                way,
                f"{1000 * median:,.0f} ms",
                f"{1000 * min(times):,.0f} to {1000 * max(times):,.0f}",
            ]
            cells += [f"{median / statistics.median(seconds[TARN]):.2f}", memory.megabytes(count["peak_bytes"])]
            cells += [f"{count[name] / job.repeats:.0f}" for name in ("requests", "trips")]
            print("| " + " | ".join(cells) + " |", flush=True)


def prepare(bench: Bench, scratch: Path) -> list[Job]:
    lineitem = bench.tools / "tpch/lineitem.parquet"
    rows, schema = pl.read_parquet(lineitem), pyarrow.parquet.read_schema(lineitem)
    ours, marked, theirs, logged = (scratch / f"remote {name}" for name in ("ours", "marked", "theirs", "logged"))
    bench.tarn("write", ours, lineitem)
    bench.tarn("write", marked, lineitem, "--deletion-vectors")
    bench.work("load", next(iter(peers.LOADS)), lineitem, theirs, 0)
    few = rows.head(APPENDED_ROWS)
    piece = few.to_arrow().cast(schema)
    for _ in range(COMMITS):
        write_deltalake(logged, piece, mode="append")
    changed = rows.sample(CHANGED_ROWS, seed=1, shuffle=True).with_columns(pl.col("l_comment") + "!")
    merged = pl.concat([rows.join(changed, ["l_orderkey", "l_linenumber"], how="anti"), changed])
    small = save_stream(piece, scratch / "few.arrow")
    changes = save_stream(changed.to_arrow().cast(schema), scratch / "changed.arrow")

    def own(ways: list[str]) -> dict[str, Path]:
        return {TARN: ours} | dict.fromkeys(ways, theirs)

    both, appended = dict.fromkeys([TARN, "delta-rs"], logged), pl.concat([few] * (COMMITS + 1 + 5))
    one_order = rows.filter(pl.sql_expr(ONE_ORDER))
    return [
        Job("Open", "open", both, 5),
        Job("Open and append", "append", both, 5, appended, small),
        Job("Append to an open table", "append-again", both, 5, appended, small),
        Job("Selective read", "scan", own(list(peers.LOOKUPS)[1:]), 3, one_order, where=ONE_ORDER),
        Job("Full scan", "scan", own(list(peers.SCANS)[:2]), 1, rows),
        Job("Upsert", "upsert-copies", own(peers.MERGES) | {TARN + WITH_VECTORS: marked}, 1, merged, changes),
    ]


def report(bench: Bench, scratch: Path) -> None:
    jobs, port, proxy_port = prepare(bench, scratch), free_port(), free_port()
    direct, proxy = f"127.0.0.1:{port}", f"127.0.0.1:{proxy_port}"
    minio = [str(bench.tools / "minio/bin/minio"), "server", "--quiet", "--address", direct, str(scratch / "minio")]
    settings = {"MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, "MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    os.environ.update(AWS_ACCESS_KEY_ID=KEY, AWS_SECRET_ACCESS_KEY=SECRET, AWS_REGION="us-east-1")
    os.environ.update(AWS_ENDPOINT_URL=f"http://{proxy}", AWS_ALLOW_HTTP="true", AWS_EC2_METADATA_DISABLED="true")
    with (
        serving(port, minio, settings),
        serving(proxy_port, [str(bench.tools / "bin/latency"), proxy, direct, "30ms"], {}),
    ):
        lake = Lake(bench, f"http://{direct}", f"http://{proxy}")
        print(
            f"\n### {TITLE}\n\n| Job | Engine | Median | Range | Times Tarn's | Peak memory | Requests | In sequence |"
        )
        print("|---|---|--:|--:|--:|--:|--:|--:|")
        for job in jobs:
            lake.report(job)
