"""Spark as in spark.py, with its tables' names in a Hive Metastore."""

from serving import serve
from spark import SETTINGS, session, sql


def connect(url: str) -> None:
    SETTINGS.update({"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.metastore.uris": url})
    session()


if __name__ == "__main__":
    serve(connect, sql)
