"""Record in internal/sql/testdata what Spark answers to the queries there, and the names of its functions.

Each line of spark.tsv is a query, then its columns and its rows as CAST(... AS STRING) gives them, or else the word
error and Spark's name for that. To add a case, add a line to one of the lists and run `make spark-answers`.
Every query is asked again if the heading names another version of Spark, or other tables.
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

LISTS = ["expressions.sql", "aggregates.sql", "relations.sql"]

SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    # Parquet's own filters tell -0.0 from 0.0, which Spark does not.
    "spark.sql.parquet.filterPushdown": "false",
    # The tables are tiny, so starting tasks and compiling code would be most of the time.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=512m",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
}


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def answer(spark: SparkSession, query: str) -> str:
    try:
        result = spark.sql(query)
        columns = [[field.name, field.dataType.simpleString()] for field in result.schema]
        names = [f"c{i}" for i in range(len(columns))]
        rows = result.toDF(*names).selectExpr(*(f"CAST({name} AS STRING)" for name in names)).collect()
    except PySparkException as error:
        return f"error\t{error.getCondition()}"
    except Py4JJavaError:
        return "error\tOTHER"
    return f"{compact(columns)}\t{compact(rows)}"


def queries(folder: Path) -> list[str]:
    lines = [line for name in LISTS for line in (folder / name).read_text(encoding="utf-8").splitlines()]
    return [line.partition(" -- ")[0] for line in lines if not line.startswith("--")]


def main() -> None:
    folder = Path(sys.argv[1])
    tables, answers = (folder / "tables.sql").read_text(encoding="utf-8"), folder / "spark.tsv"
    with tempfile.TemporaryDirectory() as lake:
        settings = SETTINGS | {"spark.sql.warehouse.dir": lake}
        spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        for statement in tables.split(";\n")[:-1]:  # plain Parquet holds the same rows, and is read much sooner
            spark.sql(statement.replace("$dir", lake).replace("USING delta", "USING parquet"))
        heading = (
            f"# Answers from Spark {spark.version} in ANSI mode, by scripts/spark_queries.py,"
            f" for tables with the checksum {zlib.crc32(tables.encode()):08x}."
        )
        old_heading, *old = answers.read_text(encoding="utf-8").splitlines() if answers.exists() else [""]
        known = {line.partition("\t")[0]: line for line in old if old_heading == heading}
        lines = [known.get(query) or f"{query}\t{answer(spark, query)}" for query in queries(folder)]
        answers.write_text("\n".join([heading, *lines]) + "\n", encoding="utf-8")
        names = sorted(row[0] for row in spark.sql("SHOW FUNCTIONS").collect() if row[0].isidentifier())
        (folder / "spark_functions.txt").write_text("\n".join(names) + "\n", encoding="utf-8")
        spark.stop()


if __name__ == "__main__":
    main()
