"""Ingestion from a Kafka broker on the same cores: throughput, a mirror of a large table, latency and memory."""

import functools
import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import kafka
import memory
import polars as pl
from harness import ROUNDS, TARN, Bench, digest
from pipelines import rows_of

JSON, MIRROR, STEADY = "Kafka to table", "Kafka to a mirror of 10 million rows", "Kafka for ten minutes"
TITLES = [JSON, MIRROR, STEADY]
CLICKS, TABLE_ROWS, CHANGES, RATE = 5_000_000, 10_000_000, 3_000_000, 50_000
EXPECTED_MIRROR = f"""
SELECT id, id * 7919 % 1000003 AS customer, ['DE', 'FR', 'IN', 'JP', 'US'][1 + id % 5] AS country,
  (id % 500 + 0.25)::DOUBLE AS price, coalesce(n + 1, 0) AS quantity, 'order-' || id * 104729 AS reference
FROM range({TABLE_ROWS}) t(id) FULL JOIN (SELECT n * 7654321 % 11000000 AS id, n FROM range($1) c(n)) USING (id)
WHERE n IS NULL OR n % 10 <> 0 OR id >= {TABLE_ROWS}"""


def frame(table: Path) -> pl.DataFrame:
    return pl.DataFrame(rows_of(table).read_all())


def report_json(bench: Bench, broker: kafka.Broker, scratch: Path) -> None:
    url, ours, theirs = broker.create("clicks"), scratch / "our_clicks", scratch / "their_clicks"
    subprocess.run(broker.feed("clicks", "clicks", CLICKS), check=True)
    batches = {f"Python into delta-rs, {size:,} a batch": size for size in (100_000, 500_000)}
    costs: dict[str, list[memory.Cost]] = {way: [] for way in [TARN, *batches]}
    for round_number in range(ROUNDS):
        costs[TARN].append(bench.timed("ingest", url, ours, "--once"))
        for way, size in batches.items():
            costs[way].append(memory.apart(functools.partial(kafka.consume, broker, "clicks", CLICKS, theirs, size)))
            if round_number == 0:
                rows = frame(theirs).with_columns(pl.col("at").str.to_datetime(time_zone="UTC"))
                if digest(frame(ours).cast(rows.schema)) != digest(rows):
                    sys.exit(f"{JSON}: {way} gave other rows")
            shutil.rmtree(theirs)
        shutil.rmtree(ours)
    print(f"\n### {JSON}\n\n| Engine | Median | Range | Peak memory | Messages a second | Times Tarn's |")
    print("|---|--:|--:|--:|--:|--:|")
    for way, runs in costs.items():
        median = memory.median_seconds(runs)
        ratio = median / memory.median_seconds(costs[TARN])
        print(f"| {way} | {memory.cells(runs)} | {CLICKS / median:,.0f} | {ratio:.2f} |", flush=True)


@dataclass
class Watch:
    """What is seen from outside while Tarn follows a feed."""

    visible: dict[int, float] = field(default_factory=dict)
    """When each version could first be read."""
    memory: list[int] = field(default_factory=list)
    """The resident size, each second."""
    fed: float = 0


def follow(bench: Bench, feed: list[str], url: str, table: Path, *flags: str) -> Watch:
    watch, version = Watch(), len(list(table.glob("_delta_log/*.json")))
    with subprocess.Popen([bench.tools / "bin/tarn", "ingest", url, table, "--quiet", *flags]) as tarn:
        with subprocess.Popen(feed) as feeder:
            start = time.time()
            while not watch.fed or time.time() < watch.fed + 15:
                while (table / f"_delta_log/{version:020}.json").exists():
                    watch.visible[version], version = time.time(), version + 1
                if not watch.fed and time.time() > start + len(watch.memory):
                    watch.memory.append(memory.size_of(tarn.pid, "VmRSS"))
                    watch.fed = 0 if feeder.poll() is None else time.time()
                time.sleep(0.01)
        tarn.terminate()
    return watch


def actions_of(table: Path, version: int, kind: str) -> list[dict[str, object]]:
    lines = map(json.loads, (table / f"_delta_log/{version:020}.json").read_text().splitlines())
    return [line[kind] for line in lines if kind in line]


def report_mirror(bench: Bench, broker: kafka.Broker, scratch: Path) -> None:
    url, table, flags = broker.create("orders"), scratch / "orders", ("--debezium", "--deletion-vectors")
    print(f"\n### {MIRROR}\n\n| Job | Messages | Seconds | A second | Peak memory |\n|---|--:|--:|--:|--:|")
    for job, kind, count in [("Snapshot", "snapshot", TABLE_ROWS), ("Scattered changes", "changes", CHANGES)]:
        subprocess.run(broker.feed("orders", kind, count), check=True)
        seconds, peak = bench.timed("ingest", url, table, *flags, "--once")
        print(f"| {job} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} | {peak / 1e6:,.0f} MB |", flush=True)
    watch = follow(bench, broker.feed("orders", "changes", CHANGES, CHANGES, RATE), url, table, *flags)
    merges = [when for version, when in watch.visible.items() if actions_of(table, version, "txn")]
    expected = duckdb.execute(EXPECTED_MIRROR, [2 * CHANGES]).pl()
    if digest(frame(table)) != digest(expected):
        sys.exit(f"{MIRROR}: the table has other rows")
    period, behind = (merges[-1] - merges[0]) / (len(merges) - 1), merges[-1] - watch.fed
    print(
        f"\nWith {RATE:,} more a second for a minute it commits every {period:.1f} s, and ends {behind:.1f} s behind."
    )


def report_steady(bench: Bench, broker: kafka.Broker, scratch: Path) -> None:
    url, table, minutes = broker.create("steady"), scratch / "steady", 10
    watch = follow(bench, broker.feed("steady", "clicks", 60 * minutes * RATE, rate=RATE), url, table)
    delays = pl.concat(
        pl.read_parquet(table / str(add["path"]), columns=["sent"]).select(when - pl.col("sent") / 1e6)
        for version, when in watch.visible.items()
        for add in actions_of(table, version, "add")
        if add["dataChange"]
    ).to_series()
    if len(delays) != 60 * minutes * RATE:
        sys.exit(f"{STEADY}: the table has {len(delays)} rows")
    print(f"\n### {STEADY}\n\n| Measure | Value |\n|---|--:|")
    for name, share in {"half": 0.5, "99%": 0.99, "all": 1}.items():
        print(f"| Seconds until {name} of the messages are readable | {delays.quantile(share):.2f} |")
    for minute in (1, 4, 9):
        sizes = watch.memory[60 * minute : 60 * minute + 60]
        print(f"| Memory in minute {minute + 1}, median and peak | {statistics.median(sizes) / 1e6:.0f} and", end=" ")
        print(f"{max(sizes) / 1e6:.0f} MB |", flush=True)


def report(bench: Bench, scratch: Path, pattern: str) -> None:
    with kafka.running(bench.tools, scratch) as broker:
        for title, job in {JSON: report_json, MIRROR: report_mirror, STEADY: report_steady}.items():
            if re.search(pattern, title):
                job(bench, broker, scratch)
