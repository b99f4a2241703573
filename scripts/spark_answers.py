"""Fill in the answers in internal/expr/testdata/spark*.tsv by asking Spark.

Each line of those files is an expression over the rows of rows.sql, its type, and its
value for each row as CAST(... AS STRING) gives it. To add a case, add a line
with only the expression and run `make spark-answers`. Every line is asked again if
the heading names another version of Spark.
"""

import json
import sys
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

ZONES = {"spark.tsv": "UTC", "spark_los_angeles.tsv": "America/Los_Angeles"}


def answer(spark: SparkSession, expression: str) -> list[str]:
    """Return an expression's type and values, or the word error."""
    try:
        kind = spark.sql(f"SELECT {expression} FROM rows").schema[0].dataType.simpleString()
        rows = spark.sql(f"SELECT CAST(({expression}) AS STRING) FROM rows").collect()
    except (PySparkException, Py4JJavaError):
        return ["error"]
    values = [row[0] for row in rows]
    if len(set(values)) == 1:
        values = values[:1]
    return [kind, json.dumps(values, ensure_ascii=False, separators=(",", ":"))]


def main() -> None:
    folder = Path(sys.argv[1])
    spark = (
        SparkSession.builder.master("local[1]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
        .config("spark.sql.ansi.enabled", "true")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("OFF")
    spark.sql((folder / "rows.sql").read_text(encoding="utf-8")).createTempView("rows")
    heading = f"# Answers from Spark {spark.version} in ANSI mode, by scripts/spark_answers.py."
    for name, zone in ZONES.items():
        spark.conf.set("spark.sql.session.timeZone", zone)
        old_heading, *lines = (folder / name).read_text(encoding="utf-8").split("\n")[:-1]
        for i, line in enumerate(lines):
            expression, *known = line.split("\t")
            if not known or old_heading != heading:
                lines[i] = "\t".join([expression, *answer(spark, expression)])
        (folder / name).write_text("\n".join([heading, *lines]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
