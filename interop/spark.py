"""Spark with delta-spark, in ANSI mode and UTC, serving the interop tests from one session."""

import functools
import json
from pathlib import Path

from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from serving import load, save, serve

TOOLS = Path(__file__).resolve().parent.parent / ".tools"

SETTINGS = {
    "spark.driver.extraClassPath": f"{TOOLS}/jars/*:{TOOLS}/iceberg-spark/*",
    # The catalog by which Iceberg reads a table at a path.
    "spark.sql.catalog.default_iceberg": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.default_iceberg.type": "hadoop",
    "spark.sql.catalog.default_iceberg.warehouse": str(TOOLS / "spark-warehouse"),
    "spark.sql.catalog.default_iceberg.cache-enabled": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.warehouse.dir": str(TOOLS / "spark-warehouse"),
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    # The tables are tiny, so starting tasks and compiling code would be most of the time.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=512m",
    "spark.driver.memory": "2g",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
}


@functools.cache
def session() -> SparkSession:
    return SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()


def sql(statements: list[str], rows: str | None = None) -> None:
    """Run statements, and save the result of the last."""
    for statement in statements:
        result = session().sql(statement)
    if rows:
        save(result.toArrow(), rows)


def view(name: str, rows: str) -> None:
    session().createDataFrame(load(rows)).createOrReplaceTempView(name)


def iceberg_view(name: str, table: str) -> None:
    session().read.format("iceberg").load(table).createOrReplaceTempView(name)


def follow(table: str, into: str, checkpoint: str) -> None:
    """Start a stream that appends a table's change feed to another table."""
    changes = session().readStream.format("delta").option("readChangeFeed", "true").option("startingVersion", 0)
    renamed = changes.load(table).selectExpr("id", "n", "_change_type AS change", "_commit_version AS version")
    renamed.writeStream.format("delta").option("checkpointLocation", checkpoint).start(into)


def finish_streams() -> None:
    for stream in session().streams.active:
        stream.processAllAvailable()
        stream.stop()


def evaluate(expressions: list[str], rows: str, ddl: str, zone: str, answers: str) -> None:
    """Save, as JSON, each expression's type and its value for each row, or the error that refuses it.

    A value is the hex of its cast to STRING, "-" for NULL, or "null" for an error.
    Spark plans each query as usual. Its own rule for local data then computes the
    rows in the driver, which takes no job and lets each row fail by itself.
    """
    spark = session().newSession()
    spark.conf.set("spark.sql.session.timeZone", zone)
    spark.conf.set(
        "spark.sql.optimizer.excludedRules", "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation"
    )
    spark.conf.set("spark.sql.alwaysInlineCommonExpr", "true")
    spark.conf.set("spark.sql.subexpressionElimination.enabled", "false")
    spark.createDataFrame(load(rows), ddl).createOrReplaceTempView("input")

    jvm = spark._jvm
    catalyst, data_types = jvm.org.apache.spark.sql.catalyst, jvm.org.apache.spark.sql.types.DataTypes
    cast, to_hex, nvl, try_eval = (getattr(catalyst.expressions, n) for n in ("Cast", "Hex", "Coalesce", "TryEval"))
    compute = getattr(getattr(catalyst.optimizer, "ConvertToLocalRelation$"), "MODULE$").apply
    sequence, string, binary = jvm.PythonUtils.toSeq, data_types.StringType, data_types.BinaryType
    null_mark = spark._jsparkSession.sessionState().sqlParser().parseExpression("'-'")
    in_zone = jvm.scala.Some(zone)

    def one_row(table: JavaObject, row: int) -> JavaObject:
        return table.copy(table.output(), table.data().slice(row, row + 1), False, table.stream())

    def answer(expression: str) -> dict[str, str]:
        result = {}
        try:
            query = spark._jsparkSession.sql(f"SELECT {expression} AS value FROM input").queryExecution()
            result["type"] = query.analyzed().schema().head().dataType().catalogString()
            plan = query.optimizedPlan()
        except (PySparkException, Py4JJavaError) as error:
            return result | {"error": str(error).partition("\n")[0][:300]}
        alias = plan.projectList().head()
        shown = to_hex(cast(cast(alias.child(), string, in_zone), binary, in_zone))
        alias = alias.withNewChildInternal(try_eval(nvl(sequence([shown, null_mark]))))
        table = plan.child()
        parts = [(alias, table)]
        if "map" in expression:  # a row that fails leaves its entries in the builder of the map
            parts = [(alias.clone(), one_row(table, row)) for row in range(table.data().size())]
        values = (compute(plan.copy(sequence([column]), part)).data().mkString(" ") for column, part in parts)
        return result | {"values": " ".join(values)}

    Path(answers).write_text(json.dumps([answer(expression) for expression in expressions]), encoding="utf-8")


if __name__ == "__main__":
    serve(sql, view, iceberg_view, follow, finish_streams, evaluate)
