"""PyIceberg, boto3 and Hive's generated client on a Hive Metastore or Glue.

The arguments are a function, the catalog's URL and the function's others. The result is printed as JSON.
"""

import json
import shutil
import sys
from typing import Any

import boto3
import pyarrow as pa
from hive_metastore import ttypes
from pyiceberg.catalog import load_catalog


def is_hive(url: str) -> bool:
    return url.startswith("thrift:")


def catalog(url: str) -> Any:
    return load_catalog(
        "c", **({"type": "hive", "uri": url} if is_hive(url) else {"type": "glue", "glue.endpoint": url})
    )


def entry(url: str, name: str) -> Any:
    schema, table = name.split(".")
    if not is_hive(url):
        return boto3.client("glue", endpoint_url=url).get_table(DatabaseName=schema, Name=table)["Table"]
    with catalog(url)._client as client:
        return client.get_table_req(ttypes.GetTableRequest(dbName=schema, tblName=table)).table


def parameters(url: str, name: str) -> dict[str, str]:
    found = entry(url, name)
    return dict(found.parameters if is_hive(url) else found["Parameters"])


def columns(url: str, name: str) -> list[str]:
    found = entry(url, name)
    if is_hive(url):
        return [f"{column.name} {column.type}" for column in found.sd.cols]
    return [f"{column['Name']} {column['Type']}" for column in found["StorageDescriptor"]["Columns"]]


def make_versions(url: str, name: str, location: str) -> int:
    """Append the ids 1 and 2 to a new table, copy each metadata file to a name like Tarn's, and count the rows."""
    table = catalog(url).create_table(name, pa.schema([("id", pa.int64())]), location=location)
    for version in (1, 2):
        table.append(pa.table({"id": [version]}))
        paths = (table.metadata_location, f"{location}/metadata/v{version}.metadata.json")
        source, target = (path.removeprefix("file://") for path in paths)
        shutil.copy(source, target)
    return len(read(url, name))


def read(url: str, name: str) -> list[int]:
    return sorted(catalog(url).load_table(name).scan().to_arrow()["id"].to_pylist())


def append(url: str, name: str, value: str) -> list[int]:
    catalog(url).load_table(name).append(pa.table({"id": [int(value)]}))
    return read(url, name)


def carry_to_hive(url: str, name: str, hive: str) -> None:
    found = entry(url, name)
    storage = found["StorageDescriptor"]
    serde = storage["SerdeInfo"]
    table = ttypes.Table(
        tableName=found["Name"],
        dbName=found["DatabaseName"],
        tableType=found["TableType"],
        parameters=found["Parameters"],
        partitionKeys=[],
        sd=ttypes.StorageDescriptor(
            cols=[ttypes.FieldSchema(column["Name"], column["Type"]) for column in storage["Columns"]],
            location=storage["Location"],
            inputFormat=storage["InputFormat"],
            outputFormat=storage["OutputFormat"],
            serdeInfo=ttypes.SerDeInfo(serializationLib=serde["SerializationLibrary"], parameters=serde["Parameters"]),
        ),
    )
    with catalog(hive)._client as client:
        client.create_table(table)


def carry_to_glue(url: str, name: str, glue: str) -> None:
    found = entry(url, name)
    storage, serde = found.sd, found.sd.serdeInfo
    table = {
        "Name": found.tableName,
        "TableType": found.tableType,
        "Parameters": found.parameters,
        "StorageDescriptor": {
            "Columns": [{"Name": column.name, "Type": column.type} for column in storage.cols],
            "Location": storage.location,
            "InputFormat": storage.inputFormat,
            "OutputFormat": storage.outputFormat,
            "SerdeInfo": {"SerializationLibrary": serde.serializationLib, "Parameters": serde.parameters},
        },
    }
    boto3.client("glue", endpoint_url=glue).create_table(DatabaseName=found.dbName, TableInput=table)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
