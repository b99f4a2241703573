"""Time the 22 TPC-H queries on Tarn and its peers in turn, check the answers, and print a table.

Run by itself, as tpch.py PEER FOLDER with the queries on standard input, it is one peer's process.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import memory

TITLE = "The 22 TPC-H queries"
TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
ROUNDS = 3
BARE = "DuckDB on the tables' Parquet files"
WAYS = {
    "Tarn": ("tarn", "plain"),
    "Tarn with deletion vectors and column mapping": ("tarn", "marked"),
    BARE: ("duckdb", "plain"),
    "DuckDB on the generator's Parquet files": ("duckdb", "generated"),
    "DuckDB's Delta extension": ("extension", "plain"),
    "DuckDB's Delta extension with vectors and mapping": ("extension", "marked"),
    "delta-rs": ("delta-rs", "plain"),
}


def prepare(tools: Path, scratch: Path) -> None:
    """The marked tables get a copy of every hundredth row beside it, which is then deleted."""
    import polars as pl

    tarn = [str(tools / "bin/tarn"), "--quiet"]
    for name in TABLES:
        folder, marked = scratch / "generated" / name, scratch / "marked" / name
        generate = ["parquet", "--scale-factor", "1", "--tables", name, "--output-dir", str(folder)]
        subprocess.run([tools / "venv/bin/tpchgen-cli", *generate], check=True)
        subprocess.run([*tarn, "write", scratch / "plain" / name, folder], check=True)
        rows = pl.read_parquet(folder).with_row_index()
        comment = rows.columns[-1]
        extra = rows.gather_every(100).with_columns(pl.lit("extra").alias(comment))
        pl.concat([rows, extra]).sort("index").drop("index").write_parquet(scratch / "padded.parquet")
        options = ["--deletion-vectors", "--property", "delta.columnMapping.mode=name"]
        subprocess.run([*tarn, "write", marked, scratch / "padded.parquet", *options], check=True)
        subprocess.run([*tarn, "delete", marked, "--where", f"{comment} = 'extra'"], check=True)
        if not list(marked.glob("**/deletion_vector_*")):
            sys.exit(f"{name} got no deletion vector")


def same(given: str, expected: str) -> bool:
    """Spark's decimal averages and quotients have six places, where the reference has doubles."""
    try:
        return abs(float(given) - float(expected)) <= 1e-6 + 1e-14 * abs(float(expected))
    except ValueError:
        return given.removesuffix("T00:00:00Z").strip() == expected.strip()


def check(way: str, answers: list[list[list[str]]], references: list[str]) -> None:
    for number, (rows, reference) in enumerate(zip(answers, references, strict=True), 1):
        expected = [line.split("|") for line in reference.strip().split("\n")[1:]]
        cells = (pair for row, wanted in zip(rows, expected, strict=True) for pair in zip(row, wanted, strict=True))
        if len(rows) != len(expected) or not all(same(*pair) for pair in cells):
            sys.exit(f"{way} gave another answer to query {number}")


def report(tools: Path, scratch: Path) -> None:
    prepare(tools, scratch)
    program = tools / "bin/queries"
    reference = json.loads(subprocess.run([program, "reference"], check=True, stdout=subprocess.PIPE).stdout)
    queries = json.dumps([query for query, _ in reference]).encode()
    runs: dict[str, list[list[float]]] = {way: [] for way in WAYS}
    peaks = dict.fromkeys(WAYS, 0)
    for _ in range(ROUNDS):
        for way, (engine, folder) in WAYS.items():
            start: list[str | Path] = [program] if engine in ("tarn", "duckdb") else [sys.executable, __file__]
            cost, output = memory.run([*start, engine, scratch / folder], queries)
            result, peaks[way] = json.loads(output), max(peaks[way], cost.peak_bytes)
            runs[way].append(result["seconds"])
            if engine != "duckdb":
                check(way, result["answers"], [answer for _, answer in reference])
    medians = {way: [statistics.median(times) for times in zip(*rounds, strict=True)] for way, rounds in runs.items()}
    print(f"\n### {TITLE}\n\n| Engine | Sum of medians | Times bare DuckDB's | Worst query | Peak memory |")
    print("|---|--:|--:|--:|--:|")
    for way, seconds in medians.items():
        ratio, number = max((own / bare, i) for i, (own, bare) in enumerate(zip(seconds, medians[BARE], strict=True)))
        worst = "" if way == BARE else f"{ratio:.2f} (Q{number + 1})"
        total = f"{1000 * sum(seconds):,.0f} ms | {sum(seconds) / sum(medians[BARE]):.2f}"
        print(f"| {way} | {total} | {worst} | {memory.megabytes(peaks[way])} |")


def open_peer(engine: str, folder: Path) -> Callable[[str], list[Any]]:
    if engine == "extension":
        import duckdb
        import duckdb_extension_delta

        connection = duckdb.connect()
        extension = next(Path(duckdb_extension_delta.__path__[0]).glob("**/delta.duckdb_extension"))
        connection.load_extension(str(extension))
        for name in TABLES:
            connection.execute(f"CREATE VIEW {name} AS FROM delta_scan('{folder / name}')")
        return lambda query: connection.execute(query).fetchall()
    import pyarrow as pa
    from deltalake import DeltaTable, QueryBuilder

    builder = QueryBuilder()
    for name in TABLES:
        builder.register(name, DeltaTable(folder / name))
    return lambda query: [row.values() for row in pa.table(builder.execute(query).read_all()).to_pylist()]


def main() -> None:
    run, queries = open_peer(sys.argv[1], Path(sys.argv[2])), json.load(sys.stdin)
    seconds, answers = [], []
    for query in queries * 2:  # the first pass warms up
        start = time.perf_counter()
        answers.append(run(query))
        seconds.append(time.perf_counter() - start)
    texts = [[[str(cell) for cell in row] for row in rows] for rows in answers[len(queries) :]]
    print(json.dumps({"seconds": seconds[len(queries) :], "answers": texts}))


if __name__ == "__main__":
    main()
