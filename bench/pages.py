"""How long `tarn ui` takes over each page of a table with a very long log."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import memory
from harness import ROUNDS, Bench

TITLE = "The web pages of 100,000 commits"
COMMITS, CHECKPOINT_EVERY = 100_000, 10_000
# For each page, its address and something that it must show.
PAGES = {
    "The list of tables": ("/", "100,000"),
    "Schema": ("/table?name=long", "100,000"),
    "History, newest": ("/table/history?name=long", "version=99950"),
    "History, in the middle": ("/table/history?name=long&until=50050", "version=50001"),
    "Rows": ("/table/rows?name=long", "The first 100 rows"),
    "Rows in the middle": ("/table/rows?name=long&version=50050", "The first 100 rows"),
    "Diff in the middle": ("/table/diff?name=long&from=50049&to=50050", "1 row that"),
    "Files": ("/table/files?name=long", "100,000"),
    "Doctor's findings": ("/table/doctor?name=long", "100,000 small files"),
}


def create(bench: Bench, table: Path) -> None:
    """Each commit repeats the first, with a copy of its file."""
    source = table.with_suffix(".csv")
    source.write_text("id,text\n1,one\n")
    bench.tarn("write", table, source)
    first = [json.loads(line) for line in (table / f"_delta_log/{0:020}.json").read_text().splitlines()]
    info, add = (next(action for action in first if kind in action) for kind in ("commitInfo", "add"))
    content = (table / add["add"]["path"]).read_bytes()
    for version in range(1, COMMITS):
        add["add"]["path"] = f"part-{version}.parquet"
        (table / add["add"]["path"]).write_bytes(content)
        (table / f"_delta_log/{version:020}.json").write_text(f"{json.dumps(info)}\n{json.dumps(add)}\n")
        if version % CHECKPOINT_EVERY == 0 or version == COMMITS - 50:
            bench.tarn("checkpoint", table)
    os.sync()


def fetch(url: str, wanted: str) -> float:
    start = time.perf_counter()
    while 'http-equiv="refresh"' in (page := urllib.request.urlopen(url).read().decode()):
        pass
    if wanted not in page:
        sys.exit(f"{TITLE}: {url} lacks {wanted}")
    return time.perf_counter() - start


def report(bench: Bench, scratch: Path) -> None:
    folder = scratch / "pages"
    folder.mkdir()
    create(bench, folder / "long")
    command = [str(bench.tools / "bin/tarn"), "ui", "--listen=127.0.0.1:0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            site = re.findall(r"(http://\S+)/", server.stdout.readline())[0]
            print(f"\n### {TITLE}\n\n| Page | The first time | Median |\n|---|--:|--:|")
            for name, (address, wanted) in PAGES.items():
                seconds = [fetch(site + address, wanted) for _ in range(ROUNDS)]
                first, median = 1000 * seconds[0], 1000 * statistics.median(seconds)
                print(f"| {name} | {first:,.0f} ms | {median:,.0f} ms |", flush=True)
            print(f"\nThe server's peak memory is {memory.megabytes(memory.size_of(server.pid))}.")
        finally:
            server.send_signal(signal.SIGINT)
    shutil.rmtree(folder)
