"""PyIceberg, serving the interop tests. A table is a folder, or else a name in a catalog of some properties."""

from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable, Table
from serving import save, serve

Properties = dict[str, str] | None


def open_table(table: str, catalog: Properties, access: Properties = None) -> Table:
    if catalog:
        return load_catalog("test", **catalog).load_table(table)
    return StaticTable.from_metadata(table, access or {})


def read(table: str, rows: str, back: int = 0, catalog: Properties = None, access: Properties = None) -> None:
    """Read the current snapshot, or one so many before it."""
    opened = open_table(table, catalog, access)
    snapshot = sorted(opened.snapshots(), key=lambda s: s.sequence_number or 0)[-1 - back].snapshot_id if back else None
    save(opened.scan(snapshot_id=snapshot).to_arrow(), rows)


def expect_files(table: str, where: str, files: int) -> None:
    planned = len(list(open_table(table, None).scan(row_filter=where).plan_files()))
    if planned != files:
        raise ValueError(f"it plans {planned} files")


def delete(table: str, catalog: Properties, where: str) -> None:
    open_table(table, catalog).delete(where)


if __name__ == "__main__":
    serve(read, expect_files, delete)
