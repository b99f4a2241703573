"""PyIceberg, serving the interop tests. A table is a folder, or else a name in a catalog of some properties."""

from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable, Table
from serving import save, serve

Properties = dict[str, str] | None


def open_table(table: str, catalog: Properties) -> Table:
    return load_catalog("test", **catalog).load_table(table) if catalog else StaticTable.from_metadata(table)


def read(table: str, rows: str, where: str = "true", back: int = 0, catalog: Properties = None) -> None:
    """Read the current snapshot, or one so many before it."""
    opened = open_table(table, catalog)
    snapshot = sorted(opened.snapshots(), key=lambda s: s.sequence_number or 0)[-1 - back].snapshot_id if back else None
    save(opened.scan(row_filter=where, snapshot_id=snapshot).to_arrow(), rows)


def expect_files(table: str, where: str, files: int) -> None:
    planned = len(list(open_table(table, None).scan(row_filter=where).plan_files()))
    if planned != files:
        raise ValueError(f"it plans {planned} files")


def delete(table: str, catalog: Properties, where: str) -> None:
    open_table(table, catalog).delete(where)


if __name__ == "__main__":
    serve(read, expect_files, delete)
