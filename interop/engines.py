"""Polars and DuckDB, serving the interop tests."""

from pathlib import Path

import duckdb
import duckdb_extension_delta
import polars as pl
from serving import save, serve

EXTENSION = next(Path(duckdb_extension_delta.__path__[0]).glob("**/delta.duckdb_extension"))


def polars(table: str, rows: str) -> None:
    save(pl.read_delta(table).to_arrow(compat_level=pl.CompatLevel.oldest()), rows)


def duck(table: str, rows: str) -> None:
    with duckdb.connect() as connection:
        connection.load_extension(str(EXTENSION))
        save(connection.execute("FROM delta_scan(?)", [table]).to_arrow_table(), rows)


def duck_view(table: str, database: str, extensions: str) -> None:
    """Make a database that has the table as a view, and install the extension in a folder."""
    with duckdb.connect(database, config={"extension_directory": extensions}) as connection:
        connection.install_extension(str(EXTENSION))
        connection.execute(f"CREATE VIEW sales AS FROM delta_scan('{table}')")


if __name__ == "__main__":
    serve(polars, duck, duck_view)
