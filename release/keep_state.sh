#!/usr/bin/env bash
# keep_state.sh ARCHIVE has the tarn on the PATH write a table and a pipeline's state, for the tests of later releases to open.
# An archive keeps the files' times, which a pipeline records. One that is in testdata must never be written again.
set -euo pipefail
[[ ! -e $1 ]] || { echo "$1 exists" >&2; exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
(
  cd "$work"
  tarn sql "
    CREATE TABLE delta.\`sales\` (
      id BIGINT NOT NULL, region STRING, amount DECIMAL(10,2), at TIMESTAMP, day DATE GENERATED ALWAYS AS (CAST(at AS DATE)),
      tags ARRAY<STRING>, address STRUCT<city: STRING, zip: INT>, extra VARIANT
    ) PARTITIONED BY (region) TBLPROPERTIES (
      delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, delta.enableRowTracking = true,
      delta.enableInCommitTimestamps = true, delta.columnMapping.mode = 'name');
    ALTER TABLE delta.\`sales\` ADD CONSTRAINT positive CHECK (amount > 0)"
  tarn write sales - --mode append --txn nightly:7 <<'ROWS'
{"id":1,"region":"north","amount":10.50,"at":"2024-07-01T23:59:59.999999Z","tags":["a",null],"address":{"city":"Oslo","zip":150},"extra":{"k":[1]}}
{"id":2,"region":"north","amount":20.00}
{"id":3,"region":"north","amount":30.00}
{"id":4,"region":"a b/c","amount":40.00}
{"id":5,"amount":50.00}
ROWS
  tarn delete sales --where 'id = 2'
  tarn checkpoint sales
  tarn update sales --set 'amount = amount + 1' --where 'id = 3'
  tarn sql 'ALTER TABLE delta.`sales` RENAME COLUMN tags TO labels'
  tarn pipeline init shop
  tarn pipeline run shop
)
tar -C "$work" --format=pax --owner=0 --group=0 --numeric-owner --sort=name -czf "$1" sales shop
