"""Answer the conformance checker's `read` and `changes` commands through `tarn sql`.

Usage: read_by_sql.py TARN (read TABLE [--version N] | changes TABLE --from N --to N) --format arrow
"""

import os
import sys


def main() -> None:
    tarn, command, table, *flags = sys.argv[1:]
    options = dict(zip(flags[::2], flags[1::2], strict=True))
    source = "delta.`" + table.replace("`", "``") + "`"
    if command == "changes":
        source = f"table_changes_by_path(:table, {options['--from']}, {options['--to']})"
    elif "--version" in options:
        source += f" VERSION AS OF {options['--version']}"
    os.execv(tarn, [tarn, "sql", f"SELECT * FROM {source}", f"--param=table={table}", "--format", options["--format"]])


if __name__ == "__main__":
    main()
