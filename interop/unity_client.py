"""Unity Catalog's own Python client, as a judge of Tarn and of the stand-in server. It has its own environment."""

import asyncio
import json
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from unitycatalog import client

import_module("unitycatalog.delta.internal.serde.delta_data_type_module")  # lets a type be a bare string


def delta(name: str) -> Any:
    """Return a model of the Delta API. The package has no index of those, nor a client that works with them."""
    module = "unitycatalog.delta.models.delta" + re.sub("[A-Z]+", r"_\g<0>", name).lower()
    return getattr(import_module(module), "Delta" + name)


def whole(cls: Any, value: dict[str, Any]) -> Any:
    """Parse all the fields of a derived model. Its generated from_dict takes only those that it inherits."""
    fields = {}
    for name, field in cls.model_fields.items():
        if (key := field.alias or name) in value:
            inner = [kind for kind in (field.annotation, *get_args(field.annotation)) if hasattr(kind, "from_dict")]
            fields[key] = inner[0].from_dict(value[key]) if inner else value[key]
    return cls.model_validate(fields)


delta("StructType").from_dict = delta("DataType").from_dict
for derived in ["SetSchema", "SetPartitionColumns", "SetTableComment", "SetProperties", "RemoveProperties"]:
    delta(derived + "Update").from_dict = classmethod(whole)
for derived in ["SetProtocol", "SetDomainMetadata", "AddCommit", "SetLatestBackfilledVersion"]:
    delta(derived + "Update").from_dict = classmethod(whole)
delta("AssertTableUUID").from_dict = classmethod(whole)
delta("SetSchemaUpdate").to_dict = lambda update: {"action": update.action, "columns": update.columns.to_dict()}

TABLE = "/delta/v1/catalogs/[^/]+/schemas/[^/]+/tables/[^/]+"

# The models of each endpoint's request and answer.
ENDPOINTS: dict[str, tuple[Any, Any]] = {
    "POST /schemas": (client.CreateSchema, client.SchemaInfo),
    "GET /schemas": (None, client.ListSchemasResponse),
    "GET /schemas/.+": (None, client.SchemaInfo),
    "POST /tables": (client.CreateTable, client.TableInfo),
    "GET /tables": (None, client.ListTablesResponse),
    "GET /tables/.+": (None, client.TableInfo),
    "DELETE /(schemas|tables)/.+": (None, None),
    "POST /temporary-table-credentials": (client.GenerateTemporaryTableCredential, client.TemporaryCredentials),
    "POST /temporary-path-credentials": (client.GenerateTemporaryPathCredential, client.TemporaryCredentials),
    "GET /delta/v1/config": (None, delta("CatalogConfig")),
    "POST /delta/v1/.+/staging-tables": (delta("CreateStagingTableRequest"), delta("StagingTableResponse")),
    "POST /delta/v1/.+/tables": (delta("CreateTableRequest"), delta("LoadTableResponse")),
    f"GET {TABLE}": (None, delta("LoadTableResponse")),
    f"POST {TABLE}": (delta("UpdateTableRequest"), delta("LoadTableResponse")),
    f"POST {TABLE}/metrics": (delta("ReportMetricsRequest"), None),
    f"GET {TABLE}/credentials": (None, delta("CredentialsResponse")),
    "GET /delta/v1/staging-tables/[^/]+/credentials": (None, delta("CredentialsResponse")),
}


def comparable(value: Any) -> Any:
    """Leave out nulls, and what is in a column's metadata, which is free-form and which the models do not keep."""
    if isinstance(value, dict):
        if "nullable" in value and "metadata" in value:
            value = value | {"metadata": {}}
        return {key: comparable(item) for key, item in value.items() if item is not None}
    return [comparable(item) for item in value] if isinstance(value, list) else value


def check(model: Any, body: str) -> None:
    """A model refuses what is missing or of the wrong type, and drops what it does not know."""
    if model:
        sent = comparable(json.loads(body))
        kept = comparable(json.loads(json.dumps(model.from_dict(sent).to_dict(), default=str)))
        assert kept == sent, f"{model.__name__} makes\n{kept}\nof\n{sent}"


def judge(traffic: str) -> None:
    """Check recorded exchanges, which must use every endpoint."""
    unused = set(ENDPOINTS)
    for exchange in json.loads(Path(traffic).read_text()):
        (endpoint,) = (pattern for pattern in ENDPOINTS if re.fullmatch(pattern, exchange["Endpoint"]))
        request, answer = ENDPOINTS[endpoint]
        if exchange["Status"] >= 400:
            answer = delta("ErrorResponse") if "/delta/" in endpoint else None
        check(request, exchange["Request"])
        check(answer, exchange["Answer"])
        unused.discard(endpoint)
    assert not unused, f"nothing has used {unused}"


async def find(api: Any, name: str) -> None:
    """Print a table's location, and its columns as DDL."""
    table = await client.TablesApi(api).get_table(name)
    print(table.storage_location)
    print(", ".join(f"{column.name} {column.type_text}" for column in table.columns))


async def register(api: Any, name: str, location: str) -> None:
    """List a table that has just the column id."""
    catalog, schema, table = name.split(".")
    field = json.dumps({"name": "id", "type": "long", "nullable": True, "metadata": {}})
    column = client.ColumnInfo(name="id", type_text="bigint", type_json=field, type_name="LONG", position=0)
    await client.TablesApi(api).create_table(
        client.CreateTable(
            name=table,
            catalog_name=catalog,
            schema_name=schema,
            table_type="EXTERNAL",
            data_source_format="DELTA",
            columns=[column],
            storage_location=location,
        )
    )


async def call(function: Any, url: str, *arguments: str) -> None:
    async with client.ApiClient(client.Configuration(host=url)) as api:
        await function(api, *arguments)


if __name__ == "__main__":
    if sys.argv[1] == "judge":
        judge(sys.argv[2])
    else:
        asyncio.run(call({"find": find, "register": register}[sys.argv[1]], *sys.argv[2:]))
