"""A standalone Spark cluster on loopback: a master, two workers of one core each, and a Spark Connect server.

Usage: spark_cluster.py PORT FOLDER [--token TOKEN] [--memory SIZE] [--without-delta]. It runs until its process group
is killed. The folder gets the logs, and the workers' process ids as worker0.pid and worker1.pid.
"""

import argparse
import os
import socket
import subprocess
import sys
from pathlib import Path

import pyspark

HOME = Path(pyspark.__file__).parent
JARS = Path(__file__).resolve().parent.parent / ".tools/jars"
# For tiny tables, starting tasks and compiling code would be most of the time.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=512m"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def start(folder: Path, name: str, program: str, *arguments: str) -> subprocess.Popen[bytes]:
    environment = os.environ | {"SPARK_HOME": str(HOME), "SPARK_LOCAL_IP": "127.0.0.1", "TZ": "UTC"}
    environment |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_DIRS": str(folder), "SPARK_SCALA_VERSION": "2.13"}
    if program == "spark-class":
        environment |= {"SPARK_DAEMON_MEMORY": "256m", "SPARK_DAEMON_JAVA_OPTS": QUICK_START}
    with (folder / f"{name}.log").open("wb") as log:
        process = subprocess.Popen(
            [HOME / "bin" / program, *arguments], env=environment, cwd=folder, stdout=log, stderr=log
        )
    (folder / f"{name}.pid").write_text(str(process.pid), encoding="ascii")
    return process


def start_cluster(folder: Path) -> str:
    """Return the master's URL."""
    port, deploy = free_port(), "org.apache.spark.deploy"
    url, on_loopback = f"spark://127.0.0.1:{port}", ["--host", "127.0.0.1", "--webui-port", "0"]
    start(folder, "master", "spark-class", f"{deploy}.master.Master", *on_loopback, "--port", str(port))
    for name in ("worker0", "worker1"):
        size = ["--cores", "1", "--memory", "8g", "--work-dir", str(folder / name)]
        start(folder, name, "spark-class", f"{deploy}.worker.Worker", *on_loopback, *size, url)
    return url


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("port")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--token")
    parser.add_argument("--memory", help="of each executor, for large tables")
    parser.add_argument("--without-delta", action="store_true", help="only a server, which has no Delta Lake")
    given = parser.parse_args()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": given.port,
        "spark.connect.progress.reportInterval": "200ms",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.ui.enabled": "false",
        "spark.log.level": "WARN",
        "spark.sql.shuffle.partitions": "8" if given.memory else "2",
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.locality.wait": "0s",
    }
    if given.token:
        settings["spark.connect.authenticate.token"] = given.token
    if given.memory:
        settings["spark.executor.memory"] = given.memory
    else:
        settings |= {f"spark.{part}.extraJavaOptions": QUICK_START for part in ("driver", "executor")}
        settings["spark.sql.codegen.wholeStage"] = "false"
    if not given.without_delta:
        settings |= {f"spark.{part}.extraClassPath": f"{JARS}/*" for part in ("driver", "executor")}
        settings["spark.sql.extensions"] = "io.delta.sql.DeltaSparkSessionExtension"
        settings["spark.sql.catalog.spark_catalog"] = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
        settings["spark.scheduler.minRegisteredResourcesRatio"] = "1"
        settings["spark.cores.max"] = "2"
    options = [word for key, value in settings.items() for word in ("--conf", f"{key}={value}")]
    options += ["--master", "local[1]" if given.without_delta else start_cluster(given.folder)]
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    sys.exit(start(given.folder, "driver", "spark-submit", *options, "--class", server, "spark-internal").wait())


if __name__ == "__main__":
    main()
