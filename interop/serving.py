"""How a peer serves the interop tests.

Each line of standard input is a JSON request that names a function and its
arguments. Each answer is a line too: an error's text, or the empty string. Rows
travel as files in Arrow's stream format.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable

import pyarrow as pa


def load(rows: str) -> pa.Table:
    with pa.ipc.open_stream(rows) as reader:
        return reader.read_all()


def save(table: pa.Table, rows: str) -> None:
    with pa.ipc.new_stream(rows, table.schema) as writer:
        writer.write_table(table)


def serve(*functions: Callable[..., None]) -> None:
    # Whatever else prints, such as a JVM, must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    by_name = {function.__name__: function for function in functions}
    for line in sys.stdin:
        request = json.loads(line)
        problem = ""
        try:
            by_name[request.pop("call")](**request)
        except Exception:
            problem = traceback.format_exc(limit=2)[:4000]
        print(json.dumps(problem), file=answers, flush=True)
