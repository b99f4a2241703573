"""Time `tarn merge` at two scales under one memory limit, check what it did, and print a table.

Usage: scale.py TOOLS, as `make bench-scale` does. docs/performance.md gives the method.
"""

import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SCALES = [1, 10]
ROUNDS = 3
LIMIT = "1GiB"
SHARES = {"0.5% upsert": 200, "50% upsert, 90% in one partition": 2}
"""One row in this many changes."""


def make_files(lineitem: Path, folder: Path) -> None:
    """Write the rows with their partition, and for each job the changed ones in no order."""
    import polars as pl  # in a process of its own, since a child starts with its parent's peak memory

    order = pl.struct("l_orderkey", "l_linenumber").hash
    rows = pl.scan_parquet(lineitem).with_columns(part=(pl.col("l_partkey") % 100 - 89).clip(0))
    rows.sink_parquet(folder / "rows.parquet", compression="snappy")
    for share in SHARES.values():
        changed = rows.filter(order(1) % share == 0).with_columns(pl.col("l_comment") + " (changed)")
        changed.sort(order(2)).sink_parquet(folder / f"{share}.parquet", compression="snappy")


def check(table: Path, folder: Path, share: int) -> None:
    """Compare a sum of hashes of all the rows, as delta-rs reads them, with that of the expected ones."""
    import polars as pl
    from deltalake import DeltaTable, QueryBuilder

    def digest(rows: pl.DataFrame) -> int:
        return int((rows.select(sorted(rows.columns)).hash_rows() // 2**32).sum())

    chosen = pl.struct("l_orderkey", "l_linenumber").hash(1) % share == 0
    comment = pl.when(chosen).then(pl.col("l_comment") + " (changed)").otherwise("l_comment")
    expected = pl.scan_parquet(folder / "rows.parquet").with_columns(comment)
    stored: Any = QueryBuilder().register("t", DeltaTable(table)).execute("SELECT * FROM t")
    if sum(digest(pl.DataFrame(batch)) for batch in stored) != sum(map(digest, expected.collect_batches())):
        sys.exit(f"the upsert of one row in {share} gave other rows")


def apart(work: Any, *arguments: object) -> None:
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(1)


def merge(tarn: Path, table: Path, target: Path, source: Path) -> tuple[float, int]:
    """Return the seconds and the peak bytes of one run, on links to the table's files."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(table, target, copy_function=os.link)
    os.sync()
    options = ["--key", "l_orderkey,l_linenumber", "--memory-limit", LIMIT, "--format", "json", "--quiet"]
    start = time.perf_counter()
    process = subprocess.Popen([tarn, "merge", target, source, *options], stdout=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status or not process.stdout or not json.load(process.stdout)["committed"]:
        sys.exit("the merge failed")
    return seconds, 1024 * usage.ru_maxrss


def main() -> None:
    tools = Path(sys.argv[1])
    tarn = tools / "bin/tarn"
    print("| Job | Deletion vectors | Scale 1 | Scale 10 | Ratio | Peak at scale 1 | Peak at scale 10 |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=tools) as scratch:
        folders, target = [Path(scratch, str(scale)) for scale in SCALES], Path(scratch, "target")
        for scale, folder in zip(SCALES, folders, strict=True):
            generate = ["parquet", "--scale-factor", str(scale), "--tables", "lineitem", "--output-dir", str(folder)]
            subprocess.run([tools / "venv/bin/tpchgen-cli", *generate], check=True)
            apart(make_files, folder / "lineitem.parquet", folder)
            for vectors in ("true", "false"):
                options = ["--partition-by", "part", f"--deletion-vectors={vectors}", "--quiet"]
                subprocess.run([tarn, "write", folder / vectors, folder / "rows.parquet", *options], check=True)
        for title, share in SHARES.items():
            for vectors in ("true", "false"):
                rounds = [
                    [merge(tarn, folder / vectors, target, folder / f"{share}.parquet") for folder in folders]
                    for _ in range(ROUNDS)
                ]
                runs = list(zip(*rounds, strict=True))
                apart(check, target, folders[-1], share)
                small, large = (statistics.median(seconds for seconds, _ in results) for results in runs)
                cells = [title, "on" if vectors == "true" else "off", f"{small:.2f} s", f"{large:.2f} s"]
                cells.append(f"{large / small:.1f}")
                cells += [f"{max(peak for _, peak in results) / 2**30:.2f} GiB" for results in runs]
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
