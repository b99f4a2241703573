"""Rewrite the answers in internal/expr/testdata/spark.tsv by asking Spark.

Each line of that file is an expression over the rows of rows.sql, its type, and its
value for each row as CAST(... AS STRING) gives it. To add a case, add a line
with only the expression and run `make spark-answers`.
"""

import json
import sys
from pathlib import Path

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


def answer(spark: SparkSession, expression: str) -> list[str]:
    """Return an expression's type and values, or the word error."""
    try:
        kind = spark.sql(f"SELECT {expression} FROM rows").schema[0].dataType.simpleString()
        rows = spark.sql(f"SELECT CAST(({expression}) AS STRING) FROM rows").collect()
    except PySparkException:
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
        .config("spark.sql.ansi.enabled", "true")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("OFF")
    spark.sql(f"CREATE TEMP VIEW rows AS {(folder / 'rows.sql').read_text(encoding='utf-8')}")
    cases = folder / "spark.tsv"
    lines = []
    for line in cases.read_text(encoding="utf-8").split("\n")[:-1]:
        expression = line.split("\t")[0]
        if line.startswith("#"):
            lines.append(f"# Answers from Spark {spark.version} in ANSI mode, by scripts/spark_answers.py.")
        else:
            lines.append("\t".join([expression, *answer(spark, expression)]))
    cases.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
