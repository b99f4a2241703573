"""Spark with delta-spark, in ANSI mode and UTC, serving the interop tests from one session."""

import functools
from pathlib import Path

from pyspark.sql import SparkSession
from serving import load, save, serve

TOOLS = Path(__file__).resolve().parent.parent / ".tools"

SETTINGS = {
    "spark.driver.extraClassPath": str(TOOLS / "jars" / "*"),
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


if __name__ == "__main__":
    serve(sql, view)
